import numpy as np
import pytest

from jaxwalk.fluency.inference.bootstrap import bootstrap_walk_estimates
from jaxwalk.fluency.models.likelihood.walks import RHO_NODES, WalkLikelihood


def build_bimodal_likelihood(modes, person_counts):
    """Return a likelihood with one item per person, whose probability is highest where rho is that person's mode."""
    person_modes = np.repeat(modes, person_counts)
    probabilities = 0.01 + 0.5 * np.exp(-(((RHO_NODES[:, None] - person_modes) / 0.1) ** 2))
    return WalkLikelihood(probabilities, np.full(len(person_modes), 0.01))


@pytest.mark.parametrize("upper_mode", [0.45, 0.475, 0.5])
def test_bootstrap_reaches_second_mode_without_grid_offset(upper_mode):
    likelihood = build_bimodal_likelihood([-0.02, upper_mode], [9, 11])  # the lower mode is on the bound
    rhos = bootstrap_walk_estimates(likelihood, np.arange(20), np.random.default_rng(0))[:, 0]
    low, high = np.quantile(rhos, [0.025, 0.975])
    assert low < 0.002
    assert high == likelihood.fit_parameters().values["rho"] == pytest.approx(upper_mode, abs=0.01)
