"""Sufficient statistics, accumulated on the devices and fetched to the host at a checkpoint or at the end."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.arrays import AnyArray
from jaxwalk.fluency.analysis.batches import Analysis, AnalyzedBatch, BatchStatistics
from jaxwalk.fluency.analysis.hit_times import Binning, HitBins
from jaxwalk.fluency.analysis.moments import Moments
from jaxwalk.fluency.analysis.statistics import FEATURES, GROUPS
from jaxwalk.markov.engine.compilation import get_jitted
from jaxwalk.markov.engine.step import BatchSpec
from jaxwalk.markov.jax_config import eager_context

# The slice of FEATURES that belongs to each group.
GROUP_SLICES = {
    group: slice(start := FEATURES.index((group, names[0])), start + len(names)) for group, names in GROUPS.items()
}

# The moments, and the cut-off count at each horizon.
type _Totals = tuple[Moments, AnyArray]


@dataclass(frozen=True)
class SufficientStatistics:
    """The statistics that determine a condition's tables. Their size does not depend on the number of walks."""

    walk_count: int
    moments: Moments  # one sample for each horizon
    histogram: np.ndarray  # [layers, targets, bins], as `HitBins` defines it
    cut_off_counts: np.ndarray  # [horizons]: the number of walks that could still hit a further item

    @classmethod
    def create_empty(cls, analysis: Analysis, bins: HitBins) -> Self:
        horizon_count = len(analysis.horizons)
        moments = Moments.create_empty(horizon_count, analysis.feature_count)
        return cls(0, moments, bins.create_histogram(), np.zeros(horizon_count))

    def merge_with(self, other: Self) -> Self:
        moments, cut_off_counts = _merge_totals(
            (self.moments, self.cut_off_counts), (other.moments, other.cut_off_counts)
        )
        return type(self)(self.walk_count + other.walk_count, moments, self.histogram + other.histogram, cut_off_counts)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays of a checkpoint, which stores the moments of each feature group separately."""
        compact_histogram = self.histogram.astype(np.min_scalar_type(self.histogram.max()))
        arrays = {"walks": np.array(self.walk_count), "histogram": compact_histogram, "cut_off": self.cut_off_counts}
        counts, mean, scatter = self.moments
        for group, columns in GROUP_SLICES.items():
            if columns.stop <= counts.shape[1]:
                arrays[f"{group}.size"] = counts[:, columns.start].astype(np.int64)
                arrays[f"{group}.mean"] = mean[:, columns]
                arrays[f"{group}.scatter"] = scatter[:, columns, columns]
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        stored_groups = {group: columns for group, columns in GROUP_SLICES.items() if f"{group}.size" in arrays}
        feature_count = max(columns.stop for columns in stored_groups.values())
        moments = Moments.create_empty(len(arrays["all.size"]), feature_count)
        for group, columns in stored_groups.items():
            moments.counts[:, columns] = arrays[f"{group}.size"][:, None]
            moments.mean[:, columns] = arrays[f"{group}.mean"]
            moments.scatter[:, columns, columns] = arrays[f"{group}.scatter"]
        return cls(int(arrays["walks"]), moments, arrays["histogram"].astype(np.int64), arrays["cut_off"])


class StatisticsAccumulator:
    """Adds batches to a `SufficientStatistics` without transferring them to the host.

    Each device has its own histogram. The moments are transferred between devices and merged in order of walk index,
    so the result is bitwise independent of the checkpoint interval.
    """

    def __init__(self, initial: SufficientStatistics, bins: HitBins, is_small_job: bool = False) -> None:
        self.walk_count, self._initial_histogram = initial.walk_count, initial.histogram
        self._totals: _Totals = initial.moments, initial.cut_off_counts
        self._bins, self._is_small_job = bins, is_small_job
        self._histograms: dict[jax.Device, Array] = {}
        self._binnings: dict[jax.Device, Binning] = {}

    def add_batch(self, batch: AnalyzedBatch) -> None:
        [device] = batch.statistics.cut_off_counts.devices()
        with eager_context():
            if device not in self._histograms:
                host_arrays = self._bins.create_histogram(), self._bins.build_binning()
                self._histograms[device], self._binnings[device] = jax.device_put(host_arrays, device)
            totals = self._totals if len(self._histograms) == 1 else jax.device_put(self._totals, device)
        add_hits = get_jitted(
            add_hits_to_histogram, device.platform, donate=("histogram",), is_small_job=self._is_small_job
        )
        self._histograms[device] = add_hits(self._histograms[device], self._binnings[device], *batch)
        batch_totals = batch.statistics.moments, batch.statistics.cut_off_counts
        self._totals = (
            get_jitted(_merge_totals, device.platform)(totals, batch_totals) if self.walk_count else batch_totals
        )
        self.walk_count += len(batch.walk_indices)

    def fetch_statistics(self) -> SufficientStatistics:
        """Transfer the accumulated statistics to the host."""
        (moments, cut_off_counts), histograms = jax.device_get((self._totals, list(self._histograms.values())))
        return SufficientStatistics(self.walk_count, moments, sum(histograms, self._initial_histogram), cut_off_counts)


def _merge_totals(first: _Totals, second: _Totals) -> _Totals:
    return first[0].merge_with(second[0]), first[1] + second[1]


def add_hits_to_histogram(histogram: Array, binning: Binning, batch: BatchSpec, statistics: BatchStatistics) -> Array:
    """Return `histogram` plus the batch's first hits, including those at time 0."""
    lists, is_gpu = statistics.hit_lists, batch.kernel.is_gpu

    def add_rows(histogram: Array, hits: Array) -> Array:
        tags, times = lists.hit_format.unpack_hits(hits)
        is_counted = batch.valid_mask & (times <= lists.hit_format.steps) & (tags < histogram.shape[1])
        return binning.add_hits(histogram, is_counted, tags, times, is_gpu)

    if is_gpu:
        return add_rows(histogram, lists.hits)
    row_count = jnp.minimum(statistics.max_length + 1, len(lists.hits))
    return lax.fori_loop(0, row_count, lambda row, histogram: add_rows(histogram, lists.hits[row]), histogram)
