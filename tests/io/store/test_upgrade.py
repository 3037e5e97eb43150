"""Loading and resuming the output of each stored layout.

jaxwalk 0.1 wrote tests/stored/format1 and format1-first, and jaxwalk 0.2 wrote format1-wide.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxwalk as jw
from jaxwalk.io.store import checkpoints, directories

STORED = Path(__file__).parents[2] / "stored"
DATA = {"network": np.arange(16).reshape(4, 4), "cue": "0", "scheme": {"a": ["1", "2"], "b": ["3"]}}
SWEEP_KEYS = {"rho": [0, 0.2], "steps": [2, 6], "walks": 128, "batch_size": 64}


@pytest.fixture(scope="module")
def fresh_run():
    return jw.run(DATA, walks=128, steps=6)


@pytest.fixture(scope="module")
def fresh_summary():
    return jw.sweep(DATA, **SWEEP_KEYS)


def load_first_checkpoint(directory):
    fingerprint = directories.read_record(directory / "sweep.json")["fingerprint"]
    return checkpoints.load_checkpoint(checkpoints.get_checkpoint_path(directory, 0, 0), fingerprint).to_arrays()


@pytest.mark.parametrize("layout", ["format1-first", "format1-wide", "format2"])
def test_stored_run_loads_in_current_format(layout, fresh_run):
    stored = jw.load_results(STORED / layout / "run")
    assert (stored.record["format_version"], stored.record["kernel"], stored.record["has_scheme"]) == (2, "scan", True)
    assert stored.record.keys() >= fresh_run.record.keys()
    for name, table in fresh_run.tables.items():
        expected = table.drop(columns="cut_off", errors="ignore") if layout == "format1-first" else table
        pd.testing.assert_frame_equal(stored.tables[name], expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize(("sweep_path", "has_cut_off"), [("format1", False), ("format1-wide/sweep", True)])
def test_upgraded_checkpoint_matches_version_2_checkpoint(sweep_path, has_cut_off):
    upgraded, expected = load_first_checkpoint(STORED / sweep_path), load_first_checkpoint(STORED / "format2/sweep")
    assert upgraded.keys() == expected.keys()
    assert upgraded["kernel"] == "scan"
    if not has_cut_off:
        expected["tally/cut_off"] = np.full(2, np.nan)
    for name in (name for name in expected if name.startswith("tally/")):
        assert upgraded[name].shape == expected[name].shape, name
        np.testing.assert_allclose(upgraded[name], expected[name], rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["format1-wide", "format2"])
def test_unfinished_sweep_resumes_and_merges(layout, fresh_summary, tmp_path):
    directory, progress = shutil.copytree(STORED / layout / "sweep", tmp_path / "sweep"), []
    resumed = jw.sweep(DATA, **SWEEP_KEYS, out=directory, progress=lambda walk_count, _: progress.append(walk_count))
    assert progress == [256]
    for summary in (resumed, jw.merge(tmp_path / "merged", [directory])):
        pd.testing.assert_frame_equal(summary, fresh_summary, rtol=1e-9)
    assert "scan" in jw.load_results(tmp_path / "merged").record["kernel"]


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["format1-first", "format1-wide"])
def test_version_1_shard_merges_with_new_shard(layout, fresh_summary, tmp_path):
    directory = shutil.copytree(STORED / layout / "shards", tmp_path / "shards")
    jw.sweep(DATA, **SWEEP_KEYS, shards=2, shard=1, out=directory)
    expected = fresh_summary.assign(cut_off=np.nan) if layout == "format1-first" else fresh_summary
    pd.testing.assert_frame_equal(jw.merge(directory), expected, rtol=1e-9)
