import os
import pickle
import subprocess
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from oracles import assert_frequencies, compute_first_hits, generate_weights

import jaxwalk as jw
from jaxwalk.markov.engine import tables

CHAIN = jw.Chain.from_weights(generate_weights(2, state_count=40, density=0.1))
TARGETS = [7, 0, 39, 7, *range(10, 20)]
WALK_COUNT, STEPS = 50, 37
# These are exactly representable in float32.
RHOS = np.array([0, 0.125, 0.75], np.float32)
STRICT_CONFIG = {"jax_numpy_rank_promotion": "raise", "jax_numpy_dtype_promotion": "strict", "jax_debug_nans": True}


def sample_expected_paths(seed=0, rho=0.0, start=0, **options):
    return jw.paths(CHAIN, start, WALK_COUNT, STEPS, seed=int(seed), rho=float(rho), **options)


def sample_hits_and_states(walker, seed=0, rho=None):
    """Return the result of `first_hits`, and the (walks, steps) states that `fold` passes to `update`."""

    def store_state(states, step):
        return states.at[:, step.time - 1].set(step.state)

    states = walker.fold(store_state, np.zeros((WALK_COUNT, STEPS), np.int32), seed, WALK_COUNT, STEPS, rho=rho)
    return walker.first_hits(seed, WALK_COUNT, STEPS, rho=rho), states


def assert_matches_paths(sample, paths):
    hits, states = sample
    np.testing.assert_array_equal(hits, compute_first_hits(paths, TARGETS))
    np.testing.assert_array_equal(states, paths[:, 1:])


@pytest.fixture(scope="module")
def walker():
    return jw.Walker(CHAIN, 0, TARGETS)


@pytest.fixture
def strict_config():
    """Set the options globally, because a context manager would not apply to worker threads."""
    original_config = {name: jax.config.values[name] for name in STRICT_CONFIG}
    for name, value in STRICT_CONFIG.items():
        jax.config.update(name, value)
    yield
    for name, value in original_config.items():
        jax.config.update(name, value)


@pytest.mark.parametrize("x64", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_walker_matches_paths_without_jit(walker, x64):
    with jax.enable_x64(x64):
        assert_matches_paths(sample_hits_and_states(walker, 2**64 - 1, 0.1), sample_expected_paths(2**64 - 1, 0.1))
        assert jax.enable_x64.value == x64


@pytest.mark.slow
@pytest.mark.parametrize("x64", [False, True])
def test_walker_matches_paths_as_jit_closure_and_argument(walker, x64):
    with jax.enable_x64(x64):
        sample = jax.jit(partial(sample_hits_and_states, walker))(3, 0.25)
        assert_matches_paths(sample, sample_expected_paths(3, 0.25))
        sample = jax.jit(sample_hits_and_states)(walker, np.uint32(2**32 - 1), 0.25)
        assert_matches_paths(sample, sample_expected_paths(2**32 - 1, 0.25))
        assert jax.enable_x64.value == x64
    assert sample[0].dtype == np.int32


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [
        jax.vmap,
        lambda function: jax.jit(jax.vmap(function)),
        lambda function: jax.vmap(jax.jit(function)),
        lambda function: lambda *arrays: lax.map(lambda scalars: function(*scalars), arrays),
    ],
    ids=["vmap", "jit of vmap", "vmap of jit", "map"],
)
def test_walker_matches_paths_when_mapped_over_seed_and_rho(walker, transform):
    hits, states = jax.device_get(transform(partial(sample_hits_and_states, walker))(np.arange(3), RHOS))
    for seed, rho in enumerate(RHOS):
        assert_matches_paths((hits[seed], states[seed]), sample_expected_paths(seed, rho))


@pytest.mark.slow
def test_first_hits_with_max_items_matches_sampler_under_vmap():
    walker = jw.Walker(CHAIN, 0, range(12), max_items=3)
    hits = jax.vmap(lambda rho: walker.first_hits(1, 50, 3000, rho=rho))(RHOS)
    for actual, rho in zip(np.asarray(hits), RHOS, strict=True):
        expected = jw.first_hits(CHAIN, 0, range(12), 50, 3000, seed=1, rho=float(rho), max_items=3)
        np.testing.assert_array_equal(actual, expected)


