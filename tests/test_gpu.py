"""Compares the results of the commands on a GPU and on a CPU. Without a GPU, the CPU runs the GPU's code paths."""

import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from oracles import compute_first_hits, generate_weights

import jaxwalk as jw
from jaxwalk.fluency.analysis import batches as analysis
from jaxwalk.fluency.simulation import condition_groups, simulation
from jaxwalk.markov.engine import batching, streaming

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unrendered_figures")]
CHAIN = jw.Chain.from_weights(generate_weights(3, state_count=700, density=0.02, dead_end_count=3))
SCHEME = {f"kind {kind}": [str(state) for state in range(kind, 700, 7 + kind)] for kind in range(40)}


def compute_on_cpu(function, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("JAXWALK_FORM", raising=False)
        return function(*arguments, **options, device="cpu")


def assert_tables_close(expected, actual):
    pd.testing.assert_frame_equal(expected, actual, rtol=1e-9, atol=1e-12)


def test_fold_on_gpu_matches_cpu_paths(gpu_device):
    paths = compute_on_cpu(jw.paths, CHAIN, 0, 99, 50, rho=0.1)
    walker = jw.Walker(CHAIN, 0, rho=0.1, device=gpu_device)
    actual = walker.fold(lambda sums, step: sums + step.time * step.previous - step.state, np.zeros(99, int), 0, 99, 50)
    np.testing.assert_array_equal(actual, (np.arange(1, 51) * paths[:, :-1] - paths[:, 1:]).sum(axis=1))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({"scheme": SCHEME}, {"steps": 150, "switch": "static"}),
        ({"scheme": SCHEME}, {"steps": 60, "transition": "cue_switching", "rho": 0, "switch": "similarity_drop"}),
        ({"targets": [{"1", "2"}, "5"]}, {"steps": 900, "avoid": ["7", "9"]}),
        ({}, {"steps": 4000, "max_items": 20}),
        ({"targets": ["0", "5"]}, {"steps": 70_000}),
    ],
    ids=["many targets", "cues", "sets and avoid", "every state", "two targets"],
)
def test_run_on_gpu_matches_cpu(data, options, gpu_device, tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "MAX_UNSLICED_LANES", 100)
    monkeypatch.setattr(analysis, "POSITIONS_PER_CHUNK", 20_000)
    data = jw.load_data(network=CHAIN, cue="0", **data)
    options = {"walks": 300, "rho": 0.05, "save_lists": "csv"} | options
    expected = compute_on_cpu(jw.run, data, out=tmp_path / "cpu", **options)
    expected_kernels = {"auto": "fused", "scan": "scan"} if "switch" in options else {"auto": "fused"}
    for kernel, expected_kernel in expected_kernels.items():
        actual = jw.run(data, device=gpu_device, kernel=kernel, out=tmp_path / kernel, **options)
        assert actual.record["device"].startswith(gpu_device)
        assert actual.record["kernel"] == expected_kernel, actual.record["kernel_reason"]
        for table_name, table in expected.tables.items():
            assert_tables_close(table, actual.tables[table_name])
        assert actual.record["sample_lists"] == expected.record["sample_lists"]
        assert (tmp_path / kernel / "lists.csv").read_bytes() == (tmp_path / "cpu/lists.csv").read_bytes()

    if options["steps"] == 150:
        hits = compute_first_hits(compute_on_cpu(jw.paths, CHAIN, 0, 300, 150, rho=0.05), data.targets)
        assert actual.targets["hits"].tolist() == (hits >= 0).sum(axis=0).tolist()
        assert actual.summary["mean_items"][0] == pytest.approx((hits > 0).sum(axis=1).mean())


def test_sweep_derives_batch_size_from_memory_limit(gpu_device, monkeypatch):
    for module in (streaming, condition_groups):
        monkeypatch.setattr(module, "get_memory_limit", lambda device: 2**22)
    progress, options = [], {"rho": [0, 0.2], "steps": [1, 30, 200], "walks": 1100, "exact": False}
    actual = jw.sweep(**options, device=gpu_device, progress=lambda walk_count, _: progress.append(walk_count))
    assert progress[:2] == [512, 1024]
    assert_tables_close(compute_on_cpu(jw.sweep, **options), actual)


