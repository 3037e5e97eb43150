"""Sorting the observations of each sequence by columns of numbers or dates."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from jaxwalk.column_names import ORDER_NAMES, STATE_NAMES, normalize_name
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables.table import RawTable

DATE = re.compile(r"(?i)\d[-/.:]\d|Q\d|(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d")
FULL_YEAR = re.compile(r"(?<![\d.])\d{4}(?!\d)|\.\d\d?\.\d{4}|\d{8}T")
TIME_OF_DAY = re.compile(r"\d\d:\d\d[:.\d]*")
# With the largest unit first and a fixed width, text sorts chronologically: 2021Q4, 2021-W05, 09:30.
SORTABLE_TEXT = re.compile(rf"\d{{4}}[-/ ]?[QW]\d+|Q\d|{TIME_OF_DAY.pattern}")
# Dates that are also numbers, but sort differently. Many numbers fit the second set, so it requires a leading zero.
NUMERIC_FORMATS, PADDED_FORMATS = ["%m.%Y", "%Y.%m", "%d%m%Y", "%m%d%Y"], ["%m%Y", "%m.%y", "%d.%m", "%d%m%y", "%m%d%y"]
PERIODS = {"hour": 24, "day": 31, "week": 53, "month": 12, "quarter": 4}
MAX_TIE_FRACTION = 0.25  # more tied times suggest that several sequences share one id
KEEP_ORDER_HINT = "data.order=none if the rows are in chronological order"
ID_HINT = f"data.sequence=a+b if a further column separates sequences, or {KEEP_ORDER_HINT}"


def sort_rows(
    table: RawTable, sequence: np.ndarray, columns: list[int], unused: list[int], options: NetworkReadOptions
) -> np.ndarray:
    """Return the row indices, sorted by `sequence` and then by the times in `columns`."""
    if options.date_format and not columns:
        raise InputError("data.date_format needs a column of dates; set data.order")
    # In date+time or date+step, the format is that of the first column.
    keys = [sequence, *(_parse_times(table, i, options.date_format if i == columns[0] else None) for i in columns)]
    rows = pc.sort_indices(sequence).to_numpy()
    is_transition = np.diff(sequence[rows]) == 0
    signs = np.zeros(len(is_transition))
    for times in reversed(keys[1:]):
        signs = np.where((sign := np.sign(np.diff(times[rows]))) != 0, sign, signs)
    has_decrease, has_increase = (signs[is_transition] < 0).any(), (signs[is_transition] > 0).any()
    if has_decrease:
        rows = rows if has_increase else rows[::-1]  # keeps ties in order in a newest-first log
        by_key = pa.table({str(index): key[rows] for index, key in enumerate(keys)})
        rows = rows[pc.sort_indices(by_key, [(name, "ascending") for name in by_key.column_names]).to_numpy()]
    if options.order is not None:
        return rows

    is_tied = np.logical_and.reduce([np.diff(key[rows]) == 0 for key in keys])
    name = normalize_name(table.header[columns[0]]) if columns else ""
    if has_decrease:
        is_cyclic = keys[1].max() <= PERIODS.get(name, -np.inf) or TIME_OF_DAY.fullmatch(
            table.get_sample(columns[0])[0]
        )
        prefix, hint = f"the rows are not sorted by {table.format_name(columns[0])}", f"set data.order to it, {ID_HINT}"
        if name not in ORDER_NAMES or is_tied.any() or (is_cyclic and has_increase):
            cause = "has tied values" if is_tied.any() else "may wrap around" if is_cyclic else "may not be the time"
            raise InputError(f"{prefix}, which {cause}; {hint}")
    if is_tied.any():
        _check_unused_columns(table, unused, rows, is_tied)
    if columns and is_tied.sum() > MAX_TIE_FRACTION * is_transition.sum():
        is_newest_first = (changes := np.diff(keys[1])).min() < 0 and changes.max() <= 0
        if is_newest_first or name == "visit" or any(map(table.is_varying, unused)):
            cause = f"many rows of a sequence have the same {table.format_name(columns[0])}"
            raise InputError(f"{cause}; set {ID_HINT}; reverse them if the newest come first")
    return rows


def _check_unused_columns(table: RawTable, unused: list[int], rows: np.ndarray, is_tied: np.ndarray) -> None:
    """Raise `InputError` if an unused numeric or date column conflicts with the file order of tied rows."""
    consistent, conflicting, states = list[str](), list[str](), table.match_names(STATE_NAMES)
    for column in (i for i in unused if (table.header[i] or not table.is_header) and i not in states):
        try:
            if (changes := np.diff(_parse_times(table, column)[rows])[is_tied]).any():
                (conflicting if changes.min() < 0 else consistent).append(table.get_key(column))
        except InputError:
            if has_dates(table, column) and table.is_varying(column):
                conflicting.append(table.get_key(column))
    if conflicting:
        raise InputError(
            f"the rows are sorted by {format_truncated_list(consistent) or 'no unused column'}, and may not be by "
            f"{format_truncated_list(conflicting)}; "
            f"set data.order to the column of times (several as a+b), or {KEEP_ORDER_HINT}"
        )


def has_dates(table: RawTable, column: int) -> bool:
    return bool(cells := table.get_sample(column)) and all(map(DATE.search, cells))


def _parse_times(table: RawTable, column: int, date_format: str | None = None) -> np.ndarray:
    """Return a sort key for each row. Raise `InputError` unless all formats that fit give the same order."""
    cells, sample, candidates = table.get_text(column), table.get_sample(column), dict[str, np.ndarray | None]()
    if date_format:
        candidates[date_format] = _parse_dates(cells, date_format)
    elif table.is_numeric(column) and not any(cell.count(".") > 1 or "/" in cell for cell in sample):
        is_padded = pc.any(pc.match_substring_regex(cells, r"^0\d")).as_py()
        for name in [] if table.decimal else NUMERIC_FORMATS + PADDED_FORMATS * is_padded:
            candidates[name] = _parse_dates(cells, name, years=(1900, 2100))
        candidates["numbers (data.decimal=point)"] = _parse_numbers(table, column)
    elif sample and all(map(SORTABLE_TEXT.fullmatch, sample)):
        if len(pc.replace_substring_regex(cells.unique(), r"\d", "0").unique()) == 1:
            candidates["text"] = pc.rank(cells, tiebreaker="dense").to_numpy().astype(np.int64)
    elif sample and re.fullmatch(r"\d{4}[-/]\d[-/\d:.+TZ ]*", sample[0]):
        candidates["ISO 8601"] = _parse_dates(cells, "ISO8601")
    elif sample and all(map(FULL_YEAR.search, sample)):  # otherwise pandas would guess which field is the year
        candidates["month first"] = _parse_dates(cells, None)
        candidates["day first"] = None if sample[0][:4].isdecimal() else _parse_dates(cells, None, is_day_first=True)
    valid = {name: times for name, times in candidates.items() if times is not None}
    if len(valid) == 1 or len({np.unique(times, return_inverse=True)[1].tobytes() for times in valid.values()}) == 1:
        return next(iter(valid.values()))
    cause = f"can be read as {' or as '.join(valid)}" if valid else f"are not all {date_format or 'numbers or dates'}"
    raise InputError(
        f"the values of {table.format_name(column)}, such as {cells[0].as_py()!r}, {cause}; set data.date_format to a "
        f"strptime format such as %d/%m/%y, or {KEEP_ORDER_HINT}"
    )


def _parse_numbers(table: RawTable, column: int) -> np.ndarray | None:
    with suppress(pa.ArrowInvalid):
        table.get_text(column)[:100].cast(pa.int64())  # fails faster than the whole column
        return table.get_text(column).cast(pa.int64()).to_numpy()  # a float would round nanoseconds
    [times] = table.parse_numbers([column], "time")
    return None if np.isnan(times).any() else times


def _parse_dates(
    cells: pa.ChunkedArray, date_format: str | None, is_day_first: bool = False, years: tuple[int, int] = (1000, 9999)
) -> np.ndarray | None:
    """Return None unless every cell is a date in `date_format`, which defaults to the format of the first cell."""
    with suppress(ValueError, OverflowError, re.error), warnings.catch_warnings(action="ignore"):
        if date_format is None:
            guess = guess_datetime_format(cells[0].as_py(), dayfirst=is_day_first)
            # "May" fits both %b and %B, so dates with month names are parsed individually.
            date_format = guess if guess and "%b" not in guess.lower() else "mixed"
        if "%d" in date_format and "%y" not in date_format.lower():  # strptime rejects a day without a year
            cells, date_format = pc.utf8_replace_slice(cells, 0, 0, "2000 "), f"%Y {date_format}"
        for part in (cells[:100], cells):  # the first part fails fast
            dates = pd.to_datetime(part.to_pandas(), format=date_format, dayfirst=is_day_first, utc=True)
            if not dates.dt.year.between(*years).all():
                return None
        return dates.astype("int64").to_numpy()
    return None
