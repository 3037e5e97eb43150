"""Quantities within a number of steps. Each is a `Problem`, whose `matrix` has a leading time axis for a schedule."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.dense_walk import make_absorbing
from jaxwalk.markov.exact.dense.fundamental import square_matrix
from jaxwalk.markov.sharding import get_varying_axes, mark_varying

# Up to this many steps, and whenever it takes fewer operations, the distribution is advanced one step at a time.
MAX_STEPS_WITHOUT_SQUARING = 128


def compute_distributions(matrix: Array, initial: Array, times: tuple[int, ...]) -> Array:
    """Return the (rows, times, states) distributions at the sorted `times`."""
    if _should_square(matrix, initial, times[-1], len(times)):
        return _propagate_by_squaring(matrix, initial, times)[0].swapaxes(0, 1)
    return _compute_trace(matrix, initial, times[-1])[np.array(times)].swapaxes(0, 1)


def compute_visits(matrix: Array, initial: Array, is_counted: Array, steps: int) -> Array:
    if not _should_square(matrix, initial, steps):
        return jnp.where(is_counted, _compute_trace(matrix, initial, steps).sum(axis=0), 0)
    [final], [earlier] = _propagate_by_squaring(matrix, initial, (steps,))
    return jnp.where(is_counted, earlier + final, 0)


def compute_total_reward(
    matrix: Array,
    initial: Array,
    by_state: Array,
    by_transition: Array | None,
    killing: Array,
    time_weights: Array | None,
    steps: int,
) -> Array:
    """Return the (rows,) expected sums that `RewardModel` defines. `killing` is 1 - discount."""
    # The expected reward of the next transition from each state, with a time axis for a schedule.
    by_source = jnp.zeros_like(by_state) if by_transition is None else (matrix * by_transition).sum(axis=-1)
    if time_weights is None and _should_square(matrix, initial, steps):
        [final], [earlier] = _propagate_by_squaring(matrix, initial, (steps,), killing)
        return earlier @ (by_state + (1 - killing) * by_source) + _compute_weights(killing, float(steps)) * (
            final @ by_state
        )
    weights = _compute_weights(killing, jnp.arange(steps + 1)) if time_weights is None else time_weights
    trace = _compute_trace(matrix, initial, steps)
    total = jnp.tensordot(weights, trace, 1) @ by_state
    if by_transition is None:
        return total
    return total + weights[1:] @ (trace[:-1] * (by_source[:steps, None] if matrix.ndim == 3 else by_source)).sum(
        axis=-1
    )


def compute_hit_probabilities(matrix: Array, initial: Array, target_masks: Array, steps: int) -> Array:
    """Return the (rows, steps + 1, targets) cumulative hit probabilities. `target_masks` is (targets, states)."""

    def compute_absorbed_mass(target_mask: Array) -> Array:
        return jnp.where(target_mask, _compute_trace(make_absorbing(matrix, target_mask), initial, steps), 0).sum(
            axis=-1
        )

    return lax.map(compute_absorbed_mass, target_masks).T


def _compute_trace(matrix: Array, initial: Array, steps: int) -> Array:
    """Return the (steps + 1, rows, states) distributions."""
    if not _should_square(matrix, initial, steps, time_count=0):
        return _solve_trace(matrix, initial, steps)
    # Doubling the trace makes the rounding error grow with log(steps), which matters in float32.
    trace = initial[None]
    while len(trace) <= steps:
        trace, matrix = jnp.concatenate([trace, trace[: steps + 1 - len(trace)] @ matrix]), square_matrix(matrix)
    return trace


def _solve_trace(matrix: Array, initial: Array, steps: int) -> Array:
    """Return the trace as the solution of ``x[t] - x[t - 1] @ P = inflow[t]``.

    The gradient in P is then one matrix product. Differentiating the loop would add an outer product at every step.
    """
    matrix = matrix[:steps] if matrix.ndim == 3 else matrix

    def solve_recursion(inflow: Array, is_reversed: bool) -> Array:
        def add_step(previous: Array, matrix: Array, inflow: Array) -> tuple[Array, Array]:
            return (current := previous @ (matrix.T if is_reversed else matrix) + inflow), current

        if is_reversed:
            return jnp.concatenate(
                [_scan_steps(add_step, inflow[-1], matrix, inflow[:-1], reverse=True)[1], inflow[-1:]]
            )
        return jnp.concatenate([inflow[:1], _scan_steps(add_step, inflow[0], matrix, inflow[1:])[1]])

    return lax.custom_linear_solve(
        lambda trace: trace.at[1:].subtract(trace[:-1] @ matrix),
        jnp.pad(initial[None], ((0, steps), (0, 0), (0, 0))),
        solve=lambda _, inflow: solve_recursion(inflow, is_reversed=False),
        transpose_solve=lambda _, inflow: solve_recursion(inflow, is_reversed=True),
    )


def _scan_steps[Carry](
    body: Callable[[Carry, Array, Array], tuple[Carry, Array]],
    carry: Carry,
    matrix: Array,
    inputs: Array,
    reverse: bool = False,
) -> tuple[Carry, Array]:
    """Scan `body(carry, matrix, inputs)` over the steps, with each step's own matrix for a schedule."""
    if matrix.ndim == 2:
        return lax.scan(lambda carry, inputs: body(carry, matrix, inputs), carry, inputs, reverse=reverse)
    return lax.scan(lambda carry, inputs: body(carry, *inputs), carry, (matrix[: len(inputs)], inputs), reverse=reverse)


