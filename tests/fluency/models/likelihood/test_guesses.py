"""The joint estimate of a walk's guess distribution, against direct optimisation and simulated true values."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import generate_weights
from scipy import optimize
from walk_lists import create_counted_items, sample_lists

import jaxwalk as jw
from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.fluency.models.likelihood.base import HALF_CHI2_95
from jaxwalk.fluency.models.likelihood.guess_weights import SLOPE_PRIOR_SD
from jaxwalk.fluency.models.likelihood.guesses import SHAPE_BOUNDS
from jaxwalk.fluency.models.walks import WeightedWalk
from jaxwalk.markov.targets import Targets

TARGET_COUNT, ITEM_COUNT = 60, 12
WEIGHTS = generate_weights(0, 81, 0.1, dead_end_count=0) * np.random.default_rng(1).lognormal(size=81)
GUESS_WEIGHTS = np.random.default_rng(2).lognormal(sigma=1.2, size=TARGET_COUNT)
TRUE_VALUES = {"rho": 0.2, "lapse": 0.5}


def create_variants(start=0):
    targets = Targets.from_states(np.arange(1, TARGET_COUNT + 1))
    return WeightedWalk(jw.Chain.from_weights(WEIGHTS), start, targets, np.ones(TARGET_COUNT)).get_variants()


@pytest.fixture(scope="module")
def model():
    return create_variants()[1]


@pytest.fixture(scope="module")
def large_study():
    return create_counted_items(sample_lists(WEIGHTS, GUESS_WEIGHTS, 400, ITEM_COUNT, **TRUE_VALUES), TARGET_COUNT)


@pytest.fixture(scope="module")
def likelihood(model, large_study):
    """The first 20 people. No item is counted, so every subset has the same prior."""
    return model.surface(
        create_counted_items(large_study.lists.select_lists(slice(20)), TARGET_COUNT, is_counted=False)
    )


def test_intervals_cover_true_values_where_counted_frequencies_are_biased(model, large_study):
    def count_covered_values(likelihood):
        estimate = likelihood.fit_parameters()
        intervals = {name: likelihood.compute_interval(name, estimate) for name in TRUE_VALUES}
        return sum(low < TRUE_VALUES[name] < high for name, (low, high) in intervals.items())

    assert count_covered_values(model.surface(large_study)) == 2
    assert count_covered_values(model.surface(replace(large_study, sample=None))) == 0


@pytest.mark.slow
def test_lapse_is_unbiased_in_small_studies(model, large_study):
    likelihood = model.surface(create_counted_items(large_study.lists, TARGET_COUNT, is_counted=False))
    studies = np.split(np.arange(len(large_study.list_indices)), 25)
    estimates = [likelihood.select_items(indices).fit_parameters().values["lapse"] for indices in studies]
    assert np.mean(estimates) == pytest.approx(TRUE_VALUES["lapse"], abs=0.025)


@pytest.mark.slow
def test_bic_favours_the_plain_walk_when_guesses_are_uniform():
    lists = sample_lists(WEIGHTS, np.ones(TARGET_COUNT), 120, ITEM_COUNT, **TRUE_VALUES)
    items = create_counted_items(lists, TARGET_COUNT, is_counted=False)
    likelihoods = [variant.surface(items) for variant in create_variants()]
    studies = np.split(np.arange(len(items.list_indices)), 12)
    bics = [
        [likelihood.select_items(indices).fit_parameters().compute_bic(len(indices)) for likelihood in likelihoods]
        for indices in studies
    ]
    plain_bic, frequency_bic = np.mean(bics, axis=0)
    assert plain_bic < frequency_bic - 2


def test_guess_weights_are_a_stationary_point_of_the_posterior(likelihood):
    estimator, walk_probabilities, shape = likelihood.estimator, likelihood.interpolate_probabilities(0.2), 1.5
    is_unnamed = 1 - estimator.is_named.toarray()
    assert is_unnamed.sum(axis=1).tolist() == 20 * [TARGET_COUNT - position for position in range(ITEM_COUNT)]

    def compute_loss(log_weights, coefficients):
        weights, residuals = (
            np.exp(log_weights),
            log_weights - coefficients[0] - estimator.covariates @ coefficients[1:],
        )
        probabilities = 0.6 * walk_probabilities + 0.4 * weights[estimator.words] / (is_unnamed @ weights)
        log_prior = (
            shape * (residuals - np.exp(residuals)).sum() - (coefficients[1:] ** 2).sum() / 2 / SLOPE_PRIOR_SD**2
        )
        return -np.log(probabilities).sum() - log_prior

    log_weights = np.log(estimator.estimate_weights(walk_probabilities, 0.4, shape)[0])
    coefficients = optimize.minimize(lambda point: compute_loss(log_weights, point), np.zeros(3)).x
    np.testing.assert_allclose(optimize.approx_fprime(log_weights, compute_loss, 1e-6, coefficients), 0, atol=1e-3)


def test_log_likelihood_matches_exact_leave_one_out_refits(likelihood):
    estimate, person_indices, expected = likelihood.fit_parameters(), likelihood.estimator.person_indices, 0

    def sum_log_probabilities(subset, weights):
        return subset.score_items(replace(estimate, person_weights=np.tile(weights, (20, 1)))).sum()

    for person in range(20):
        others = likelihood.select_items(person_indices != person)
        weights, _ = others.estimator.estimate_weights(
            others.interpolate_probabilities(estimate.values["rho"]), estimate.values["lapse"], estimate.prior_shape
        )
        expected += sum_log_probabilities(likelihood.select_items(person_indices == person), weights)
    assert estimate.log_likelihood == pytest.approx(expected, abs=1)
    assert sum_log_probabilities(likelihood, estimate.weights) > expected + 15


@pytest.mark.slow
def test_estimate_and_intervals_match_direct_optimization(likelihood):
    def compute_loss(point):
        shifted = replace(likelihood, prior_shape=point[2])
        return -shifted.compute_log_probabilities({"rho": point[0], "lapse": point[1]}).sum()

    def maximize_likelihood(**fixed_values):
        bounds = {"rho": (0.01, 0.9), "lapse": (0.1, 0.9)} | {name: (x, x) for name, x in fixed_values.items()}
        return -optimize.minimize(compute_loss, [0.2, 0.5, 1], bounds=[*bounds.values(), SHAPE_BOUNDS], tol=1e-7).fun

    estimate = likelihood.fit_parameters()
    assert estimate.log_likelihood == pytest.approx(maximize_likelihood(), abs=1e-3)
    for name in TRUE_VALUES:
        drops = [
            estimate.log_likelihood - maximize_likelihood(**{name: x})
            for x in likelihood.compute_interval(name, estimate)
        ]
        assert drops == pytest.approx([HALF_CHI2_95] * 2, abs=0.02)


def test_scores_predict_the_interval_widths(likelihood):
    estimate = likelihood.fit_parameters()
    scores = likelihood.compute_scores(estimate, likelihood.estimator.person_indices)
    standard_errors = np.sqrt(np.linalg.inv(scores.information).diagonal())
    widths = [np.ptp(likelihood.compute_interval(name, estimate)) for name in TRUE_VALUES]
    np.testing.assert_allclose(2 * 1.96 * standard_errors, widths, rtol=0.1)
    np.testing.assert_allclose(scores.gradients.sum(axis=0) * standard_errors, 0, atol=0.02)


def test_held_out_scores_are_independent_of_other_held_out_lists(model, large_study):
    def score_last_person(other_list_index):
        words = large_study.lists.words[:, [*range(10), other_list_index, 10]]
        lists = PaddedLists(words, None, np.full(12, ITEM_COUNT))
        likelihood = model.surface(create_counted_items(lists, TARGET_COUNT, is_counted=lists.list_indices < 10))
        estimate = likelihood.select_items(lists.list_indices < 10).fit_parameters()
        return likelihood.select_items(lists.list_indices == 11).score_items(estimate)

    np.testing.assert_array_equal(score_last_person(10), score_last_person(11))


def test_apply_estimate_sets_the_simulated_guess_distribution(model, likelihood):
    estimate = likelihood.fit_parameters()
    guess_distribution = model.apply_estimate(estimate).walk.guess_distribution[1 : TARGET_COUNT + 1]
    np.testing.assert_allclose(guess_distribution, estimate.weights / estimate.weights.sum())
    assert np.corrcoef(guess_distribution, GUESS_WEIGHTS)[0, 1] > 0.8


@pytest.mark.parametrize(
    ("words", "start"),
    [([[0, 1]], 0), ([[0, 0], [1, 1]], None), (np.column_stack([range(60), range(59, -1, -1)]), 0)],
    ids=["one item", "identical lists without a cue", "complete lists"],
)
def test_degenerate_lists_give_finite_estimates_within_their_intervals(words, start):
    lists = PaddedLists(np.array(words), None, np.full(2, len(words)))
    likelihood = create_variants(start)[1].surface(create_counted_items(lists, TARGET_COUNT))
    estimate = likelihood.fit_parameters()
    assert np.isfinite(estimate.log_likelihood)
    for name, value in estimate.values.items():
        low, high = likelihood.compute_interval(name, estimate)
        assert low <= value <= high
