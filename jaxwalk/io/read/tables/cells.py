"""Splitting text with a known delimiter into columns of cells."""

import csv
import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxwalk.errors import InputError

MAX_RAGGED_ROWS = 1_000_000
BLOCK_SIZE = 2**24
DELIMITERS = {"tab": "\t", "space": " "}


class RaggedRowError(InputError):
    """A row has more cells than the table has columns, or the first row has too few."""


def split_line(line: str, delimiter: str, quotes: bool = True) -> list[str]:
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    try:
        cells = next(csv.reader([line.rstrip("\n")], delimiter=delimiter, quoting=quoting, skipinitialspace=True))  # type: ignore[arg-type]
    except csv.Error as error:
        raise InputError(f"cannot split the line {line[:60]!r}: {error}") from None
    return [cell.strip() for cell in cells]


def collapse_whitespace(data: bytes) -> bytes:
    """Replace each unquoted run of spaces and tabs with one space, and strip each line."""
    if not any(pattern in data for pattern in (b"  ", b"\t", b" \n", b"\n ")):
        return data
    if b'"' in data:
        data = re.sub(rb'("[^"\n]*")|[ \t]+', lambda match: match[1] or b" ", data)
    else:
        data = data.replace(b"\t", b" ")
        while b"  " in data:
            data = data.replace(b"  ", b" ")
    return data.replace(b" \n", b"\n").replace(b"\n ", b"\n")


def split_columns(body: bytes, delimiter: str, width: int, quotes: bool) -> tuple[list[pa.ChunkedArray], str]:
    """Return the columns, and an example of a row that was padded with empty cells (or an empty string)."""
    # Tab-separated files are often unquoted and contain literal quotes, so only enclosing quotes are removed.
    quoting, has_quotes = quotes and delimiter != "\t", b'"' in body
    names, ragged = [str(index) for index in range(width)], set[str]()

    def record_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        ragged.add(row.text)
        return "skip" if len(ragged) < MAX_RAGGED_ROWS else "error"

    def parse_csv(text: bytes) -> pa.Table:
        # An Arrow thread that releases a Python object while the interpreter exits can deadlock. So a single block,
        # after which the program may exit at once, is parsed without the thread pool, from memory that Arrow owns.
        buffer, use_threads = text, len(text) > BLOCK_SIZE
        if not use_threads:
            (stream := pa.BufferOutputStream()).write(text or b"\n")
            buffer = stream.getvalue()
        return pyarrow.csv.read_csv(
            pa.BufferReader(buffer),
            pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_SIZE, use_threads=use_threads),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if quoting else False,
                newlines_in_values=has_quotes,
                invalid_row_handler=record_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    table = parse_csv(body)
    short_rows = [line for line in ragged if line.strip(f"{delimiter} \t") and line.count(delimiter) < width - 1]
    if ragged:
        resized = {line.encode(): _resize_row(line, delimiter, width, quoting).encode() for line in sorted(ragged)}
        ragged.clear()
        table = parse_csv(b"\n".join(resized.get(line, line) for line in body.split(b"\n")))
    if ragged:
        raise InputError(f"the row {min(ragged)[:60]!r} has an unclosed quote")
    columns = [pc.utf8_trim_whitespace(column) for column in table.columns]
    if has_quotes:
        if quotes and (not quoting or f'{delimiter} "'.encode() in body):
            columns = [_strip_quotes(column) for column in columns]
        _check_unclosed_quotes(columns, delimiter)
    return columns, min(short_rows, default="")


def _resize_row(line: str, delimiter: str, width: int, quoting: bool) -> str:
    """Pad or truncate `line` to `width` cells. Only empty cells may be removed."""
    cells = [] if "\n" in line else split_line(line, delimiter, quoting)
    if any(cells[width:]):
        raise RaggedRowError(f"the row {line[:60]!r} has {len(cells)} cells, and the other rows have {width}")
    cells = ['"' + cell.replace('"', '""') + '"' if quoting else cell for cell in cells[:width]]
    return delimiter.join(cells + [""] * (width - len(cells)))


def _strip_quotes(column: pa.ChunkedArray) -> pa.ChunkedArray:
    inner = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(column, '^".*"$'), pc.utf8_trim_whitespace(inner), column)


def _check_unclosed_quotes(columns: list[pa.ChunkedArray], delimiter: str) -> None:
    for column in columns:
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            if len(columns) == 1 or cell.count(delimiter) >= len(columns) - 1:
                raise InputError(f"the cell that starts {cell[:40]!r} has an unclosed quote")
