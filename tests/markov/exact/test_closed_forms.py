"""The exact solvers against the closed-form results for three classical chains."""

import numpy as np
import pytest
from example_chains import build_birth_death_chain, build_gamblers_ruin_chain
from scipy import stats

import jaxwalk as jw


@pytest.mark.parametrize("win_probability", [0.5, 0.47])
def test_solvers_match_closed_forms_for_gamblers_ruin(win_probability):
    goal, starts = 60, np.arange(61)
    chain, odds = build_gamblers_ruin_chain(goal, win_probability), (1 - win_probability) / win_probability
    if win_probability == 0.5:
        success_probability, duration = starts / goal, starts * (goal - starts)
    else:
        success_probability = (1 - odds**starts) / (1 - odds**goal)
        duration = (starts - goal * success_probability) / (1 - 2 * win_probability)
    np.testing.assert_allclose(jw.ever_hit_probabilities(chain, starts, [goal])[:, 0], success_probability, rtol=1e-10)
    np.testing.assert_allclose(jw.mean_first_passage(chain, chain.labels, [{0, goal}])[:, 0], duration, atol=1e-8)
    np.testing.assert_allclose(jw.expected_reward(chain, starts, np.ones(61), until={0, goal}), duration, atol=1e-8)
    assert jw.mean_first_passage(chain, [0, 30, 60], [goal]).tolist() == [[np.inf], [np.inf], [0]]
    # The committor between states 20 and 40 equals the success probability for a goal of 20.
    committor = jw.ever_hit_probabilities(chain, range(20, 41), [range(40, 61)], avoid=range(21))[:, 0]
    np.testing.assert_allclose(committor, success_probability[:21] / success_probability[20])


def test_solvers_match_closed_forms_for_ehrenfest_model():
    ball_count, states = 30, np.arange(31)
    chain = build_birth_death_chain(1 - states / ball_count, states / ball_count)
    assert chain.classes()["period"].eq(2).all()
    assert jw.mean_first_passage(chain, 1, [0])[0] == pytest.approx(2**ball_count - 1, rel=1e-9)
    assert jw.distribution(chain, 0, 7) @ states == pytest.approx(15 * (1 - (1 - 2 / ball_count) ** 7))
    even_step_limit = 2 * stats.binom.pmf(states, ball_count, 0.5) * (states % 2 == 0)
    np.testing.assert_allclose(jw.distribution(chain, 0, 10**12), even_step_limit, rtol=1e-9)


def test_solvers_match_closed_forms_for_single_server_queue():
    arrival_rate, service_rate, lengths = 0.3, 0.4, np.arange(401.0)
    chain = build_birth_death_chain(np.full(401, arrival_rate), np.full(401, service_rate))
    utilization, drift = arrival_rate / service_rate, service_rate - arrival_rate
    assert jw.mean_first_passage(chain, 5, [0])[0] == pytest.approx(5 / drift)
    np.testing.assert_allclose(jw.stationary_distribution(chain), (1 - utilization) * utilization**lengths, rtol=1e-8)
    # The sum of the queue lengths is the total waiting time in one busy period.
    assert jw.expected_reward(chain, 1, lengths, until=0) == pytest.approx(service_rate / drift**2)
