import numpy as np
import pytest

import jaxwalk as jw


def test_gather_adds_varying_keys_in_numeric_run_order(small_network_keys, tmp_path, stub_report):
    for name, lesion in (("10", 0.5), ("2", 0)):
        jw.sweep(small_network_keys, steps=[2, 3], exact="only", lesion=lesion, out=tmp_path / "runs" / name)
    table = jw.gather(tmp_path / "runs")
    assert table.columns[:3].tolist() == ["run", "lesion", "transition"]
    assert table[["run", "lesion", "steps"]].to_numpy().tolist() == [
        ["2", 0, 2],
        ["2", 0, 3],
        ["10", 0.5, 2],
        ["10", 0.5, 3],
    ]


@pytest.mark.slow
def test_gather_leaves_parameter_missing_for_sweep_without_it(small_network_keys, tmp_path, stub_report):
    jw.sweep(small_network_keys, exact="only", out=tmp_path / "runs/0")
    jw.sweep(
        small_network_keys, transition="combined_cue", beta_frequency=[2, 3], walks=8, steps=5, out=tmp_path / "runs/1"
    )
    np.testing.assert_array_equal(jw.gather(tmp_path / "runs")["beta_frequency"], [np.nan, 2, 3])


def test_gather_rejects_directory_without_runs(tmp_path):
    with pytest.raises(jw.InputError, match="no finished run"):
        jw.gather(tmp_path)
