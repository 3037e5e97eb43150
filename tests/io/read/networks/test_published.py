from functools import partial

import pytest
from advice import WEIGHTED_EDGES, assert_edges, assert_rejected, format_case_id, get_probabilities, read_rows

import jaxwalk as jw


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("a b {'weight': 3, 'color': 'red'} / a c {'color': 'blue, dark'} / b c {}", "", WEIGHTED_EDGES),
        ("a b {'weight': np.float64(3.0)} / a c {'weight': np.int64(1)} / b c {'weight': 1e-05}", "", WEIGHTED_EDGES),
        ("a,b,{'count': 3, 'year': 2020} / a,c,{'count': 1, 'year': 2021} / b,c,{'count': 1}", "", WEIGHTED_EDGES),
    ],
)
def test_read_networkx_edge_list_parses_attribute_dicts(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("% sym unweighted / 1 2 / 2 3", "", "1-2 2-3"),
        ("% bip unweighted / % 3 2 2 / 1 1 / 1 2 / 2 1", "", "L1-R1 L1-R2 L2-R1"),
        ("% asym positive / 1 2 3 1100000000 / 1 3 1 1100000001 / 2 3 1 1100000002 / 2 3 1 9", "", "1>2:3 1>3 2>3"),
        ("% sym posweighted / %c / 1\t2 3  / 2\t3 1 ", "", "1-2:3 2-3"),
        ("subj,item1,item2,edge, / A1,a,b,1, / A1,a,c,0, / A1,b,c,1,", "", "a-b b-c"),
        ("subj,item1,item2,edge, / A1,a,b,1, / A2,a,b,1, / A2,b,c,1,", "data.weight=edge", "a-b:2 b-c"),
    ],
)
def test_konect_and_snafu_readers_apply_declared_layout(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


def test_read_small_world_keeps_quotes_and_drops_non_cue_responses(write):
    rows = [
        'a\t"b\t3\t9\t0.3',
        "a\tb\t1\t9\t0.1",
        "a\trare\t5\t9\t0.5",
        '"b\ta\t2\t9\t0.2',
        'b\t"a"\t1\t9\t0.1',
        "b\tNA\t1\t9\t0.1",
        "NA\ta\t1\t9\t0.1",
    ]
    chain = jw.read_network(write("strength.csv", "\n".join(["cue\tresponse\tR123\tN\tR123.Strength", *rows])))
    assert get_probabilities(chain) == {
        ("a", '"b'): 0.75,
        ("a", "b"): 0.25,
        ('"b', "a"): 1,
        ("b", "NA"): 1,
        ("NA", "a"): 1,
    }


def test_read_snet_ignores_direction_and_duplicates(write):
    chain = jw.read_network(write("a.snet", "a,b\nb,a\na,b\na,c\n"))
    assert get_probabilities(chain) == {("a", "b"): 0.5, ("a", "c"): 0.5, ("b", "a"): 1, ("c", "a"): 1}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "# Nodes: 3 Edges: 5\n0\t1\n1\t2\n", "truncated"),
        ("a.txt", "<HTML>\nCUE, TARGET, NORMED?, #G, #P\nA, A, YES, 9, 1\n", "truncated"),
        ("out.x", "% sym unweighted\n% 3 3 3\n1 2\n", "truncated"),
    ],
    ids=format_case_id,
)
def test_published_readers_reject_truncated_file(write, name, content, message):
    assert_rejected(write(name, content), message)


def test_read_usf_matches_reference_counts(usf, reference):
    found = usf.chain.states, usf.chain.edges, len(usf.targets), len(usf.scheme.categories)
    assert found == tuple(reference["network"][key] for key in ("states", "edges", "targets", "categories"))
