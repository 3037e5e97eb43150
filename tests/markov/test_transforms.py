import numpy as np
from oracles import generate_weights

import jaxwalk as jw


def test_rewire_randomizes_edges_and_preserves_degrees_and_weights():
    weights = generate_weights(0, 200, 0.03)
    np.fill_diagonal(weights, 0)
    chain = jw.Chain.from_weights(weights)
    original, rewired = chain.matrix.toarray(), jw.rewire(chain, seed=1).matrix.toarray()
    np.testing.assert_array_equal((original > 0).sum(axis=0), (rewired > 0).sum(axis=0))
    np.testing.assert_allclose(np.sort(original, axis=1), np.sort(rewired, axis=1))
    assert not rewired.diagonal().any()
    assert ((original > 0) & (rewired > 0)).sum() < 0.1 * chain.edges
    np.testing.assert_array_equal(rewired, jw.rewire(chain, seed=1).matrix.toarray())


def test_lesion_removes_nested_edge_sets_for_one_seed():
    chain = jw.Chain.from_weights(generate_weights(0, 50))
    small_lesion, large_lesion = (jw.lesion(chain, fraction, seed=3) for fraction in (0.2, 0.5))
    assert small_lesion.edges == chain.edges - round(0.2 * chain.edges)
    assert not ((large_lesion.matrix.toarray() > 0) & (small_lesion.matrix.toarray() == 0)).any()
