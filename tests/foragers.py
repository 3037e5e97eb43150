"""A small word network, and lists sampled from the combined cue model in plain NumPy, for the tests of inference."""

from functools import cache

import numpy as np
import pandas as pd
from oracles import generate_weights
from scipy.sparse import csgraph

import jaxwalk as jw
from jaxwalk.fluency.models import get_model_class
from jaxwalk.markov.targets import Targets

WORDS = [f"w{chr(97 + index // 26)}{chr(97 + index % 26)}" for index in range(40)]
TARGETS, LIST_LENGTH = np.arange(1, 31), 15
NETWORK = jw.Chain.from_weights(generate_weights(1, 40, 0.04, 0), WORDS)
FREQUENCY = np.random.default_rng(0).lognormal(size=40)
DATA = {
    "network": NETWORK,
    "cue": WORDS[0],
    "targets": [WORDS[target] for target in TARGETS],
    "frequency": dict(zip(WORDS, FREQUENCY, strict=True)),
}
DATA_WITHOUT_FREQUENCY = DATA | {"frequency": None}
SCHEME = {f"category {index}": WORDS[index::4] for index in range(4)}
BETA_SIMILARITY = {"near": 2.0, "far": 0.5}


@cache
def sample_foragers():
    """Return two groups of 20 people with two lists each. The groups differ in `BETA_SIMILARITY`."""
    rng, rows = np.random.default_rng(1), []
    distance = csgraph.shortest_path(NETWORK.matrix.toarray() > 0, unweighted=True)[np.ix_(TARGETS, TARGETS)]
    for group, beta in BETA_SIMILARITY.items():
        for person, trial in np.ndindex(20, 2):
            unnamed_frequency, similarity = FREQUENCY[TARGETS], 1.0
            for _ in range(LIST_LENGTH):
                weights = unnamed_frequency * similarity
                target = rng.choice(len(TARGETS), p=weights / weights.sum())
                unnamed_frequency[target], similarity = 0, np.exp(-beta * distance[target])
                rows.append((f"{group}{person}", trial, group, WORDS[TARGETS[target]], 1 + rng.exponential()))
    return pd.DataFrame(rows, columns=["id", "listnum", "group", "item", "irt"])


def build_combined_cue():
    return get_model_class("combined_cue")(NETWORK, 0, Targets.from_states(TARGETS), FREQUENCY[TARGETS])


def assert_nominal_error_rates(differences):
    """Check the p values and intervals of a table of differences whose true values are all 0."""
    assert 0.01 < (differences["p"] <= 0.05).mean() < 0.1
    assert 0.4 < differences["p"].mean() < 0.6
    assert 0.9 < ((differences["low"] < 0) & (differences["high"] > 0)).mean() < 0.99
