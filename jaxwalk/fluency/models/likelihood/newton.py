"""Newton's method for a few bounded parameters together with many unbounded nuisance parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, optimize

# Convergence is quadratic, so the step after a predicted gain this small leaves an error of about its square.
GAIN_TOLERANCE = 1e-4
MAX_ITERATIONS, MIN_STEP_FRACTION, MIN_RELATIVE_EIGENVALUE = 200, 1e-9, 1e-9
# The Armijo condition: a step must achieve this fraction of the gain that the gradient predicts.
ARMIJO_FRACTION = 0.1


@dataclass(frozen=True)
class Expansion:
    """The second-order expansion of an objective at `point`, whose first `parameter_count` entries are bounded."""

    point: np.ndarray
    objective: float
    gradient: np.ndarray
    information: np.ndarray  # the negated Hessian
    parameter_count: int

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.objective) and np.isfinite(self.information).all())

    @cached_property
    def _nuisance_factor(self) -> tuple[np.ndarray, bool]:
        """The Cholesky factor of the nuisance block, damped where the objective is not concave."""
        block, damping = self.information[self.parameter_count :, self.parameter_count :], 0.0
        while True:
            try:
                return linalg.cho_factor(block + damping * np.eye(len(block)))
            except linalg.LinAlgError:
                damping = max(4 * damping, 1.0)

    def solve_nuisance_block(self, rhs: np.ndarray) -> np.ndarray:
        return linalg.cho_solve(self._nuisance_factor, rhs)

    @cached_property
    def tangent(self) -> np.ndarray:
        """[point, parameters]: the derivative of `point` by each parameter, with the nuisance parameters profiled."""
        count = self.parameter_count
        return np.vstack([np.eye(count), -self.solve_nuisance_block(self.information[count:, :count])])

    @cached_property
    def profile_information(self) -> np.ndarray:
        """[parameters, parameters]: the Schur complement of the nuisance block, made positive definite."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.information[: self.parameter_count] @ self.tangent)
        min_eigenvalue = MIN_RELATIVE_EIGENVALUE * np.abs(eigenvalues).max(initial=1)
        return eigenvectors * np.abs(eigenvalues).clip(min_eigenvalue) @ eigenvectors.T

    def solve_step(self, bounds: np.ndarray) -> np.ndarray:
        """Return the expansion's maximum within [parameters, 2] `bounds`. Equal bounds fix a parameter."""
        count, (low, high) = self.parameter_count, bounds.T
        current = self.point[:count]
        values, is_free = current.clip(low, high), low < high
        if is_free.any():
            gradient = self.gradient @ self.tangent - self.profile_information @ (values - current)
            factor = np.linalg.cholesky(self.profile_information[np.ix_(is_free, is_free)])
            rhs = factor.T @ values[is_free] + np.linalg.solve(factor, gradient[is_free])
            solution = optimize.lsq_linear(factor.T, rhs, (low[is_free], high[is_free]), method="bvls")
            # An active bound is returned exactly, because callers test for it with `==`.
            choices = low[is_free], solution.x.clip(low[is_free], high[is_free]), high[is_free]
            values[is_free] = np.choose(solution.active_mask.astype(int) + 1, choices)
        nuisance_step = self.solve_nuisance_block(self.gradient[count:])
        return np.append(values, self.point[count:] + nuisance_step + self.tangent[count:] @ (values - current))


def maximize_objective(
    compute_expansion: Callable[[np.ndarray], Expansion], start: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, float, Expansion]:
    """Return the maximum's point and objective, and the last expansion. `start` must be within `bounds`."""
    current = compute_expansion(start)
    if not current.is_finite:
        return start, -np.inf, current
    for _ in range(MAX_ITERATIONS):
        point = current.solve_step(bounds)
        step, fraction = point - current.point, 1.0
        if (gain := current.gradient @ step) < GAIN_TOLERANCE:
            return point, current.objective + gain - step @ current.information @ step / 2, current
        while True:
            trial = compute_expansion(point)
            if trial.is_finite and trial.objective > current.objective + ARMIJO_FRACTION * fraction * gain:
                break
            if (fraction := fraction / 2) < MIN_STEP_FRACTION:
                return current.point, current.objective, current
            point = current.point + fraction * step
        current = trial
    return current.point, current.objective, current
