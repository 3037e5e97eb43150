"""Expected visits to transient states, by subtraction-free elimination (Grassmann, Taksar & Heyman, 1985).

No step subtracts, so every entry keeps its relative accuracy on a stiff chain, even in float32.
"""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

# A larger system is split in halves, so that most of the work is in matrix products.
MAX_ELIMINATED_STATES = 96


def solve_expected_visits(matrix: Array, transient_mask: Array, inflow: Array, killing: ArrayLike = 0) -> Array:
    """Return ``inflow @ inv(I - (1 - killing) * Q)``, where Q is `matrix` restricted to `transient_mask`.

    `inflow` and the result have shape (rows, states), and the result is 0 outside the mask. The derivative takes one
    more product with the same inverse, and does not differentiate the elimination.
    """
    is_inner_edge = transient_mask & transient_mask[:, None] & ~jnp.eye(len(matrix), dtype=bool)
    off_diagonal = jnp.where(is_inner_edge, (1 - killing) * matrix, 0)
    exits = jnp.where(transient_mask, killing + (1 - killing) * jnp.where(transient_mask, 0, matrix).sum(axis=1), 1)
    inverse = _invert_system(*lax.stop_gradient((off_diagonal, exits)))
    return lax.custom_linear_solve(
        lambda rows: rows * (exits + off_diagonal.sum(axis=1)) - rows @ off_diagonal,
        jnp.where(transient_mask, inflow, 0),
        solve=lambda _, rows: rows @ inverse,
        transpose_solve=lambda _, rows: rows @ inverse.T,
    )


def square_matrix(matrix: Array) -> Array:
    """Square a stochastic matrix. Without normalisation, the rounding error would double with each squaring."""
    square = matrix @ matrix
    return square / square.sum(axis=1, keepdims=True)


def _invert_system(matrix: Array, exits: Array) -> Array:
    """Return inv(I - Q) from `matrix` Q, whose diagonal is ignored, and the (states,) exit probabilities."""
    if len(exits) <= MAX_ELIMINATED_STATES:
        return _eliminate_states(matrix, exits)
    first, second = slice(len(exits) // 2), slice(len(exits) // 2, None)
    first_inverse = _invert_system(matrix[first, first], exits[first] + matrix[first, second].sum(axis=1))
    crossings, returns = first_inverse @ matrix[first, second], matrix[second, first] @ first_inverse
    # The stochastic complement: the chain observed only in the second half.
    second_inverse = _invert_system(
        matrix[second, second] + matrix[second, first] @ crossings, exits[second] + returns @ exits[first]
    )
    upper_right = crossings @ second_inverse
    return jnp.block([[first_inverse + upper_right @ returns, upper_right], [second_inverse @ returns, second_inverse]])


def _eliminate_states(matrix: Array, exits: Array) -> Array:
    """Gauss-Jordan elimination on [Q | exits | I], in which each pivot is the sum of its row's other probabilities."""
    state_count = len(exits)
    rows, columns = jnp.arange(state_count)[:, None], jnp.arange(2 * state_count + 1)

    def eliminate_state(state: Array, augmented: Array) -> Array:
        pivot_row = jnp.where(columns == state, 0, augmented[state])
        pivot_row /= pivot_row[: state_count + 1].sum()
        other_rows = jnp.where(columns == state, 0, augmented + augmented[:, state, None] * pivot_row)
        return jnp.where(rows == state, pivot_row, other_rows)

    augmented = jnp.column_stack([matrix, exits, jnp.eye(state_count, dtype=matrix.dtype)])
    return lax.fori_loop(0, state_count, eliminate_state, augmented)[:, state_count + 1 :]
