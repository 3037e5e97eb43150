"""Descriptive statistics of a chain's transition graph."""

import numpy as np

from jaxwalk.markov.chain import Chain
from jaxwalk.markov.structure import find_components, find_reachable_states
from jaxwalk.markov.walk import Walk


def summarize_graph(chain: Chain) -> dict[str, int | list[str]]:
    """Return the counts of states, edges and connected components, and the labels of the dead ends."""
    strong_component_sizes = np.bincount(find_components(chain.matrix))
    return {
        "states": chain.states,
        "edges": chain.edges,
        "self_loops": int(np.count_nonzero(chain.matrix.diagonal())),
        "largest_out_degree": int(np.diff(chain.matrix.indptr).max()),
        "dead_ends": [chain.label(state) for state in chain.dead_ends],
        "weak_components": int(find_components(chain.matrix, "weak").max() + 1),
        "strong_components": len(strong_component_sizes),
        "largest_strong_component": int(strong_component_sizes.max()),
    }


def compute_reachable_mask(walk: Walk) -> np.ndarray:
    """Return a mask of shape (states,): the states on a path from a start or from the destination of a jump."""
    source_weights = walk.initial_distribution + walk.restart_distribution * walk.has_restarts_or_jumps
    return find_reachable_states(walk.chain.matrix, np.flatnonzero(source_weights))
