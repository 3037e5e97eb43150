"""Detection of a text table's delimiter, comments, title rows and header."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from jaxwalk.column_names import normalize_name
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.numbers import MISSING_VALUES, is_number
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables.cells import split_line
from jaxwalk.io.read.tables.table import RawTable, Roles

MAX_TITLE_ROWS = 12
NO_DELIMITER = "\x1f"
# A # followed by a delimiter and a cell is the name of a column of row numbers.
COMMENT = re.compile(rb"\n[ \t]*(?:#(?![,;]\w)|% )[^\n]*")


def detect_delimiter(lines: list[str], one_column: bool) -> str:
    """Return the first delimiter that most lines contain. Tabs and semicolons precede commas, which cells may hold."""
    # Title rows may have any padding, so only the later lines are used.
    lines = [re.sub(r'(?<![^\s,;|])"[^"\t]*"', "x", line) for line in lines[min(len(lines) // 2, MAX_TITLE_ROWS) :]]
    if not one_column and all(re.fullmatch(r"\S+ +\S+ +\d+,\d+", line.strip()) for line in lines):
        return " "  # with a decimal comma
    candidates = (mark for mark in "\t;,|" if 2 * sum(mark in line for line in lines) > len(lines))
    return next(candidates, NO_DELIMITER if one_column else " ")


def count_roles(row: Sequence[str], roles: Roles) -> int:
    """Return how many of `roles` have one of their column names in `row`."""
    names = set() if any(map(is_number, row)) else set(map(normalize_name, row))
    return sum(not names.isdisjoint(role_names) for role_names in roles.values())


def count_title_rows(rows: list[list[str]], roles: Roles) -> int:
    """Titles are the rows above a header of known names or of matrix labels, or else the leading rows of one cell."""
    cell_counts = [sum(map(bool, row)) for row in rows[:MAX_TITLE_ROWS]]
    last_indices = [max(index for index, cell in enumerate(row) if cell) for row in rows[:MAX_TITLE_ROWS]]
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if (role_count := count_roles(row, roles)) >= 2:
            above, below = ({cell for row in part for cell in row} for part in (rows[: index + 1], rows[index + 1 :]))
            if role_count > 2 or cell_counts[index] not in cell_counts[:index] or above.isdisjoint(below - {""}):
                return index
            hint = "put # before any title lines, or set data.header=false"
            raise InputError(f"{', '.join(row)!r} could be the header or a row of data; {hint}")
        if index and last_indices[index] > max(last_indices[:index]):
            row_labels = {next(filter(None, other)) for other in rows[index + 1 :]}
            if len(row_labels.intersection(row[1:])) >= 2 and not (row[0] and any(map(is_number, row))):
                return index
    title_count = next((index for index, count in enumerate(cell_counts) if count > 1), 0)
    titles = {cell for row in rows[:title_count] for cell in row if cell}
    return title_count if all(map(titles.isdisjoint, rows[title_count:])) else 0  # a label that recurs is data


def get_modal_width(rows: list[list[str]]) -> int:
    return max(Counter(map(len, rows[1:] or rows)).most_common(1)[0][0], len(rows[0]))


def check_comment_lines(comments: list[str], table: RawTable, delimiter: str) -> None:
    """Reject a comment that could be a row: `#python,code` above two text columns, or an error such as `#DIV/0!`."""
    is_numeric = [table.is_numeric(column) for column in range(table.width)]
    for line in comments:
        if re.fullmatch(r"#[^\s#]+" if delimiter == NO_DELIMITER else r"#[^\s#].*", line):
            cells = [cell for cell in split_line(line, delimiter) if cell]
            if list(map(is_number, cells)) == is_numeric or re.fullmatch(r"#[A-Z/0]+[!?]|#N/A", cells[0]):
                raise InputError(f"{line[:60]!r} could be a comment or a row; set data.comments=true or false")


def detect_header(table: RawTable, label_columns: Sequence[int], roles: Roles) -> bool | None:
    """Return True for text above numbers, False if a label recurs below, and None if there is no evidence."""
    if table.is_header is not None or not table.header[0]:
        return table.is_header is not False
    if table.first_row == list(map(str, range(table.width))) and any(map(table.is_text, range(table.width))):
        return True  # pandas numbers unnamed columns
    recurring = [
        table.has_cell(table.first_row[i], label_columns) and not count_roles([table.first_row[i]], roles)
        for i in label_columns
    ]
    above_numbers = [
        cell for i, cell in enumerate(table.first_row) if cell not in MISSING_VALUES and table.is_numeric(i)
    ]
    if above_numbers and not all(recurring):
        return not any(map(is_number, above_numbers))
    return False if any(recurring) or not table.row_count else None


def resolve_header(
    table: RawTable, options: NetworkReadOptions, detect: Callable[[RawTable], bool | None], hint: str = ""
) -> RawTable:
    """The first row is a header if data.header says so, if a key names one of its cells, or if `detect` says so."""
    if table.is_header is False:
        return table
    keys = [key for key in (options.source, options.target, options.sequence, options.state, options.order) if key]
    has_name = any(name in table.first_row and not name.isdecimal() for key in keys for name in (key, *key.split("+")))
    if (is_header := (has_name or detect(table)) if options.header is None else options.header) is None:
        cause = f"the first row, {format_truncated_list(table.first_row)}, could be a header or data"
        raise InputError(f"{cause}; set data.header=true or false{hint}")
    return table.apply_header(is_header)
