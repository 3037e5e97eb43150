import networkx as nx
import numpy as np
import pytest
from example_chains import build_birth_death_chain

import jaxwalk as jw


def test_stationary_distribution_handles_periodic_reducible_chain():
    chain = jw.Chain([[0, 0.25, 0, 0.75], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    np.testing.assert_allclose(jw.stationary_distribution(chain, 0), [0, 0.125, 0.125, 0.75])


@pytest.mark.parametrize(
    ("node_count", "edge_count", "seed", "rtol"), [(300, 700, 1, 1e-8), (2000, 6000, 0, 1e-7)], ids=["LU", "iterative"]
)
def test_stationary_distribution_matches_networkx_pagerank(node_count, edge_count, seed, rtol):
    graph = nx.gnm_random_graph(node_count, edge_count, seed=seed, directed=True)
    actual = jw.stationary_distribution(jw.Chain.from_weights(graph), rho=0.15, jump_to="uniform", dead_ends="restart")
    np.testing.assert_allclose(actual, list(nx.pagerank(graph, tol=1e-15, max_iter=999).values()), rtol=rtol)


@pytest.mark.parametrize(("birth_probability", "half_size"), [(0.48, 300), (0.1, 20), (0.3, 300)])
def test_stationary_distribution_is_symmetric_on_bistable_chain(birth_probability, half_size):
    chain = build_birth_death_chain([birth_probability] * half_size + [1 - birth_probability] * half_size)
    assert jw.stationary_distribution(chain, 0)[:half_size].sum() == pytest.approx(0.5, abs=1e-7)
