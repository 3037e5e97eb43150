"""The likelihood of a random walk with lapses, over rho and lapse.

    P(x[k] | x[1..k-1]) = (1 - lapse) c[k](rho) + lapse g[k]

c[k] is the probability that the walk hits x[k] before any other unnamed target (see `state_reduction`), and g[k] is the
probability of guessing x[k] among the unnamed targets.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev
from scipy import optimize

from jaxwalk.fluency.models.likelihood.base import (
    HALF_CHI2_95,
    Bounds,
    Estimate,
    Likelihood,
    Values,
    find_interval_bounds,
)

# At rho = 1 the walk visits only the cue's neighbours, and the likelihood is discontinuous.
MAX_RHO = 0.99
WALK_BOUNDS = {"rho": (0.0, MAX_RHO), "lapse": (0.0, 1.0)}

# An item's probability is a rational function of rho with high curvature only near 0 and 1. As a function of the
# shifted log odds of rho, Chebyshev interpolation approximates it to about 1e-9.
NODE_COUNT, RHO_SHIFT = 80, 1e-4
_MIN_LOG_ODDS, _MAX_LOG_ODDS = np.log(RHO_SHIFT), np.log((MAX_RHO + RHO_SHIFT) / (1 - MAX_RHO))
_CHEBYSHEV_POINTS = chebyshev.chebpts1(NODE_COUNT)
_INVERSE_VANDERMONDE = np.linalg.inv(chebyshev.chebvander(_CHEBYSHEV_POINTS, NODE_COUNT - 1))
_NODE_ODDS = np.exp(_MIN_LOG_ODDS + (_CHEBYSHEV_POINTS + 1) / 2 * (_MAX_LOG_ODDS - _MIN_LOG_ODDS))
RHO_NODES = np.append(0, (_NODE_ODDS - RHO_SHIFT) / (1 + _NODE_ODDS))
RHO_GRID = np.append(RHO_NODES[::4], MAX_RHO)

VALUE_TOLERANCE, TIE_TOLERANCE = 1e-7, 1e-9


@dataclass(eq=False)
class WalkLikelihood(Likelihood):
    """The likelihood of a walk whose guess distribution is known."""

    node_probabilities: np.ndarray  # [nodes, items]: the walk probabilities at `RHO_NODES`
    guess_probabilities: np.ndarray  # [items]
    parameter_bounds: Bounds = field(default_factory=WALK_BOUNDS.copy, kw_only=True)

    def select_items(self, indices: np.ndarray) -> Self:
        return replace(
            self,
            node_probabilities=self.node_probabilities[:, indices],
            guess_probabilities=self.guess_probabilities[indices],
        )

    def fix_nuisance_parameters(self, estimate: Estimate) -> "WalkLikelihood":
        return self

    def compute_probabilities(self, values: Values) -> np.ndarray:
        return (1 - values["lapse"]) * self.interpolate_probabilities(values["rho"]) + values[
            "lapse"
        ] * self.guess_probabilities

    def interpolate_probabilities(self, rho: float) -> np.ndarray:
        """Return [items]: the probabilities under the walk without lapses, interpolated at `rho`."""
        # They can be discontinuous at 0, where the walk cannot leave a closed class, so 0 has its own node.
        if rho == 0:
            return self.node_probabilities[0]
        log_odds = np.log((rho + RHO_SHIFT) / (1 - rho))
        point = 2 * (log_odds - _MIN_LOG_ODDS) / (_MAX_LOG_ODDS - _MIN_LOG_ODDS) - 1
        basis = np.cos(np.arange(NODE_COUNT) * np.arccos(min(max(point, -1), 1)))
        return np.maximum(basis @ _INVERSE_VANDERMONDE @ self.node_probabilities[1:], 0)

    def fit_lapse(self, walk_probabilities: np.ndarray) -> float:
        """Return the estimate of lapse. The log-likelihood is concave, so its derivative has one root or none."""
        differences = self.guess_probabilities - walk_probabilities

        def compute_derivative(lapse: float) -> float:
            return (differences / (walk_probabilities + lapse * differences)).sum()

        if compute_derivative(1) >= 0:
            return 1.0
        return 0.0 if compute_derivative(1e-14) <= 0 else optimize.brentq(compute_derivative, 1e-14, 1, xtol=1e-9)

    def compute_rho_profile(self, rho: float) -> float:
        """Return the log-likelihood at `rho`, maximised over lapse."""
        probabilities = self.interpolate_probabilities(rho)
        return float(
            compute_mixture_log_likelihood(probabilities, self.guess_probabilities, self.fit_lapse(probabilities))
        )

    def compute_lapse_profile(self, lapse: float) -> float:
        """Return the log-likelihood at `lapse`, maximised over rho."""

        def compute_log_likelihood(rho: float) -> float:
            return float(
                compute_mixture_log_likelihood(self.interpolate_probabilities(rho), self.guess_probabilities, lapse)
            )

        at_nodes = compute_mixture_log_likelihood(self.node_probabilities, self.guess_probabilities, lapse)
        return maximize_on_grid(compute_log_likelihood, RHO_NODES, at_nodes)[1]

    def compute_profile_curve(self, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """Return values of rho, densest around `estimate`, and the profile log-likelihood at each."""
        low, high = self.compute_interval("rho", estimate)
        near_estimate = np.linspace(2 * low - high, 2 * high - low, 60).clip(0, MAX_RHO)
        rhos = np.unique([*RHO_NODES, *near_estimate, *np.linspace(0, MAX_RHO, 40)])
        return rhos, np.array([self.compute_rho_profile(rho) for rho in rhos])

    def fit_parameters(self) -> Estimate:
        profile = np.array([self.compute_rho_profile(rho) for rho in RHO_GRID])
        rho, log_likelihood = maximize_on_grid(self.compute_rho_profile, RHO_GRID, profile)
        return Estimate(
            {"rho": float(rho), "lapse": self.fit_lapse(self.interpolate_probabilities(rho))}, float(log_likelihood)
        )

    def compute_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        compute_profile = self.compute_lapse_profile if name == "lapse" else self.compute_rho_profile

        def compute_drop(value: float) -> float:
            return estimate.log_likelihood - compute_profile(value)

        if name == "lapse":
            return find_interval_bounds(compute_drop, np.array([0.0, 1.0]), [estimate.values[name]], VALUE_TOLERANCE)
        # The profile of rho can have several modes, and the interval spans all that are above the threshold.
        interior_points = [estimate.values[name], *(rho for rho in RHO_GRID if compute_drop(rho) <= HALF_CHI2_95)]
        return find_interval_bounds(compute_drop, RHO_GRID, interior_points, VALUE_TOLERANCE)


def compute_mixture_log_likelihood(
    walk_probabilities: np.ndarray, guess_probabilities: np.ndarray, lapse: float | np.ndarray
) -> np.ndarray:
    """Return the log-likelihood of [..., items] probabilities, summed over the items."""
    with np.errstate(divide="ignore"):
        return np.log((1 - lapse) * walk_probabilities + lapse * guess_probabilities).sum(axis=-1)


def maximize_on_grid(
    objective: Callable[[float], float], grid: np.ndarray, grid_values: np.ndarray
) -> tuple[float, float]:
    """Return the argmax and maximum of `objective` between the neighbours of the best grid point.

    Ties go to the first grid point, so that an estimate on a boundary is returned exactly.
    """
    best = int(np.argmax(grid_values >= grid_values.max() - TIE_TOLERANCE))
    if not np.isfinite(grid_values[best]):
        return grid[best], -np.inf
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    result = optimize.minimize_scalar(
        lambda x: -max(objective(x), -1e100), bounds=bounds, method="bounded", options={"xatol": VALUE_TOLERANCE}
    )
    is_improved = -result.fun > grid_values[best] + TIE_TOLERANCE
    return (result.x, -result.fun) if is_improved else (grid[best], grid_values[best])
