"""Seeded random batches of chains, and walk rules, for comparing `DenseChain` with `Chain`."""

import numpy as np

import jaxwalk as jw

STATE_COUNT = 6
REWARD = np.random.default_rng(1).random(STATE_COUNT)
TRANSITION_REWARD = np.random.default_rng(2).random((STATE_COUNT, STATE_COUNT))
# By name: the start and the rules.
RULES = {
    "plain": (0, {}),
    "own start": ([0, 2, 1], {"rho": 0.2, "dead_ends": "restart"}),
    "distribution": ({0: 1, 2: 3}, {"rho": 0.1, "dead_ends": "restart", "avoid": 5}),
    "teleport": ([0, 1, 2], {"rho": 0.3, "jump_to": "uniform", "jump": "through_cue"}),
    "pruned": (0, {"dead_ends": "prune", "transition": "uniform"}),
}


def generate_matrices(seed, chain_count=12):
    """Return sparse matrices with dead ends, several closed classes and, in the first, a cycle of period 3."""
    rng, shape = np.random.default_rng(seed), (chain_count, STATE_COUNT, STATE_COUNT)
    weights = rng.random(shape) * (rng.random(shape) < rng.choice([0.15, 0.3, 0.5], (chain_count, 1, 1)))
    weights[0, :3] = 0
    weights[:, [0, 1, 2], [1, 2, 0]] += 0.2
    return weights / weights.sum(axis=-1, keepdims=True).clip(1e-9)


MATRICES = generate_matrices(0)
BATCH, CHAINS = jw.DenseChain(MATRICES), [jw.Chain(matrix) for matrix in MATRICES]
