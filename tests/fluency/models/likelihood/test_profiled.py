"""The likelihood of a walk that declares parameters, against exact values and brute-force profiles."""

import numpy as np
import pytest
from oracles import generate_weights
from scipy import optimize
from walk_lists import create_counted_items, create_items, sample_lists

import jaxwalk as jw
from jaxwalk.fluency.models import Parameter
from jaxwalk.fluency.models.likelihood import profiled
from jaxwalk.fluency.models.likelihood.base import HALF_CHI2_95
from jaxwalk.fluency.models.likelihood.profiled import ProfiledLikelihood, compute_chebyshev_coefficients
from jaxwalk.fluency.models.likelihood.walks import RHO_NODES, WalkLikelihood
from jaxwalk.fluency.models.walks import WalkModel
from jaxwalk.markov.targets import Targets

TARGET_COUNT = 12
WEIGHTS, FREQUENCY = generate_weights(0, TARGET_COUNT + 1, 0.4, dead_end_count=0), np.arange(1.0, TARGET_COUNT + 1)
TRUE_VALUES = {"rho": 0.2, "lapse": 0.2, "exponent": 1.3}
EXPONENT = Parameter(name="exponent", default=2, low=0, high=3, description="the power of each weight")


class PowerWalk(WalkModel):
    """Sets no `name`, which would register it in `Model.by_name` for all other tests."""

    parameters = (EXPONENT,)

    def steps_on(self, network):
        weights = network.matrix.copy()
        weights.data **= self.values["exponent"]
        return network.with_weights(weights)


class DiscontinuousWalk(PowerWalk):
    def steps_on(self, network):
        return network if self.values["exponent"] > 1 else network.uniform


def create_model(model_class, start=0):
    return model_class(
        jw.Chain.from_weights(WEIGHTS), start, Targets.from_states(np.arange(1, TARGET_COUNT + 1)), FREQUENCY
    )


@pytest.fixture(scope="module")
def lists():
    return sample_lists(WEIGHTS ** TRUE_VALUES["exponent"], FREQUENCY, 120, 5, rho=0.2, lapse=0.2)


@pytest.fixture(scope="module")
def model():
    return create_model(PowerWalk).get_variants()[1]


@pytest.fixture(scope="module")
def likelihood(model, lists):
    return model.surface(create_items(lists, FREQUENCY))


def maximize_directly(likelihood, initial_values, fixed_name=None):
    """Return the maximum log-likelihood over all parameters at once, other than `fixed_name`."""
    names = [name for name in initial_values if name != fixed_name]

    def compute_loss(point):
        probabilities = likelihood.compute_probabilities(initial_values | dict(zip(names, point, strict=True)))
        return -np.log(probabilities + 1e-100).sum()

    bounds = [likelihood.parameter_bounds[name] for name in names]
    return -optimize.minimize(compute_loss, [initial_values[name] for name in names], bounds=bounds, tol=1e-10).fun


@pytest.mark.parametrize("start", [0, pytest.param(None, marks=pytest.mark.slow)])
def test_interpolated_likelihood_equals_exact_log_likelihood(model, lists, start):
    if start is None:
        model = create_model(PowerWalk, start)
    items = create_items(lists.select_lists(slice(10)), FREQUENCY)
    likelihood = model.surface(items)
    for rho, exponent in [(0, 0), (0.003, 0.41), (0.3, 1.77), (0.9, 3)]:
        values = {"rho": rho, "lapse": 0.1, "exponent": exponent}
        expected = model.compute_log_likelihood(items, values)
        assert likelihood.compute_log_probabilities(values).sum() == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_intervals_cover_true_values_and_match_brute_force_profiles(likelihood):
    estimate = likelihood.fit_parameters()
    assert estimate.log_likelihood == pytest.approx(maximize_directly(likelihood, TRUE_VALUES), abs=1e-3)
    for name, true_value in TRUE_VALUES.items():
        low, high = likelihood.compute_interval(name, estimate)
        assert low < true_value < high
        profile = [maximize_directly(likelihood, estimate.values | {name: bound}, name) for bound in (low, high)]
        assert profile == pytest.approx([estimate.log_likelihood - HALF_CHI2_95] * 2, abs=0.05)


@pytest.mark.slow
def test_two_declared_parameters_match_brute_force_profile():
    """The walk probabilities are a given function, which needs a higher degree in `exponent` than in `slope`."""
    parameters = EXPONENT, Parameter(name="slope", default=0, low=-1, high=1, description="")
    offsets, features = np.random.default_rng(0).normal([[1], [0]], 0.5, size=(2, 40))

    def compute_node_probabilities(values):
        squared_errors = (values["exponent"] - offsets - values["slope"] * (features + 0.3)) ** 2
        return np.exp(-2 * squared_errors - (RHO_NODES[:, None] - 0.2) ** 2)

    coefficients = compute_chebyshev_coefficients(compute_node_probabilities, parameters)
    assert coefficients.shape[0] > coefficients.shape[1]
    likelihood = ProfiledLikelihood(parameters, coefficients, WalkLikelihood(coefficients[0, 0], np.full(40, 0.01)))
    estimate = likelihood.fit_parameters()
    assert estimate.log_likelihood == pytest.approx(maximize_directly(likelihood, estimate.values), abs=1e-3)
    low, _ = likelihood.compute_interval("exponent", estimate)
    profile = maximize_directly(likelihood, estimate.values | {"exponent": low}, "exponent")
    assert profile == pytest.approx(estimate.log_likelihood - HALF_CHI2_95, abs=0.01)


@pytest.mark.slow
def test_exponent_is_recovered_with_estimated_guess_weights(model, lists):
    likelihood = model.surface(create_counted_items(lists, TARGET_COUNT))
    estimate = likelihood.fit_parameters()
    assert estimate.values["exponent"] == pytest.approx(TRUE_VALUES["exponent"], abs=0.3)
    assert likelihood.score_items(estimate).sum() == pytest.approx(estimate.log_likelihood)


def test_estimate_on_a_boundary_equals_the_bound(model):
    lists = sample_lists(WEIGHTS**6, FREQUENCY, 10, 3, rho=0.2, lapse=0)
    assert model.surface(create_items(lists, FREQUENCY)).fit_parameters().values["exponent"] == EXPONENT.high


def test_subset_keeps_the_probabilities_of_its_items(likelihood):
    indices = np.array([3, 4, 70])
    expected = likelihood.compute_probabilities(TRUE_VALUES)[indices]
    np.testing.assert_allclose(likelihood.select_items(indices).compute_probabilities(TRUE_VALUES), expected)


@pytest.mark.slow
def test_surface_rejects_discontinuous_steps_on(lists, monkeypatch):
    monkeypatch.setattr(profiled, "MAX_DEGREE", 32)  # the default limit needs 4 times the nodes
    with pytest.raises(jw.InputError, match="cannot be interpolated over exponent"):
        create_model(DiscontinuousWalk).surface(create_items(lists.select_lists(slice(1)), FREQUENCY))
