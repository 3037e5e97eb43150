"""Discounts, transition rewards, traces and return times on a `Chain`, against sums over sampled paths."""

import numpy as np
import pandas as pd
import pytest
from oracles import build_transition_matrix, generate_weights
from scipy import sparse

import jaxwalk as jw
from jaxwalk.markov.engine import rewards

WEIGHTS, RNG = generate_weights(0), np.random.default_rng(0)
CHAIN, REWARD = jw.Chain.from_weights(WEIGHTS, list("abcdefg")), RNG.normal(size=7)
TRANSITION_REWARD = RNG.normal(size=(7, 7)) * (RNG.random((7, 7)) < 0.6)
RULES = {"rho": 0.2, "dead_ends": "restart"}


@pytest.mark.slow
@pytest.mark.parametrize(("kernel", "is_sparse", "discount"), [("scan", False, 0.9), ("fused", True, RNG.random(13))])
def test_total_rewards_equal_sums_over_paths(kernel, is_sparse, discount, gpu_device, monkeypatch):
    monkeypatch.setattr(rewards, "MAX_DENSE_STATES", 0 if is_sparse else 7)
    options = {"walks": 300, "avoid": "d", "kernel": kernel, "device": gpu_device, **RULES}
    paths = jw.final_states(CHAIN, 0, steps=range(13), **options)
    np.testing.assert_array_equal(paths, jw.paths(CHAIN, 0, 300, 12, avoid="d", **RULES))
    by_time = REWARD[paths] * (paths != 3)
    by_time[:, 1:] += TRANSITION_REWARD[paths[:, :-1], paths[:, 1:]] * (paths[:, :-1] != 3)
    actual = jw.total_rewards(
        CHAIN, 0, REWARD, steps=12, transition_reward=TRANSITION_REWARD, discount=discount, **options
    )
    np.testing.assert_allclose(actual, by_time @ (discount if is_sparse else discount ** np.arange(13)), atol=1e-12)


@pytest.mark.parametrize("steps", [0, 5, 3000, None])
def test_expected_reward_equals_the_dense_discounted_sum(steps):
    matrix = build_transition_matrix(WEIGHTS, np.eye(7)[0], **RULES)
    expected, distribution = REWARD[0], np.eye(7)[0]
    for time in range(1, 3001 if steps is None else steps + 1):
        expected += 0.99**time * distribution @ (matrix * (TRANSITION_REWARD + REWARD)).sum(axis=1)
        distribution = distribution @ matrix
    actual = jw.expected_reward(CHAIN, 0, REWARD, steps, transition_reward=TRANSITION_REWARD, discount=0.99, **RULES)
    assert actual == pytest.approx(expected, rel=1e-6)


def test_transition_reward_formats_give_the_same_total():
    frame = pd.DataFrame(TRANSITION_REWARD, CHAIN.labels, CHAIN.labels)
    sources = [TRANSITION_REWARD, sparse.coo_array(TRANSITION_REWARD), frame.iloc[::-1], frame.stack().to_dict()]
    totals = [jw.expected_reward(CHAIN, "a", steps=4, transition_reward=source) for source in sources]
    assert totals == pytest.approx([totals[0]] * 4) and totals[0] != 0


@pytest.mark.slow
def test_discounted_total_without_steps_is_not_truncated():
    assert jw.total_rewards(jw.Chain([[1.0]]), 0, [1], walks=1, discount=0.999) == pytest.approx([1000], rel=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"discount": 1.03}, "discount must be a number from 0 to 1"),
        ({"discount": np.ones(5), "steps": 5}, "6 weights for the times 0 to steps=5"),
        ({"transition_reward": np.ones((7, 6))}, r"must end in \(7, 7\)"),
        ({"transition_reward": {"a": 1}}, "must be a pair"),
        ({"transition_reward": {("a", "b"): np.nan}}, "finite"),
        ({"transition_reward": {("a", "b"): 1, (0, 1): 2}}, "more than one key"),
        ({"reward": None}, "both None"),
    ],
)
def test_expected_reward_rejects_invalid_rewards(arguments, message):
    with pytest.raises(jw.InputError, match=message):
        jw.expected_reward(CHAIN, 0, **{"reward": REWARD} | arguments)


def test_distribution_has_a_row_for_each_step_count():
    expected = [jw.distribution(CHAIN, [0, 1], steps, **RULES) for steps in (5, 0, 10**6, 5)]
    np.testing.assert_allclose(jw.distribution(CHAIN, [0, 1], [5, 0, 10**6, 5], **RULES), np.stack(expected, axis=1))


def test_mean_return_time_is_per_closed_class():
    chain = jw.Chain([[0.5, 0.25, 0, 0.25], [0, 0.9, 0.1, 0], [0, 0.5, 0.5, 0], [0, 0, 0, 0]])
    np.testing.assert_allclose(jw.mean_return_time(chain), [np.inf, 1.2, 6, 1])


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["scan", "fused"])
def test_return_times_match_mean_return_time(kernel, gpu_device):
    times = jw.return_times(CHAIN, np.arange(70_000) % 7, 70_000, kernel=kernel, device=gpu_device, **RULES).reshape(
        -1, 7
    )
    assert (abs(times.mean(axis=0) - jw.mean_return_time(CHAIN, **RULES)) <= 4 * times.std(axis=0) / 100 + 1e-9).all()
