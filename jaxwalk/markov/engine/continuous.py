"""Recorders for continuous time, by Gillespie's method: each jump follows an exponential holding time.

They run on the scan kernel, with state indices as tags. The work is proportional to the number of jumps.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.arrays import AnyArray
from jaxwalk.errors import MAX_STEPS
from jaxwalk.markov.engine.rewards import TransitionTable
from jaxwalk.markov.engine.step import Step, WalkBatch

CHECK_INTERVAL = 16


class Sojourn(NamedTuple):
    """Each walk is in `state` from time `start` to `end`, and then in `next_state`. `end` is inf if it never leaves."""

    state: Array
    next_state: Array
    start: Array
    end: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Clock:
    """Converts a walk's steps to sojourns, up to the time `horizon`, which may be inf."""

    exit_rates: AnyArray  # [states], with 0 for the absorbing states
    horizon: AnyArray

    def run_sojourns[Accumulator](
        self,
        walks: WalkBatch,
        update_fn: Callable[[Accumulator, Sojourn], Accumulator],
        accumulator: Accumulator,
        is_complete: Callable[[Accumulator], Array] | None = None,
    ) -> Accumulator:
        """`update_fn` also receives sojourns that start after the horizon, and must ignore them."""

        def add_sojourn(carry: tuple[Array, Accumulator], step: Step) -> tuple[Array, Accumulator]:
            start, accumulator = carry
            uniform = ((walks.draw_auxiliary_bits(step.time) >> 12).astype(np.float64) + 0.5) * 2.0**-52
            end = start - jnp.log(uniform) / walks.lanes.gather_elements(self.exit_rates, step.previous)
            return end, update_fn(accumulator, Sojourn(step.previous, step.state, start, end))

        def should_stop(carry: tuple[Array, Accumulator], _: Array) -> Array:
            has_ended = ~self.includes_time(carry[0])
            return has_ended if is_complete is None else has_ended | is_complete(carry[1])

        carry = jnp.zeros(walks.lanes.shape), accumulator
        return walks.run_steps(
            add_sojourn, carry, MAX_STEPS, stop_fn=should_stop, check_interval=CHECK_INTERVAL, include_start=False
        )[1]

    def includes_time(self, time: Array) -> Array:
        return (time <= self.horizon) & (time < np.inf)

    def compute_duration(self, sojourn: Sojourn) -> Array:
        """Return the part of the sojourn within the horizon. An infinite one is in `until`, and is not counted."""
        end = jnp.minimum(sojourn.end, self.horizon)
        return jnp.where((sojourn.start < end) & (end < np.inf), end - sojourn.start, 0)


class _TimedRecorder:
    steps = MAX_STEPS
    bytes_per_walk: Any = 24


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TimedHits(_TimedRecorder):
    """Records [targets, lanes] first-hit times, with -1 for no hit."""

    clock: Clock
    target_by_state: AnyArray  # [states], with `target_count` for the other states
    target_count: int = field(metadata={"static": True})
    max_items: int | None = field(metadata={"static": True})

    @property
    def bytes_per_walk(self) -> int:
        return 8 * self.target_count + 24

    def __call__(self, walks: WalkBatch) -> Array:
        lanes = walks.lanes
        starts_on_target = lanes.gather_elements(self.target_by_state, walks.start_tags) < self.target_count
        max_hits = jnp.minimum(starts_on_target + (self.max_items or self.target_count), self.target_count)

        def add_hit(carry: tuple[Array, Array], sojourn: Sojourn) -> tuple[Array, Array]:
            times, hit_counts = carry
            targets = lanes.gather_elements(self.target_by_state, sojourn.state)
            previous = times.at[targets, lanes.indices].get(mode="fill", fill_value=0)
            is_new = (previous < 0) & self.clock.includes_time(sojourn.start) & (hit_counts < max_hits)
            times = times.at[targets, lanes.indices].set(jnp.where(is_new, sojourn.start, previous), mode="drop")
            return times, hit_counts + is_new

        carry = jnp.full((self.target_count, *lanes.shape), -1.0, np.float64), jnp.zeros(lanes.shape, np.int32)
        return self.clock.run_sojourns(walks, add_hit, carry, lambda carry: carry[1] >= max_hits)[0]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TimedStates(_TimedRecorder):
    """Records the [times, lanes] states at the sorted `times`, of which the last is the clock's horizon."""

    clock: Clock
    times: AnyArray

    @property
    def bytes_per_walk(self) -> int:
        return 8 * len(self.times) + 24

    def __call__(self, walks: WalkBatch) -> Array:
        # A sojourn is stored at the first time that is not before it, and the gaps are filled at the end.
        def store_state(states: Array, sojourn: Sojourn) -> Array:
            rows = jnp.searchsorted(self.times, sojourn.start)
            return states.at[rows, walks.lanes.indices].set(sojourn.state, mode="drop")

        def fill_gaps(previous: Array, states: Array) -> tuple[Array, Array]:
            return (filled := jnp.where(states < 0, previous, states)), filled

        states = self.clock.run_sojourns(
            walks, store_state, jnp.full((len(self.times), *walks.lanes.shape), -1, np.int32)
        )
        return lax.scan(fill_gaps, states[0], states)[1]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TimedRewards(_TimedRecorder):
    """Records the [lanes] integrals of the discounted reward rates, plus the discounted rewards of transitions."""

    clock: Clock
    reward_rates: AnyArray  # [states], with 0 for the absorbing states
    transitions: TransitionTable | None
    discount_rate: AnyArray | None

    def __call__(self, walks: WalkBatch) -> Array:
        lanes, rate = walks.lanes, self.discount_rate

        def add_reward(total: Array, sojourn: Sojourn) -> Array:
            duration = self.clock.compute_duration(sojourn)
            if rate is not None:
                duration = -jnp.exp(-rate * sojourn.start) * jnp.expm1(-rate * duration) / rate
            total += duration * lanes.gather_elements(self.reward_rates, sojourn.state)
            if self.transitions is None:
                return total
            weight = self.clock.includes_time(sojourn.end) * (1 if rate is None else jnp.exp(-rate * sojourn.end))
            return total + weight * self.transitions.look_up_rewards(lanes, sojourn.state, sojourn.next_state)

        return self.clock.run_sojourns(walks, add_reward, jnp.zeros(lanes.shape))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TimedVisits(_TimedRecorder):
    """Records the [states] total time that the walks spend in each state."""

    clock: Clock

    def __call__(self, walks: WalkBatch) -> Array:
        is_valid = walks.lanes.valid_mask  # type: ignore[attr-defined]

        def add_duration(totals: Array, sojourn: Sojourn) -> Array:
            return totals.at[sojourn.state].add(is_valid * self.clock.compute_duration(sojourn))

        return self.clock.run_sojourns(walks, add_duration, jnp.zeros(len(self.clock.exit_rates)))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TimedReturns(_TimedRecorder):
    """Records the [lanes] times of the first transition back into the start, with -1 for no return."""

    clock: Clock

    def __call__(self, walks: WalkBatch) -> Array:
        def store_return(times: Array, sojourn: Sojourn) -> Array:
            is_first = (times < 0) & (sojourn.next_state == walks.start_tags) & self.clock.includes_time(sojourn.end)
            return jnp.where(is_first, sojourn.end, times)

        initial = jnp.full(walks.lanes.shape, -1.0, np.float64)
        return self.clock.run_sojourns(walks, store_return, initial, lambda times: times >= 0)
