"""The exact likelihood of the cue models.

Target j has a frequency weight w[j] = f[j]^beta_frequency and a similarity weight s[j] = exp(-beta_similarity d[j]),
where d is the distance from the previous item. Let U be the sum of w s over the unnamed targets, N its sum over the
named targets other than the previous item, and G the sum of w over the unnamed targets. The next item is drawn from the
local cue with probability U / (U + give_up N), and otherwise from the global cue, so

    P(x[k] = j | x[1..k-1]) = w[j] (s[j] + give_up N / G) / (U + give_up N).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize

from jaxwalk.errors import require_memory
from jaxwalk.fluency.models.likelihood.base import UNDERFLOW_EPSILON, Estimate, Likelihood, Values, find_interval_bounds
from jaxwalk.fluency.models.likelihood.items import Items
from jaxwalk.fluency.models.parameters import Parameter


@dataclass
class CueLikelihood(Likelihood):
    """The likelihood of a cue model whose word frequencies are known."""

    log_frequency: np.ndarray  # [items, targets]
    distance: np.ndarray  # [items, targets]: from the previous item, and 0 for the first item of a list
    masks: np.ndarray  # [items, 2, targets]: 1.0 for the targets in U, and for those in N
    words: np.ndarray  # [items]
    parameters: Sequence[Parameter]

    def __post_init__(self) -> None:
        self.parameter_bounds = {parameter.name: parameter.bounds for parameter in self.parameters}

    @classmethod
    def from_items(cls, items: Items, distance: np.ndarray, parameters: Sequence[Parameter]) -> Self:
        """`distance` has shape [sources, targets]. `give_up` is 0 unless it is among `parameters`."""
        words, rows, positions = items.words, items.list_indices, items.positions
        require_memory(100 * len(words) * items.target_count, "the likelihood of the cue models", "fit fewer lists")
        target_positions = np.full(items.frequency.shape, np.iinfo(np.int32).max, np.int32)
        target_positions[rows, words] = positions
        lags = positions[:, None] - target_positions[rows]
        from_previous = np.where(positions[:, None] > 0, distance[np.roll(words, 1)], 0)
        # Both cues are normalised, so scaling their largest weights to 1 changes no probability and prevents underflow.
        from_previous -= np.where(lags == 1, np.inf, from_previous).min(axis=1, keepdims=True)
        log_frequency = np.log(items.frequency / items.frequency.max(axis=1, keepdims=True))[rows]
        masks = np.stack([lags <= 0, lags > 1], axis=1).astype(float)
        return cls(log_frequency, from_previous.clip(0), masks, words, parameters)

    def select_items(self, indices: np.ndarray) -> Self:
        arrays = {name: value[indices] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def compute_probabilities(self, values: Values) -> np.ndarray:
        return np.exp(self._compute_log_probabilities_and_gradients(values)[0])

    def fit_parameters(self) -> Estimate:
        return self._maximize_likelihood({parameter.name: float(parameter.default) for parameter in self.parameters})

    def compute_interval(self, name: str, estimate: Estimate) -> tuple[float, float]:
        def compute_drop(value: float) -> float:
            constrained = self._maximize_likelihood(estimate.values | {name: value}, fixed_name=name)
            return estimate.log_likelihood - constrained.log_likelihood

        (low, high), center = self.parameter_bounds[name], estimate.values[name]
        offsets = np.array([-8, -1, 1, 8]) * 3 / np.sqrt(len(self.words))
        grid = np.unique(np.clip([low, *center + offsets, high], low, high))
        return find_interval_bounds(compute_drop, grid, [center], tolerance=1e-4)

    def _maximize_likelihood(self, initial_values: Values, fixed_name: str | None = None) -> Estimate:
        free_names = [name for name in self.parameter_bounds if name != fixed_name]
        if not free_names:
            return Estimate(
                initial_values, float(self._compute_log_probabilities_and_gradients(initial_values)[0].sum())
            )

        def build_values(point: np.ndarray) -> Values:
            return initial_values | dict(zip(free_names, point.tolist(), strict=True))

        def compute_loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
            log_probabilities, gradients = self._compute_log_probabilities_and_gradients(build_values(point))
            return -log_probabilities.mean(), -np.array([gradients[name].mean() for name in free_names])

        result = optimize.minimize(
            compute_loss_and_gradient,
            [initial_values[name] for name in free_names],
            jac=True,
            bounds=[self.parameter_bounds[name] for name in free_names],
            options={"ftol": 1e-12, "gtol": 1e-6},
        )
        return Estimate(build_values(result.x), -result.fun * len(self.words))

    def _compute_log_probabilities_and_gradients(self, values: Values) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the [items] log-probabilities, and their derivatives by the name of each parameter."""
        beta_frequency, beta_similarity = values.get("beta_frequency", 1), values["beta_similarity"]
        give_up = values.get("give_up", 0)
        global_weights = np.exp(beta_frequency * self.log_frequency)
        local_weights = global_weights * np.exp(-beta_similarity * self.distance)

        def sum_by_mask(weights: np.ndarray) -> np.ndarray:
            return np.matvec(self.masks, weights).T

        # U, N and G. The suffixes _df and _ds mark derivatives by beta_frequency and by beta_similarity.
        (unnamed, named), global_total = sum_by_mask(local_weights), sum_by_mask(global_weights)[0] + UNDERFLOW_EPSILON
        unnamed_df, named_df = sum_by_mask(local_weights * self.log_frequency)
        unnamed_ds, named_ds = -sum_by_mask(local_weights * self.distance)
        global_total_df = sum_by_mask(global_weights * self.log_frequency)[0]

        item_indices = np.arange(len(self.words)), self.words
        log_frequency, distance = self.log_frequency[item_indices], self.distance[item_indices]
        similarity, global_factor = np.exp(-beta_similarity * distance), give_up / global_total
        numerator, denominator = (
            similarity + global_factor * named + UNDERFLOW_EPSILON,
            unnamed + give_up * named + UNDERFLOW_EPSILON,
        )
        return beta_frequency * log_frequency + np.log(numerator) - np.log(denominator), {
            "beta_frequency": log_frequency
            + global_factor * (named_df - named * global_total_df / global_total) / numerator
            - (unnamed_df + give_up * named_df) / denominator,
            "beta_similarity": (global_factor * named_ds - distance * similarity) / numerator
            - (unnamed_ds + give_up * named_ds) / denominator,
            "give_up": named / global_total / numerator - named / denominator,
        }
