"""The likelihood of a walk whose guess distribution is estimated together with rho and lapse.

Frequencies that are counted from the lists include the walk's own items, which biases rho and lapse. A joint maximum
over one weight for each target would overfit, and inflate lapse. So each person is scored with the weights w that
`guess_weights` estimates from the other people at the same rho and lapse:

    l(rho, lapse, shape) = sum over items of log((1 - lapse) c(rho) + lapse g(w(rho, lapse, shape)))

The estimate maximises this leave-one-out log-likelihood, and the intervals profile it. `shape` is that of the prior.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize

from jaxwalk.fluency.models.likelihood.base import (
    HALF_CHI2_95,
    UNDERFLOW_EPSILON,
    Estimate,
    Likelihood,
    Scores,
    Values,
    find_interval_bounds,
)
from jaxwalk.fluency.models.likelihood.guess_weights import GuessWeightEstimator
from jaxwalk.fluency.models.likelihood.walks import RHO_GRID, WalkLikelihood

# The prior SD of a log weight is 2.2 at the lower bound and 0.53 at the upper. A larger shape would let this model
# imitate uniform guesses.
SHAPE_BOUNDS = 0.5, 4.0
# The optimiser's coordinates are sqrt(rho + RHO_OFFSET), lapse and LOG_SHAPE_SCALE log(shape), times the square root of
# the item count. Their standard errors are then all of order 1.
RHO_OFFSET, LOG_SHAPE_SCALE = 1e-3, 0.1
OPTIMIZER_OPTIONS = {"eps": 2e-5, "gtol": 1e-2, "ftol": 1e-9, "maxls": 8}


@dataclass(frozen=True)
class GuessEstimate(Estimate):
    """`log_likelihood` scores each person with weights from the other people, so BIC need not count them."""

    prior_shape: float
    weights: np.ndarray  # [targets], at the posterior mode
    person_weights: np.ndarray  # [people, targets]: the posterior mode without each person's lists

    @property
    def parameter_count(self) -> int:
        return len(self.values) + 1  # `prior_shape` is fitted to the scored items too


@dataclass(eq=False)
class GuessLikelihood(WalkLikelihood):
    """`guess_probabilities` are from the counted frequencies, and only initialise the search.

    The optimiser's point is the vector of rho, lapse and the prior's shape.
    """

    estimator: GuessWeightEstimator
    prior_shape: float = 1.0  # the initial value, and the value in `compute_probabilities`

    def select_items(self, indices: np.ndarray) -> Self:
        return replace(super().select_items(indices), estimator=self.estimator.select_items(indices))

    def compute_probabilities(self, values: Values) -> np.ndarray:
        return self._compute_probabilities_at(np.array([values["rho"], values["lapse"], self.prior_shape]))

    def fix_nuisance_parameters(self, estimate: Estimate) -> WalkLikelihood:
        assert isinstance(estimate, GuessEstimate)
        guess_probabilities = self.estimator.compute_guess_probabilities(estimate.person_weights[self.estimator.people])
        return WalkLikelihood(self.node_probabilities, guess_probabilities)

    def fit_parameters(self) -> GuessEstimate:
        # The likelihood can have several modes in rho. Two global searches with fixed weights select one.
        initial = WalkLikelihood(self.node_probabilities, self.guess_probabilities).fit_parameters()
        initial = self.fix_nuisance_parameters(self._build_estimate(self._get_point(initial))).fit_parameters()
        return self._build_estimate(self._maximize_likelihood(self._get_point(initial))[0])

    def compute_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        index, center = list(self.parameter_bounds).index(name), self._get_point(estimate)
        points = {center[index]: center}

        def compute_drop(value: float) -> float:
            start = points[min(points, key=lambda other: abs(other - value))].copy()
            start[index] = value
            points[value], log_likelihood = self._maximize_likelihood(start, fixed_index=index)
            return estimate.log_likelihood - log_likelihood

        if name == "lapse":
            offsets = np.array([-12, -4, -1.5, 1.5, 4, 12]) / np.sqrt(len(self.guess_probabilities))
            grid = np.unique(np.clip([0, *center[index] + offsets, 1], 0, 1))
            return find_interval_bounds(compute_drop, grid, [center[index]], tolerance=1e-4)
        # Screen the grid for other modes, with one evaluation at each rho.
        fixed_weights, interior_points = self.fix_nuisance_parameters(estimate), [center[index]]
        for rho in RHO_GRID:
            point = np.array([rho, fixed_weights.fit_lapse(self.interpolate_probabilities(rho)), center[-1]])
            if (drop := estimate.log_likelihood - self._compute_log_likelihood(point)) < 2 * HALF_CHI2_95:
                points[rho] = point
                if drop <= HALF_CHI2_95 or compute_drop(rho) <= HALF_CHI2_95:
                    interior_points.append(rho)
        return find_interval_bounds(compute_drop, RHO_GRID, interior_points, tolerance=2e-5)

    def compute_scores(self, estimate: Estimate, person_indices: np.ndarray) -> Scores:
        """Return the efficient scores: the weights are re-estimated at each point of the finite differences."""
        assert isinstance(estimate, GuessEstimate)
        return Likelihood.compute_scores(replace(self, prior_shape=estimate.prior_shape), estimate, person_indices)

    def _get_point(self, estimate: Estimate) -> np.ndarray:
        shape = estimate.prior_shape if isinstance(estimate, GuessEstimate) else self.prior_shape
        return np.array([estimate.values["rho"], estimate.values["lapse"], shape])

    def _build_estimate(self, point: np.ndarray) -> GuessEstimate:
        rho, lapse, shape = point.tolist()
        weights, leave_one_out_weights = self.estimator.estimate_weights(
            self.interpolate_probabilities(rho), lapse, shape
        )
        person_weights = np.tile(weights, (len(self.estimator.sample.is_named), 1))
        person_weights[self.estimator.people] = leave_one_out_weights
        estimate = GuessEstimate({"rho": rho, "lapse": lapse}, np.nan, shape, weights, person_weights)
        return replace(estimate, log_likelihood=float(self.score_items(estimate).sum()))

    def _compute_probabilities_at(self, point: np.ndarray) -> np.ndarray:
        rho, lapse, shape = point
        walk_probabilities = self.interpolate_probabilities(rho)
        _, person_weights = self.estimator.estimate_weights(walk_probabilities, lapse, shape)
        return (1 - lapse) * walk_probabilities + lapse * self.estimator.compute_guess_probabilities(person_weights)

    def _compute_log_likelihood(self, point: np.ndarray) -> float:
        return float(np.log(self._compute_probabilities_at(point) + UNDERFLOW_EPSILON).sum())

    def _maximize_likelihood(self, start: np.ndarray, fixed_index: int | None = None) -> tuple[np.ndarray, float]:
        """Return the local maximum's point and log-likelihood."""
        scale, is_free = np.sqrt(len(self.guess_probabilities)), np.arange(len(start)) != fixed_index
        low, high = np.array([*self.parameter_bounds.values(), SHAPE_BOUNDS]).T

        def to_coordinates(point: np.ndarray) -> np.ndarray:
            rho, lapse, shape = point
            return scale * np.array([np.sqrt(rho + RHO_OFFSET), lapse, LOG_SHAPE_SCALE * np.log(shape)])

        initial, lower, upper = map(to_coordinates, (start, low, high))

        def to_point(free_coordinates: np.ndarray) -> np.ndarray:
            coordinates = initial.copy()
            coordinates[is_free] = free_coordinates
            root_rho, lapse, log_shape = coordinates / scale
            point = np.array([root_rho**2 - RHO_OFFSET, lapse, np.exp(log_shape / LOG_SHAPE_SCALE)]).clip(low, high)
            # An active bound is returned exactly, because callers test for it with `==`.
            return np.where(coordinates <= lower, low, np.where(coordinates >= upper, high, point))

        result = optimize.minimize(
            lambda coordinates: -self._compute_log_likelihood(to_point(coordinates)),
            initial[is_free],
            method="L-BFGS-B",
            bounds=optimize.Bounds(lower[is_free], upper[is_free]),
            options=OPTIMIZER_OPTIONS,
        )
        point = to_point(result.x)
        return point, self._compute_log_likelihood(point)
