import networkx as nx
import numpy as np
import pytest

import jaxwalk as jw


@pytest.mark.parametrize("seed", range(20))
def test_classes_match_networkx_components_and_cycle_periods(seed):
    graph = nx.gnm_random_graph(14, 17, seed=seed, directed=True)
    table, adjacency = jw.Chain.from_weights(graph).classes(), nx.to_numpy_array(graph)
    classes = {frozenset(states) for states in table.groupby("class").groups.values()}
    assert classes == set(map(frozenset, nx.strongly_connected_components(graph)))
    assert set(table.index[table["recurrent"]]) == set().union(*nx.attracting_components(graph))
    cycle_counts = np.array([np.linalg.matrix_power(adjacency, length).diagonal() for length in range(61)])
    for state in graph:
        expected_period = np.gcd.reduce(np.flatnonzero(cycle_counts[:, state])) if graph.out_degree(state) else 1
        assert table.loc[state, "period"] == expected_period
