import numpy as np
import pytest

import jaxwalk as jw


@pytest.mark.slow
def test_benchmark_measures_each_case_and_skips_oversized_chain(tmp_path):
    results = jw.benchmark(walks=[64, 128], steps=10, states=[20, 10**9], repeats=1, out=tmp_path)
    table = results.benchmark
    assert table["walks"].tolist() == [64, 128]
    np.testing.assert_allclose(table["million_steps_per_s"], table["walks"] * 10 / table["run_s"] / 1e6)
    assert (table[["compile_s", "peak_memory_mb"]] > 0).all(axis=None)
    assert results.notes[0].startswith("Skipped walks=64, steps=10, states=1000000000") and "limit" in results.notes[0]
    assert (tmp_path / "figure.png").exists()
