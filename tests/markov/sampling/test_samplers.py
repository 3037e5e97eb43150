import hashlib
import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_frequencies, build_transition_matrix, compute_first_hits, enumerate_paths, generate_weights
from scipy import sparse

import jaxwalk as jw
from jaxwalk.markov.engine import tables
from jaxwalk.markov.engine.streaming import Engine
from jaxwalk.markov.walk import Walk

SMALL_WEIGHTS = generate_weights(1, state_count=5)
SMALL_CHAIN = jw.Chain.from_weights(SMALL_WEIGHTS, list("abcde"))
LARGE_CHAIN = jw.Chain.from_weights(generate_weights(2, state_count=40, density=0.1))
START_DISTRIBUTION = np.array([0.7, 0, 0, 0.3, 0])
JUMP_DISTRIBUTION = np.array([0.0, 0.1, 0.6, 0.0, 0.3])
# stored/format1-walks.txt depends on the order of these.
RULES = [
    {},
    {"transition": "uniform"},
    {"rho": 0.3},
    {"rho": 1.0},
    {"rho": 0.3, "jump": "to_cue", "transition": "uniform"},
    {"rho": 0.3, "jump_to": "uniform", "transition": "uniform"},
    {"rho": 0.3, "jump_to": JUMP_DISTRIBUTION, "jump": "through_cue", "dead_ends": "restart"},
    {"rho": 0.2, "dead_ends": "restart"},
    {"rho": 0.2, "dead_ends": "prune", "jump_to": "uniform"},
]
HAS_GPU = jax.default_backend() == "gpu"


@pytest.mark.slow
@pytest.mark.parametrize("rules", RULES, ids=str)
@pytest.mark.parametrize("start", [2, START_DISTRIBUTION], ids=["state", "distribution"])
def test_paths_frequencies_match_enumerated_probabilities(rules, start):
    walk_count, steps = 2**17, 3
    initial, shape = start if np.ndim(start) else np.eye(5)[start], (5,) * (steps + 1)
    expected = np.zeros(shape)
    for path, probability in enumerate_paths(build_transition_matrix(SMALL_WEIGHTS, initial, **rules), initial, steps):
        expected[path] = probability
    path_ids = np.ravel_multi_index(jw.paths(SMALL_CHAIN, start, walk_count, steps, **rules).T, shape)
    assert_frequencies(np.bincount(path_ids, minlength=expected.size), expected.ravel(), walk_count)


