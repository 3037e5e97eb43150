from functools import partial

import pytest
from advice import PATH_EDGES, UNWEIGHTED_EDGES, WEIGHTED_EDGES, assert_edges, get_probabilities, read_rows

import jaxwalk as jw

WEATHER = "sun>rain rain>rain rain>sun"


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("state,lag(state),n / b,a,3 / c,a,1 / c,b,1", "", WEIGHTED_EDGES),
        ("state_t,state_t-1 / b,a / c,a / c,b", "", UNWEIGHTED_EDGES),
        ("rating_2021,rating_2020 / b,a / c,a / c,b", "", UNWEIGHTED_EDGES),
        ("id,friend,weight / a,b,3 / a,c,1 / b,c,1", "data.source=id data.target=friend", WEIGHTED_EDGES),
        ("row,col,data / 1,2,3 / 1,3,1 / 2,1,1 / 3,1,1", "", "1>2:3 1>3 2>1 3>1"),
        (",0,1 / 0,10,20 / 1,20,30 / 2,30,10", "", "10>20 20>30 30>10"),
        ("state,next / 1,2.0 / 2,1.0 / 2,3.0", "", "1>2 2>1 2>3"),
        ("to_state,from_state,prob / b,a,0.75 / c,a,0.25 / c,b,1", "", WEIGHTED_EDGES),
        ("state,prev_state / b,a / c,a / c,b", "", UNWEIGHTED_EDGES),
        ("nextPage,page / b,a / c,a / c,b", "", UNWEIGHTED_EDGES),
        ("user,state,next / u1,a,b / u2,a,c / u1,b,c", "", UNWEIGHTED_EDGES),
        ("child,parent / b,a / c,a / c,b", "", UNWEIGHTED_EDGES),
        ("user,one,other,n / u1,a,b,3 / u2,a,c,1 / u1,b,c,1", "data.source=one data.target=other", WEIGHTED_EDGES),
        ("0,a,b / 1,a,c / 2,b,c", "data.source=2 data.target=3", UNWEIGHTED_EDGES),
        ("a knows b / a likes c / b knows c", "data.source=1 data.target=3", UNWEIGHTED_EDGES),
        (
            "start_id,start_name,end_id,end_name,count / 1,a,2,b,3 / 1,a,3,c,1 / 2,b,3,c,1",
            "data.source=start_name data.target=end_name",
            WEIGHTED_EDGES,
        ),
        ("0,1,2 / 5,6,3 / 5,7,1 / 6,7,1 / 7,7,1", "data.header=true", "5>6:3 5>7 6>7 7>7"),
        ("# weight target source / 3 b a / 1 c a / 1 c b", "", WEIGHTED_EDGES),
        ("Source,Target,Type / a,b,Undirected / a,c,Directed", "", "a-b a>c"),
    ],
)
def test_find_endpoint_columns_selects_pair_or_requires_keys(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("destino,origen,count / b,a,3 / c,b,1", "data.source=origen data.target=destino", PATH_EDGES),
        ("nach,von / b,a / c,b", "data.source=von data.target=nach", PATH_EDGES),
        ("day,weather / 1,sun / 2,rain / 3,rain / 4,sun", "data.format=sequences", WEATHER),
        ("1,sun / 1,rain / 1,rain / 1,sun", "data.format=sequences", WEATHER),
        ("user,event / u1,a / u1,b / u2,b / u2,c", "data.format=sequences", PATH_EDGES),
        ("case,activity,start,end / x,a,1,2 / x,b,2,3 / x,c,3,4", "data.format=sequences", PATH_EDGES),
        (
            "case,activity,timestamp / x,a,2024-01-01 / x,b,2024-01-02 / x,c,2024-01-03",
            "data.format=sequences",
            PATH_EDGES,
        ),
        ("a,x / a,y / b,x", "data.format=edges", "a>x a>y b>x"),
        ("0.5,1.5 / 1.5,0.5 / 1.5,2.5", "data.format=edges", "0.5>1.5 1.5>0.5 1.5>2.5"),
    ],
)
def test_find_endpoint_columns_rejects_unknown_names_and_event_logs(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "options", "advice", "expected"),
    [
        ("destino,origen,count / b,a,3 / c,b,1", {"source": "origen"}, "", PATH_EDGES),
        ("destino,origen,count / b,a,3 / c,b,1", {"directed": False}, "", "a-b:3 b-c"),
    ],
)
def test_find_endpoint_columns_uses_position_if_key_fixes_direction(write, text, options, advice, expected):
    assert_edges(partial(read_rows, write, text, **options), advice, expected)


@pytest.mark.parametrize("names", [("state_lag1", "state_lag2"), ("lag0", "lag1")])
def test_find_endpoint_columns_rejects_numbered_lags(names, write):
    path = write("lags.csv", f"{','.join(names)},n\nb,a,1\nc,b,1\n")
    with pytest.raises(jw.InputError, match=r"data\.source and data\.target"):
        jw.read_network(path)
    assert get_probabilities(jw.read_network(path, source=names[1], target=names[0])).keys() == {("a", "b"), ("b", "c")}


def test_find_endpoint_columns_rejects_time_interval(write):
    path = write("spells.csv", "id,state,from,to\n1,well,2001,2003\n1,ill,2003,2005\n2,well,2001,2005\n")
    with pytest.raises(jw.InputError, match=r"data\.format=sequences"):
        jw.read_network(path)
    assert get_probabilities(jw.read_network(path, format="sequences", order="from")).keys() == {("well", "ill")}


def test_find_endpoint_columns_rejects_id_and_state_columns(write):
    with pytest.raises(jw.InputError, match=r"data\.format=sequences"):
        jw.read_network(write("log.csv", "id,state\n1,a\n1,b\n2,a\n"))


@pytest.mark.parametrize("text", ["polar bear seal / seal fish / sea lion squid", "polar bear seal / sea lion squid"])
def test_find_endpoint_columns_rejects_labels_containing_delimiter(write, text):
    with pytest.raises(jw.InputError, match="cannot identify the endpoints"):
        read_rows(write, text, format="edges", header=False)


def test_column_keys_accept_names_and_indices(write):
    chain = jw.read_network(write("a.csv", "x,y,z\n2,b,a\n6,c,a\n"), source="z", target="2", weight="x", directed=False)
    assert get_probabilities(chain) == {("a", "b"): 0.25, ("a", "c"): 0.75, ("b", "a"): 1, ("c", "a"): 1}


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("0,1 / 5,6 / 6,7 / 7,5", "data.header=true", "5>6 6>7 7>5"),
        ("0,1 / 1,2 / 2,3 / 3,1", "data.header=true", "1>2 2>3 3>1"),
        ("0,1 / 0,1 / 0,2 / 1,2", "data.header=true", "0>1 0>2 1>2"),
        ("0,1 / 1,2 / 2,3 / 3,0", "", "0>1 1>2 2>3 3>0"),
        ("0 1 / 1 2 / 2 3 / 3 4", "", "0>1 1>2 2>3 3>4"),
        ("n1,n2 / n3,n4 / n4,n3", "data.header=false", "n1>n2 n3>n4 n4>n3"),
        ("x,y", "data.header=false", "x>y"),
    ],
)
def test_detect_edge_header_requires_key_if_first_row_is_ambiguous(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize("header", ["follower,followed", "prev_state,state", "source,target,weight", "von,nach,n"])
def test_read_edge_list_rejects_header_without_rows(write, header):
    with pytest.raises(jw.InputError, match=r"no rows|data\.header"):
        read_rows(write, header)
    with pytest.raises(jw.InputError, match="no rows"):
        read_rows(write, header, header=True)
