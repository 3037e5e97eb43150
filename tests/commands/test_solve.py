from pathlib import Path

import numpy as np
import pytest

import jaxwalk as jw
from jaxwalk.cli.main import main


@pytest.mark.slow
def test_solve_writes_closed_form_values_for_gamblers_ruin(ruin_arguments, write):
    reward_path = write("cost.csv", "state,cost\nlow,-1\neven,2\nrich,100\n")
    targets = ["data.targets=[rich]", "data.sets={over:[broke,even]}"]
    main(["solve", *ruin_arguments, *targets, f"reward={reward_path}", "until=rich", "out=out"])
    results = jw.load_results("out")
    assert results.targets["target"].tolist() == ["rich", "over"]
    assert results.targets["ever_hit_probability"].tolist() == pytest.approx([0.25, 1])
    assert results.targets["mean_first_passage"].tolist() == pytest.approx([np.inf, 1])
    assert results.targets["mean_time_if_hit"].tolist() == pytest.approx([5, 1])
    assert "A walk enters a closed class after 3 steps on average." in results.notes

    states = results.states.set_index("state")
    expected_stationary = {"broke": 0.75, "rich": 0.25, "low": 0, "even": 0, "high": 0}
    assert states["stationary"].to_dict() == pytest.approx(expected_stationary)
    assert states.index[states["recurrent"]].tolist() == ["broke", "rich"]
    assert states["class"].nunique() == 3
    assert states.loc[["low", "even", "rich"], "expected_reward"].tolist() == pytest.approx([0.5, 3, 0])
    starts = results.starts.set_index(["start", "target"])
    assert starts.loc[("high", "rich"), "ever_hit_probability"] == pytest.approx(0.75)
    assert Path("out/report.html").read_text().count("<img") == 3


@pytest.mark.parametrize("start", [{"cue": "low"}, {"starts": ["low", "high"]}, {"start_distribution": "uniform"}])
def test_solve_matches_exact_solver_functions(ruin_arguments, start):
    data, rules = jw.load_data(network="ruin.csv", targets=[{"rich", "high"}], **start), {"rho": 0.2, "avoid": "broke"}
    results = jw.solve(data, steps=4, **rules)

    def average_over_starts(solver, *arguments):
        return pytest.approx(np.atleast_2d(solver(data.chain, data.start, *arguments, **rules)).mean(axis=0))

    assert results.targets["target"].tolist() == ["high or rich"]
    expected_probabilities = average_over_starts(jw.ever_hit_probabilities, data.targets)
    assert results.targets["ever_hit_probability"].tolist() == expected_probabilities
    assert results.states["stationary"].tolist() == average_over_starts(jw.stationary_distribution)
    assert results.states["distribution"].tolist() == average_over_starts(jw.distribution, 4)


def test_solve_reports_overflow_only_for_the_affected_target():
    queue = np.eye(1200, k=1) + 2 * np.eye(1200, k=-1)
    results = jw.solve({"network": queue, "cue": 0, "targets": [1, 1199], "format": None})
    np.testing.assert_array_equal(results.targets["mean_first_passage"], [1, np.nan])
    assert results.targets["ever_hit_probability"].tolist() == [1, 1]
    assert "'1199'" in results.notes[-1]
