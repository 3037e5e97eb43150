"""A chain on the k-nearest-neighbour graph of embeddings."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from jaxwalk.errors import InputError, validate_integer
from jaxwalk.markov.chain import Chain

SIMILARITIES_PER_CHUNK = 2**23


def nearest_neighbours(embeddings: Any, labels: Iterable[object] | None = None, neighbours: int = 12) -> Chain:
    """Build a chain on the directed k-nearest-neighbour graph of embeddings, by cosine similarity.

    State x has an edge to each of the `neighbours` other states y with the largest ``cos(x, y)``, with probability
    proportional to ``max(cos(x, y), 0)``. The search is exact, and takes O(states**2 * dimensions) time.

    Parameters
    ----------
    embeddings : array_like or DataFrame of shape (states, dimensions)
        A finite, non-zero vector for each of at least two states.
    labels : iterable of length states, optional
        As in `Chain`. The default for a DataFrame is its index.
    neighbours : int, default 12
        The maximum out-degree, from 1 to ``states - 1``.

    Returns
    -------
    Chain
        A state with no positive similarity to another is a dead end.
    """
    vectors = np.array(embeddings, np.float64)
    if vectors.ndim != 2 or len(vectors) < 2:
        raise InputError(f"embeddings must have shape (states, dimensions) with at least 2 states, not {vectors.shape}")
    if labels is None and hasattr(embeddings, "columns"):
        labels = embeddings.index
    state_count = len(vectors)
    degree = validate_integer("neighbours", neighbours, 1, state_count - 1)
    norms = np.linalg.norm(vectors, axis=1)
    if len(invalid_rows := np.flatnonzero(~np.isfinite(norms) | (norms == 0))):
        row = invalid_rows[0]
        raise InputError(f"embeddings[{row}] has norm {norms[row]:g}; each row must be finite and non-zero")
    vectors /= norms[:, None]

    columns, weights = np.empty((state_count, degree), np.int64), np.empty((state_count, degree))
    chunk_count = min(-(-(state_count**2) // SIMILARITIES_PER_CHUNK), state_count)
    for rows in np.array_split(np.arange(state_count), chunk_count):
        similarities = vectors[rows] @ vectors.T
        similarities[np.arange(len(rows)), rows] = -np.inf
        columns[rows] = np.argpartition(similarities, -degree, axis=1)[:, -degree:]
        weights[rows] = np.take_along_axis(similarities, columns[rows], axis=1).clip(0)
    indptr = np.arange(state_count + 1) * degree
    matrix = sparse.csr_array((weights.ravel(), columns.ravel(), indptr), (state_count, state_count))
    return Chain.from_weights(matrix, labels)
