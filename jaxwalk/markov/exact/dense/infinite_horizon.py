"""Quantities over an infinite horizon, for reducible and periodic chains too. Each is a `Problem`."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxwalk.markov.dense_walk import compute_reachability, make_absorbing
from jaxwalk.markov.exact.dense.fundamental import solve_expected_visits, square_matrix
from jaxwalk.markov.exact.rewards import DRIFT_TOLERANCE

# The squarings, beyond those that span the states, of the power iteration that selects each class's reference state.
EXTRA_SQUARINGS = 8


class _Decomposition:
    """The recurrent states of a (states, states) matrix, and the transient visits from (rows, states) distributions."""

    def __init__(self, matrix: Array, initial: Array, killing: ArrayLike = 0) -> None:
        self.matrix, self.initial, self.is_reachable = matrix, initial, compute_reachability(matrix)
        # With discounting every state is transient, because the walk is killed at a constant rate.
        self.recurrent_mask = (~self.is_reachable | self.is_reachable.T).all(axis=1) & (killing == 0)
        self.transient_visits = solve_expected_visits(matrix, ~self.recurrent_mask, initial, killing)

    @property
    def is_visited_forever(self) -> Array:
        """(rows, states): whether the state is recurrent and reachable. This does not depend on rounding."""
        return ((self.initial > 0) @ self.is_reachable) & self.recurrent_mask

    @property
    def entry_probabilities(self) -> Array:
        """(rows, states): the probability that the state is the walk's first recurrent state."""
        return jnp.where(self.recurrent_mask, self.initial + self.transient_visits @ self.matrix, 0)

    def compute_stationary_distributions(self) -> Array:
        """Within a closed class, the distribution is proportional to the visits between two visits to one state."""
        is_reference, same_class = self._choose_reference_states(), self.is_reachable.astype(self.matrix.dtype)
        inflow = jnp.where(is_reference[:, None], self.matrix, 0).sum(axis=0, keepdims=True)
        cycle_visits = is_reference + solve_expected_visits(self.matrix, self.recurrent_mask & ~is_reference, inflow)[0]
        return self.entry_probabilities @ same_class * cycle_visits / (same_class @ cycle_visits)

    def _choose_reference_states(self) -> Array:
        """Return a mask with a probable state of each closed class. An improbable one could overflow the visits."""
        state_count = len(self.matrix)
        lazy_matrix = (lax.stop_gradient(self.matrix).astype("float32") + jnp.eye(state_count, dtype="float32")) / 2
        masses = lax.fori_loop(
            0, state_count.bit_length() + EXTRA_SQUARINGS, lambda _, power: square_matrix(power), lazy_matrix
        ).sum(axis=0)
        best_states = jnp.where(self.is_reachable, masses, -1).argmax(axis=1)
        return self.recurrent_mask & (best_states == jnp.arange(state_count))


def compute_stationary_distributions(matrix: Array, initial: Array) -> Array:
    return _Decomposition(matrix, initial).compute_stationary_distributions()


def compute_return_times(matrix: Array, initial: Array) -> Array:
    """Return the (rows,) mean return times to the starts, which is 1 / stationary probability by Kac's lemma."""
    decomposition = _Decomposition(matrix, initial)
    is_recurrent = ((initial > 0) & decomposition.recurrent_mask).any(axis=1)
    times = 1 / jnp.where(is_recurrent, (decomposition.compute_stationary_distributions() * initial).sum(axis=1), 1)
    return jnp.where(is_recurrent, jnp.where(jnp.isinf(times), jnp.nan, times), jnp.inf)


def compute_visits(matrix: Array, initial: Array, is_counted: Array) -> Array:
    decomposition = _Decomposition(matrix, initial)
    visits = jnp.where(decomposition.is_visited_forever, jnp.inf, decomposition.transient_visits)
    return jnp.where(is_counted, visits, 0)


def compute_passage_times(matrix: Array, initial: Array, target_masks: Array) -> Array:
    """Return (rows, targets) mean first-passage times. `target_masks` has shape (targets, states)."""

    def compute_time(target_mask: Array) -> Array:
        decomposition = _Decomposition(make_absorbing(matrix, target_mask), initial)
        may_miss = (decomposition.is_visited_forever & ~target_mask).any(axis=1)
        return jnp.where(may_miss, jnp.inf, decomposition.transient_visits.sum(axis=1))

    return lax.map(compute_time, target_masks).T


def compute_ever_hit_probabilities(matrix: Array, initial: Array, target_masks: Array) -> Array:
    def compute_probability(target_mask: Array) -> Array:
        entries = _Decomposition(make_absorbing(matrix, target_mask), initial).entry_probabilities
        return jnp.where(target_mask, entries, 0).sum(axis=1) / entries.sum(axis=1)

    return lax.map(compute_probability, target_masks).T


def compute_total_reward(
    matrix: Array, initial: Array, by_state: Array, by_transition: Array | None, killing: Array, is_discounted: bool
) -> Array:
    """Return the (rows,) expected sums: inf or -inf if they diverge, and NaN if they diverge with a mean of 0."""
    rewards = by_state if by_transition is None else by_state + (1 - killing) * (matrix * by_transition).sum(axis=1)
    if is_discounted:
        return solve_expected_visits(matrix, jnp.ones(len(matrix), bool), initial, killing) @ rewards
    decomposition = _Decomposition(matrix, initial, killing)
    has_gains, has_losses = (
        (decomposition.is_visited_forever & mask).any(axis=1) for mask in (rewards > 0, rewards < 0)
    )
    stationary = _Decomposition(
        lax.stop_gradient(matrix), lax.stop_gradient(initial)
    ).compute_stationary_distributions()
    drift = stationary @ rewards
    drift_sign = jnp.where(abs(drift) > DRIFT_TOLERANCE * (stationary @ abs(rewards)), jnp.sign(drift), jnp.nan)
    sign = lax.stop_gradient(jnp.where(has_gains & has_losses, drift_sign, jnp.where(has_gains, 1, -1)))
    return jnp.where(has_gains | has_losses, sign * jnp.inf, decomposition.transient_visits @ rewards)