@pytest.fixture
def group_sizes(monkeypatch):
    """The number of conditions in each launch of a sweep."""
    sizes, tally_group = [], condition_groups.GroupedSampler._simulate_group

    def record_size(sampler, models, *arguments):
        sizes.append(len(models))
        return tally_group(sampler, models, *arguments)

    monkeypatch.setattr(condition_groups.GroupedSampler, "_simulate_group", record_size)
    return sizes


@pytest.mark.parametrize("kernel", ["scan", "fused"])
def test_sweep_groups_rhos_that_share_a_table(kernel, gpu_device, group_sizes, monkeypatch):
    """Dead ends are terminal only at rho=0, so that condition has a different table and forms its own group."""
    monkeypatch.setattr(batching, "MAX_GPU_BATCH_SIZE", 512)
    data = jw.load_data(network=CHAIN, cue="0", scheme=SCHEME)
    options = {"rho": np.linspace(0, 0.7, 8).tolist(), "steps": [5, 60], "walks": 100, "exact": False}
    actual = jw.sweep(data, **options, device=gpu_device, kernel=kernel)
    assert sorted(group_sizes) == [1, 3, 4]
    assert actual["cut_off"].min() < 1
    assert_tables_close(compute_on_cpu(jw.sweep, data, **options), actual)


def test_grouped_sweep_resumes_with_same_or_different_kernel(gpu_device, group_sizes, tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "MAX_GPU_BATCH_SIZE", 256)
    options = {"rho": np.linspace(0.1, 0.6, 6).tolist(), "steps": 40, "walks": 100, "exact": False}
    expected = jw.sweep(**options, device=gpu_device)

    def raise_interrupt(completed_walks, _):
        if completed_walks > 300:
            raise KeyboardInterrupt

    for name in ("same", "other"):
        with pytest.raises(KeyboardInterrupt):
            jw.sweep(**options, device=gpu_device, out=tmp_path / name, progress=raise_interrupt)
    group_sizes.clear()
    pd.testing.assert_frame_equal(
        jw.sweep(**options, device=gpu_device, out=tmp_path / "same"), expected, check_exact=True
    )
    assert group_sizes == [2, 2]
    assert_tables_close(compute_on_cpu(jw.sweep, **options, kernel="scan", out=tmp_path / "other"), expected)
    assert jw.load_results(tmp_path / "other").record["kernel"] == "fused; scan"


@pytest.mark.parametrize("command", [jw.run, lambda **options: jw.sweep(**options, exact=False)], ids=["run", "sweep"])
def test_device_to_host_bytes_are_independent_of_walk_count(command, gpu_device, monkeypatch):
    monkeypatch.setattr(simulation, "MAX_PLOTTED_LISTS", 100)
    transfer_sizes = []

    def wrap_transfer(transfer):
        def record_transfer(value, *arguments, **keywords):
            transfer_sizes.extend(leaf.nbytes for leaf in jax.tree.leaves(value) if isinstance(leaf, jax.Array))
            return transfer(value, *arguments, **keywords)

        return record_transfer

    def measure_transferred_bytes(walks):
        transfer_sizes.clear()
        with monkeypatch.context() as patch:
            for module, name in ((np, "asarray"), (np, "array"), (jax, "device_get")):
                patch.setattr(module, name, wrap_transfer(getattr(module, name)))
            command(walks=walks, steps=20, batch_size=500, device=gpu_device)
        return sum(transfer_sizes)

    measure_transferred_bytes(1000)  # The first call also includes one-time transfers.
    assert measure_transferred_bytes(1000) == measure_transferred_bytes(5000) > 0


def test_package_imports_eagerly_without_optional_dependencies():
    """Python 3.12 has no lazy imports, so an import cycle or a missing dependency would fail at import time."""
    code = """
import sys
if sys.version_info >= (3, 15):
    sys.set_lazy_imports_filter(lambda *_: False)
sys.modules.update(dict.fromkeys(["hydra", "omegaconf", "platformdirs", "pooch", "python_calamine"]))
import jaxwalk
assert "jaxwalk.report.sections" in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
