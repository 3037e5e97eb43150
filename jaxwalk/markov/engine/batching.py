"""Choosing the number of walks per batch. Few distinct sizes let different jobs share a compiled program."""

import numpy as np

from jaxwalk.markov.engine.scan import pad_row_stride

# The bytes per lane for the random key, the start state and the temporaries of a step.
LANE_BYTES = 48
# The memory limit for a user-supplied `batch_size`, so that CPU arrays can use 32-bit indices.
MAX_BATCH_BYTES = 2**32

# A CPU batch is large enough to amortise the dispatch overhead, and small enough to fit in the cache.
CPU_STEPS_PER_BATCH, MIN_CPU_BATCH_SIZE, MAX_CPU_BATCH_SIZE, MAX_CPU_BATCH_BYTES = 2**22, 2**9, 2**16, 2**24
# If padding lanes would execute more steps than this, recompiling for a smaller batch size is faster.
MAX_PADDING_STEPS, SIMD_WIDTH = 2**26, 8
# With a batch size of 1, XLA keeps the loop state in registers. A small batch is faster only if its cache misses
# overlap: on long walks with a table larger than the L1 cache, or the L3 cache for two lanes that scatter.
MIN_VECTOR_BATCH_SIZE, MIN_LONG_WALK_STEPS, L1_CACHE_EDGES, L3_CACHE_EDGES = 16, 2**16, 2**12, 2**20

# A GPU batch has several times as many lanes as the device has threads. The next batch is queued while the host
# waits for the current one, and together they take at most half of the device's memory.
MAX_GPU_BATCH_SIZE, GPU_MEMORY_FRACTION, BATCHES_PER_GPU = 2**20, 0.5, 2


def limit_batch_size(requested: int, walk_count: int, bytes_per_walk: int) -> int:
    return max(min(requested, walk_count, MAX_BATCH_BYTES // (LANE_BYTES + bytes_per_walk)), 1)


def get_gpu_batch_capacity(memory_limit: int) -> int:
    """Return the bytes for one batch. One more batch than those queued is in memory while its `reduce_fn` runs."""
    return int(memory_limit * GPU_MEMORY_FRACTION) // (BATCHES_PER_GPU + 1)


def get_max_gpu_batch_size(memory_limit: int, bytes_per_walk: int) -> int:
    capacity = get_gpu_batch_capacity(memory_limit)
    return _floor_power_of_two(min(MAX_GPU_BATCH_SIZE, capacity // (LANE_BYTES + bytes_per_walk)))


def choose_gpu_batch_size(walk_count: int, device_count: int, memory_limit: int, bytes_per_walk: int) -> int:
    walks_per_device = -(-walk_count // device_count)
    return min(get_max_gpu_batch_size(memory_limit, bytes_per_walk), ceil_power_of_two(walks_per_device))


def choose_cpu_batch_size(
    walk_count: int, worker_count: int, steps: int, edge_count: int, bytes_per_walk: int, records_paths: bool
) -> int:
    """With `records_paths`, the loop has no scatter, and `MIN_CPU_BATCH_SIZE` overrides `MAX_CPU_BATCH_BYTES`."""
    walks_per_worker = walk_count // worker_count
    capacity = max(MAX_CPU_BATCH_BYTES // (LANE_BYTES + bytes_per_walk), MIN_CPU_BATCH_SIZE if records_paths else 0)
    preferred = int(np.clip(CPU_STEPS_PER_BATCH // (steps + 1), MIN_CPU_BATCH_SIZE, MAX_CPU_BATCH_SIZE))
    # Four batches per worker balance the load.
    balanced = max(walks_per_worker // 4, min(2 * walks_per_worker - 1, MIN_CPU_BATCH_SIZE))
    batch_size = _floor_power_of_two(min(preferred, capacity, balanced))
    if batch_size >= MIN_CPU_BATCH_SIZE:
        batch_size = pad_row_stride(batch_size)
    batch_size = _remove_padding(batch_size, walk_count, worker_count, steps)

    min_edge_count = L3_CACHE_EDGES if batch_size == 2 and not records_paths else L1_CACHE_EDGES
    is_latency_bound = steps >= MIN_LONG_WALK_STEPS and edge_count >= min_edge_count
    return batch_size if min(batch_size, walks_per_worker) >= MIN_VECTOR_BATCH_SIZE or is_latency_bound else 1


def _remove_padding(batch_size: int, walk_count: int, worker_count: int, steps: int) -> int:
    batch_count = worker_count * -(-walk_count // (worker_count * batch_size))
    if (batch_count * batch_size - walk_count) * steps <= MAX_PADDING_STEPS:
        return batch_size
    return min(batch_size, SIMD_WIDTH * -(-walk_count // (SIMD_WIDTH * batch_count)))


def ceil_power_of_two(value: int) -> int:
    return _floor_power_of_two(2 * value - 1)


def _floor_power_of_two(value: int) -> int:
    return 1 << (max(value, 1).bit_length() - 1)
