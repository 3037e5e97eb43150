import networkx as nx
import numpy as np
import pytest
from oracles import build_transition_matrix, enumerate_paths, generate_weights
from scipy import sparse

import jaxwalk as jw
from jaxwalk.markov.exact.hit_solver import HitSolver
from jaxwalk.markov.walk import Walk


def test_hit_probabilities_with_max_items_match_path_enumeration():
    weights, initial, targets = generate_weights(0, 5, 0.7), np.array([0.5, 0.5, 0, 0, 0]), [1, 2, 3, 4]
    expected = np.zeros(5)
    for path, probability in enumerate_paths(build_transition_matrix(weights, initial, rho=0.2), initial, 4):
        items = [state for state in dict.fromkeys(path) if state in targets and state != path[0]]
        expected[[path[0], *items[:2]]] += probability
    actual = jw.hit_probabilities(jw.Chain.from_weights(weights), initial, targets, 4, rho=0.2, max_items=2)
    np.testing.assert_allclose(actual[-1], expected[targets])


def test_hit_probabilities_handle_periodic_reducible_chain():
    chain = jw.Chain([[0, 0.25, 0, 0.75], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    np.testing.assert_allclose(jw.hit_probabilities(chain, 1, [2, 3], 5000)[[0, 1, -1]], [[0, 0], [1, 0], [1, 0]])


def test_hit_probabilities_preserve_relative_precision_of_rare_event():
    chain = jw.Chain([[1 - 1e-12, 1e-12], [0, 1]])
    assert jw.hit_probabilities(chain, 0, [1], 365)[-1, 0] == pytest.approx(365e-12, rel=1e-6, abs=0)


@pytest.mark.parametrize("function", [jw.hit_probabilities, jw.expected_items])
def test_finite_horizon_solvers_reject_steps_above_limit(function):
    with pytest.raises(jw.InputError, match=r"steps must be .* to 100,000,000,"):
        function(jw.Chain(np.eye(2)), 0, [1], 10**8 + 1)


def test_hit_probabilities_reject_max_items_with_too_many_subsets():
    with pytest.raises(jw.InputError, match="max_items=10 with 50 targets and steps=5 exceeds the limit"):
        jw.hit_probabilities(jw.Chain(np.eye(50)), 0, range(50), 5, max_items=10)


def test_steps_for_items_finds_step_on_path_graph():
    assert jw.steps_for_items(jw.Chain(sparse.eye_array(2000, k=1)), 0, [1999], 1) == 1999
    assert jw.steps_for_items(jw.Chain(np.eye(3, k=1)), 0, [0, 1, 2], 2) == 2


def test_steps_for_items_matches_geometric_median():
    chain = jw.Chain([[0.9999, 0.0001], [0, 1]])
    assert jw.steps_for_items(chain, 0, [1], 0.5) == int(np.ceil(np.log(0.5) / np.log(0.9999)))


@pytest.mark.parametrize("exit_probability", [0.0001, 0.5])
def test_steps_for_items_returns_none_for_asymptote(exit_probability):
    chain = jw.Chain([[1 - exit_probability, exit_probability], [0, 1]])
    assert jw.steps_for_items(chain, 0, [1], 1) is None


def test_steps_for_items_returns_none_if_max_items_limits_item_count():
    chain = jw.Chain.from_weights(nx.DiGraph([(0, 1), (0, 2), (1, 3), (3, 4), (4, 5)]))
    assert jw.steps_for_items(chain, 0, [1, 3, 4, 5], 1.5, max_items=2) is None


def test_steps_for_items_reaches_second_closed_class_only_with_jumps():
    chain = jw.Chain([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]])
    assert jw.steps_for_items(chain, 0, [1, 2], 1.2) is None
    assert jw.steps_for_items(chain, 0, [1, 2], 1.2, rho=0.5) == 2


def test_steps_for_items_squares_matrix_up_to_search_limit():
    def find_median_step(exit_probability):
        return jw.steps_for_items(jw.Chain([[1 - exit_probability, exit_probability], [0, 1]]), 0, [1], 0.5)

    assert find_median_step(1e-12) == pytest.approx(np.log(2) / 1e-12, rel=1e-6)
    with pytest.raises(jw.InputError, match="search limit of 1,000,000,000,000 steps"):
        find_median_step(1e-13)


@pytest.mark.parametrize("transition", ["uniform", "weighted"])
@pytest.mark.slow
def test_hit_solver_matches_usf_reference_item_counts(usf, reference, transition):
    """One solver serves all three walk rules, so they share one propagation."""
    solver = HitSolver(Walk(usf.chain, "animal").resolve_targets(usf.targets))

    def compute_items(**rules):
        probabilities = solver.compute_hit_probabilities(
            Walk(usf.chain, "animal", transition=transition, **rules), 1750
        )
        return (probabilities[-1] - probabilities[0]).sum()

    without_jumps, with_jumps = reference["models"][transition], reference["models"][f"{transition}_jumping"]
    assert compute_items() == pytest.approx(without_jumps["exact_mean_items"], abs=1e-5)
    assert compute_items(rho=0.05) == pytest.approx(with_jumps["exact_mean_items"], abs=1e-5)
    assert compute_items(rho=0.05, jump="to_cue") == pytest.approx(with_jumps["exact_mean_items_to_cue"], abs=1e-5)
