"""Detection of an edge list's header, and of its endpoint and weight columns."""

import re
from itertools import permutations

import numpy as np

from jaxwalk.column_names import SEQUENCE_NAMES, STATE_NAMES, WEIGHT_NAMES, find_weight_names, is_weight, split_name
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.numbers import is_number
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables import layout
from jaxwalk.io.read.tables.table import RawTable

EDGE_ROLES = {
    "source": ("source", "from", "src", "cue", "fromnodeid", "sourceid", "origin", "node1", "word1"),
    "target": ("target", "to", "dst", "response", "tonodeid", "targetid", "destination", "dest", "node2", "word2"),
    "weight": WEIGHT_NAMES,
}
# Name tokens that identify an endpoint: -1 for the source, and 1 for the target.
BEFORE = ("from", "source", "src", "origin", "start", "prev", "previous", "before", "old", "last", "lag", "prior")
AFTER = ("to", "target", "dst", "dest", "destination", "end", "next", "after", "new", "lead")
SIDES = dict.fromkeys((*BEFORE, "referrer", "referer", "yesterday"), -1) | dict.fromkeys((*AFTER, "tomorrow"), 1)
ORDERED_PAIRS = (
    *(("a", "b"), ("u", "v"), ("i", "j"), ("row", "col"), ("row", "column"), ("index", "variable")),
    *(("parent", "child"), ("sender", "receiver"), ("pickup", "dropoff"), ("departure", "arrival")),
)
NEUTRAL_TOKENS = ("state", "node", "page", "word", "current", "curr", "today", "t")
ENDPOINT_HINT = "data.source and data.target, or data.format=sequences, data.format=matrix or data.format=adjacency"
MIN_TIMESTAMP = 10**8  # Unix time has exceeded this since 1973


def detect_edge_header(table: RawTable) -> bool | None:
    """Return whether the first row is a header, or None if it is ambiguous."""
    is_header = layout.detect_header(table, (0, 1), EDGE_ROLES)
    recurring = [table.has_cell(cell, (0, 1)) for cell in table.first_row[:2]]
    is_named = all(table.find_column(EDGE_ROLES[role]) is not None for role in ("source", "target"))
    # pandas names a column of counts 0.
    is_named |= (is_header is None or table.first_row[2:] == ["0"]) and bool(
        _find_named_pairs(table, table.get_other_columns())
    )
    # Numbered names such as n1,n2 may be state labels, if later rows have the same pattern.
    stems = [{re.sub(r"\d+|^.$", "0", cell) for cell in cells} for cells in (table.first_row[:2], table.get_sample(0))]
    if is_header or (is_named and table.row_count and not any(recurring) and stems[0].isdisjoint(stems[1])):
        return True
    if not table.row_count:
        return is_header if any(map(is_number, table.first_row)) else None
    # pandas numbers unnamed columns, so its header 0,1 looks like an edge. It rarely writes spaces or tabs.
    is_edge = table.width == 2 and (any if table.delimiter.isspace() else all)(recurring)
    is_edge = is_edge and [column[0].as_py() for column in table.columns] != table.first_row
    return None if table.first_row[:3] == ["0", "1", "2"][: table.width] and not is_edge else is_header


def find_endpoint_columns(table: RawTable, options: NetworkReadOptions) -> tuple[int, int]:
    source, target = (
        table.find_column(EDGE_ROLES["source"], options.source),
        table.find_column(EDGE_ROLES["target"], options.target),
    )
    is_declared = bool(options.format or options.source or options.target or options.directed is False)
    candidates = table.get_other_columns(table.find_column((), options.weight))
    if source is not None and target is not None and source != target:
        may_be_interval = table.match_names(["from"]) and table.match_names(["state"])  # as in id,state,from,to
        pairs = [] if may_be_interval and not is_declared else [(source, target)]
    elif pairs := _find_named_pairs(table, candidates):
        # In an event log such as case,activity,start,end, the pair is a time interval.
        if not is_declared and table.match_names([name + suffix for name in SEQUENCE_NAMES for suffix in ("", "id")]):
            pairs = [pair for pair in pairs if {*table.match_names(STATE_NAMES)} <= {*pair}]
    else:
        pairs = _find_positional_pairs(table, candidates, options)
        pairs = [pair for pair in pairs if is_declared or _is_plausible_pair(table, *pair)]
    pairs = [pair for pair in pairs if source in (None, pair[0]) and target in (None, pair[1])]
    if len(pairs) != 1:
        names = format_truncated_list(map(table.get_key, table.get_other_columns()), 20)
        raise InputError(f"cannot identify the endpoints among the columns {names}; set {ENDPOINT_HINT}")
    return pairs[0]


