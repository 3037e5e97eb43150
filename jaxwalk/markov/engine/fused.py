"""The fused kernel: one launch runs a whole lane program, with one thread per lane and its state in registers.

The program is traced with scalars. A `Backend` supplies the loads, the stores and the launch.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct, lax
from jax.typing import ArrayLike, DTypeLike

from jaxwalk.markov.engine import emulator
from jaxwalk.markov.engine.bitset_log import BitSetLog
from jaxwalk.markov.engine.hits import HitFormat, view_as_signed
from jaxwalk.markov.engine.kernel import Lanes, get_index_dtype
from jaxwalk.markov.jax_config import config_context
from jaxwalk.markov.sharding import get_varying_axes, mark_varying

# Atomic additions to one address are serialised, so counters are replicated up to this total size.
MAX_REPLICATED_COUNTERS = 2**20

type Ref = Any
# Called with a thread's index, and the refs of the inputs, the counters and the outputs.
type ThreadBody = Callable[[Array, Sequence[Ref], Sequence[Ref], Sequence[Ref]], None]
# The results of a launch: the counter arrays and the output arrays.
type Results = tuple[Sequence[Array], Sequence[Array]]


class Backend(Protocol):
    """Implemented by the modules `mosaic` and `emulator`."""

    def load_element(self, ref: Ref, indices: Sequence[Array]) -> Array: ...

    def store_element(self, ref: Ref, indices: Sequence[Array], value: Array, mask: Array) -> None: ...

    def add_atomically(self, ref: Ref, index: Array, value: Array) -> None: ...

    def run_threads(
        self,
        body: ThreadBody,
        thread_count: int,
        inputs: Sequence[Array],
        counter_types: Sequence[ShapeDtypeStruct],
        output_types: Sequence[ShapeDtypeStruct],
    ) -> Results:
        """Call `body` once for each thread. Counters start at zero, and outputs are uninitialised."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class Handle:
    """A `Buffer`: the index of a ref. It is a static pytree node, so it adds nothing to a loop carry."""

    index: int
    replica_count: int | None = None  # None for a per-lane output


class _Allocations(NamedTuple):
    counters: list[ShapeDtypeStruct]
    outputs: list[ShapeDtypeStruct]


@dataclass(frozen=True)
class FusedKernel:
    backend: Backend
    name = "fused"
    is_gpu = True

    def launch_program[Inputs](
        self,
        program: Callable[[Lanes, Inputs], Any],
        inputs: Inputs,
        lane_count: int,
        valid_count: ArrayLike,
        job_id: Array | None = None,
    ) -> Any:
        leaves, input_structure = jax.tree.flatten((inputs, valid_count))
        allocations, result_types = _infer_outputs(program, inputs, lane_count)
        value_types, result_structure = jax.tree.flatten(result_types)
        is_scalar, buffer_count = [jnp.ndim(leaf) == 0 for leaf in leaves], len(allocations.outputs)

        def run_thread(
            index: Array, input_refs: Sequence[Ref], counters: Sequence[Ref], outputs: Sequence[Ref]
        ) -> None:
            loaded = [
                self.backend.load_element(ref, [jnp.uint32(0)]) if scalar else ref
                for ref, scalar in zip(input_refs, is_scalar, strict=True)
            ]
            inputs, valid_count = jax.tree.unflatten(input_structure, loaded)
            thread = Thread(self.backend, index, index < valid_count, lane_count, list(counters), list(outputs))
            for ref, value in zip(outputs[buffer_count:], jax.tree.leaves(program(thread, inputs)), strict=True):
                self.backend.store_element(ref, [index], value, jnp.bool(True))

        output_types = [*allocations.outputs, *(ShapeDtypeStruct((lane_count,), value.dtype) for value in value_types)]
        arrays = [jnp.atleast_1d(leaf) for leaf in leaves]
        results = _run_threads(self.backend, run_thread, lane_count, arrays, allocations.counters, output_types)
        counters, outputs = mark_varying(results, get_varying_axes(leaves))

        def resolve_handle(leaf: Array | Handle) -> Array:
            if not isinstance(leaf, Handle):
                return leaf
            if leaf.replica_count is None:
                return outputs[leaf.index]
            replicas = counters[leaf.index].reshape(-1, leaf.replica_count)
            return replicas.sum(axis=1, dtype=replicas.dtype)

        result = jax.tree.unflatten(result_structure, outputs[buffer_count:])
        return jax.tree.map(resolve_handle, result, is_leaf=lambda leaf: isinstance(leaf, Handle))

    def order_hits(self, record: Array, hit_format: HitFormat, lane_count: int) -> Array:
        return record


