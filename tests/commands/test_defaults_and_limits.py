import numpy as np
import pytest

import jaxwalk as jw


@pytest.mark.slow
def test_default_rho_is_zero_only_for_custom_network():
    transition_matrix = (np.eye(11, k=1) + np.eye(11, k=-1)) / 2
    transition_matrix[[0, 10]] = 0
    gamblers_ruin = {"network": transition_matrix, "cue": 3, "targets": [0, 10]}
    assert jw.run(gamblers_ruin).targets["hit_probability"].tolist() == pytest.approx([0.7, 0.3], abs=0.015)
    assert jw.sweep(gamblers_ruin, exact="only")[["rho", "exact_mean_items"]].iloc[0].tolist() == pytest.approx([0, 1])
    assert jw.run(walks=1, steps=1).summary["rho"].item() == 0.05


@pytest.mark.slow
@pytest.mark.parametrize("max_items", [7, 28])
def test_sweep_leaves_exact_columns_empty_if_max_items_is_infeasible(max_items):
    table = jw.sweep(max_items=max_items, walks=50)
    assert table["mean_items"].item() > 5
    assert np.isnan(table["exact_mean_items"].item())
    assert any("recursion over subsets" in note for note in table.attrs["notes"])


def test_sweep_rejects_shard_count_over_limit():
    with pytest.raises(jw.InputError, match=r"shards should be less than or equal to 100000"):
        jw.sweep(shards=10**9, out="unused")
