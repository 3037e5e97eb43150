"""Validation of `start`, `targets`, `avoid`, `until` and `reward`, which the samplers and exact solvers share."""

import networkx as nx
import numpy as np
import pytest
from example_chains import build_gamblers_ruin_chain

import jaxwalk as jw


def test_tuple_label_resolves_to_single_state():
    grid = jw.Chain.from_weights(nx.grid_2d_graph(3, 3))
    assert jw.distribution(grid, (1, 1), 0)[grid.index("(1, 1)")] == 1
    assert jw.mean_first_passage(grid, (0, 0), (2, 1)).tolist() == jw.mean_first_passage(grid, 0, [7]).tolist()
    assert jw.ever_hit_probabilities(grid, (1, 1), [(0, 0)], avoid=(2, 2))[0] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda chain: jw.first_hits(chain, 1, [set()]), "empty set"),
        (lambda chain: jw.mean_first_passage(chain, 1, [0], avoid=[]), "avoid is an empty set"),
        (lambda chain: jw.expected_visits(chain, 1, until=set()), "until is an empty set"),
        (lambda chain: jw.first_hits(chain, 1, [{0, 2}, {2, 3}]), "overlap in '2'"),
        (lambda chain: jw.ever_hit_probabilities(chain, 1, [{0, 2}], avoid={2}), "targets and avoid overlap in '2'"),
        (lambda chain: jw.hit_probabilities(chain, 1, [{"0", "x"}], 3), "target 'x' is not in the network"),
        (lambda chain: jw.first_hits(chain, 1, [(0, 2)]), "must be a label or an index"),
        (lambda chain: jw.distribution(chain, {1, 2}, 3), "no order"),
        (lambda chain: jw.total_rewards(chain, 1, [1, 2]), "reward has 2 values for 5 states"),
        (lambda chain: jw.expected_reward(chain, 1, np.ones((5, 5))), "5 x 5 values"),
        (lambda chain: jw.expected_reward(chain, 1, {"x": 1}), "reward 'x' is not in the network"),
        (lambda chain: jw.total_rewards(chain, 1, [0, 1, np.nan, 1, 0]), "finite"),
    ],
)
def test_invalid_state_argument_raises_input_error(call, message):
    with pytest.raises(jw.InputError, match=message):
        call(build_gamblers_ruin_chain(4))