def _find_named_pairs(table: RawTable, columns: list[int]) -> list[tuple[int, int]]:
    """Return the columns whose names differ only in a token that orders them, such as prev_state and state."""
    names = {column: table.header[column] for column in columns if not is_weight(table.header[column])}
    tokens = {column: _tokenize_name(name) for column, name in names.items() if any(map(str.isalpha, name))}
    side = {column: get_endpoint_side(names[column]) for column in tokens}
    stem = {column: [token for token in tokens[column] if token not in (*SIDES, *NEUTRAL_TOKENS)] for column in tokens}

    def is_pair(first: int, second: int) -> bool:
        if not tokens[first] or not tokens[second] or {"time", "date", "year"} & {*tokens[first]}:
            return False
        (*prefix, last), (*other_prefix, other_last) = tokens[first], tokens[second]
        # After a token such as lag, a larger number is an earlier state.
        is_numbered = (last + other_last).isdecimal() and not any(SIDES.get(token, 0) < 0 for token in prefix)
        is_ordered = (last, other_last) in ORDERED_PAIRS or (is_numbered and int(last) < int(other_last))
        return (prefix == other_prefix and is_ordered) or (stem[first] == stem[second] and side[first] < side[second])

    pairs = [pair for pair in permutations(tokens if len(tokens) < 100 else (), 2) if is_pair(*pair)]
    # Two text columns take precedence over a numeric pair such as age1 and age2.
    text = {column for column in columns if table.is_text(column)}
    numeric = {column for column in tokens if column not in text and (len(text) < 2 or "id" in tokens[column])}
    return [pair for pair in pairs if text.issuperset(pair) or numeric.issuperset(pair)]


def _tokenize_name(name: str) -> list[str]:
    return split_name(re.sub(r"(?<![a-z])t ?- ?1", "prev", re.sub(r"(?<![a-z])t ?\+ ?1", "next", name)))


def get_endpoint_side(name: str) -> int:
    """Return -1 if `name` denotes a source, 1 if a target, and 0 otherwise. In from/to, the first token decides."""
    return next((SIDES[token] for token in _tokenize_name(name) if token in SIDES), 0)


def _find_positional_pairs(table: RawTable, columns: list[int], options: NetworkReadOptions) -> list[tuple[int, int]]:
    """Position is used only if the columns have no names, or if a key determines the direction."""
    columns = [i for i in columns if not (table.is_header and (not table.header[i] or is_weight(table.header[i])))]
    if len(columns) == 2 and (options.source or options.target):
        return list(permutations(columns, 2))
    is_unnamed = not table.is_header or [table.header[i] for i in columns[:2]] == ["0", "1"]
    if len(columns) < 2 or not (is_unnamed or (len(columns) == 2 and options.directed is False)):
        return []
    first, second, *rest = columns
    # As a source, a row index would give every state one edge, and the targets would seldom repeat.
    is_index = first == 0 and _has_row_index(table) and table.row_count > max(3, len(table.columns[1].unique()) + 1)
    # Further text may hold endpoints, or the rest of labels that contain spaces.
    text = [i for i in rest if table.is_text(i)]
    has_labels = any(table.has_common_labels(i, j) for i in text for j in (first, second))
    has_labels |= bool(text) and table.delimiter == " " and not table.has_common_labels(first, second)
    is_ambiguous = is_index or has_labels or table.short_row or table.is_text(first) != table.is_text(second)
    return [] if rest and is_ambiguous else [(first, second)]


def _is_plausible_pair(table: RawTable, source: int, target: int) -> bool:
    """Return false if the sources are decimals (probably a matrix) or the columns share no label (a sequence)."""
    has_decimals = any(re.fullmatch(r"\d*\.\d+(e.*)?", cell) for cell in table.get_sample(source))
    return not has_decimals and (table.row_count == 1 or table.has_common_labels(source, target))


def _has_row_index(table: RawTable) -> bool:
    return (cells := table.get_sample(0)) == [str(row) for row in range(len(cells))]


def find_weight_columns(table: RawTable, endpoints: tuple[int, int]) -> list[int]:
    """Return the columns that could be the weight."""
    others = table.get_other_columns(*endpoints)
    varying = [i for i in others if any(map(is_number, table.get_sample(i))) and table.is_varying(i)]
    if not table.is_header:
        return [column for column in varying if column or not _has_row_index(table)]
    names = [table.header[i] for i in varying if table.is_numeric(i) or is_weight(table.header[i])]
    names += [table.header[i] for i in others if is_weight(table.header[i]) and not table.is_text(i)]
    candidates = find_weight_names((table.header[i] for i in others), names)
    return [i for i in others if table.header[i] in candidates]


def has_timestamps(values: np.ndarray) -> bool:
    return bool(values.min() >= MIN_TIMESTAMP and values.max() < 10 * values.min())
