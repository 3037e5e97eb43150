"""The handling of `walks`, `steps` and `time` that the samplers and `Walker` share."""

import numpy as np

from jaxwalk.errors import InputError, validate_integer
from jaxwalk.markov.horizon import Timeline, require_horizon, resolve_time_points

DEFAULT_STEPS = 1750


def validate_walk_count(walks: int, start_count: int, max_walks: int) -> int:
    """Return `walks` as a Python integer. `start_count` is 0 if the start is a distribution."""
    walks = validate_integer("walks", walks, 1, max_walks)
    if start_count > 1 and start_count != walks:
        raise InputError(
            f"start has {start_count:,} states for {walks:,} walks; pass one state, one state per walk, "
            "or a distribution of floats"
        )
    return walks


def apply_default_steps(chain: Timeline, steps: object) -> object:
    """The default is the whole of a schedule, or `DEFAULT_STEPS`. A continuous-time chain has none."""
    return chain.schedule_length or DEFAULT_STEPS if steps is None and not chain.is_continuous else steps


def resolve_sampled_horizon(chain: Timeline, steps: object, time: object) -> float:
    return require_horizon(chain, apply_default_steps(chain, steps), time)


def resolve_path_times(chain: Timeline, steps: object, time: object) -> tuple[np.ndarray, np.ndarray]:
    """Return the result of `resolve_time_points` for the path of a continuous-time chain."""
    times, time_indices = resolve_time_points(chain, steps, time)
    if not time_indices.ndim:
        raise InputError(
            "a continuous-time path is observed at a sequence of times; pass one as time, such as "
            f"np.linspace(0, {times[0]:g}, 101), or use final_states"
        )
    return times, time_indices


def get_time_dtype(steps: float) -> type[np.signedinteger]:
    return np.int32 if steps < 2**31 else np.int64
