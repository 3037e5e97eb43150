import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import generate_weights
from scipy import sparse

import jaxwalk as jw
from jaxwalk.markov.engine.alias import build_alias_entries


def assert_alias_entries_encode_matrix(matrix):
    """Count the draws out of 2**32 that select each edge, including fractional ties, and compare with `matrix`."""
    thresholds, primary_states, alias_states, *fractions = build_alias_entries(matrix).astype(np.int64).T
    degrees = np.diff(matrix.indptr).astype(np.int64)
    rows = np.repeat(np.arange(len(degrees)), degrees)
    columns = np.arange(matrix.nnz) - matrix.indptr[rows]
    lower_bounds, upper_bounds = -(-columns * 2**32 // degrees[rows]), -(-(columns + 1) * 2**32 // degrees[rows])
    primary_draws = (thresholds - lower_bounds + sum(fractions) / 2**32).clip(0, upper_bounds - lower_bounds)
    probabilities = np.r_[primary_draws, upper_bounds - lower_bounds - primary_draws] / 2**32
    encoded = sparse.csr_array((probabilities, (np.r_[rows, rows], np.r_[primary_states, alias_states])), matrix.shape)
    assert not (encoded - encoded.multiply(matrix != 0)).count_nonzero()
    errors = abs(encoded[rows, matrix.indices] - matrix.data)
    assert errors.max(initial=0) < 2.5e-10
    assert (errors <= 1e-3 * matrix.data.clip(min=1e-15)).all()


@given(seed=st.integers(0, 2**32), state_count=st.integers(2, 60), exponent_range=st.sampled_from([0, 1, 10, 200]))
def test_alias_entries_encode_random_matrix(seed, state_count, exponent_range):
    scale = 10.0 ** np.random.default_rng(seed).uniform(-exponent_range, 0, (state_count, state_count))
    assert_alias_entries_encode_matrix(jw.Chain.from_weights((generate_weights(seed, state_count) > 0) * scale).matrix)


@pytest.mark.parametrize("dominant_weight_ratio", [0, 1e6])
def test_alias_entries_encode_high_degree_row(dominant_weight_ratio):
    state_count = 300_000
    weights, states = np.random.default_rng(0).lognormal(0, 4, 2 * state_count), np.arange(state_count)
    weights[5] += dominant_weight_ratio * weights.sum()
    edges = np.r_[np.full(state_count, 7), states], np.r_[states, np.zeros(state_count, int)]
    assert_alias_entries_encode_matrix(jw.Chain.from_weights(sparse.coo_array((weights, edges))).matrix)


@pytest.mark.slow
def test_alias_entries_encode_uniform_row_of_five_million_edges():
    edge_count = 5_000_000
    assert_alias_entries_encode_matrix(sparse.csr_array(np.full((1, edge_count), 1 / edge_count)))


def test_alias_entries_encode_usf_network(usf):
    assert_alias_entries_encode_matrix(usf.chain.matrix)
