"""Read a category scheme from a table or a mapping."""

import re
from collections import Counter
from collections.abc import Mapping

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.fluency.analysis.scheme import Scheme
from jaxwalk.io.numbers import MISSING_VALUES
from jaxwalk.io.read.options import SchemeReadOptions
from jaxwalk.io.read.tables.sources import read_table
from jaxwalk.io.read.tables.states import WORD_NAMES
from jaxwalk.io.read.tables.table import RawTable
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.labels import normalize_label

CATEGORY_NAMES = (
    *("category", "categories", "subcategory", "supercategory", "category1", "category2", "category3"),
    *("type", "cluster", "class", "group", "patch"),
)
SCHEME_ROLES = {"category": CATEGORY_NAMES, "word": WORD_NAMES}
CATEGORY_SEPARATOR = re.compile(r"\s*[;,|/]\s*")
BOOLEANS = {"1": True, "x": True, "true": True, "yes": True, "0": False, "": False, "false": False, "no": False}


def read_scheme(source: object, options: SchemeReadOptions, chain: Chain | None) -> tuple[Scheme, list[str]]:
    """Return the scheme and parse notes, from (category, word) rows or a mapping from each category to its words."""
    if isinstance(source, Scheme):
        return source, []
    if isinstance(source, Mapping):
        return Scheme((str(category), str(word)) for category, words in source.items() for word in words), []
    table, category_columns, word_column = _find_columns(read_table(source, SCHEME_ROLES, options), options)
    words = table.get_labels(word_column, "word").to_pylist()
    fields = [_read_categories(table, column, allow_boolean=len(category_columns) > 1) for column in category_columns]
    if options.scheme_category is None:
        _reject_ambiguous_rows(table, category_columns[0], word_column, empty_count=fields[0].count(""))
    if chain is not None and not table.is_header and options.scheme_word is None:
        counts = [
            sum(bool(chain.vocabulary.find_matches(text)) for text in set(column)) for column in (fields[0], words)
        ]
        if counts[0] > counts[1]:
            raise InputError("column 1 matches more state labels than the word column; set data.scheme_word=1")
    categories = _split_categories({field for column in fields for field in column}, options.split_categories)
    pairs = (pair for column in fields for pair in zip(column, words, strict=True))
    scheme = Scheme((category, word) for field, word in pairs for category in categories[field])
    if not scheme.categories:
        raise InputError("every category field is empty; check data.scheme_category")
    notes = [f"{len(scheme.words):,} words in {table.format_name(word_column)}"]
    notes += [f"{len(scheme.categories):,} categories in {' and '.join(map(table.format_name, category_columns))}"]
    if uncategorized_count := int(scheme.get_unmatched_mask(scheme.words).sum()):
        notes.append(f"{uncategorized_count:,} words have no category")
    return scheme, notes + table.notes


def _find_columns(table: RawTable, options: SchemeReadOptions) -> tuple[RawTable, list[int], int]:
    """Return `table` with its header resolved, the indices of its category columns, and that of its word column."""
    keys = options.scheme_category, options.scheme_word
    has_named_key = any(key and not key.replace("+", "").isdecimal() for key in keys)
    # One recognized name makes the first row a header, unless one of its fields recurs in the same column.
    is_data = any(table.has_cell(field, [column]) for column, field in enumerate(table.header))
    has_known_name = not is_data and table.match_names([*WORD_NAMES, *CATEGORY_NAMES])
    table = table.apply_header(bool(table.is_header or has_named_key or has_known_name))
    categories, words = (table.find_columns(key) if key else [] for key in keys)
    categories = categories or [column for column in table.match_names(CATEGORY_NAMES) if column not in words]
    words = words or [column for column in table.match_names(WORD_NAMES) if column not in categories]
    if table.width == 2:
        words = words or table.get_other_columns(*categories or [0])
        categories = categories or table.get_other_columns(*words)
    if len(words) != 1 or not categories or (len(categories) > 1 and not options.scheme_category):
        names = format_truncated_list(map(table.get_key, table.get_other_columns()))
        raise InputError(f"ambiguous columns {names}; set data.scheme_category (a+b for several) and data.scheme_word")
    return table, categories, words[0]


def _read_categories(table: RawTable, column: int, allow_boolean: bool) -> list[str]:
    """Return each row's category, or "" for none. A boolean column gives its header name wherever it is true."""
    fields = table.get_text(column).to_pylist()
    if allow_boolean and _is_boolean_column(table, column):
        return [table.get_key(column) if BOOLEANS[field.casefold()] else "" for field in fields]
    # In a column of short uppercase codes, NA is a category and not a missing value.
    is_code_column = all(field.isupper() and len(field) <= 3 for field in fields if field)
    return fields if is_code_column else ["" if field in MISSING_VALUES else field for field in fields]


def _is_boolean_column(table: RawTable, column: int) -> bool:
    return BOOLEANS.keys() >= {field.casefold() for field in table.get_text(column).unique().to_pylist()}


def _reject_ambiguous_rows(table: RawTable, category_column: int, word_column: int, empty_count: int) -> None:
    hint = f"or set data.scheme_category={table.get_key(category_column)} to read the file unchanged"
    for column in table.get_other_columns(category_column, word_column):
        if table.is_varying(column) and _is_boolean_column(table, column):
            raise InputError(
                f"{table.format_name(column)} may be a membership flag; delete the rows with false, {hint}"
            )
    if empty_count > max(1, table.row_count / 3):
        raise InputError(f"{empty_count:,} rows have no category; set the category in every row, {hint}")


def _split_categories(fields: set[str], split: bool | None) -> dict[str, list[str]]:
    """Return each field's categories. If `split` is None, "deer, antelope" is one name unless a part recurs."""
    parts = {field: [part.strip("[]'\" ") for part in CATEGORY_SEPARATOR.split(field)] for field in sorted(fields)}
    part_counts = Counter(normalize_label(name) for names in parts.values() for name in names)
    for field, names in parts.items() if split is None else ():
        if len(names) > 1 and (
            re.search(r"[;|\[]", field) or any(part_counts[normalize_label(name)] > 1 for name in names)
        ):
            raise InputError(f"{field!r} could be one category or several; set data.split_categories=true or false")
    return parts if split else {field: [field] for field in fields}
