"""The relative accuracy of the exact solvers on very small probabilities, against closed forms."""

import numpy as np
import pytest
from scipy import sparse, stats

import jaxwalk as jw


def build_birth_death_weights(birth_rates, death_rates):
    return sparse.diags_array([death_rates, birth_rates], offsets=[-1, 1]).tolil()


@pytest.mark.parametrize("goal", [100, 502, 2000])
def test_ever_hit_probabilities_match_gamblers_ruin_formula(goal):
    weights = build_birth_death_weights(np.full(goal, 0.48), np.full(goal, 0.52))
    weights[0, 1] = weights[goal, goal - 1] = 0
    odds, targets = 0.52 / 0.48, np.array([goal, goal - 1])
    actual = jw.ever_hit_probabilities(jw.Chain(weights), 10, targets)
    np.testing.assert_allclose(actual, (odds**10 - 1) / (odds**targets - 1), rtol=1e-6)


def test_stationary_distribution_matches_erlang_loss_formula_despite_underflow():
    load, server_count = 800, 1000
    weights = build_birth_death_weights(np.full(server_count, float(load)), np.arange(1.0, server_count + 1))
    weights.setdiag(load + server_count - weights.sum(axis=1))
    expected = stats.poisson(load).pmf(np.arange(server_count + 1))
    actual = jw.stationary_distribution(jw.Chain.from_weights(weights))
    np.testing.assert_allclose(actual, expected / expected.sum(), rtol=1e-6, atol=1e-280)
    assert actual[-1] == pytest.approx(1.12e-12, rel=0.005, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("ball_count", [1100, 20_000])
def test_stationary_distribution_of_ehrenfest_chain_is_binomial(ball_count):
    weights = build_birth_death_weights(np.arange(ball_count, 0.0, -1), np.arange(1.0, ball_count + 1))
    expected = stats.binom(ball_count, 0.5).pmf(np.arange(ball_count + 1))
    actual = jw.stationary_distribution(jw.Chain.from_weights(weights))
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-280)


@pytest.mark.slow
@pytest.mark.parametrize(("probability", "rho"), [(1e-7, 0), (1e-7, 0.5), (1e-4, 0), (1e-11, 0)])
def test_steps_for_items_matches_geometric_median_for_rare_target(probability, rho):
    chain = jw.Chain([[1 - probability, probability], [0, 1]])
    expected = np.log(0.5) / np.log1p(-probability * (1 - rho))
    actual = jw.steps_for_items(chain, 0, [1], 0.5, rho=rho, jump="to_cue")
    assert actual == pytest.approx(expected + 0.5, abs=0.5, rel=3e-8)
    assert jw.steps_for_items(chain, 0, [1], 1.5) is None


@pytest.mark.slow
def test_sweep_matched_steps_equal_geometric_median_for_rare_target():
    data = {"network": np.array([[1 - 1e-7, 1e-7], [0, 1]]), "cue": "0", "targets": ["1"]}
    assert jw.sweep(data, steps=100, match_items=0.5, exact="only")["matched_steps"].item() == 6_931_472
