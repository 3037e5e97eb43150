import numpy as np
import pytest
from scipy import stats

from jaxwalk.markov.engine.random_bits import compute_splitmix64, compute_walk_keys


def test_splitmix64_matches_published_outputs():
    outputs = compute_splitmix64(np.array([1234567], np.uint64), np.arange(1, 4, dtype=np.uint64))
    assert outputs.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def sample_nibbles(seed=0, first_index=0, step=1, shift=28):
    walk_indices = np.arange(first_index, first_index + 200_000, dtype=np.uint64)
    keys = compute_walk_keys(np.array([seed], np.uint64), walk_indices)
    return (compute_splitmix64(keys, np.array([step], np.uint64)) >> shift & 15).astype(int)


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"first_index": 1}, {"step": 2}, {"shift": 60}, {"first_index": 2**32}], ids=str
)
def test_random_bits_are_independent_across_seeds_walks_and_steps(change):
    joint_counts = np.bincount(16 * sample_nibbles() + sample_nibbles(**change), minlength=256)
    # With 255 degrees of freedom, the statistic has mean 255 and standard deviation 22.6.
    assert stats.chisquare(joint_counts).statistic < 255 + 4.5 * 22.6
