"""A backend for the fused kernel that compiles it for an H100, and executes the PTX on the CPU."""

import re
from functools import partial

import jax
import numpy as np
from cuda_compiler import compile_for_gpu
from jax import lax

from jaxwalk.errors import is_traced
from jaxwalk.markov.engine import mosaic
from jaxwalk.markov.jax_config import eager_context

# The comparisons of f64 values that are true for NaN, and their complement `num`.
FLOAT_COMPARISONS = {
    "leu": "!({0} > {1})",
    "geu": "!({0} < {1})",
    "ltu": "!({0} >= {1})",
    "gtu": "!({0} <= {1})",
    "nan": "__builtin_isunordered({0}, {1})",
    "num": "!__builtin_isunordered({0}, {1})",
}


class PtxBackend:
    """`ptx_runner` is a module whose `run_ptx(ptx, buffers, block_count, block_size)` interprets a kernel."""

    load_element, store_element, add_atomically = map(
        staticmethod, (mosaic.load_element, mosaic.store_element, mosaic.add_atomically)
    )

    def __init__(self, ptx_runner):
        self.ptx_runner, self.kernel_count = ptx_runner, 0

    def run_threads(self, body, thread_count, inputs, counter_types, output_types):
        def launch_threads(*inputs):
            return mosaic.run_threads(body, thread_count, inputs, counter_types, output_types)

        with eager_context():
            program = compile_for_gpu(launch_threads, *inputs)
        [ptx], [pass_log] = program.get_dumps(".ptx"), program.get_dumps(".mlir-passes.log")
        parameter_order, result_types = parse_parameter_order(pass_log), [*counter_types, *output_types]
        self.kernel_count += 1

        def execute_ptx(*inputs):
            results = [np.zeros(array_type.shape, array_type.dtype) for array_type in result_types]
            buffers = [*map(np.ascontiguousarray, inputs), *results]
            block_count = -(-thread_count // mosaic.BLOCK_SIZE)
            self.ptx_runner.run_ptx(ptx, [buffers[index] for index in parameter_order], block_count, mosaic.BLOCK_SIZE)
            return results

        results = (
            call_on_host(execute_ptx, result_types, inputs) if any(map(is_traced, inputs)) else execute_ptx(*inputs)
        )
        return results[: len(counter_types)], results[len(counter_types) :]


def call_on_host(function, result_types, inputs):
    """The arrays are passed as uint8 views, because a callback's thread would truncate 64-bit types."""

    def view_as_bytes(array):
        return array.astype(np.uint8) if array.dtype == bool else lax.bitcast_convert_type(array, np.uint8)

    def view_as_type(array_type, data):
        return data.astype(bool) if array_type.dtype == bool else lax.bitcast_convert_type(data, array_type.dtype)

    byte_types = [jax.eval_shape(view_as_bytes, array_type) for array_type in result_types]

    def call_with_bytes(*inputs):
        results = zip(function(*inputs), byte_types, strict=True)
        return [result.view(np.uint8).reshape(byte_type.shape) for result, byte_type in results]

    call = partial(jax.pure_callback, call_with_bytes, byte_types)
    return list(map(view_as_type, result_types, call(*map(view_as_bytes, inputs))))


def parse_parameter_order(pass_log):
    """Return the buffer index of each PTX parameter, from the host function that launches the kernel."""
    host = pass_log[pass_log.index("IR Dump Before SCFToControlFlowPass") :].partition("return")[0]
    offsets = dict(re.findall(r"(%\w+) = llvm.getelementptr %\w+\[(\d+)\]", host))
    buffer_indices = {
        name: int(offsets.get(address, 0)) for name, address in re.findall(r"(%\w+) = llvm.load (%\w+)", host)
    }
    return [buffer_indices[name] for name in re.findall(r"%\w+", re.search(r" args\((.*?)\)", host)[1])]


def translate_instruction(translate_basic, translate_operand, opcode, operands):
    """Translate a PTX instruction to C, including the forms that the runner lacks."""
    name, *modifiers = opcode.split(".")
    if name == "setp" and len(operands) == 4:
        comparison, combination, dtype = modifiers
        target, other = translate_operand(operands[0]), translate_operand(operands[3])
        compare = translate_instruction(translate_basic, translate_operand, f"setp.{comparison}.{dtype}", operands[:3])
        return f"{{ u64 other = {other}; {compare} {target} {'&' if combination == 'and' else '|'}= other; }}"
    if name == "setp" and modifiers[0] in FLOAT_COMPARISONS:
        target, *sources = map(translate_operand, operands)
        return f"{target} = {FLOAT_COMPARISONS[modifiers[0]].format(*(f'GET(f64, {bits})' for bits in sources))};"
    if opcode == "mov.b64" and "{" in operands[0]:
        halves = zip(operands[0].strip("{}").split(","), (0, 32), strict=True)
        source = translate_operand(operands[1])
        return "".join(
            f"{translate_operand(half)} = (u32)({source} >> {shift});" for half, shift in halves if half != "_"
        )
    if opcode == "mov.b64" and "{" in operands[1]:
        target, low, high = map(translate_operand, (operands[0], *operands[1].strip("{}").split(",")))
        return f"{target} = (u32){low} | (u64){high} << 32;"
    if opcode == "fma.rn.f64":
        target, *sources = map(translate_operand, operands)
        return "SET(f64, {}, GET(f64, {}) * GET(f64, {}) + GET(f64, {}))".format(target, *sources)
    return translate_basic(opcode, operands)
