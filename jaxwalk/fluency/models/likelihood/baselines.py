"""The cue models' likelihood with each target's log baseline estimated jointly, in place of a given frequency.

Frequencies that are counted from the lists would absorb part of the effect of similarity. In the notation of
`likelihood.cues`, with w as the baselines,

    log P(x[k] = j | x[1..k-1]) = log w[j] + log(s[j] G + give_up N) - log G - log(U + give_up N).

The log baselines have a normal prior around a regression on each target's mean distance from the others. Central words
tend to be frequent, and without that term `beta_similarity` would absorb what the prior shrinks out of their baselines.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from jaxwalk.errors import require_memory
from jaxwalk.fluency.models.likelihood.base import (
    UNDERFLOW_EPSILON,
    Estimate,
    Likelihood,
    Scores,
    Values,
    find_interval_bounds,
    standardize_covariates,
)
from jaxwalk.fluency.models.likelihood.cues import CueLikelihood
from jaxwalk.fluency.models.likelihood.items import ParticipantSample
from jaxwalk.fluency.models.likelihood.newton import Expansion, maximize_objective

PRIOR_SD = 1.5
LEAVE_ONE_OUT_ITERATIONS = 12
# Items are processed in chunks whose [items, targets] temporaries fit in the CPU's cache.
CHUNK_SIZE = 384
# The grid on which an interval's bounds are bracketed, in standard errors from the estimate.
BRACKET_OFFSETS = np.array([1.85, 2.1, 3, 6, 15])


@dataclass(frozen=True)
class BaselineEstimate(Estimate):
    """`log_likelihood` scores each person with baselines from the other people, so BIC need not count them."""

    log_baselines: np.ndarray  # [targets], at the posterior mode
    person_log_baselines: np.ndarray  # [people, targets]: the posterior mode without each person's lists
    log_posterior: float
    expansion: Expansion


class _WeightSum(NamedTuple):
    """A sum over the targets for each item, whose logarithm enters the log-probability with `sign`."""

    sign: int
    total: np.ndarray  # [items]
    terms: np.ndarray  # [items, targets]
    term_derivatives: dict[int, np.ndarray]  # the nonzero first derivatives of `terms`, by parameter index
    second_derivatives: dict[tuple[int, int], np.ndarray]  # the nonzero ones of `total`, by pair of parameter indices


@dataclass
class BaselineLikelihood(Likelihood):
    """The optimiser's point is the vector of `beta_similarity`, `give_up` if it is fitted, and the log baselines."""

    cues: CueLikelihood
    person_indices: np.ndarray  # [items]
    sample: ParticipantSample
    prior_precision: np.ndarray  # [targets, targets]

    def __post_init__(self) -> None:
        self.parameter_bounds = self.cues.parameter_bounds

    @classmethod
    def from_cues(
        cls, cues: CueLikelihood, list_indices: np.ndarray, sample: ParticipantSample, distance: np.ndarray
    ) -> Self:
        """`list_indices` has shape [items], and `distance` has shape [sources, targets]."""
        require_memory(48 * sample.is_named.shape[1] ** 2, "estimating the targets' baselines", "give data.frequency")
        parameters = [parameter for parameter in cues.parameters if parameter.name != "beta_frequency"]
        covariate = standardize_covariates(distance.mean(axis=0))
        # The slope has the same prior SD as a residual and is integrated out: this inverts PRIOR_SD^2 (I + z z^T).
        precision = np.eye(len(covariate)) - np.outer(covariate, covariate) / (1 + covariate @ covariate)
        return cls(
            replace(cues, parameters=parameters), sample.person_indices[list_indices], sample, precision / PRIOR_SD**2
        )

    def select_items(self, indices: np.ndarray) -> Self:
        return replace(self, cues=self.cues.select_items(indices), person_indices=self.person_indices[indices])

    def compute_probabilities(self, values: Values) -> np.ndarray:
        estimate = self._fit_within_bounds(np.array([[values[name]] * 2 for name in self.parameter_bounds]))
        return np.exp(self.score_items(estimate))

    def fix_nuisance_parameters(self, estimate: Estimate) -> CueLikelihood:
        assert isinstance(estimate, BaselineEstimate)
        return replace(self.cues, log_frequency=estimate.person_log_baselines[self.person_indices])

    def fit_parameters(self) -> BaselineEstimate:
        return self._fit_within_bounds(self._bounds)

    def compute_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        assert isinstance(estimate, BaselineEstimate)
        index, mode, (low, high) = (
            list(self.parameter_bounds).index(name),
            self._get_point(estimate),
            self.parameter_bounds[name],
        )
        points = {mode[index]: mode}

        def compute_drop(value: float) -> float:
            if value == mode[index]:
                return 0.0
            bounds = self._bounds.copy()
            bounds[index] = value
            nearest = min(points, key=lambda other: abs(other - value))
            start = points[nearest] + estimate.expansion.tangent[:, index] * np.clip(value - nearest, -0.5, 0.5)
            start[: len(bounds)] = start[: len(bounds)].clip(*bounds.T)
            points[value], log_posterior, _ = maximize_objective(self._compute_expansion, start, bounds)
            return estimate.log_posterior - log_posterior

        offsets = BRACKET_OFFSETS * np.sqrt(np.linalg.inv(estimate.expansion.profile_information)[index, index])
        grid = np.unique(np.clip([low, *mode[index] - offsets, *mode[index] + offsets, high], low, high))
        return find_interval_bounds(compute_drop, grid, [mode[index]], tolerance=1e-4)

    def compute_scores(self, estimate: Estimate, person_indices: np.ndarray) -> Scores:
        """Return the efficient scores, so that the Newton step for a subset also accounts for its own baselines."""
        assert isinstance(estimate, BaselineEstimate)
        point = self._get_point(estimate)
        item_scores = self._compute_item_gradients(point) @ estimate.expansion.tangent
        scores = _sum_by_person(item_scores, person_indices, person_indices.max() + 1)
        # The prior's gradient is divided in proportion to item counts, so that the scores sum to 0 at an interior mode.
        prior_score = self._compute_prior_gradient(point) @ estimate.expansion.tangent
        scores += np.outer(np.bincount(person_indices) / len(person_indices), prior_score)
        return Scores(point[: len(self.parameter_bounds)], scores, estimate.expansion.profile_information)

    @property
    def _bounds(self) -> np.ndarray:
        return np.array(list(self.parameter_bounds.values()))

    @cached_property
    def _prior_mean(self) -> np.ndarray:
        return self.sample.compute_other_log_counts(self.person_indices)

    @cached_property
    def _word_counts(self) -> np.ndarray:
        return np.bincount(self.cues.words, minlength=len(self._prior_mean))

    def _get_point(self, estimate: BaselineEstimate) -> np.ndarray:
        return np.append(list(estimate.values.values()), estimate.log_baselines)

    def _fit_within_bounds(self, bounds: np.ndarray) -> BaselineEstimate:
        count, log_counts = len(bounds), np.log(self._word_counts + 0.5)
        values = np.clip([parameter.default for parameter in self.cues.parameters], *bounds.T)
        start = np.append(values, log_counts - log_counts.mean())
        point, log_posterior, expansion = maximize_objective(self._compute_expansion, start, bounds)
        fitted = dict(zip(self.parameter_bounds, point[:count].tolist(), strict=True))
        estimate = BaselineEstimate(
            fitted,
            np.nan,
            point[count:],
            self._estimate_leave_one_out_baselines(point, expansion),
            log_posterior,
            expansion,
        )
        return replace(estimate, log_likelihood=float(self.score_items(estimate).sum()))

    def _estimate_leave_one_out_baselines(self, point: np.ndarray, expansion: Expansion) -> np.ndarray:
        """Return [people, targets] log baselines, each approximately refitted to the other people.

        With the denominators fixed, a target's count is Poisson. That is solved exactly, because one Newton step would
        not fully remove a person's contribution to a rare word. The coupling between targets is then added linearly.
        """
        mode, person_count = point[len(self.parameter_bounds) :], len(self.sample.is_named)
        gradients = self._compute_item_gradients(point)[:, len(self.parameter_bounds) :]
        observed = np.zeros((person_count, len(mode)))
        np.add.at(observed, (self.person_indices, self.cues.words), 1)
        expected = observed - _sum_by_person(gradients, self.person_indices, person_count)
        is_fitted, poisson_information = observed.any(axis=1), expected.sum(axis=0).clip(0) + PRIOR_SD**-2
        observed, expected = (counts.sum(axis=0) - counts[is_fitted] for counts in (observed, expected))
        # With `give_up`, an expected count can be slightly negative; it is then treated as constant.
        observed, expected = observed - expected.clip(max=0), expected.clip(0)
        shift, prior_gradient = (
            np.zeros(observed.shape),
            self._compute_prior_gradient(point)[len(self.parameter_bounds) :],
        )
        for _ in range(LEAVE_ONE_OUT_ITERATIONS):
            rate = expected * np.exp(shift)
            gradient = observed - rate + prior_gradient - shift / PRIOR_SD**2
            shift += (gradient / (rate + PRIOR_SD**-2)).clip(max=1)
        log_baselines = np.tile(mode, (person_count, 1))
        log_baselines[is_fitted] += expansion.solve_nuisance_block((shift * poisson_information).T).T
        return log_baselines

    def _compute_prior_gradient(self, point: np.ndarray) -> np.ndarray:
        count = len(self.parameter_bounds)
        return np.append(np.zeros(count), self.prior_precision @ (self._prior_mean - point[count:]))

    @cached_property
    def _item_distances(self) -> np.ndarray:
        return self.cues.distance[np.arange(len(self.person_indices)), self.cues.words]

    @cached_property
    def _chunks(self) -> list[slice]:
        chunk_size = max(CHUNK_SIZE, len(self.prior_precision))  # each chunk also adds a [targets, targets] product
        return [slice(start, start + chunk_size) for start in range(0, len(self.person_indices), chunk_size)]

    def _compute_weight_sums(self, point: np.ndarray, chunk: slice) -> list[_WeightSum]:
        """With `give_up`, return s G + give_up N, G and U + give_up N. Without it, s and G cancel: return U."""
        distance, (is_unnamed, is_named) = self.cues.distance[chunk], self.cues.masks[chunk].transpose(1, 0, 2)
        beta, log_baselines = point[0], point[len(self.parameter_bounds) :]
        local_weights = np.exp(log_baselines - beta * distance)

        def create_weight_sum(
            sign: int, terms: np.ndarray, term_derivatives: dict, second_derivatives: dict
        ) -> _WeightSum:
            return _WeightSum(sign, terms.sum(axis=1) + UNDERFLOW_EPSILON, terms, term_derivatives, second_derivatives)

        unnamed = local_weights * is_unnamed
        if "give_up" not in self.parameter_bounds:
            beta_derivative = -distance * unnamed
            return [
                create_weight_sum(-1, unnamed, {0: beta_derivative}, {(0, 0): -np.vecdot(beta_derivative, distance)})
            ]

        give_up, named, global_weights = point[1], local_weights * is_named, np.exp(log_baselines) * is_unnamed
        switch_terms, cross_derivative = give_up * named, -np.vecdot(named, distance)
        denominator = unnamed + switch_terms
        beta_derivative = -distance * denominator
        second_derivatives = {
            (0, 0): -np.vecdot(beta_derivative, distance),
            (0, 1): cross_derivative,
            (1, 0): cross_derivative,
        }
        weight_sums = [
            create_weight_sum(-1, denominator, {0: beta_derivative, 1: named}, second_derivatives),
            create_weight_sum(-1, global_weights, {}, {}),
        ]

        item_distance = self._item_distances[chunk]
        similarity, switch_distance_terms = np.exp(-beta * item_distance), switch_terms * distance
        local_terms = similarity[:, None] * global_weights
        beta_derivative = -item_distance[:, None] * local_terms - switch_distance_terms
        curvature = item_distance**2 * similarity * weight_sums[1].total + np.vecdot(switch_distance_terms, distance)
        return [
            *weight_sums,
            create_weight_sum(
                1, local_terms + switch_terms, {0: beta_derivative, 1: named}, second_derivatives | {(0, 0): curvature}
            ),
        ]

    def _compute_log_gradients(self, weight_sum: _WeightSum) -> np.ndarray:
        """Return [items, point]: the gradient of the logarithm of `weight_sum.total`."""
        gradients = np.zeros((len(weight_sum.total), len(self.parameter_bounds) + weight_sum.terms.shape[1]))
        np.divide(weight_sum.terms, weight_sum.total[:, None], out=gradients[:, len(self.parameter_bounds) :])
        for index, derivative in weight_sum.term_derivatives.items():
            gradients[:, index] = derivative.sum(axis=1) / weight_sum.total
        return gradients

    def _compute_item_gradients(self, point: np.ndarray) -> np.ndarray:
        """Return [items, point]: the gradient of each item's log-probability."""
        gradients = np.zeros((len(self.person_indices), len(point)))
        for chunk in self._chunks:
            for weight_sum in self._compute_weight_sums(point, chunk):
                gradients[chunk] += weight_sum.sign * self._compute_log_gradients(weight_sum)
        gradients[np.arange(len(gradients)), len(self.parameter_bounds) + self.cues.words] += 1
        if "give_up" not in self.parameter_bounds:
            gradients[:, 0] -= self._item_distances
        return gradients

    @np.errstate(over="ignore", invalid="ignore")  # the line search rejects a point whose expansion is not finite
    def _compute_expansion(self, point: np.ndarray) -> Expansion:
        count, size = len(self.parameter_bounds), len(point)
        linear, gradient = np.append(np.zeros(count), self._word_counts), self._compute_prior_gradient(point)
        if "give_up" not in self.parameter_bounds:
            linear[0] = -self._item_distances.sum()
        objective = linear @ point + gradient[count:] @ (point[count:] - self._prior_mean) / 2
        gradient += linear
        information, diagonal = np.zeros((size, size)), np.arange(count, size)
        information[count:, count:] = self.prior_precision
        for weight_sum in (
            weight_sum for chunk in self._chunks for weight_sum in self._compute_weight_sums(point, chunk)
        ):
            # The Hessian of log F is F'' / F - (F' / F)(F' / F)^T.
            log_gradients, weights = self._compute_log_gradients(weight_sum), weight_sum.sign / weight_sum.total
            total_gradient = weight_sum.sign * log_gradients.sum(axis=0)
            objective += weight_sum.sign * np.log(weight_sum.total).sum()
            gradient += total_gradient
            information += weight_sum.sign * (log_gradients.T @ log_gradients)
            information[diagonal, diagonal] -= total_gradient[count:]
            for index, derivative in weight_sum.term_derivatives.items():
                information[index, count:] -= weights @ derivative
                information[count:, index] = information[index, count:]
            for indices, derivative in weight_sum.second_derivatives.items():
                information[indices] -= weights @ derivative
        return Expansion(point, float(objective), gradient, information, count)


def _sum_by_person(values: np.ndarray, person_indices: np.ndarray, person_count: int) -> np.ndarray:
    """Return [people, columns] from [items, columns]."""
    indicator = np.ones(len(values)), (person_indices, np.arange(len(values)))
    return sparse.csr_array(indicator, shape=(person_count, len(values))) @ values
