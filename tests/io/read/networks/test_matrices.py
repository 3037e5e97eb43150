from functools import partial

import pytest
from advice import COUNT_EDGES, PATH_EDGES, assert_edges, assert_rejected, format_case_id, get_probabilities, read_rows

import jaxwalk as jw


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        (",a,b,dead / a,1,3,0 / b,2,2,5", "data.skip_columns=none", COUNT_EDGES + " b>dead:5"),
        ("rating,A,B,D / A,0.9,0.1,0 / B,0.1,0.7,0.2", "", "A>A:9 A>B B>A B>B:7 B>D:2"),
        (",a,b / new,1,0 / a,1,3 / b,2,2", "", COUNT_EDGES + " new>a"),
        (",a,bb / a,1,3 / b,2,2", "data.skip_columns=none", "a>a a>bb:3 b>a b>bb"),
        (",from,1,2 / 0,1,1,3 / 1,2,2,2", "", "1>1 1>2:3 2>1 2>2"),
        ("from,1.0,2.0 / 1,1,3 / 2,2,2", "", "1>1 1>2:3 2>1 2>2"),
        ("1,2,3 / 0.5,0.5,0 / 0,0,1 / 1,0,0", "", "1>1 1>2 2>3 3>1"),
        (",a,b / a,1,3 / b,2,2 / Source: a survey,,", "", COUNT_EDGES),
    ],
)
def test_read_matrix_matches_columns_to_rows(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        (",a,b / a,1,NA / b,2,2", "data.missing=zero", "a>a b>a b>b"),
        (",a,b / a,NA,3 / b,2,2", "data.missing=zero", "a>b b>a b>b"),
        ("0.5,nan / 2,2", "data.missing=zero", "0>0 1>0 1>1"),
        ("from,to,count / a,b,1 / a,c,NA / b,c,2", "data.missing=zero", PATH_EDGES),
    ],
)
def test_read_network_requires_key_for_missing_entries(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


def test_read_matrix_matches_r_column_names_to_rows(write):
    chain = jw.read_network(write("r.csv", '"","polar.bear","X1"\n"polar bear",0,1\n"1",1,1\n'))
    assert get_probabilities(chain) == {("polar bear", "1"): 1, ("1", "polar bear"): 0.5, ("1", "1"): 0.5}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", ",a,b\na,TRUE,FALSE\nb,TRUE,TRUE\n", "'TRUE', not a number"),
        ("a.csv", ",a,b,c\na,0,1,1\nb,1,0,1\nc,1", "fewer than 4 cells"),
        ("a.csv", "0.1,0.2,0.7\n0.5,0.2,0.3", "data.format=matrix"),
    ],
    ids=format_case_id,
)
def test_read_matrix_rejects_invalid_or_ambiguous_table(write, name, content, message):
    assert_rejected(write(name, content), message)
