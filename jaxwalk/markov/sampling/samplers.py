"""The public samplers, which stream any number of walks through the engine and return NumPy arrays."""

__lazy_modules__ = ["jaxwalk.markov.sampling.termination"]

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from jaxwalk.arrays import AnyArray
from jaxwalk.errors import MAX_STEPS, InputError, build_unknown_key_error, is_traced, require_concrete
from jaxwalk.markov.docstrings import fill_docstring
from jaxwalk.markov.engine.streaming import Engine, ExecutionOptions
from jaxwalk.markov.horizon import Steps, Times, resolve_horizon, resolve_time_points
from jaxwalk.markov.rewards import TransitionValues, resolve_rewards
from jaxwalk.markov.sampling import queries
from jaxwalk.markov.sampling.arguments import apply_default_steps, resolve_path_times, resolve_sampled_horizon
from jaxwalk.markov.sampling.job import SamplingJob
from jaxwalk.markov.sampling.termination import require_feasible_jump_count, require_termination
from jaxwalk.markov.state_space import States
from jaxwalk.markov.targets import StateValues, TargetsLike
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import Start, WalkRules
from jaxwalk.markov.walk_factory import AnyChain, create_walk
from jaxwalk.signatures import expand_kwargs_signature

# From this many targets per step, transferring paths is cheaper than transferring hit times that are mostly -1.
MIN_TARGETS_PER_STEP_FOR_PATHS = 8


class SamplerOptions(WalkRules, ExecutionOptions, total=False):
    """The keyword arguments that every sampler forwards to `Walk` and `Engine`."""


@expand_kwargs_signature(Walk, Engine)
@fill_docstring
def first_hits(
    chain: AnyChain,
    start: Start,
    targets: TargetsLike,
    walks: int = 1000,
    steps: int | None = None,
    *,
    time: float | None = None,
    seed: int = 0,
    max_items: int | None = None,
    **options: Unpack[SamplerOptions],
) -> AnyArray:
    """Sample the first hitting time of each target A: ``min{t : X[t] in A}``, for t from 0 to `steps`.

    Parameters
    ----------
    $chain
    $start
    $targets
    walks : int, default 1000
        The number of walks, from 1 to 10**12. The result must fit in free memory.
    steps : int, default 1750, or the length of a schedule
        The maximum number of transitions per walk, from 0 to 10**12. Sampling may stop earlier, once each walk has
        hit all targets or `max_items` of them, or has reached `avoid`.
    $time
    $seed
    $max_items
    $sampler_options

    Returns
    -------
    ndarray of shape (walks, targets)
        The hitting times: 0 if the start is in the target, and -1 if the target was not hit. The dtype is int32, or
        int64 if `steps` is at least 2**31, or float64 in continuous time.

    See Also
    --------
    hit_probabilities, mean_first_passage : The exact distribution and mean.
    Walker.first_hits : The same walks, inside a JAX transformation.

    Examples
    --------
    >>> cycle = Chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]], labels=["a", "b", "c"])
    >>> first_hits(cycle, "a", ["a", "b", "c"], walks=1, steps=1).tolist()
    [[0, 1, -1]]
    """
    job = _create_job(chain, start, walks, seed, options)
    horizon = resolve_sampled_horizon(chain, steps, time)
    require_concrete({"targets": targets})
    distinct_targets = job.walk.resolve_targets(targets)
    query, tagged_sets = queries.create_hit_query(job.walk, distinct_targets, horizon, max_items)
    if max_items is None:
        require_feasible_jump_count(job.walk, job.walk_count, horizon, distinct_targets)
    has_few_steps = horizon < len(distinct_targets) // MIN_TARGETS_PER_STEP_FOR_PATHS
    if isinstance(job.walk, Walk) and tagged_sets and has_few_steps and max_items is None and query.column_rows is None:
        return job.sample_hits_from_paths(query, tagged_sets)
    return job.sample_values(query, tagged_sets)


