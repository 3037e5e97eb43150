"""Dispatching the walks of a batch of chains. A job is a chunk of the chains and a batch of the walks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxwalk.errors import require_memory
from jaxwalk.markov.dense_walk import DenseWalk
from jaxwalk.markov.engine import batching
from jaxwalk.markov.engine.compilation import get_jitted
from jaxwalk.markov.engine.dense_tables import (
    BYTES_PER_ENTRY,
    MIN_SEQUENTIAL_LANES,
    build_dense_tables,
    count_entries,
    map_chains,
)
from jaxwalk.markov.engine.devices import get_memory_limit
from jaxwalk.markov.engine.recorders import Recorder
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.streaming import BaseEngine
from jaxwalk.markov.engine.tables import PortableTables
from jaxwalk.markov.jax_config import eager_context
from jaxwalk.markov.targets import Targets

# On a CPU: the most lanes per chain, so that they stay in the cache, and the most steps and bytes of one job.
MAX_CPU_LANES, MAX_CPU_JOB_STEPS, MAX_CPU_JOB_BYTES = 2**11, 2**24, 2**25


class DenseEngine(BaseEngine[DenseWalk]):
    """Runs the walks with the given indices on every chain of a batch."""

    def stream_records[Result](
        self,
        recorder: Recorder,
        targets: Targets | None,
        chain_fields: Mapping[str, Any],
        reduce_fn: Callable[[slice, range, np.ndarray], Result],
    ) -> Iterator[Result]:
        chain_count, matrices = self.walk.chain_count, self.walk.flat_matrices
        table_bytes = BYTES_PER_ENTRY * count_entries(self.walk)
        require_memory(table_bytes, "the sampling table", "use a sparse Chain, or a shorter schedule")
        lane_count = self.choose_lane_count(recorder)
        chunk_size = self._choose_chunk_size(recorder, lane_count, table_bytes)
        program = get_jitted(record_chains, self.platform)

        def prepare_chunk(first_chain: int) -> tuple[Any, Any]:
            # The last chunk repeats its last chain, so that all chunks share a compiled program.
            indices = np.arange(first_chain, first_chain + chunk_size).clip(max=chain_count - 1)
            inputs = self.walk.rules, *jax.tree.map(lambda leaf: leaf[indices], (matrices, dict(chain_fields)))
            with eager_context():
                rules, chunk, fields = jax.device_put(inputs, self.devices[0])
                return build_dense_tables(rules, chunk, targets), fields

        def generate_jobs() -> Iterator[tuple[int, int, Any]]:
            for first_chain in range(0, chain_count, chunk_size):
                # A worker builds the chunk's tables, and its later batches reuse them.
                get_inputs = cache(partial(prepare_chunk, first_chain))
                yield from (
                    (first_chain, offset, get_inputs) for offset in range(0, len(self.walk_indices), lane_count)
                )

        def run_job(job: tuple[int, tuple[int, int, Any]]) -> Result:
            job_index, (first_chain, offset, get_inputs) = job
            batch = self.create_batch(offset, lane_count)
            # A poll under `vmap` would run at every check, for every chain.
            is_polled = chunk_size == 1 or lane_count >= MIN_SEQUENTIAL_LANES
            with eager_context():
                tables, fields = jax.device_put(get_inputs(), self.devices[job_index % len(self.devices)])
            record = program(tables, self.add_polling(batch, recorder) if is_polled else batch, recorder, fields)
            chains = slice(first_chain, min(first_chain + chunk_size, chain_count))
            return reduce_fn(chains, batch.walk_indices, np.asarray(record)[: chains.stop - chains.start])

        return self.map_jobs(run_job, enumerate(generate_jobs()), lane_count * chunk_size)

    def choose_lane_count(self, recorder: Recorder) -> int:
        """Return the walks per batch. With many chains they are split evenly, so that no lane is padding."""
        steps, walk_count = int(recorder.steps), len(self.walk_indices)
        if self.walk.chain_count < self.worker_count or self.batch_size:
            return self.choose_batch_size(steps, recorder.bytes_per_walk)
        capacity = min(self._max_lanes, self._max_job_bytes // (batching.LANE_BYTES + recorder.bytes_per_walk))
        return -(-walk_count // -(-walk_count // max(capacity, 1)))

    @property
    def edge_count(self) -> int:
        return self.walk.chain.states**2

    @property
    def _max_lanes(self) -> int:
        return batching.MAX_GPU_BATCH_SIZE if self.kernel.is_gpu else MAX_CPU_LANES

    @property
    def _max_job_bytes(self) -> int:
        if not self.kernel.is_gpu:
            return MAX_CPU_JOB_BYTES
        return batching.get_gpu_batch_capacity(get_memory_limit(self.devices[0]))

    def _choose_chunk_size(self, recorder: Recorder, lane_count: int, table_bytes: int) -> int:
        chain_count = self.walk.chain_count
        bytes_per_chain = table_bytes + lane_count * (batching.LANE_BYTES + recorder.bytes_per_walk)
        if self.kernel.is_gpu:
            preferred, worker_count = batching.MAX_GPU_BATCH_SIZE // lane_count, len(self.devices)
        else:
            preferred, worker_count = MAX_CPU_JOB_STEPS // (lane_count * (int(recorder.steps) + 1)), self.worker_count
        capacity = max(min(preferred, self._max_job_bytes // bytes_per_chain), 1)
        chunk_count = worker_count * -(-chain_count // (worker_count * capacity))
        return -(-chain_count // chunk_count)


def record_chains(tables: PortableTables, batch: BatchSpec, recorder: Any, chain_fields: Mapping[str, Any]) -> Array:
    """Return the (chains, ...) records. `chain_fields` has fields of `recorder`, with a leading axis like `tables`."""

    def record_chain(tables: PortableTables, fields: Mapping[str, Any]) -> Array:
        return record_batch(tables.unpack_tables(), batch, replace(recorder, **fields) if fields else recorder)

    return map_chains(record_chain, batch, tables, chain_fields)
