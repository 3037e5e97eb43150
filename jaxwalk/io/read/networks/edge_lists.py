"""Tables with one row per edge, including association norms."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from jaxwalk.column_names import is_probability, is_weight, normalize_name, select_rate, select_weight
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read.networks import edge_columns
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables.label_encoding import encode_labels, get_case_notes
from jaxwalk.io.read.tables.layout import resolve_header
from jaxwalk.io.read.tables.table import TOTAL_NAMES, RawTable

NORM_WEIGHTS = ("r123", "r1", "r123strength", "r1strength")
PROBABILITY_TOLERANCE = 0.0051  # the error of rounding to two decimals


def read_edge_list(table: RawTable, options: NetworkReadOptions) -> Edges:
    if table.width < 2:
        raise InputError(
            f"an edge list needs two columns, but the first row is {format_truncated_list(table.first_row)}"
        )
    table = resolve_header(table, options, edge_columns.detect_edge_header, f", or {edge_columns.ENDPOINT_HINT}")
    source, target = edge_columns.find_endpoint_columns(table, options)
    notes, weight_key = [*table.notes], options.weight
    is_norms = normalize_name(table.header[source]) == "cue" and bool(table.match_names([*NORM_WEIGHTS, "normed"]))
    if is_norms:
        table = _filter_to_cues(table, source, target, notes)
        if weight_key is None and (column := table.find_column(NORM_WEIGHTS)) is not None:
            weight_key = table.get_key(column)
    if (
        normalize_name(last := table.get_text(source)[-1].as_py()) in TOTAL_NAMES
        and not table.get_text(target)[-1].as_py()
    ):
        # The row `Total,,6` becomes a self-loop, which `sums.drop_margins` checks against the sum.
        targets = pa.chunked_array([*table.get_text(target)[:-1].chunks, [last]], pa.string())
        table = replace(table, columns=[*table.columns[:target], targets, *table.columns[target + 1 :]])
    if options.has_rates and not weight_key and (table.is_header or table.width < 3):
        weight_key = select_rate(list(map(table.get_key, table.get_other_columns(source, target))))
    labels, indices = encode_labels(table.get_labels(source, "source"), table.get_labels(target, "target"))
    candidates = (
        table.find_columns(weight_key) if weight_key else edge_columns.find_weight_columns(table, (source, target))
    )
    weight = _select_weight_column(table, candidates, indices[0], is_explicit=bool(weight_key))
    # A generator's diagonal is negative, and `Chain.from_rates` checks it.
    is_signed = options.has_rates & (indices[0] == indices[1])
    weights = (
        np.ones(table.row_count)
        if weight is None
        else table.parse_weights(weight, options.missing or "reject", is_signed)
    )
    if (
        weight is not None
        and not (weight_key or is_weight(table.header[weight]))
        and edge_columns.has_timestamps(weights)
    ):
        select_weight([table.get_key(weight)])

    weighting = "unweighted" if weight is None else f"weighted by {table.format_name(weight)}"
    notes = ["an edge list", f"from {table.format_name(source)} to {table.format_name(target)}", weighting, *notes]
    unused = [] if is_norms else table.get_other_columns(source, target, weight, *table.match_names(["type"]))
    notes += get_case_notes(labels) + table.describe_unused(unused)
    entries = sparse.coo_array((weights, tuple(indices)), shape=(len(labels), len(labels)))
    name = "" if weight is None or is_norms else table.header[weight]
    # A cell such as 25% is a probability, and is already divided by 100.
    name = "probability" if weight is not None and "%" in "".join(table.get_sample(weight)) else name
    return Edges(entries, labels, notes, _get_undirected_mask(table), weight_name=name)


def _select_weight_column(table: RawTable, candidates: list[int], sources: np.ndarray, is_explicit: bool) -> int | None:
    # Counts and the probabilities computed from them give the same chain, so there is no ambiguity.
    if len(candidates) > 1 and all(is_weight(table.header[column]) for column in candidates):
        values = np.nan_to_num(table.parse_numbers(candidates, "weight"))
        probabilities = [row / np.bincount(sources, row).clip(min=1e-300)[sources] for row in values]
        if np.ptp(probabilities, axis=0).max() < PROBABILITY_TOLERANCE:
            candidates = [min(candidates, key=lambda column: is_probability(table.header[column]))]
    has_name = table.is_header and not all(table.header[column].isdecimal() for column in candidates)
    if len(candidates) > 1 or (has_name and not is_explicit):
        select_weight(list(map(table.get_key, candidates)))  # raises unless there is one, and its name denotes a weight
    return candidates[0] if candidates else None


def _filter_to_cues(table: RawTable, source: int, target: int, notes: list[str]) -> RawTable:
    """Drop responses that were never a cue: in association norms they have no outgoing edges."""
    row_count, cues = table.row_count, pc.unique(table.get_text(source))
    is_kept = pc.is_in(table.get_text(target), cues)
    if (normed := table.find_column(("normed",))) is not None:
        is_kept = pc.and_(is_kept, pc.equal(pc.ascii_upper(table.get_text(normed)), "YES"))
    table = table.drop_rows(pc.invert(is_kept))
    if not table.row_count:
        raise InputError(f"no value of {table.format_name(target)} is also a cue, so there are no edges")
    notes.append(f"dropped {row_count - table.row_count:,} of {row_count:,} rows whose response is not a cue")
    endpoints = pa.chunked_array([*table.get_text(source).chunks, *table.get_text(target).chunks])
    if isolated_count := len(cues) - len(endpoints.unique()):
        notes.append(f"dropped {isolated_count:,} cues that were left with no edge in or out")
    return table


def _get_undirected_mask(table: RawTable) -> np.ndarray | bool:
    """Gephi's edge tables give each edge's direction in a Type column."""
    if (column := table.find_column(("type",))) is None:
        return False
    return pc.is_in(pc.ascii_lower(table.get_text(column)), pa.array(["undirected", "mutual"])).to_numpy()
