"""The interface of a likelihood, its estimates, and the search for the bounds of a profile-likelihood interval."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy import optimize

# The drop in log-likelihood at the bounds of a 95% interval: half the 0.95 quantile of chi-squared(1).
HALF_CHI2_95 = 3.841458820694124 / 2
FINITE_DIFFERENCE_STEP, MIN_EIGENVALUE, MIN_COVARIATE_SD = 1e-4, 1e-9, 1e-6
# Added to sums that can underflow, so that their logarithms and reciprocals are finite.
UNDERFLOW_EPSILON = 1e-300

type Values = dict[str, float]
type Bounds = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Estimate:
    """The estimated parameter values of a model, and the log-likelihood at them."""

    values: Values
    log_likelihood: float

    @property
    def parameter_count(self) -> int:
        return len(self.values)

    def compute_bic(self, item_count: int) -> float:
        return self.parameter_count * np.log(item_count) - 2 * self.log_likelihood


class Scores(NamedTuple):
    """The derivatives of a log-likelihood at `point`, which is at or next to its maximum."""

    point: np.ndarray  # [parameters]
    gradients: np.ndarray  # [people, parameters]
    information: np.ndarray  # [parameters, parameters]: the negated Hessian of the total, made positive definite


class Likelihood(ABC):
    """The likelihood of the items of fluency lists, as a function of a model's parameters.

    The log-likelihood is the sum over the items of log P(x[k] | x[1..k-1]), where x is the item's list.

    Attributes
    ----------
    parameter_bounds : dict of str to (float, float)
        The inclusive bounds of each parameter, by name.
    """

    parameter_bounds: Bounds

    @abstractmethod
    def compute_probabilities(self, values: Values) -> np.ndarray:
        """Return [items]: the probability of each item, conditional on the earlier items of its list."""

    @abstractmethod
    def select_items(self, indices: np.ndarray) -> Self:
        """Return the likelihood of the items at `indices`. Each is still conditional on all its earlier items."""

    @abstractmethod
    def fit_parameters(self) -> Estimate:
        """Return the estimate that maximises the likelihood within `parameter_bounds`."""

    @abstractmethod
    def compute_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        """Return the 95% profile-likelihood interval of the parameter `name`."""

    def compute_log_probabilities(self, values: Values) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.compute_probabilities(values))

    def fix_nuisance_parameters(self, estimate: Estimate) -> "Likelihood":
        """Return the likelihood with any nuisance parameters fixed at those of `estimate`."""
        return self

    def score_items(self, estimate: Estimate) -> np.ndarray:
        """Return [items]: the log-probabilities under `estimate`, which may have been fitted to other items."""
        return self.fix_nuisance_parameters(estimate).compute_log_probabilities(estimate.values)

    def compute_scores(self, estimate: Estimate, person_indices: np.ndarray) -> Scores:
        """Differentiate by central differences. `person_indices` has shape [items]."""
        names, step = list(self.parameter_bounds), FINITE_DIFFERENCE_STEP
        low, high = np.array(list(self.parameter_bounds.values())).T
        center = np.clip([estimate.values[name] for name in names], low + 3 * step, high - 3 * step)
        offsets = step * np.eye(len(names))

        def compute_person_totals(point: np.ndarray) -> np.ndarray:
            return np.bincount(person_indices, self.compute_log_probabilities(dict(zip(names, point, strict=True))))

        def compute_gradients(point: np.ndarray) -> np.ndarray:
            changes = [
                compute_person_totals(point + offset) - compute_person_totals(point - offset) for offset in offsets
            ]
            return np.transpose(changes) / (2 * step)

        gradient_changes = np.array(
            [
                (compute_gradients(center - offset) - compute_gradients(center + offset)).sum(axis=0)
                for offset in offsets
            ]
        )
        eigenvalues, eigenvectors = np.linalg.eigh((gradient_changes + gradient_changes.T) / (4 * step))
        information = eigenvectors * abs(eigenvalues).clip(MIN_EIGENVALUE) @ eigenvectors.T
        return Scores(center, compute_gradients(center), information)


class FixedLikelihood(Likelihood):
    """The likelihood of a reference model that has no parameters, from its [items] `probabilities`."""

    def __init__(self, probabilities: np.ndarray) -> None:
        self.probabilities, self.parameter_bounds = probabilities, {}

    def compute_probabilities(self, values: Values) -> np.ndarray:
        return self.probabilities

    def select_items(self, indices: np.ndarray) -> Self:
        return type(self)(self.probabilities[indices])

    def fit_parameters(self) -> Estimate:
        return Estimate({}, float(self.compute_log_probabilities({}).sum()))

    def compute_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        raise KeyError(name)


def standardize_covariates(covariates: np.ndarray) -> np.ndarray:
    """Return [targets, ...] `covariates` with mean 0 and SD 1 over the targets. A constant covariate becomes 0."""
    return (covariates - covariates.mean(axis=0)) / np.maximum(covariates.std(axis=0), MIN_COVARIATE_SD)


def find_interval_bounds(
    compute_drop: Callable[[float], float], grid: np.ndarray, interior_points: list[float], tolerance: float
) -> tuple[float, float]:
    """Return the nearest points below and above all `interior_points` where `compute_drop` equals `HALF_CHI2_95`.

    `compute_drop` returns the maximum log-likelihood minus the profile log-likelihood. Each bound is bracketed on the
    sorted `grid` and refined to `tolerance`. Without a bracket, the bound is the first or last grid point.
    """

    @cache
    def compute_residual(value: float) -> float:
        # The square root of the drop is nearly linear in `value`, so Brent's method needs few iterations.
        return np.sqrt(np.clip(compute_drop(value), 0, 1e6)) - np.sqrt(HALF_CHI2_95)

    def find_bound(start: float, candidates: np.ndarray) -> float:
        for point in candidates:
            if compute_residual(point) > 0:
                return optimize.brentq(compute_residual, start, point, xtol=tolerance)
            start = point
        return start

    lowest, highest = min(interior_points), max(interior_points)
    return find_bound(lowest, grid[grid < lowest][::-1]), find_bound(highest, grid[grid > highest])
