"""Sorting each lane's first hits by time, for the scan kernel. The fused kernel appends them in order."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.markov.engine.hits import HitFormat

# A bitmap has one bit per step. A uint32 block has 16 of them in its low half, and a prefix count in its high half.
BLOCK_BITS = 16
# Up to this many blocks per tag, ranking by bitmap is faster than XLA's sort on a CPU.
MAX_BLOCKS_PER_TAG = 4


def sort_hits(times: Array, hit_format: HitFormat, is_gpu: bool) -> Array:
    """Return [positions, lanes] packed hits in order of time, from [tags, lanes] times."""
    tag_count, lane_count = times.shape
    max_hits, padding = hit_format.max_hits, hit_format.padding

    def pack_valid_hits(tags: Array, times: Array) -> Array:
        return jnp.where(times <= hit_format.steps, hit_format.pack_hits(tags, times), padding)

    if is_gpu or hit_format.steps > BLOCK_BITS * MAX_BLOCKS_PER_TAG * tag_count or max_hits >= 2**BLOCK_BITS:
        return lax.sort(pack_valid_hits(jnp.arange(tag_count)[:, None], times).T, is_stable=False).T[:max_hits]

    # Row-wise processing fits in the cache, and compaction lets the later passes skip unvisited tags.
    def append_row(tag: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        hits, (compacted, lengths) = pack_valid_hits(tag, times[tag]), carry
        return _scatter_columns(compacted, lengths, hits), lengths + (hits < padding)

    empty = jnp.full((max_hits + 1, lane_count), padding)
    compacted, lengths = lax.fori_loop(0, tag_count, append_row, (empty, jnp.zeros(lane_count, np.int32)))
    return _sort_by_bitmap_rank(compacted, lengths.max(), empty, hit_format)


def _sort_by_bitmap_rank(hits: Array, row_count: Array, empty: Array, hit_format: HitFormat) -> Array:
    """Sort `hits[:row_count]` by column. A lane's times are distinct, so a rank is the count of lower set bits."""

    def locate_bit(row: Array) -> tuple[Array, Array]:
        time = (hits[row] >> hit_format.tag_bits).astype(np.uint32)
        return lax.div(time, np.uint32(BLOCK_BITS)), 1 << lax.rem(time, np.uint32(BLOCK_BITS))

    def set_bits(row: Array, bitmap: Array) -> Array:
        block_index, bit = locate_bit(row)
        return _scatter_columns(bitmap, block_index, jnp.where(hits[row] < hit_format.padding, bit, 0), lax.scatter_add)

    def add_prefix_count(count: Array, bits: Array) -> tuple[Array, Array]:
        return count + lax.population_count(bits), count << BLOCK_BITS | bits

    def scatter_row_by_rank(row: Array, ordered: Array) -> Array:
        block_index, bit = locate_bit(row)
        block = bitmap.ravel().take(_flatten_rows(block_index), mode="clip")
        return _scatter_columns(ordered, (block >> BLOCK_BITS) + lax.population_count(block & (bit - 1)), hits[row])

    block_count, lane_count = (hit_format.steps + 1) // BLOCK_BITS + 1, hits.shape[1]
    bitmap = lax.fori_loop(0, row_count, set_bits, jnp.zeros((block_count, lane_count), np.uint32))
    bitmap = lax.scan(add_prefix_count, jnp.zeros(lane_count, np.uint32), bitmap)[1]
    return lax.fori_loop(0, row_count, scatter_row_by_rank, empty)


def _flatten_rows(rows: Array) -> Array:
    return rows.astype(np.int32) * len(rows) + jnp.arange(len(rows), dtype=np.int32)


def _scatter_columns(array: Array, rows: Array, values: Array, scatter: Callable[..., Array] = lax.scatter) -> Array:
    """Set `array[rows[lane], lane]` to `values[lane]` for each lane."""
    dimensions = lax.ScatterDimensionNumbers((), (0,), (0,))
    indices = _flatten_rows(rows)[:, None]
    return scatter(array.ravel(), indices, values, dimensions, mode="promise_in_bounds").reshape(array.shape)
