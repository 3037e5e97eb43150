"""Reading a `RawTable` from text, a spreadsheet, Parquet or a DataFrame."""

import io
from dataclasses import replace
from functools import reduce
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read import files
from jaxwalk.io.read.options import ReadOptions
from jaxwalk.io.read.tables import cells, layout
from jaxwalk.io.read.tables.table import RawTable, Roles

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
SAMPLE_LINE_COUNT = 100


def read_table(source: object, roles: Roles, options: ReadOptions, *, one_column: bool = False) -> RawTable:
    """Read a path, a `LoadedFile` or a DataFrame.

    The column names in `roles` identify the header. With `one_column`, spaces are not delimiters and no title rows
    are skipped.
    """
    if isinstance(source, pd.DataFrame):
        return convert_frame(source, options.decimal)
    if not isinstance(source, files.LoadedFile) and not files.is_path(source):
        raise InputError(f"expected a path or a DataFrame, not {type(source).__name__}")
    suffix, data = (
        source if isinstance(source, files.LoadedFile) else files.load_file(files.resolve_existing_path(source))
    )
    if suffix in PARQUET:
        with files.wrap_parser_errors("Parquet"):
            return convert_frame(pd.read_parquet(pa.BufferReader(data)), options.decimal)
    if suffix in EXCEL:
        return parse_text_table(
            _convert_sheet_to_csv(data, options.sheet, one_column), roles, options, ",", one_column=one_column
        )
    return parse_text_table(files.convert_to_utf8(data, options.encoding), roles, options, one_column=one_column)


def parse_text_table(
    data: bytes,
    roles: Roles,
    options: ReadOptions,
    delimiter: str | None = None,
    *,
    one_column: bool = False,
    quotes: bool = True,
) -> RawTable:
    """Parse UTF-8 `data`, skipping its comments, title rows, and empty rows and columns."""
    data, comments = b"\n" + data, list[str]()
    if options.comments is not False and (b"#" in data or b"% " in data):
        comments = [line.decode().strip() for line in layout.COMMENT.findall(data)]
        data = layout.COMMENT.sub(b"\n", data) if comments else data
    delimiter = delimiter or layout.detect_delimiter([line for _, line in _read_first_lines(data)], one_column)
    delimiter = cells.DELIMITERS.get(delimiter, delimiter)
    data = cells.collapse_whitespace(data) if delimiter == " " else data

    parsed_lines = [(end, cells.split_line(line, delimiter, quotes)) for end, line in _read_first_lines(data)]
    if not (parsed_lines := [(end, row) for end, row in parsed_lines if any(row)]):
        raise InputError("the file has no rows")
    rows = [row for _, row in parsed_lines]
    title_count = 0 if one_column else layout.count_title_rows(rows, roles)
    body_start, top = parsed_lines[title_count]
    width = layout.get_modal_width(rows[title_count:])
    # NumPy, among others, writes the header as a comment.
    for line in comments[:SAMPLE_LINE_COUNT] if not title_count and layout.count_roles(top, roles) < 2 else ():
        names = cells.split_line(line.lstrip("#% \t"), delimiter, quotes)
        if len(names) == width and layout.count_roles(names, roles) >= 2:
            body_start, top = 0, names
            comments.remove(line)
            break

    columns, short_row = cells.split_columns(data[body_start:], delimiter, width, quotes)
    notes = [f"skipped {len(comments):,} comment lines"] if comments else []
    notes += [f"skipped {title_count} title lines, from {' '.join(rows[0]).strip()!r}"] if title_count else []
    is_header = True if layout.count_roles(top, roles) >= 2 else None
    table = _drop_empty_rows_and_columns(
        RawTable(top, columns, options.decimal, is_header, notes, short_row, delimiter)
    )
    if len(table.first_row) < table.width:
        _check_short_header(table, is_quoted=data[:body_start].rstrip().endswith(b'"'))
    if comments and options.comments is None:
        layout.check_comment_lines(comments, table, delimiter)
    return table


def _read_first_lines(data: bytes) -> list[tuple[int, str]]:
    """Return the first non-blank lines, each with the byte offset of its end."""
    stream = io.BytesIO(data)
    return list(islice(((stream.tell(), line.decode()) for line in stream if line.strip()), SAMPLE_LINE_COUNT))


def _check_short_header(table: RawTable, is_quoted: bool) -> None:
    """Accept a header with a missing cell only in R's layout, which has no name above the row names."""
    top, names = table.first_row, table.columns[0]
    may_have_row_names = len(top) == table.width - 1 and pc.count_distinct(names).as_py() == table.row_count
    if not may_have_row_names or not (is_quoted or set(top) >= set(names[: len(top) + 1].to_pylist())):
        raise cells.RaggedRowError(
            f"the first row, {', '.join(top)[:60]!r}, has {len(top)} cells and the others have {table.width}; "
            "add the missing cells, or put # before it if it is a title"
        )


def _drop_empty_rows_and_columns(table: RawTable) -> RawTable:
    is_empty = [pc.equal(column, "") for column in table.columns]
    top = table.first_row + [""] * (len(is_empty) - len(table.first_row))
    kept = [index for index, cell in enumerate(top) if cell or not pc.all(is_empty[index], min_count=0).as_py()]
    top, columns = [top[i] for i in kept if i < len(table.first_row)], [table.columns[i] for i in kept]
    return replace(table, first_row=top, columns=columns).drop_rows(reduce(pc.and_, is_empty))


def convert_frame(frame: pd.DataFrame, decimal: str | None) -> RawTable:
    if frame.empty:
        raise InputError("the DataFrame has no rows")
    if not pd.api.types.is_integer_dtype(frame.index) or frame.index.name is not None or _has_columns_as_index(frame):
        frame = frame.rename(columns=str)
        frame = frame.reset_index(names=[str(name or "") for name in frame.index.names], allow_duplicates=True)
    columns = []
    for _, values in frame.items():
        if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
            columns.append(pa.table([values.astype("string")], [""])[0].cast(pa.string()).fill_null(""))
        else:
            columns.append(pa.table([values], [""])[0])
    return RawTable([str(name) for name in frame.columns], columns, decimal, is_header=True)


def _has_columns_as_index(frame: pd.DataFrame) -> bool:
    return len(frame) <= frame.shape[1] and set(map(str, frame.index)) <= set(map(str, frame.columns))


def _convert_sheet_to_csv(data: bytes, sheet: str | None, one_column: bool) -> bytes:
    with files.wrap_parser_errors("spreadsheet"):
        workbook = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=str, keep_default_na=False, engine="calamine"
        )
    sheets = {name: frame for name, frame in workbook.items() if not frame.empty}
    if not sheets:
        raise InputError("the workbook is empty")
    # A sheet with a single column is assumed to hold notes.
    tables = {name: frame for name, frame in sheets.items() if one_column or (frame != "").any().sum() > 1}
    sheets = sheets if sheet in sheets else tables or sheets
    if len(sheets) > 1 and sheet not in sheets:
        raise InputError(f"the workbook has sheets {format_truncated_list(sheets)}; set data.sheet to one of them")
    frame = sheets.get(sheet, next(iter(sheets.values())))
    return files.convert_to_utf8(frame.to_csv(header=False, index=False).encode(), "utf-8")
