from functools import partial

import pytest
from advice import WEIGHTED_EDGES, assert_edges, read_rows

import jaxwalk as jw
from jaxwalk.io.read.options import ReadOptions
from jaxwalk.io.read.tables.states import read_values


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("from,to,weight / a,b,3E−3 / a,c,1E−3 / b,c,1", "", WEIGHTED_EDGES),
        ("from,to,amount / a,b,$1.5 / a,c,$0.5 / b,c,$1", "", WEIGHTED_EDGES),
        ("a;b;1,5 € / a;c;0,5 € / b;c;1 €", "", WEIGHTED_EDGES),
    ],
)
def test_parse_numbers_accepts_unicode_minus_and_currency(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("$100.5", 100.5), ("(20.5)", -20.5), ("−1E−3", -0.001), ('"($1,200.50)"', -1200.5), ("-£3", -3), ("−25%", -0.25)],
)
def test_parse_numbers_accepts_accounting_notation(write, cell, expected):
    rewards, _ = read_values(write("rewards.csv", f"a,{cell}\nb,1.5\n"), ReadOptions(), are_weights=False)
    assert rewards == {"a": expected, "b": 1.5}


def test_parse_numbers_rejects_mixed_currencies(write):
    with pytest.raises(jw.InputError, match="currencies"):
        read_values(write("rewards.csv", "a,$1\nb,€2\n"), ReadOptions(), are_weights=False)
