"""A table of unparsed cells, with lookup of its columns by name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxwalk.column_names import normalize_name
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.numbers import MISSING_VALUES, NumberFormatError, is_number, parse_numbers

SAMPLE_SIZE = 200
TOTAL_NAMES = (
    *("total", "totals", "grandtotal", "all", "sum", "overall", "mean", "average"),
    *("rowtotal", "columntotal", "rowsum", "colsum"),
)

# Maps each role of a column, such as "source", to its accepted names in order of priority.
Roles = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class RawTable:
    """`first_row` is the first row, which may be a header or data, and `columns` hold the remaining rows."""

    first_row: list[str]
    columns: list[pa.ChunkedArray]
    decimal: str | None = None
    is_header: bool | None = None  # None if undetermined
    notes: list[str] = field(default_factory=list)  # on the lines that were skipped
    short_row: str = ""  # an example of a row that was padded with empty cells
    delimiter: str = ""  # empty unless the table was parsed from text

    @property
    def row_count(self) -> int:
        return len(self.columns[0])

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def header(self) -> list[str]:
        """The first row, right-aligned with the columns, because R writes no name above its row names."""
        return [""] * (self.width - len(self.first_row)) + self.first_row

    def apply_header(self, is_header: bool) -> Self:
        """Use the first row as the header and drop its duplicates, or else prepend it to the data."""
        if not is_header:
            cells = self.first_row + [""] * (self.width - len(self.first_row))
            columns = [
                pa.chunked_array([[cell], *self.get_text(i).chunks], pa.string()) for i, cell in enumerate(cells)
            ]
            return replace(self, first_row=[], columns=columns, is_header=False)
        table = replace(self, first_row=self.header, is_header=True)
        is_text = all(pa.types.is_string(column.type) for column in self.columns)
        # A row that equals a numeric header, such as 0,1, is data.
        if self.width > 1 and is_text and not all(map(is_number, self.first_row)):
            table = table.drop_rows(reduce(pc.and_, map(pc.equal, self.columns, self.header)))
        if not table.row_count:
            raise InputError(f"there are no rows below the header {format_truncated_list(self.first_row)}")
        return table

    def drop_rows(self, mask: object) -> Self:
        """Remove the rows where `mask`, of shape (rows,), is true."""
        mask = pa.array(mask) if isinstance(mask, np.ndarray) else mask
        if not pc.any(mask).as_py():
            return self
        return replace(self, columns=[column.filter(pc.invert(mask)) for column in self.columns])

    def find_column(self, names: Sequence[str], key: str | None = None) -> int | None:
        """Return the column selected by `key` (a name, a 1-based index or "none"), or else the first of `names`."""
        if key == "none":
            return None
        if key is None:
            matches = self.match_names(names)
        elif key in self.header:
            matches = [self.header.index(key)]
        elif key.isdecimal() and 1 <= int(key) <= self.width:
            matches = [int(key) - 1]
        elif not (matches := self.match_names([normalize_name(key)])):
            raise InputError(f"there is no column {key!r}; the columns are {format_truncated_list(self.first_row, 20)}")
        if len(matches) > 1 and normalize_name(self.header[matches[0]]) == normalize_name(self.header[matches[1]]):
            raise InputError(
                f"two columns have the name {self.format_name(matches[0])}; select one by its 1-based index"
            )
        return matches[0] if matches else None

    def find_columns(self, key: str) -> list[int]:
        """Return the columns selected by a key such as visit+trial."""
        matches = (self.find_column((), name) for name in ([key] if key in self.header else key.split("+")))
        return [column for column in matches if column is not None]

    def match_names(self, names: Sequence[str]) -> list[int]:
        """Return the columns whose normalised name is in `names`, in the order of `names`."""
        header = [normalize_name(name) for name in self.header]
        return [column for name in names for column, column_name in enumerate(header) if column_name == name]

    def get_other_columns(self, *excluded: int | None) -> list[int]:
        return [column for column in range(self.width) if column not in excluded]

    def get_key(self, column: int) -> str:
        """Return the key value that selects `column`: its name if that is unique, or else its 1-based index."""
        name = self.header[column]
        return name if name and self.header.count(name) == 1 else str(column + 1)

    def format_name(self, column: int) -> str:
        return repr(self.header[column]) if self.header[column] else f"column {column + 1}"

    def get_text(self, column: int) -> pa.ChunkedArray:
        return self.columns[column].cast(pa.string()).fill_null("")

    def get_labels(self, column: int, role: str) -> pa.ChunkedArray:
        """Return the cells as text. An empty cell raises `InputError`, which names `role`."""
        text = self.get_text(column)
        if (row := pc.index(text, "").as_py()) >= 0:
            raise InputError(f"{self.describe_row(row)} has no {role}")
        return text

    def has_cell(self, cell: str, columns: Iterable[int]) -> bool:
        return any(pc.index(self.get_text(column), cell).as_py() >= 0 for column in columns)

    def has_common_labels(self, first: int, second: int) -> bool:
        cells = self.get_text(first)
        return bool(pc.any(pc.is_in(cells.filter(pc.not_equal(cells, "")), pc.unique(self.get_text(second)))).as_py())

    def is_varying(self, column: int) -> bool:
        extremes = pc.min_max(self.columns[column])
        return extremes["min"] != extremes["max"]

    def get_sample(self, column: int) -> list[str]:
        """Return up to `SAMPLE_SIZE` non-missing cells, from the first rows unless all of those are missing."""
        cells = self.columns[column]
        for part in (cells[:SAMPLE_SIZE], cells):
            text = part.cast(pa.string()).drop_null()
            if present := text.filter(pc.invert(pc.is_in(text, pa.array(MISSING_VALUES))))[:SAMPLE_SIZE].to_pylist():
                return present
        return []

    def is_numeric(self, column: int) -> bool:
        """Return whether more than half of the sampled cells are numbers."""
        return 2 * sum(map(is_number, cells := self.get_sample(column))) > len(cells)

    def is_text(self, column: int) -> bool:
        """Return whether fewer than half of the sampled cells are numbers."""
        return 2 * sum(map(is_number, cells := self.get_sample(column))) < len(cells)

    def parse_numbers(self, columns: Sequence[int], role: str) -> np.ndarray:
        """Return an array of shape (columns, rows), with NaN for missing cells. All columns use one decimal mark."""
        selected = [self.columns[column] for column in columns]
        if not any(pa.types.is_string(cells.type) for cells in selected):
            return np.array([cells.cast(pa.float64(), safe=False).to_numpy() for cells in selected])
        cells = pa.chunked_array([chunk for column in columns for chunk in self.get_text(column).chunks], pa.string())
        try:
            return parse_numbers(cells, self.decimal, role).to_numpy().reshape(len(columns), self.row_count)
        except NumberFormatError as error:
            row, cell = self.describe_row(error.index % self.row_count), cells[error.index].as_py()
            raise InputError(f"{row} has {role} {cell!r}, not a number") from None

    def parse_weights(
        self, column: int, missing: Literal["zero", "reject"] | None = None, is_signed: np.ndarray | bool = False
    ) -> np.ndarray:
        """Return finite weights, negative only if `is_signed`. `missing` is None if data.missing does not apply."""
        [values] = self.parse_numbers([column], "weight")
        values = np.where(np.isnan(values), 0, values) if missing == "zero" else values
        if (is_valid := np.isfinite(values) & ((values >= 0) | is_signed)).all():
            return values
        row, value = self.describe_row(is_valid.argmin()), values[is_valid.argmin()]
        if np.isnan(value):
            hint = "; set data.missing=zero if that means 0" if missing else ""
            raise InputError(f"{row} has no number for its weight{hint}")
        raise InputError(f"{row} has the weight {value:g}, which is negative or infinite")

    def describe_unused(self, columns: list[int]) -> list[str]:
        return [f"did not use {format_truncated_list(map(self.get_key, columns), 4)}"] if columns else []

    def describe_row(self, row: int | np.integer) -> str:
        cells = ", ".join(str(column[int(row)].as_py()) for column in self.columns[:8])
        return f"data row {row + 1:,} ({cells[:100]})"
