"""First hits as a CUDA kernel with one thread per walk: the GPU baseline. Launching it needs CuPy.

It reads jaxwalk's table and draws the same bits, so both give the same walks. It covers a weighted chain with
32-bit state codes, one start, jumps through that start, and few enough targets for a bit set in registers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxwalk.markov.engine.tables import AliasTable, build_tables
from jaxwalk.markov.walk import Walk

BLOCK_SIZE, NO_HIT = 128, 65535
SOURCE = """
typedef unsigned long long u64;
const u64 GAMMA = 0x9E3779B97F4A7C15;
const int WORD_COUNT = (TARGET_COUNT + 31) / 32;

__device__ u64 mix64(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

extern "C" __global__ void record_first_hits(
    const unsigned* __restrict__ entries, unsigned short* __restrict__ hits,
    u64 start_code, u64 seed, u64 jump_threshold, u64 walk_count
) {
    u64 walk = (u64)blockIdx.x * blockDim.x + threadIdx.x;
    if (walk >= walk_count) return;
    for (int tag = 0; tag < TARGET_COUNT; tag++) hits[tag * walk_count + walk] = NO_HIT;
    u64 counter = mix64(mix64(seed + GAMMA) + (walk + 1) * GAMMA);
    unsigned code = start_code, visited[WORD_COUNT] = {};
    for (int time = 0; time <= STEPS; time++) {
        unsigned tag = code & ((1 << TAG_BITS) - 1), new_bits = 0;
        #pragma unroll
        for (int word = 0; word < WORD_COUNT; word++) {
            unsigned bit = tag >> 5 == word ? 1u << (tag & 31) : 0;
            new_bits |= bit & ~visited[word];
            visited[word] |= bit;
        }
        if (new_bits && tag < TARGET_COUNT) hits[tag * walk_count + walk] = time;

        u64 bits = mix64(counter += GAMMA);
        unsigned draw = bits, source = bits >> 32 < jump_threshold ? (unsigned)start_code : code;
        unsigned row = source >> TAG_BITS;
        unsigned index = (row >> DEGREE_BITS) * ROW_STRIDE + __umulhi(draw, row & ((1 << DEGREE_BITS) - 1));
        const unsigned* entry = entries + 3 * index;
        code = entry[1 + (draw >= entry[0])];
    }
}
"""


def get_defines(table: AliasTable, target_count: int, steps: int) -> tuple[str, ...]:
    layout, has_32_bit_codes = table.layout, table.entries.dtype == np.uint32 and table.row_descriptors is None
    if not has_32_bit_codes or not layout.is_weighted or steps >= NO_HIT or target_count > 255:
        raise ValueError("the CUDA baseline needs a weighted 32-bit table, steps < 65535 and at most 255 targets")
    defines = {
        "TARGET_COUNT": target_count,
        "STEPS": steps,
        "NO_HIT": NO_HIT,
        "TAG_BITS": layout.tag_bits,
        "DEGREE_BITS": layout.degree_bits,
        "ROW_STRIDE": layout.row_stride,
    }
    return tuple(f"-D{name}={value}" for name, value in defines.items())


def prepare_first_hits(walk: Walk, targets: np.ndarray, steps: int) -> Callable[[int, int], Any]:
    """Return a function of the seed and the walk count, which returns [targets, walks] times on the GPU."""
    import cupy

    table, starts = build_tables(walk, walk.resolve_targets(targets))
    kernel = cupy.RawKernel(SOURCE, "record_first_hits", get_defines(table, len(targets), steps))
    entries = cupy.asarray(table.entries)

    def record_first_hits(seed: int, walk_count: int) -> cupy.ndarray:
        hits = cupy.empty((len(targets), walk_count), np.uint16)
        scalars = map(np.uint64, (starts.start_codes[0], seed, round(walk.rho * 2**32), walk_count))
        kernel((-(-walk_count // BLOCK_SIZE),), (BLOCK_SIZE,), (entries, hits, *scalars))
        cupy.cuda.get_current_stream().synchronize()
        return hits

    return record_first_hits
