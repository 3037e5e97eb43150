import numpy as np

import jaxwalk as jw


def test_nearest_neighbours_weights_edges_by_cosine_similarity():
    angles = np.radians([0, 10, 30, 180])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) * [[1], [5], [2], [1]]
    chain = jw.nearest_neighbours(vectors, list("abcd"), neighbours=2)
    similarities = np.cos(angles[1:3])
    np.testing.assert_allclose(chain.matrix.toarray()[0], [0, *similarities / similarities.sum(), 0])
    assert chain.dead_ends.tolist() == [3]
