from functools import partial

import pytest
from advice import assert_edges, assert_rejected, format_case_id, get_probabilities, parse_edges, read_rows

import jaxwalk as jw

PAJEK = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcs\n1 2 3\n1 3 1\n'
PARTITION = "*Partition groups\n*Vertices 3\n1\n1\n2\n"
FILES = {
    "title.net": 'The 12" records\n' + PAJEK,
    "title.txt": "My network\n" + PAJEK,
    "partition_first.paj": PARTITION + "*Network one\n" + PAJEK,
    "partition_last.paj": "*Network one\n" + PAJEK + PARTITION + "*Vector size\n*Vertices 3\n0.5\n1\n2\n",
}


@pytest.mark.parametrize("name", FILES)
def test_read_pajek_skips_titles_and_vertex_data(write, name):
    assert get_probabilities(jw.read_network(write(name, FILES[name]))) == parse_edges("a>b:3 a>c")


def test_read_pajek_applies_direction_of_each_section(write):
    text = '*Vertices 3\n1 "a b" 0.1 0.2\n2 c\n*Arcs\n1 2 3 c Red\n*Edges\n1 3\n*Arcslist\n2 1 3\n'
    assert get_probabilities(jw.read_network(write("a.net", text))) == {
        ("a b", "c"): 0.75,
        ("a b", "3"): 0.25,
        ("3", "a b"): 1,
        ("c", "a b"): 0.5,
        ("c", "3"): 0.5,
    }


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("*Vertices 4 2 / 1 a / 2 b / 3 x / 4 y / *Matrix / 1 3 / 0 1", "", "a-x a-y:3 b-y"),
    ],
)
def test_read_pajek_reads_two_mode_matrix_as_undirected(write, text, advice, expected):
    assert_edges(partial(read_rows, write, text), advice, expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.net", "*Vertices 1\n1 polar bear\n*Arcs\n1 1\n", "needs quotes"),
        ("a.net", "*Vertices 2\n*Arcs\n1 3\n", "line 3.*no vertex 3"),
        ("a.paj", PAJEK + PARTITION + "*Network two\n" + PAJEK, "more than one network"),
        ("a.paj", PAJEK + PARTITION + PAJEK, "more than one network"),
    ],
    ids=format_case_id,
)
def test_read_pajek_rejects_invalid_file(write, name, content, message):
    assert_rejected(write(name, content), message)
