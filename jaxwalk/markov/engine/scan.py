"""The scan kernel: `lax.scan` advances all lanes together, and XLA compiles it for any device."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental import io_callback
from jax.typing import ArrayLike, DTypeLike

from jaxwalk.cancellation import is_cancelled
from jaxwalk.markov.engine.hits import HitFormat
from jaxwalk.markov.engine.kernel import Lanes, get_index_dtype
from jaxwalk.markov.engine.ordering import sort_hits
from jaxwalk.markov.sharding import get_varying_axes, mark_varying

# On a GPU, each iteration of a loop costs three launches besides those of its body. A short loop is not unrolled,
# to save compilation time.
GPU_UNROLL = 16
# Up to this many tags, comparing every lane with every tag is faster than a scatter.
MAX_COMPARED_TAGS = 8
# Lane steps between two polls for cancellation: about a tenth of a second on a CPU.
STEPS_PER_POLL = 2**24


@dataclass(frozen=True)
class ScanKernel:
    """`is_gpu` selects the tuning only: both variants run on every device, and give the same results."""

    is_gpu: bool
    name = "scan"

    def launch_program[Inputs](
        self,
        program: Callable[[Lanes, Inputs], Any],
        inputs: Inputs,
        lane_count: int,
        valid_count: ArrayLike,
        job_id: Array | None = None,
    ) -> Any:
        indices = jnp.arange(lane_count, dtype=np.uint32)
        return program(
            VectorLanes(indices, indices < valid_count, self.is_gpu, get_varying_axes(inputs), job_id), inputs
        )

    def order_hits(self, record: Array, hit_format: HitFormat, lane_count: int) -> Array:
        return sort_hits(record[: hit_format.tag_count, :lane_count], hit_format, self.is_gpu)


@dataclass(frozen=True)
class VectorLanes:
    """Implements `Lanes` with one array element per lane."""

    indices: Array
    valid_mask: Array
    is_gpu: bool
    varying_axes: frozenset[str]
    job_id: Array | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.indices.shape

    @property
    def lane_count(self) -> int:
        return len(self.indices)

    def gather_elements(self, array: Array, *indices: ArrayLike) -> Array:
        # XLA clamps every index, which takes half the instructions for an unsigned one.
        index, *minor_indices = (jnp.asarray(index).astype(get_index_dtype(array.size)) for index in indices)
        for length, minor_index in zip(array.shape[1:], minor_indices, strict=True):
            index = index * length + minor_index
        dimensions = lax.GatherDimensionNumbers((), (0,), (0,))
        return lax.gather(array.ravel(), index[..., None], dimensions, (1,), mode="promise_in_bounds")

    def load_lane_values(self, array: Array) -> Array:
        return array

    def allocate_buffer(self, row_count: int, dtype: DTypeLike) -> Array:
        return jnp.zeros((row_count, *self.shape), dtype)

    def store_lane_values(self, buffer: Array, row: Array, values: Array) -> Array:
        return lax.dynamic_update_index_in_dim(buffer, values, row, axis=0)

    def allocate_counters(self, size: int, dtype: DTypeLike) -> Array:
        return jnp.zeros(size, dtype)

    def increment_counters(self, counters: Array, index: Array) -> Array:
        increments = self.valid_mask.astype(counters.dtype)
        return counters.at[index].add(increments, mode="promise_in_bounds", wrap_negative_indices=False)

    def create_hit_log(self, hit_format: HitFormat) -> "MinimumLog":
        row_count, (column_count,) = hit_format.tag_count, self.shape
        if row_count > MAX_COMPARED_TAGS and not self.is_gpu:
            # Non-target writes go to an extra row on a CPU, to avoid a branch. A GPU drops them as out of bounds.
            row_count, column_count = row_count + 1, pad_row_stride(column_count)
        return MinimumLog(jnp.full((row_count, column_count), hit_format.no_hit), hit_format)

    def stack_values(self, values: Iterable[ArrayLike]) -> Array:
        return jnp.stack([jnp.broadcast_to(value, self.shape) for value in values])

    def reduce_any(self, mask: Array) -> Array:
        return mask.any()

    def run_loop[Carry](
        self,
        body: Callable[[Carry], Carry],
        carry: Carry,
        count: int,
        stop_fn: Callable[[Carry], Array] | None = None,
        check_interval: int = 1,
    ) -> Carry:
        def scan_chunk(carry: Carry, length: int) -> Carry:
            return lax.scan(
                lambda carry, _: (mark_varying(body(carry), self.varying_axes), None),
                carry,
                length=length,
                unroll=GPU_UNROLL if self.is_gpu and count > 2 * GPU_UNROLL else 1,
            )[0]

        carry, poll_interval = mark_varying(carry, self.varying_axes), max(STEPS_PER_POLL // len(self.indices), 1)
        if stop_fn is None:
            # Under the caller's `jit`, a scan is lowered without 64-bit types, so its length must fit in int32.
            check_interval = 2**30 if self.job_id is None else poll_interval
        chunk_count, remainder = divmod(count, check_interval)
        if chunk_count < 2:
            return scan_chunk(carry, count)

        def should_continue(state: tuple[Array, Carry]) -> Array:
            chunk_index, carry = state
            result = chunk_index < chunk_count
            if stop_fn is not None:
                result &= (self.valid_mask & ~stop_fn(carry)).any()
            if self.job_id is not None:
                is_due = (chunk_index + 1) % max(poll_interval // check_interval, 1) == 0
                result &= ~lax.cond(is_due, _poll_cancellation, lambda _: False, self.job_id)
            return result

        state = jnp.int64(0), scan_chunk(carry, remainder) if remainder else carry
        return lax.while_loop(
            should_continue, lambda state: (state[0] + 1, scan_chunk(state[1], check_interval)), state
        )[1]

    def apply_fusion_barrier(self, values: Array) -> Array:
        return values if self.is_gpu else lax.optimization_barrier(values)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class MinimumLog:
    """Implements `HitLog` as the minimum time of each tag, which needs no test for whether a tag is new."""

    times: Array  # [tags, lanes], and on a CPU some padding on both axes
    hit_format: HitFormat = field(metadata={"static": True})

    def insert_hits(self, lanes: VectorLanes, tags: Array, times: Array, mask: Array | None = None) -> Self:
        dtype, tag_count = self.times.dtype, self.hit_format.tag_count
        times = times.astype(dtype) if mask is None else jnp.where(mask, times.astype(dtype), self.hit_format.no_hit)
        if tag_count <= MAX_COMPARED_TAGS:
            is_hit = tags.astype(dtype) == jnp.arange(tag_count, dtype=dtype)[:, None]
            return replace(self, times=jnp.where(is_hit, jnp.minimum(self.times, times), self.times))
        # The tag `tag_count` addresses the extra row, or is out of bounds.
        elements = self.times.ravel().at[self._flatten_tags(tags)]
        updated = elements.min(times, mode="drop", unique_indices=True, wrap_negative_indices=False)
        return replace(self, times=updated.reshape(self.times.shape))

    def has_hit(self, lanes: VectorLanes, tags: Array) -> Array:
        return self.times.ravel().take(self._flatten_tags(tags), mode="clip") != self.hit_format.no_hit

    def count_hits(self, lanes: VectorLanes) -> Array:
        return self._count_hits_until(self.hit_format.no_hit - 1)[: len(lanes.indices)]

    def finalize_record(self, lanes: VectorLanes, max_hits: Array | None = None) -> Array:
        if max_hits is None:
            return self.times
        padded_max_hits = jnp.pad(max_hits, (0, self.times.shape[1] - len(max_hits)))

        # Bisection on the time of each lane's last allowed hit is cheaper than a sort.
        def bisect_bit(lower_bound: Array, bit: Array) -> tuple[Array, None]:
            candidate = lower_bound | bit
            return jnp.where(self._count_hits_until(candidate) < padded_max_hits, candidate, lower_bound), None

        bits = jnp.array([2**bit for bit in reversed(range(self.hit_format.steps.bit_length()))], self.times.dtype)
        last_times = lax.scan(bisect_bit, jnp.zeros_like(self.times[0]), bits)[0] + 1
        return jnp.where(self.times > last_times, self.hit_format.no_hit, self.times)

    def _count_hits_until(self, time: ArrayLike) -> Array:
        return (self.times[: self.hit_format.tag_count] <= time).sum(axis=0, dtype=np.int32)

    def _flatten_tags(self, tags: Array) -> Array:
        dtype = np.int32 if self.times.size < 2**30 else np.int64
        return tags.astype(dtype) * self.times.shape[1] + jnp.arange(len(tags), dtype=dtype)


def _poll_cancellation(job_id: Array) -> Array:
    return io_callback(lambda job_id: is_cancelled(int(job_id)), jax.ShapeDtypeStruct((), bool), job_id)


def pad_row_stride(column_count: int) -> int:
    """Return a padded row length for a CPU. A power-of-two stride would cause cache-set conflicts."""
    return column_count | 32 if column_count > 32 else column_count