def _run_threads(
    backend: Backend,
    body: ThreadBody,
    thread_count: int,
    inputs: Sequence[Array],
    counter_types: Sequence[ShapeDtypeStruct],
    output_types: Sequence[ShapeDtypeStruct],
) -> Results:
    """`Backend.run_threads` with a `vmap` rule that multiplies the thread count.

    Pallas's own rule adds a grid axis, which CUDA limits to 65,535, and traces `body` without 64-bit types.
    """

    @jax.custom_batching.custom_vmap
    def launch_threads(*inputs: Array) -> Results:
        if not thread_count:  # CUDA cannot launch an empty grid
            return jax.tree.map(jnp.zeros_like, (counter_types, output_types))
        return backend.run_threads(body, thread_count, inputs, counter_types, output_types)

    @launch_threads.def_vmap
    def launch_batched_threads(axis_size: int, is_batched: list[bool], *inputs: Array) -> tuple[Results, Any]:
        def run_batched_thread(
            index: Array, inputs: Sequence[Ref], counters: Sequence[Ref], outputs: Sequence[Ref]
        ) -> None:
            divisor = jnp.asarray(thread_count, index.dtype)
            element, index = lax.div(index, divisor), lax.rem(index, divisor).astype(get_index_dtype(thread_count))
            inputs = [ref.at[element] if flag else ref for ref, flag in zip(inputs, is_batched, strict=True)]
            body(index, inputs, [ref.at[element] for ref in counters], [ref.at[element] for ref in outputs])

        types = jax.tree.map(lambda leaf: leaf.update(shape=(axis_size, *leaf.shape)), (counter_types, output_types))
        with config_context():
            results = _run_threads(backend, run_batched_thread, axis_size * thread_count, inputs, *types)
        return results, jax.tree.map(lambda _: True, results)

    return launch_threads(*inputs)


def _infer_outputs[Inputs](
    program: Callable[[Lanes, Inputs], Any], inputs: Inputs, lane_count: int
) -> tuple[_Allocations, Any]:
    """Trace `program` for its allocations and the types of its results, which a launch needs in advance."""
    allocations = _Allocations([], [])

    def trace_program(inputs: Inputs) -> Any:
        return program(Thread(emulator, jnp.uint32(0), jnp.bool(True), lane_count, [], [], allocations), inputs)

    input_types = jax.tree.map(lambda leaf: ShapeDtypeStruct(jnp.shape(leaf), jnp.result_type(leaf)), inputs)
    return allocations, jax.eval_shape(trace_program, input_types)


