"""The fused kernel's GPU backend, and the only module that uses Pallas Mosaic GPU, whose API is unstable.

Mosaic keeps a scalar in one register of every thread, and compiles scalar code and loops as ordinary SIMT code.
Pallas has no per-thread index, load or store, so each is a few MLIR operations here. Nothing in a lane program
communicates between threads, so they may diverge.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct, lax
from jax.experimental import pallas as pl
from jax.experimental.mosaic import gpu as mgpu
from jax.experimental.pallas import mosaic_gpu as plgpu
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import arith, gpu, llvm, memref

from jaxwalk.markov.engine.kernel import get_index_dtype

BLOCK_SIZE = 128  # one warpgroup
SCALAR = plgpu.Layout.WG_SPLAT(())
READ_WRITE = plgpu.RefType()
# JAX 0.12 rejects a writable reference to an input, and JAX 0.11 has no read-only `RefType`.
READ_ONLY = plgpu.RefType(write=False) if jax.__version_info__ >= (0, 12) else READ_WRITE
# Pallas's barriers would deadlock threads that diverge, and shared memory would reduce the L1 cache.
COMPILER_PARAMS = plgpu.CompilerParams(
    lowering_semantics=plgpu.LoweringSemantics.Lane, unsafe_no_auto_barriers=True, reduction_scratch_bytes=0
)


def load_element(ref: Any, indices: Sequence[Array]) -> Array:
    dtype = ref.dtype

    @plgpu.inline_mgpu(arg_types=(READ_ONLY, *[SCALAR] * len(indices)), return_type=_get_scalar_type(dtype))
    def emit_load(_: object, ref: ir.Value, *indices: mgpu.FragmentedArray) -> mgpu.FragmentedArray:
        return _wrap_register(memref.load(ref, list(map(_cast_to_index, indices))), dtype)

    return emit_load(ref, *indices)


def store_element(ref: Any, indices: Sequence[Array], value: Array, mask: Array) -> None:
    @plgpu.inline_mgpu(arg_types=(READ_WRITE, *[SCALAR] * (2 + len(indices))))
    def emit_store(_: object, ref: ir.Value, value: Any, mask: Any, *indices: mgpu.FragmentedArray) -> None:
        with mgpu.when(_get_register(mask)):
            memref.store(_get_register(value), ref, list(map(_cast_to_index, indices)))

    emit_store(ref, value, mask, *indices)


def add_atomically(ref: Any, index: Array, value: Array) -> None:
    """`memref.atomic_rmw` would add memory fences, so this is PTX's relaxed reduction."""
    bits, constraint = (32, "r") if ref.dtype == np.uint32 else (64, "l")

    @plgpu.inline_mgpu(arg_types=(READ_WRITE, SCALAR, SCALAR))
    def emit_reduction(_: object, ref: ir.Value, index: Any, value: Any) -> None:
        address = mgpu.utils.getelementptr(mgpu.utils.memref_ptr(ref), [_get_register(index)], value.mlir_dtype)
        instruction = f"red.global.add.u{bits} [$0], $1;"
        llvm.inline_asm(None, [address, _get_register(value)], instruction, f"l,{constraint}", has_side_effects=True)

    emit_reduction(ref, index, value)


def run_threads(
    body: Callable[..., None],
    thread_count: int,
    inputs: Sequence[Array],
    counter_types: Sequence[ShapeDtypeStruct],
    output_types: Sequence[ShapeDtypeStruct],
) -> tuple[Sequence[Array], Sequence[Array]]:
    input_count, counter_count = len(inputs), len(counter_types)
    index_dtype = get_index_dtype(thread_count + BLOCK_SIZE)

    def run_lanes(*refs: Any) -> None:
        index = lax.axis_index("block").astype(index_dtype) * BLOCK_SIZE + _get_thread_index()
        input_refs, other_refs = refs[:input_count], refs[input_count:]
        pl.when(index < index_dtype(thread_count))(
            lambda: body(index, input_refs, other_refs[:counter_count], other_refs[counter_count:])
        )

    counters = [jax.new_ref(jnp.zeros_like(array_type)) for array_type in counter_types]
    outputs = plgpu.kernel(
        run_lanes,
        out_type=tuple(output_types),
        grid=(pl.cdiv(thread_count, BLOCK_SIZE),),
        grid_names=("block",),
        compiler_params=COMPILER_PARAMS,
    )(*inputs, *counters)
    return [jax.freeze(ref) for ref in counters], list(outputs)


def _get_thread_index() -> Array:
    @plgpu.inline_mgpu(return_type=_get_scalar_type(np.uint32))
    def emit_thread_id(_: object) -> mgpu.FragmentedArray:
        thread_id = arith.index_castui(ir.IntegerType.get_signless(32), gpu.thread_id(gpu.Dimension.x))
        return _wrap_register(thread_id, np.uint32)

    return emit_thread_id()


def _get_scalar_type(dtype: Any) -> plgpu.ShapeDtypeStruct:
    return plgpu.ShapeDtypeStruct((), dtype, layout=SCALAR)


def _wrap_register(register: ir.Value, dtype: Any) -> mgpu.FragmentedArray:
    return mgpu.FragmentedArray.splat(register, (), is_signed=mgpu.utils.is_signed(dtype))


def _get_register(scalar: mgpu.FragmentedArray) -> ir.Value:
    return scalar.registers.item()


def _cast_to_index(scalar: mgpu.FragmentedArray) -> ir.Value:
    return arith.index_castui(ir.IndexType.get(), _get_register(scalar))