def _compute_weights(killing: AnyArray, times: AnyArray) -> Array:
    """Return ``(1 - killing)**times``, also where float32 would round a discount to 1."""
    return jnp.where(killing < 0.5, jnp.exp(times * jnp.log1p(-jnp.minimum(killing, 0.5))), (1 - killing) ** times)


def _should_square(matrix: Array, initial: Array, steps: int, time_count: int = 1) -> bool:
    row_count, state_count = initial.shape
    squaring_cost = 2 * steps.bit_length() * (state_count + time_count * row_count)
    return matrix.ndim == 2 and steps > MAX_STEPS_WITHOUT_SQUARING and steps * row_count > squaring_cost


def _propagate_by_squaring(
    matrix: Array, initial: Array, times: tuple[int, ...], killing: AnyArray = 0.0
) -> tuple[Array, Array]:
    """Return the distribution at each time, and the discounted sum of the earlier ones: (times, rows, states) each."""

    # `power` is P**n for n = 2**bit, `power_sum` the discounted sum of the lower powers, and `factor` is discount**n.
    def apply_bit(carry: tuple[Array, ...], inputs: tuple[Array, Array]) -> tuple[tuple[Array, ...], None]:
        (power, power_sum, distributions, totals, weights), (is_set, exponent) = carry, inputs
        is_set, factor = is_set[:, None, None], _compute_weights(killing, exponent)
        totals += jnp.where(is_set, weights * (distributions @ power_sum), 0)
        distributions, weights = (
            jnp.where(is_set, distributions @ power, distributions),
            jnp.where(is_set, weights * factor, weights),
        )
        return (square_matrix(power), power_sum + factor * (power @ power_sum), distributions, totals, weights), None

    bits = np.arange(times[-1].bit_length())
    inputs = (np.array(times) >> bits[:, None] & 1).astype(bool), jnp.asarray(2.0**bits, matrix.dtype)
    distributions = jnp.broadcast_to(initial, (len(times), *initial.shape))
    identity, weights = jnp.eye(len(matrix), dtype=matrix.dtype), jnp.ones((len(times), 1, 1), matrix.dtype)
    carry: tuple[Array, ...] = matrix, identity, distributions, jnp.zeros_like(distributions), weights
    (_, _, distributions, totals, _), _ = lax.scan(apply_bit, mark_varying(carry, get_varying_axes(carry)), inputs)
    return distributions, totals
