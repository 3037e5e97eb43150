"""Recorders define the output of a batch of walks. Each is a pytree, and changing a static field recompiles."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxwalk.arrays import AnyArray
from jaxwalk.errors import validate_integer
from jaxwalk.markov.engine.hits import HitFormat
from jaxwalk.markov.engine.kernel import Buffer, HitLog, get_index_dtype
from jaxwalk.markov.engine.step import Step, WalkBatch

MAX_TARGETS = 10_000_000
ABSORPTION_CHECK_INTERVAL = 64


class Recorder(Protocol):
    @property
    def steps(self) -> int | np.integer: ...

    @property
    def bytes_per_walk(self) -> int: ...

    def __call__(self, walks: WalkBatch) -> Buffer:
        """Run the walks, and return their record."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class FirstHits:
    """Records first-hit times: [tags, lanes] times, possibly padded, or the input of `Kernel.order_hits`.

    With `has_end_tag`, the tag `target_count` marks the states from which no target can be reached. A walk stops
    there, on hitting every target, or on its `max_items`-th item: a target other than its start.
    """

    target_count: int
    steps: int
    max_items: int | None = None
    has_end_tag: bool = False
    is_ordered: bool = False

    def __post_init__(self) -> None:
        validate_integer("the number of targets", self.target_count, 1, MAX_TARGETS)
        if self.max_items is not None:
            validate_integer("max_items", self.max_items, 1, MAX_TARGETS)

    @property
    def item_limit(self) -> int:
        return min(self.max_items or self.target_count, self.target_count)

    @property
    def hit_format(self) -> HitFormat:
        tag_count = self.target_count + self.has_end_tag
        return HitFormat(tag_count, self.steps, min(tag_count, self.steps + 1, self.item_limit + 1), self.is_ordered)

    @property
    def bytes_per_walk(self) -> int:
        """An upper bound for both kernels: the times, the scan kernel's extra row, and the fused kernel's bit set."""
        tag_count = self.hit_format.tag_count
        return (tag_count + 1) * self.hit_format.time_dtype.itemsize + tag_count // 8

    def __call__(self, walks: WalkBatch) -> Buffer:
        lanes = walks.lanes
        max_hits = jnp.minimum(
            (walks.start_tags < self.target_count).astype(np.int32) + self.item_limit, self.target_count
        )

        def is_complete(log: HitLog, state_codes: Array) -> Array:
            is_full = log.count_hits(lanes) >= max_hits
            return is_full | walks.has_tag(state_codes, self.target_count) if self.has_end_tag else is_full

        log = walks.run_steps(
            lambda log, step: log.insert_hits(lanes, step.state, step.time),
            lanes.create_hit_log(self.hit_format),
            self.steps,
            stop_fn=is_complete,
            # Each check in the scan kernel reads the whole record, so the interval scales with `target_count`.
            check_interval=max(16 * self.target_count, 128),
        )
        return log.finalize_record(lanes, max_hits if self.item_limit < self.target_count else None)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Paths:
    """Records the tag at every time, with shape [steps + 1, lanes]."""

    tag_count: int
    steps: int

    @property
    def bytes_per_walk(self) -> int:
        return (self.steps + 1) * np.min_scalar_type(self.tag_count).itemsize

    def __call__(self, walks: WalkBatch) -> Buffer:
        lanes, dtype = walks.lanes, np.min_scalar_type(self.tag_count)

        def store_state(paths: Buffer, step: Step) -> Buffer:
            return lanes.store_lane_values(paths, step.time, step.state.astype(dtype))

        return walks.run_steps(store_state, lanes.allocate_buffer(self.steps + 1, dtype), self.steps)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Visits:
    """Records [states] visit counts. The counts of absorbing states are unspecified."""

    state_count: int
    steps: int
    bytes_per_walk = 0

    def __call__(self, walks: WalkBatch) -> Buffer:
        lanes = walks.lanes
        counters = lanes.allocate_counters(self.state_count, get_index_dtype(lanes.lane_count * (self.steps + 1)))
        return run_until_absorbed(
            walks, lambda counts, step: lanes.increment_counters(counts, step.state), counters, self.steps
        )


@jax.tree_util.register_static
@dataclass(frozen=True)
class FinalStates:
    """Records the final state of each walk, with shape [lanes]."""

    steps: int
    bytes_per_walk = 4

    def __call__(self, walks: WalkBatch) -> Array:
        return run_until_absorbed(walks, lambda _, step: step.state, walks.start_tags, self.steps)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class StatesAtTimes:
    """Records the [times, lanes] states at the sorted `times`, of which the last is `steps`."""

    times: AnyArray
    steps: int = field(metadata={"static": True})

    @property
    def bytes_per_walk(self) -> int:
        return 4 * len(self.times)

    def __call__(self, walks: WalkBatch) -> Buffer:
        lanes = walks.lanes

        # Every step overwrites the row of the next requested time.
        def store_state(carry: tuple[Buffer, Array], step: Step) -> tuple[Buffer, Array]:
            states, row = carry
            row += (step.time > lanes.gather_elements(self.times, row)).astype(row.dtype)
            return lanes.store_lane_values(states, row, step.state), row

        carry = lanes.allocate_buffer(self.times.shape[0], np.int32), jnp.uint32(0)
        return walks.run_steps(store_state, carry, self.steps)[0]


@jax.tree_util.register_static
@dataclass(frozen=True)
class ReturnTimes:
    """Records the [lanes] first times after 0 at which each walk is on its start, with -1 for no return."""

    steps: int
    bytes_per_walk = 8

    def __call__(self, walks: WalkBatch) -> Array:
        dtype, start_tags = np.int32 if self.steps < 2**31 else np.int64, walks.start_tags

        def store_return(times: Array, step: Step) -> Array:
            return jnp.where((times < 0) & (step.state == start_tags), step.time.astype(dtype), times)

        def is_complete(times: Array, codes: Array) -> Array:
            return (times >= 0) | (walks.is_absorbing(codes) & ~walks.has_tag(codes, start_tags))

        return walks.run_steps(
            store_return,
            jnp.full(walks.lanes.shape, -1, dtype),
            self.steps,
            stop_fn=is_complete,
            check_interval=ABSORPTION_CHECK_INTERVAL,
            include_start=False,
        )


def run_until_absorbed[Accumulator](
    walks: WalkBatch, update_fn: Callable[[Accumulator, Step], Accumulator], accumulator: Accumulator, steps: int
) -> Accumulator:
    stop_fn = (lambda _, codes: walks.is_absorbing(codes)) if walks.table.layout.has_absorbing_states else None
    return walks.run_steps(update_fn, accumulator, steps, stop_fn=stop_fn, check_interval=ABSORPTION_CHECK_INTERVAL)
