"""Finite-horizon hit probabilities and expected item counts."""

__lazy_modules__ = ["jaxwalk.markov.exact.dense"]

from typing import Any, Unpack

import numpy as np

from jaxwalk.arrays import AnyArray
from jaxwalk.errors import InputError, validate_integer
from jaxwalk.markov.docstrings import fill_docstring
from jaxwalk.markov.exact.dense import solver as dense
from jaxwalk.markov.exact.hit_solver import (
    INITIAL_SEARCH_STEPS,
    MAX_HORIZON,
    HitSolver,
    count_expected_items,
    solve_hits_by_time,
)
from jaxwalk.markov.horizon import Times, require_horizon, resolve_time_points
from jaxwalk.markov.targets import TargetsLike
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import Start, WalkRules
from jaxwalk.markov.walk_factory import AnyChain, AnyWalk, create_discrete_walk, create_walk
from jaxwalk.signatures import expand_kwargs_signature


@expand_kwargs_signature(Walk)
@fill_docstring
def hit_probabilities(
    chain: AnyChain,
    start: Start,
    targets: TargetsLike,
    steps: int | None = None,
    *,
    time: Times | None = None,
    max_items: int | None = None,
    **rules: Unpack[WalkRules],
) -> AnyArray:
    """Compute the probability that each target has been visited by each step.

    This is the cumulative distribution function of the first-passage time, ``F(t) = f(0) + ... + f(t)``. For single
    states, f is the solution of the renewal equation::

        a(t) = f(0) r(t) + f(1) r(t - 1) + ... + f(t) r(0)

    where a(t) and r(t) are the probabilities of being on the target at time t, from `start` and from the target.
    Target sets, `avoid` and sequences of starts use the backward recursion ``h(t + 1) = P @ h(t)``, with h = 1 on the
    target. The absolute error is about 1e-9.

    Parameters
    ----------
    $chain
    start : state, sequence of states, or distribution
        The initial state or distribution. A distribution is a mapping from states to weights, or a float array of
        shape (states,) that sums to 1.
    targets : sequence of states or of sets of states
        A set is one target, which is hit at any of its states. Targets must not overlap each other or `avoid`.
    steps : int
        The horizon, from 0 to 10**8.
    time : float or sequence of float
        In place of `steps` for a continuous-time chain. The result has a row for each time, unless it is a scalar.
    max_items : int, optional
        Stop the walk once it has hit this many targets, excluding the one it starts on. The recursion then
        enumerates subsets of the targets, so it is limited to 2e10 estimated operations: for example, 20 targets,
        ``max_items=3`` and 1,750 steps on a chain of a few hundred edges.
    $rules

    Returns
    -------
    array of shape (steps + 1, targets), or (starts, steps + 1, targets) for a sequence of starts
        Row t has the probabilities of a visit at any time from 0 to t.

    Raises
    ------
    InputError
        If a limit above is exceeded, there are more than 2e7 targets, or the working arrays exceed free memory. They
        take 16 bytes per start, target and step, or 64 bytes with the renewal equation.
    """
    walk = create_discrete_walk(chain, start, rules)
    solver = HitSolver(walk.resolve_targets(targets), max_items)
    probabilities, rows = _solve_walk(chain, walk, solver, steps, time)
    return probabilities[..., rows, :][..., solver.targets.inverse_indices]


@expand_kwargs_signature(Walk)
@fill_docstring
def expected_items(
    chain: AnyChain,
    start: Start,
    targets: TargetsLike,
    steps: int | None = None,
    *,
    time: Times | None = None,
    max_items: int | None = None,
    **rules: Unpack[WalkRules],
) -> AnyArray:
    """Compute the expected number of distinct targets visited by each step, excluding the start.

    With F from `hit_probabilities`, this is the sum of ``F[t, j] - F[0, j]`` over the distinct targets j.

    Parameters
    ----------
    chain, start, targets, max_items
        See `hit_probabilities`, whose size limits also apply.
    steps : int
        The horizon, from 0 to 10**8.
    time : float or sequence of float
        In place of `steps` for a continuous-time chain. The result has a row for each time, unless it is a scalar.
    $exact_rules

    Returns
    -------
    array of shape (steps + 1,), or (starts, steps + 1) for a sequence of starts
        The expected item count at each time from 0 to `steps`.
    """
    walk = create_discrete_walk(chain, start, rules)
    probabilities, rows = _solve_walk(chain, walk, HitSolver(walk.resolve_targets(targets), max_items), steps, time)
    return count_expected_items(probabilities)[..., rows]


@expand_kwargs_signature(Walk)
@fill_docstring
def steps_for_items(
    chain: AnyChain,
    start: Start,
    targets: TargetsLike,
    items: float,
    *,
    max_items: int | None = None,
    **rules: Unpack[WalkRules],
) -> int | list[Any] | None:
    """Find the smallest t for which ``expected_items(...)[t] >= items``, within a relative tolerance of 1e-8.

    Parameters
    ----------
    chain, start, targets, max_items
        See `hit_probabilities`.
    items : float
        The required expected item count; finite and non-negative.
    $exact_rules

    Returns
    -------
    int or None, or a list with one for each start in a sequence, within nested lists for a batch
        The step, or None if the expected item count never reaches `items`, or only approaches it asymptotically.

    Raises
    ------
    InputError
        If the step exceeds the search limit. The horizon doubles from 1,024 while it is at most 262,144 and
        ``targets * steps <= 2e7``. If ``targets * states**2 <= 2**21`` and `max_items` does not stop the walk,
        repeated squaring extends the limit to about 10**12 steps.
    """
    walk = create_walk(chain, start, rules)
    solver = HitSolver(walk.resolve_targets(targets), max_items)

    def find_steps(walk: Walk) -> Any:
        steps = [solver.find_steps_for_items(row, items, INITIAL_SEARCH_STEPS) for row in walk.split_by_row()]
        return steps if walk.has_start_axis else steps[0]

    if not isinstance(walk, Walk):
        results = walk.map_host_walks(find_steps, "steps_for_items")
        return np.array(results, object).reshape(walk.batch_shape + np.shape(results[0])).tolist()
    walk.chain.require_discrete_time("steps_for_items")
    return find_steps(walk)


def _solve_walk(
    chain: AnyChain, walk: AnyWalk, solver: HitSolver, steps: object, time: object
) -> tuple[AnyArray, slice | np.ndarray]:
    """Return (..., times, targets) hit probabilities whose first row is time 0, and the index of the requested rows."""
    if isinstance(walk, Walk) and chain.is_continuous:
        if solver.stops_early:
            raise InputError("max_items has no exact solver in continuous time; remove it, or use first_hits")
        times, time_indices = resolve_time_points(chain, steps, time)
        return walk.squeeze_start_axis(solve_hits_by_time(walk, solver.targets, np.append(0, times))), time_indices + 1
    steps = validate_integer("steps", require_horizon(chain, steps, time), 0, MAX_HORIZON)
    if isinstance(walk, Walk):
        return solver.solve_per_start(walk, steps), slice(None)
    if not solver.stops_early:
        return dense.compute_hit_probabilities(walk, solver.targets, steps), slice(None)
    results = walk.map_host_walks(lambda host_walk: solver.solve_per_start(host_walk, steps), "max_items")
    return np.reshape(results, (*walk.batch_shape, *results[0].shape)), slice(None)
