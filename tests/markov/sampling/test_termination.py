import numpy as np
import pytest

import jaxwalk as jw

# State 0 leads to the absorbing state 1, or to the dead end 2.
FORK = jw.Chain([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 0]])


@pytest.mark.slow
def test_until_without_steps_samples_to_absorption():
    chain, walk_count = jw.Chain([[0.9995, 0.0005], [0, 1]]), 4000
    totals = jw.total_rewards(chain, 0, [1.0, 0], walk_count, until=1)
    assert totals.mean() == pytest.approx(2000, abs=4 * 2000 / walk_count**0.5)
    assert jw.visits(chain, 0, walk_count, until=1).tolist() == [totals.sum(), 0]
    assert jw.total_rewards(chain, 0, [1.0, 0], 50, 1750, until=1).max() == 1751


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "rules"),
    [
        (0, {"rho": 0.1}),
        (0, {"dead_ends": "restart"}),
        (0, {"avoid": 2}),
        (["0", "2"], {"rho": 0.1, "jump_to": "uniform"}),
    ],
)
def test_until_without_steps_accepts_terminating_walk(start, rules):
    assert np.isfinite(jw.expected_reward(FORK, start, np.ones(3), until=1, **rules)).all()
    assert jw.visits(FORK, start, 2, until=1, **rules)[0] >= 1


@pytest.mark.parametrize(("start", "rules"), [(0, {}), (0, {"rho": 1.0, "jump": "to_cue"}), (["0", "2"], {"rho": 0.1})])
def test_until_without_steps_rejects_nonterminating_walk(start, rules):
    assert not np.isfinite(jw.expected_reward(FORK, start, np.ones(3), until=1, **rules)).all()
    with pytest.raises(jw.InputError, match=r"may not terminate.*Pass steps"):
        jw.visits(FORK, start, 2, until=1, **rules)
    assert jw.visits(FORK, start, 2, 9, until=1, **rules)[0] >= 1
