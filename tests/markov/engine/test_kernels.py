"""Both kernels reproduce the results of earlier releases. Without a GPU, the CPU runs the GPU's code paths."""

import jax
import numpy as np
import pytest
from emulation import disable_emulation_optimization
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel_cases import CASES, build_chain, read_expected_digests
from oracles import compute_first_hits, generate_weights, to_hit_lists

import jaxwalk as jw
from jaxwalk.markov.engine.bitset_log import MAX_REGISTER_WORDS
from jaxwalk.markov.engine.compilation import get_jitted
from jaxwalk.markov.engine.recorders import FirstHits, Paths
from jaxwalk.markov.engine.selection import select_executor
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.streaming import Engine
from jaxwalk.markov.engine.tables import build_tables
from jaxwalk.markov.walk import Walk

pytestmark = pytest.mark.slow
KERNELS = ["scan", "fused"]


@pytest.fixture(autouse=True)
def unoptimized_emulation(monkeypatch):
    disable_emulation_optimization(monkeypatch)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_fused_kernel_matches_stored_digest(case, gpu_device, force_layout):
    force_layout(case.layout)
    assert case.compute_digest(kernel="fused", device=gpu_device) == read_expected_digests()[str(case)]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_scan_kernel_matches_stored_digest(case, request, monkeypatch, force_layout):
    """One case for each recorder uses the kernel's GPU variant, and the others use its CPU variant."""
    force_layout(case.layout)
    monkeypatch.delenv("JAXWALK_FORM", raising=False)
    device = request.getfixturevalue("gpu_device") if case.seed % 6 == case.seed // 6 else "cpu"
    assert case.compute_digest(kernel="scan", device=device) == read_expected_digests()[str(case)]


@pytest.mark.parametrize("target_count", [1, 31, 32, 32 * MAX_REGISTER_WORDS - 1, 32 * MAX_REGISTER_WORDS])
def test_fused_first_hits_match_paths_at_bit_set_word_boundaries(target_count, gpu_device):
    chain = jw.Chain.from_weights(generate_weights(5, state_count=400, density=0.05, dead_end_count=0))
    expected = compute_first_hits(jw.paths(chain, 0, 70, 300, device="cpu", kernel="scan"), range(target_count))
    assert (expected[:, -1] >= 0).any()
    actual = jw.first_hits(chain, 0, range(target_count), 70, 300, device=gpu_device, kernel="fused")
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("steps", [0, 1, 2**15, 10**12])
@pytest.mark.parametrize("kernel", KERNELS)
def test_first_hits_match_paths_for_each_time_dtype(kernel, steps, gpu_device):
    chain, options = jw.Chain([[0.9, 0.09, 0.01], [0.5, 0.48, 0.02], [1, 0, 0]]), {"walks": 5, "avoid": [2]}
    expected = compute_first_hits(
        jw.paths(chain, 0, steps=min(steps, 3000), device="cpu", kernel="scan", **options), [1, 0]
    )
    actual = jw.first_hits(chain, 0, [1, 0], steps=steps, device=gpu_device, kernel=kernel, **options)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("kernel", KERNELS)
def test_ordered_hits_match_first_hits_of_paths(kernel, gpu_device):
    """The chain is fixed, so that all Hypothesis examples share the same compiled programs."""
    chain, (devices, kernel, _) = build_chain("uint32"), select_executor(gpu_device, kernel)
    recorder = FirstHits(40, 25, max_items=6, is_ordered=True)
    run_recorder = get_jitted(record_batch, devices[0].platform)
    order_hits = get_jitted(lambda record: kernel.order_hits(record, recorder.hit_format, 20), devices[0].platform)

    @settings(max_examples=40)
    @given(
        seed=st.integers(0, 2**64 - 1),
        first_index=st.integers(0, 10**12),
        start=st.integers(0, 89),
        rho=st.floats(0, 1),
    )
    def check_batch(seed, first_index, start, rho):
        walk, batch = (
            Walk(chain, start),
            BatchSpec.from_walk_indices(seed, range(first_index, first_index + 17), rho, 20, kernel),
        )
        paths = np.asarray(run_recorder(build_tables(walk, None), batch, Paths(90, 25)))[:, :17].T
        hits = order_hits(run_recorder(build_tables(walk, walk.resolve_targets(range(40))), batch, recorder))
        tags, times = recorder.hit_format.unpack_hits(np.asarray(hits))
        for lane, items in enumerate(to_hit_lists(compute_first_hits(paths, range(40)))):
            actual = [(time, tag) for time, tag in zip(times[:, lane], tags[:, lane], strict=True) if time <= 25]
            assert actual == [(0, start)] * (start < 40) + [tuple(item) for item in items[:6]]

    check_batch()


def test_kernels_agree_for_walk_indices_above_32_bits(gpu_device):
    walk = Walk(build_chain("uint32"), np.arange(7), rho=0.1)

    def sample_paths(first_index, **options):
        engine = Engine(walk, range(first_index, first_index + 60), 1, **options)
        return np.hstack(list(engine.stream_batches(Paths(90, 20), None, 30, lambda _, record: np.asarray(record))))

    actual = sample_paths(2**32 - 20, device=gpu_device, kernel="fused")
    np.testing.assert_array_equal(actual, sample_paths(2**32 - 20, device="cpu", kernel="scan"))
    assert actual[0].tolist() == [index % 7 for index in range(2**32 - 20, 2**32 + 40)]


def test_fused_walker_matches_scan_under_jit_and_nested_vmap(gpu_device):
    chain, rhos = build_chain("uint32"), np.array([0, 0.125, 0.75], np.float32)
    walker = jw.Walker(chain, 0, range(40), max_items=9, device=gpu_device, kernel="fused")

    def sample_hits(walker, seed, rho):
        return walker.first_hits(seed, 130, 50, rho=rho)

    actual = jax.jit(jax.vmap(jax.vmap(sample_hits, (None, None, 0)), (None, 0, None)))(walker, np.arange(2), rhos)
    assert jax.vmap(sample_hits, (None, 0, None))(walker, np.arange(0), 0.5).shape == (0, 130, 40)
    for seed, rho_index in np.ndindex(2, 3):
        options = {"seed": seed, "rho": float(rhos[rho_index]), "max_items": 9, "device": "cpu", "kernel": "scan"}
        np.testing.assert_array_equal(actual[seed, rho_index], jw.first_hits(chain, 0, range(40), 130, 50, **options))


def test_fused_walker_matches_scan_under_shard_map(gpu_device):
    chain, devices = build_chain("uint32"), jax.devices(gpu_device)
    walker, mesh = jw.Walker(chain, 0, range(40), kernel="fused"), jax.sharding.Mesh(devices, ("shard",))
    sample_hits = jax.shard_map(
        lambda walker, seeds: walker.first_hits(seeds[0], 20, 50),
        mesh=mesh,
        in_specs=(jax.P(), jax.P("shard")),
        out_specs=jax.P("shard"),
    )
    seeds = range(4, 4 + len(devices))
    expected = [jw.first_hits(chain, 0, range(40), 20, 50, seed=seed, device="cpu", kernel="scan") for seed in seeds]
    np.testing.assert_array_equal(jax.jit(sample_hits)(walker, np.array(seeds)), np.vstack(expected))
