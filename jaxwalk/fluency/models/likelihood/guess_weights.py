"""The posterior mode of a walk's guess weights, with and without each person's lists.

A guess is target j with probability w[j] / G, where G is the sum of w over the unnamed targets. The weights have the
prior w[j] ~ Gamma(shape, rate[j]), whose log mean is a regression on covariates of the targets. Given rho and lapse,
the posterior mode of log w is the fixed point of the EM update

    w[j] = (shape + n[j]) / (rate[j] + E[j]).

With r as the posterior probability that an item was a guess, n[j] is the sum of r over the items that are j, and the
exposure E[j] is the sum of r / G over the items at which j was unnamed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from jaxwalk.fluency.models.likelihood.base import UNDERFLOW_EPSILON, standardize_covariates
from jaxwalk.fluency.models.likelihood.items import Items, ParticipantSample

SLOPE_PRIOR_SD = 1.5
# The tolerance on log w is small because the likelihood is differentiated by finite differences.
MAX_ITERATIONS, LOG_WEIGHT_TOLERANCE = 100, 1e-7
# A mixture's log-likelihood is not concave, so its curvature is kept above this fraction of the complete-data one.
MIN_CURVATURE_FRACTION = 0.2
# The pseudocount of a hit probability before its logarithm is taken, as a fraction of the uniform probability.
HIT_PSEUDOCOUNT = 0.1


def compute_hit_covariates(censored_matrix: np.ndarray) -> np.ndarray:
    """Return [targets, 2]: the log probability that a target is hit next from a random target, and from the cue.

    `censored_matrix` is [sources + 1, targets]. Words that the walk hits often also tend to be guessed often. Without
    these covariates, rho and lapse would absorb the part of the weights that the prior shrinks.
    """
    hit_probabilities = np.column_stack([censored_matrix[:-1].mean(axis=0), censored_matrix[-1]])
    return standardize_covariates(np.log(hit_probabilities + HIT_PSEUDOCOUNT / len(hit_probabilities)))


class _Mode(NamedTuple):
    weights: np.ndarray  # [targets]
    prior_rates: np.ndarray  # [targets]
    regression_information: np.ndarray  # [coefficients, coefficients]
    responsibilities: np.ndarray  # [items]: r
    exposures: np.ndarray  # [items]: r / G


@dataclass(frozen=True, eq=False)
class GuessWeightEstimator:
    """Holds the items from which the weights are estimated."""

    words: np.ndarray  # [items]
    person_indices: np.ndarray  # [items]
    is_named: sparse.csr_array  # [items, targets]: 1.0 for the earlier items of the same list
    covariates: np.ndarray  # [targets, covariates]
    sample: ParticipantSample

    @classmethod
    def from_items(cls, items: Items, sample: ParticipantSample, covariates: np.ndarray) -> Self:
        item_count, row_starts = len(items.words), np.append(0, np.cumsum(items.positions))
        # Row i has the words of the items from i - positions[i] to i - 1.
        earlier_items = np.arange(row_starts[-1]) + np.repeat(np.arange(item_count) - row_starts[1:], items.positions)
        is_named = sparse.csr_array(
            (np.ones(len(earlier_items)), items.words[earlier_items], row_starts), (item_count, items.target_count)
        )
        return cls(items.words, sample.person_indices[items.list_indices], is_named, covariates, sample)

    def select_items(self, indices: np.ndarray) -> Self:
        return replace(
            self,
            words=self.words[indices],
            person_indices=self.person_indices[indices],
            is_named=self.is_named[indices],
        )

    @cached_property
    def people(self) -> np.ndarray:
        """The sorted indices of the people who have items. They are the `people` axis of the arrays below."""
        return np.unique(self.person_indices)

    def compute_guess_probabilities(self, person_weights: np.ndarray) -> np.ndarray:
        """Return [items] from [people, targets] weights."""
        totals = person_weights.sum(axis=1)[self._person_rows] - self._is_named_by_person @ person_weights.ravel()
        item_weights = person_weights.ravel()[self._flat_indices]
        return item_weights / np.maximum(totals, item_weights)  # the subtraction can round below the item's own weight

    def estimate_weights(
        self, walk_probabilities: np.ndarray, lapse: float, shape: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the [targets] posterior mode, and [people, targets]: the mode without each person's items."""
        mode = self._find_mode(walk_probabilities, lapse, shape)
        return mode.weights, self._estimate_leave_one_out_weights(mode, shape)

    def _find_mode(self, walk_probabilities: np.ndarray, lapse: float, shape: float) -> _Mode:
        design, target_count = self._design_matrix, len(self.covariates)
        weights = np.bincount(self.words, minlength=target_count) + shape
        weights /= weights.mean()
        coefficients, walk_terms = np.zeros(design.shape[1]), (1 - lapse) * walk_probabilities + UNDERFLOW_EPSILON
        # The likelihood is invariant to the scale of w, so the intercept has no prior. Fitting it speeds convergence.
        has_prior, prior_precision = np.arange(len(coefficients)) > 0, np.eye(len(coefficients)) / SLOPE_PRIOR_SD**2
        rates = np.full(target_count, shape)
        for _ in range(MAX_ITERATIONS):
            item_weights = weights[self.words]
            totals = np.maximum(weights.sum() - self.is_named @ weights, item_weights)
            guess_terms = lapse * item_weights / totals
            responsibilities = guess_terms / (walk_terms + guess_terms)
            exposures = responsibilities / totals
            counts = shape + np.bincount(self.words, responsibilities, target_count)
            target_exposures = (exposures.sum() - self._is_named_transposed @ exposures).clip(0)

            variances = np.bincount(self.words, responsibilities * (1 - responsibilities), target_count)
            step = _compute_log_step(weights, counts, variances, rates + target_exposures).clip(-1, 1)

            # One Newton step for the regression, with the weights profiled out.
            expected_counts = target_exposures * weights
            curvatures = np.maximum(expected_counts - variances, MIN_CURVATURE_FRACTION * expected_counts)
            shrinkage = rates * weights / (rates * weights + curvatures)
            information = design.T * (shrinkage * curvatures) @ design + prior_precision
            gradient = (rates * weights * np.exp(step) - shape) @ design - has_prior * coefficients / SLOPE_PRIOR_SD**2
            coefficient_step = np.linalg.solve(information, gradient)
            coefficient_step /= max(abs(design @ coefficient_step).max(), 1)
            coefficients += coefficient_step
            step += shrinkage * (design @ coefficient_step)
            weights, rates = weights * np.exp(step), shape * np.exp(-design @ coefficients)
            if np.ptp(step) < LOG_WEIGHT_TOLERANCE:
                break
        return _Mode(weights, rates, information, responsibilities, exposures)

    def _estimate_leave_one_out_weights(self, mode: _Mode, shape: float) -> np.ndarray:
        """Take one step from `mode` without each person's items, first for the weights and then for the regression."""
        responsibilities, design = mode.responsibilities, self._design_matrix
        counts = shape + self._sum_over_other_people(responsibilities)
        variances = self._sum_over_other_people(responsibilities * (1 - responsibilities))
        named_exposures = (self._is_named_by_person.T @ mode.exposures).reshape(counts.shape)
        exposures = np.bincount(self._person_rows, mode.exposures)[:, None] - named_exposures
        rates = mode.prior_rates + (exposures.sum(axis=0) - exposures).clip(0)
        # The step extrapolates the expected count of guesses, which cannot exceed the observed count.
        max_steps = np.log((shape + self._other_people_counts) / (rates * mode.weights))
        weights = mode.weights * np.exp(
            np.minimum(_compute_log_step(mode.weights, counts, variances, rates), max_steps)
        )
        gradients = (weights - mode.weights) * mode.prior_rates @ design
        coefficient_steps = np.linalg.solve(mode.regression_information, gradients.T).T
        return weights * np.exp(coefficient_steps @ design.T * mode.prior_rates / rates)

    def _sum_over_other_people(self, item_values: np.ndarray) -> np.ndarray:
        """Return [people, targets]: the sum of `item_values` over the other people's items that are each target."""
        shape = len(self.people), len(self.covariates)
        totals = np.bincount(self._flat_indices, item_values, shape[0] * shape[1]).reshape(shape)
        return totals.sum(axis=0) - totals

    @cached_property
    def _design_matrix(self) -> np.ndarray:
        """[targets, coefficients]: an intercept, `covariates`, and the log counts of any other groups."""
        other_log_counts = self.sample.compute_other_log_counts(self.people)
        return np.column_stack([np.ones(len(self.covariates)), self.covariates, other_log_counts])

    @cached_property
    def _other_people_counts(self) -> np.ndarray:
        return self._sum_over_other_people(np.ones(len(self.words)))

    @cached_property
    def _person_rows(self) -> np.ndarray:
        """[items]: the index of each item's person in `people`."""
        return np.searchsorted(self.people, self.person_indices)

    @cached_property
    def _flat_indices(self) -> np.ndarray:
        """[items]: the index of each item in a flattened [people, targets] array."""
        return self._person_rows * len(self.covariates) + self.words

    @cached_property
    def _is_named_transposed(self) -> sparse.csr_array:
        return self.is_named.T.tocsr()

    @cached_property
    def _is_named_by_person(self) -> sparse.csr_array:
        """[items, people * targets]: `is_named`, with each row shifted to the columns of its person."""
        is_named, target_count = self.is_named, len(self.covariates)
        columns = is_named.indices + target_count * np.repeat(self._person_rows, np.diff(is_named.indptr))
        shape = len(self.words), len(self.people) * target_count
        return sparse.csr_array((is_named.data, columns, is_named.indptr), shape)


def _compute_log_step(weights: np.ndarray, counts: np.ndarray, variances: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Return the step in log w that solves w = counts / rates, where d(counts) / d(log w) is `variances`.

    The plain EM step ignores that derivative. It would leave part of a person's own items in their leave-one-out
    weights, through the other people's responsibilities.
    """
    return np.log(counts / (rates * weights)) / (1 - variances / counts)
