"""Graph algorithms on the sparsity pattern of a (states, states) matrix: reachability, components and periods."""

__lazy_modules__ = ["scipy.sparse.csgraph"]

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra


def build_mask(indices: np.ndarray, size: int) -> np.ndarray:
    """Return a boolean array of shape (size,) that is true at `indices`."""
    mask = np.zeros(size, bool)
    mask[indices] = True
    return mask


def find_reachable_states(
    matrix: sparse.sparray, sources: np.ndarray, expand_mask: np.ndarray | None = None
) -> np.ndarray:
    """Return the (states,) mask of the states reachable from the indices `sources`, including the sources.

    If the (states,) mask `expand_mask` is passed, only the outgoing edges of those states are followed.
    """
    state_count = matrix.shape[0]
    if len(sources) == 0 or build_mask(sources, state_count).all():
        return build_mask(sources, state_count)
    graph = sparse.csr_array(matrix)
    indices, degrees = graph.indices, np.diff(graph.indptr)
    if expand_mask is not None:
        indices, degrees = indices[np.repeat(expand_mask, degrees)], degrees * expand_mask
    # An extra root with an edge to every source reduces the problem to a single breadth-first search.
    root, size = state_count, state_count + 1
    indices = np.concatenate([indices, sources], dtype=np.int32, casting="unsafe")
    indptr = np.cumsum(np.concatenate([[0], degrees, [len(sources)]]), dtype=np.int32)
    rooted_graph = sparse.csr_array((np.ones(len(indices)), indices, indptr), shape=(size, size))
    return build_mask(breadth_first_order(rooted_graph, root, return_predecessors=False), size)[:-1]


def find_components(matrix: sparse.sparray, connection: str = "strong") -> np.ndarray:
    """Return the (states,) id of each state's connected component. `connection` is "strong" or "weak"."""
    if matrix.nnz == matrix.shape[0] ** 2:
        return np.zeros(matrix.shape[0], np.int32)
    return connected_components(matrix, connection=connection)[1]


def find_cycle_ancestors(matrix: sparse.csr_array) -> np.ndarray:
    """Return the (states,) mask of the states from which a cycle is reachable."""
    component_ids = find_components(matrix)
    is_on_cycle = (np.bincount(component_ids)[component_ids] > 1) | (matrix.diagonal() > 0)
    return find_reachable_states(matrix.T, np.flatnonzero(is_on_cycle))


def find_closed_classes(matrix: sparse.csr_array) -> np.ndarray:
    """Return the (states,) id of each state's closed communicating class, or -1 for a transient state."""
    component_ids = find_components(matrix)
    if not component_ids.any():
        return component_ids
    source_ids = np.repeat(component_ids, np.diff(matrix.indptr))
    has_exit_edge = build_mask(source_ids[source_ids != component_ids[matrix.indices]], len(component_ids))
    return np.where(has_exit_edge[component_ids], -1, component_ids)


def renumber_by_first_occurrence(ids: np.ndarray) -> np.ndarray:
    """Renumber the distinct values of a one-dimensional array from 0, in order of first occurrence."""
    _, first_indices, inverse = np.unique(ids, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indices))[inverse]


def compute_periods(matrix: sparse.csr_array, component_ids: np.ndarray) -> np.ndarray:
    """Return the (states,) greatest common divisor of each state's cycle lengths, or 0 if it is on no cycle.

    `component_ids` has shape (states,), and identifies the strongly connected components.
    """
    edges = matrix.tocoo()
    is_internal = component_ids[edges.row] == component_ids[edges.col]
    sources, destinations = edges.row[is_internal], edges.col[is_internal]
    internal_graph = sparse.csr_array((np.ones(len(sources)), (sources, destinations)), shape=matrix.shape)
    roots = np.unique(component_ids, return_index=True)[1]
    depths = dijkstra(internal_graph, indices=roots, min_only=True).astype(np.int64)
    # The lengths of two paths from a component's root to one state differ by a multiple of the period.
    periods = np.zeros(len(roots), np.int64)
    np.gcd.at(periods, component_ids[sources], depths[sources] + 1 - depths[destinations])
    return periods[component_ids]
