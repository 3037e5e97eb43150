"""Transition counts from a table with one observed state in each row, or with one sequence in each row."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from jaxwalk.column_names import (
    ORDER_NAMES,
    SEQUENCE_NAMES,
    STATE_NAMES,
    is_metadata,
    is_weight,
    select_weight,
    split_name,
)
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.numbers import MISSING_VALUES
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.networks.row_order import has_dates, sort_rows
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables import layout
from jaxwalk.io.read.tables.label_encoding import encode_labels, get_case_notes
from jaxwalk.io.read.tables.table import RawTable
from jaxwalk.markov.sequences import count_transitions

SEQUENCE_ROLES = {"sequence": SEQUENCE_NAMES, "state": STATE_NAMES, "order": ORDER_NAMES}
ARROW = re.compile(r"\S > \S|\S *(?:->|→)|^[^<]*>.+>")
WIDE_HINT = "; for a sequence in each row, set data.state=a+b+c to its columns, or data.state and data.separator"
# "None" is a valid state: it is a grade of many diseases.
UNOBSERVED = [cell for cell in MISSING_VALUES if cell != "None"] + [".", "\\N"]


def read_sequences(table: RawTable, options: NetworkReadOptions) -> Edges:
    table = layout.resolve_header(table, options, _detect_header)
    return _read_wide_table(table, options) or _read_long_table(table, options)


def _detect_header(table: RawTable) -> bool | None:
    if any(map(ARROW.search, table.first_row)):
        return False
    recurring = [table.has_cell(cell, [column]) for column, cell in enumerate(table.first_row)]
    if _has_role(table, 0, "sequence") and not recurring[0]:
        return True  # also if the other columns are named by year
    if (is_header := layout.detect_header(table, range(table.width), SEQUENCE_ROLES)) is not None:
        return is_header
    return True if layout.count_roles(table.first_row, SEQUENCE_ROLES) and not any(recurring) else None


def _has_role(table: RawTable, column: int, role: str) -> bool:
    """The last token of the name decides, as in user_id, health_state and event_time."""
    tokens = split_name(table.header[column])
    if len(tokens) > 1 and tokens[-1] in ("id", "key", "no", "number", "name"):
        is_sequence_id = tokens[-1] in ("id", "key") and tokens[-2] not in (*STATE_NAMES, *ORDER_NAMES, "row")
        return tokens[-2] in SEQUENCE_ROLES[role] or (role == "sequence" and is_sequence_id)
    return bool(tokens) and (tokens[-1] in SEQUENCE_ROLES[role] or (role == "order" and tokens[-1] == "at"))


def _find_wide_columns(table: RawTable, ids: list[int], others: list[int], options: NetworkReadOptions) -> list[int]:
    """Return the columns that hold one sequence in each row: a series such as t1,t2,t3, or one of `a > b` cells."""
    columns = (
        table.find_columns(options.state) if options.state else [i for i in others if not is_weight(table.header[i])]
    )
    if (options.state and len(columns) > 1) or (options.separator not in (None, "none") and len(columns) == 1):
        return columns
    stems = {re.sub(r"\d+", "0", table.header[i]) for i in columns}
    steps = [tuple(map(int, re.findall(r"\d+", table.header[i]))) for i in columns]
    is_series = len(stems) == 1 and len(set(steps)) > 1 and steps == sorted(steps)
    has_arrows = not options.separator and any(ARROW.search(cell) for i in columns for cell in table.get_sample(i))
    # Repeated ids, or further columns, suggest one observation in each row.
    has_repeated_ids = ids and all(len(table.columns[i].unique()) < table.row_count for i in ids)
    if has_arrows and (has_repeated_ids or len(columns) > 1):
        keys = format_truncated_list(map(table.get_key, columns))
        cause = f"the cells with arrows in {keys} could be sequences or labels"
        raise InputError(f"{cause}; set data.state, and data.separator='>' or none")
    return columns if has_arrows or (is_series and not has_repeated_ids) else []


def _read_wide_table(table: RawTable, options: NetworkReadOptions) -> Edges | None:
    """Return None if each row holds a single state."""
    ids = [i for i in table.get_other_columns() if _has_role(table, i, "sequence")]
    ids = ids if options.sequence is None else table.find_columns(options.sequence)
    others = [i for i in table.get_other_columns(*ids) if table.header[i] or not table.is_header]
    if not (columns := _find_wide_columns(table, ids, others, options)):
        return None
    if options.order not in (None, "none") or options.date_format:
        raise InputError("data.order and data.date_format do not apply if each row is a sequence; remove them")
    if len(columns) > 1:
        stacked = pa.chunked_array([chunk for i in columns for chunk in table.get_text(i).chunks], pa.string())
        cells = stacked.take(np.arange(len(stacked)).reshape(len(columns), -1).T.ravel())
        sequence = np.repeat(np.arange(table.row_count), len(columns))
    else:
        lists = pc.split_pattern_regex(table.get_text(columns[0]), re.escape(options.separator or "") or "-*>|→")
        cells, sequence = pc.utf8_trim_whitespace(pc.list_flatten(lists)), pc.list_parent_indices(lists).to_numpy()
    # A numeric column may give the frequency of each sequence.
    numeric = [i for i in others if i not in columns and table.is_numeric(i)]
    candidates = [table.get_key(i) for i in numeric if not ids or is_weight(table.header[i])]
    weight = table.find_column((), options.weight or select_weight(candidates) or "none")
    notes = ["one for each row", f"states in {format_truncated_list(map(table.get_key, columns), 4)}"]
    notes += [] if weight is None else [f"weighted by {table.format_name(weight)}"]
    notes += table.describe_unused([i for i in others if i not in (*columns, weight)]) + table.notes
    return _count_edges(cells, sequence, notes, None if weight is None else table.parse_weights(weight))


def _read_long_table(table: RawTable, options: NetworkReadOptions) -> Edges:
    id_columns, state_column, order_columns = _find_long_columns(table, options)
    unused = table.get_other_columns(state_column, *id_columns, *order_columns)
    sequence = _encode_rows(table, id_columns)
    if sequence.max() + 1 == table.row_count:
        raise InputError(f"no sequence has two rows, so there is no transition to count{WIDE_HINT}")
    if {options.weight, options.separator} - {None, "none"}:
        raise InputError(f"data.weight and data.separator do not apply if each row is one state{WIDE_HINT}")
    if options.state is None and unused:
        _check_state_column(table, state_column, unused, sequence)
    rows = sort_rows(table, sequence, order_columns, unused, options)
    id_names, order_names = (" and ".join(map(table.format_name, columns)) for columns in (id_columns, order_columns))
    notes = [
        f"one for each {id_names}" if id_names else "all rows are one",
        f"states in {table.format_name(state_column)}",
    ]
    notes += [f"in the order of {order_names or 'the rows'}", *table.describe_unused(unused), *table.notes]
    return _count_edges(table.get_text(state_column).take(rows), sequence[rows], notes)


def _find_long_columns(table: RawTable, options: NetworkReadOptions) -> tuple[list[int], int, list[int]]:
    """Return the columns that identify a sequence, the state column, and the columns to sort by."""
    found = {role: table.find_columns(key) for role in SEQUENCE_ROLES if (key := dict(options)[role]) is not None}
    remaining = table.get_other_columns(*(column for columns in found.values() for column in columns))
    for role in [role for role in ("state", "sequence", "order") if role not in found]:
        named = [column for column in remaining if _has_role(table, column, role)]
        found[role] = [column for column in named if table.is_varying(column)] or named[:1]
        remaining = [i for i in remaining if i not in found[role] and (table.header[i] or not table.is_header)]
        if len(found[role]) > 1:
            hint = "" if role == "state" else ", or to several as a+b"
            raise InputError(
                f"{format_truncated_list(map(table.get_key, named))} could each be the {role}; set data.{role} to "
                f"one{hint}"
            )
    if not table.is_header and table.width == 2 and options.sequence is None and 0 in remaining:
        found["sequence"] = [remaining.pop(0)]
    if not found["state"] and len(remaining) == 1:
        found["state"] = [remaining.pop()]
    names = format_truncated_list(map(table.get_key, table.get_other_columns()), 20)
    if len(found["state"]) != 1:
        raise InputError(f"cannot identify the state column among {names}; set data.state{WIDE_HINT}")
    if not found["sequence"] and options.sequence is None and any(map(table.is_varying, remaining)):
        raise InputError(f"cannot identify the sequence id among {names}; set data.sequence (none for one sequence)")
    return found["sequence"], found["state"][0], found["order"]


def _encode_rows(table: RawTable, columns: list[int]) -> np.ndarray:
    """Return the index of each row's sequence, in order of appearance."""
    indices = np.zeros(table.row_count, np.int64)
    for column in columns:
        encoded = table.get_labels(column, "sequence").dictionary_encode().combine_chunks()
        indices = indices * len(encoded.dictionary) + encoded.indices.to_numpy()
        indices = pd.factorize(indices)[0] if len(columns) > 1 else indices
    return indices