def check_shard_map():
    """Run in a subprocess that has three CPU devices."""
    mesh, sharded, replicated = jax.make_mesh((3,), ("shard",)), jax.P("shard"), jax.P()

    def sample_shard(walker, seeds, rhos):
        limited_hits = walker.first_hits(seeds[0], 50, 900, rho=rhos[0], max_items=2)
        last_time = walker.fold(lambda _, step: step.time, 0, seeds[0], 2, 5)
        outputs = *sample_hits_and_states(walker, seeds[0], rhos[0]), limited_hits, last_time
        return jax.tree.map(lambda array: array[None], outputs)

    sample = jax.shard_map(sample_shard, mesh=mesh, in_specs=(replicated, sharded, sharded), out_specs=sharded)
    inputs = jax.device_put((np.arange(3), RHOS), jax.NamedSharding(mesh, sharded))
    hits, states, limited_hits, last_times = jax.device_get(jax.jit(sample)(jw.Walker(CHAIN, 0, TARGETS), *inputs))
    assert last_times.tolist() == [5, 5, 5]
    for seed, rho in enumerate(RHOS):
        # One batch runs on one device, so these compile once instead of once per device.
        options = {"seed": seed, "rho": float(rho), "batch_size": 50}
        assert_matches_paths((hits[seed], states[seed]), sample_expected_paths(**options))
        expected = jw.first_hits(CHAIN, 0, TARGETS, 50, 900, max_items=2, **options)
        np.testing.assert_array_equal(limited_hits[seed], expected)


@pytest.mark.slow
def test_walker_matches_paths_under_shard_map():
    variables = {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
    code = f"import runpy; runpy.run_path({__file__!r})['check_shard_map']()"
    subprocess.run([sys.executable, "-c", code], env=os.environ | variables, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("create_key", [jax.random.key, jax.random.PRNGKey])
def test_walker_with_prng_key_matches_paths_and_exact_probabilities(create_key):
    walker, keys = jw.Walker(CHAIN, 0, TARGETS, rho=0.1), jax.random.split(create_key(0), 2)
    hits, states = jax.device_get(jax.jit(jax.vmap(partial(sample_hits_and_states, walker)))(keys))
    assert (states[0] != states[1]).any()
    seed = np.asarray(jax.random.bits(keys[1], (2,), np.uint32)).view(np.uint64).item()
    assert_matches_paths((hits[1], states[1]), sample_expected_paths(seed, 0.1))
    hit_counts = (np.asarray(walker.first_hits(keys[0], 50_000, 9)) >= 0).sum(axis=0)
    assert_frequencies(hit_counts, jw.hit_probabilities(CHAIN, 0, TARGETS, 9, rho=0.1)[-1], 50_000)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"start": np.arange(50) % 30, "dead_ends": "restart", "rho": 0.2, "jump": "to_cue"},
        {"start": {3: 1.0, 9: 2.5}, "transition": "uniform", "rho": 0.2, "storage": "dense"},
        {"jump_to": "uniform", "rho": 0.3, "dead_ends": "prune", "device": "cpu"},
    ],
    ids=["start per walk", "start distribution", "uniform jumps"],
)
def test_walker_options_match_paths_after_pickle_and_device_get(options):
    walker = jw.Walker(CHAIN, targets=TARGETS, **{"start": 0} | options)
    sample_seeds = jax.vmap(jax.jit(sample_hits_and_states), (None, 0))
    for walker_copy in (walker, pickle.loads(pickle.dumps(walker)), jax.device_get(walker)):
        hits, states = jax.device_get(sample_seeds(walker_copy, np.arange(2)))
        for seed in range(2):
            assert_matches_paths((hits[seed], states[seed]), sample_expected_paths(seed, **options))


@pytest.mark.slow
def test_uint64_tables_are_preserved_by_device_get(monkeypatch):
    monkeypatch.setattr(tables, "_narrow_dtype", lambda codes: codes | np.uint64(0))
    walker = jw.Walker(CHAIN, 0, TARGETS)
    monkeypatch.undo()
    assert max(leaf.ndim for leaf in jax.tree.leaves(walker)) == 2
    sample = jax.jit(sample_hits_and_states)(jax.device_get(walker), 0, 0.25)
    assert_matches_paths(sample, sample_expected_paths(0, 0.25))


