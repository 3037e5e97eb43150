from functools import partial

import numpy as np
import pandas as pd
import pytest
from advice import (
    COUNT_EDGES,
    WEIGHTED_EDGES,
    assert_edges,
    assert_rejected,
    call_with_advised_keys,
    format_case_id,
    get_probabilities,
    parse_edges,
    read_rows,
)

import jaxwalk as jw

DISEASE_MODEL = "well>well:9 well>sick sick>well:0.3 sick>dead:0.05 sick>sick:0.65"
RATINGS = "A>A:90 A>B:9 A>D B>A:5 B>B:85 B>D:10"


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        (",a,b / a,0.9,0.5 / b,0.1,0.5", "data.transpose=true", "a>a:9 a>b b>a b>b"),
        (",a,b / a,90,50 / b,10,50", "data.transpose=true", "a>a:9 a>b b>a b>b"),
        ("0.9 0.5 / 0.1 0.5", "data.transpose=true", "0>0:9 0>1 1>0 1>1"),
        (",a,b / a,0.9,0.5 / b,0.1,0.5", "data.transpose=false data.rows=rescale", "a>a:9 a>b:5 b>a b>b:5"),
        ("to,a,b / a,1,2 / b,3,2", "data.transpose=true", COUNT_EDGES),
    ],
)
def test_apply_transpose_requires_key_for_column_stochastic_matrix(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


def test_apply_transpose_requires_key_for_arrays_and_data_frames():
    by_column = np.array([[0.9, 0.5], [0.1, 0.5]])
    for source in (by_column, pd.DataFrame(by_column)):
        chain = call_with_advised_keys(partial(jw.read_network, source), "data.transpose=true")
        assert get_probabilities(chain) == parse_edges("0>0:9 0>1 1>0 1>1")


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("from,to,probability / well,sick,0.1 / sick,well,0.3 / sick,dead,0.05", "data.rows=stay", DISEASE_MODEL),
        ("from,to,p / well,sick,10% / sick,well,30% / sick,dead,5%", "data.rows=stay", DISEASE_MODEL),
        (",well,sick,dead / well,n/a,0.1,0 / sick,0.3,n/a,0.05 / dead,0,0,0", "data.rows=stay", DISEASE_MODEL),
        (",well,sick,dead / well,0.9,0.1,0 / sick,0.3,0,0.05 / dead,0,0,0", "data.rows=stay", DISEASE_MODEL),
        ("from,to,transition_prob / a,b,0.3 / a,c,0.1 / b,c,1", "data.rows=rescale", WEIGHTED_EDGES),
        ("from,to,prob / a,b,0.99 / b,a,1", "data.rows=stay", "a>b:99 a>a b>a"),
        ("from,to,prob / a,a,0.33 / a,b,0.33 / a,c,0.33", "", "a>a a>b a>c"),
        ("from,to,weight / a,b,0.3 / a,c,0.1 / b,c,0.2", "", WEIGHTED_EDGES),
        (",A,D / A,90.5,4.5 / D,0,100", "data.rows=stay", "A>A:95.5 A>D:4.5 D>D"),
        (",well,sick,dead / well,0,0.1,0 / sick,0.3,0,0.05 / dead,0,0,0", "data.rows=stay", DISEASE_MODEL),
        ("from,to,percent / well,sick,10 / sick,well,30 / sick,dead,5", "data.rows=stay", DISEASE_MODEL),
        (
            ",a,b,c,d / a,0.9,0.04,0.03,0.01 / b,0,1,0,0 / c,0,0,1,0 / d,0,0,0,1",
            "data.rows=stay",
            "a>a:92 a>b:4 a>c:3 a>d b>b c>c d>d",
        ),
        (",a,b / a,0.9,0.08 / b,0.5,0.48", "data.rows=stay", "a>a:92 a>b:8 b>a b>b"),
        (",a,b / a,0.60,0.39 / b,0.5,0.5", "data.rows=stay", "a>a:61 a>b:39 b>a b>b"),
        (",a,b / a,90,8 / b,50,50", "data.rows=stay_percent", "a>a:92 a>b:8 b>a b>b"),
        ("from,to,percent / a,b,0.5 / b,a,1.5", "data.rows=stay", "a>a:199 a>b b>a:3 b>b:197"),
    ],
)
def test_validate_row_sums_requires_key_for_incomplete_probabilities(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "options", "advice", "expected"),
    [
        ("from,to,prob / a,a,0.33 / a,b,0.33 / a,c,0.33", {"rows": "stay"}, "", "a>a:34 a>b:33 a>c:33"),
        (",a,b / a,90.5,4.5 / b,0,100", {"rows": "stay"}, "", "a>a:95.5 a>b:4.5 b>b"),
        (",a,b / a,1,3 / b,2,2", {"rows": "stay"}, "data.rows=rescale", COUNT_EDGES),
        ("from,to,count / a,b,90 / a,c,10 / b,c,5", {"rows": "stay"}, "data.rows=rescale", "a>b:9 a>c b>c"),
        (",a,b / a,0,10 / b,30,0", {"rows": "stay"}, "data.rows=stay_percent", "a>a:9 a>b b>a:3 b>b:7"),
    ],
)
def test_rows_stay_completes_probabilities_and_rejects_counts(write, text, options, advice, expected):
    assert_edges(partial(read_rows, write, text, **options), advice, expected)


@pytest.mark.parametrize("rows", [(".88,.13", ".5,.5"), ("63,38", "50,50")])
def test_validate_row_sums_accepts_round_half_up_error(rows, write):
    chain, first = jw.read_network(write("p.csv", ",a,b\na,{}\nb,{}\n".format(*rows))), float(rows[0].split(",")[0])
    assert chain.matrix[0, 0] == pytest.approx(first / 1.01 / (100 if first > 1 else 1))


