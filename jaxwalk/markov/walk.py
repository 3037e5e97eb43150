"""A chain with a start and the rules for jumps, dead ends and absorption, shared by the samplers and the solvers."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from jaxwalk.markov.chain import Chain, require_chain
from jaxwalk.markov.structure import build_mask, find_closed_classes
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.transition_operator import TransitionOperator
from jaxwalk.markov.walk_definition import WalkDefinition


class Walk(WalkDefinition[Chain], TransitionOperator):
    """A random walk on a `Chain`, with SciPy's sparse matrices."""

    # The (states,) distribution of an extra alias table row, from which the `Search` recorder draws.
    guess_distribution: np.ndarray | None = None
    # The number of steps per unit of time, if `uniformize` has replaced a continuous-time chain.
    uniformization_rate: float | None = None

    def _transform_chain(self, chain: Chain) -> tuple[Chain, np.ndarray]:
        rules = {
            "rho": (self.rho, 0),
            "dead_ends": (self.dead_ends, "stay"),
            "transition": (self.transition, "weighted"),
        }
        require_chain(chain)
        for name, (value, default) in rules.items():
            if value != default:
                chain.require_discrete_time(f"{name}={value}")
        chain = chain.uniform if self.transition == "uniform" else chain
        return (chain.pruned, chain.pruned.dead_ends) if self.dead_ends == "prune" else (chain, np.empty(0, np.int64))

    def uniformize(self) -> Self:
        """Return the equivalent walk in discrete time, on which the exact solvers work."""
        if not self.chain.is_continuous:
            return self
        walk = self._copy_walk(Walk.transition_matrix, Walk.matrix_without_absorption, Walk.dead_end_mask)
        walk.chain, walk.uniformization_rate = self.chain.uniformized
        return walk

    @property
    def step_duration(self) -> float:
        """The mean time per step."""
        return 1 / (self.uniformization_rate or 1)

    @cached_property
    def initial_distribution(self) -> np.ndarray:
        """The (states,) distribution at time 0, averaged over all walks."""
        if self.start_distribution is not None:
            return self.start_distribution
        return np.bincount(self.starts, minlength=self.chain.states) / len(self.starts)

    @property
    def start_matrix(self) -> sparse.csr_array:
        """The (rows, states) distributions at time 0: one row per start if there is a start axis, and otherwise one."""
        if not self.has_start_axis:
            return sparse.csr_array(self.initial_distribution[None])
        row_count = len(self.starts)
        entries = np.ones(row_count), self.starts, np.arange(row_count + 1)
        return sparse.csr_array(entries, shape=(row_count, self.chain.states))

    @property
    def restart_distribution(self) -> np.ndarray:
        """The (states,) distribution after a restart."""
        return self.initial_distribution if self.teleport_distribution is None else self.teleport_distribution

    @property
    def has_restarts(self) -> bool:
        """Whether a walk restarts at any dead end."""
        return self.dead_ends == "restart" and len(self.chain.dead_ends) > 0

    @property
    def has_jumps(self) -> bool:
        return self.rho > 0

    @property
    def edge_matrix(self) -> sparse.csr_array:
        return self.chain.matrix

    @cached_property
    def dead_end_mask(self) -> np.ndarray:
        return build_mask(self.chain.dead_ends, self.chain.states)

    def replace_rows_with_loops(self, matrix: sparse.csr_array, mask: np.ndarray) -> sparse.csr_array:
        if not len(states := np.flatnonzero(mask)):
            return matrix
        if np.diff(matrix.indptr)[states].any():
            matrix = sparse.csr_array(matrix.multiply(~mask[:, None]))
        return matrix + sparse.csr_array((np.ones(len(states)), (states, states)), shape=matrix.shape)

    @property
    def has_restarts_or_jumps(self) -> bool:
        """Whether a jump or a restart is possible."""
        return self.has_jumps or self.has_restarts

    @property
    def has_single_matrix(self) -> bool:
        """Whether all walks have the same transition matrix. They do not if each returns to its own start."""
        return self.teleport_distribution is not None or not self.has_restarts_or_jumps

    def apply_forward_without_jumps(self, distribution: np.ndarray) -> np.ndarray:
        """Advance a (states,) or (states, columns) distribution by one step, with restarts but without jumps."""
        advanced = self.transition_matrix.T @ distribution
        if not self.has_restarts:
            return advanced
        return advanced + np.multiply.outer(self.restart_distribution, self.restart_probability @ distribution)

    def apply_forward(self, distribution: np.ndarray) -> np.ndarray:
        """Return `P.T @ distribution`, of shape (states,) or (states, columns). P includes restarts and jumps."""
        if not self.rho:
            return self.apply_forward_without_jumps(distribution)
        jump_probabilities = self.jump_probability
        without_jump = self.apply_forward_without_jumps((distribution.T * (1 - jump_probabilities)).T)
        return without_jump + np.multiply.outer(self.post_jump_distribution, jump_probabilities @ distribution)

    def apply_backward(self, values: np.ndarray) -> np.ndarray:
        """Return `P @ values`, of shape (states, columns): the expected values one step after each state."""
        return self.add_restarts_and_jumps(self.transition_matrix @ values, lambda row: row @ values)

    def find_absorbing_classes(self) -> np.ndarray:
        """Return the (states,) id of each closed class in which no jump or restart can occur, and -1 elsewhere."""
        if self.rho:
            return np.where(self.absorbing_mask, np.arange(self.chain.states), -1)
        return np.where(self.restart_probability > 0, -1, find_closed_classes(self.transition_matrix))

    def get_terminal_mask(self, targets: Targets) -> np.ndarray:
        """Return a (states,) mask of states after which a walk can hit no new target, so that sampling may stop.

        These are the states of a closed class with no target, and the target's own states in a class with one.
        """
        class_ids = self.find_absorbing_classes()
        class_target_pairs = np.unique(np.column_stack([class_ids[targets.states], targets.target_indices]), axis=0)
        target_class_ids = class_target_pairs[:, 0]
        # The offset of 1 admits the id -1.
        multi_target_ids = np.flatnonzero(np.bincount(target_class_ids + 1) > 1) - 1
        can_reach_target = np.isin(class_ids, target_class_ids) & ~build_mask(targets.states, len(class_ids))
        return (class_ids >= 0) & ~np.isin(class_ids, multi_target_ids) & ~can_reach_target

    def with_rho(self, rho: float) -> Self:
        if rho:
            self.chain.require_discrete_time(f"rho={rho}")
        walk = self._copy_walk()
        walk.rho = rho
        return walk

    def with_guess_distribution(self, distribution: np.ndarray) -> Self:
        """Return a copy whose alias table has an extra row for the (states,) `distribution`."""
        walk = self._copy_walk()
        walk.guess_distribution = distribution
        return walk

    def with_absorbing_indices(self, indices: np.ndarray) -> Self:
        walk = self._copy_walk(Walk.transition_matrix, Walk.restart_probability)
        walk.absorbing_states = np.union1d(self.absorbing_states, indices)
        return walk

    def with_all_starts(self) -> Self:
        """Return a copy with one start per state. Jumps and restarts keep their destination, if all walks shared it."""
        walk = self._with_starts(np.arange(self.chain.states), has_start_axis=True)
        walk.start_distribution = None
        walk.teleport_distribution = (
            None if self.teleport_distribution is None and len(self.starts) > 1 else self.restart_distribution
        )
        return walk

    def split_by_start(self) -> Iterator[tuple[float, Self]]:
        """Decompose the walk into a mixture, and yield (weight, walk) for each distinct transition matrix."""
        if self.has_single_matrix:
            walk = self._copy_walk()
            walk.has_start_axis = False
            yield 1.0, walk
            return
        for start, count in zip(*np.unique(self.starts, return_counts=True), strict=True):
            yield count / len(self.starts), self._with_starts(np.array([start]))

    def split_by_row(self) -> list[Self]:
        """Return one walk for each entry of the start axis, or only this walk if there is no such axis."""
        return [self._with_starts(start) for start in self.starts[:, None]] if self.has_start_axis else [self]

    def map_starts(self, solve_fn: Callable[[Self], np.ndarray]) -> np.ndarray:
        """Call `solve_fn` once per distinct transition matrix, and return the results in the order of the starts.

        `solve_fn` takes a walk with a single transition matrix, and returns one row per initial distribution.
        """
        if self.has_single_matrix:
            return self.squeeze_start_axis(solve_fn(self))
        distinct_rows = np.concatenate([solve_fn(walk) for _, walk in self.split_by_start()])
        return self.squeeze_start_axis(distinct_rows[np.unique(self.starts, return_inverse=True)[1]])

    def squeeze_start_axis(self, rows: np.ndarray) -> np.ndarray:
        """Remove the leading axis of `rows`, unless the argument `start` was a sequence."""
        return rows if self.has_start_axis else rows[0]

    def _with_starts(self, starts: np.ndarray, has_start_axis: bool = False) -> Self:
        walk = self._copy_walk(Walk.initial_distribution, Walk.post_jump_distribution)
        walk.starts, walk.has_start_axis = starts, has_start_axis
        return walk

    def _copy_walk(self, *stale_properties: Any) -> Self:
        """Return a shallow copy without the values of the `cached_property` objects in `stale_properties`."""
        walk = copy.copy(self)
        for stale_property in stale_properties:
            vars(walk).pop(stale_property.attrname, None)
        return walk
