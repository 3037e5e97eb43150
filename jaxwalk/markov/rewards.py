"""Resolving the arguments `reward`, `transition_reward` and `discount`."""

from collections.abc import Callable, Mapping
from functools import partial
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from jaxwalk.arrays import AnyArray, contains_tracer, get_namespace
from jaxwalk.errors import InputError, is_traced, require_concrete, validate_probability
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.frames import is_frame
from jaxwalk.markov.state_space import StateSpace
from jaxwalk.markov.targets import StateValues, resolve_state_values, to_finite_array

# A dense or sparse matrix, a DataFrame, or a mapping from (source, destination) to value.
type TransitionValues = Mapping[tuple[Any, Any], Any] | sparse.sparray | ArrayLike


class RewardModel(NamedTuple):
    """The total is the sum over t of ``w[t] * (by_state[X[t]] + by_transition[X[t - 1], X[t]])``.

    w is `time_weights`, or else ``discount**t``. Only a `DenseChain` may have batch axes or traced values.
    """

    by_state: AnyArray  # (..., states)
    by_transition: AnyArray | None = None  # (..., states, states); a CSR array for a `Chain`
    discount: AnyArray = 1.0
    time_weights: AnyArray | None = None  # (steps + 1,)

    @property
    def batch_shapes(self) -> list[tuple[int, ...]]:
        return [self.by_state.shape[:-1], () if self.by_transition is None else self.by_transition.shape[:-2]]

    @property
    def is_discounted(self) -> bool:
        """Whether `discount` is known to be below 1."""
        return not is_traced(self.discount) and self.discount < 1

    @property
    def discount_rate(self) -> float:
        """The rate of exponential decay whose factor per unit of time is `discount`."""
        return -log(self.discount)


def resolve_rewards(
    chain: StateSpace,
    reward: StateValues | None,
    transition_reward: TransitionValues | None,
    discount: ArrayLike,
    horizon: float | None,
) -> tuple[RewardModel, float | None]:
    """Return the model, and `horizon`. Its default is the last time that has a weight, if `discount` has weights."""
    if reward is None and transition_reward is None:
        raise InputError("reward and transition_reward are both None; pass at least one of them")
    if isinstance(chain, Chain):
        require_concrete({"reward": reward, "transition_reward": transition_reward, "discount": discount})
    by_state = _resolve_state_rewards(chain, {} if reward is None else reward)
    by_transition = None if transition_reward is None else _resolve_transition_rewards(chain, transition_reward)
    discount = _to_array(discount, "discount")
    if discount.ndim == 0:
        factor = discount if is_traced(discount) else validate_probability("discount", discount)
        if chain.is_continuous and factor == 0:
            raise InputError("discount must be above 0 for a continuous-time chain")
        return RewardModel(by_state, by_transition, factor), horizon
    if chain.is_continuous:
        raise InputError("discount must be one factor per unit of time for a continuous-time chain, not an array")
    horizon = max(len(discount) - 1, 0) if horizon is None else horizon
    if discount.shape != (horizon + 1,):
        raise InputError(
            f"discount has shape {discount.shape}; pass one factor, or {horizon + 1:,} weights for the times 0 to "
            f"steps={horizon:,}"
        )
    return RewardModel(by_state, by_transition, time_weights=discount), horizon


def _resolve_each(resolve: Callable[[Any], AnyArray], values: list[Any] | tuple[Any, ...], name: str) -> AnyArray:
    arrays = list(map(resolve, values))
    broadcast_batch_shapes({f"{name}[{index}]": array.shape for index, array in enumerate(arrays)})
    xp = get_namespace(arrays)
    return xp.stack(xp.broadcast_arrays(*arrays))


def _is_list_with_labels(values: object) -> bool:
    """Return whether `values` is a nested list with a mapping, Series or DataFrame, which must be aligned by label."""
    return isinstance(values, list | tuple) and any(
        hasattr(item, "items") or _is_list_with_labels(item) for item in values
    )


