"""Helpers for reader tests: retrying with the keys that an error message names, and comparing edges."""

import re

import pytest

import jaxwalk as jw

BOOLEANS = {"true": True, "false": False}
# Expected networks, in the notation of `parse_edges`.
PATH_EDGES = "a>b b>c"
UNWEIGHTED_EDGES = "a>b a>c b>c"
WEIGHTED_EDGES = "a>b:3 a>c b>c"
COUNT_EDGES = "a>a a>b:3 b>a:2 b>b:2"


def call_with_advised_keys(read, advice):
    """Assert that `read()` raises an error that names each key of `advice`, then return `read` called with those keys.

    `advice` holds command-line pairs, such as "data.header=true data.weight=n". If it is empty, return `read()`.
    """
    if not advice:
        return read()
    with pytest.raises(jw.InputError) as error:
        read()
    values = dict(pair.split("=", 1) for pair in advice.split())
    for name in values:
        assert name in str(error.value), error.value
    return read(**parse_keys(values))


def retry_with_named_keys(read, values):
    """Call `read`, adding the keys of `values` that each error names. An error that names no new key is raised."""
    applied = {}
    while True:
        try:
            return read(**parse_keys(applied))
        except jw.InputError as error:
            named = {name: value for name, value in values.items() if re.search(rf"{re.escape(name)}\b", str(error))}
            if named.keys() <= applied.keys():
                raise
            applied |= named


def parse_keys(values):
    """Convert command-line keys and values to keyword arguments."""
    keys = {}
    for name, value in values.items():
        if name.startswith("columns."):
            keys.setdefault("columns", {})[name.removeprefix("columns.")] = value
        else:
            keys[name.removeprefix("data.")] = BOOLEANS.get(value, value)
    return keys


def read_rows(write, text, **options):
    """Read `text` as a network file, with " / " as the line separator. `write` is the fixture of that name."""
    return jw.read_network(write("network.csv", text.replace(" / ", "\n") + "\n"), **options)


def get_probabilities(chain):
    """Return the transition probabilities by (source label, target label)."""
    entries = chain.matrix.todok()
    return {(chain.labels[row], chain.labels[column]): value for (row, column), value in entries.items()}


def parse_edges(text):
    """Return the approximate transition probabilities of weighted edges such as "a>b:3 a>c b-c"; - is undirected."""
    weights = {}
    for edge in text.split():
        endpoints, _, weight = edge.partition(":")
        source, target = endpoints.split(">" if ">" in endpoints else "-")
        for pair in {(source, target), (source, target) if ">" in endpoints else (target, source)}:
            weights[pair] = weights.get(pair, 0) + float(weight or 1)
    row_sums = {source: sum(w for (row, _), w in weights.items() if row == source) for source, _ in weights}
    return pytest.approx({pair: weight / row_sums[pair[0]] for pair, weight in weights.items()})


def assert_edges(read, advice, expected):
    actual = get_probabilities(call_with_advised_keys(read, advice))
    assert actual == parse_edges(expected), actual


def assert_rejected(path, message):
    with pytest.raises(jw.InputError, match=f"{path.name}: .*{message}"):
        jw.read_network(path)


def format_case_id(value):
    return value[:24] if isinstance(value, str) else "bytes"
