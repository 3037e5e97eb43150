"""Validating a pandas DataFrame as a labelled square matrix, without importing pandas."""

import sys
from typing import Any

import numpy as np

from jaxwalk.errors import InputError, format_truncated_list


def is_frame(source: object) -> bool:
    # A DataFrame can exist only once pandas has been imported.
    return (pandas := sys.modules.get("pandas")) is not None and isinstance(source, pandas.DataFrame)


def align_columns(frame: Any) -> Any:
    """Return `frame` with its columns in the order of its rows. Labels are compared as strings."""
    rows, columns = frame.index.map(str), frame.columns.map(str)
    if not (rows.is_unique and columns.is_unique) or set(rows) != set(columns):
        mismatched = format_truncated_list(sorted(set(rows) ^ set(columns)))
        duplicates = format_truncated_list(sorted({*rows[rows.duplicated()], *columns[columns.duplicated()]}))
        cause = f"they differ in {mismatched}" if mismatched else f"repeated: {duplicates}"
        raise InputError(
            f"a DataFrame must have the same unique labels on its index and its columns; {cause}. "
            "For an edge list, use read_network"
        )
    return frame.iloc[:, columns.get_indexer(rows)]


def reject_margins(matrix: np.ndarray, labels: list[object]) -> None:
    """Raise `InputError` if the last row and column of a (states, states) matrix are the sums of the others."""
    if len(matrix) <= 2 or not matrix[-1, -1] > 0:
        return
    sums = matrix[:-1].sum(axis=0), matrix[:, :-1].sum(axis=1)
    if np.allclose(sums, (matrix[-1], matrix[:, -1]), rtol=1e-9, atol=0):
        raise InputError(
            f"the row and the column {str(labels[-1])!r} are the sums of the others, as with margins=True. To drop "
            "them, pass frame.iloc[:-1, :-1]; if they are a state, pass frame.to_numpy() and labels=frame.index"
        )