@dataclass(frozen=True)
class Thread:
    """Implements `Lanes` for a single lane. Each allocation takes the next ref, and creates it if there is none."""

    backend: Backend
    indices: Array
    is_valid: Array
    lane_count: int
    counter_refs: list[Ref]
    output_refs: list[Ref]
    allocations: _Allocations = field(default_factory=lambda: _Allocations([], []))
    shape = ()

    def gather_elements(self, array: Ref | Handle, *indices: ArrayLike) -> Array:
        ref = self.output_refs[array.index] if isinstance(array, Handle) else array
        return self.backend.load_element(ref, [_convert_index(index) for index in indices])

    def load_lane_values(self, array: Ref) -> Array:
        return self.gather_elements(array, self.indices)

    def allocate_buffer(self, row_count: int, dtype: DTypeLike) -> Handle:
        output_type = ShapeDtypeStruct((row_count, self.lane_count), dtype)
        return Handle(_register_allocation(output_type, self.allocations.outputs, self.output_refs))

    def allocate_filled_buffer(self, row_count: int, value: np.generic) -> Handle:
        buffer = self.allocate_buffer(row_count, value.dtype)
        # Mosaic cannot lower a uint64 literal of 2**63 or more.
        fill = lax.bitcast_convert_type(view_as_signed(value), value.dtype)
        return _run_counted_loop(
            lambda row, buffer: self.store_lane_values(buffer, row, fill), buffer, np.uint32(row_count)
        )

    def store_lane_values(self, buffer: Handle, row: ArrayLike, values: Array, mask: ArrayLike = True) -> Handle:
        self.backend.store_element(
            self.output_refs[buffer.index], [_convert_index(row), self.indices], values, jnp.bool(mask)
        )
        return buffer

    def allocate_counters(self, size: int, dtype: DTypeLike) -> Handle:
        replica_count = 1 << max(min(MAX_REPLICATED_COUNTERS // size, self.lane_count).bit_length() - 1, 0)
        counter_type = ShapeDtypeStruct((size * replica_count,), dtype)
        return Handle(_register_allocation(counter_type, self.allocations.counters, self.counter_refs), replica_count)

    def increment_counters(self, counters: Handle, index: Array) -> Handle:
        ref, replica_count = self.counter_refs[counters.index], counters.replica_count or 1
        replica_index = _convert_index(index) * replica_count + (self.indices & (replica_count - 1))
        self.backend.add_atomically(ref, replica_index, self.is_valid.astype(ref.dtype))
        return counters

    def create_hit_log(self, hit_format: HitFormat) -> BitSetLog:
        return BitSetLog.from_format(self, hit_format)

    def stack_values(self, values: Iterable[ArrayLike]) -> tuple[Array, ...]:
        return tuple(map(jnp.asarray, values))

    def reduce_any(self, mask: Array) -> Array:
        return mask

    def run_loop[Carry](
        self,
        body: Callable[[Carry], Carry],
        carry: Carry,
        count: int,
        stop_fn: Callable[[Carry], Array] | None = None,
        check_interval: int = 1,
    ) -> Carry:
        dtype = get_index_dtype(count)
        return _run_counted_loop(
            lambda _, carry: body(carry), carry, jnp.where(self.is_valid, dtype(count), 0), stop_fn
        )

    def apply_fusion_barrier(self, values: Array) -> Array:
        return values


def _run_counted_loop[Carry](
    body: Callable[[Array, Carry], Carry], carry: Carry, limit: Any, stop_fn: Callable[[Carry], Array] | None = None
) -> Carry:
    def should_continue(state: tuple[Array, Carry]) -> Array:
        return state[0] < limit if stop_fn is None else (state[0] < limit) & ~stop_fn(state[1])

    state = mark_varying((jnp.zeros_like(limit), carry), get_varying_axes(limit))
    return lax.while_loop(should_continue, lambda state: (state[0] + 1, body(*state)), state)[1]


def _register_allocation(array_type: ShapeDtypeStruct, allocated: list[ShapeDtypeStruct], refs: list[Ref]) -> int:
    allocated.append(array_type)
    if len(refs) < len(allocated):
        refs.append(jax.new_ref(jnp.zeros_like(array_type)))
    return len(allocated) - 1


def _convert_index(index: ArrayLike) -> Array:
    """Cast `index` to uint32, unless it is uint64."""
    index = jnp.asarray(index)
    return index if index.dtype == np.uint64 else index.astype(np.uint32)
