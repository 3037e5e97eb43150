from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from advice import (
    PATH_EDGES,
    WEIGHTED_EDGES,
    assert_edges,
    call_with_advised_keys,
    get_probabilities,
    parse_edges,
    read_rows,
)

import jaxwalk as jw

EXPECTED = {("a", "b"): 0.5, ("a", "c"): 0.5, ("b", "a"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "id,state\n1,a\n1,b\n1,a\n2,a\n2,c\n",
        "1,a\n1,b\n1,a\n2,a\n2,c\n",
        "state;user_id\na;x\na;y\nb;x\nc;y\na;x\n",
        "session,page,time\nx,a,10\ny,c,4\nx,b,9\nx,a,2\ny,a,3\n",
        "patient,date,health_state,age\np,2021-03-01,a,9\np,2020-12-31,b,8\np,2020-01-05,a,7\nq,2020-01-01,a,5\nq,2020-01-02,c,5\n",
        "id,timestamp,event\nx,2024-01-01T10:00:00Z,a\nx,2024-01-01T10:00:00Z,b\nx,2024-01-01T11:00:00Z,a\n"
        "y,2024-01-01T09:00:00Z,a\ny,2024-01-01T09:01:00Z,c\n",
        "id,state\n1,a\n1,b\n1,a\n1,NA\n1,a\n1,c\n1,\n1,b\n",
        "day,weather\n1,a\n2,b\n3,a\n4,c\n",
        "state\na\nb\na\nc\n",
        'state\na\nb\na\n""\na\nc\n\nb\na\n',
        "id,quarter,rating\n1,2021Q1,a\n1,2020Q4,b\n1,2020Q3,a\n2,2021Q1,c\n2,2020Q1,a\n",
        ",id,state\n0,1,a\n1,1,b\n2,1,a\n3,2,a\n4,2,c\n",
    ],
)
def test_read_sequences_detects_long_layout_without_keys(text, write):
    assert get_probabilities(jw.read_network(write("log.csv", text), format="sequences")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ("user,session,page\nu,1,a\nu,1,b\nu,1,a\nv,2,a\nv,2,c\n", "data.sequence", {"sequence": "user+session"}),
        ("who,state\nu,a\nu,b\nu,a\nv,a\nv,c\n", "data.sequence", {"sequence": "who"}),
        ("id,mood,food\n1,a,x\n1,b,y\n1,a,x\n2,a,y\n2,c,y\n", "data.state", {"state": "mood"}),
        ("id,page,dwell_time\n1,a,30\n1,b,5\n1,a,9\n2,a,7\n2,c,1\n", "may not be the time", {"order": "none"}),
        (
            "id,as_of,state\n1,1/2/20,a\n1,1/3/20,b\n1,1/4/20,a\n2,1/2/20,a\n2,1/3/20,c\n",
            "may not be by 'as_of'",
            {"order": "none"},
        ),
        (
            "id,year,qtr,state\n1,20,Q3,a\n1,20,Q2,b\n1,20,Q1,a\n2,20,Q2,c\n2,20,Q1,a\n",
            "may not be by 'qtr'",
            {"order": "year+qtr"},
        ),
        ("user,visit,page\nu,1,a\nu,1,b\nu,1,a\nu,2,a\nu,2,c\n", "same 'visit'", {"sequence": "user+visit"}),
        ("id,date,page\n1,3,c\n1,2,a\n1,2,b\n1,1,a\n", "'date', which has tied", {"order": "date"}),
        ("id,state,mood\n1,TX,a\n1,TX,b\n1,TX,a\n2,CA,a\n2,CA,c\n", "never changes", {"state": "mood"}),
        ("id,state,nth\n1,b,2\n1,a,1\n1,a,3\n2,a,1\n2,c,2\n", "may not be by 'nth'", {"order": "nth"}),
        (
            "id,step,state,part\n1,1,a,x\n1,2,b,x\n1,3,a,x\n1,1,a,y\n1,2,c,y\n",
            r"data.sequence=a\+b",
            {"sequence": "id+part"},
        ),
        (
            "id,date,state\n1,1/2/20,a\n1,1/3/20,b\n1,1/4/20,a\n2,1/2/20,a\n2,1/3/20,c\n",
            "data.order=none",
            {"order": "none"},
        ),
    ],
)
def test_read_sequences_requires_keys_for_ambiguous_columns(text, message, options, write):
    path = write("log.csv", text)
    with pytest.raises(jw.InputError, match=message):
        jw.read_network(path, format="sequences")
    assert get_probabilities(jw.read_network(path, format="sequences", **options)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("user_id,path,status / 1,a,200 / 1,b,404 / 1,c,200", "data.state=path", PATH_EDGES),
        ("user_id,path,status / 1,a,ok / 1,b,error / 1,c,ok", "data.state=path", PATH_EDGES),
        ("user_id,page,browser / 1,a,x / 1,b,x / 2,b,y / 2,c,y", "", PATH_EDGES),
        ("id,t1,t2,t3 / 1,a,b,c", "", PATH_EDGES),
        (
            "id,sex,wave_1,wave_2,wave_10 / 1,f,a,b,c / 2,m,a,c, / 3,m,b,NA,a",
            "data.state=wave_1+wave_2+wave_10",
            "a>b a>c b>c",
        ),
        ("id,2019,2020,2021 / 1,1,2,3 / 2,1,2,2", "", "1>2 2>3 2>2"),
        ("id,t2,t1,t3 / 1,b,a,c", "data.state=t1+t2+t3", PATH_EDGES),
        ("id,jan,feb,mar / 1,a,b,c", "data.state=jan+feb+mar", PATH_EDGES),
        ("id,baseline,t1,t2 / 1,a,b,c / 2,b,c,", "data.state=baseline+t1+t2", PATH_EDGES),
        ("t1,t2,t3,count / a,b,c,3 / a,c,,1", "", WEIGHTED_EDGES),
        ("id,time,mood,x1,x2 / 1,1,a,5,5 / 1,2,b,5,5 / 1,3,c,5,5", "data.state=mood", PATH_EDGES),
        ("mood,x1,x2 / a,5,5 / b,5,5 / c,5,5", "data.state=mood", PATH_EDGES),
        ("id,path / 1,a > b > c", "", PATH_EDGES),
        ("id,path / 1,a->b / 2,b->c / 3,c", "", PATH_EDGES),
        ("a > b > c / b > c", "", PATH_EDGES),
        ("path,count / a > b > c,3 / a > c,1", "", WEIGHTED_EDGES),
        ("id,path / 1,a-b / 2,b-c", "data.separator=-", PATH_EDGES),
        ("user,path / 1,a > b / 1,b > c", "data.separator=>", PATH_EDGES),
    ],
)
def test_read_sequences_detects_state_columns_or_requires_keys(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text, format="sequences"), advice, expected)


