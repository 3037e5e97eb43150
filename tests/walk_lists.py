"""Fluency lists from a walk with lapses, sampled in NumPy from the definition, for the tests of its likelihood."""

import numpy as np
from oracles import build_transition_matrix

from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.fluency.models.likelihood.items import Items, ParticipantSample


def sample_lists(weights, guess_weights, person_count, item_count, rho, lapse, seed=0):
    """State 0 of the [states, states] `weights` is the cue, and state j + 1 is target j."""
    rng, people = np.random.default_rng(seed), np.arange(person_count)
    cumulative = build_transition_matrix(weights, np.eye(len(weights))[0], rho=rho).cumsum(axis=1)
    state_weights = np.pad(guess_weights, (1, len(weights) - len(guess_weights) - 1))
    is_unnamed = np.tile(state_weights > 0, (person_count, 1))
    states, words = np.zeros(person_count, int), []
    for _ in range(item_count):
        walking = people
        while len(walking):
            states[walking] = (cumulative[states[walking]] > rng.random((len(walking), 1))).argmax(axis=1)
            walking = walking[~is_unnamed[walking, states[walking]]]
        guesses = (state_weights * is_unnamed / rng.exponential(size=is_unnamed.shape)).argmax(axis=1)
        states = np.where(rng.random(person_count) < lapse, guesses, states)
        is_unnamed[people, states] = False
        words.append(states - 1)
    return PaddedLists(np.array(words), np.zeros((item_count, person_count)), np.full(person_count, item_count))


def create_items(lists, frequency):
    """Return the items with a known [targets] `frequency`."""
    return Items(lists, np.broadcast_to(frequency, (len(lists), len(frequency))))


def create_counted_items(lists, target_count, is_counted=True):
    """Return the items as `fit` does without `data.frequency`, with one person for each list."""
    sample = ParticipantSample.from_lists(
        lists, np.arange(len(lists)), np.broadcast_to(is_counted, lists.list_indices.shape), target_count
    )
    return Items(lists, sample.count_other_people() + 0.5, sample)