def _resolve_state_rewards(chain: StateSpace, reward: Any) -> AnyArray:
    if not isinstance(chain, Chain) and _is_list_with_labels(reward):
        return _resolve_each(partial(_resolve_state_rewards, chain), reward, "reward")
    if isinstance(chain, Chain) or (
        hasattr(reward, "items") and not isinstance(reward, Mapping) and not is_frame(reward)
    ):
        return resolve_state_values(chain, reward, "reward")
    if isinstance(reward, Mapping):
        return _scatter_values(
            list(reward.values()), chain.resolve_indices(list(reward), "reward"), chain.states, "reward"
        )
    if is_frame(reward):
        return _resolve_state_rewards(chain, dict(reward.items()))
    return _require_state_axes(_to_array(reward, "reward"), (chain.states,), "reward")


def _resolve_transition_rewards(chain: StateSpace, reward: Any) -> AnyArray:
    name, shape = "transition_reward", (chain.states, chain.states)
    if not isinstance(chain, Chain) and _is_list_with_labels(reward):
        return _resolve_each(partial(_resolve_transition_rewards, chain), reward, name)
    if hasattr(reward, "items") and not sparse.issparse(reward):
        reward = dict((reward.stack() if is_frame(reward) else reward).items())
    if sparse.issparse(reward):
        matrix = sparse.csr_array(reward, dtype=np.float64)
        to_finite_array(matrix.data, name)
    elif isinstance(reward, Mapping):
        if not all(isinstance(key, tuple) and len(key) == 2 for key in reward):
            raise InputError(f"each key of {name} must be a pair (source, destination)")
        rows, columns = (chain.resolve_indices([key[axis] for key in reward], name) for axis in (0, 1))
        flat_indices = rows * chain.states + columns
        if not isinstance(chain, Chain):
            values = _scatter_values(list(reward.values()), flat_indices, chain.states**2, name)
            return values.reshape(*values.shape[:-1], *shape)
        _require_distinct(flat_indices, name)
        if (values := _to_array(list(reward.values()), name)).ndim != 1:
            raise InputError(f"each value of {name} must be one number; for a batch of values, use a DenseChain")
        matrix = sparse.csr_array((values, (rows, columns)), shape)
    else:
        matrix = _to_array(reward, name)
    _require_state_axes(matrix, shape, name)
    if not isinstance(chain, Chain):
        return matrix.toarray() if sparse.issparse(matrix) else matrix
    if matrix.ndim > 2:
        raise InputError(f"{name} has shape {matrix.shape}; for a batch of values, use a DenseChain")
    return sparse.csr_array(matrix)


def _scatter_values(values: list[Any], indices: np.ndarray, size: int, name: str) -> AnyArray:
    """Return a (..., size) array with `values`, which are broadcast together, at `indices`, and 0 elsewhere."""
    _require_distinct(indices, name)
    xp, arrays = get_namespace(values), [_to_array(value, name) for value in values]
    broadcast_batch_shapes({f"value {index} of {name}": array.shape for index, array in enumerate(arrays)})
    sources = np.zeros(size, int)
    sources[indices] = 1 + np.arange(len(indices))
    return xp.stack(xp.broadcast_arrays(0.0, *arrays), axis=-1)[..., sources]


def broadcast_batch_shapes(shapes: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} has {shape}" for name, shape in shapes.items() if shape)
        raise InputError(f"the batch shapes do not broadcast together: {listed}") from None


def _require_distinct(indices: np.ndarray, name: str) -> None:
    if len(np.unique(indices)) < len(indices):
        raise InputError(f"{name} has more than one key for the same state or transition; pass one value for each")


def _require_state_axes(array: AnyArray, shape: tuple[int, ...], name: str) -> AnyArray:
    if array.shape[-len(shape) :] != shape:
        raise InputError(f"{name} has shape {array.shape}, which must end in {shape} for {shape[0]:,} states")
    return array


def _to_array(values: object, name: str) -> AnyArray:
    if contains_tracer(values):
        return get_namespace(values).asarray(values) * 1.0
    return to_finite_array(values, name).astype(np.float64)
