"""Converting the edges of a NetworkX graph, or of a parsed graph file, to a sparse matrix."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from jaxwalk.column_names import find_weight_names, is_rate, select_rate, select_weight
from jaxwalk.errors import InputError, format_truncated_list


class GraphEdges(NamedTuple):
    """The edges in the graph's own order. An undirected edge has one entry."""

    entries: sparse.coo_array  # (nodes, nodes)
    weight_attribute: str | None  # the edge attribute that holds the weights
    unweighted_count: int  # the number of edges that lack that attribute, and have weight 1


def is_graph(source: object) -> bool:
    """Return whether `source` is a NetworkX graph, without importing NetworkX."""
    return hasattr(source, "is_multigraph")


def build_adjacency_matrix(graph: Any, are_rates: bool = False) -> sparse.coo_array:
    """Return the (nodes, nodes) weights of a NetworkX graph, with each undirected edge in both directions."""
    try:
        entries, _, _ = extract_graph_edges(graph, None, are_rates)
    except InputError as error:
        raise InputError(f"{error}; in Python, call read_network(graph, weight=...)") from None
    return add_reverse_edges(entries, not graph.is_directed())


def extract_graph_edges(graph: Any, weight: str | None = None, are_rates: bool = False) -> GraphEdges:
    """Return the edges of a NetworkX graph. `weight` is an attribute, "none" for unit weights, or None to infer."""
    node_indices = {node: index for index, node in enumerate(graph)}
    endpoints = [node_indices[node] for edge in graph.edges() for node in edge]
    attributes = [graph.graph.get("edge_default", {}) | values for *_, values in graph.edges(data=True)]
    return build_graph_edges(endpoints, attributes, len(node_indices), weight, are_rates)


def build_graph_edges(
    endpoints: list[int], attributes: list[dict[Any, Any]], node_count: int, weight: str | None, are_rates: bool
) -> GraphEdges:
    """`endpoints` holds the source index and then the target index of each edge, and `attributes` a dict for each."""
    name = _select_weight_attribute(attributes, weight, are_rates)
    missing_count = sum(name not in values for values in attributes) if name else 0
    if are_rates and missing_count:
        raise InputError(f"{missing_count:,} edges have no {name!r}; give each edge a rate")
    try:
        weights = np.array([float(values.get(name, 1)) for values in attributes])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the edge attribute {name!r} is not a number ({error}); set data.weight to another attribute, or to none"
        ) from None
    entries = sparse.coo_array((weights, np.array(endpoints, int).reshape(-1, 2).T), shape=(node_count, node_count))
    return GraphEdges(entries, name, missing_count)


def add_reverse_edges(entries: sparse.coo_array, is_undirected: np.ndarray | bool) -> sparse.coo_array:
    """Append the reverse of each undirected entry, except self-loops. `is_undirected` is a scalar or (entries,)."""
    needs_reverse = is_undirected & (entries.row != entries.col)
    rows = np.append(entries.row, entries.col[needs_reverse])
    columns = np.append(entries.col, entries.row[needs_reverse])
    weights = np.append(entries.data, entries.data[needs_reverse])
    return sparse.coo_array((weights, (rows, columns)), shape=entries.shape)


def _select_weight_attribute(attributes: list[dict[Any, Any]], requested: str | None, are_rates: bool) -> str | None:
    names = sorted({name for values in attributes for name in values if isinstance(name, str)})
    if requested is None and are_rates:
        return select_rate(names) if attributes else None
    if requested is None:
        numeric_names = (name for name in names if is_rate(name) or _has_distinct_numbers(attributes, name))
        return select_weight(find_weight_names(names, numeric_names))
    if requested != "none" and requested not in names:
        raise InputError(f"edges have no attribute {requested!r}; they have {format_truncated_list(names) or 'none'}")
    return None if requested == "none" else requested


def _has_distinct_numbers(attributes: list[dict[Any, Any]], name: str) -> bool:
    values = (edge_attributes.get(name, 1) for edge_attributes in attributes)
    return len({value for value in values if isinstance(value, numbers.Real) and not isinstance(value, bool)}) > 1
