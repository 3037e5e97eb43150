"""Rewriting `key=value` overrides for Hydra: labels and paths are quoted, and outside a multirun a range is a list."""

import re
from collections.abc import Iterable
from itertools import islice

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from pydantic.fields import FieldInfo

from jaxwalk.errors import InputError
from jaxwalk.keys import RAW_STRING, accepts_list

MAX_VALUE_COUNT = 100_000
# Hydra's grammar reads the label 007 as 7, and rejects a path with parentheses, so raw strings are tokenised here.
QUOTED_STRING = "'[^']*'|\"[^\"]*\""
LIST = rf"\[(?:{QUOTED_STRING}|\[(?:{QUOTED_STRING}|[^\]])*\]|[^\]])*\]"
LIST_ITEM = re.compile(rf"\s*((?:{QUOTED_STRING}|{LIST}|\{{[^}}]*\}})(?=\s*(?:,|$))|[^,]*[^,\s])")
MAPPING_ENTRY = re.compile(r"""[\s"']*([^:,]+?)[\s"']*:""" + LIST_ITEM.pattern)
STRING_LIST_KEYS = ("data.targets", "data.starts", "data.labels", "inputs", "avoid", "until")


def get_override_key(override: str) -> str:
    return override.partition("=")[0].lstrip("+")


def get_override_keys(overrides: Iterable[object]) -> list[str]:
    return [get_override_key(str(override)) for override in overrides]


def rewrite_override(override: str, field: FieldInfo, is_multirun: bool) -> str:
    """Return the override of the key that `field` declares, in Hydra's grammar."""
    key, value = get_override_key(override), override.partition("=")[2]
    if RAW_STRING in field.metadata and (key, value) != ("out", "null"):
        is_sweepable = is_multirun and key not in ("out", "data.delimiter")
        value = ",".join(_quote_value(key, item) for item in (LIST_ITEM.findall(value) if is_sweepable else [value]))
    elif (values := _expand_sweep(key, value)) != [value] and not is_multirun:
        if not accepts_list(field):
            raise InputError(f"{key} takes one value, not {value!r}; for several, add -m or use `jaxwalk sweep`")
        value = f"[{','.join(values)}]"
    return f"{'++' if override.startswith('+') else ''}{key}={value}"


def require_single_value(override: str) -> None:
    """Reject a sweep over a config group or over one of Hydra's keys, which needs a multirun."""
    if OverridesParser.create().parse_overrides([override])[0].is_sweep_override():
        raise InputError(f"{get_override_key(override)} takes one value; for several, add -m")


def _quote_string(text: str) -> str:
    without_interpolation = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return QuotedString(without_interpolation, Quote.single).with_quotes()


def _quote_value(key: str, value: str) -> str:
    """Quote a path or label, or each one in a list or mapping."""
    brackets, content = value[:1] + value[-1:], value[1:-1]
    if re.fullmatch(QUOTED_STRING, value):
        return _quote_string(content)
    if brackets == "[]" and key in STRING_LIST_KEYS:
        return f"[{','.join(_quote_value(key, item) for item in LIST_ITEM.findall(content))}]"
    if brackets == "{}" and key == "data.sets":
        entries = (f"{name}:{_quote_value('data.targets', item)}" for name, item in MAPPING_ENTRY.findall(content))
        return f"{{{','.join(entries)}}}"
    return value if brackets == "{}" and key == "reward" else _quote_string(value)


def _expand_sweep(key: str, value: str) -> list[str]:
    """Return the values of a sweep such as `0,0.1` or `range(3)`, or `[value]` if it is not a sweep."""
    try:
        [parsed] = OverridesParser.create().parse_overrides([f"{key}={value}"])
        is_sweep = parsed.is_sweep_override()
        values = list(islice(parsed.sweep_string_iterator(), MAX_VALUE_COUNT + 1)) if is_sweep else [value]
    except HydraException, ValueError:
        raise InputError(f"cannot parse {key}={value!r}; expected a value, a [list] or range(...)") from None
    if not 0 < len(values) <= MAX_VALUE_COUNT:
        raise InputError(f"{key} must have from 1 to {MAX_VALUE_COUNT:,} values, which {value!r} does not")
    return values
