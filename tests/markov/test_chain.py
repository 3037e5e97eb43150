import pickle

import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxwalk as jw

MATRIX = np.array([[0.5, 0.5], [0.25, 0.75]])


@pytest.mark.parametrize(
    "convert",
    [np.array, np.ndarray.tolist, jnp.array, sparse.csr_array, sparse.coo_matrix, sparse.lil_array, pd.DataFrame],
)
def test_chain_accepts_each_matrix_type(convert):
    np.testing.assert_array_equal(jw.Chain(convert(MATRIX)).matrix.toarray(), MATRIX)


def test_chain_renormalizes_rounded_rows():
    np.testing.assert_allclose(jw.Chain(np.full((3, 3), 0.33333, np.float32)).matrix.sum(axis=1), 1, rtol=1e-15)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0], [0.3, 0.4]], "row 'b' sums to 0.7"),
        ([[1, 0], [1.5, -0.5]], "row 'b' has -0.5"),
        ([[np.nan, 1], [0, 1]], "row 'a' has nan"),
        ([[np.inf, 1], [0, 1]], "row 'a' has inf"),
        ([[1, 0, 0], [1, 0, 0]], "square"),
        (MATRIX.T, "transpose"),
        ([["x", 1], [0, 1]], "numbers"),
        (MATRIX * 1j, "complex"),
    ],
)
def test_chain_rejects_invalid_matrix(matrix, message):
    with pytest.raises(jw.InputError, match=message):
        jw.Chain(matrix, ["a", "b"])


def test_chain_rejects_state_count_above_limit():
    with pytest.raises(jw.InputError, match="exceeds the limit"):
        jw.Chain(sparse.coo_array((10**9, 10**9)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_chain_clips_only_negative_rounding_errors(dtype):
    remainder = dtype(1) - dtype(0.6) - dtype(0.4) if dtype == np.float32 else 1 - 0.9 - 0.1
    assert remainder < 0
    assert jw.Chain(np.array([[remainder, 0.9, 0.1], [1, 0, 0], [1, 0, 0]], dtype)).edges == 4
    for weights in ([[-1e-5, 1], [1, 0]], [[-1e-20, 1e-19], [1, 0]]):
        with pytest.raises(jw.InputError, match="not negative"):
            jw.Chain.from_weights(np.array(weights, dtype))


def test_from_weights_preserves_graph_directions_and_weights():
    graph = nx.Graph([("a", "b", {"weight": 3}), ("a", "c")])
    np.testing.assert_allclose(jw.Chain.from_weights(graph).matrix.toarray(), [[0, 0.75, 0.25], [1, 0, 0], [1, 0, 0]])
    assert jw.Chain.from_weights(nx.DiGraph([("a", "b")])).dead_ends.tolist() == [1]


def test_from_weights_merges_duplicates_and_drops_zeros_without_mutating_input():
    matrix = sparse.csr_array(([1.0, 0.0, 1.0, 1.0, 2.0], [2, 1, 0, 2, 1], [0, 4, 5, 5]), shape=(3, 3))
    original = matrix.data.copy(), matrix.indices.copy()
    chain = jw.Chain.from_weights(matrix)
    np.testing.assert_allclose(chain.matrix.toarray()[0], [1 / 3, 0, 2 / 3])
    np.testing.assert_allclose(chain.uniform.matrix.toarray()[0], [0.5, 0, 0.5])
    np.testing.assert_array_equal((matrix.data, matrix.indices), original)


def test_from_weights_normalizes_extreme_weights_without_overflow():
    np.testing.assert_allclose(jw.Chain.from_weights([[1e308, 1e308], [1e-320, 0]]).matrix.data, [0.5, 0.5, 1])


def test_with_weights_preserves_labels_and_rejects_shape_mismatch():
    chain = jw.Chain(MATRIX, ["a", "b"])
    assert chain.with_weights(np.eye(2)).labels == ("a", "b")
    with pytest.raises(jw.InputError, match=r"shape \(3, 3\).*shape \(2, 2\)"):
        chain.with_weights(np.eye(3))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("index", [(0, 0), (1, 0)], ids=["stored entry", "implicit zero"])
def test_matrix_is_read_only_after_unpickling(index):
    chain = pickle.loads(pickle.dumps(jw.Chain([[0.5, 0.5], [0, 1]])))
    with pytest.raises(ValueError, match="read-only"):
        chain.matrix[index] = 0.25
    with pytest.raises(AttributeError):
        chain.matrix = np.eye(2)
    chain.matrix.data = np.zeros(3)
    chain.matrix.copy()[index] = 0.25
    assert chain.matrix.toarray().tolist() == [[0.5, 0.5], [0, 1]]
