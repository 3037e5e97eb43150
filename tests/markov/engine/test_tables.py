import numpy as np
from kernel_cases import build_chain

import jaxwalk as jw
from jaxwalk.markov.engine.tables import build_tables, choose_storage
from jaxwalk.markov.walk import Walk


def test_choose_storage_selects_dense_only_for_similar_degrees():
    assert choose_storage(jw.Chain.from_weights(np.ones((9, 9))), "auto") == "dense"
    assert choose_storage(jw.Chain.from_weights(np.tri(9)), "auto") == "csr"


def test_build_tables_omits_threshold_fractions_without_rare_edges():
    chain = jw.Chain([[1 - 1e-6, 1e-6], [1, 0]])
    assert not build_tables(Walk(chain, 0), None)[0].layout.has_fractions


def test_rare_edges_give_the_same_paths_with_packed_and_unpacked_state_codes(force_layout):
    weights, paths = build_chain("uint64").matrix.power(10), []
    for layout in ("uint64", "lookup"):
        force_layout(layout)
        chain = jw.Chain.from_weights(weights)
        assert build_tables(Walk(chain, 0), None)[0].layout.has_fractions
        paths.append(jw.paths(chain, 0, 200, 50, rho=0.1))
    np.testing.assert_array_equal(*paths)
