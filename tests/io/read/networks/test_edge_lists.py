from functools import partial

import pandas as pd
import pytest
from advice import PATH_EDGES, UNWEIGHTED_EDGES, WEIGHTED_EDGES, assert_edges, get_probabilities, parse_edges, read_rows

import jaxwalk as jw


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("from,to,0 / a,b,3 / a,c,1 / b,c,1", "", WEIGHTED_EDGES),
        ("SUID,source,target / 78,a,b / 4000,a,c / 9,b,c", "", UNWEIGHTED_EDGES),
        ("source,target,timestamp / a,b,5 / a,c,7 / b,c,9", "", UNWEIGHTED_EDGES),
        ("source,target,trip_id / a,b,5 / a,c,7 / b,c,9", "", UNWEIGHTED_EDGES),
        ("edge,node_1,node_2 / 1,a,b / 2,a,c / 3,b,c", "data.weight=none", UNWEIGHTED_EDGES),
        ("source,target,distance / a,b,5 / a,c,7 / b,c,9", "data.weight=none", UNWEIGHTED_EDGES),
        ("a b 1199999999 / a c 1299999999 / b c 1399999999", "data.weight=none", UNWEIGHTED_EDGES),
        (
            "source,target,correlation,p / a,b,0.6,0.01 / a,c,0.2,0.4 / b,c,0.1,0.9",
            "data.weight=correlation",
            WEIGHTED_EDGES,
        ),
        ("source,target,r1 / a,b,3 / a,c,1 / b,c,1", "", WEIGHTED_EDGES),
        ("from,to,probability,count / a,b,0.75,3 / a,c,0.25,1 / b,c,1,8", "", WEIGHTED_EDGES),
        ("from,to,strength,count / a,b,1,3 / a,c,1,1 / b,c,1,8", "data.weight=count", WEIGHTED_EDGES),
        ("from;to;count / a;b;1.200 / a;c;400 / b;c;1", "data.decimal=comma", WEIGHTED_EDGES),
        ("from;to;count / a;b;1.200.000 / a;c;400.000 / b;c;1", "", WEIGHTED_EDGES),
        (";a;b;c / a;0;1.200;400 / b;0;0;1 / c;0;0;0", "data.decimal=comma", WEIGHTED_EDGES),
        ("from,to,weight / a,b,3.375 / a,c,1.125 / b,c,2", "", WEIGHTED_EDGES),
    ],
)
def test_read_edge_list_selects_weight_or_requires_key(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("from,to,rate / a,b,3 / a,c,1 / b,c,1", "data.weight=rate", WEIGHTED_EDGES),
        ("from,to,rate / a,b,2 / b,c,2", "data.weight=rate", PATH_EDGES),
        ("from,to,transition_rate / a,b,2 / b,c,2", "data.weight=transition_rate", PATH_EDGES),
        ("a b {'rate': 2} / b c {'rate': 2}", "data.weight=rate", PATH_EDGES),
    ],
)
def test_read_edge_list_requires_weight_key_for_rates(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


def test_solve_requires_weight_key_for_rates(write):
    data = {"network": write("rates.csv", "from,to,rate\na,b,2\nb,c,2\n"), "cue": "a", "targets": ["c"]}
    with pytest.raises(jw.InputError, match=r"data\.format=rates for continuous time, or data\.weight=rate"):
        jw.solve(data)
    assert jw.solve(data | {"weight": "rate"}).targets["mean_first_passage"].tolist() == pytest.approx([2])


def test_read_edge_list_rejects_weight_column_of_missing_values(write):
    with pytest.raises(jw.InputError, match="no number for its weight"):
        read_rows(write, "from,to,n / a,b,NA / b,c,NA")


def test_read_edge_list_accepts_data_frame_without_known_column_names():
    assert get_probabilities(
        jw.read_network(pd.DataFrame([("a", "b", 3), ("a", "c", 1), ("b", "c", 1)]))
    ) == parse_edges(WEIGHTED_EDGES)
    ring = jw.read_network(pd.DataFrame({"x": [3, 1, 2], "y": [2, 3, 1]}), source=2, target=1)
    assert jw.mean_first_passage(ring, 1, [2]) == [1]
