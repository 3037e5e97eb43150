from functools import partial

import pytest
from advice import assert_edges, assert_rejected, format_case_id, read_rows


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("p;q / r / s; p; q; r", "data.format=adjacency", "p>q s>p s>q s>r"),
        ("a / b,a / c,b / a,c,b", "data.format=adjacency", "b>a c>b a>c a>b"),
        ("a,b,x / b,a", "data.format=adjacency", "a>b a>x b>a"),
        ("1 2 3 / 2 3 / 3 1 / 4 1", "data.format=adjacency", "1>2 1>3 2>3 3>1 4>1"),
    ],
)
def test_read_adjacency_list_requires_format_key(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.adjlist", "1 2 3\n2 3 1\n", "data.format=adjacency"),
    ],
    ids=format_case_id,
)
def test_adjlist_suffix_requires_format_key(write, name, content, message):
    assert_rejected(write(name, content), message)