def test_read_sequences_requires_keys_for_unknown_frequency_column(write):
    read = partial(read_rows, write, "path,visitors / a > b > c,3 / a > c,1", format="sequences")
    with pytest.raises(jw.InputError, match=r"data\.state"):
        read()
    assert_edges(partial(read, state="path"), "data.weight=visitors", WEIGHTED_EDGES)


def test_separator_none_keeps_arrows_in_labels(write):
    read = partial(read_rows, write, "user,page / 1,a > b / 1,a > c", format="sequences")
    assert get_probabilities(call_with_advised_keys(read, "data.separator=none")) == {("a > b", "a > c"): 1}


def test_read_sequences_accepts_wide_data_frame():
    frame = pd.DataFrame([["a", "b", "c"], ["b", "c", None]])
    assert get_probabilities(jw.read_network(frame, format="sequences")) == parse_edges(PATH_EDGES)


def get_typed_probabilities(chain):
    """Unlike `chain.labels`, `to_frame` keeps integer labels as integers."""
    return {pair: probability for pair, probability in chain.to_frame().stack().items() if probability}


@pytest.mark.parametrize("seed", range(10))
def test_read_sequences_is_invariant_to_row_and_column_order(seed, tmp_path):
    rng = np.random.default_rng(seed)
    sequences = [rng.choice([3, 20, 100, 7], rng.integers(1, 12)).tolist() for _ in range(15)]
    counts = Counter(pair for sequence in sequences for pair in pairwise(sequence))
    out_counts = Counter(source for source, _ in counts.elements())
    expected = {pair: count / out_counts[pair[0]] for pair, count in counts.items()}
    rows = [
        (f"p{index}", time, state) for index, sequence in enumerate(sequences) for time, state in enumerate(sequence)
    ]
    frame = pd.DataFrame(rows, columns=["id", "t", "state"]).sample(frac=1, random_state=seed)
    frame = frame[rng.permutation(frame.columns)]
    frame.to_csv(tmp_path / "log.csv", index=bool(seed % 2))

    assert get_typed_probabilities(jw.Chain.from_sequences(sequences)) == pytest.approx(expected)
    assert get_typed_probabilities(jw.read_network(frame, format="sequences")) == pytest.approx(expected)
    from_file = get_typed_probabilities(jw.read_network(tmp_path / "log.csv", format="sequences"))
    assert {tuple(map(int, pair)): probability for pair, probability in from_file.items()} == pytest.approx(expected)
