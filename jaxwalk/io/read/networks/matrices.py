"""Tables that hold a matrix, with or without labels."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.numbers import MISSING_VALUES, is_number
from jaxwalk.io.read.networks.edge_columns import EDGE_ROLES, get_endpoint_side, has_timestamps
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables.layout import count_roles
from jaxwalk.io.read.tables.table import RawTable
from jaxwalk.markov.labels import normalize_label


def is_matrix(table: RawTable) -> bool:
    """Return whether the row labels match the column names, or the table is a square of numbers."""
    if table.width < 2 or not 0 < table.row_count <= 2 * table.width:
        return False
    has_text = any(map(table.is_text, range(1, table.width)))
    is_square = table.row_count == table.width - 1  # counting the first row, or with the first column as labels
    if not table.header[0] and _is_range(table.header[1:], 0) and _is_range(table.get_sample(0), 0):
        return is_square and not has_text  # pandas numbers the rows and columns of any table that has no names
    if _find_label_column(table) is not None or (
        not table.header[0] and set(table.get_sample(0)) == set(table.header[1:])
    ):
        return True
    if count_roles(table.first_row, EDGE_ROLES) > 1 or has_text:
        return False
    is_numeric = _has_numeric_header(table)
    has_header = table.row_count == table.width and not table.is_text(0)
    if not (is_numeric and is_square) and not (has_header and (not is_numeric or _is_range(table.first_row, 0, 1))):
        return is_square and not table.header[0]
    endpoints = [*(table.first_row[:2] if is_square else ()), *table.get_sample(0), *table.get_sample(1)]
    fits_edge_list = table.width < 4 or (table.width == 4 and has_timestamps(table.parse_numbers([3], "entry")))
    if not fits_edge_list or not all(cell.isdecimal() for cell in endpoints):
        return True
    if not is_square and _is_range(table.first_row, 1):
        return False
    raise InputError(
        "the square table of integers could be a matrix or an edge list; set data.format=matrix or edges. With "
        "data.format=rates, set data.labels for a matrix, or data.source and data.target"
    )


def _has_numeric_header(table: RawTable) -> bool:
    return all(is_number(cell) or (cell and cell in MISSING_VALUES) for cell in table.header)


def _is_range(cells: list[str], *starts: int) -> bool:
    return any(cells == [str(start + index) for index in range(len(cells))] for start in starts)


def _find_label_column(table: RawTable) -> int | None:
    """Return the column in which at least half of the cells are names of numeric columns."""
    is_text = [table.is_text(column) for column in range(table.width)]
    if _has_numeric_header(table) and not any(is_text):
        return None
    # Numeric labels may follow the row index that pandas writes.
    has_index = table.width > 3 and not table.header[0] and all(map(is_number, table.header[2:]))
    first = 1 if has_index and not is_number(table.header[1]) else 0
    for column in dict.fromkeys([first, *np.flatnonzero(is_text).tolist()]):
        names = {
            normalize_label(table.header[other]) for other in table.get_other_columns(column) if not is_text[other]
        }
        match_count = len(names.intersection(_map_spellings_to_rows(table.get_text(column).to_pylist())))
        is_candidate = is_text[column] or not any(is_text) or match_count >= table.row_count >= min(len(names), 4)
        if len(names) > 1 and is_candidate and 2 * match_count >= table.row_count:
            return column
    return None


def _map_spellings_to_rows(labels: list[str]) -> dict[str, int]:
    """R writes the column name "polar bear" as polar.bear and 1 as X1 or V1, and pandas writes 1 as 1.0."""
    spellings: dict[str, int] = {}
    for row, label in enumerate(map(str.casefold, labels)):
        r_name = re.sub(r"^(?=[\d_])", "x", re.sub(r"[^\w.]", ".", label))
        variants = r_name, f"v{label}", f"{label}.0", label.removesuffix(".0"), re.sub(r"^from", "to", label)
        spellings |= dict.fromkeys(map(normalize_label, variants), row)
    return spellings | {normalize_label(label): row for row, label in enumerate(labels)}


def read_matrix(table: RawTable, options: NetworkReadOptions) -> Edges:
    if table.short_row:
        raise InputError(f"the matrix row {table.short_row[:60]!r} has fewer than {table.width} cells")
    label_column, has_header = _find_label_column(table), table.row_count == table.width
    is_unlabelled = label_column is None and not table.is_text(0) and not options.skip_columns
    if is_unlabelled and (has_header or _has_numeric_header(table)):
        table = table.apply_header(has_header)
        edges = Edges.from_matrix(
            _read_entries(table, table.get_other_columns(), table.get_other_columns(), options), table.first_row or None
        )
    else:
        edges = _read_labelled_matrix(table.apply_header(True), label_column or 0, options)
    return replace(edges, notes=edges.notes + table.notes)


def _read_entries(table: RawTable, columns: list[int], states: list[int], options: NetworkReadOptions) -> np.ndarray:
    """Return an array of shape (rows, columns). An empty cell is 0, and data.rows=stay fills in the diagonal."""
    values = table.parse_numbers(columns, "entry").T
    for index in np.flatnonzero(np.isnan(values).any(axis=0)) if options.missing is None else ():
        for row in np.flatnonzero(
            np.isnan(values[:, index]) & pc.not_equal(table.get_text(columns[index]), "").to_numpy()
        ):
            if row != states[index] or options.rows in (None, "rescale"):
                hint = ", or data.rows=stay if it is the remaining probability" if row == states[index] else ""
                raise InputError(f"{table.describe_row(row)} has a missing entry; set data.missing=zero{hint}")
    return np.where(np.isnan(values), 0, values)


def _read_labelled_matrix(table: RawTable, label_column: int, options: NetworkReadOptions) -> Edges:
    """A state with only a column has no outgoing edges, and one with only a row has no incoming edges."""
    if options.transpose is None and get_endpoint_side(corner := table.header[label_column]) > 0:
        raise InputError(f"{corner!r} suggests that the rows are the targets; set data.transpose=true or false")
    others = table.get_other_columns(label_column, *table.find_columns(options.skip_columns or "none"))
    # A row with no entries and no matching column is a footnote.
    is_blank = np.all([pc.equal(table.get_text(column), "") for column in others], axis=0)
    table = table.drop_rows(is_blank & ~np.isin(table.get_text(label_column), table.header))
    rows = table.get_labels(label_column, "label").to_pylist()
    is_text = {i: table.is_text(i) and not any(map(is_number, table.get_sample(i))) for i in others}
    if not (columns := [i for i in others if table.header[i] in rows or (table.header[i] and not is_text[i])]):
        raise InputError(f"the matrix has no numeric column among {format_truncated_list(table.first_row)}")
    names = [table.header[column] for column in columns]
    if len(names) == len(rows) and _is_range(rows, 0, 1) and not re.search(r"\d", "".join(names)):
        rows = names
    exact, spellings = {label: row for row, label in enumerate(rows)}, _map_spellings_to_rows(rows)
    rowless = [name for name in names if name not in exact and normalize_label(name) not in spellings]
    exact |= {name: state for state, name in enumerate(rowless, len(rows))}
    states = [exact[name] if name in exact else spellings[normalize_label(name)] for name in names]
    if len(set(states)) < len(states):
        raise InputError(f"the matrix has two columns for one state, among {format_truncated_list(names)}")
    values, labels = sparse.coo_array(_read_entries(table, columns, states, options)), rows + rowless
    entries = sparse.coo_array((values.data, (values.row, np.take(states, values.col))), shape=(len(labels),) * 2)
    columnless = [rows[row] for row in set(range(len(rows))).difference(states)]
    return replace(Edges.from_matrix(entries, labels), rowless_labels=rowless, columnless_labels=columnless)
