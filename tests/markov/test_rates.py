"""Continuous time: the exact functions against the matrix exponential, and the samplers against the exact functions."""

import jax
import networkx as nx
import numpy as np
import pytest
from scipy import integrate, linalg, sparse

import jaxwalk as jw

RNG = np.random.default_rng(0)
RATES = RNG.random((5, 5)) * (1 - np.eye(5)) * [[1], [20], [0.3], [2], [0]]
GENERATOR = RATES - np.diag(RATES.sum(axis=1))
CHAIN, REWARD, TRANSITION_REWARD = jw.Chain.from_rates(RATES), RNG.normal(size=5), RNG.normal(size=(5, 5))
WALKS = 50_000


def assert_mean_close(samples, expected):
    assert (abs(samples.mean(axis=0) - expected) <= 4.5 * samples.std(axis=0) / len(samples) ** 0.5 + 1e-4).all()


def test_mean_first_passage_reproduces_norris_hitting_times(reference):
    case = reference["continuous_time"]
    actual = jw.mean_first_passage(jw.Chain.from_rates(case["generator"]), [0, 1], [3])[:, 0]
    np.testing.assert_allclose(actual, case["mean_time_to_state_3_from_0_and_1"])


def test_from_rates_takes_a_generator_or_sparse_rates():
    graph = nx.from_numpy_array(RATES, create_using=nx.DiGraph, edge_attr="rate")
    for source in (GENERATOR, sparse.csr_array(RATES), CHAIN.to_frame(), graph):
        np.testing.assert_allclose(jw.Chain.from_rates(source).to_frame(), GENERATOR)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jw.Chain.from_rates(GENERATOR.T), "pass the transpose"),
        (lambda: jw.Chain.from_rates([[0.9, 0.1], [0.5, 0.5]]), "probabilities or counts, not rates"),
        (lambda: jw.Chain.from_rates([[-1, 2], [3, -3]]), "row '0' has -1 on the diagonal"),
        (lambda: jw.Chain.from_rates([[0, -2], [3, 0]]), "has -2 in column '1'"),
        (lambda: jw.distribution(CHAIN, 0, 3), "set time instead"),
        (lambda: jw.first_hits(CHAIN, 0, [1]), "time is required"),
        (lambda: jw.distribution(CHAIN, 0, time=-1), "non-negative"),
        (lambda: jw.distribution(jw.Chain(np.eye(2)), 0, time=1), "set steps instead"),
        (lambda: jw.stationary_distribution(CHAIN, rho=0.1), "rho=0.1 needs a chain in discrete time"),
        (lambda: jw.paths(CHAIN, 0, time=2.0), "a sequence of times"),
        (lambda: jw.visits(CHAIN, 0, time=1, kernel="fused"), "only on the scan kernel"),
        (lambda: jw.Chain.from_rates(nx.DiGraph([(0, 1, {"rate": 2}), (1, 0, {})])), "1 edges have no 'rate'"),
        (
            lambda: jw.first_hits(jw.Chain.from_rates([[0, 1e6, 0], [1e6, 0, 1e-6], [0] * 3]), 0, [1, 2], time=1e7),
            "jumps",
        ),
        (lambda: jw.lesion(CHAIN, 0.5), "discrete time"),
        (lambda: jw.steps_for_items(CHAIN, 0, [1], 1), "discrete time"),
        (lambda: jw.visits(jw.Chain.from_rates([[0, 1e12], [1e12, 0]]), 0, time=10), r"about 1.0e\+13 jumps"),
    ],
)
def test_continuous_chain_rejects_invalid_input(call, message):
    with pytest.raises(jw.InputError, match=message):
        call()


@pytest.mark.parametrize("time", [0, 0.01, 2.5, 300])
def test_finite_time_solvers_match_the_matrix_exponential(time):
    def compute_distribution(time, generator=GENERATOR):
        return linalg.expm(time * generator)[0]

    np.testing.assert_allclose(jw.distribution(CHAIN, 0, time=time), compute_distribution(time), atol=1e-12)
    absorbed = compute_distribution(time, GENERATOR * (np.arange(5) != 2)[:, None])[2]
    assert jw.hit_probabilities(CHAIN, 0, [2], time=time) == pytest.approx([absorbed], abs=1e-12)
    visits = integrate.quad_vec(compute_distribution, 0, time)[0]
    np.testing.assert_allclose(jw.expected_visits(CHAIN, 0, time=time), visits, rtol=1e-7)
    reward_rates = REWARD + (RATES * TRANSITION_REWARD).sum(axis=1)
    expected = integrate.quad_vec(lambda time: 0.9**time * compute_distribution(time) @ reward_rates, 0, time)[0]
    arguments = {"transition_reward": TRANSITION_REWARD, "discount": 0.9}
    assert jw.expected_reward(CHAIN, 0, REWARD, time=time, **arguments) == pytest.approx(expected, rel=1e-7)
    if time == 300:
        assert jw.expected_reward(CHAIN, 0, REWARD, **arguments) == pytest.approx(expected, rel=1e-7)


