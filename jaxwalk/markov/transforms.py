"""Seeded random changes to a chain's edges, for null models and lesions."""

__lazy_modules__ = ["jaxwalk.markov.seeds"]

import numpy as np
from scipy import sparse

from jaxwalk.errors import validate_probability
from jaxwalk.markov.chain import Chain, require_chain
from jaxwalk.markov.seeds import validate_seed

SWAP_ROUNDS = 20
# Below 1, so that a very small graph does not alternate between two configurations.
SWAP_PROBABILITY = 0.9


def lesion(chain: Chain, fraction: float, seed: int = 0) -> Chain:
    """Remove a uniformly random subset of a chain's edges, and renormalise the rows.

    Parameters
    ----------
    chain : Chain
        The original chain, which is not modified.
    fraction : float
        From 0 to 1. ``round(fraction * chain.edges)`` edges are removed.
    seed : int or jax.random key, default 0
        Selects the edges. For one seed, a larger `fraction` removes a superset of the edges of a smaller one.

    Returns
    -------
    Chain
        With the same states and labels. A state that loses all its outgoing edges is a dead end.
    """
    weights = require_chain(chain).matrix.copy()
    removed_count = round(validate_probability("fraction", fraction) * chain.edges)
    weights.data[_create_generator(seed).permutation(chain.edges)[:removed_count]] = 0
    return chain.with_weights(weights)


def rewire(chain: Chain, seed: int = 0) -> Chain:
    """Randomise a chain's edges by degree-preserving swaps, as a null model.

    In each of 20 rounds the edges are paired at random. A pair swaps destinations with probability 0.9, unless that
    would create a self-loop or a duplicate edge.

    Parameters
    ----------
    chain : Chain
        The original chain, which is not modified.
    seed : int or jax.random key, default 0
        Selects the swaps.

    Returns
    -------
    Chain
        With the same states and labels. Each state keeps its in-degree, its out-degree and the probabilities of its
        outgoing edges. In a dense graph few swaps are possible, so most edges remain.
    """
    rng, edges = _create_generator(seed), require_chain(chain).matrix.tocoo()
    sources, destinations = edges.row.astype(np.int64), edges.col.astype(np.int64)
    for _ in range(SWAP_ROUNDS):
        pairs = rng.permutation(chain.edges)[: chain.edges // 2 * 2].reshape(2, -1)
        pair_sources, proposed_destinations = sources[pairs], destinations[pairs[::-1]]
        proposed_keys = pair_sources * chain.states + proposed_destinations
        keys = np.sort(np.append(sources * chain.states + destinations, proposed_keys))
        # Duplicates are few, so searching them stays in the CPU cache. The appended sentinel exceeds every key.
        duplicate_keys = np.append(keys[1:][keys[1:] == keys[:-1]], chain.states**2)
        is_unique = duplicate_keys[np.searchsorted(duplicate_keys, proposed_keys)] != proposed_keys
        is_valid = (is_unique & (proposed_destinations != pair_sources)).all(axis=0)
        is_swapped = is_valid & (rng.random(pairs.shape[1]) < SWAP_PROBABILITY)
        destinations[pairs[:, is_swapped]] = proposed_destinations[:, is_swapped]
    return chain.with_weights(sparse.coo_array((edges.data, (sources, destinations)), shape=edges.shape))


def _create_generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(validate_seed(seed))
