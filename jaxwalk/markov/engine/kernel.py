"""The interface between the code that defines a walk and the two kernels that execute it.

A *lane program* is a JAX function `program(lanes, inputs)` that describes the work of one walk, or lane. It does
elementwise arithmetic on per-lane values, and accesses arrays only through `lanes`. The scan kernel traces it once
with per-lane values of shape [lane_count]; the fused kernel traces it with scalars, and runs one thread per lane.
"""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self

import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.engine.hits import HitFormat

# An opaque, kernel-specific output buffer. Operations take it as an argument and return the updated buffer.
type Buffer = Any
# Several per-lane values of one dtype. It can be indexed, iterated over and passed to `jax.tree.map`.
type Stack = Any


class HitLog(Protocol):
    """The time of each lane's first visit to each tag. It is a pytree, so a loop can carry it."""

    def insert_hits(self, lanes: Any, tags: Array, times: Array, mask: Array | None = None) -> Self:
        """Record `times` for unvisited tags below `tag_count`. Each lane's times must be increasing."""

    def has_hit(self, lanes: Any, tags: Array) -> Array:
        """Return whether each lane has recorded its tag. The result is unspecified for the tag `tag_count`."""

    def count_hits(self, lanes: Any) -> Array:
        """Return the number of tags that each lane has recorded."""

    def finalize_record(self, lanes: Any, max_hits: Array | None = None) -> Buffer:
        """Return the record. If the loop stopped on reaching `max_hits`, pass it to discard any later hits."""


class Memory(Protocol):
    """Read access to the array inputs of a lane program."""

    @property
    def indices(self) -> AnyArray:
        """Each lane's index, as uint32."""

    def gather_elements(self, array: AnyArray, *indices: AnyArray) -> AnyArray:
        """Return `array[indices]` for each lane. The indices must be in bounds."""

    def load_lane_values(self, array: AnyArray) -> AnyArray:
        """Return each lane's element of an input whose last axis is the lane."""


class Lanes(Memory, Protocol):
    """The operations that a kernel supplies to a lane program."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a per-lane value."""

    @property
    def lane_count(self) -> int:
        """The number of lanes in the batch, including padding."""

    def allocate_buffer(self, row_count: int, dtype: DTypeLike) -> Buffer:
        """Return an uninitialised [row_count, lane_count] output."""

    def store_lane_values(self, buffer: Buffer, row: Array, values: Array) -> Buffer:
        """Set `buffer[row, lane]` for each lane. `row` is the same for all lanes."""

    def allocate_counters(self, size: int, dtype: DTypeLike) -> Buffer:
        """Return a zeroed [size] output that all lanes share."""

    def increment_counters(self, counters: Buffer, index: Array) -> Buffer:
        """Increment `counters[index]` for each valid lane."""

    def create_hit_log(self, hit_format: HitFormat) -> HitLog: ...

    def stack_values(self, values: Iterable[ArrayLike]) -> Stack: ...

    def reduce_any(self, mask: Array) -> Array:
        """Return a loop condition: whether `mask` is true for any lane that shares this loop."""

    def run_loop[Carry](
        self,
        body: Callable[[Carry], Carry],
        carry: Carry,
        count: int,
        stop_fn: Callable[[Carry], Array] | None = None,
        check_interval: int = 1,
    ) -> Carry:
        """Apply `body` `count` times. A kernel may skip the remaining iterations of padding or `stop_fn` lanes.

        `check_interval` is the number of iterations that amortises one call of `stop_fn` over all lanes.
        """

    def apply_fusion_barrier(self, values: Array) -> Array:
        """Return `values`. On a CPU, stop XLA from fusing their producer with a gather, which is not vectorised."""


class Kernel(Protocol):
    """Executes lane programs. It is hashable, and a static argument of the programs that use it."""

    @property
    def name(self) -> str: ...

    @property
    def is_gpu(self) -> bool:
        """Whether the calling code should use its GPU code paths."""

    def launch_program[Inputs](
        self,
        program: Callable[[Lanes, Inputs], Any],
        inputs: Inputs,
        lane_count: int,
        valid_count: ArrayLike,
        job_id: Array | None = None,
    ) -> Any:
        """Return the pytree that `program` returns, with an array for each buffer and each per-lane value.

        `inputs` is a pytree with every traced value that `program` reads. Lanes from `valid_count` on are padding.
        Given a `job_id`, a kernel may stop, with an unspecified result, once that job is cancelled.
        """

    def order_hits(self, record: Array, hit_format: HitFormat, lane_count: int) -> Array:
        """Return [positions, lane_count] packed hits in order of time, from the record of an ordered `HitLog`."""


def gather_column(memory: Memory, array: AnyArray, rows: AnyArray) -> AnyArray:
    """Return `array[row, lane]` for each lane. A row that is out of bounds gives the last row."""
    return memory.gather_elements(array, rows.astype(np.uint32).clip(max=array.shape[0] - 1), memory.indices)


def get_index_dtype(max_value: int) -> type[np.unsignedinteger]:
    return np.uint32 if max_value < 2**32 else np.uint64
