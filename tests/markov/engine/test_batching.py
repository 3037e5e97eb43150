import pytest

from jaxwalk.markov.engine import batching


@pytest.mark.parametrize("memory_limit", [2**30, 12 * 10**9, 64 * 10**9])
@pytest.mark.parametrize("bytes_per_walk", [0, 2700, 60_000, 10**7])
def test_gpu_batches_use_quarter_to_half_of_memory_limit(memory_limit, bytes_per_walk):
    batch_size = batching.get_max_gpu_batch_size(memory_limit, bytes_per_walk)
    used_bytes = (batching.BATCHES_PER_GPU + 1) * batch_size * (batching.LANE_BYTES + bytes_per_walk)
    assert used_bytes <= memory_limit / 2
    assert used_bytes > memory_limit / 4 or batch_size == batching.MAX_GPU_BATCH_SIZE