@pytest.mark.slow
def test_walker_constructed_inside_jit_matches_paths():
    sample = jax.jit(lambda seed: sample_hits_and_states(jw.Walker(CHAIN, 0, TARGETS), seed))(4)
    assert_matches_paths(sample, sample_expected_paths(4))


def test_fold_passes_each_transition_jump_and_time_to_update():
    cycle = jw.Chain(np.roll(np.eye(50), 1, axis=1))
    costs = np.random.default_rng(0).integers(100, size=(50, 50))

    def update_totals(totals, step):
        assert step.time.shape == () and jnp.zeros(1).dtype == np.float32
        return {
            "cost": totals["cost"] + jnp.asarray(costs)[step.previous, step.state],
            "jumps": totals["jumps"] + step.jumped,
            "times": totals["times"] + step.time,
        }

    init = {"cost": jnp.zeros(200), "jumps": np.zeros(200, int), "times": 0}
    totals = jw.Walker(cycle, 0, jump="to_cue").fold(update_totals, init, 5, walks=200, steps=20, rho=0.3)
    states = jw.paths(cycle, 0, 200, 20, seed=5, rho=0.3, jump="to_cue")
    np.testing.assert_array_equal(totals["cost"], costs[states[:, :-1], states[:, 1:]].sum(axis=1))
    np.testing.assert_array_equal(totals["jumps"], (states[:, 1:] == 0).sum(axis=1))
    assert totals["times"] == sum(range(1, 21))
    dtypes = {name: total.dtype.name for name, total in totals.items()}
    assert dtypes == {"cost": "float32", "jumps": "int32", "times": "int32"}


@pytest.mark.slow
def test_walker_with_zero_steps_returns_init_and_start_hits(walker):
    assert walker.fold(lambda total, step: total + 1, 7, walks=WALK_COUNT, steps=0) == 7
    expected = compute_first_hits(np.zeros((WALK_COUNT, 1)), TARGETS)
    np.testing.assert_array_equal(walker.first_hits(0, WALK_COUNT, 0), expected)


@pytest.mark.slow
def test_fold_is_differentiable_in_closed_over_arrays(walker):
    @jax.jit
    def sum_rewards(rewards, rho):
        return walker.fold(lambda total, step: total + rewards[step.state].sum(), 0.0, 0, WALK_COUNT, STEPS, rho=rho)

    visits = np.bincount(sample_expected_paths()[:, 1:].ravel(), minlength=40)
    np.testing.assert_array_equal(jax.grad(sum_rewards)(jnp.ones(40), 0.0), visits)


@pytest.mark.slow
def test_strict_jax_config_applies_only_to_user_code(walker, request):
    expected_items = jw.run("embedded", walks=50, steps=40).summary["mean_items"].item()
    request.getfixturevalue("strict_config")
    assert_matches_paths(sample_hits_and_states(walker, jnp.int32(3), 0.25), sample_expected_paths(3, 0.25))
    np.testing.assert_array_equal(
        jw.Walker(CHAIN, 0, [7]).first_hits(0, WALK_COUNT, STEPS), jw.first_hits(CHAIN, 0, [7], WALK_COUNT, STEPS)
    )
    with pytest.raises(ValueError, match="rank_promotion"):
        walker.fold(lambda total, step: total + step.state, jnp.zeros((2, WALK_COUNT), int), 0, WALK_COUNT, STEPS)
    assert jw.run("embedded", walks=50, steps=40).summary["mean_items"].item() == expected_items


@pytest.mark.slow
def test_first_hits_lowers_to_platform_specific_kernel(walker, monkeypatch):
    monkeypatch.delenv("JAXWALK_FORM", raising=False)
    traced = jax.jit(lambda walker: walker.first_hits(0, 64, 100)).trace(walker)
    cpu_hlo, gpu_hlo = (traced.lower(lowering_platforms=(platform,)).as_text() for platform in ("cpu", "cuda"))
    padded_record, unpadded_record = "tensor<14x96xui16>", "tensor<13x64xui16>"
    assert padded_record in cpu_hlo and padded_record not in gpu_hlo and unpadded_record in gpu_hlo
    # The GPU's loop is unrolled 16 times.
    assert gpu_hlo.count("call @") >= cpu_hlo.count("call @") + 15


