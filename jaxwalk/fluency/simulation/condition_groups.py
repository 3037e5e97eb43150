"""Simulation of many small conditions on a GPU. Those that differ only in rho share a launch, to raise occupancy."""

from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain, groupby

import jax
import numpy as np
from jax import Array

from jaxwalk.arrays import AnyArray
from jaxwalk.fluency.analysis.accumulation import SufficientStatistics, add_hits_to_histogram
from jaxwalk.fluency.analysis.batches import Analysis
from jaxwalk.fluency.analysis.hit_times import Binning, HitBins
from jaxwalk.fluency.analysis.moments import Moments
from jaxwalk.fluency.models import Model
from jaxwalk.markov.engine import batching
from jaxwalk.markov.engine.compilation import get_jitted
from jaxwalk.markov.engine.devices import get_memory_limit
from jaxwalk.markov.engine.random_bits import is_rare
from jaxwalk.markov.engine.recorders import Recorder
from jaxwalk.markov.engine.selection import Executor
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.tables import Tables, get_device_tables
from jaxwalk.threads import parallel_map

# The limit on the total size of a group's histograms, which are all transferred to the host.
MAX_GROUP_HISTOGRAM_BYTES = 2**27


class GroupedSampler:
    """Simulates the same walk indices for many models. `max_group_size` is 0 if one model needs several batches."""

    def __init__(
        self, analysis: Analysis, bins: HitBins, walk_indices: range, seed: int, storage: str, executor: Executor
    ) -> None:
        self.analysis, self.bins, self.walk_indices = analysis, bins, walk_indices
        self.seed, self.storage, self.executor = seed, storage, executor
        self.lane_count = batching.ceil_power_of_two(len(walk_indices))
        histogram_bytes = bins.create_histogram().nbytes
        bytes_per_walk = analysis.estimate_bytes_per_walk(executor.kernel) + histogram_bytes // self.lane_count
        max_batch_size = batching.get_max_gpu_batch_size(get_memory_limit(executor.devices[0]), bytes_per_walk)
        self.max_group_size = min(
            max_batch_size // self.lane_count, max(MAX_GROUP_HISTOGRAM_BYTES // histogram_bytes, 1)
        )

    def simulate_models(
        self, models: Sequence[Model], required_indices: Container[int]
    ) -> Iterator[SufficientStatistics]:
        """Yield the statistics of the models at `required_indices` in order, while later groups run in the background.

        The groups do not depend on `required_indices`, so a resumed sweep repeats the same floating-point operations.
        """
        groups = [
            (indices, padded_size)
            for indices, padded_size in self._partition_models(models)
            if any(index in required_indices for index in indices)
        ]
        devices = self.executor.devices

        def run_group(job: tuple[int, tuple[Sequence[int], int]]) -> list[SufficientStatistics]:
            group_index, (indices, padded_size) = job
            results = self._simulate_group(
                [models[index] for index in indices], padded_size, group_index % len(devices)
            )
            return [result for index, result in zip(indices, results, strict=True) if index in required_indices]

        worker_count = batching.BATCHES_PER_GPU * len(devices)
        return chain.from_iterable(parallel_map(run_group, enumerate(groups), worker_count, max_pending=worker_count))

    def _partition_models(self, models: Sequence[Model]) -> Iterator[tuple[Sequence[int], int]]:
        """Yield each group's model indices, and the size that it is padded to so that groups share a program."""
        table_keys = list(_compute_table_keys(models))
        for _, consecutive_indices in groupby(range(len(models)), key=table_keys.__getitem__):
            indices = list(consecutive_indices)
            group_count = -(-len(indices) // self.max_group_size)
            padded_size = -(-len(indices) // group_count)
            yield from ((group, padded_size) for group in batched(indices, padded_size))

    def _simulate_group(
        self, models: Sequence[Model], padded_size: int, device_index: int
    ) -> list[SufficientStatistics]:
        analysis, recorder, tagged_targets = models[0].prepare_analysis(self.analysis)
        devices, kernel, _ = self.executor
        tables = get_device_tables(models[0].walk, tagged_targets, self.storage, devices)[device_index]
        rhos = np.resize([model.walk.rho for model in models], padded_size).astype(np.float64)
        batch = BatchSpec.from_walk_indices(self.seed, self.walk_indices, 0, self.lane_count, kernel)
        batch = replace(batch, may_have_rare_rho=bool(is_rare(rhos).any()))
        program = get_jitted(simulate_rhos, devices[0].platform)
        results = program(
            tables, batch, rhos, recorder, analysis, self.bins.create_histogram(), self.bins.build_binning()
        )
        moments, histograms, cut_off_counts = jax.device_get(results)
        return [
            SufficientStatistics(
                len(self.walk_indices),
                Moments(*(array[index] for array in moments)),
                histograms[index],
                cut_off_counts[index],
            )
            for index in range(len(models))
        ]


def simulate_rhos(
    tables: Tables,
    batch: BatchSpec,
    rhos: AnyArray,
    recorder: Recorder,
    analysis: Analysis,
    histogram: AnyArray,
    binning: Binning,
) -> tuple[Moments, Array, Array]:
    """Return the moments, the histogram and the cut-off counts of `batch`, each with a leading axis over `rhos`."""

    def simulate_rho(rho: Array) -> tuple[Moments, Array, Array]:
        statistics = analysis(batch, record_batch(tables, replace(batch, rho=rho), recorder))
        return (
            statistics.moments,
            add_hits_to_histogram(histogram, binning, batch, statistics),
            statistics.cut_off_counts,
        )

    return jax.vmap(simulate_rho)(rhos)


def _compute_table_keys(models: Sequence[Model]) -> Iterator[Hashable]:
    """Yield equal keys for models that share a table. Its tags mark the terminal states, which differ if rho is 0."""
    terminal_masks: dict[Hashable, bytes] = {}
    for model in models:
        parameters = tuple(value for name, value in model.condition.items() if name != "rho")
        if (key := (parameters, model.condition["rho"] == 0)) not in terminal_masks:
            terminal_masks[key] = model.walk.get_terminal_mask(model.walked_targets).tobytes()
        yield parameters, terminal_masks[key]
