"""The exact solvers against dense matrix powers, for each walk rule and each kind of start."""

from functools import partial

import numpy as np
import pytest
from example_chains import AVOIDED_STATES, TARGET_SETS, WALK_RULES, build_nine_state_weights
from oracles import build_transition_matrix, generate_weights

import jaxwalk as jw

pytestmark = pytest.mark.slow


class DenseReference:
    """Reference results from a dense transition matrix and an initial distribution."""

    def __init__(self, matrix, initial, avoid):
        self.matrix, self.initial, self.avoid = matrix, initial, set(avoid or ())

    def compute_distributions(self, steps, until=()):
        """Return the (steps + 1, states) distributions."""
        matrix, distributions = self._make_absorbing(until), [self.initial]
        for _ in range(steps):
            distributions.append(distributions[-1] @ matrix)
        return np.array(distributions)

    def compute_final_distribution(self, steps):
        return self.compute_distributions(steps)[-1]

    def compute_hit_probabilities(self, targets, steps):
        return np.array([self.compute_distributions(steps, target)[:, list(target)].sum(1) for target in targets]).T

    def compute_expected_items(self, targets, steps):
        probabilities = self.compute_hit_probabilities(targets, steps)
        return (probabilities - probabilities[0]).sum(axis=1)

    def compute_ever_hit_probabilities(self, targets):
        return [(self.initial @ compute_limit(self._make_absorbing(target)))[list(target)].sum() for target in targets]

    def compute_stationary_distribution(self):
        """The lazy chain is aperiodic, and has the same Cesàro limit."""
        return self.initial @ compute_limit((self._make_absorbing(()) + np.eye(len(self.matrix))) / 2)

    def compute_visits(self, steps=None, until=()):
        if steps is None:
            support = self.initial > 0
            visits = self.initial[support] @ sum_all_powers(self._make_absorbing(until))[support]
        else:
            visits = self.compute_distributions(steps, until).sum(axis=0)
        visits[[*self.avoid, *until]] = 0
        return visits

    def compute_mean_first_passage(self, targets):
        """A walk that ends in `avoid` never hits the target, so its time is infinite."""
        times = np.array([self.compute_visits(until=target).sum() for target in targets])
        return np.where(np.array(self.compute_ever_hit_probabilities(targets)) < 1 - 1e-9, np.inf, times)

    def compute_reward(self, reward, steps, until):
        return self.compute_visits(steps, until)[reward > 0] @ reward[reward > 0]

    def _make_absorbing(self, states):
        matrix, absorbing_states = self.matrix.copy(), [*self.avoid, *states]
        matrix[absorbing_states] = np.eye(len(matrix))[absorbing_states]
        return matrix


def square_stochastic_matrix(matrix):
    square = matrix @ matrix
    return square / square.sum(axis=1, keepdims=True)


def compute_limit(matrix):
    for _ in range(30):
        matrix = square_stochastic_matrix(matrix)
    return matrix


def sum_all_powers(matrix):
    """Return I + P + P**2 + ..., with inf for the entries that still increase after 2**30 terms."""
    total = np.eye(len(matrix))
    for _ in range(30):
        total, matrix = total + matrix @ total, square_stochastic_matrix(matrix)
    return np.where(matrix @ total > 1e-3, np.inf, total)


def assert_matches_references(references, actual, method_name, *arguments, atol=1e-10):
    """`references` is an object array with one `DenseReference` for each start, or a 0-d array for a single start."""
    expected = np.array([getattr(reference, method_name)(*arguments) for reference in references.flat])
    expected = expected if references.ndim else expected[0]
    assert np.shape(actual) == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=atol)


def build_references(weights, initial_distributions, rules, avoid=None):
    references = [
        DenseReference(build_transition_matrix(weights, initial, **rules), initial, avoid)
        for initial in np.atleast_2d(initial_distributions)
    ]
    return np.array(references).reshape(initial_distributions.shape[:-1])


