"""JAX scalars, keys and tracers as arguments of the functions that run on the host."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxwalk as jw

CHAIN = jw.Chain([[0.9, 0.1], [0.5, 0.5]])
EXACT_FUNCTIONS = [
    partial(jw.mean_first_passage, CHAIN, targets=[1]),
    partial(jw.ever_hit_probabilities, CHAIN, targets=[1]),
    partial(jw.hit_probabilities, CHAIN, targets=[1], steps=5),
    partial(jw.expected_items, CHAIN, targets=[1], steps=5),
    partial(jw.distribution, CHAIN, steps=5),
    partial(jw.expected_visits, CHAIN, steps=5),
    partial(jw.expected_reward, CHAIN, reward=[1.0, 0], steps=5),
    partial(jw.stationary_distribution, CHAIN),
]


@pytest.mark.parametrize("function", EXACT_FUNCTIONS, ids=lambda function: function.func.__name__)
@pytest.mark.parametrize(
    "build_arguments",
    [
        lambda value: {"start": 0, "rho": value},
        lambda value: {"start": jnp.array([value, 1 - value])},
        lambda value: {"start": {0: value, 1: 1.0}},
        lambda value: {"start": 0, "rho": 0.1, "jump_to": [value, 1 - value]},
    ],
    ids=["rho", "start array", "start mapping", "jump_to"],
)
def test_exact_functions_reject_traced_start_and_rules(function, build_arguments):
    with pytest.raises(jw.InputError, match=r"cannot be traced.*DenseChain"):
        jax.grad(lambda value: jnp.sum(function(**build_arguments(value))))(0.1)


@pytest.mark.parametrize(
    "function",
    [
        lambda value: jw.expected_reward(CHAIN, 0, [value, 0.0], 5),
        lambda value: jw.total_rewards(CHAIN, 0, {0: value}, 5, 5).mean(),
        lambda value: jw.stationary_distribution(jw.Chain(jnp.array([[1 - value, value], [0.5, 0.5]])))[0],
        lambda value: jw.stationary_distribution(jw.Chain([[1 - value, value], [0.5, 0.5]]))[0],
        lambda value: 1.0 * jw.steps_for_items(CHAIN, 0, [1], value),
        lambda value: 1.0 * jw.lesion(CHAIN, value).edges,
        lambda value: jw.run(rho=value, walks=1, steps=1).summary["mean_items"][0],
    ],
    ids=["reward", "sampled reward", "matrix", "nested lists", "items", "lesion", "run"],
)
def test_host_functions_reject_traced_values(function):
    with pytest.raises(jw.InputError, match=r"(?i)traced"):
        jax.grad(function)(0.1)


def test_finite_difference_in_rho_matches_analytic_gradient():
    low, high = (jw.mean_first_passage(CHAIN, 0, [1], rho=0.1 + delta, jump="to_cue") for delta in (-1e-5, 1e-5))
    assert (high - low) / 2e-5 == pytest.approx([12.3457], abs=1e-4)


@pytest.mark.slow
def test_paths_and_sweep_accept_jax_scalars():
    actual = jw.paths(CHAIN, 0, jnp.int32(9), rho=jnp.float32(0.25), seed=jnp.int32(1))
    np.testing.assert_array_equal(actual, jw.paths(CHAIN, 0, 9, rho=0.25, seed=1))
    data = {"network": CHAIN, "cue": 0, "targets": ["1"]}
    assert jw.sweep(data, rho=jnp.float32(0.25), walks=64, steps=30)["rho"].tolist() == [0.25]


@pytest.mark.slow
@pytest.mark.parametrize("create_key", [jax.random.key, jax.random.PRNGKey], ids=["typed", "raw"])
def test_seed_accepts_prng_key_in_samplers_run_and_lesion(create_key):
    key = create_key(3)
    expected = np.asarray(jw.Walker(CHAIN, 0, [1]).first_hits(key, 64, 30))
    np.testing.assert_array_equal(jw.first_hits(CHAIN, 0, [1], 64, 30, seed=key), expected)
    results = jw.run({"network": CHAIN, "cue": "0", "targets": ["1"]}, walks=64, steps=30, seed=key)
    assert results.targets["mean_time_if_hit"].item() == pytest.approx(expected.mean(where=expected >= 0))
    assert jw.lesion(CHAIN, 0.5, seed=key).edges == 2