@expand_kwargs_signature(Walk, Engine)
@fill_docstring
def paths(
    chain: AnyChain,
    start: Start,
    walks: int = 1000,
    steps: int | None = None,
    *,
    time: Times | None = None,
    seed: int = 0,
    **options: Unpack[SamplerOptions],
) -> AnyArray:
    """Sample trajectories ``X[0], ..., X[steps]``.

    Parameters
    ----------
    $chain
    $start
    walks : int, default 1000
        The number of walks, from 1 to 10**12.
    steps : int, default 1750, or the length of a schedule
        The number of transitions per walk, from 0 to 10**12. The result, of ``4 * walks * (steps + 1)`` bytes, must
        fit in free memory.
    time : sequence of float
        The times at which a continuous-time chain is observed, in place of `steps`. The result has a column for each.
    $seed
    $sampler_options

    Returns
    -------
    int32 ndarray of shape (walks, steps + 1)
        State indices, with the start in column 0. ``np.array(chain.labels)[result]`` converts them to labels.

    See Also
    --------
    Walker.fold : Reduce the same walks without storing them.
    """
    job = _create_job(chain, start, walks, seed, options)
    if not chain.is_continuous:
        return job.sample_values(
            queries.create_path_query(chain.states, int(resolve_sampled_horizon(chain, steps, time)))
        )
    return _sample_states(job, *resolve_path_times(chain, steps, time))


@expand_kwargs_signature(Walk, Engine)
@fill_docstring
def final_states(
    chain: AnyChain,
    start: Start,
    walks: int = 1000,
    steps: Steps | None = None,
    *,
    time: Times | None = None,
    seed: int = 0,
    **options: Unpack[SamplerOptions],
) -> AnyArray:
    """Sample the state ``X[steps]``, which is the last column of `paths`, without storing the trajectories.

    Parameters
    ----------
    $chain
    $start
    walks : int, default 1000
        The number of walks, from 1 to 10**12. The result, of ``4 * walks`` bytes, must fit in free memory.
    steps : int or sequence of int, default 1750, or the length of a schedule
        The number of transitions per walk, from 0 to 10**12. Sampling may stop earlier, once each walk has reached
        `avoid`.
    time : float or sequence of float
        The time, in place of `steps` for a continuous-time chain.
    $seed
    $sampler_options

    Returns
    -------
    int32 ndarray of shape (walks,)
        State indices. A sequence of steps or times adds a last axis, and samples the cohort trace of `distribution`.

    See Also
    --------
    distribution : The exact distribution.
    """
    job = _create_job(chain, start, walks, seed, options)
    return _sample_states(job, *resolve_time_points(chain, apply_default_steps(chain, steps), time))


@expand_kwargs_signature(Walk, Engine)
@fill_docstring
def return_times(
    chain: AnyChain,
    start: Start,
    walks: int = 1000,
    steps: int | None = None,
    *,
    time: float | None = None,
    seed: int = 0,
    **options: Unpack[SamplerOptions],
) -> AnyArray:
    """Sample the time of each walk's first return to its start: ``min{t >= 1 : X[t] = X[0]}``.

    In continuous time, the walk must first leave its start.

    Parameters
    ----------
    $chain
    $start
    walks : int, default 1000
        The number of walks, from 1 to 10**12. The result must fit in free memory.
    steps : int, default 1750, or the length of a schedule
        The maximum number of transitions per walk, from 0 to 10**12. Sampling stops once each walk has returned.
    $time
    $seed
    $sampler_options

    Returns
    -------
    ndarray of shape (walks,)
        The return times, with the dtype of `first_hits`, and -1 for a walk that has not returned.

    See Also
    --------
    mean_return_time : The exact mean.
    """
    job = _create_job(chain, start, walks, seed, options)
    return job.sample_values(queries.create_return_query(job.walk, resolve_sampled_horizon(chain, steps, time)))