@pytest.mark.parametrize(("walks", "steps", "dtype"), [(2**30, 2**31 - 1, np.int32), (1, 10**12, np.int64)])
def test_first_hits_traces_at_max_walks_and_steps(walker, walks, steps, dtype):
    result = jax.eval_shape(lambda: walker.first_hits(0, walks, steps))
    assert (result.shape, result.dtype) == ((walks, len(TARGETS)), dtype)


def test_fold_lowers_under_jit_with_more_steps_than_int32(walker):
    lowered = jax.jit(
        lambda seed: walker.fold(lambda total, step: total + step.state, np.int32([0]), seed, 1, 2**31 + 5)
    )
    assert lowered.lower(0).out_info.shape == (1,)


def fold_one_step(walker, update, init):
    # `eval_shape` raises the same errors as a call, and compiles nothing.
    return jax.eval_shape(lambda: walker.fold(update, init, walks=3, steps=1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda walker: walker.first_hits(rho=1.5), "rho must be a number"),
        (lambda walker: walker.first_hits(rho=jnp.array(np.nan)), "rho must be a number"),
        (lambda walker: walker.first_hits(rho=RHOS), "use jax.vmap"),
        (lambda walker: walker.first_hits(-1), "seed must"),
        (lambda walker: walker.first_hits(jnp.array(-1)), "seed must"),
        (lambda walker: walker.first_hits(np.arange(2)), "use jax.vmap"),
        (lambda walker: walker.first_hits("one"), "seed must"),
        (lambda walker: jax.jit(walker.first_hits)(0.5), "seed must be one integer"),
        (lambda walker: jax.jit(walker.first_hits)(0, 10), "walks cannot be traced"),
        (lambda walker: jax.jit(lambda count: walker.first_hits(max_items=count))(2), "max_items cannot be traced"),
        (lambda _: jax.vmap(lambda start: jw.Walker(CHAIN, start))(jnp.arange(2)), "start cannot be traced"),
        (lambda _: jax.jit(lambda target: jw.Walker(CHAIN, 0, [target]))(1), "targets cannot be traced"),
        (lambda _: jax.jit(lambda rho: jw.paths(CHAIN, 0, rho=rho))(0.1), "rho cannot be traced here"),
        (lambda walker: walker.fold(0, lambda total, step: total), "function update"),
        (lambda walker: fold_one_step(walker, lambda total, step: total + step.state, 0), r"int32\[\].*int32\[3\]"),
        (lambda walker: fold_one_step(walker, lambda total, step: None, 0), "returned None"),
        (lambda walker: fold_one_step(walker, lambda total, _: total / 2, np.zeros(2, int)), r"returned float32\[2\]"),
        (lambda walker: jax.grad(lambda rho: walker.first_hits(rho=rho).mean())(0.1), "no gradient in rho"),
        (lambda walker: walker.first_hits(walks=0), "walks must"),
        (lambda walker: walker.first_hits(walks=2**30 + 1), "walks must .* 1,073,741,824"),
        (lambda walker: walker.first_hits(steps=10**12 + 1), "steps must .* 1,000,000,000,000"),
        (lambda walker: walker.first_hits(max_items=0), "max_items must"),
        (lambda _: jw.Walker(CHAIN, 0).first_hits(), "needs targets"),
        (lambda _: jw.Walker(CHAIN, [0, 1], [2]).first_hits(), "2 states for 1,000 walks"),
        (lambda _: jw.Walker(CHAIN, 0, []), "number of targets"),
        (lambda _: jw.Walker(CHAIN, 0, jumps="to_cue"), "did you mean 'jump'"),
        (lambda _: jw.Walker(CHAIN, 0, batch_size=9), "each call is one batch"),
        (lambda _: jw.Walker(CHAIN, 0, steps=9), "pass steps to"),
    ],
)
def test_walker_rejects_invalid_arguments(walker, call, message):
    with pytest.raises(jw.InputError, match=message):
        call(walker)
