"""The expected reward accumulated until a stopping set, by decomposing the walk into excursions.

An excursion lasts until the walk stops, restarts or jumps. One linear solve gives its outcome from every state, and
the outcomes are then combined for each start. Walks that jump to their own starts therefore share that solve, and a
jump distribution does not make the matrix dense.
"""

import numpy as np
from scipy import sparse

from jaxwalk.markov.exact.absorption import UNDERFLOW_THRESHOLD, ResultOverflowError, solve_expected_rewards
from jaxwalk.markov.structure import find_reachable_states
from jaxwalk.markov.walk import Walk

# A smaller probability has too few significant digits to be used as a divisor.
MIN_DIVISOR = 1e10 * UNDERFLOW_THRESHOLD


def check_no_nan(totals: np.ndarray) -> np.ndarray:
    """Return `totals`, or raise `ResultOverflowError` if `ExcursionSolver.compute_total_reward` marked one as NaN."""
    if np.isnan(totals).any():
        raise ResultOverflowError
    return totals


class ExcursionSolver:
    """Solves first-passage problems for every start of a walk. Each `stop_mask` and `reward` has shape (states,)."""

    def __init__(self, walk: Walk) -> None:
        self.walk, self.initial_distributions = walk, walk.start_matrix
        self.class_indices = walk.find_absorbing_classes()
        self.jump_probability = walk.jump_probability
        self.restart_probability = (1 - self.jump_probability) * walk.restart_probability
        # The substochastic matrix of the steps that continue an excursion.
        self.matrix = walk.transition_matrix
        if walk.rho:
            self.matrix = sparse.csr_array(walk.transition_matrix.multiply(1 - self.jump_probability[:, None]))
            self.matrix.eliminate_zeros()
        entry_mass = walk.initial_distribution + walk.has_restarts * walk.restart_distribution
        self.entry_states = np.flatnonzero(entry_mass + walk.post_jump_distribution if walk.rho else entry_mass)

    def compute_mean_time(self, stop_mask: np.ndarray) -> np.ndarray:
        """Return the (starts,) expected times until `stop_mask`."""
        return check_no_nan(self.compute_total_reward(stop_mask, ~stop_mask * self.walk.step_duration))

    def compute_hit_probability(self, stop_mask: np.ndarray) -> np.ndarray:
        """Return the (starts,) probabilities of ever reaching `stop_mask`."""
        if self._get_closed_class_mask(stop_mask).any():
            return check_no_nan(self.compute_total_reward(stop_mask, stop_mask.astype(np.float64))).clip(0, 1)
        if not self.walk.has_restarts_or_jumps:
            return np.ones(self.initial_distributions.shape[0])
        # Excursions repeat indefinitely, so a success probability that underflows (NaN) still makes the hit certain.
        return np.nan_to_num(self.compute_total_reward(stop_mask, stop_mask.astype(np.float64)), nan=1).clip(0, 1)

    def compute_total_reward(self, stop_mask: np.ndarray, reward: np.ndarray) -> np.ndarray:
        """Return the (starts,) expected sums of the non-negative `reward`, up to and including arrival in `stop_mask`.

        A sum is NaN if it depends on a probability below `MIN_DIVISOR`.
        """
        outcomes, walk = self._solve_outcomes(stop_mask, reward), self.walk
        from_start = self.initial_distributions @ outcomes
        if not walk.has_restarts_or_jumps:
            return from_start[:, 0]
        if walk.teleport_distribution is not None:
            after_restart = sparse.csr_array(walk.restart_distribution[None]) @ outcomes
            after_jump = sparse.csr_array(walk.post_jump_distribution[None]) @ outcomes
        elif walk.jump == "to_cue":
            after_restart = after_jump = from_start
        else:
            after_restart = from_start
            after_jump = (
                self.initial_distributions
                @ (walk.transition_matrix + sparse.diags_array(walk.restart_probability))
                @ outcomes
            )
        with np.errstate(all="ignore"):
            return _combine_excursions(from_start.T, after_restart.T, after_jump.T)

    def _get_closed_class_mask(self, stop_mask: np.ndarray) -> np.ndarray:
        """Return the mask of the closed classes that contain no state of `stop_mask`, and have no jump or restart."""
        return (self.class_indices >= 0) & ~np.isin(self.class_indices, self.class_indices[stop_mask])

    def _solve_outcomes(self, stop_mask: np.ndarray, reward: np.ndarray) -> np.ndarray:
        """Return the (states, 4) outcomes of an excursion from each state.

        The columns are its expected reward, and the probabilities that it ends by termination, a restart or a jump.
        """
        matrix, closed_mask = self.matrix, self._get_closed_class_mask(stop_mask)
        rewarded_mask = closed_mask & np.isin(self.class_indices, self.class_indices[closed_mask & (reward > 0)])
        divergent_mask = (
            find_reachable_states(matrix.T, np.flatnonzero(rewarded_mask), expand_mask=~stop_mask) & ~stop_mask
        )
        terminal_mask = stop_mask | closed_mask | divergent_mask
        transient_mask = ~terminal_mask & find_reachable_states(matrix, self.entry_states, expand_mask=~terminal_mask)

        terminal_reward = np.where(stop_mask, reward, 0)
        boundary_values = np.column_stack([terminal_reward, terminal_mask, np.zeros((len(stop_mask), 2))])
        step_reward, termination_probability = reward + matrix @ terminal_reward, matrix @ terminal_mask
        rhs = np.column_stack([step_reward, termination_probability, self.restart_probability, self.jump_probability])
        rhs = rhs * transient_mask[:, None]
        if not self.walk.has_restarts_or_jumps:
            rhs[:, 1:] = 0
        outcomes = solve_expected_rewards(matrix, transient_mask, rhs, self.restart_probability + self.jump_probability)
        for probability, rhs_column in zip(outcomes.T[1:3], rhs.T[1:3], strict=True):
            # A positive probability that underflowed must remain distinguishable from an exact 0.
            if rhs_column.any() and (probability[transient_mask] < UNDERFLOW_THRESHOLD).any():
                is_positive = (
                    find_reachable_states(matrix.T, np.flatnonzero(rhs_column), expand_mask=transient_mask)
                    & transient_mask
                )
                probability[is_positive] = probability[is_positive].clip(UNDERFLOW_THRESHOLD)
        boundary_values[divergent_mask, 0] = np.inf
        return outcomes + boundary_values


