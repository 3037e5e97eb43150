"""Running a query for any number of walks and chains, and collecting its result."""

__lazy_modules__ = ["jaxwalk.markov.engine.dense_streaming", "jaxwalk.markov.sampling.tracing"]

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

import jax
import numpy as np

from jaxwalk.arrays import AnyArray, contains_tracer
from jaxwalk.errors import MAX_WALKS, InputError, require_concrete, require_memory
from jaxwalk.markov.engine.dense_streaming import DenseEngine
from jaxwalk.markov.engine.recorders import Paths
from jaxwalk.markov.engine.selection import select_executor
from jaxwalk.markov.engine.streaming import Engine
from jaxwalk.markov.sampling import tracing
from jaxwalk.markov.sampling.arguments import validate_walk_count
from jaxwalk.markov.sampling.queries import Query, create_visit_query
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_factory import AnyWalk
from jaxwalk.threads import parallel_map

# Above the largest default CPU batch size, so that such a batch is copied without a thread pool.
WALKS_PER_CHUNK = 2**16 + 64
# Records have the walk as their last axis, so from this many walks a column-major result avoids a transpose.
MIN_COLUMN_MAJOR_WALKS = 32
# Up to this many walks, the batches in progress can take as much memory as the result.
MAX_SMALL_JOB_WALKS = 2**14 - 1


class SamplingJob:
    """The walks of one call of a sampler. They are streamed, or sampled as one batch if an argument is traced."""

    def __init__(self, walk: AnyWalk, walks: int, seed: Any, options: Mapping[str, Any]) -> None:
        require_concrete({"walks": walks, **options, **({"seed": seed} if isinstance(walk, Walk) else {})})
        self.walk, self._seed, self._options = walk, seed, options
        self.walk_count = validate_walk_count(walks, len(walk.starts), MAX_WALKS)

    def sample_values(self, query: Query, tagged_sets: Targets | None = None) -> AnyArray:
        """Return the (..., walks, *query.column_shape) result."""
        if self._is_traced(query):
            return self._sample_in_trace(query, tagged_sets)
        engine, values = self._create_engine(), self._allocate_result(query.column_shape, query.dtype)

        def store_record(chains: slice, walk_indices: range, record: np.ndarray) -> None:
            def store_chunk(offset: int) -> None:
                chunk = walk_indices[offset : offset + WALKS_PER_CHUNK]
                values[chains, chunk.start : chunk.stop] = query.read_record(record, slice(offset, offset + len(chunk)))

            # A GPU produces a batch faster than one CPU core can cast and copy it.
            offsets = range(0, len(walk_indices), WALKS_PER_CHUNK)
            list(parallel_map(store_chunk, offsets) if len(offsets) > 1 else map(store_chunk, offsets))

        for _ in engine.stream_records(query.recorder, tagged_sets, query.chain_fields, store_record):
            pass
        return values.reshape(self.walk.batch_shape + values.shape[1:])

    def sample_hits_from_paths(self, query: Query, tagged_sets: Targets) -> np.ndarray:
        """Return the result of a hit query on a `Chain`, computed on the host from the tag of every visited state."""
        engine, steps, [target_count] = self._create_engine(), query.recorder.steps, query.column_shape
        [hits] = self._allocate_result(query.column_shape, query.dtype, is_row_major=True)

        def store_times(_: slice, walk_indices: range, record: np.ndarray) -> None:
            flat_hits, tags = (
                hits[walk_indices.start : walk_indices.stop].reshape(-1),
                record[0, :, : len(walk_indices)],
            )
            flat_hits.fill(-1)
            row_offsets = np.arange(0, len(flat_hits), target_count)
            # In reverse order, an earlier hit overwrites a later one.
            for time in reversed(range(steps + 1)):
                flat_hits[(row_offsets + tags[time]).compress(tags[time] < target_count)] = time

        for _ in engine.stream_records(Paths(len(tagged_sets) + 1, steps), tagged_sets, {}, store_times):
            pass
        return hits

    def sum_visits(self, horizon: float) -> AnyArray:
        """Return the (..., states) visits of all walks, with 0 for the absorbing states."""
        query = create_visit_query(self.walk, horizon)
        if not self._is_traced(query):
            return count_visits(self._create_engine(), horizon)
        if self.walk_count * (horizon + 1) > np.iinfo(dtype := jax.dtypes.canonicalize_dtype(int)).max:
            raise InputError(
                f"walks * (steps + 1) could overflow the {dtype} counts; reduce them, or set jax_enable_x64"
            )
        counts = self._sample_in_trace(replace(query, dtype=np.dtype(dtype).type), None)
        return jax.numpy.where(self.walk.absorbing_mask & (counts > 0), 0, counts)

    def _is_traced(self, query: Query) -> bool:
        return not isinstance(self.walk, Walk) and (
            self.walk.is_traced or contains_tracer(jax.tree.leaves((query, self._seed)))
        )

    def _sample_in_trace(self, query: Query, tagged_sets: Targets | None) -> AnyArray:
        assert not isinstance(self.walk, Walk)
        walks = validate_walk_count(self.walk_count, 1, tracing.MAX_WALKS_PER_CALL)
        executor = select_executor(self._options.get("device", "auto"), self._options.get("kernel", "auto"))
        tables = tracing.build_traced_tables(self.walk, tagged_sets)
        return tracing.sample_query(tables, query, self._seed, walks, self.walk.rho, executor)

    def _create_engine(self) -> "Engine | DenseEngine":
        if isinstance(self.walk, Walk):
            return Engine(self.walk, range(self.walk_count), self._seed, **self._options)
        return DenseEngine(self.walk, range(self.walk_count), self._seed, **self._options)

    def _allocate_result(self, column_shape: tuple[int, ...], dtype: type, is_row_major: bool = False) -> np.ndarray:
        """Return an uninitialised (chains, walks, *column_shape) array, if it and the batches fit in free memory."""
        shape = (*self.walk.batch_shape, self.walk_count, *column_shape)
        overhead_factor = 2 if prod(shape) // prod(column_shape) <= MAX_SMALL_JOB_WALKS else 1.25
        require_memory(
            prod(shape) * np.dtype(dtype).itemsize * overhead_factor,
            f"a result of shape ({', '.join(f'{length:,}' for length in shape)})",
            "reduce walks, or use visits() or run(), which store nothing per walk",
        )
        chain_count = prod(self.walk.batch_shape)
        if self.walk_count >= MIN_COLUMN_MAJOR_WALKS and not is_row_major:
            return np.moveaxis(np.empty((chain_count, *column_shape, self.walk_count), dtype), -1, 1)
        return np.empty((chain_count, self.walk_count, *column_shape), dtype)


def count_visits(engine: "Engine | DenseEngine", horizon: float) -> np.ndarray:
    """Return the (..., states) visits of all the engine's walks, with 0 for the absorbing states."""
    walk = engine.walk
    query = create_visit_query(walk, horizon)
    totals: np.ndarray = np.zeros((prod(walk.batch_shape), walk.chain.states), query.dtype)
    for chains, counts in engine.stream_records(query.recorder, None, {}, lambda chains, _, counts: (chains, counts)):
        totals[chains] += counts.astype(query.dtype)
    totals[:, walk.absorbing_states] = 0
    return totals.reshape(*walk.batch_shape, -1)
