import numpy as np
import pandas as pd
import pytest
from example_chains import build_nine_state_weights

import jaxwalk as jw


def test_from_sequences_counts_transitions_and_skips_missing_values():
    frame = jw.Chain.from_sequences([["b", "a", "b"], ("c",), [], iter(["a", "a", None, "c", "d"])]).to_frame()
    expected = pd.DataFrame([[0.5, 0.5, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1.0], [0] * 4], [*"abcd"], [*"abcd"], float)
    pd.testing.assert_frame_equal(frame, expected)


def test_from_sequences_preserves_integer_labels_in_nan_padded_array():
    frame = jw.Chain.from_sequences(np.array([[10, 2, np.nan], [2, 2, 10]])).to_frame()
    assert frame.loc[2, 10] == 0.5
    assert jw.Chain(frame).index(10) == 1


def test_from_sequences_recovers_matrix_from_sampled_paths():
    chain = jw.Chain.from_weights(build_nine_state_weights("periodic", 0))
    estimate = jw.Chain.from_sequences(jw.paths(chain, np.ones(9), 20_000, 30))
    np.testing.assert_allclose(estimate.to_frame(), chain.to_frame(), atol=0.01)
    assert estimate.edges == chain.edges


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        (["a", "b", "a"], r"pass \[sequence\]"),
        ([["a"], ["b"]], "no transition"),
        (pd.DataFrame({"id": [1], "state": [2]}), "format='sequences'"),
    ],
)
def test_from_sequences_rejects_invalid_input(sequences, message):
    with pytest.raises(jw.InputError, match=message):
        jw.Chain.from_sequences(sequences)
