"""A random walk on a `DenseChain`. Its rules are applied to the matrices on the device."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxwalk.arrays import AnyArray, contains_tracer, get_namespace
from jaxwalk.errors import InputError
from jaxwalk.markov.dense_chain import DenseChain, are_rows_valid
from jaxwalk.markov.jax_config import eager_context
from jaxwalk.markov.labels import StateIndexArray
from jaxwalk.markov.rewards import RewardModel, broadcast_batch_shapes
from jaxwalk.markov.transition_operator import TransitionOperator
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import Start, WalkDefinition


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DenseRules:
    """The attributes of a `WalkDefinition` that all chains of a batch share, as a pytree."""

    rho: AnyArray
    starts: AnyArray  # (starts,) indices, or empty
    start_distribution: AnyArray | None
    teleport_distribution: AnyArray | None
    absorbing_mask: AnyArray
    jump: str = field(metadata={"static": True})
    dead_ends: str = field(metadata={"static": True})
    transition: str = field(metadata={"static": True})
    has_jumps: bool = field(metadata={"static": True})
    has_absorbing_states: bool = field(metadata={"static": True})

    def prepare_chain(self, matrices: Array) -> tuple[Self, Array, Array]:
        """Return the rules and normalised matrices of one chain, and whether both are valid."""
        state_count = matrices.shape[-1]
        is_valid = are_rows_valid(matrices).all() & (self.rho >= 0) & (self.rho <= 1)
        is_valid &= ((self.starts >= 0) & (self.starts < state_count)).all()
        if self.transition == "uniform":
            matrices = (matrices > 0).astype(matrices.dtype)
        is_kept = _find_cycle_ancestors(matrices) if self.dead_ends == "prune" else jnp.ones(state_count, bool)
        is_valid &= is_kept[self.starts].all()
        distributions: dict[str, Any] = {}
        for name in ("start_distribution", "teleport_distribution"):
            if (distribution := getattr(self, name)) is not None:
                is_valid &= are_rows_valid(distribution) & (distribution * is_kept).any()
                distributions[name] = _normalize_rows(distribution * is_kept)
        return replace(self, **distributions), _normalize_rows(matrices * is_kept), is_valid


class DenseStep(TransitionOperator):
    """One step on a normalised (states, states) `matrix`, whose jumps and restarts lead to `destination`."""

    def __init__(self, rules: DenseRules, matrix: Array, destination: Array) -> None:
        self.rho, self.jump = rules.rho, rules.jump
        self._rules, self._matrix, self._destination = rules, matrix, destination

    @property
    def edge_matrix(self) -> Array:
        return self._matrix

    @property
    def dead_end_mask(self) -> Array:
        return ~self._matrix.any(axis=1)

    @property
    def absorbing_mask(self) -> Array:
        return self._rules.absorbing_mask

    @property
    def restart_distribution(self) -> Array:
        return self._destination

    @property
    def has_restarts(self) -> bool:
        return self._rules.dead_ends == "restart"

    @property
    def has_jumps(self) -> bool:
        return self._rules.has_jumps

    def replace_rows_with_loops(self, matrix: Array, mask: Array) -> Array:
        return make_absorbing(matrix, mask)

    def build_matrix(self) -> Array:
        """Return P, with restarts and jumps."""
        return self.add_restarts_and_jumps(self.transition_matrix, lambda row: row)


class DenseWalk(WalkDefinition[DenseChain]):
    """`start`, `rho` and `jump_to` may be traced. They are validated on the device, by `DenseRules.prepare_chain`."""

    def __init__(self, chain: DenseChain, start: Start, **rules: Any) -> None:
        self._arguments: dict[str, Any] = {"start": start, **rules}
        traced: dict[str, Any] = {
            name: jnp.asarray(value)
            for name, value in self._arguments.items()
            if name in ("start", "rho", "jump_to") and contains_tracer(value)
        }
        placeholders = {name: _build_placeholder(name, value) for name, value in traced.items()}
        super().__init__(chain, **self._arguments | placeholders)
        self.batch_shape = chain.batch_shape
        self._has_jumps = self.rho > 0
        self.rho = traced.get("rho", self.rho)
        if "start" in traced and self.start_distribution is None:
            if chain._indexer.has_ambiguous_integers:
                raise InputError(
                    "a traced start could be an index or one of the chain's integer labels; pass a concrete label, or "
                    "build the chain without labels"
                )
            self.starts = traced["start"].reshape(-1)
        elif "start" in traced:
            if self.teleport_distribution is self.start_distribution:
                self.teleport_distribution = traced["start"]
            self.start_distribution = traced["start"]
        self.teleport_distribution = traced.get("jump_to", self.teleport_distribution)
        if not self.is_traced:
            self._require_valid_chains()

    def _transform_chain(self, chain: DenseChain) -> tuple[DenseChain, np.ndarray]:
        if self.dead_ends == "prune":
            chain.require_constant_matrix("dead_ends=prune")
        return chain, np.empty(0, np.int64)

    def with_absorbing_indices(self, indices: np.ndarray) -> Self:
        walk = copy.copy(self)
        walk.absorbing_states = np.union1d(self.absorbing_states, indices)
        return walk

    def with_reward_axes(self, state_shape: tuple[int, ...], transition_shape: tuple[int, ...]) -> Self:
        """Return a copy whose batch shape is broadcast with the batch shapes of the rewards."""
        walk = copy.copy(self)
        shapes = {"the chain": self.batch_shape, "reward": state_shape, "transition_reward": transition_shape}
        walk.batch_shape = broadcast_batch_shapes(shapes)
        return walk

    @property
    def rules(self) -> DenseRules:
        return DenseRules(
            self.rho,
            self.starts,
            self.start_distribution,
            self.teleport_distribution,
            self.absorbing_mask,
            self.jump,
            self.dead_ends,
            self.transition,
            self._has_jumps,
            len(self.absorbing_states) > 0,
        )

    @property
    def is_traced(self) -> bool:
        return contains_tracer(jax.tree.leaves((self.chain, self.rules)))

    @property
    def chain_count(self) -> int:
        return prod(self.batch_shape)

    @property
    def flat_matrices(self) -> AnyArray:
        """The matrices with one batch axis, of length `chain_count`."""
        return self.flatten_batch_axes(self.chain.matrices, 2 if self.chain.schedule_length is None else 3)

    def flatten_batch_axes(self, array: AnyArray, core_ndim: int) -> AnyArray:
        """Broadcast all but the last `core_ndim` axes of `array` to `batch_shape`, and merge them into one."""
        core_shape = array.shape[array.ndim - core_ndim :]
        return get_namespace(array).broadcast_to(array, self.batch_shape + core_shape).reshape(-1, *core_shape)

    def flatten_rewards(self, rewards: RewardModel) -> dict[str, AnyArray]:
        """Return `by_state` and `by_transition` with one batch axis, and with 0 for the absorbing states."""
        is_counted, by_transition = ~self.absorbing_mask, rewards.by_transition
        if by_transition is not None:
            by_transition = self.flatten_batch_axes(by_transition * is_counted[:, None], 2)
        return {"by_state": self.flatten_batch_axes(rewards.by_state * is_counted, 1), "by_transition": by_transition}

    def map_host_walks[Result](self, function: Callable[[Walk], Result], operation: str) -> list[Result]:
        """Apply a solver that has no JAX form to each chain of the flattened batch, as a `Chain`."""
        if self.is_traced or self.chain.schedule_length is not None:
            raise InputError(f"{operation} has no exact solver for traced values or for a schedule; use first_hits")
        return [
            function(Walk(self.chain.to_chain(*index), **self._arguments)) for index in np.ndindex(self.batch_shape)
        ]

    def format_chain_index(self, flat_index: int) -> str:
        """Return a prefix for an error message about one chain of the batch."""
        return f"chain {list(map(int, np.unravel_index(flat_index, self.batch_shape)))}: " if self.batch_shape else ""

    def _require_valid_chains(self) -> None:
        """Raise `InputError` for a pruned start, or for invalid matrices from a transformation such as `tree.map`."""
        self.chain.require_valid_matrices()
        if self.dead_ends != "prune":
            return
        with eager_context():
            is_valid = np.asarray(_validate_chains(self.rules, self.flat_matrices))
        if not is_valid.all():
            raise InputError(
                f"{self.format_chain_index(int(is_valid.argmin()))}every walk from start or jump_to reaches a dead "
                "end, so dead_ends=prune removes its edges; use dead_ends=stay or dead_ends=restart"
            )


def make_absorbing(matrix: Array, mask: Array) -> Array:
    """Return the (states, states) `matrix` with a self-loop of probability 1 for each state in `mask`."""
    return jnp.where(mask[:, None], jnp.eye(len(mask), dtype=matrix.dtype), matrix)


def compute_reachability(matrix: Array) -> Array:
    """Return a (states, states) mask of whether the column's state is reachable from the row's, in 0 or more steps."""

    def square_paths(_: Array, is_reachable: Array) -> Array:
        indicators = is_reachable.astype(np.float32)
        return indicators @ indicators > 0

    one_step = (matrix > 0) | jnp.eye(len(matrix), dtype=bool)
    return jax.lax.fori_loop(0, (len(matrix) - 1).bit_length(), square_paths, one_step)


@jax.jit
def _validate_chains(rules: DenseRules, matrices: Array) -> Array:
    return jax.vmap(lambda matrix: rules.prepare_chain(matrix)[2])(matrices)


def _find_cycle_ancestors(matrix: Array) -> Array:
    is_reachable = compute_reachability(matrix)
    is_on_cycle = ((matrix > 0) & is_reachable.T).any(axis=1)
    return (is_reachable & is_on_cycle).any(axis=1)


def _normalize_rows(rows: Array) -> Array:
    sums = rows.sum(axis=-1, keepdims=True)
    return rows / jnp.where(sums > 0, sums, 1)


def _build_placeholder(name: str, traced: Array) -> Any:
    """Return a valid concrete argument with the shape and kind of `traced`."""
    if name == "rho":
        if traced.ndim:
            raise InputError(f"rho must be a scalar, not an array of shape {traced.shape}; for several, use jax.vmap")
        return 0.5
    if name == "start" and jnp.issubdtype(traced.dtype, np.integer):
        return np.zeros(traced.shape, int).view(StateIndexArray)
    return np.ones(traced.shape)