def _check_state_column(table: RawTable, column: int, unused: list[int], sequence: np.ndarray) -> None:
    def is_varying(index: int) -> bool:
        codes = table.get_text(index).dictionary_encode().combine_chunks().indices.to_numpy()
        return bool((codes != codes[np.unique(sequence, return_index=True)[1]][sequence]).any())

    if not is_varying(column) and any(map(table.is_varying, unused)):
        raise InputError(f"the column {table.format_name(column)} never changes within a sequence; set data.state")
    # A name such as status or event is weak evidence if another text column also changes within a sequence.
    text = (i for i in unused if table.is_text(i) and not is_metadata(table.header[i]) and not has_dates(table, i))
    if "state" not in split_name(table.header[column]) and (others := list(filter(is_varying, text))):
        raise InputError(
            f"{format_truncated_list(map(table.get_key, [column, *others]))} could each be the state; set data.state"
        )


def _count_edges(
    cells: pa.ChunkedArray, sequence: np.ndarray, notes: list[str], weights: np.ndarray | None = None
) -> Edges:
    """`cells` and `sequence` have shape (observations,), sorted by sequence and time; `weights` has (sequences,)."""
    is_observed = pc.invert(pc.is_in(cells, pa.array(UNOBSERVED))).to_numpy()
    labels, [indices] = encode_labels(cells.filter(is_observed), has_missing=True)
    states = np.full(len(cells), -1, np.int32)
    states[is_observed] = indices
    counts = count_transitions(states, sequence, len(labels))
    if weights is not None:
        starts = np.flatnonzero((np.diff(sequence) == 0) & is_observed[:-1] & is_observed[1:])
        counts = sparse.coo_array((weights[sequence[starts]], (states[starts], states[starts + 1])), counts.shape)
        counts.sum_duplicates()
    notes = ["sequences", *notes, f"{counts.sum():,.0f} transitions in {sequence.max() + 1:,} sequences"]
    if missing_count := np.count_nonzero(~is_observed):
        notes.append(f"{missing_count:,} states are missing, and no transition is counted across them")
    return Edges(counts, labels, notes + get_case_notes(labels))
