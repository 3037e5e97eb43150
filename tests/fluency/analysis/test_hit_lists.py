import jax
import numpy as np
import pytest
from oracles import compute_first_hits, to_hit_lists

from jaxwalk.fluency.analysis.hit_lists import HitLists
from jaxwalk.fluency.analysis.lists import count_letters
from jaxwalk.markov.engine.ordering import sort_hits
from jaxwalk.markov.engine.recorders import FirstHits


def sort_into_lists(hit_times, word_lengths, steps, is_gpu):
    """Return the lists of `hit_times`, which is [walks, targets] with -1 for no hit."""
    hit_format = FirstHits(hit_times.shape[1], steps).hit_format
    record = hit_times.T.astype(hit_format.time_dtype)
    with jax.enable_x64(True):
        packed_hits = jax.jit(sort_hits, static_argnums=(1, 2))(record, hit_format, is_gpu)
    return HitLists.from_hits(np.asarray(packed_hits), steps, word_lengths, hit_format).to_padded_lists()


@pytest.mark.parametrize(("steps", "is_gpu"), [(4, False), (4, True), (10**6, False), (10**12, False)])
def test_irts_match_the_published_example(steps, is_gpu):
    words = ["cat", "animal", "emu", "dog"]
    hit_times = compute_first_hits([["animal", "dog", "house", "dog", "cat"]], words)
    lists = sort_into_lists(hit_times, count_letters(words), steps, is_gpu)
    assert lists.lengths.tolist() == [2]
    assert [words[index] for index in lists.words[:, 0]] == ["dog", "cat"]
    assert lists.irts[:, 0].tolist() == [4, 6]


@pytest.mark.slow
@pytest.mark.parametrize("is_gpu", [False, True])
@pytest.mark.parametrize(
    ("target_count", "steps"), [(1, 1), (5, 15), (16, 16), (40, 31), (33, 2000), (300, 47), (9, 2**29)]
)
def test_items_are_sorted_by_first_hit_time(target_count, steps, is_gpu):
    rng = np.random.default_rng(steps)
    hit_times = np.full((60, target_count), -1)
    hit_counts = np.minimum([0, target_count, *rng.integers(target_count + 1, size=58)], steps + 1)
    for row, count in zip(hit_times, hit_counts, strict=True):
        row[rng.choice(target_count, count, replace=False)] = rng.choice(steps + 1, count, replace=False)
    word_lengths = rng.integers(9, size=target_count).astype(np.int32)
    lists = sort_into_lists(hit_times, word_lengths, steps, is_gpu)
    for walk_index, expected_items in enumerate(to_hit_lists(hit_times)):
        times, words = np.array(expected_items, int).reshape(-1, 2).T
        expected_irts = np.diff(times, prepend=0) + word_lengths[words]
        assert lists.words[: lists.lengths[walk_index], walk_index].tolist() == words.tolist()
        assert lists.irts[: len(words), walk_index].tolist() == expected_irts.tolist()
