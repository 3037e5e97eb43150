import json
import shutil
from dataclasses import replace

import pytest
from sweep_cases import GRID, assert_stored_tables_equal

import jaxwalk as jw
from jaxwalk.fluency.models.cues import CombinedCue

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("stub_report")]


def run_shards(data, root, **keys):
    directories = [root / f"shard{shard}" for shard in range(3)]
    for shard, directory in enumerate(directories):
        jw.sweep(data, **GRID, shards=3, shard=shard, out=directory, **keys)
    return directories


@pytest.mark.parametrize("shard_by", ["walks", "grid"])
def test_merge_equals_unsharded_sweep(small_network_keys, reference_sweep, tmp_path, shard_by):
    jw.merge(tmp_path / "merged", run_shards(small_network_keys, tmp_path, shard_by=shard_by))
    assert_stored_tables_equal(tmp_path / "merged", reference_sweep)


@pytest.mark.parametrize("shard_by", ["walks", "grid"])
def test_merge_rejects_missing_duplicate_and_foreign_shards(small_network_keys, tmp_path, shard_by):
    shards, other_sweep = run_shards(small_network_keys, tmp_path, shard_by=shard_by), tmp_path / "other"
    jw.sweep(small_network_keys, **GRID, out=other_sweep)
    with pytest.raises(jw.InputError, match="missing or unfinished shards: 1;"):
        jw.merge(tmp_path / "merged", shards[::2])
    with pytest.raises(jw.InputError, match="duplicate checkpoints"):
        jw.merge(tmp_path / "merged", [*shards, shutil.copytree(shards[1], tmp_path / "copy")])
    with pytest.raises(jw.InputError, match="different sweep"):
        jw.merge(tmp_path / "merged", [*shards, other_sweep])
    shutil.copy(next(other_sweep.glob("parts/*")), shards[0] / "parts/foreign.npz")
    with pytest.raises(jw.InputError, match="belongs to a different sweep"):
        jw.merge(tmp_path / "merged", shards)


def test_merge_and_resume_reject_changed_parameter_default(small_network_keys, tmp_path, monkeypatch):
    keys = {"transition": "combined_cue", "walks": 16, "steps": 5, "exact": False, "shards": 2}
    jw.sweep(small_network_keys, **keys, shard=0, out=tmp_path / "first")
    monkeypatch.setattr(CombinedCue, "parameters", tuple(replace(one, default=3) for one in CombinedCue.parameters))
    with pytest.raises(jw.InputError, match="differs in 'beta_frequency'"):
        jw.sweep(small_network_keys, **keys, shard=1, out=tmp_path / "first")
    jw.sweep(small_network_keys, **keys, shard=1, out=tmp_path / "second")
    with pytest.raises(jw.InputError, match="differs in 'beta_frequency'"):
        jw.merge(tmp_path / "first", [tmp_path / "second"])


def test_merge_rejects_unknown_model(small_network_keys, tmp_path):
    jw.sweep(small_network_keys, exact="only", steps=5, shards=2, out=tmp_path)
    manifest = json.loads((tmp_path / "sweep.json").read_text())
    manifest["identity"]["transition"] = ["power"]
    (tmp_path / "sweep.json").write_text(json.dumps(manifest))
    with pytest.raises(jw.InputError, match="name='power'"):
        jw.merge(tmp_path)
