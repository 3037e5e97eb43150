"""The estimates, intervals and bootstrap of a walk whose guess distribution is known."""

import numpy as np
import pandas as pd
import pytest
from oracles import generate_weights
from walk_lists import create_items, sample_lists

import jaxwalk as jw
from jaxwalk.fluency.models.likelihood.base import HALF_CHI2_95
from jaxwalk.fluency.models.walks import WeightedWalk
from jaxwalk.markov.targets import Targets

WEIGHTS, FREQUENCY = generate_weights(0, 150, 0.015, dead_end_count=0) + np.eye(150, k=-149), np.ones(59)


@pytest.fixture(scope="module")
def model():
    return WeightedWalk(jw.Chain.from_weights(WEIGHTS), 0, Targets.from_states(np.arange(1, 60)), FREQUENCY)


@pytest.mark.parametrize("rho", [0, 0.05, 0.3])
def test_intervals_cover_true_values_and_end_at_the_profile_threshold(model, rho):
    likelihood = model.surface(create_items(sample_lists(WEIGHTS, FREQUENCY, 400, 12, rho, lapse=0), FREQUENCY))
    estimate = likelihood.fit_parameters()
    (rho_low, rho_high), (lapse_low, lapse_high) = (
        likelihood.compute_interval(name, estimate) for name in ("rho", "lapse")
    )
    assert rho_low <= rho <= rho_high < rho_low + 0.05
    assert lapse_low == 0 <= lapse_high < 0.005
    threshold = estimate.log_likelihood - HALF_CHI2_95
    assert likelihood.compute_rho_profile(rho_high) == pytest.approx(threshold, abs=1e-2)
    assert likelihood.compute_lapse_profile(lapse_high) == pytest.approx(threshold, abs=1e-2)


@pytest.mark.slow
def test_hills_log_likelihoods_match_the_reference(usf, real_data, reference):
    expected, human = reference["hills2012_log_likelihood"], pd.read_csv(real_data / "fluency/hills2012_irt.csv")
    for transition, value in expected["at_rho_0.05_lapse_0.1"].items():
        actual = jw.log_likelihood(usf, human=human, transition=transition, rho=0.05, lapse=0.1)
        assert actual == pytest.approx(value, abs=0.01)
    actual = jw.log_likelihood(usf, human=human, transition="uniform", rho=0.5, lapse=1)
    assert actual == pytest.approx(expected["at_lapse_1"], abs=0.01)
