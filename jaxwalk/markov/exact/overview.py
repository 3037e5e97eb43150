"""The exact quantities that `solve` tabulates, averaged over a walk's initial distribution."""

import numpy as np

from jaxwalk.markov.exact.ergodic import (
    ErgodicDecomposition,
    build_augmented_matrix,
    compute_mean_stationary_distribution,
)
from jaxwalk.markov.exact.occupation import compute_trace
from jaxwalk.markov.structure import find_closed_classes, find_components, renumber_by_first_occurrence
from jaxwalk.markov.walk import Walk

# The limits on a cohort trace: its intervals, and its intervals times the states.
MAX_TRACE_INTERVALS, MAX_TRACE_SIZE = 200, 2 * 10**7


def summarize_states(walk: Walk) -> dict[str, np.ndarray]:
    """Return the arrays `class`, `recurrent` and `stationary`, each of shape (states,)."""
    matrix, state_count = build_augmented_matrix(walk), walk.chain.states
    return {
        "class": renumber_by_first_occurrence(find_components(matrix)[:state_count]),
        "recurrent": find_closed_classes(matrix)[:state_count] >= 0,
        "stationary": compute_mean_stationary_distribution(walk),
    }


def compute_mean_trace(walk: Walk, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced times from 0 to `horizon`, and the (times, states) mean distributions over the starts."""
    # A large chain gets fewer times, so that its trace fits in memory.
    interval_count = int(np.clip(MAX_TRACE_SIZE // walk.chain.states, 1, MAX_TRACE_INTERVALS))
    if walk.uniformization_rate:
        times = np.unique(np.linspace(0, horizon, interval_count + 1))
    else:
        times = np.append(np.arange(0, horizon, max(-(-horizon // interval_count), 1)), horizon)
    return times, np.asarray(
        sum(weight * compute_trace(component, times)[0] for weight, component in walk.split_by_start())
    )


def compute_mean_absorption_time(walk: Walk) -> float:
    """Return the expected time until the walk enters a closed class."""
    state_count = walk.chain.states
    return walk.step_duration * sum(
        weight * ErgodicDecomposition(component).transient_visits[:state_count].sum()
        for weight, component in walk.split_by_start()
    )


def average_over_starts(walk: Walk, values: np.ndarray) -> np.ndarray:
    """Return the expectation of `values`, of shape (states, ...), under the initial distribution."""
    # States of probability 0 are excluded, because their values may be inf or NaN.
    support = walk.initial_distribution > 0
    with np.errstate(invalid="ignore"):
        return np.average(values[support], axis=0, weights=walk.initial_distribution[support])


def average_passages(walk: Walk, passages: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Reduce the passage statistics from shape (states, targets) to (targets,) under the initial distribution."""
    probabilities, conditional_times = passages["ever_hit_probability"], passages["mean_time_if_hit"]
    probability = average_over_starts(walk, probabilities)
    # Conditioning on a hit weights each start by its hit probability.
    with np.errstate(invalid="ignore"):
        weighted_times = np.where(probabilities > 0, probabilities * conditional_times, 0)
        conditional_time = average_over_starts(walk, weighted_times) / probability
    return {
        "ever_hit_probability": probability,
        "mean_first_passage": average_over_starts(walk, passages["mean_first_passage"]),
        "mean_time_if_hit": conditional_time,
    }
