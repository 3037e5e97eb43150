import numpy as np
import pandas as pd
import pytest
from advice import COUNT_EDGES, get_probabilities, parse_edges, read_rows

import jaxwalk as jw


@pytest.mark.parametrize("labels", ["a\nb\n", "a,b\n", "word\na\nb\n", "a,10,1.0\nb,20,1.3\n", "n,Word\n1,a\n2,b\n"])
def test_labels_option_reads_labels_from_file(write, labels):
    chain = jw.read_network(write("similarity.csv", "1,3\n2,2\n"), labels=write("words.csv", labels))
    assert get_probabilities(chain) == parse_edges(COUNT_EDGES)


@pytest.mark.parametrize("labels", ["species\na\nb\n", "0\na\nb\n", '"x"\n"a"\n"b"\n', ",0\n0,a\n1,b\n"])
def test_labels_option_skips_unknown_header(write, labels):
    assert get_probabilities(read_rows(write, "1,3 / 2,2", labels=write("labels.csv", labels))) == parse_edges(
        COUNT_EDGES
    )


def test_labels_option_rejects_wrong_count_and_labelled_matrix(write):
    with pytest.raises(jw.InputError, match=r"3 labels.* has 2 states"):
        jw.read_network(np.eye(2), labels=["a", "b", "c"])
    with pytest.raises(jw.InputError, match="no labels of its own"):
        jw.read_network(write("a.csv", ",x,y\nx,1,1\ny,1,1\n"), labels=["a", "b"])


def test_read_network_rejects_format_edges_for_array():
    edges = np.array([(0, 1, 5), (1, 2, 1), (2, 0, 1)])
    with pytest.raises(jw.InputError, match=r"data\.format has no effect.*DataFrame"):
        jw.read_network(edges, format="edges")
    assert jw.read_network(pd.DataFrame(edges, columns=["source", "target", "weight"]), format="edges").edges == 3
