"""How `analyze` treats unknown words, missing times, spelling, similarity drops and the first patch."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import jaxwalk as jw
from jaxwalk.fluency.analysis.scheme import Scheme

pytestmark = pytest.mark.usefixtures("unrendered_figures")

SCHEME = {"pets": ["dog", "cat", "hamster", "guinea pig", "γατα"], "farm": ["cow", "pig"]}


def analyze_list(words, scheme=SCHEME, intervals=None, **keys):
    """Run `analyze` on one list, whose words are separated by "/"."""
    frame = pd.DataFrame({"id": 1, "word": words.split("/"), "irt": intervals})
    return jw.analyze({"scheme": scheme}, human=frame if intervals else frame.drop(columns="irt"), **keys)


def build_list_table(*lists):
    """Return a table with one participant per list, in which each word's interval is its 1-based position."""
    rows = [(index, word, position + 1.0) for index, words in enumerate(lists) for position, word in enumerate(words)]
    return pd.DataFrame(rows, columns=["id", "item", "irt"])


def count_local_minima(values):
    return sum(before > value < after for before, value, after in zip(values, values[1:], values[2:], strict=False))


def test_missing_interval_affects_only_dependent_statistics():
    results = analyze_list("dog/cat/cow/pig", intervals=[np.nan, 2, 9, 1])
    assert results.summary.loc[0, ["mean_irt", "irt_ratio_p1", "irt_ratio_m1"]].tolist() == [4, 9 / 4, 2 / 4]
    assert np.isnan(results.summary.loc[0, "irt_ratio_m2"])
    assert "'irt' as intervals; 1 times are unknown" in results.record["inputs_read"]["human"]


def test_unknown_word_adds_switches_only_with_own_patch():
    row = analyze_list("dog/xyz/cat/cow", intervals=[1, 8, 2, 5]).lists.iloc[0]
    expected = {"items": 4, "mean_irt": 4, "switches": 1, "unmatched": 1, "cluster_size": 1.5, "irt_m2": 1, "irt_p1": 5}
    assert row[list(expected)].to_dict() == expected
    assert analyze_list("dog/xyz/cat").lists.loc[0, "switches"] == 0
    assert analyze_list("dog/xyz/cat", unknown="own_patch").lists.loc[0, "switches"] == 2


def test_analyze_rejects_scheme_with_low_coverage():
    with pytest.raises(jw.InputError, match=r"90% .* wrong scheme"):
        analyze_list("dog" + "/saw" * 9)


def test_scheme_lookup_ignores_hyphens_and_accents_unless_ambiguous():
    assert analyze_list("guinea-pig/γάτα/dog").lists.loc[0, "unmatched"] == 0
    scheme = Scheme([("fruit", "pêche"), ("sin", "péché"), ("number", "1")])
    assert scheme.get_unmatched_mask(["Pêche", "peche", "-1"]).tolist() == [False, True, True]


def test_spelling_variants_share_categories():
    scheme = {"canine": ["wolf", "wilde hond"], "african": ["wildehond", "lion"]}
    assert analyze_list("wolf/wildehond/wilde hond/lion", scheme).lists.loc[0, "switches"] == 0


def test_analyze_accepts_scheme_with_no_word_in_network():
    data, human = jw.load_data(scheme={"pets": ["γάτα", "σκύλος"]}), pd.DataFrame({"id": 1, "word": ["γάτα", "σκύλος"]})
    assert jw.analyze(data, human=human).lists.loc[0, "switches"] == 0
    with pytest.raises(jw.InputError, match="none of the targets"):
        jw.run(data)
    with pytest.raises(jw.InputError, match=r"write data\.scheme as data=\{'scheme': "):
        jw.analyze(human=human, **{"data.scheme": "greek.csv"})


def test_same_id_in_two_groups_is_two_participants(write):
    human = write("lists.csv", "id,group,item\n1,patient,dog\n1,control,cat\n1,control,cow\n")
    summary = jw.analyze({"scheme": SCHEME}, human=human, by="person").summary
    assert summary["group"].tolist() == ["patient/1", "control/1"]


def test_summary_includes_empty_and_untimed_lists(write):
    human = write("lists.csv", "id,item,irt\n1,dog,4\n1,cow,2\n1,cow,3\n2,,\n3,emu,\n")
    results = jw.analyze({"scheme": SCHEME}, human=human)
    row = results.summary.iloc[0]
    assert (row["lists"], row["mean_items"], row["mean_irt"], row["mean_switches"]) == (3, 4 / 3, 3, 1)
    assert np.isnan(row["t_first"])
    assert (results.unmatched["word"].tolist(), results.repeats["word"].tolist()) == (["emu"], ["cow"])


