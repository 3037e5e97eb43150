"""Applying the solver of one matrix to every chain and start of a `DenseWalk`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.arrays import AnyArray, contains_tracer
from jaxwalk.errors import InputError, require_memory
from jaxwalk.markov.dense_walk import DenseRules, DenseStep, DenseWalk
from jaxwalk.markov.exact.absorption import ResultOverflowError
from jaxwalk.markov.exact.dense import finite_horizon, infinite_horizon
from jaxwalk.markov.exact.rewards import build_undefined_sum_error
from jaxwalk.markov.jax_config import eager_context
from jaxwalk.markov.rewards import RewardModel
from jaxwalk.markov.sharding import get_varying_axes, mark_varying
from jaxwalk.markov.targets import Targets

# Takes the transition matrix with jumps and restarts, the (rows, states) initial distributions, and keywords. Returns
# an array whose first axis is the rows.
type Problem = Callable[..., Array]

# The number of arrays of the size of the matrices, and of the result, that a solver holds at once.
MATRIX_COPIES, RESULT_COPIES = 3, 3
# The chains are solved in chunks of this many matrix elements, which bounds the working memory.
MAX_CHUNK_ELEMENTS = 2**19


def compute_distributions(walk: DenseWalk, times: np.ndarray) -> AnyArray:
    return _solve_walk(walk, finite_horizon.compute_distributions, static={"times": tuple(times.tolist())})


def compute_hit_probabilities(walk: DenseWalk, targets: Targets, steps: int) -> AnyArray:
    shared = {"target_masks": targets.build_masks(walk.chain.states)}
    trace_size = steps * walk.chain.states  # one target's trace is held at a time
    problem = finite_horizon.compute_hit_probabilities
    return _solve_walk(walk, problem, shared, static={"steps": steps}, trace_size=trace_size)


def compute_visits(walk: DenseWalk, steps: float | None) -> AnyArray:
    shared = {"is_counted": ~walk.absorbing_mask}
    if steps is not None:
        return _solve_walk(walk, finite_horizon.compute_visits, shared, static={"steps": steps})
    walk.chain.require_constant_matrix("expected_visits without steps")
    return _solve_walk(walk, infinite_horizon.compute_visits, shared)


def compute_total_reward(walk: DenseWalk, rewards: RewardModel, steps: float | None) -> AnyArray:
    walk, shared = walk.with_reward_axes(*rewards.batch_shapes), {"killing": 1 - rewards.discount}
    per_chain = walk.flatten_rewards(rewards)
    if steps is not None:
        shared["time_weights"] = rewards.time_weights
        return _solve_walk(walk, finite_horizon.compute_total_reward, shared, per_chain, {"steps": steps})
    walk.chain.require_constant_matrix("expected_reward without steps")
    static, error = {"is_discounted": bool(rewards.is_discounted)}, build_undefined_sum_error
    return _solve_walk(walk, infinite_horizon.compute_total_reward, shared, per_chain, static, error)


def compute_passage_times(walk: DenseWalk, targets: Targets) -> AnyArray:
    walk.chain.require_constant_matrix("mean_first_passage")
    shared = {"target_masks": targets.build_masks(walk.chain.states)}
    return _solve_walk(walk, infinite_horizon.compute_passage_times, shared)


def compute_ever_hit_probabilities(walk: DenseWalk, targets: Targets) -> AnyArray:
    walk.chain.require_constant_matrix("ever_hit_probabilities")
    shared = {"target_masks": targets.build_masks(walk.chain.states)}
    return _solve_walk(walk, infinite_horizon.compute_ever_hit_probabilities, shared)


def compute_stationary_distributions(walk: DenseWalk) -> AnyArray:
    walk.chain.require_constant_matrix("stationary_distribution")
    return _solve_walk(walk, infinite_horizon.compute_stationary_distributions)


def compute_return_times(walk: DenseWalk) -> AnyArray:
    walk.chain.require_constant_matrix("mean_return_time")
    return _solve_walk(walk, infinite_horizon.compute_return_times, nan_error=None)


def _solve_walk(
    walk: DenseWalk,
    problem: Problem,
    shared: Mapping[str, Any] | None = None,
    per_chain: Mapping[str, Any] | None = None,
    static: Mapping[str, Any] | None = None,
    nan_error: Callable[[], InputError] | None = ResultOverflowError,
    trace_size: int = 0,
) -> AnyArray:
    """Return the result of `problem`, with the batch axes first and then the start axis, if `walk` has one.

    The three mappings have its keywords. If nothing is traced, a NaN in the result raises `nan_error()`.
    `trace_size` is the number of intermediate values held for each chain of a chunk, for the memory check.
    """
    inputs = walk.rules, walk.flat_matrices, dict(shared or {}), dict(per_chain or {})
    solve = partial(_solve_chains, *inputs, problem=problem, static=tuple((static or {}).items()))
    if contains_tracer(jax.tree.leaves(inputs)):
        result = solve()
    else:
        with eager_context():
            result_size = _solve_chains.eval_shape(*inputs, **solve.keywords).size
            chunk_size = _choose_chunk_size(inputs[1])
            required_bytes = 8 * (
                MATRIX_COPIES * inputs[1].size + RESULT_COPIES * (result_size + chunk_size * trace_size)
            )
            require_memory(required_bytes, "the exact solution", "use fewer chains, starts, targets or steps")
            result = np.array(solve())
        if nan_error and len(undefined := np.argwhere(np.isnan(result))):
            raise InputError(f"{walk.format_chain_index(undefined[0, 0])}{nan_error()}")
    return result.reshape(walk.batch_shape + result.shape[1 if walk.has_start_axis else 2 :])


@partial(jax.jit, static_argnames=["problem", "static"])
def _solve_chains(
    rules: DenseRules,
    matrices: Array,
    shared: dict[str, Any],
    per_chain: dict[str, Any],
    problem: Problem,
    static: tuple[tuple[str, Any], ...],
) -> Array:
    """Return (chains, rows, ...) results, which are NaN for an invalid chain."""
    dtype, state_count = jnp.result_type(float), matrices.shape[-1]

    def convert_float(leaf: Array) -> Array:
        return leaf.astype(dtype) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf

    rules, shared, per_chain = jax.tree.map(convert_float, (rules, shared, per_chain))

    # Under `shard_map`, the loops' carries must vary over the same axes as every input.
    varying_axes = get_varying_axes((rules, matrices, shared, per_chain))
    rules, matrices, shared, per_chain = mark_varying((rules, matrices, shared, per_chain), varying_axes)

    def solve_chain(matrices: Array, keywords: dict[str, Any]) -> Array:
        chain_rules, matrices, is_valid = rules.prepare_chain(matrices.astype(dtype))

        def solve_rows(initial: Array, destination: Array) -> Array:
            def build_matrix(matrix: Array) -> Array:
                return DenseStep(chain_rules, matrix, destination).build_matrix()

            matrix = build_matrix(matrices) if matrices.ndim == 2 else jax.vmap(build_matrix)(matrices)
            return problem(matrix, initial, **shared, **keywords, **dict(static))

        start, teleport = chain_rules.start_distribution, chain_rules.teleport_distribution
        initial = jax.nn.one_hot(rules.starts, state_count, dtype=dtype) if start is None else start[None]
        if teleport is None and len(initial) > 1 and (rules.has_jumps or rules.dead_ends == "restart"):
            # Each walk returns to its own start, so each start has its own matrix.
            result = lax.map(lambda row: solve_rows(row[None], row)[0], initial)
        else:
            result = solve_rows(initial, initial[0] if teleport is None else teleport)
        if "killing" in shared:
            is_valid &= (shared["killing"] >= 0) & (shared["killing"] <= 1)
        # Multiplying makes the gradient NaN too.
        return result * jnp.where(is_valid, 1, jnp.nan).astype(dtype)

    # A GPU would otherwise round the operands of a float32 product to 10 bits.
    with jax.default_matmul_precision("highest"):
        return lax.map(
            lambda inputs: solve_chain(*inputs), (matrices, per_chain), batch_size=_choose_chunk_size(matrices)
        )


def _choose_chunk_size(matrices: AnyArray) -> int:
    return min(max(MAX_CHUNK_ELEMENTS * len(matrices) // matrices.size, 1), len(matrices))
