"""The joint estimate of word baselines and cue parameters, against direct optimisation and simulated true values."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from walk_lists import create_counted_items

from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.fluency.models.cues import CombinedCue, CueSwitching
from jaxwalk.fluency.models.likelihood.base import HALF_CHI2_95
from jaxwalk.fluency.models.likelihood.baselines import PRIOR_SD, BaselineLikelihood
from jaxwalk.fluency.models.likelihood.cues import CueLikelihood


def create_distances(target_count):
    points = np.random.default_rng(0).normal(size=(target_count, 2))
    return np.ceil(1.5 * np.linalg.norm(points[:, None] - points, axis=2))


def simulate_lists(distance, person_count, item_count, beta_similarity, give_up=0.0):
    """Sample from the definition in NumPy. Central targets are the frequent ones, as in real networks."""
    rng, target_count, people = np.random.default_rng(1), len(distance), np.arange(person_count)
    centrality = (distance.mean() - distance.mean(axis=0)) / distance.mean(axis=0).std()
    frequency = np.exp(centrality + 0.5 * rng.normal(size=target_count))
    local = frequency * np.exp(-beta_similarity * distance) * (1 - np.eye(target_count))
    words, is_unnamed = np.zeros((item_count, person_count), int), np.ones((person_count, target_count))
    for position in range(item_count):
        weights = frequency * is_unnamed
        if position:
            cue = local[words[position - 1]]
            global_factor = give_up * (cue * (1 - is_unnamed)).sum(axis=1) / weights.sum(axis=1)
            weights = cue * is_unnamed + global_factor[:, None] * weights
        words[position] = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
        is_unnamed[people, words[position]] = 0
    return PaddedLists(words, None, np.full(person_count, item_count))


def create_likelihood(lists, distance, has_give_up):
    """No item is counted, so every subset has the same prior."""
    items = create_counted_items(lists, len(distance), is_counted=False)
    cues = CueLikelihood.from_items(items, distance, (CueSwitching if has_give_up else CombinedCue).parameters)
    return BaselineLikelihood.from_cues(cues, items.list_indices, items.sample, distance)


@pytest.mark.parametrize("has_give_up", [False, True])
def test_mode_and_interval_match_direct_optimization(has_give_up):
    distance = create_distances(8)
    likelihood = create_likelihood(simulate_lists(distance, 30, 5, 1.5, 0.4 * has_give_up), distance, has_give_up)
    covariate, count = (
        (distance.mean(axis=0) - distance.mean()) / distance.mean(axis=0).std(),
        len(likelihood.parameter_bounds),
    )
    precision = np.linalg.inv(PRIOR_SD**2 * (np.eye(8) + np.outer(covariate, covariate)))

    def compute_loss(point):
        cues = replace(likelihood.cues, log_frequency=np.tile(point[count:], (150, 1)))
        log_likelihood = cues.compute_log_probabilities(
            dict(zip(likelihood.parameter_bounds, point, strict=False))
        ).sum()
        return point[count:] @ precision @ point[count:] / 2 - log_likelihood

    def minimize_loss(ranges):
        bounds = [*ranges.values(), *[(None, None)] * 8]
        return optimize.minimize(compute_loss, np.full(count + 8, 0.5), bounds=bounds, tol=1e-12)

    estimate, expected = likelihood.fit_parameters(), minimize_loss(likelihood.parameter_bounds)
    np.testing.assert_allclose([*estimate.values.values(), *estimate.log_baselines], expected.x, atol=1e-3)
    for bound in likelihood.compute_interval("beta_similarity", estimate):
        loss = minimize_loss(likelihood.parameter_bounds | {"beta_similarity": (bound, bound)}).fun
        assert loss - expected.fun == pytest.approx(HALF_CHI2_95, abs=5e-3)

    point, offsets = expected.x + 0.1, 1e-5 * np.eye(count + 8)
    changes = [
        likelihood._compute_expansion(point - offset).gradient - likelihood._compute_expansion(point + offset).gradient
        for offset in offsets
    ]
    np.testing.assert_allclose(likelihood._compute_expansion(point).information, np.array(changes) / 2e-5, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("true_values", [{"beta_similarity": 0.8}, {"beta_similarity": 1.7, "give_up": 0.5}])
def test_estimates_from_small_studies_are_unbiased(true_values):
    distance = create_distances(80)
    likelihood = create_likelihood(simulate_lists(distance, 600, 20, **true_values), distance, "give_up" in true_values)
    estimates = [
        likelihood.select_items(study).fit_parameters().values["beta_similarity"]
        for study in np.split(np.arange(12_000), 30)
    ]
    assert np.mean(estimates) == pytest.approx(true_values["beta_similarity"], rel=0.04)


def test_log_likelihood_scores_each_person_with_leave_one_out_baselines():
    distance = create_distances(60)
    likelihood = create_likelihood(simulate_lists(distance, 20, 15, 0.8), distance, False)
    estimate, expected = likelihood.fit_parameters(), 0
    for person in range(20):
        others = likelihood.select_items(likelihood.person_indices != person)._fit_within_bounds(np.array([[0.8, 0.8]]))
        own = likelihood.select_items(likelihood.person_indices == person)
        expected += own.fix_nuisance_parameters(others).compute_log_probabilities(estimate.values).sum()
    # In-sample baselines would raise the log-likelihood by about 40.
    assert estimate.log_likelihood == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("words", [[[0, 1]], [[0, 0], [1, 1]], [[0, 3], [1, 2], [2, 1], [3, 0]]])
def test_degenerate_lists_give_finite_estimates_within_their_intervals(words):
    lists = PaddedLists(np.array(words), None, np.full(2, len(words)))
    likelihood = create_likelihood(lists, abs(np.arange(4.0) - np.arange(4)[:, None]), True)
    estimate = likelihood.fit_parameters()
    assert np.isfinite(estimate.log_likelihood)
    for name, value in estimate.values.items():
        low, high = likelihood.compute_interval(name, estimate)
        assert low <= value <= high
