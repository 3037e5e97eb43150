"""The state distribution at given times, and expected visits and rewards over finite or infinite horizons."""

__lazy_modules__ = ["jaxwalk.markov.exact.dense"]

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from jaxwalk.arrays import AnyArray
from jaxwalk.errors import require_memory
from jaxwalk.markov.docstrings import fill_docstring
from jaxwalk.markov.exact.dense import solver as dense
from jaxwalk.markov.exact.ergodic import ErgodicDecomposition, build_initial_columns
from jaxwalk.markov.exact.propagation import Propagator
from jaxwalk.markov.exact.rewards import compute_expected_reward
from jaxwalk.markov.horizon import Steps, Times, resolve_horizon, resolve_time_points
from jaxwalk.markov.rewards import TransitionValues, resolve_rewards
from jaxwalk.markov.state_space import States
from jaxwalk.markov.targets import StateValues
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import Start, WalkRules
from jaxwalk.markov.walk_factory import AnyChain, create_discrete_walk
from jaxwalk.signatures import expand_kwargs_signature


@expand_kwargs_signature(Walk)
@fill_docstring
def distribution(
    chain: AnyChain, start: Start, steps: Steps | None = None, *, time: Times | None = None, **rules: Unpack[WalkRules]
) -> AnyArray:
    """Compute the probability of being in each state after `steps` steps.

    This is ``p @ P**steps`` for the initial distribution p and the transition matrix P, including jumps, or
    ``p @ expm(time * generator)`` in continuous time. A sequence of steps or times gives a cohort trace. A walk that
    has terminated stays on its `avoid` state.

    Parameters
    ----------
    $chain
    start : state, sequence of states, or distribution
        The initial state or distribution.
    steps : int or sequence of int
        The number of steps, from 0 to 10**12.
    time : float or sequence of float
        The time, in place of `steps` for a continuous-time chain.
    $exact_rules

    Returns
    -------
    array of shape (states,), or (starts, states) for a sequence of starts
        Probabilities that sum to 1 along the last axis. A sequence of steps or times adds an axis before the last.

    Raises
    ------
    InputError
        If the working arrays (64 bytes per start and state) exceed free memory, or both algorithms exceed the cost
        limit. Sparse products require ``steps * (20_000 + (edges + states) * starts) <= 5e11``. Repeated squaring
        accepts any `steps` on up to about 4,900 states, with few starts.
    """
    walk = create_discrete_walk(chain, start, rules)
    times, time_indices = resolve_time_points(chain, steps, time)
    if not isinstance(walk, Walk):
        return dense.compute_distributions(walk, times)[..., time_indices, :]
    value_count = walk.start_matrix.shape[0] * time_indices.size * chain.states
    require_memory(24 * value_count, "the cohort trace", "use fewer starts or times")
    return walk.map_starts(lambda component: compute_trace(component, times))[..., time_indices, :]


@expand_kwargs_signature(Walk)
@fill_docstring
def expected_visits(
    chain: AnyChain,
    start: Start,
    steps: int | None = None,
    until: States | None = None,
    *,
    time: float | None = None,
    **rules: Unpack[WalkRules],
) -> AnyArray:
    """Compute the expected number of visits to each state, including the visit at time 0.

    For the initial distribution p, and the transition matrix Q among the states outside `until` and `avoid`::

        visits = p @ (I + Q + ... + Q**steps)

    Over an infinite horizon, the sum on the transient states is the fundamental matrix ``N = inv(I - Q)``.

    Parameters
    ----------
    $chain
    start : state, sequence of states, or distribution
        The initial state or distribution.
    steps : int, optional
        The horizon, from 0 to 10**12; infinite by default.
    until : state or set of states, optional
        Counting stops on arrival in these states or in `avoid`, and the arrival is not counted.
    $time
    $exact_rules

    Returns
    -------
    array of shape (states,), or (starts, states) for a sequence of starts
        The expected visits. Over an infinite horizon, they are inf for each reachable recurrent state. In
        continuous time, they are the expected times spent in the states.

    Raises
    ------
    InputError
        If a limit is exceeded: those of `distribution` with `steps`, and of `stationary_distribution` without.
    """
    walk = create_discrete_walk(chain, start, rules).with_absorbing_states(until)
    horizon = resolve_horizon(chain, steps, time)
    if not isinstance(walk, Walk):
        return dense.compute_visits(walk, horizon)

    def compute_visits(component: Walk) -> np.ndarray:
        if horizon is None:
            return ErgodicDecomposition(component).get_expected_visits() * component.step_duration
        final, earlier = Propagator(component).advance_columns(build_initial_columns(component), horizon)
        return (earlier if chain.is_continuous else earlier + final).T

    visits = walk.map_starts(compute_visits)
    visits[..., walk.absorbing_states] = 0
    return visits


@expand_kwargs_signature(Walk)
@fill_docstring
def expected_reward(
    chain: AnyChain,
    start: Start,
    reward: StateValues | None = None,
    steps: int | None = None,
    until: States | None = None,
    *,
    time: float | None = None,
    transition_reward: TransitionValues | None = None,
    discount: ArrayLike = 1.0,
    **rules: Unpack[WalkRules],
) -> AnyArray:
    """Compute the expected sum of the rewards of the states visited, which is the mean of `total_rewards`.

    This is the mean of ``sum(w[t] * (reward[X[t]] + transition_reward[X[t - 1], X[t]]))`` over the times t from 0 to
    `steps`, with ``w[t] = discount**t``. For the initial distribution p, and the transition matrix Q among the states
    outside `until` and `avoid`, the part of `reward` is::

        p @ (I + discount * Q + ... + (discount * Q)**steps) @ reward

    Over an infinite horizon, the sum is ``inv(I - discount * Q)``.

    Parameters
    ----------
    $chain
    start : state, sequence of states, or distribution
        The initial state or distribution.
    $reward
    steps : int, optional
        The horizon, from 0 to 10**12; infinite by default.
    until : state or set of states, optional
        The sum stops on arrival in these states or in `avoid`, and excludes the reward of that state.
    $time
    $reward_options
    $exact_rules

    Returns
    -------
    float, or array of shape (starts,) for a sequence of starts
        The expected sum, or inf or -inf if it diverges. A recurrent state with reward 0 contributes 0.

    Raises
    ------
    InputError
        If the positive and negative rewards both diverge and their stationary mean is 0. Also if a limit is exceeded:
        with `steps`, the cost limit of `distribution` for one start, and without, those of `mean_first_passage`.
    """
    walk = create_discrete_walk(chain, start, rules).with_absorbing_states(until)
    rewards, horizon = resolve_rewards(chain, reward, transition_reward, discount, resolve_horizon(chain, steps, time))
    if isinstance(walk, Walk):
        total = compute_expected_reward(walk, rewards, horizon)
    else:
        total = dense.compute_total_reward(walk, rewards, horizon)
    return float(total) if isinstance(total, np.ndarray | np.generic) and not total.ndim else total


def compute_trace(walk: Walk, times: np.ndarray) -> np.ndarray:
    """Return the (starts, times, states) distributions at the sorted `times`."""
    return Propagator(walk).compute_trace(build_initial_columns(walk), times).transpose(2, 0, 1)