def _combine_excursions(from_start: np.ndarray, after_restart: np.ndarray, after_jump: np.ndarray) -> np.ndarray:
    """Return the (starts,) total rewards, from the (4, starts) outcomes of the three kinds of excursion.

    This solves the 2 x 2 system for the totals after a restart and after a jump, without subtraction.
    """
    # Consecutive excursions that end in a jump form a geometric series.
    reward, termination, restart, _ = after_jump
    series_exit = termination + restart
    series_reward = _divide_by_probability(reward, series_exit)
    series_restart = _divide_by_probability(restart, series_exit)
    series_termination = np.where(series_exit > 0, _divide_by_probability(termination, series_exit), 1)

    reward, termination, _, jump = after_restart
    total_after_restart = _divide_by_probability(
        reward + _multiply_by_probability(series_reward, jump),
        termination + _multiply_by_probability(series_termination, jump),
    )
    total_after_jump = series_reward + _multiply_by_probability(total_after_restart, series_restart)

    reward, _, restart, jump = from_start
    restart_term = _multiply_by_probability(total_after_restart, restart)
    return reward + restart_term + _multiply_by_probability(total_after_jump, jump)


def _divide_by_probability(values: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Return `values / probability`, with 0 / 0 = 0, and NaN for a nonzero `probability` below `MIN_DIVISOR`."""
    has_underflowed = (probability != 0) & ~(probability >= MIN_DIVISOR)
    return np.where(has_underflowed, np.nan, np.where(values == 0, 0, values / probability))


def _multiply_by_probability(values: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Return `probability * values`, which is 0 where `probability` is 0, even if `values` is inf or NaN."""
    return np.where(probability == 0, 0, probability * values)
