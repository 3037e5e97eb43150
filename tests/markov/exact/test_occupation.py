import numpy as np
import pandas as pd
import pytest
from example_chains import build_gamblers_ruin_chain
from scipy import sparse

import jaxwalk as jw

CHAIN = build_gamblers_ruin_chain(4)


def test_expected_visits_accepts_value_counts_as_start_distribution():
    counts = pd.Series(["b", "a", "b"]).value_counts()
    np.testing.assert_allclose(jw.expected_visits(jw.Chain(np.eye(3), list("abc")), counts, 0), [1 / 3, 2 / 3, 0])


def test_expected_visits_are_infinite_on_recurrent_states():
    assert jw.expected_visits(CHAIN, 2).tolist() == pytest.approx([np.inf, 1, 2, 1, np.inf])


def test_expected_reward_is_finite_if_recurrent_states_have_zero_reward():
    assert jw.expected_reward(CHAIN, 2, [0, 1, 1, 1, 0]) == pytest.approx(4)


def test_expected_reward_diverges_with_sign_of_stationary_mean():
    assert jw.expected_reward(CHAIN, [0, 2, 4], {4: 1}).tolist() == [0, np.inf, np.inf]
    assert jw.expected_reward(CHAIN, 2, {0: -1, 2: 5}) == -np.inf
    assert jw.expected_reward(CHAIN, [0, 1, 3], {0: -1, 4: 1}).tolist() == [-np.inf, -np.inf, np.inf]


def test_expected_reward_rejects_divergent_sum_with_zero_stationary_mean():
    with pytest.raises(jw.InputError, match="stationary mean is 0"):
        jw.expected_reward(CHAIN, 2, {0: -1, 4: 1})


def test_distribution_rejects_steps_above_limit():
    with pytest.raises(jw.InputError, match=r"steps must be .* to 1,000,000,000,000,"):
        jw.distribution(CHAIN, 2, 10**12 + 1)


def test_distribution_rejects_cost_above_limit():
    with pytest.raises(jw.InputError, match=r"on 5,000 states .* above the limit of 5e\+11"):
        jw.distribution(jw.Chain(sparse.eye_array(5000)), 0, 10**12)
