"""Conventional names of columns and edge attributes, and selection of the weight among them."""

import re
from collections.abc import Iterable

from jaxwalk.errors import InputError, format_truncated_list

PROBABILITY_NAMES = ("probability", "probabilities", "prob")
# These take precedence over any other numeric column.
DEFINITE_WEIGHTS = ("weight", "weights", "count", "counts", "frequency", "freq", "strength", *PROBABILITY_NAMES)
# These are the weight only if there is no other candidate: beside a correlation, p is a p-value.
LIKELY_WEIGHTS = (
    *("w", "wt", "n", "p", "value", "score", "rating", "similarity", "rate", "flow", "amount", "volume"),
    *("transitions", "trips", "clicks", "fsg", "r1", "r123", "data"),
)
WEIGHT_NAMES = (*DEFINITE_WEIGHTS, *LIKELY_WEIGHTS)
UNITS = ("ms", "msec", "s", "sec", "secs", "seconds")
FRACTION_NAMES = ("percent", "percentage", "pct", "share", "proportion")
SEQUENCE_NAMES = (
    *("id", "sequence", "session", "user", "visitor", "customer", "patient", "subject", "participant", "person"),
    *("case", "firm", "company", "issuer", "trajectory", "walk", "chain", "run", "trial", "episode", "ptnum"),
)
STATE_NAMES = ("state", "status", "stage", "page", "url", "event", "action", "activity", "rating", "grade")
ORDER_NAMES = (
    *("time", "timestamp", "ts", "t", "date", "datetime", "step", "position", "order", "frame"),
    *("year", "quarter", "month", "week", "day", "wave", "period", "visit"),
)
METADATA_NAMES = (
    *("id", "suid", "edgeid", "key", "no", "row", "index", "unnamed", "subject"),
    *("time", "timestamp", "ts", "date", "year"),
)


def split_name(name: str) -> list[str]:
    """Return the case-folded words and numbers of `name`, without a unit: fromNode_1 gives from, node and 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\(.*\)|\[.*\]", "", name))
    tokens = re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
    return tokens[:-1] if len(tokens) > 1 and tokens[-1] in UNITS else tokens


def normalize_name(name: str) -> str:
    return "".join(split_name(name))


def is_metadata(name: str) -> bool:
    tokens = split_name(name)
    return (
        not tokens or tokens[-1] in METADATA_NAMES or tokens[0] == "unnamed" or normalize_name(name) in METADATA_NAMES
    )


def is_weight(name: str) -> bool:
    weight_tokens = {*DEFINITE_WEIGHTS, *FRACTION_NAMES, "n", "num", "score", "similarity"}
    return normalize_name(name) in LIKELY_WEIGHTS or is_rate(name) or not weight_tokens.isdisjoint(split_name(name))


def is_probability(name: str) -> bool:
    return name.casefold() == "p" or not {*PROBABILITY_NAMES, *FRACTION_NAMES}.isdisjoint(split_name(name))


def is_percentage(name: str) -> bool:
    return bool(re.search(r"(?i)%|percent|pct", name))


def is_rate(name: str) -> bool:
    return any(token.removesuffix("s") == "rate" for token in split_name(name))


def find_weight_names(names: Iterable[str], varying: Iterable[str]) -> list[str]:
    """Return the `names` that could be the weight. `varying` are those whose values are numeric and not constant."""
    names, varying = list(names), set(varying)
    definite = [name for name in names if normalize_name(name) in DEFINITE_WEIGHTS]
    exact = [name for name in definite if normalize_name(name) == "weight"]
    return exact or definite or [name for name in names if name in varying and not is_metadata(name)]


def select_rate(names: list[str]) -> str:
    """Return the one name that denotes a rate, or else the only name if that is `weight`."""
    if len(rate_names := list(filter(is_rate, names))) == 1 or list(map(normalize_name, names)) == ["weight"]:
        return (rate_names or names)[0]
    raise InputError(
        "a continuous-time chain needs a rate for each edge, and the edges have "
        f"{format_truncated_list(names) or 'no values'}; "
        "name the transitions per unit of time 'rate', or set data.weight to their name"
    )


def select_weight(candidates: list[str]) -> str | None:
    """Return the only candidate, if any. Raise `InputError` for several, or if the name does not denote a weight."""
    if len(candidates) > 1:
        raise InputError(
            f"{format_truncated_list(candidates)} could each be the weight; set data.weight to one, or data.weight=none"
        )
    if candidates and is_rate(name := candidates[0]):
        raise InputError(
            f"{name!r} may hold rates; set data.format=rates for continuous time, or data.weight={name} for the jump "
            "chain, whose results count jumps, or data.weight=none"
        )
    if candidates and not is_weight(name := candidates[0]):
        raise InputError(f"{name!r} may not be a weight; set data.weight={name} to use it as one, or data.weight=none")
    return candidates[0] if candidates else None
