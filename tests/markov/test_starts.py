import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxwalk as jw

CYCLE = jw.Chain(np.roll(np.eye(4), 1, axis=1))


@pytest.mark.parametrize("start", [[1, 0, 0, 0], (0, 0, 1, 0), np.eye(4, dtype=int)[1], jnp.array([0, 1, 0, 0])])
def test_start_rejects_one_hot_integers(start):
    with pytest.raises(jw.InputError, match="a distribution or 4 states"):
        jw.distribution(CYCLE, start, 4)
    np.testing.assert_array_equal(jw.distribution(CYCLE, np.asarray(start, float), 4), start)
    np.testing.assert_array_equal(jw.distribution(CYCLE, list(map(str, start)), 4), np.eye(4)[np.asarray(start)])


def test_start_rejects_series_with_one_integer_per_state():
    series = pd.Series({0: 2, 1: 1, 2: 1, 3: 0})
    with pytest.raises(jw.InputError, match=r"start\.to_dict\(\) for weights"):
        jw.distribution(CYCLE, series, 0)
    assert jw.distribution(CYCLE, series.to_dict(), 0).tolist() == [0.5, 0.25, 0.25, 0]


def test_start_interprets_value_counts_as_weights():
    chain, starts = jw.Chain(np.eye(6)), pd.Series([3, 3, 3, 5])
    for start in (starts.value_counts(), starts):
        assert np.atleast_2d(jw.expected_visits(chain, start, 0)).mean(axis=0).tolist() == [0, 0, 0, 0.75, 0, 0.25]
    group_sizes = starts.groupby(starts).size()
    with pytest.raises(jw.InputError, match=r"start\.to_dict\(\)"):
        jw.expected_visits(chain, group_sizes, 0)
    assert jw.expected_visits(chain, group_sizes.to_dict(), 0)[3] == 0.75


@pytest.mark.parametrize("name", ["start", "jump_to"])
def test_distribution_argument_must_sum_to_one(name):
    chain, weights = jw.Chain([[0.9, 0.1], [0.5, 0.5]]), np.array([0.5, 0.6])
    options = {"start": 0, "steps": int(name == "jump_to"), "rho": 1.0}
    with pytest.raises(jw.InputError, match=rf"{name} sums to 1\.1, not 1.*divide"):
        jw.distribution(chain, **options | {name: weights.tolist()})
    assert jw.distribution(chain, **options | {name: weights / weights.sum()}) == pytest.approx([5 / 11, 6 / 11])
