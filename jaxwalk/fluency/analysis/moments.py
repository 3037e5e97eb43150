"""Means and covariances with a numerically stable merge (Chan, Golub & LeVeque, 1983), in NumPy or JAX arrays."""

from typing import NamedTuple

import numpy as np

from jaxwalk.arrays import AnyArray


class Moments(NamedTuple):
    """The first and second moments of several features, in each of several samples.

    An off-diagonal entry of `scatter` is meaningful only if its two features have the same observations.
    """

    counts: AnyArray  # [samples, features]: the number of observations, as float64
    mean: AnyArray  # [samples, features]
    scatter: AnyArray  # [samples, features, features]: the sum of products of deviations from the mean

    @classmethod
    def create_empty(cls, sample_count: int, feature_count: int) -> "Moments":
        shape = sample_count, feature_count
        return cls(np.zeros(shape), np.zeros(shape), np.zeros((*shape, feature_count)))

    @classmethod
    def from_values(cls, values: AnyArray, mask: AnyArray) -> "Moments":
        """Return the moments of `values` where `mask` is true. Both are [samples, features, observations]."""
        xp = values.__array_namespace__()
        counts = mask.sum(axis=-1, dtype=np.int32).astype(np.float64)
        mean = xp.where(mask, values, 0).sum(axis=-1) / counts.clip(min=1)
        deviations = xp.where(mask, values - mean[..., None], 0)
        return cls(counts, mean, deviations @ deviations.mT)

    def merge_with(self, other: "Moments") -> "Moments":
        counts, delta = self.counts + other.counts, other.mean - self.mean
        other_weight = other.counts / counts.clip(min=1)
        between_scatter = (self.counts * other_weight * delta)[:, :, None] * delta[:, None, :]
        return Moments(counts, self.mean + other_weight * delta, self.scatter + other.scatter + between_scatter)

    def get_mean(self, feature_index: int) -> np.ndarray:
        """Return the mean in each sample, or NaN if it has no observations."""
        return np.where(self.counts[:, feature_index] > 0, self.mean[:, feature_index], np.nan)

    def get_sum_of_squares(self, feature_index: int) -> np.ndarray:
        """Return the sum of squared deviations: 0 if within rounding error, and NaN below two observations."""
        counts, sum_of_squares = self.counts[:, feature_index], self.scatter[:, feature_index, feature_index]
        tolerance = counts * (1e-12 * np.maximum(abs(self.mean[:, feature_index]), 1e-3)) ** 2
        return np.where(counts > 1, np.where(sum_of_squares > tolerance, sum_of_squares, 0), np.nan)

    def compute_standard_error(self, feature_index: int) -> np.ndarray:
        counts = self.counts[:, feature_index]
        return np.sqrt(self.get_sum_of_squares(feature_index) / np.maximum(counts * (counts - 1.0), 1))