@pytest.mark.slow
def test_unmatched_csv_is_valid_spelling_file(tmp_path):
    keys = {
        "human": build_list_table(["dog", "hampster", "cow", "emu", "Hampster", "pig", "cat"]),
        "times": "intervals",
    }
    original = jw.analyze({"scheme": SCHEME}, out=tmp_path, **keys)
    suggestions = original.unmatched.set_index("word")["nearest"].to_dict()
    assert suggestions == {"hampster": "hamster", "emu": "", "Hampster": "hamster"}
    corrected = jw.analyze({"scheme": SCHEME, "spelling": tmp_path / "unmatched.csv"}, **keys)
    assert (corrected.unmatched["word"].tolist(), corrected.repeats["word"].tolist()) == (["emu"], ["hamster"])
    assert (original.lists["switches"].item(), corrected.lists["switches"].item()) == (2, 4)


def test_similarity_drop_counts_local_minima_of_cosine_similarity():
    rng, vocabulary = np.random.default_rng(0), list("abcdefghijkl")
    vectors = pd.DataFrame(rng.normal(size=(12, 4)), vocabulary)
    unit_vectors = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
    lists = [rng.choice([*vocabulary, "unknown"], length).tolist() for length in range(4, 30)]
    results = jw.analyze(
        {"embeddings": vectors}, human=build_list_table(*lists), switch="similarity_drop", times="none"
    )
    known_lists = ([word for word in words if word != "unknown"] for words in lists)
    assert results.lists["switches"].tolist() == [
        count_local_minima([round(unit_vectors.loc[a] @ unit_vectors.loc[b], 9) for a, b in pairwise(words)])
        for words in known_lists
    ]


def test_similarity_drop_uses_path_lengths_without_embeddings(small_network_keys):
    # The first list has path lengths 1, 1, 3, 1, so its fourth word starts a patch.
    human = build_list_table(["dog", "cat", "lion", "house", "barn"], ["dog", "cat", "dog", "cat", "dog"])
    data = jw.load_data(**small_network_keys | {"scheme": None})
    lists = jw.analyze(data, human=human, switch="similarity_drop", times="intervals").lists
    assert (lists["switches"].tolist(), lists["irt_p1"][0]) == ([1, 0], 4)


@pytest.mark.slow
def test_similarity_drop_of_saved_lists_matches_sweep_at_each_horizon(small_network_keys, tmp_path):
    data, keys = (
        jw.load_data(**small_network_keys | {"scheme": None}),
        {"walks": 300, "rho": 0.3, "switch": "similarity_drop"},
    )
    summary = jw.sweep(data, steps=[8, 40], exact=False, **keys)
    for steps, expected in zip((8, 40), summary["mean_switches"], strict=True):
        jw.run(data, steps=steps, save_lists="csv", out=tmp_path / str(steps), **keys)
        results = jw.analyze(data, human=tmp_path / f"{steps}/lists.csv", switch="similarity_drop")
        assert results.summary["mean_switches"].item() == pytest.approx(expected)
        assert expected > 0


def test_first_patch_adds_initial_items_to_post_switch_positions():
    human = build_list_table(["dog", "cat", "hamster", "cow", "pig"], ["dog", "cat"])
    results = jw.analyze({"scheme": SCHEME}, human=human, first_patch=True, times="intervals")
    columns = ["switches", "irt_m1", "irt_p1", "irt_p2", "irt_p3"]
    np.testing.assert_array_equal(results.lists[columns], [[1, 3, 2.5, 3.5, 3], [0, np.nan, 1, 2, np.nan]])
    assert results.summary["irt_ratio_p1"].item() == pytest.approx((2.5 / 3 + 1 / 1.5) / 2)
    assert results.summary["irt_ratio_m1"].item() == 1


@pytest.mark.slow
def test_first_patch_on_hills_lists_matches_reference(usf, real_data, reference):
    human = real_data / "fluency/hills2012_irt.csv"
    row = jw.analyze(usf, human=human, first_patch=True, unknown="own_patch").summary.iloc[0]
    expected = reference["hills2012_first_patch_own_patch"]
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unknown", "expected"), [("skip", [15.883, 16.368, 16.073]), ("own_patch", [16.117, 18.609, 18.747])]
)
def test_mean_switches_of_snafu_sample_match_reference(real_data, unknown, expected):
    scheme, human = real_data / "schemes/animals_snafu_scheme.csv", real_data / "fluency/snafu_sample.csv"
    summary = jw.analyze({"scheme": scheme}, human=human, category="animals", by="group", unknown=unknown).summary
    assert summary["mean_switches"].round(3).tolist() == expected


@pytest.mark.slow
def test_analyze_accepts_every_public_animal_scheme(real_data):
    scheme_paths = list((real_data / "schemes").glob("animals_*_scheme.csv"))
    assert scheme_paths
    for path in scheme_paths:
        row = jw.analyze({"scheme": path}, human=real_data / "fluency/psyrev_data.txt").summary.iloc[0]
        assert row["lists"] == 141
        assert 10 < row["mean_switches"] < 30
        assert np.isnan(row["mean_irt"])
