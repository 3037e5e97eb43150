"""The samplers with `avoid`, `until` and target sets, against unconstrained paths and the exact solvers."""

import numpy as np
import pytest
from example_chains import AVOIDED_STATES, TARGET_SETS, WALK_RULES, build_nine_state_weights
from oracles import assert_frequencies, compute_first_hits, generate_weights
from scipy import stats

import jaxwalk as jw

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("rule_name", "storage"), [("no jumps", "csr"), ("jumps and restarts", "csr"), ("jump distribution", "dense")]
)
def test_samplers_with_avoid_match_truncated_paths(rule_name, storage):
    chain, start = jw.Chain.from_weights(build_nine_state_weights("dead ends", 5)), np.arange(900) % 9
    rules, reward = WALK_RULES[rule_name], np.array([1, -2, 3, 0, 5, 1, 0.5, 7, 9])
    options = rules | {"walks": 900, "steps": 300, "storage": storage}
    paths = jw.paths(chain, start, **options)
    is_avoided = np.isin(paths, list(AVOIDED_STATES))
    is_absorbed = np.maximum.accumulate(is_avoided, axis=1)
    truncated_paths = np.where(is_absorbed, paths[np.arange(900), is_avoided.argmax(axis=1), None], paths)
    hits = compute_first_hits(np.where(truncated_paths == 4, 1, truncated_paths), [1, 6, 1])

    np.testing.assert_array_equal(jw.paths(chain, start, avoid=AVOIDED_STATES, **options), truncated_paths)
    final_states = jw.final_states(chain, start, avoid=AVOIDED_STATES, **options)
    np.testing.assert_array_equal(final_states, truncated_paths[:, -1])
    first_hits = jw.first_hits(chain, start, [{1, 4}, 6, [4, 1]], avoid=AVOIDED_STATES, **options)
    np.testing.assert_array_equal(first_hits, hits)
    walker = jw.Walker(chain, start, TARGET_SETS, avoid=AVOIDED_STATES, storage=storage, **rules)
    np.testing.assert_array_equal(walker.first_hits(0, 900, 300), hits[:, :2])
    visits = jw.visits(chain, start, until=AVOIDED_STATES, **options)
    np.testing.assert_array_equal(visits, np.bincount(paths[~is_absorbed], minlength=9))
    np.testing.assert_array_equal(jw.total_rewards(chain, start, reward, **options), reward[paths].sum(axis=1))
    truncated_rewards = jw.total_rewards(chain, start, reward, until=2, avoid=8, **options)
    np.testing.assert_array_equal(truncated_rewards, (reward[paths] * ~is_absorbed).sum(axis=1))


@pytest.mark.parametrize("rule_name", ["no jumps", "jumps and restarts", "uniform jumps"])
def test_samplers_match_exact_solvers(rule_name):
    chain, start = jw.Chain.from_weights(build_nine_state_weights("reducible", 2)), {0: 1.0, 3: 2.0}
    rules, targets, reward = WALK_RULES[rule_name] | {"avoid": 2}, [{0, 7}, 6, {1, 4}], {0: 3, 3: -1, 5: 2}
    walk_count = 200_000
    for max_items in (None, 1):
        hits = jw.first_hits(chain, start, targets, walk_count, 9, max_items=max_items, **rules)
        expected = jw.hit_probabilities(chain, start, targets, 9, max_items=max_items, **rules)
        assert_frequencies((hits >= 0).sum(axis=0), expected[-1], walk_count)
    final_state_counts = np.bincount(jw.final_states(chain, start, walk_count, 9, **rules), minlength=9)
    assert_frequencies(final_state_counts, jw.distribution(chain, start, 9, **rules), walk_count)
    for sampled_steps, exact_steps in ((9, 9), (5000, None)):
        totals = jw.total_rewards(chain, start, reward, walk_count, sampled_steps, {6, 7}, **rules)
        expected = jw.expected_reward(chain, start, reward, exact_steps, {6, 7}, **rules)
        assert abs(totals.mean() - expected) < 4 * stats.sem(totals)


def test_first_hits_with_fewer_steps_than_targets_match_longer_walks():
    chain, targets, start = (
        jw.Chain.from_weights(generate_weights(0, 300, 0.01)),
        [*range(255), {270, 280}],
        np.ones(300),
    )
    options = {"walks": 700, "rho": 0.2, "avoid": range(290, 300)}
    longer_hits = jw.first_hits(chain, start, targets, steps=40, **options)
    actual = jw.first_hits(chain, start, targets, steps=9, batch_size=256, **options)
    np.testing.assert_array_equal(actual, np.where(longer_hits <= 9, longer_hits, -1))