@expand_kwargs_signature(Walk, Engine)
@fill_docstring
def total_rewards(
    chain: AnyChain,
    start: Start,
    reward: StateValues | None = None,
    walks: int = 1000,
    steps: int | None = None,
    until: States | None = None,
    *,
    time: float | None = None,
    transition_reward: TransitionValues | None = None,
    discount: ArrayLike = 1.0,
    seed: int = 0,
    **options: Unpack[SamplerOptions],
) -> AnyArray:
    """Sample the total of ``discount**t * (reward[X[t]] + transition_reward[X[t - 1], X[t]])`` for t from 0 to `steps`.

    The sum ends when a walk reaches `until` or `avoid`, and excludes the `reward` of that state. With a `discount`
    below 1 and no `steps` or `time`, it runs until the weight is below 2**-53.

    Parameters
    ----------
    $chain
    $start
    $reward
    walks : int, default 1000
        The number of walks, from 1 to 10**12. The result, of ``8 * walks`` bytes, must fit in free memory.
    $steps_or_until
    $until
    $time
    $reward_options
    $seed
    $sampler_options

    Returns
    -------
    float64 ndarray of shape (walks,)
        The total reward of each walk.

    See Also
    --------
    expected_reward : The exact mean.
    Walker.fold : Any other function of the walks.
    """
    job = _create_job(chain, start, walks, seed, options, until)
    rewards, horizon = resolve_rewards(chain, reward, transition_reward, discount, resolve_horizon(chain, steps, time))
    if not isinstance(job.walk, Walk):
        job.walk = job.walk.with_reward_axes(*rewards.batch_shapes)
    if horizon is None and is_traced(rewards.discount):
        raise InputError("a traced discount does not determine a horizon; set steps")
    if horizon is None and rewards.is_discounted and chain.schedule_length is None:
        horizon = queries.compute_discounted_horizon(rewards.discount, chain.is_continuous)
        horizon = horizon if chain.is_continuous else min(horizon, MAX_STEPS)
    return job.sample_values(*queries.create_reward_query(job.walk, rewards, _complete_horizon(job, horizon, until)))


@expand_kwargs_signature(Walk, Engine)
@fill_docstring
def visits(
    chain: AnyChain,
    start: Start,
    walks: int = 1000,
    steps: int | None = None,
    until: States | None = None,
    *,
    time: float | None = None,
    seed: int = 0,
    **options: Unpack[SamplerOptions],
) -> AnyArray:
    """Count the visits to each state, at the times from 0 to `steps` before a walk reaches `until` or `avoid`.

    Parameters
    ----------
    $chain
    $start
    walks : int, default 1000
        The number of walks, from 1 to 10**12. Nothing is stored per walk.
    $steps_or_until
    $until
    $time
    $seed
    $sampler_options

    Returns
    -------
    int64 ndarray of shape (states,)
        The counts, summed over all walks. They are 0 for the states in `until` and `avoid`. In continuous time they
        are float64 durations.

    See Also
    --------
    expected_visits : The exact mean for one walk.
    """
    job = _create_job(chain, start, walks, seed, options, until)
    return job.sum_visits(_complete_horizon(job, resolve_horizon(chain, steps, time), until))


def _create_job(
    chain: AnyChain, start: Start, walks: int, seed: int, options: Mapping[str, Any], until: States | None = None
) -> SamplingJob:
    for name in options.keys() - SamplerOptions.__annotations__:
        raise build_unknown_key_error(name, [*SamplerOptions.__annotations__, "walks", "steps", "time", "seed"])
    require_concrete({"until": until})
    execution_options = {name: value for name, value in options.items() if name in ExecutionOptions.__annotations__}
    rules = {name: value for name, value in options.items() if name not in execution_options}
    return SamplingJob(create_walk(chain, start, rules).with_absorbing_states(until), walks, seed, execution_options)


def _complete_horizon(job: SamplingJob, horizon: float | None, until: States | None) -> float:
    """Apply the default of `steps` or `time`, which is unlimited with `until`."""
    chain = job.walk.chain
    if horizon is None and until is not None:
        require_termination(job.walk)
        horizon = np.inf if chain.is_continuous else MAX_STEPS
    horizon = resolve_sampled_horizon(chain, None, None) if horizon is None else horizon
    require_feasible_jump_count(job.walk, job.walk_count, horizon)
    return horizon


def _sample_states(job: SamplingJob, times: np.ndarray, time_indices: np.ndarray) -> AnyArray:
    require_feasible_jump_count(job.walk, job.walk_count, times[-1])
    clock = queries.create_clock(job.walk, times[-1])
    states = job.sample_values(queries.create_state_query(clock, times, time_indices))
    return states[..., 0] if clock and not time_indices.ndim else states
