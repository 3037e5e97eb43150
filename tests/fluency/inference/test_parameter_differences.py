import numpy as np
import pandas as pd
import pytest
from foragers import (
    DATA,
    DATA_WITHOUT_FREQUENCY,
    LIST_LENGTH,
    assert_nominal_error_rates,
    build_combined_cue,
    sample_foragers,
)

import jaxwalk as jw
from jaxwalk.fluency.analysis.people import ParticipantData
from jaxwalk.fluency.inference.parameter_differences import compare_group_parameters, match_list_lengths
from jaxwalk.fluency.inference.scored_lists import ScoredLists


def test_difference_is_zero_when_groups_differ_only_in_list_length():
    """The long lists continue with items from another model, so their parameters depend on the position."""
    near, far = (sample_foragers().query(f"group == '{name}'").reset_index(drop=True) for name in ("near", "far"))
    short = near[near.index % LIST_LENGTH < 6]
    long = pd.concat([short, near.assign(item=far["item"])]).sort_values(["id", "listnum"], kind="stable")
    human = pd.concat([long.assign(group="long"), short.assign(group="short")], ignore_index=True)
    keys = {"by": "group", "transition": ["uniform", "combined_cue"], "folds": 0, "cohorts": 0, "permutations": 99}
    results = jw.fit(DATA_WITHOUT_FREQUENCY, human=human, **keys)
    untruncated = results.fit.query("model == 'combined cue'").set_index("group")
    assert untruncated.loc["long", "beta_similarity_high"] < untruncated.loc["short", "beta_similarity_low"]
    np.testing.assert_allclose(results.differences["difference"], 0, atol=1e-4)
    assert results.differences["p"].min() > 0.9


@pytest.mark.slow
def test_false_positive_rate_is_nominal_under_shuffled_labels_and_unequal_lengths():
    """The people come from two populations, so treating lists or items as independent would fail this test."""
    human, model, rng = sample_foragers(), build_combined_cue(), np.random.default_rng(0)
    lists = human[::LIST_LENGTH].rename(columns={"listnum": "list"}).reset_index()[["id", "list", "group"]]
    rows, positions = np.divmod(np.arange(len(human)), LIST_LENGTH)
    is_kept = positions < rng.integers(5, LIST_LENGTH, len(lists))[rows]
    items = pd.DataFrame({"row": rows, "word": human["item"], "irt": np.nan})[is_kept].reset_index(drop=True)
    scored = ScoredLists(ParticipantData(lists, items), DATA["targets"], model.frequency, is_frequency_given=True)
    tables = []
    for seed in range(45):
        labels = rng.permutation(["a", "b"] * 20)[scored.list_persons]
        groups = {name: np.flatnonzero(labels == name) for name in ("a", "b")}
        tables.append(compare_group_parameters(scored, [model], groups, 199, seed)[0])
    assert_nominal_error_rates(pd.concat(tables))


def test_match_list_lengths_takes_minimum_at_each_quantile():
    first, second = match_list_lengths(np.array([30, 4, 12]), np.array([20, 20, 9, 6, 6, 9]), seed=0)
    assert (first.tolist(), second.tolist()) == ([20, 4, 9], [20, 20, 9, 4, 4, 9])
