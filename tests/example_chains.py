"""Small chains and walk rules that the tests of the exact solvers and the samplers share."""

import numpy as np
from oracles import generate_weights
from scipy import sparse

import jaxwalk as jw

# For the nine-state chains of `build_nine_state_weights`.
TARGET_SETS, AVOIDED_STATES = [{1, 4}, {6}], {2, 8}
WALK_RULES = {
    "no jumps": {},
    "jumps": {"rho": 0.15},
    "only jumps": {"rho": 1.0},
    "uniform edges": {"rho": 0.3, "jump": "to_cue", "transition": "uniform"},
    "restarts": {"dead_ends": "restart"},
    "jumps and restarts": {"rho": 0.1, "dead_ends": "restart"},
    "uniform jumps": {"rho": 0.2, "jump_to": "uniform", "dead_ends": "restart"},
    "jump distribution": {"rho": 0.2, "jump_to": np.arange(9.0) / 36, "jump": "through_cue"},
}


def build_nine_state_weights(structure, seed):
    """`structure` is "dead ends", "periodic" or "reducible"."""
    if structure == "dead ends":
        return generate_weights(seed, 9, 0.25, dead_end_count=2)
    rng = np.random.default_rng(seed)
    if structure == "periodic":
        return rng.random((9, 9)) * (np.arange(9)[:, None] % 3 == (np.arange(9) + 1) % 3)
    weights = rng.random((9, 9)) * (rng.random((9, 9)) < 0.5) + np.eye(9, k=1)
    # The closed classes are {5, 6}, with period 2, and {7, 8}.
    weights[5:] = 0
    weights[[5, 6, 7, 8, 8], [6, 5, 8, 7, 8]] = 1
    return weights


def build_birth_death_chain(birth_probabilities, death_probabilities=None):
    """Deaths default to 1 - births. A transition beyond either boundary becomes a self-loop."""
    births = np.array(birth_probabilities, float)
    deaths = 1 - births if death_probabilities is None else np.array(death_probabilities, float)
    births[-1] = deaths[0] = 0
    self_loops = (1 - births - deaths).round(12)
    return jw.Chain(sparse.diags_array([deaths[1:], self_loops, births[:-1]], offsets=[-1, 0, 1]))


def build_gamblers_ruin_chain(goal, win_probability=0.5):
    """Return the chain on the states 0 to `goal`, both of which are absorbing."""
    is_interior = np.pad(np.ones(goal - 1), 1)
    return build_birth_death_chain(win_probability * is_interior, (1 - win_probability) * is_interior)
