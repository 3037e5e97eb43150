"""An interleaved Numba baseline: each thread advances a block of walks together, one step at a time.

LLVM then vectorises the generator, and the processor overlaps the walks' loads. A state's row, degree and target
share one integer, of 32 bits where they fit and of 64 elsewhere. It draws jaxwalk's bits, so it gives the same walks.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from numba import uint32, uint64
from numba_baseline import mix64

import jaxwalk as jw
from jaxwalk.markov.engine.alias import build_alias_entries
from jaxwalk.markov.engine.random_bits import GAMMA, compute_walk_keys
from jaxwalk.threads import get_core_count

BLOCK_SIZE = 64


@cache
def build_kernel(
    is_weighted: bool, has_jumps: bool, keep_paths: bool, tag_bits: int, degree_bits: int, block_size: int
) -> Callable:
    tag_mask, degree_mask = np.uint64(2**tag_bits - 1), np.uint64(2**degree_bits - 1)
    degree_shift, row_shift = np.uint64(tag_bits), np.uint64(tag_bits + degree_bits)

    @numba.njit(parallel=True)
    def sample_walks(entries, cue, keys, jump_threshold, steps, no_hit, out):
        for block_index in numba.prange(len(keys) // block_size):
            block_output, counters = (
                out[block_index * block_size : (block_index + 1) * block_size],
                keys[block_index * block_size : (block_index + 1) * block_size].copy(),
            )
            state_codes, entry_indices, draws = (
                np.full(block_size, cue, entries.dtype),
                np.empty(block_size, np.uint32),
                np.empty(block_size, np.uint32),
            )
            if keep_paths:
                block_output[:, 0] = cue & tag_mask
            else:
                block_output[:] = no_hit
                block_output[:, cue & tag_mask] = 0
            for time in range(1, steps + 1):
                for lane in range(block_size):
                    counters[lane] += GAMMA
                    bits = mix64(counters[lane])
                    state_code = (
                        uint64(cue) if has_jumps and bits >> uint64(32) < jump_threshold else uint64(state_codes[lane])
                    )
                    draws[lane] = uint32(bits)
                    column = uint64(uint32(bits)) * (state_code >> degree_shift & degree_mask) >> uint64(32)
                    entry_indices[lane] = ((state_code >> row_shift) + column) * uint64(4 if is_weighted else 1)
                for lane in range(block_size):
                    entry = uint64(entry_indices[lane])
                    state_codes[lane] = entries[
                        entry + uint64(1) + uint64(draws[lane] >= entries[entry]) if is_weighted else entry
                    ]
                    tag = uint64(state_codes[lane]) & tag_mask
                    if keep_paths:
                        block_output[lane, uint64(time)] = tag
                    else:
                        block_output[lane, tag] = min(block_output[lane, tag], out.dtype.type(time))

    return sample_walks


def prepare_runner(
    chain: jw.Chain, start: int, targets: np.ndarray | None, rho: float
) -> Callable[[int, int], np.ndarray]:
    """Return a function from (walks, steps) to first hits of `targets`, or to paths. The chain has no dead ends."""
    matrix, is_weighted, tags = chain.matrix, not chain.is_uniform, np.arange(chain.states)
    if targets is not None:
        tags[:] = len(targets)
        tags[targets] = np.arange(len(targets))
    degree = np.diff(matrix.indptr)
    tag_bits, degree_bits = int(tags.max()).bit_length(), int(degree.max()).bit_length()
    state_codes = (matrix.indptr[:-1].astype(np.int64) << degree_bits | degree) << tag_bits | tags
    state_codes = state_codes.astype(np.promote_types(np.min_scalar_type(state_codes.max()), np.uint32))
    entries = state_codes[matrix.indices]
    if is_weighted:  # pad each entry from 3 to 4 elements, so that none crosses a cache line
        threshold, _, alias = build_alias_entries(matrix)[:, :3].T
        entries = np.column_stack([threshold.astype(state_codes.dtype), entries, state_codes[alias], entries]).ravel()

    def run_walks(walks: int, steps: int) -> np.ndarray:
        block_size = min(BLOCK_SIZE, max(walks // get_core_count(), 1))
        lanes = -(-walks // block_size) * block_size
        dtype = np.dtype(np.uint32 if targets is None or steps >= 2**15 else np.uint16)
        out = np.empty((lanes, steps + 1 if targets is None else len(targets) + 1), dtype)
        keys = compute_walk_keys(np.zeros(1, np.uint64), np.arange(lanes, dtype=np.uint64))
        sample_walks = build_kernel(is_weighted, rho > 0, targets is None, tag_bits, degree_bits, block_size)
        sample_walks(entries, state_codes[start], keys, np.uint64(round(rho * 2**32)), steps, np.iinfo(dtype).max, out)
        return out.view(f"i{dtype.itemsize}")[:walks, : None if targets is None else len(targets)]

    return run_walks
