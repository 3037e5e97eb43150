"""The fused kernel as compiled for NVIDIA GPUs, checked without one."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import jax
import numpy as np
import pytest
from kernel_cases import CASES, build_chain, read_expected_digests

import jaxwalk as jw
from jaxwalk.fluency.analysis.batches import Analysis
from jaxwalk.fluency.analysis.hit_times import HitBins
from jaxwalk.fluency.simulation.condition_groups import simulate_rhos
from jaxwalk.markov.engine import fused, selection
from jaxwalk.markov.engine.fused import FusedKernel
from jaxwalk.markov.engine.kernel import get_index_dtype
from jaxwalk.markov.engine.recorders import FinalStates, FirstHits, Paths, ReturnTimes, StatesAtTimes, Visits
from jaxwalk.markov.engine.rewards import Rewards, TransitionTable
from jaxwalk.markov.engine.scan import ScanKernel
from jaxwalk.markov.engine.search import Search
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.tables import build_tables
from jaxwalk.markov.jax_config import config_context
from jaxwalk.markov.sampling import walker
from jaxwalk.markov.walk import Walk

pytestmark = pytest.mark.slow
if not os.environ.get("JAXWALK_REQUIRE_CUDA_COMPILER") and not find_spec("jax_plugins"):
    pytest.skip("needs the dependency group cuda-compiler (see docs/development.md)", allow_module_level=True)

cuda_compiler, ptx_backend = import_module("cuda_compiler"), import_module("ptx_backend")
FUSED = FusedKernel(import_module("jaxwalk.markov.engine.mosaic"))
BATCH_SIZE = 2**20
SPARSE_REWARDS = TransitionTable(np.zeros(90), 90, np.zeros(90, np.int32), np.zeros(91, np.uint32), 3)


def compile_recorder(name, steps, capability="9.0", kernel=FUSED):
    walk = Walk(build_chain("uint32"), np.ones(90), avoid=[89]).with_guess_distribution(np.full(90, 1 / 90))
    first_hits, tagged_targets = (
        FirstHits(80, steps, has_end_tag=True),
        walk.resolve_targets(range(80)).with_set(walk.absorbing_states),
    )
    recorder, tagged_targets = {
        "first hits": (first_hits, tagged_targets),
        "many targets": (FirstHits(5000, steps, max_items=30), None),
        "ordered hits": (replace(first_hits, is_ordered=True), tagged_targets),
        "search": (Search(np.uint64(1), np.int64(steps), first_hits, keeps_cue=False), tagged_targets),
        "paths": (Paths(90, steps), None),
        "visits": (Visits(90, steps), None),
        "final states": (FinalStates(steps), None),
        "rewards": (Rewards(np.zeros(90), steps, SPARSE_REWARDS, np.float64(0.9), np.ones(11)), None),
        "states at times": (StatesAtTimes(np.arange(5, dtype=get_index_dtype(steps)), steps), None),
        "return times": (ReturnTimes(steps), None),
    }[name]
    batch = BatchSpec.from_walk_indices(0, range(BATCH_SIZE), 0, BATCH_SIZE, kernel)
    with config_context():
        arguments = build_tables(walk, tagged_targets), batch, recorder
        return cuda_compiler.compile_for_gpu(record_batch, *arguments, capability=capability)


def check_recorders(capability, names):
    for name in names:
        program = compile_recorder(name, 1750, capability)
        [report] = program.get_dumps(".ptxas")
        assert re.search(rf"for 'sm_{capability.replace('.', '')}a?'", report), report
        assert program.count_local_memory_bytes() == 0, report
        assert program.get_register_counts()[0] <= 64, report
        assert program.count_launches() <= 4, name


RECORDER_NAMES = ["first hits", "many targets", "ordered hits", "search", "paths", "visits", "final states", "rewards"]
RECORDER_NAMES += ["states at times", "return times"]


@pytest.mark.parametrize("capability", selection.COMPUTE_CAPABILITIES)
def test_recorders_compile_without_register_spills(capability):
    names = RECORDER_NAMES if capability in ("8.0", "9.0", "10.0") else ["ordered hits"]
    # Mosaic compiles for one capability per process.
    code = f"import runpy; runpy.run_path({__file__!r})['check_recorders']({capability!r}, {names!r})"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, check=True)


@pytest.mark.parametrize("name", RECORDER_NAMES)
def test_fused_launch_count_is_independent_of_steps(name):
    short_program, long_program = (compile_recorder(name, steps) for steps in (10, 5000 if name == "paths" else 10**12))
    assert short_program.count_launches() == long_program.count_launches() <= 4
    assert long_program.count_local_memory_bytes() == 0


def test_scan_kernel_takes_about_two_launches_per_step():
    assert 1000 < compile_recorder("first hits", 1000, kernel=ScanKernel(is_gpu=True)).count_launches() < 2500


@pytest.mark.parametrize(
    ("kernel", "steps"),
    [(FUSED, [1750]), (FUSED, [100, 1000, 100_000]), (ScanKernel(is_gpu=True), [1750])],
    ids=["fused run", "fused sweep", "scan run"],
)
def test_batch_allocation_is_within_memory_estimate(kernel, steps):
    data = jw.load_data("embedded")
    plan = import_module("h100_plan").plan_batch(data, data.targets, steps, kernel)
    assert plan.estimated_bytes_per_walk / 4 < plan.allocated_bytes_per_walk <= plan.estimated_bytes_per_walk
    if kernel == FUSED:
        assert sum(program.count_launches() for program in plan.programs) <= 15 + 40 * len(steps)
        assert not any(" sort(" in program.executable.as_text() for program in plan.programs)
        assert [program.count_local_memory_bytes() for program in plan.programs[:2]] == [0, 0]


def test_rho_group_launch_count_is_below_group_size():
    data = jw.load_data("embedded")
    walk, analysis = Walk(data.chain, data.start), Analysis.from_words(data.words, data.scheme, [100])
    tables, bins = build_tables(walk, data.target_sets.with_set(walk.absorbing_states)), HitBins(len(data.words), [100])
    arguments = BatchSpec.from_walk_indices(0, range(1000), 0, 1024, FUSED), np.zeros(100), analysis.recorder, analysis
    with config_context():
        program = cuda_compiler.compile_for_gpu(
            simulate_rhos, tables, *arguments, bins.create_histogram(), bins.build_binning()
        )
    assert program.count_launches() < 40


@pytest.fixture
def fused_walker(monkeypatch):
    executor = selection.Executor(cuda_compiler.create_devices(), FUSED, "")
    monkeypatch.setattr(walker, "select_executor", lambda *_: executor)
    return jw.Walker(build_chain("uint32"), 0, range(40))


@pytest.mark.parametrize(
    "create_chain", [jw.DenseChain, lambda matrices: jw.DenseChain.from_schedule(matrices.reshape(10, 100, 10, 10))]
)
def test_batch_of_chains_compiles_to_one_fused_kernel(create_chain, fused_walker):
    def sample_hits(matrices):
        return jw.Walker(create_chain(matrices), 0, [9]).first_hits(0, 1000, 100)

    program = cuda_compiler.compile_for_gpu(sample_hits, np.zeros((1000, 10, 10), np.float32))
    assert len(program.get_register_counts()) == 1 and program.count_local_memory_bytes() == 0
    assert program.count_launches() < 60


def test_walker_ptx_under_nested_vmap_is_independent_of_x64(fused_walker):
    @jax.jit
    def sample_hits(walker, seed, rho):
        return walker.first_hits(seed, 1000, 1750, rho=rho)

    def compile_ptx(x64):
        batched = jax.vmap(jax.jit(jax.vmap(sample_hits, (None, None, 0))), (None, 0, None))
        with jax.enable_x64(x64):
            arguments = fused_walker, np.arange(3, dtype=np.int32), np.zeros(5, np.float32)
            program = cuda_compiler.compile_for_gpu(batched, *arguments)
        assert program.executable.out_info.shape == (3, 5, 1000, 40)
        assert program.count_launches() < 10
        [ptx] = program.get_dumps(".ptx")
        return re.sub(r"\s*\.(loc|file)\b.*", "", ptx)

    assert compile_ptx(x64=False) == compile_ptx(x64=True)


def test_walker_compiles_under_shard_map(fused_walker):
    mesh = jax.sharding.Mesh(cuda_compiler.create_devices(count=2), ("shard",))

    @partial(jax.shard_map, mesh=mesh, in_specs=(jax.P(), jax.P("shard")), out_specs=jax.P("shard"))
    def sample_hits(walker, seeds):
        return walker.first_hits(seeds[0], 1000, 1750)

    arguments = fused_walker, np.arange(2, dtype=np.int32)
    program = cuda_compiler.compile_for_gpu(sample_hits, *arguments, sharding=jax.NamedSharding(mesh, jax.P()))
    assert len(program.get_dumps(".ptx")) == 1
    assert program.executable.out_info.shape == (2000, 40)


@pytest.fixture
def backend(monkeypatch):
    """A backend that makes `kernel=fused` execute the compiled PTX on the CPU."""
    directory = Path(os.environ.get("JAXWALK_DATA", ".")).parent
    if not (directory / "ptx_runner.py").exists():
        pytest.skip("needs ptx_runner.py beside the JAXWALK_DATA directory")
    monkeypatch.syspath_prepend(directory)
    runner = import_module("ptx_runner")
    translate = partial(ptx_backend.translate_instruction, runner.translate_instruction, runner.translate_operand)
    backend = ptx_backend.PtxBackend(runner)
    monkeypatch.setattr(runner, "translate_instruction", translate)
    monkeypatch.setattr(selection, "load_backend", lambda _: backend)
    monkeypatch.setattr(selection, "check_fused_kernel", lambda _: None)
    monkeypatch.setenv("JAXWALK_FORM", "gpu")
    return backend


@pytest.mark.parametrize("case", [case for case in CASES if (case.seed + case.seed // 6) % 2 == 0], ids=str)
def test_ptx_matches_stored_digest(case, backend, force_layout):
    force_layout(case.layout)
    assert case.compute_digest(kernel="fused", device="cpu") == read_expected_digests()[str(case)]
    assert backend.kernel_count > 0


def test_ptx_equals_scan_for_cue_switching_with_similarity_drop(backend):
    options = {"transition": "cue_switching", "switch": "similarity_drop", "walks": 200, "steps": 30, "device": "cpu"}
    actual, expected = (jw.run(**options, kernel=kernel).summary for kernel in ("fused", "scan"))
    assert actual.equals(expected)
    assert backend.kernel_count > 0


def test_ptx_equals_scan_under_nested_vmap_without_x64(backend):
    """70,000 is above CUDA's limit on the second axis of a grid."""

    def sample_grid(kernel):
        walker = jw.Walker(build_chain("uint32"), 0, range(33), kernel=kernel)
        sample_hits = jax.jit(lambda seed, rho: walker.first_hits(seed, 3, 6, rho=rho))
        return jax.vmap(jax.vmap(sample_hits, (0, None)), (None, 0))(np.arange(70_000), np.array([0, 0.5]))

    np.testing.assert_array_equal(sample_grid("fused"), sample_grid("scan"))
    assert backend.kernel_count > 0


