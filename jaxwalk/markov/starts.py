"""Resolving the arguments `start` and `jump_to` to state indices or to a distribution over them."""

from collections.abc import Iterable, Set
from typing import Any, NamedTuple

import numpy as np

from jaxwalk.errors import InputError, format_truncated_list, validate_choice
from jaxwalk.markov.chain import is_unit_sum
from jaxwalk.markov.labels import StateIndex, StateIndexArray, is_index
from jaxwalk.markov.state_space import StateSpace
from jaxwalk.markov.targets import resolve_state_values


class ResolvedStart(NamedTuple):
    states: np.ndarray  # (starts,) indices, or empty if the start is a distribution
    distribution: np.ndarray | None  # (states,)
    is_sequence: bool  # whether the argument was a sequence of states, even of length 1


def resolve_start(chain: StateSpace, start: object, pruned_states: np.ndarray) -> ResolvedStart:
    """Resolve a state, a sequence of states or a distribution. No index in `pruned_states` is a valid start."""
    is_label = chain.is_label(start)
    if _is_distribution(start, chain.states) and not is_label:
        return ResolvedStart(np.empty(0, np.int64), _resolve_distribution(chain, start, "start", pruned_states), False)
    return ResolvedStart(_resolve_start_states(chain, start, pruned_states), None, _is_sequence(start) and not is_label)


def resolve_jump_to(chain: StateSpace, jump_to: object, pruned_states: np.ndarray) -> np.ndarray:
    """Return the (states,) distribution for any value of `jump_to` other than "cue"."""
    if isinstance(jump_to, str):
        validate_choice("jump_to, unless a distribution,", jump_to, ("cue", "uniform"))
        jump_to = np.ones(chain.states)
    return _resolve_distribution(chain, jump_to, "jump_to", pruned_states)


def _resolve_start_states(chain: StateSpace, start: object, pruned_states: np.ndarray) -> np.ndarray:
    if isinstance(start, Set):
        raise InputError("start is a set, which has no order; pass a list of states, or a mapping from state to weight")
    if _is_one_hot(start, chain.states):
        raise InputError(
            f"start is a one-hot vector of integers, which could be a distribution or {chain.states} states. For a "
            f"distribution, pass floats such as 1.0; for states, pass a range, or labels such as {chain.label(0)!r}"
        )
    states = chain.resolve_indices(start, "start")
    if not len(states):
        raise InputError("start is empty; pass at least one state")
    if len(pruned_starts := np.intersect1d(states, pruned_states)):
        raise InputError(
            f"every walk from start {format_truncated_list(map(chain.label, pruned_starts))} reaches a dead end, so "
            "dead_ends=prune removes its edges; use dead_ends=stay or dead_ends=restart"
        )
    return states


def _resolve_distribution(
    chain: StateSpace, argument: object, argument_name: str, pruned_states: np.ndarray
) -> np.ndarray:
    """Return (states,) probabilities. They are 0 for the indices in `pruned_states`."""
    weights = resolve_state_values(chain, argument, argument_name)
    if (weights < 0).any():
        raise InputError(f"the weights of {argument_name} must be non-negative, not {weights.min():g}")
    # Only a mapping of weights, or an indicator array of zeros and ones, may be unnormalised.
    if not (is_unit_sum(weights.sum()) or hasattr(argument, "items") or np.isin(weights, (0, 1)).all()):
        raise InputError(
            f"{argument_name} sums to {weights.sum():.6g}, not 1; if it has weights, divide them by their sum"
        )
    weights[pruned_states] = 0
    if not weights.any():
        condition = " that remains after dead_ends=prune" if len(pruned_states) else ""
        raise InputError(f"{argument_name} must have a positive weight on at least one state{condition}")
    # Dividing by the maximum first prevents the sum from overflowing.
    weights /= weights.max()
    return weights / weights.sum()


def _is_sequence(start: Any) -> bool:
    return start.ndim > 0 if hasattr(start, "ndim") else isinstance(start, Iterable)


def _is_one_hot(start: Any, state_count: int) -> bool:
    """Return whether `start` has one unresolved integer per state, of which one is 1 and the others are 0."""
    is_array = isinstance(start, list | tuple) or (hasattr(start, "shape") and not isinstance(start, StateIndexArray))
    if not is_array or state_count < 2 or not _is_sequence(start) or len(start) != state_count:
        return False
    values = start if isinstance(start, list | tuple) else start.tolist()
    is_binary = all(type(value) is not StateIndex and is_index(value) and value in (0, 1) for value in values)
    return is_binary and sum(values) == 1


def _is_distribution(start: Any, state_count: int) -> bool:
    """Return whether `start` is a sequence of floats, a mapping, or a Series of counts."""
    if isinstance(start, list | tuple):
        return any(isinstance(value, float | np.floating) for value in start)
    if not hasattr(start, "dtype"):
        return hasattr(start, "items")
    if hasattr(start, "items") and start.dtype.kind in "iu":
        return _is_count_series(start, state_count)
    return np.ndim(start) == 1 and start.dtype.kind == "f"


def _is_count_series(series: Any, state_count: int) -> bool:
    """Return whether an integer Series holds weights for its index, as from `value_counts`, rather than states."""
    if series.name == "count" or series.index.dtype.kind not in "iu":
        return True
    has_default_index = series.index.name is None and np.array_equal(series.index, np.arange(len(series)))
    if has_default_index and len(series) != state_count:
        return False
    raise InputError(
        "start is a Series with integer values and an integer index, so it could hold weights or states; "
        "pass start.to_dict() for weights, or start.to_numpy() for one state per walk"
    )
