"""The ergodic decomposition of a walk: absorption into closed classes, and the stationary distribution of each."""

from contextlib import suppress

import numpy as np
from scipy import sparse

from jaxwalk.errors import require_memory
from jaxwalk.markov.exact.absorption import ResultOverflowError, solve_expected_visits
from jaxwalk.markov.structure import find_closed_classes, find_reachable_states
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk

# Killing the walk with this probability per step bounds its expected visits by 1e250, which fits in float64.
KILLING_PROBABILITY = 1e-250
MAX_REFERENCE_UPDATES = 50


def compute_mean_stationary_distribution(walk: Walk) -> np.ndarray:
    """Return the (states,) stationary distribution, averaged over the starts of `walk`."""
    weighted = [
        weight * ErgodicDecomposition(component).compute_stationary_distributions()[0]
        for weight, component in walk.split_by_start()
    ]
    return np.sum(weighted, axis=0)


def build_initial_columns(walk: Walk) -> np.ndarray:
    """Return the initial distributions as a dense (states, starts) array."""
    start_count, state_count = (distributions := walk.start_matrix).shape
    description = f"the result for {start_count:,} starts and {state_count:,} states"
    require_memory(64 * start_count * state_count, description, "pass fewer states in start")
    return distributions.T.toarray()


def build_augmented_matrix(walk: Walk) -> sparse.csr_array:
    """Return the transition matrix, with two auxiliary states appended if the walk has restarts or jumps.

    All restarts pass through the first and all jumps through the second, and neither counts as a step. Adding the
    jump distribution to every row instead would make the matrix dense.
    """
    if not walk.has_restarts_or_jumps:
        return walk.transition_matrix
    jump_probability = walk.jump_probability[:, None]
    restart_probability = (1 - jump_probability) * walk.restart_probability[:, None]
    auxiliary_columns = sparse.csr_array(np.hstack([restart_probability, jump_probability]))
    state_rows = sparse.hstack(
        [sparse.csr_array(walk.transition_matrix.multiply(1 - jump_probability)), auxiliary_columns]
    )
    auxiliary_rows = sparse.csr_array(
        np.pad([walk.restart_distribution, walk.post_jump_distribution], ((0, 0), (0, 2)))
    )
    matrix = sparse.vstack([state_rows, auxiliary_rows], format="csr")
    matrix.eliminate_zeros()
    return matrix


class ErgodicDecomposition:
    """For each start, the expected visits to transient states and the absorption probability of each closed class.

    All starts of `walk` must share one transition matrix. The attributes include any auxiliary states.
    """

    def __init__(self, walk: Walk) -> None:
        self.matrix, self.state_count = build_augmented_matrix(walk), walk.chain.states
        initial = np.pad(build_initial_columns(walk), ((0, self.matrix.shape[0] - self.state_count), (0, 0)))
        self.reachable_mask = find_reachable_states(self.matrix, np.flatnonzero(initial.any(axis=1)))
        self.class_indices = np.where(self.reachable_mask, find_closed_classes(self.matrix), -1)
        recurrent_mask = self.class_indices >= 0
        self.transient_visits = solve_expected_visits(self.matrix, self.reachable_mask & ~recurrent_mask, initial)

        inflow = initial + self.matrix.T @ self.transient_visits
        # Shape (classes + 1, starts). The last row stays 0, for the states whose class index is -1.
        self.absorption_probabilities = np.zeros((self.class_indices.max() + 2, initial.shape[1]))
        np.add.at(self.absorption_probabilities, self.class_indices[recurrent_mask], inflow[recurrent_mask])
        self.absorption_probabilities /= self.absorption_probabilities.sum(axis=0)

    def compute_stationary_distributions(self) -> np.ndarray:
        """Return the (starts, states) limiting fractions of time."""
        return (
            self.absorption_probabilities[self.class_indices[: self.state_count]].T * self.compute_class_distributions()
        )

    def compute_class_distributions(self) -> np.ndarray:
        """Return the (states,) stationary probabilities within each reachable closed class, and 0 elsewhere."""
        classes = self.class_indices[: self.state_count]
        visits = _compute_cycle_visits(self.matrix, self.class_indices)[: self.state_count]
        cycle_lengths = np.bincount(classes + 1, visits)[classes + 1]
        return visits / np.where(classes >= 0, cycle_lengths, 1)

    def get_expected_visits(self) -> np.ndarray:
        """Return the (starts, states) expected visits over an infinite horizon: inf for a reachable recurrent state."""
        is_infinite = self.absorption_probabilities[self.class_indices] > 0
        return np.where(is_infinite, np.inf, self.transient_visits)[: self.state_count].T

    def get_known_hit_probabilities(self, targets: Targets) -> np.ndarray:
        """Return the (targets,) hit probabilities from the first start, with NaN where they need another linear solve.

        They are known for recurrent and unreachable states, provided that every target is a single state.
        """
        if not targets.are_singletons:
            return np.full(len(targets), np.nan)
        classes = self.class_indices[targets.states]
        is_transient = self.reachable_mask[targets.states] & (classes < 0)
        return np.where(is_transient, np.nan, self.absorption_probabilities[classes, 0])


def _compute_cycle_visits(matrix: sparse.csr_array, class_indices: np.ndarray) -> np.ndarray:
    """Return each state's expected visits between two visits to a reference state of its closed class.

    Within a class, they are proportional to the stationary distribution.
    """
    recurrent_states = np.flatnonzero(class_indices >= 0)

    def solve_cycle_visits(visit_estimate: np.ndarray, killing_probability: float = 0) -> np.ndarray:
        """The reference state of each class is the one with the largest `visit_estimate`."""
        descending = recurrent_states[np.argsort(-visit_estimate[recurrent_states], kind="stable")]
        reference_states = descending[np.unique(class_indices[descending], return_index=True)[1]]
        transient_mask = class_indices >= 0
        transient_mask[reference_states] = False
        inflow = matrix[reference_states].sum(axis=0)[:, None]
        visits = solve_expected_visits(matrix, transient_mask, inflow, killing_probability)[:, 0]
        visits[reference_states] = 1
        return visits

    visit_estimate = matrix.sum(axis=0)
    for _ in range(MAX_REFERENCE_UPDATES):
        with suppress(ResultOverflowError):
            if (visits := solve_cycle_visits(visit_estimate)).max() < 1 / KILLING_PROBABILITY:
                return visits
        # The visits overflow if a reference state has a tiny stationary probability. A killed walk finds a better one.
        visit_estimate = solve_cycle_visits(visit_estimate, KILLING_PROBABILITY)
    return solve_cycle_visits(visit_estimate)
