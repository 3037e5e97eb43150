import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxwalk as jw

# The nodes are in the order 1, 0, 2, so two labels differ from their indices.
STAR = nx.Graph([(1, 0), (1, 2)])


def test_index_prefers_exact_match_to_normalized_match():
    chain = jw.Chain(np.eye(5), ["ANIMAL", "polarbear", "Dog", "DOG", "7"])
    assert [chain.index(state) for state in ("animal", "Polar Bear", "DOG", "7", 1)] == [0, 1, 3, 4, 1]


@pytest.mark.parametrize(
    ("state", "message"), [("dog", "any of 'Dog', 'DOG'"), ("anmal", "nearest labels: 'ANIMAL'"), (-1, "from 0 to 4")]
)
def test_index_rejects_ambiguous_or_unknown_state(state, message):
    with pytest.raises(jw.InputError, match=message):
        jw.Chain(np.eye(5), ["ANIMAL", "polarbear", "Dog", "DOG", "7"]).index(state)


@pytest.mark.parametrize(("labels", "message"), [(["a", "a"], "repeated: 'a'"), (["a"], "1 labels for 2 states")])
def test_chain_rejects_duplicate_labels_or_label_count_mismatch(labels, message):
    with pytest.raises(jw.InputError, match=message):
        jw.Chain(np.eye(2), labels)


@pytest.mark.parametrize("build_chain", [jw.Chain.from_weights, jw.read_network])
def test_int_resolves_as_label_if_labels_are_integers(build_chain):
    chain = build_chain(STAR)
    assert jw.mean_first_passage(chain, 0, [1]) == jw.mean_first_passage(chain, 0, np.array([1]).tolist()) == [1]
    assert jw.mean_first_passage(chain.uniform.pruned, chain.index(0), ["1"]) == [1]
    [path] = jw.paths(chain, 2, 1, 1, rho=1, jump_to={0: 1})
    assert [chain.labels[state] for state in path] == ["2", "0"]

    cycle = build_chain(pd.DataFrame(np.roll(np.eye(3), 1, axis=1), [1, 2, 3], [1, 2, 3]))
    assert jw.mean_first_passage(cycle, 1, [2, 3]).tolist() == [1, 2]
    with pytest.raises(jw.InputError, match="'0' is not in the network"):
        jw.paths(cycle, 0)


def test_numpy_indices_are_rejected_if_labels_are_integers():
    chain = jw.Chain.from_weights(nx.Graph(list(nx.karate_club_graph().edges)))
    indices = jw.final_states(chain, 0, 200, 10)
    ambiguous_index = next(index for index in indices if chain.label(index) != str(index))
    for start in (indices, jnp.asarray(indices), list(indices), ambiguous_index):
        with pytest.raises(jw.InputError, match=r"indices or labels.*np.array\(chain.labels\)\[indices\]"):
            jw.paths(chain, start, 200, 0)
    np.testing.assert_array_equal(jw.paths(chain, np.array(chain.labels)[indices], 200, 0)[:, 0], indices)
    integer_labels = np.array(chain.labels, int)[indices]
    np.testing.assert_array_equal(jw.paths(chain, integer_labels.tolist(), 200, 0)[:, 0], indices)


def test_int_is_rejected_if_it_matches_a_numeric_string_label(write):
    chain = jw.read_network(write("a.txt", "1 2\n2 3\n3 1\n"))
    with pytest.raises(jw.InputError, match="pass labels as strings, such as '1'"):
        jw.mean_first_passage(chain, 1, ["2"])
    assert jw.mean_first_passage(chain, "1", ["2"]) == [1]


@pytest.mark.slow
def test_dataset_indices_are_not_resolved_again_as_labels():
    data = jw.load_data(network=STAR, starts=[0, 0], targets=[1, 2])
    assert jw.run(data, walks=10, steps=1).targets.set_index("target")["hits"].to_dict() == {"1": 10, "2": 0}
    assert jw.mean_first_passage(data.chain, data.start, data.targets)[0, 0] == 1