DISTRIBUTION = np.array([0.5, 0, 0.2, 0, 0.3, 0, 0, 0])


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"rho": 0.05},
        {"rho": 1.0},
        {"rho": 0.3, "jump": "to_cue", "transition": "uniform"},
        {"dead_ends": "restart"},
        {"rho": 0.2, "jump_to": "uniform", "dead_ends": "restart"},
        {"rho": 0.2, "jump_to": DISTRIBUTION[::-1], "jump": "through_cue"},
        {"rho": 0.1, "dead_ends": "prune"},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("start", "initial_distributions"),
    [(0, np.eye(8)[0]), (DISTRIBUTION, DISTRIBUTION), ([2, 0, 2], np.eye(8)[[2, 0, 2]])],
    ids=["state", "distribution", "sequence"],
)
def test_solvers_match_dense_reference_for_single_state_targets(rules, start, initial_distributions):
    weights = generate_weights(3, state_count=8, density=0.25, dead_end_count=2)
    weights[1, 7] = 0.1
    chain, states, targets = jw.Chain.from_weights(weights), range(8), [{state} for state in range(8)]
    assert_matches = partial(assert_matches_references, build_references(weights, initial_distributions, rules))

    hit_probabilities = jw.hit_probabilities(chain, start, states, 300, **rules)
    assert_matches(hit_probabilities, "compute_hit_probabilities", targets, 300, atol=1e-8)
    expected_items = jw.expected_items(chain, start, states, 20, **rules)
    assert_matches(expected_items, "compute_expected_items", targets, 20, atol=1e-8)
    assert_matches(jw.stationary_distribution(chain, start, **rules), "compute_stationary_distribution")
    assert_matches(jw.ever_hit_probabilities(chain, start, states, **rules), "compute_ever_hit_probabilities", targets)
    assert_matches(jw.mean_first_passage(chain, start, states, **rules), "compute_mean_first_passage", targets, atol=0)
    assert_matches(jw.expected_visits(chain, start, 9, **rules), "compute_visits", 9, atol=0)


# Alternating `avoid` covers every pair of parameter values with half of the full product.
@pytest.mark.parametrize(
    ("rule_name", "structure", "avoid"),
    [
        (rule_name, structure, AVOIDED_STATES if (rule_index + structure_index) % 2 else None)
        for rule_index, rule_name in enumerate(WALK_RULES)
        for structure_index, structure in enumerate(["dead ends", "periodic", "reducible"])
    ],
    ids=str,
)
def test_solvers_match_dense_reference_for_target_sets_and_rewards(rule_name, structure, avoid):
    rules = WALK_RULES[rule_name]
    seed = len(str(rules))
    weights, reward = build_nine_state_weights(structure, seed), np.random.default_rng(seed).integers(0, 3, 9) * 1.5
    chain, options, distribution = jw.Chain.from_weights(weights), rules | {"avoid": avoid}, np.arange(9.0) % 4 / 12

    for start, initial_distributions in ((range(9), np.eye(9)), (distribution, distribution), (3, np.eye(9)[3])):
        references = build_references(weights, initial_distributions, rules, avoid)
        assert_matches = partial(assert_matches_references, references, atol=1e-9)

        actual = jw.hit_probabilities(chain, start, TARGET_SETS, 12, **options)
        assert_matches(actual, "compute_hit_probabilities", TARGET_SETS, 12)
        actual = jw.ever_hit_probabilities(chain, start, TARGET_SETS, **options)
        assert_matches(actual, "compute_ever_hit_probabilities", TARGET_SETS)
        actual = jw.mean_first_passage(chain, start, TARGET_SETS, **options)
        assert_matches(actual, "compute_mean_first_passage", TARGET_SETS)
        assert_matches(jw.stationary_distribution(chain, start, **options), "compute_stationary_distribution")
        for until in (None, {1, 4}):
            actual = jw.expected_visits(chain, start, until=until, **options)
            assert_matches(actual, "compute_visits", None, until or ())
            for steps in (None, 0, 3, 45):
                actual = jw.expected_reward(chain, start, reward, steps, until, **options)
                assert_matches(actual, "compute_reward", reward, steps, until or ())
        for steps in (2, 45):
            assert_matches(jw.distribution(chain, start, steps, **options), "compute_final_distribution", steps)