def test_solvers_are_accurate_for_rates_that_span_18_orders_of_magnitude():
    """States 0 and 1 equilibrate at once, so the walk is absorbed at half the slow rate."""
    chain = jw.Chain.from_rates([[0, 1e9, 0], [1e9, 0, 1e-9], [0, 0, 0]])
    times = np.array([1e3, 2e9])
    np.testing.assert_allclose(jw.distribution(chain, 0, time=times)[:, 2], -np.expm1(-times / 2e9), rtol=1e-9)
    assert jw.mean_first_passage(chain, 0, [2]) == pytest.approx([2e9], rel=1e-6)
    np.testing.assert_allclose(jw.expected_visits(chain, 0, until=2), [1e9, 1e9, 0], rtol=1e-6)


def test_long_queue_matches_closed_forms():
    """An M/M/1 queue with arrival rate 1 and service rate 2, which is too large for dense squaring."""
    queue = jw.Chain.from_rates(sparse.diags_array([1.0, 2.0], offsets=[1, -1], shape=(6000, 6000)))
    expected = 0.5 ** np.arange(1, 21)
    np.testing.assert_allclose(jw.stationary_distribution(queue)[:20], expected, rtol=1e-6)
    trace = jw.distribution(queue, 0, time=np.arange(201))
    np.testing.assert_allclose(trace[-1, :20], expected, rtol=1e-6)
    np.testing.assert_allclose(trace[3], jw.distribution(queue, 0, time=3), atol=1e-13)
    np.testing.assert_allclose(jw.mean_return_time(queue)[[0, 1, 5000]], [2, 4 / 3, np.nan], rtol=1e-6)


@pytest.mark.slow
def test_continuous_samplers_match_the_exact_solvers():
    times = [2.5, 0, 0.3]
    paths = jw.paths(CHAIN, 0, WALKS, time=times)
    assert_mean_close(np.eye(5)[paths], jw.distribution(CHAIN, 0, time=times))
    np.testing.assert_array_equal(jw.final_states(CHAIN, 0, WALKS, time=0.3), paths[:, 2])

    hits = jw.first_hits(CHAIN, 0, [0, 2, {3, 4}], WALKS, time=2.5, avoid=1)
    for time in times:
        assert_mean_close(
            (hits >= 0) & (hits <= time), jw.hit_probabilities(CHAIN, 0, [0, 2, {3, 4}], time=time, avoid=1)
        )

    for arguments in ({"time": 2.5, "discount": 0.7}, {"until": 4}):
        totals = jw.total_rewards(CHAIN, 0, REWARD, WALKS, transition_reward=TRANSITION_REWARD, **arguments)
        assert_mean_close(
            totals, jw.expected_reward(CHAIN, 0, REWARD, transition_reward=TRANSITION_REWARD, **arguments)
        )
    np.testing.assert_allclose(
        jw.visits(CHAIN, 0, WALKS, time=2.5) / WALKS, jw.expected_visits(CHAIN, 0, time=2.5), rtol=0.03
    )
    recurrent = jw.Chain.from_rates(RATES[:4, :4])
    assert_mean_close(jw.return_times(recurrent, 1, WALKS, time=1e6), jw.mean_return_time(recurrent)[1])


@pytest.mark.slow
def test_walker_samples_stiff_rates_under_jit():
    chain = jw.Chain.from_rates([[0, 1e-6, 0], [1e6, 0, 1e6], [0, 0, 0]])
    walker = jw.Walker(chain, 0, [1, 2], max_items=2)
    hits = jax.jit(lambda walker, seed: walker.first_hits(seed, WALKS, time=1e9))(walker, 0)
    assert_mean_close(np.asarray(hits, float), [1e6, 2e6])
