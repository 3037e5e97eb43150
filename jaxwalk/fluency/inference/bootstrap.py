"""A bootstrap over people for a walk's rho and lapse. It searches a grid, because rho can have two modes."""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from jaxwalk.fluency.models.likelihood.base import Estimate, Likelihood

RESAMPLE_COUNT = 1000
# The likelihood changes fastest near rho = 0 and 1, so that grid is uniform in the logit.
GRIDS = {
    "rho": np.append(0, special.expit(np.linspace(special.logit(1e-4), special.logit(0.99), 80))),
    "lapse": np.linspace(0.01, 0.99, 50),
}


def bootstrap_walk_estimates(likelihood: Likelihood, item_persons: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the estimates for resamples of the people, with shape (resamples, parameters).

    `item_persons` has shape (items,). Parameters other than rho and lapse stay at their full-sample estimates.
    """
    estimate = likelihood.fit_parameters()
    totals = _compute_person_log_likelihoods(likelihood, estimate, item_persons)
    person_count = len(totals)
    weights = rng.multinomial(person_count, np.full(person_count, 1 / person_count), RESAMPLE_COUNT)
    best_indices = np.unravel_index((weights @ totals.reshape(person_count, -1)).argmax(axis=1), totals.shape[1:])
    replicates = {name: np.full(RESAMPLE_COUNT, estimate.values[name]) for name in likelihood.parameter_bounds}
    for (name, grid), indices in zip(GRIDS.items(), best_indices, strict=True):
        # A maximum within one grid step of the estimate may differ from it only by rounding.
        has_moved = abs(indices - abs(grid - estimate.values[name]).argmin()) > 1
        replicates[name][has_moved] = grid[indices[has_moved]]
    return np.column_stack(list(replicates.values()))


def _compute_person_log_likelihoods(likelihood: Likelihood, estimate: Estimate, item_persons: np.ndarray) -> np.ndarray:
    """Return the log-likelihoods on `GRIDS`, with shape (people, rhos, lapses)."""

    def compute_probabilities(**values: float) -> np.ndarray:
        return np.exp(likelihood.score_items(replace(estimate, values=estimate.values | values)))[:, None]

    person_indices, item_count = np.unique(item_persons, return_inverse=True)[1], len(item_persons)
    membership = sparse.csr_array((np.ones(item_count), (person_indices, np.arange(item_count))))
    # An item's probability is linear in lapse, so its values at 0 and 1 give the whole grid.
    lapses, guess = GRIDS["lapse"], compute_probabilities(lapse=1.0)
    totals = [
        membership @ np.log((1 - lapses) * compute_probabilities(rho=rho, lapse=0.0) + lapses * guess)
        for rho in GRIDS["rho"].tolist()
    ]
    return np.stack(totals, axis=1)
