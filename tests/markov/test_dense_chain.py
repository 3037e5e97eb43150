import pickle

import jax
import numpy as np
import pandas as pd
import pytest
from dense_cases import BATCH, MATRICES

import jaxwalk as jw


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0.5, 0.6], "row 'b' sums to 1.1"),
        ([1.5, -0.5], "row 'b' has -0.5 in column 'b'"),
        ([np.nan, 1], "row 'b' has nan"),
    ],
)
def test_dense_chain_error_names_the_index_and_row(row, message):
    matrices = np.tile(np.eye(2), (3, 4, 1, 1))
    matrices[2, 1, 1] = row
    with pytest.raises(jw.InputError, match=rf"matrices\[2, 1\]: {message}"):
        jw.DenseChain(matrices, ["a", "b"])


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: jw.DenseChain(np.ones((2, 3))), r"shape \(..., states, states\)"),
        (lambda: jw.DenseChain(np.ones((0, 1, 1))), "no empty axis"),
        (lambda: jw.DenseChain.from_schedule(np.eye(2)), "a schedule must have shape"),
        (lambda: jw.DenseChain(np.eye(2), ["a"]), "1 labels for 2 states"),
        (lambda: jw.DenseChain(jw.Chain.from_rates([[0, 1], [1, 0]])), "discrete time"),
        (
            lambda: jw.distribution(jax.tree.map(lambda leaf: 2 * leaf, BATCH), 0, 1),
            r"matrices\[0\]: row '0' sums to 2",
        ),
        (lambda: jw.paths(jw.DenseChain([[[0, 1], [1, 0]], [[0, 1], [0, 0]]]), 0, dead_ends="prune"), r"chain \[1\]"),
    ],
)
def test_dense_chain_rejects_invalid_input(create, message):
    with pytest.raises(jw.InputError, match=message):
        create()


def test_dense_chain_takes_labels_from_a_frame_and_clips_rounding_errors():
    chain = jw.DenseChain(pd.DataFrame([[0.0, 1.0], [0.3, 0.7]], ["a", "b"], ["b", "a"]))
    assert (chain.labels, chain.matrices.tolist()) == (("a", "b"), [[1, 0], [0.7, 0.3]])
    assert jw.DenseChain([[1 - 0.9 - 0.1, 1], [0, 0]]).matrices[0, 0] == 0


def test_dense_chain_copies_its_input_and_survives_pickle():
    matrices = MATRICES.copy()
    chain = jw.DenseChain.from_schedule(matrices.reshape(3, 4, 6, 6), list("abcdef"))
    matrices[:] = 0
    restored = pickle.loads(pickle.dumps(chain))
    assert repr(restored) == "DenseChain(6 states, 4 steps, batch shape (3,))"
    np.testing.assert_allclose(restored.to_chain(1, 1).to_frame(), MATRICES[5])


def test_dense_chain_is_a_pytree_whose_labels_do_not_cause_recompilation():
    traces = []

    @jax.jit
    def compute_distribution(chain):
        traces.append(chain.batch_shape)
        return jw.distribution(chain, "a", 1)

    for matrices in (MATRICES[:2], MATRICES[2:4]):
        actual = jax.vmap(compute_distribution)(jw.DenseChain(matrices, list("abcdef")))
        np.testing.assert_allclose(actual, matrices[:, 0], rtol=1e-6)
    assert traces == [()]


def test_lists_of_frames_and_series_are_aligned_by_label():
    labels, order = list("abcdef"), list("fbadec")
    frame, series = pd.DataFrame(MATRICES[1], labels, labels), pd.Series(np.arange(6.0), labels)
    frames = [frame, frame.loc[order, order]]
    chain = jw.DenseChain(frames)
    totals = jw.expected_reward(chain, "a", [series, series[order]], 3, transition_reward=frames)
    assert totals == pytest.approx([jw.expected_reward(jw.Chain(frame), "a", series, 3, transition_reward=frame)] * 2)
    np.testing.assert_allclose(jw.DenseChain(frames[::-1], labels).matrices, chain.matrices)
    with pytest.raises(jw.InputError, match="differ in 'a', 'z'"):
        jw.DenseChain([frame, frame.rename(index={"a": "z"}, columns={"a": "z"})])


def test_traced_start_is_rejected_if_it_could_be_a_label():
    with pytest.raises(jw.InputError, match="an index or one of the chain's integer labels"):
        jax.jit(lambda start: jw.distribution(jw.DenseChain(np.eye(2), [1, 2]), start, 0))(1)
