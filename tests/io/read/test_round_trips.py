"""Random data written by pandas, NetworkX and SciPy is read back unchanged. Extra columns may require keys."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from advice import get_probabilities, retry_with_named_keys
from scipy import sparse

import jaxwalk as jw
from jaxwalk.io.read.lists.people import read_fluency_lists
from jaxwalk.io.read.options import ListReadOptions, ReadOptions

SEEDS = range(12)
WORDS = np.array(["dog", "cat", "NA", "007", "café", "犬", "lion", "x1", "true", "Emu", "ox", "yak"])
ENDPOINT_NAMES = [
    ("source", "target"),
    ("From", "To"),
    ("prev_state", "state"),
    ("node_1", "node_2"),
    ("page", "next_page"),
]


def generate_edges(rng):
    """Return a cycle plus random edges, so that every state has incoming and outgoing edges."""
    count = rng.integers(5, len(WORDS) + 1)
    labels = rng.permutation(WORDS if rng.random() < 0.6 else np.arange(1, 40).astype(str))[:count]
    is_edge = (rng.random((count, count)) < 0.3) | np.roll(np.eye(count, dtype=bool), 1, axis=1)
    sources, targets = np.nonzero(is_edge)
    weights = rng.integers(1, 90, len(sources)) if rng.random() < 0.5 else rng.uniform(0.1, 9, len(sources))
    return pd.DataFrame({"source": labels[sources], "target": labels[targets], "weight": weights})


def compute_expected_probabilities(frame):
    probabilities = frame["weight"] / frame.groupby("source")["weight"].transform("sum")
    return pytest.approx(dict(zip(zip(frame["source"], frame["target"], strict=True), probabilities, strict=True)))


def generate_extra_columns(rng, row_count):
    columns = {
        "id": rng.permutation(row_count),
        "SUID": rng.integers(10**4, size=row_count),
        "year": rng.integers(1990, 2030, row_count),
        "timestamp": rng.integers(10**9, 2 * 10**9, row_count),
        "length": rng.random(row_count),
        "comment": rng.choice(["seen", "not seen, yet", ""], row_count),
        "colour": rng.choice(["red", "blue"], row_count),
    }
    return {name: columns[name] for name in rng.choice(list(columns), rng.integers(1, 4), replace=False)}


def save_in_random_format(frame, rng, directory, index):
    kind = rng.choice(["csv", "tsv", "european", "xlsx", "parquet", "frame"])
    path = directory / f"table.{'csv' if kind == 'european' else kind}"
    if kind == "frame":
        return frame
    if kind == "xlsx":
        frame.to_excel(path, index=index)
    elif kind == "parquet":
        frame.to_parquet(path, index=index)
    else:
        dialect = {"csv": {}, "tsv": {"sep": "\t"}, "european": {"sep": ";", "decimal": ","}}[kind]
        frame.to_csv(path, index=index, **dialect)
    return path


def shuffle_columns(frame, rng):
    return frame.iloc[:, rng.permutation(frame.shape[1])]


def read_edges(source, key_values):
    return get_probabilities(retry_with_named_keys(partial(jw.read_network, source), key_values))


@pytest.mark.parametrize("has_extra_columns", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_edge_table_round_trip_preserves_probabilities(tmp_path, has_extra_columns, is_weighted):
    for rng in map(np.random.default_rng, SEEDS):
        frame = generate_edges(rng)
        expected = compute_expected_probabilities(frame if is_weighted else frame.assign(weight=1))
        names = [*ENDPOINT_NAMES[rng.integers(len(ENDPOINT_NAMES))], str(rng.choice(["weight", "count", "n", "value"]))]
        frame = frame.set_axis(names, axis=1).iloc[:, : 2 + is_weighted]
        frame = shuffle_columns(
            frame.assign(**generate_extra_columns(rng, len(frame))) if has_extra_columns else frame, rng
        )
        source = save_in_random_format(frame, rng, tmp_path, index=rng.random() < 0.5)
        key_values = {
            "data.source": names[0],
            "data.target": names[1],
            "data.weight": names[2] if is_weighted else "none",
        }
        assert read_edges(source, key_values | {"data.header": "true"} if has_extra_columns else {}) == expected


@pytest.mark.parametrize("has_extra_columns", [False, True])
@pytest.mark.parametrize("kind", ["weights", "probabilities", "margins", "absorbing"])
@pytest.mark.slow
def test_matrix_round_trip_preserves_probabilities(tmp_path, has_extra_columns, kind):
    for rng in map(np.random.default_rng, SEEDS):
        frame = generate_edges(rng)
        if kind == "absorbing":
            frame = pd.concat([frame, frame.assign(target=frame["source"])]).groupby(["source", "target"]).sum()
            frame = np.ceil(frame).reset_index()
            frame = frame[frame["source"] != frame["target"].iloc[0]]
        table = frame.pivot_table("weight", "source", "target", aggfunc="sum", margins=kind == "margins")
        table = table.div(table.sum(axis=1), axis=0) if kind == "probabilities" else table
        table = table.fillna(0) if rng.random() < 0.5 else table
        extra_columns = generate_extra_columns(rng, len(table)) if has_extra_columns else {}
        table = shuffle_columns(table.assign(**extra_columns), rng)
        table = table.rename_axis(index=None, columns=None) if rng.random() < 0.5 else table
        source = save_in_random_format(table, rng, tmp_path, index=True)
        key_values = (
            {"data.skip_columns": "+".join(extra_columns) or "none"} if has_extra_columns or kind == "absorbing" else {}
        )
        key_values |= {"data.margins": "true"} if has_extra_columns and kind == "margins" else {}
        assert read_edges(source, key_values) == compute_expected_probabilities(frame)


GRAPH_WRITERS = {
    "txt": nx.write_edgelist,
    "edges": nx.write_weighted_edgelist,
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
}


@pytest.mark.filterwarnings("ignore:Edge attribute")
@pytest.mark.parametrize("has_extra_columns", [False, True])
@pytest.mark.parametrize("suffix", GRAPH_WRITERS)
@pytest.mark.slow
def test_networkx_round_trip_preserves_probabilities(tmp_path, has_extra_columns, suffix):
    for rng in map(np.random.default_rng, SEEDS):
        frame = generate_edges(rng)
        frame = (
            frame.assign(**generate_extra_columns(rng, len(frame))).drop(columns="id", errors="ignore")
            if has_extra_columns
            else frame
        )
        # An edge list does not declare its direction.
        is_directed = suffix in ("txt", "edges") or rng.random() < 0.5
        graph = nx.DiGraph() if is_directed else nx.Graph()
        graph.add_edges_from((row.pop("source"), row.pop("target"), row) for row in frame.to_dict("records"))
        GRAPH_WRITERS[suffix](graph, path := tmp_path / f"graph.{suffix}")
        expected = compute_expected_probabilities(nx.to_pandas_edgelist(graph.to_directed()))
        assert read_edges(path, {"data.weight": "weight"} if has_extra_columns else {}) == expected


@pytest.mark.parametrize("convert", [sparse.coo_array, np.asarray])
def test_matrix_market_round_trip_preserves_probabilities(tmp_path, convert):
    for rng in map(np.random.default_rng, SEEDS):
        weights = generate_edges(rng).pivot(index="source", columns="target", values="weight").fillna(0).to_numpy()
        weights = weights + weights.T if rng.random() < 0.5 else weights
        scipy.io.mmwrite(tmp_path / "a.mtx", convert(weights))
        actual = jw.read_network(tmp_path / "a.mtx").matrix.toarray()
        np.testing.assert_allclose(actual, weights / weights.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("has_extra_columns", [False, True])
@pytest.mark.parametrize("is_ordered", [False, True])
@pytest.mark.slow
def test_fluency_list_round_trip_preserves_items_and_times(tmp_path, has_extra_columns, is_ordered):
    for rng in map(np.random.default_rng, SEEDS):
        lists = {
            (f"p{person}", str(visit)): [
                (word, rng.integers(1, 900)) for word in rng.choice(WORDS[3:], rng.integers(2, 9))
            ]
            for person in range(rng.integers(2, 6))
            for visit in (1, 2)
        }
        rows = [(*key, position, *item) for key, items in lists.items() for position, item in enumerate(items, 1)]
        frame = pd.DataFrame(rows, columns=["subject", "visit", "position", "word", "irt"])
        frame = frame.drop(columns="position") if is_ordered else frame.sample(frac=1, random_state=rng)
        frame = shuffle_columns(
            frame.assign(**generate_extra_columns(rng, len(frame))) if has_extra_columns else frame, rng
        )
        source = save_in_random_format(frame, rng, tmp_path, index=rng.random() < 0.5)

        def read_lists(source=source, **keys):
            people, _ = read_fluency_lists(source, ReadOptions(), ListReadOptions(**keys), None)
            return {
                (person, visit): list(people.items[people.items["row"] == row][["word", "irt"]].itertuples(False, None))
                for row, (person, visit, _) in people.lists.iterrows()
            }

        key_values = {"columns.id": "subject", "columns.trial": "visit", "columns.item": "word", "columns.time": "irt"}
        key_values |= {
            "columns.position": "none" if is_ordered else "position",
            "columns.group": "none",
            "times": "intervals",
        }
        assert retry_with_named_keys(read_lists, key_values if has_extra_columns else {}) == lists
