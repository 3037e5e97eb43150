"""Validating the arguments `steps` and `time`, of which a chain takes one."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from jaxwalk.errors import MAX_STEPS, InputError, require_concrete, to_python_scalar, validate_integer

MAX_TIME_POINTS = 10**7

# One value or a sequence of values.
type Steps = int | Iterable[int] | ArrayLike
type Times = float | Iterable[float] | ArrayLike


class Timeline(Protocol):
    """The properties of a chain that determine its valid horizons."""

    @property
    def is_continuous(self) -> bool: ...

    @property
    def schedule_length(self) -> int | None: ...


def get_horizon_name(chain: Timeline) -> str:
    return "time" if chain.is_continuous else "steps"


def resolve_horizon(chain: Timeline, steps: object, time: object) -> float | None:
    """Return the number of steps as an `int`, the time as a `float`, or None if neither was passed."""
    horizon = _select_argument(chain, steps, time)
    return None if horizon is None else _validate_time_point(chain, horizon)


def require_horizon(chain: Timeline, steps: object, time: object) -> float:
    if (horizon := resolve_horizon(chain, steps, time)) is None:
        raise InputError("time is required for a continuous-time chain" if chain.is_continuous else "steps is required")
    return horizon


def resolve_time_points(chain: Timeline, steps: object, time: object) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted, distinct values of a scalar or sequence, and the indices that restore its order and shape."""
    name, argument = get_horizon_name(chain), _select_argument(chain, steps, time)
    if not isinstance(argument, Iterable) or isinstance(argument, str) or getattr(argument, "ndim", 1) == 0:
        return np.array([require_horizon(chain, steps, time)]), np.array(0)
    if isinstance(argument, range) and argument[MAX_TIME_POINTS:]:
        raise InputError(f"{name} has more than {MAX_TIME_POINTS:,} values; use a larger interval between them")
    if not (values := [_validate_time_point(chain, value) for value in _to_list(argument)]):
        raise InputError(f"{name} is empty; pass at least one value")
    return np.unique(values, return_inverse=True)


def _to_list(values: Iterable[object]) -> list[object]:
    return values.tolist() if hasattr(values, "tolist") else list(values)


def _select_argument(chain: Timeline, steps: object, time: object) -> object:
    require_concrete({"steps": steps, "time": time})
    if chain.is_continuous and steps is not None:
        raise InputError("steps does not apply to a continuous-time chain; set time instead")
    if not chain.is_continuous and time is not None:
        raise InputError(
            "time applies only to a chain of rates (Chain.from_rates, data.format=rates); set steps instead"
        )
    return time if chain.is_continuous else steps


def _validate_time_point(chain: Timeline, value: object) -> float:
    if chain.is_continuous:
        time = to_python_scalar(value, "time")
        if isinstance(time, bool) or not isinstance(time, int | float) or not 0 <= time < np.inf:
            raise InputError(f"time must be a finite, non-negative number, not {time!r}")
        return float(time)
    steps = validate_integer("steps", value, 0, MAX_STEPS)
    if chain.schedule_length is not None and steps > chain.schedule_length:
        raise InputError(f"steps={steps:,} exceeds the schedule, which has {chain.schedule_length:,} matrices")
    return steps
