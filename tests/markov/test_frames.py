import numpy as np
import pandas as pd
import pytest

import jaxwalk as jw

MATRIX = np.array([[0.5, 0.5], [0.25, 0.75]])


def test_chain_aligns_dataframe_columns_with_index():
    chain = jw.Chain(pd.DataFrame(MATRIX, index=["a", "b"], columns=["a", "b"])[["b", "a"]])
    assert chain.labels == ("a", "b")
    np.testing.assert_array_equal(chain.matrix.toarray(), MATRIX)


@pytest.mark.parametrize(
    ("index", "columns", "message"), [("ab", "ac", "they differ in 'b', 'c'"), ("aa", "aa", "repeated: 'a'")]
)
def test_chain_rejects_mismatched_or_duplicate_dataframe_labels(index, columns, message):
    with pytest.raises(jw.InputError, match=message):
        jw.Chain(pd.DataFrame(MATRIX, list(index), list(columns)))


@pytest.mark.parametrize("name", ["All", "Summe"])
def test_from_weights_rejects_crosstab_margins(name):
    frame = pd.crosstab(pd.Series(list("aabbb")), pd.Series(list("abaab")), margins=True, margins_name=name)
    with pytest.raises(jw.InputError, match=rf"'{name}' are the sums.*iloc\[:-1, :-1\]"):
        jw.Chain.from_weights(frame)
    np.testing.assert_allclose(jw.Chain.from_weights(frame.iloc[:-1, :-1]).to_frame(), [[0.5, 0.5], [2 / 3, 1 / 3]])
    assert jw.Chain.from_weights(frame.to_numpy(), labels=frame.index).states == 3