def test_validate_row_sums_suggests_only_rescale_for_sum_above_one(write):
    path = write("p.csv", ",a,b\na,.65,.38\nb,.5,.5\n")
    for rows in (None, "stay"):
        with pytest.raises(jw.InputError, match=r"; set data\.rows=rescale"):
            jw.read_network(path, rows=rows)
    assert jw.read_network(path, rows="rescale").matrix[0, 0] == pytest.approx(0.65 / 1.03)


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("from,a,b,All / a,1,3,4 / b,2,2,4 / All,3,5,8", "", COUNT_EDGES),
        ("Count,Column Labels / Row Labels,a,b,Grand Total / a,1,3,4 / b,2,2,4 / Grand Total,3,5,8", "", COUNT_EDGES),
        (",a,b,Total / a,1,3,4 / b,2,2,4", "", COUNT_EDGES),
        (",a,b / a,1,3 / b,2,2 / Sum,3,5", "", COUNT_EDGES),
        (",a,b,Summe / a,1,3,4 / b,2,2,4 / Summe,3,5,8", "data.margins=true", COUNT_EDGES),
        (",a,b,All / a,1,3,2 / b,2,2,2 / All,1.5,2.5,2", "data.margins=true", COUNT_EDGES),
        (",a,all / a,1,3 / all,2,2", "data.margins=false", COUNT_EDGES.replace("b", "all")),
        ("from,to,n / a,a,1 / a,b,3 / a,All,4 / b,a,2 / b,b,2 / b,All,4", "", COUNT_EDGES),
        (",a,b,N / a,1,3,4 / b,2,2,4", "data.margins=true", COUNT_EDGES),
        ("from,to,count / a,b,1 / b,a,2 / a,a,3 / Total,Total,6", "", "a>b a>a:3 b>a"),
        ("from,to,count / a,b,1 / b,a,2 / a,a,3 / Total,,6", "", "a>b a>a:3 b>a"),
        ("from,to,count / Total,Total,6 / a,b,1 / b,a,2 / a,a,3", "", "a>b a>a:3 b>a"),
        ("from,to,count / a,b,1 / b,a,2 / a,a,3 / Summe,Summe,6", "data.margins=true", "a>b a>a:3 b>a"),
        ("from,to,count / a,b,1 / b,a,2 / a,a,3 / Mean,Mean,2", "data.margins=true", "a>b a>a:3 b>a"),
        ("from,to,count / a,all,1 / all,b,2 / b,c,3 / c,a,1", "", "a>all all>b b>c c>a"),
        (",All,a,b / All,2,1.5,2.5 / a,2,1,3 / b,2,2,2", "data.margins=true", COUNT_EDGES),
    ],
)
def test_drop_margins_removes_totals_or_requires_key(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "options", "advice", "expected"),
    [
        ("from,to,count / a,b,3 / a,c,1 / b,c,1", {"margins": True}, "data.margins=false", WEIGHTED_EDGES),
        (",a,b / a,1,3 / b,2,2", {"margins": True}, "data.margins=false", COUNT_EDGES),
    ],
)
def test_drop_margins_rejects_margins_true_without_totals(write, text, options, advice, expected):
    assert_edges(partial(read_rows, write, text, **options), advice, expected)


def test_drop_margins_accepts_unlabelled_matrix():
    chain = jw.read_network(np.array([[9, 1, 10], [5, 5, 10], [14, 6, 20]]), margins=True)
    np.testing.assert_allclose(chain.matrix.toarray(), [[0.9, 0.1], [0.5, 0.5]])


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("Rating,Issuers,A,B,D / A,60,90,9,1 / B,45,5,85,10", "data.skip_columns=Issuers", RATINGS),
        ("Rating,A,B,D,Issuers / A,90,9,1,3 / B,5,85,10,2", "data.skip_columns=Issuers", RATINGS),
        ("Rating,A,B,D / A,90,9,1 / B,5,85,10", "", RATINGS),
        ("Rating,A,B,D,Total / A,90,9,1,100 / B,5,85,10,100", "", RATINGS),
        (",beds,a,b,staff / a,2,1,3,1 / b,3,2,2,4", "data.skip_columns=beds+staff", COUNT_EDGES),
    ],
)
def test_validate_rowless_columns_requires_key_unless_stochastic(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "options", "advice", "expected"),
    [
        (
            "Rating,Issuers,A,B,D / A,60,90,9,1 / B,45,5,85,10",
            {"format": "matrix"},
            "data.skip_columns=Issuers",
            RATINGS,
        ),
        (",a,b,dead / a,1,3,0 / b,2,2,5", {"format": "matrix"}, "", COUNT_EDGES + " b>dead:5"),
    ],
)
def test_format_matrix_keeps_rowless_column_unless_stochastic_without_it(write, text, options, advice, expected):
    assert_edges(partial(read_rows, write, text, **options), advice, expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", ",a,Total\na,1,1\nTotal,1,1\n", "totals"),
        ("a.csv", ",a,b,year\na,1,3,2020\nb,2,2,2021\n", "no row for 'year'"),
        ("a.csv", ",well,sick\nhealthy,1,3\nsick,2,2\n", "no row for 'well'"),
        ("a.csv", "name,height,ann,bob\nann,170,0,1\nbob,181,1,0\n", "no row for 'height'"),
        ("a.csv", ",a,b,size\na,0.5,0.5,0.3\nb,0.1,0.9,0.2\n", "no row for 'size'"),
    ],
    ids=format_case_id,
)
def test_sum_checks_reject_ambiguous_column(write, name, content, message):
    assert_rejected(write(name, content), message)