@pytest.mark.slow
def test_paths_match_format_version_1_digests():
    starts = [2, START_DISTRIBUTION, np.arange(300) % 4]

    def compute_digest(case_index):
        start, rules = starts[case_index % 3], RULES[case_index // 3]
        paths = jw.paths(SMALL_CHAIN, start, 300, 50, seed=7**case_index % 2**64, **rules)
        return hashlib.sha256(np.asarray(paths, "<i4").tobytes()).hexdigest()[:16]

    expected = (Path(__file__).parents[2] / "stored/format1-walks.txt").read_text().split()
    assert [compute_digest(case_index) for case_index in range(3 * len(RULES))] == expected


def test_paths_jump_and_restart_to_per_walk_start():
    line = jw.Chain([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    sample_paths = partial(jw.paths, line, walks=2, steps=4)
    assert sample_paths([0, 1], dead_ends="restart").tolist() == [[0, 1, 2, 0, 1], [1, 2, 1, 2, 1]]
    assert sample_paths([0, 1], rho=1.0).tolist() == [[0, 1, 1, 1, 1], [1, 2, 2, 2, 2]]
    assert sample_paths([0, 1], rho=1.0, jump="to_cue").tolist() == [[0] * 5, [1] * 5]
    assert sample_paths([2, 2]).tolist() == [[2] * 5] * 2


def test_paths_differ_between_seeds():
    samples = [jw.paths(LARGE_CHAIN, 0, 100, 30, rho=0.1, seed=seed) for seed in (0, 1, 2**32, 2**63)]
    assert len({path.tobytes() for paths in samples for path in paths}) > 390


@pytest.mark.slow
@pytest.mark.parametrize("transition", ["uniform", "weighted"])
@pytest.mark.parametrize(
    "overrides",
    [{"walks": 3}, {"walks": 5000}, {"steps": 7}, {"batch_size": 37}, {"storage": "dense"}, {"storage": "csr"}],
    ids=str,
)
def test_paths_depend_only_on_seed_and_walk_index(overrides, transition):
    options = {"walks": 100, "steps": 30, "rho": 0.1, "seed": 5, "transition": transition}
    expected, actual = jw.paths(LARGE_CHAIN, 0, **options), jw.paths(LARGE_CHAIN, 0, **options | overrides)
    np.testing.assert_array_equal(actual[:100], expected[: len(actual), : actual.shape[1]])


@pytest.mark.slow
@given(
    seed=st.integers(0, 2**32),
    max_exponent=st.sampled_from([0, 30]),
    dead_ends=st.sampled_from(["stay", "restart"]),
    rho=st.sampled_from([0, 0.2]),
    storage=st.sampled_from(["dense", "csr"]),
)
def test_paths_contain_only_positive_probability_transitions(seed, max_exponent, dead_ends, rho, storage):
    # Shuffling fixed rows varies the edges but not the table's size, so the examples share compiled programs.
    rng = np.random.default_rng(seed)
    weights = rng.permuted(generate_weights(0, 30, 0.05, dead_end_count=5), axis=1)
    weights *= 10.0 ** rng.uniform(-max_exponent, max_exponent, (30, 30))
    weights[3] = rng.random(30)
    start, rules = int(rng.integers(30)), {"rho": rho, "dead_ends": dead_ends}
    paths = jw.paths(jw.Chain.from_weights(weights), start, 256, 40, seed=seed, storage=storage, **rules)
    assert build_transition_matrix(weights, np.eye(30)[start], **rules)[paths[:, :-1], paths[:, 1:]].all()


@pytest.mark.slow
def test_uint64_and_lookup_layouts_give_equal_walks(monkeypatch):
    state_count, rng = 70_000, np.random.default_rng(0)
    sources = np.r_[np.zeros(state_count, int), 1 : state_count - 9000, 1 : state_count - 9000]
    edges = sources, rng.integers(state_count, size=len(sources))
    weights = sparse.coo_array((rng.random(len(sources)), edges), (state_count, state_count))
    targets, samples = np.arange(state_count), []
    for size_limit, dtype in ((2**30, np.uint64), (0, np.uint32)):
        monkeypatch.setattr(tables, "MAX_UINT64_TABLE_SIZE", size_limit)
        chain = jw.Chain.from_weights(weights)
        for rules in ({"rho": 0.1}, {"rho": 0.1, "jump": "to_cue", "dead_ends": "restart"}):
            assert tables.build_tables(Walk(chain, 0, **rules), None)[1].start_codes.dtype == dtype
            samples.append(jw.paths(chain, 0, 32, 12, **rules))
            hits = jw.first_hits(chain, 0, targets, 32, 12, **rules)
            np.testing.assert_array_equal(hits, compute_first_hits(samples[-1], targets))
    np.testing.assert_array_equal(samples[:2], samples[2:])


@pytest.mark.parametrize("steps", [30, *(pytest.param(steps, marks=pytest.mark.slow) for steps in (0, 1, 1001))])
def test_first_hits_and_visits_match_paths(steps):
    options = {"walks": 100, "steps": steps, "rho": 0.1, "seed": 2**64 - 1}
    targets = [7, 0, 39, 7, 3]
    paths = jw.paths(LARGE_CHAIN, 0, **options)
    hits, visits = jw.first_hits(LARGE_CHAIN, 0, targets, **options), jw.visits(LARGE_CHAIN, 0, **options)
    assert {type(result) for result in (paths, hits, visits)} == {np.ndarray}
    assert paths.shape == (100, steps + 1)
    np.testing.assert_array_equal(hits, compute_first_hits(paths, targets))
    np.testing.assert_array_equal(visits, np.bincount(paths.ravel(), minlength=40))


def test_first_hits_from_dead_end_are_zero_or_minus_one():
    assert jw.first_hits(LARGE_CHAIN, 39, [7, 0, 39, 3], 100, 30).tolist() == [[-1, -1, 0, -1]] * 100


@pytest.mark.slow
@pytest.mark.parametrize("steps", [20, 600])
def test_first_hits_max_items_keeps_earliest_hits(steps):
    options = {"targets": range(8), "walks": 64, "steps": steps, "rho": 0.1}
    expected = jw.first_hits(LARGE_CHAIN, 0, **options)
    for row in expected:
        row[row > np.sort(row[row > 0])[:3].max(initial=0)] = -1
    np.testing.assert_array_equal(jw.first_hits(LARGE_CHAIN, 0, max_items=3, **options), expected)


def test_first_hits_times_exceed_uint16_range():
    line = jw.Chain(sparse.eye_array(70_001, k=1))
    hits = jw.first_hits(line, 0, [32_768, 65_535, 69_000, 70_000], 2, 69_999)
    assert hits.tolist() == [[32_768, 65_535, 69_000, -1]] * 2


def test_first_hits_returns_int64_at_max_steps():
    hits = jw.first_hits(jw.Chain([[0, 1], [1, 0]]), 0, [1], 1, 10**12)
    assert hits.dtype == np.int64 and hits.tolist() == [[1]]


@pytest.mark.slow
def test_first_hits_does_not_recompile_for_new_rho_seed_start_or_jump(compilations):
    jw.first_hits(LARGE_CHAIN, 0, [1, 2], 256, 19)
    jw.first_hits(LARGE_CHAIN, 4, [1, 2], 256, 19, rho=0.5, seed=2**64 - 1, jump="to_cue")
    assert compilations.total() == 1
    jw.first_hits(LARGE_CHAIN, 0, [1, 2], 256, 21)
    assert compilations.total() == 2


@pytest.mark.slow
@pytest.mark.parametrize("steps", [191, 192, 10**12])
def test_samplers_with_early_stopping_match_paths(steps):
    chain, options = jw.Chain([[0.9, 0.09, 0.01], [0.5, 0.48, 0.02], [1, 0, 0]]), {"walks": 40, "avoid": [2]}
    paths = jw.paths(chain, 0, steps=3000, **options)[:, : steps + 1]
    assert (paths[:, -1] == 2).all() == (steps > 3000)
    options["steps"] = steps
    assert jw.visits(chain, 0, **options).tolist() == [(paths == 0).sum(), (paths == 1).sum(), 0]
    np.testing.assert_array_equal(jw.final_states(chain, 0, **options), paths[:, -1])
    np.testing.assert_array_equal(jw.total_rewards(chain, 0, {1: 1}, **options), (paths == 1).sum(axis=1))


@pytest.mark.parametrize(("walks", "expected"), [(1, 1), (4, 1), (8, 4), (50, 32), (600, 304), (5000, 504)])
def test_batch_size_minimizes_padding_for_long_walks(walks, expected, monkeypatch):
    monkeypatch.delenv("JAXWALK_FORM", raising=False)
    engine = Engine(Walk(jw.Chain.from_weights(np.ones((100, 100))), 0), range(walks), 0, device="cpu")
    engine.worker_count = 2
    assert engine.choose_batch_size(10**7, 100) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rho": 1.5}, "rho must"),
        ({"rho": np.nan}, "rho must"),
        ({"walks": 0}, "walks must"),
        ({"walks": 10**12 + 1}, "walks must .* 1,000,000,000,000"),
        ({"steps": -1}, "steps must"),
        ({"steps": 10**12 + 1}, "steps must .* 1,000,000,000,000"),
        ({"seed": 2**64}, "seed must"),
        ({"rhoo": 0.1}, "did you mean 'rho'"),
        ({"jump": "back"}, "through_cue, to_cue"),
        ({"start": [1, 0, 0, 2, 0]}, "5 states for 1,000 walks"),
        ({"start": "e", "dead_ends": "prune"}, "dead_ends=prune removes"),
        ({"start": {"a": -1}}, "non-negative"),
        ({"targets": []}, "number of targets"),
        ({"walks": 10**12}, "GB is free"),
        *([] if HAS_GPU else [({"device": "gpu"}, "finds none")]),
    ],
)
def test_first_hits_rejects_invalid_arguments(options, message):
    with pytest.raises(jw.InputError, match=message):
        jw.first_hits(SMALL_CHAIN, **{"start": "a", "targets": ["b"]} | options)


def test_paths_called_during_jit_tracing_leaks_no_tracer():
    # A new chain, so that its tables are first built and cached inside the trace.
    chain = LARGE_CHAIN.with_weights(LARGE_CHAIN.matrix)
    traced_paths = jax.jit(lambda offset: jw.paths(chain, 0, 100, 30) + offset)(0)
    np.testing.assert_array_equal(traced_paths, jw.paths(chain, 0, 100, 30))


@pytest.mark.slow
def test_library_does_not_modify_jax_config_or_import_hydra():
    code = """
import sys, jax
initial_config = dict(jax.config.values)
import jaxwalk as jw
[getattr(jw, name) for name in jw.__all__]
assert jw.paths(jw.Chain([[1]]), 0, 2, 2).shape == (2, 3)
assert jw.run(walks=10, steps=5).summary.size
assert dict(jax.config.values) == initial_config and jax.numpy.zeros(1).dtype == "float32"
assert "hydra" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