def test_ptx_equals_scan_with_rare_edges_and_a_rare_rho(backend):
    chain = jw.Chain.from_weights(np.random.default_rng(0).random((30, 30)) ** 10)
    actual, expected = (jw.paths(chain, 0, 200, 50, rho=1e-9, kernel=kernel) for kernel in ("fused", "scan"))
    np.testing.assert_array_equal(actual, expected)
    assert backend.kernel_count > 0


def test_ptx_supports_walk_and_element_indices_above_32_bits(backend, monkeypatch):
    """The record has over 2**32 elements, but only the memory pages that valid lanes write to are committed."""
    # Tracing would copy the record.
    monkeypatch.setattr(fused, "_run_threads", lambda backend, *arguments: backend.run_threads(*arguments))
    tables = build_tables(Walk(build_chain("uint32"), np.ones(90)), None)
    indices, steps = range(2**32 - 4, 2**32 + 4), 70
    with config_context():
        actual = record_batch(
            tables, BatchSpec.from_walk_indices(3, indices, 0.1, 2**26, FusedKernel(backend)), Paths(90, steps)
        )
        expected = jax.jit(record_batch)(
            tables, BatchSpec.from_walk_indices(3, indices, 0.1, 8, ScanKernel(False)), Paths(90, steps)
        )
    assert actual.size > 2**32
    np.testing.assert_array_equal(actual[:, :8], expected)


def test_ptx_equals_scan_for_rewards_on_a_batch_of_schedules(backend):
    rng = np.random.default_rng(0)
    schedules = jw.DenseChain.from_schedule(rng.dirichlet(np.ones(5), (3, 8, 5)))
    arguments = {"reward": rng.random((3, 5)), "transition_reward": rng.random((5, 5)), "steps": 8, "discount": 0.9}
    actual, expected = (
        jw.total_rewards(schedules, 0, walks=100, kernel=kernel, **arguments) for kernel in ("fused", "scan")
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-12)
    assert backend.kernel_count > 0
