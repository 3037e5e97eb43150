"""Random chains for benchmarks."""

import numpy as np
from scipy import sparse

from jaxwalk.markov.chain import Chain, require_chain_size


def build_random_chain(state_count: int, degree: int) -> Chain:
    """Return a chain with `degree` randomly weighted edges from each state, from a fixed seed.

    No edge leads to the last state. If it is a target, no walk terminates early, so the number of steps is known.
    """
    edge_count = state_count * degree
    require_chain_size(state_count, edge_count)
    rng = np.random.default_rng(0)
    edges = np.repeat(np.arange(state_count), degree), rng.integers(state_count - 1, size=edge_count)
    return Chain.from_weights(sparse.coo_array((rng.random(edge_count), edges), shape=(state_count, state_count)))
