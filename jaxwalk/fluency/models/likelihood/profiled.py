"""The likelihood of a walk whose transition matrix depends on parameters that its model declares.

The walk probabilities are interpolated by a Chebyshev series in the declared parameters t, which are estimated by
maximising the profile log-likelihood

    l(t) = max over rho and lapse of log L(rho, lapse, t).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev
from scipy import fft, optimize

from jaxwalk.errors import InputError, require_memory
from jaxwalk.fluency.models.likelihood.base import (
    HALF_CHI2_95,
    Bounds,
    Estimate,
    Likelihood,
    Values,
    find_interval_bounds,
)
from jaxwalk.fluency.models.likelihood.walks import WalkLikelihood
from jaxwalk.fluency.models.parameters import Parameter

# A parameter's degree is doubled until its series converges. The Chebyshev extrema are nested, so this reuses every
# evaluation.
MIN_DEGREE, MAX_DEGREE, MAX_NODE_COUNT = 8, 128, 1100
# The limit on the coefficients of the two highest degrees, which estimate the interpolation error of a probability.
COEFFICIENT_TOLERANCE = 1e-5
# The number of grid points for each parameter, and the tolerance of its estimate as a fraction of its range.
GRID_SIZE, RELATIVE_TOLERANCE = 9, 1e-4

type Point = tuple[float, ...]


def compute_chebyshev_coefficients(
    function: Callable[[Values], np.ndarray], parameters: Sequence[Parameter]
) -> np.ndarray:
    """Return [*degrees, ...]: the Chebyshev coefficients of `function` within the bounds of `parameters`."""
    names = [parameter.name for parameter in parameters]
    evaluate = cache(lambda point: function(dict(zip(names, point, strict=True))))
    degrees = np.full(len(names), MIN_DEGREE)
    while (degrees <= MAX_DEGREE).all() and (node_count := int(np.prod(degrees + 1))) <= MAX_NODE_COUNT:
        nodes = list(map(_compute_chebyshev_nodes, parameters, degrees))
        first_sample = evaluate(next(product(*nodes)))
        require_memory(2 * node_count * first_sample.nbytes, "interpolating the likelihood", "fit fewer lists")
        coefficients = np.array([evaluate(point) for point in product(*nodes)])
        coefficients = coefficients.reshape(*map(len, nodes), *first_sample.shape)
        for axis in range(len(names)):
            coefficients = fft.dct(coefficients, type=1, axis=axis, norm="forward", overwrite_x=True)
            np.moveaxis(coefficients, axis, 0)[1:-1] *= 2
        errors = np.array([abs(coefficients.take([-2, -1], axis)).max() for axis in range(len(names))])
        if (is_converged := errors < COEFFICIENT_TOLERANCE).all():
            return coefficients
        degrees[~is_converged] *= 2
    raise InputError(
        f"the likelihood cannot be interpolated over {', '.join(names)} with degree at most {MAX_DEGREE} and at most "
        f"{MAX_NODE_COUNT:,} nodes; make steps_on a smooth function of them, narrow their bounds, or declare fewer"
    )


def _compute_chebyshev_nodes(parameter: Parameter, degree: int) -> list[float]:
    fractions = (1 + np.cos(np.pi * (np.arange(degree + 1) / degree))) / 2
    return (parameter.low * (1 - fractions) + parameter.high * fractions).tolist()


def evaluate_chebyshev_series(coefficients: np.ndarray, parameters: Sequence[Parameter], point: Point) -> np.ndarray:
    for parameter, value in zip(parameters, point, strict=True):
        scaled = 2 * (value - parameter.low) / (parameter.high - parameter.low) - 1
        coefficients = np.tensordot(chebyshev.chebvander(scaled, len(coefficients) - 1)[0], coefficients, 1)
    return coefficients


@dataclass(eq=False)
class ProfiledLikelihood(Likelihood):
    """A family of walk likelihoods, indexed by a point: the values of the declared `parameters`."""

    parameters: Sequence[Parameter]
    coefficients: np.ndarray  # [*degrees, rhos, items]
    template: WalkLikelihood  # any member of the family; the members differ only in `node_probabilities`

    def __post_init__(self) -> None:
        self._declared_bounds = {parameter.name: parameter.bounds for parameter in self.parameters}
        self.parameter_bounds = self.template.parameter_bounds | self._declared_bounds
        self._estimates: dict[Point, Estimate] = {}

    def compute_probabilities(self, values: Values) -> np.ndarray:
        return self._build_walk_likelihood(self._get_point(values)).compute_probabilities(values)

    def select_items(self, indices: np.ndarray) -> Self:
        # Indexing the last axis with an array would return a layout that `tensordot` must copy at every evaluation.
        coefficients = self.coefficients.take(np.arange(self.coefficients.shape[-1])[indices], axis=-1)
        return replace(self, coefficients=coefficients, template=self.template.select_items(indices))

    def fix_nuisance_parameters(self, estimate: Estimate) -> Self:
        return replace(self, template=self.template.fix_nuisance_parameters(estimate))

    def fit_parameters(self) -> Estimate:
        grid = product(*(np.linspace(*bounds, GRID_SIZE).tolist() for bounds in self._declared_bounds.values()))
        point = self._maximize_profile(max(grid, key=self._compute_profile), self._declared_bounds)
        estimate = self._fit_walk_likelihood(point)
        return replace(estimate, values=estimate.values | dict(zip(self._declared_bounds, point, strict=True)))

    def compute_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        if name in self._declared_bounds:
            return self._compute_declared_interval(name, estimate)
        # The interval is the projection of the confidence region, which is the union of its slices at each point.
        axes = [
            np.linspace(*self.compute_interval(other, estimate), GRID_SIZE).tolist() for other in self._declared_bounds
        ]
        intervals = [
            self._build_walk_likelihood(point).compute_interval(
                name, replace(self._fit_walk_likelihood(point), log_likelihood=estimate.log_likelihood)
            )
            for point in (self._get_point(estimate.values), *product(*axes))
            if estimate.log_likelihood - self._compute_profile(point) < HALF_CHI2_95 - 1e-2
        ]
        return float(np.min(intervals)), float(np.max(intervals))

    def _compute_declared_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        def compute_drop(value: float) -> float:
            start = self._get_point(estimate.values | {name: value})
            point = self._maximize_profile(start, self._declared_bounds | {name: (value, value)})
            return estimate.log_likelihood - self._compute_profile(point)

        grid = np.linspace(*self._declared_bounds[name], GRID_SIZE)
        interior_points = [estimate.values[name], *(value for value in grid if compute_drop(value) <= HALF_CHI2_95)]
        return find_interval_bounds(compute_drop, grid, interior_points, RELATIVE_TOLERANCE * np.ptp(grid))

    def _get_point(self, values: Values) -> Point:
        return tuple(values[name] for name in self._declared_bounds)

    def _build_walk_likelihood(self, point: Point) -> WalkLikelihood:
        node_probabilities = evaluate_chebyshev_series(self.coefficients, self.parameters, point)
        return replace(self.template, node_probabilities=node_probabilities.clip(min=0))

    def _fit_walk_likelihood(self, point: Point) -> Estimate:
        if point not in self._estimates:
            self._estimates[point] = self._build_walk_likelihood(point).fit_parameters()
        return self._estimates[point]

    def _compute_profile(self, point: Point) -> float:
        return self._fit_walk_likelihood(point).log_likelihood

    def _maximize_profile(self, start: Point, bounds: Bounds) -> Point:
        """Return the local maximum nearest `start`. Equal bounds fix a parameter."""
        low, high = np.array(list(bounds.values())).T
        if (low == high).all():
            return start

        def round_to_bounds(point: np.ndarray) -> Point:
            margin = RELATIVE_TOLERANCE * (high - low) / 10
            return tuple(np.select([point <= low + margin, point >= high - margin], [low, high], point).tolist())

        # The profile is the result of an inner optimisation, and too noisy for finite differences.
        result = optimize.minimize(
            lambda point: -self._compute_profile(round_to_bounds(point)),
            start,
            method="COBYQA",
            bounds=list(bounds.values()),
            options={"scale": True, "initial_tr_radius": 1 / GRID_SIZE, "final_tr_radius": 2 * RELATIVE_TOLERANCE},
        )
        return max(start, round_to_bounds(result.x), key=self._compute_profile)
