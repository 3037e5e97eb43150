"""Alias tables for all rows of a matrix, in exact integer arithmetic.

A step uses one 32-bit draw. In a row of d edges, the draw selects entry `draw * d >> 32`. The entry yields its
primary state if the draw is below its threshold, and its alias state otherwise. Each edge is assigned an integer
number of the 2**32 draws, so its probability is accurate to about 2**-32 for any row length.

That resolution is insufficient for an edge probability below `MIN_32_BIT_PROBABILITY`. A matrix with such a *rare*
edge gets thresholds with 32 fractional bits. When the draw equals the integer part, 32 more random bits break the tie.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import sparse

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.engine.random_bits import MIN_32_BIT_PROBABILITY
from jaxwalk.threads import parallel_map

DRAW_COUNT = 2**32
EDGES_PER_CHUNK = 2**16
# The fractional bits of the prefix sums for a matrix with rare edges. A chunk's sums then stay below 2**62.
SUM_FRACTION_BITS = 12


def has_rare_edges(matrix: sparse.csr_array) -> bool:
    return bool(matrix.data.min(initial=1) < MIN_32_BIT_PROBABILITY)


def build_alias_entries(matrix: sparse.csr_array) -> np.ndarray:
    """Return [edges, 3]: threshold, primary state and alias state. Each row of `matrix` sums to 1 or is empty.

    If there are rare edges, a fourth column has the fractional part of the threshold.
    """
    is_precise = has_rare_edges(matrix)
    entries = np.empty((matrix.nnz, 3 + is_precise), np.uint32)
    row_offsets = matrix.indptr[np.diff(matrix.indptr, prepend=-1) > 0]
    chunk_rows = np.searchsorted(row_offsets, np.arange(0, matrix.nnz, EDGES_PER_CHUNK))

    def fill_chunk(rows: tuple[int, int]) -> None:
        indptr = row_offsets[rows[0] : rows[1] + 1].astype(np.int64)
        span = slice(indptr[0], indptr[-1])
        thresholds, alias_indices = _assign_sparse_aliases(matrix.data[span], indptr - indptr[0], is_precise)
        entries[span, 0], entries[span, 1] = thresholds >> 32, matrix.indices[span]
        entries[span, 2] = matrix.indices[span][alias_indices]
        if is_precise:
            entries[span, 3] = thresholds

    list(parallel_map(fill_chunk, pairwise(np.unique([*chunk_rows, len(row_offsets) - 1]))))
    return entries


def _assign_sparse_aliases(
    probabilities: np.ndarray, indptr: np.ndarray, is_precise: bool
) -> tuple[np.ndarray, np.ndarray]:
    degrees, row_offsets = np.diff(indptr), indptr[:-1]
    cumulative = np.cumsum(probabilities)
    cumulative -= np.repeat(np.append(0, cumulative[row_offsets[1:] - 1]), degrees)
    cumulative /= np.repeat(cumulative[indptr[1:] - 1], degrees)
    columns = np.arange(len(probabilities)) - np.repeat(row_offsets, degrees)
    return assign_aliases(probabilities, cumulative, columns, np.repeat(degrees, degrees), is_precise, np.searchsorted)


def assign_aliases(
    probabilities: AnyArray,
    cumulative: AnyArray,
    columns: AnyArray,
    degrees: AnyArray,
    is_precise: bool,
    search_sorted: Callable[..., AnyArray],
) -> tuple[AnyArray, AnyArray]:
    """Return thresholds in units of 2**-64 and alias indices, by the sweep of Hübschle-Schneider & Sanders (2019).

    Each argument is a NumPy or JAX array with an element per entry, for one or more consecutive rows: its probability,
    the cumulative probability in its row, its index in the row, and the row's degree. A row may be padded with zeros.
    """
    xp, fraction_bits = probabilities.__array_namespace__(), SUM_FRACTION_BITS if is_precise else 0

    def compute_widths(upper_bounds: AnyArray) -> AnyArray:
        return upper_bounds - xp.where(columns == 0, 0, xp.roll(upper_bounds, 1))

    edge_mass = compute_widths(xp.rint(cumulative * (DRAW_COUNT << fraction_bits)).astype(np.int64))
    entry_bounds = (xp.minimum(columns + 1, degrees) * DRAW_COUNT + degrees - 1) // degrees
    entry_widths = compute_widths(entry_bounds)
    surplus = edge_mass - (entry_widths << fraction_bits)

    # A light entry takes its deficit from the first heavy entry with surplus left. A heavy entry that has given more
    # than its surplus takes the difference from the next one. The two sums are equal at the end of each row.
    is_light, deficit = surplus < 0, xp.maximum(-surplus, 0)
    total_deficit, total_surplus = xp.cumsum(deficit), xp.cumsum(xp.maximum(surplus, 0))
    excess = total_deficit[search_sorted(total_deficit, total_surplus)] - total_surplus
    alias_mass = deficit + excess * (surplus > 0)
    donors = search_sorted(
        total_surplus, total_surplus + is_light * (total_deficit - deficit - total_surplus), side="right"
    )
    alias_indices = xp.where(alias_mass > 0, donors, xp.arange(len(surplus)))
    # Only an entry that is its own alias has a threshold of 2**32, and its threshold has no effect.
    thresholds = xp.minimum((entry_bounds << fraction_bits) - alias_mass, (DRAW_COUNT << fraction_bits) - 1)
    thresholds = thresholds.astype(np.uint64) << 32 - fraction_bits
    if not is_precise:
        return thresholds, alias_indices
    # A light edge occupies only its own entry, so its threshold is computed without the prefix sums' error.
    masses = (xp.where(is_light, probabilities, 0) * 2.0**64).round().astype(np.uint64)
    masses = xp.minimum(masses, (entry_widths.astype(np.uint64) << 32) - 1)
    lower_bounds = (entry_bounds - entry_widths).astype(np.uint64) << 32
    return xp.where(is_light, lower_bounds + masses, thresholds), alias_indices
