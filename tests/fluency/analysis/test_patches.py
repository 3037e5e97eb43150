import csv
import functools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import compute_position_means, split_into_patches

import jaxwalk as jw
from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.fluency.analysis.patches import POSITIONS, PatchDetector, scan_items, to_named_measures
from jaxwalk.fluency.analysis.scheme import Scheme
from jaxwalk.markov.engine import emulator
from jaxwalk.markov.engine.compilation import get_jitted
from jaxwalk.markov.engine.fused import FusedKernel
from jaxwalk.markov.engine.scan import ScanKernel

KERNELS = {"scan": ScanKernel(is_gpu=False), "fused": FusedKernel(emulator)}


@functools.cache
def build_list_scanner(kernel):
    def scan_and_measure(detector, lists, state):
        state = kernel.launch_program(scan_items, (detector, lists, state), len(lists), len(lists))
        return state, detector.compute_measures(state)

    return get_jitted(scan_and_measure, "cpu", is_small_job=True)


@pytest.mark.slow
@pytest.mark.parametrize("kernel_name", KERNELS)
@given(seed=st.integers(0, 2**32), rule=st.sampled_from(["fluid", "static"]), category_count=st.sampled_from([3, 70]))
def test_resumed_scan_matches_oracle_at_every_prefix(kernel_name, seed, rule, category_count):
    rng, vocabulary, names = np.random.default_rng(seed), list("abcdefgh"), list(map(str, range(category_count)))
    categories = {word: {name for name in names if rng.random() < 0.7 / category_count**0.5} for word in vocabulary}
    # The word "z" is in every category, so the number of mask words depends only on `category_count`.
    scheme = Scheme(
        (name, word) for word, word_categories in (categories | {"z": names}).items() for name in word_categories
    )
    word_indices, irts = rng.integers(8, size=(12, 6)), rng.random((12, 6))
    detector, state = scheme.build_patch_detector(vocabulary, rule, first_patch=False), None
    for lengths in np.sort(rng.integers(1, 13, size=(5, 6)), axis=0):
        state, values = build_list_scanner(KERNELS[kernel_name])(
            detector, PaddedLists(word_indices, irts, lengths), state
        )
        measures = to_named_measures(np.asarray(values))
        for list_index, length in enumerate(lengths):
            words = [vocabulary[index] for index in word_indices[:length, list_index]]
            list_irts = irts[:length, list_index]
            assert measures["switches"][list_index] == len(split_into_patches(words, categories, rule)) - 1
            assert measures["mean_irt"][list_index] == pytest.approx(list_irts.mean(), rel=1e-12)
            actual = {name: measures[f"irt_{name}"][list_index] for name in POSITIONS}
            assert actual == pytest.approx(
                compute_position_means(words, list_irts, categories, rule), nan_ok=True, rel=1e-12
            )


def test_mean_irts_exclude_missing_values():
    lists = PaddedLists(np.array([[0, 1, 1]]).T, np.array([[1, 2, np.nan]]).T, np.array([3]))
    detector = PatchDetector(np.array([[1, 2]], np.uint32), "fluid")
    measures = to_named_measures(np.asarray(get_jitted(PatchDetector.measure_lists, "cpu")(detector, lists)))
    assert [measures[name][0] for name in ("items", "switches", "cluster_size")] == [3, 1, 1.5]
    mean_irts = [values[0] for name, values in measures.items() if "irt" in name]
    np.testing.assert_array_equal(mean_irts, [1.5, np.nan, 1, 2, np.nan, np.nan])


def normalize_word(word):
    return word.lower().replace(" ", "").replace("-", "")


@pytest.mark.parametrize("rule", ["fluid", "static"])
def test_switch_counts_match_oracle_on_snafu_data(real_data, rule):
    scheme_path, lists_path = real_data / "schemes/animals_snafu_scheme.csv", real_data / "fluency/snafu_sample.csv"
    categories, words_by_list = defaultdict(set), defaultdict(list)
    for row in csv.reader(scheme_path.read_text().splitlines()):
        if not row[0].startswith("#"):
            categories[normalize_word(row[1])].add(row[0])
    for row in csv.DictReader(lists_path.read_text().splitlines()):
        if row["category"] == "animals":
            words_by_list[row["id"], row["listnum"]].append(normalize_word(row["item"]))
    actual = jw.analyze({"scheme": scheme_path}, human=lists_path, category="animals", switch=rule).lists
    expected_patches = [
        split_into_patches([word for word in words_by_list[key] if word in categories], categories, rule)
        for key in zip(actual["id"], actual["list"], strict=True)
    ]
    patch_sizes = [list(map(len, list_patches)) for list_patches in expected_patches]
    assert len(actual) == len(words_by_list)
    assert actual["switches"].tolist() == [len(sizes) - 1 for sizes in patch_sizes]
    np.testing.assert_allclose(actual["cluster_size"], list(map(np.mean, patch_sizes)))
