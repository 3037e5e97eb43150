"""A walk's item probabilities, against absorbing chains and simulated lists."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from oracles import assert_frequencies, build_transition_matrix, generate_weights

import jaxwalk as jw
from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.fluency.models.likelihood.state_reduction import compute_walk_probabilities
from jaxwalk.fluency.models.likelihood.walks import RHO_NODES, WalkLikelihood
from jaxwalk.markov.exact import censoring
from jaxwalk.markov.exact.censoring import compute_next_target_probabilities
from jaxwalk.markov.walk import Walk

WEIGHTS = generate_weights(5, state_count=8, density=0.3)
CHAIN = jw.Chain.from_weights(WEIGHTS)


def compute_item_probabilities(targets, orders, rhos, **rules):
    """Return [rhos, orders, positions]."""
    lists = PaddedLists(np.array(orders).T, None, np.full(len(orders), len(orders[0])))
    censored_matrices = compute_next_target_probabilities(Walk(CHAIN, 0, **rules), np.array(targets), np.array(rhos))
    return compute_walk_probabilities(censored_matrices, lists).reshape(len(rhos), len(orders), -1)


@pytest.mark.parametrize("jump", ["through_cue", "to_cue"])
@pytest.mark.parametrize("targets", [[1, 3, 4, 6], [2, 3, 5, 7]], ids=["non-target dead end", "target dead end"])
@pytest.mark.slow
def test_complete_list_probabilities_sum_to_one_and_match_simulation(jump, targets):
    orders, walk_count = list(permutations(range(4))), 100_000
    probabilities = compute_item_probabilities(targets, orders, [0.2])[0].prod(axis=1)
    assert probabilities.sum() == pytest.approx(1, abs=1e-9)
    hits = jw.first_hits(CHAIN, 0, targets, walk_count, 5000, rho=0.2, jump=jump)
    assert hits.min() > 0
    counts = Counter(map(tuple, hits.argsort(axis=1).tolist()))
    assert_frequencies([counts[order] for order in orders], probabilities, walk_count)


@pytest.mark.parametrize("dead_ends", ["stay", "restart"])
@pytest.mark.parametrize("rho", [0, 0.05, 0.9])
def test_item_probabilities_equal_absorption_probabilities(rho, dead_ends):
    targets, orders = [1, 3, 4, 6], list(permutations(range(4), 3))
    matrix = build_transition_matrix(WEIGHTS, np.eye(8)[0], rho=rho, dead_ends=dead_ends)
    expected = []
    for order in orders:
        for position, item in enumerate(order):
            unnamed = [target for index, target in enumerate(targets) if index not in order[:position]]
            absorbing = np.where(np.isin(np.arange(8), unnamed)[:, None], np.eye(8), matrix)
            previous = targets[order[position - 1]] if position else 0
            expected.append(np.linalg.matrix_power(absorbing, 2**20)[previous, targets[item]])
    actual = compute_item_probabilities(targets, orders, [rho], dead_ends=dead_ends)
    np.testing.assert_allclose(actual.ravel(), expected, atol=1e-8)


@pytest.mark.parametrize("dead_ends", ["stay", "restart"])
def test_neumann_series_matches_lu_factorization(monkeypatch, dead_ends):
    walk, targets = (
        Walk(jw.Chain.from_weights(generate_weights(0, 300, 0.01)), 0, dead_ends=dead_ends),
        np.arange(1, 30),
    )
    from_series = compute_next_target_probabilities(walk, targets, RHO_NODES)
    monkeypatch.setattr(censoring, "MAX_TERMS", 1)
    np.testing.assert_allclose(compute_next_target_probabilities(walk, targets, RHO_NODES), from_series, atol=1e-9)


def test_interpolation_over_rho_matches_exact_probabilities():
    targets, orders, rhos = [1, 3, 4, 6], list(permutations(range(4))), [1e-5, 0.003, 0.31, 0.99]
    likelihood = WalkLikelihood(
        compute_item_probabilities(targets, orders, RHO_NODES).reshape(len(RHO_NODES), -1), None
    )
    for rho, expected in zip(rhos, compute_item_probabilities(targets, orders, rhos), strict=True):
        np.testing.assert_allclose(likelihood.interpolate_probabilities(rho), expected.ravel(), atol=1e-7)
