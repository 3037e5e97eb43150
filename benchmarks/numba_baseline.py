"""A conventional Numba loop on alias tables, in which each thread runs its walks sequentially.

It is tuned: an entry's three values are contiguous, indices are unsigned, the alias is chosen without a branch,
and uniform chains and walks without jumps get their own compiled loops. It draws the same random bits as
jaxwalk, so the two give the same walks, except that it
drops the fractional thresholds of rare edges.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from numba import uint64

import jaxwalk as jw
from jaxwalk.markov.engine.alias import build_alias_entries
from jaxwalk.markov.engine.random_bits import GAMMA, compute_walk_keys


@numba.njit(inline="always")
def mix64(counter):
    bits = (counter ^ (counter >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@numba.njit(inline="always")
def take_step(indptr, entries, state, cue, counter, jump_threshold, is_weighted, has_jumps):
    bits = mix64(counter)
    if has_jumps:
        state = cue if bits >> uint64(32) < jump_threshold else state
    draw, row_offset = bits & uint64(0xFFFFFFFF), uint64(indptr[state])
    entry = row_offset + (draw * (uint64(indptr[state + uint64(1)]) - row_offset) >> uint64(32))
    if is_weighted:
        entry = uint64(3) * entry + uint64(1) + uint64(draw >= entries[uint64(3) * entry])
    return uint64(entries[entry])


@cache
def build_kernel(is_weighted: bool, has_jumps: bool, keep_paths: bool) -> Callable:
    @numba.njit(parallel=True)
    def sample_walks(indptr, entries, target_indices, cue, keys, jump_threshold, steps, out):
        for walk in numba.prange(len(keys)):
            row, state, counter = out[walk], cue, keys[walk]
            if keep_paths:
                row[0] = cue
            else:
                row[:] = 0xFFFFFFFF
                row[target_indices[cue]] = 0
            for time in range(1, steps + 1):
                counter += GAMMA
                state = take_step(indptr, entries, state, cue, counter, jump_threshold, is_weighted, has_jumps)
                if keep_paths:
                    row[uint64(time)] = state
                else:
                    row[target_indices[state]] = min(row[target_indices[state]], np.uint32(time))

    return sample_walks


def prepare_runner(
    chain: jw.Chain, start: int, targets: np.ndarray | None, rho: float
) -> Callable[[int, int], np.ndarray]:
    """Return a function from (walks, steps) to first hits of `targets`, or to paths. The chain has no dead ends."""
    matrix, is_weighted = chain.matrix, not chain.is_uniform
    entries = build_alias_entries(matrix)[:, :3].ravel() if is_weighted else matrix.indices.astype(np.uint32)
    target_count = 0 if targets is None else len(targets)
    target_indices = np.full(chain.states, target_count, np.min_scalar_type(target_count))
    if targets is not None:
        target_indices[targets] = np.arange(target_count)
    tables = matrix.indptr.astype(np.uint32), entries, target_indices, np.uint64(start)
    sample_walks = build_kernel(is_weighted, rho > 0, targets is None)

    def run_walks(walks: int, steps: int) -> np.ndarray:
        out = np.empty((walks, steps + 1 if targets is None else target_count + 1), np.uint32)
        sample_walks(
            *tables,
            compute_walk_keys(np.zeros(1, np.uint64), np.arange(walks, dtype=np.uint64)),
            np.uint64(round(rho * 2**32)),
            steps,
            out,
        )
        return out.view(np.int32)[:, : target_count or None]

    return run_walks
