"""Resolving the arguments that are sets of states, or values per state, to arrays in index order."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from jaxwalk.errors import InputError, format_truncated_list, require_concrete
from jaxwalk.markov.state_space import State, States, StateSpace
from jaxwalk.markov.structure import renumber_by_first_occurrence

# A set, list or array among the targets is one target, which is hit at any of its states.
type TargetsLike = States | Iterable[State | Iterable[State]] | Targets
# An array of shape (states,), or a mapping from state to value in which a missing state has the value 0.
type StateValues = Mapping[Any, float] | ArrayLike


@dataclass(frozen=True, eq=False)
class Targets:
    """Disjoint sets of state indices."""

    states: np.ndarray  # (members,): the state indices, grouped by target
    target_indices: np.ndarray  # (members,): the target index of each member, in ascending order
    target_count: int
    # Indexes an axis of distinct targets to restore the caller's duplicates. It is a full slice if there were none.
    inverse_indices: np.ndarray | slice = field(default_factory=lambda: slice(None))

    @classmethod
    def from_states(cls, states: np.ndarray) -> Self:
        """Return one target for each of the (targets,) distinct state indices."""
        return cls(np.asarray(states), np.arange(len(states)), len(states))

    @classmethod
    def from_argument(cls, chain: StateSpace, targets: TargetsLike) -> "Targets":
        """Resolve the public `targets` argument, merging duplicates."""
        if isinstance(targets, Targets):
            return targets
        items: Any = [targets] if isinstance(targets, Set) else targets
        if not hasattr(items, "ndim") and isinstance(items, Iterable) and not chain.is_label(items):
            items = list(items)
            if any(map(is_state_set, items)):
                return cls._from_sets(chain, [_resolve_target(chain, target) for target in items])
        states = chain.resolve_indices(items, "target")
        _, first_indices = np.unique(states, return_index=True)
        if (target_count := len(first_indices)) == len(states):
            return cls.from_states(states)
        distinct_states = states[np.sort(first_indices)]
        return cls(distinct_states, np.arange(target_count), target_count, renumber_by_first_occurrence(states))

    @classmethod
    def _from_sets(cls, chain: StateSpace, state_sets: list[tuple[int, ...]]) -> Self:
        index_by_set = {members: index for index, members in enumerate(dict.fromkeys(state_sets))}
        states, target_count = np.concatenate(list(index_by_set)), len(index_by_set)
        if overlap := _format_duplicates(chain, states):
            raise InputError(f"the targets overlap in {overlap}; pass overlapping targets in separate calls")
        target_indices = np.repeat(np.arange(target_count), list(map(len, index_by_set)))
        if target_count == len(state_sets):
            return cls(states, target_indices, target_count)
        return cls(states, target_indices, target_count, np.array([index_by_set[members] for members in state_sets]))

    def __len__(self) -> int:
        return self.target_count

    def __iter__(self) -> Iterator[np.ndarray]:
        """Iterate over the state indices of each target."""
        return iter(
            np.split(self.states, np.searchsorted(self.target_indices, np.arange(1, self.target_count + 1)))[:-1]
        )

    @property
    def are_singletons(self) -> bool:
        """Whether each target is a single state."""
        return len(self.states) == self.target_count

    def sum_by_target(self, values: np.ndarray) -> np.ndarray:
        """Return the (targets,) sums of the (states,) `values` over each target's states."""
        return np.bincount(self.target_indices, values[self.states], self.target_count)

    def build_masks(self, state_count: int) -> np.ndarray:
        """Return a (targets, states) mask of each target's states."""
        masks = np.zeros((self.target_count, state_count), bool)
        masks[self.target_indices, self.states] = True
        return masks

    def with_set(self, states: np.ndarray) -> Self:
        """Return a copy with the state indices `states`, which may be empty, appended as one target."""
        target_indices = np.append(self.target_indices, np.full(len(states), self.target_count))
        return type(self)(np.append(self.states, states), target_indices, self.target_count + 1)

    def drop_target(self, target_index: int) -> Self:
        """Return a copy without one target. The indices of later targets decrease by 1."""
        is_kept = self.target_indices != target_index
        kept_indices = self.target_indices[is_kept]
        return type(self)(self.states[is_kept], kept_indices - (kept_indices > target_index), self.target_count - 1)


def is_state_set(target: object) -> bool:
    """Return whether `target` is a collection of states. A tuple is not, because NetworkX uses tuples as labels."""
    return isinstance(target, Set | list | range) or (hasattr(target, "ndim") and target.ndim > 0)


def resolve_state_set(chain: StateSpace, states: object, argument_name: str) -> np.ndarray:
    """Return the sorted, distinct indices of one or more states."""
    indices = np.unique(chain.resolve_indices(states, argument_name))
    if not len(indices):
        raise InputError(f"{argument_name} is an empty set; pass at least one state")
    return indices


def resolve_state_values(chain: StateSpace, argument: Any, argument_name: str) -> np.ndarray:
    """Return a new (states,) array of finite float64 from an array, a mapping, or a Series indexed by state.

    Two keys may resolve to the same state. Their values are summed, except that this is an error for `reward`.
    """
    require_concrete({argument_name: argument})
    is_mapping = hasattr(argument, "items") and not hasattr(argument, "columns")
    values = to_finite_array([value for _, value in argument.items()] if is_mapping else argument, argument_name)
    if is_mapping and values.ndim == 1:
        states = chain.resolve_indices(list(argument.keys()), argument_name)
        if argument_name == "reward" and (duplicates := _format_duplicates(chain, states)):
            raise InputError(f"reward has more than one key for {duplicates}; pass one value per state")
        return np.bincount(states, values, chain.states).astype(np.float64)
    if values.shape != (chain.states,):
        shape = " x ".join(f"{length:,}" for length in values.shape or [1])
        raise InputError(
            f"{argument_name} has {shape} values for {chain.states:,} states; pass one value per state, or a mapping"
        )
    return values.astype(np.float64)


def _resolve_target(chain: StateSpace, target: object) -> tuple[int, ...]:
    return tuple(resolve_state_set(chain, target if is_state_set(target) else [target], "target").tolist())


def to_finite_array(values: object, argument_name: str) -> np.ndarray:
    message = f"the values of {argument_name} must be finite numbers"
    try:
        array = np.asarray(values)
    except ValueError:  # a ragged sequence
        raise InputError(message) from None
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(message)
    return array


def _format_duplicates(chain: StateSpace, states: np.ndarray) -> str:
    """Return the labels of the indices that occur more than once in `states`, or "" if there are none."""
    return format_truncated_list(map(chain.label, np.flatnonzero(np.bincount(states) > 1).tolist()))
