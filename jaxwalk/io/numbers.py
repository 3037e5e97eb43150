"""Parsing of numbers in common notations: 0.25, 0,25, 1/4, 25%, 1,500.0, $100.5 or (20.5)."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from jaxwalk.errors import InputError, format_truncated_list

NUMBER_PATTERN = r"^[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?$"
PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
FRACTION = r"^[-+]?(\d+/[1-9]\d*|\d+([.,]\d+)? ?%)$"
MISSING_VALUES = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "#N/A", "<NA>")
DECIMAL_MARKS = {"point": ".", "comma": ","}
OTHER_MARK = {".": ",", ",": "."}
SAMPLE_SIZE = 1000
CURRENCY = "[$¢£¥₠-₿]"
SPECIAL_NOTATION = f"[−–(]|{CURRENCY}"
# Substitutions that give plain notation. Each pattern is valid for both Python's and Arrow's regex engine.
NOTATION_REWRITES = (
    ("[−–]", "-"),
    (f"^([-+(]?){CURRENCY}[ \u00a0]*", r"\1"),
    (f"[ \u00a0]*{CURRENCY}([)]?)$", r"\1"),
    (r"^\((.+)\)$", r"-\1"),  # a negative amount, in accounting
)


class NumberFormatError(InputError):
    """The cell at `index` is not a number."""

    def __init__(self, index: int) -> None:
        self.index = index


def is_number(text: str) -> bool:
    for pattern, replacement in NOTATION_REWRITES if re.search(SPECIAL_NOTATION, text) else ():
        text = re.sub(pattern, replacement, text)
    return bool(re.match(NUMBER_PATTERN, text) or re.match(FRACTION, text))


def parse_numbers(cells: pa.ChunkedArray, decimal: str | None, role: str) -> pa.ChunkedArray:
    """Return floats, with null for a missing cell. `decimal` is "point", "comma", or None to detect the mark."""
    if decimal != "comma" and len(_filter_ungrouped(cells[:SAMPLE_SIZE], ".")):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    if _has_match(cells, SPECIAL_NOTATION):
        currencies = pc.struct_field(pc.extract_regex(cells, f"(?P<symbol>{CURRENCY})"), 0).drop_null().unique()
        if len(currencies) > 1:
            raise InputError(
                f"the {role} column mixes the currencies {format_truncated_list(currencies.to_pylist())}; convert to "
                "one"
            )
        for pattern, replacement in NOTATION_REWRITES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    for space in "\u00a0\u202f":  # thousands separators
        cells = pc.replace_substring(cells, space, "")
    if mark := DECIMAL_MARKS[decimal] if decimal else _detect_decimal_mark(cells, role):
        thousands = OTHER_MARK[mark]
        if len(invalid := _filter_ungrouped(cells, thousands)):
            raise InputError(f"the {role} {invalid[0].as_py()!r} does not use {mark!r} as the decimal mark")
        cells = pc.replace_substring(pc.replace_substring(cells, thousands, ""), mark, ".")
    if pc.any(is_missing := pc.is_in(cells, pa.array(MISSING_VALUES))).as_py():
        cells = pc.if_else(is_missing, None, cells)
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        if (index := pc.index(pc.match_substring_regex(cells, f"{PLAIN_NUMBER}|{FRACTION}"), False).as_py()) >= 0:
            raise NumberFormatError(index) from None
    fractions = pc.binary_join_element_wise(pc.replace_substring_regex(cells, " ?%", "/100"), "1", "/")
    parts = pc.split_pattern(fractions, "/")
    return pc.divide(*(pc.list_element(parts, part).cast(pa.float64()) for part in (0, 1)))


def _detect_decimal_mark(cells: pa.ChunkedArray, role: str) -> str | None:
    """Return the mark that cannot be a thousands separator, or None if the cells need no conversion."""
    has_commas = pc.any(pc.match_substring(cells, ",")).as_py()
    if not len(marked := cells.filter(pc.match_substring(cells, "," if has_commas else "."))):
        return None
    for mark in ",.":
        if len(_filter_ungrouped(cells, mark)):
            return mark
        if _has_match(cells, rf"\{mark}.*\{mark}"):
            return OTHER_MARK[mark]
    # 1.200 is ambiguous beside 800, since fixed precision would give 800.000. 1.125 beside 2 is a decimal.
    has_integers = _has_match(cells, r"^[1-9]\d\d$") or (_has_match(marked, "0$") and _has_match(cells, r"^[1-9]\d*$"))
    if has_commas or has_integers:
        raise InputError(
            f"in the {role} {marked[0].as_py()!r} the mark could separate decimals or thousands; "
            "set data.decimal=comma or data.decimal=point"
        )
    return None


def _filter_ungrouped(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Return the cells in which `mark` occurs other than between groups of three digits."""
    marked = cells.filter(pc.match_substring(cells, mark))
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{OTHER_MARK[mark]}\d+)?$"
    return marked.filter(pc.invert(pc.match_substring_regex(marked, grouped)))


def _has_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())
