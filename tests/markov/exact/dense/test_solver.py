"""The exact functions on a `DenseChain`, against those on a `Chain`, published totals and finite differences."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from dense_cases import BATCH, CHAINS, MATRICES, REWARD, RULES, TRANSITION_REWARD

import jaxwalk as jw
from jaxwalk.markov.exact.dense import fundamental

TARGETS, WEIGHTS = [1, {3, 4}, 1], np.linspace(1, 2, 11)
REWARDS = {"reward": REWARD - 0.9, "transition_reward": TRANSITION_REWARD, "until": 4}
QUANTITIES = {
    "trace": (jw.distribution, {"steps": [7, 0, 3, 3]}),
    "long trace": (jw.distribution, {"steps": [10**9 + 1, 200]}),
    "visits": (jw.expected_visits, {"steps": 9, "until": 4}),
    "long visits": (jw.expected_visits, {"steps": 1001}),
    "infinite visits": (jw.expected_visits, {"until": 4}),
    "weighted reward": (jw.expected_reward, REWARDS | {"discount": WEIGHTS}),
    "long reward": (jw.expected_reward, REWARDS | {"steps": 1001, "discount": 0.999}),
    "discounted reward": (jw.expected_reward, REWARDS | {"discount": 0.9}),
    "infinite reward": (jw.expected_reward, REWARDS),
    "passage": (jw.mean_first_passage, {"targets": TARGETS}),
    "ever hit": (jw.ever_hit_probabilities, {"targets": TARGETS}),
    "hits": (jw.hit_probabilities, {"targets": TARGETS, "steps": 8}),
    "limited items": (jw.expected_items, {"targets": [1, 3, 4], "steps": 8, "max_items": 2}),
    "stationary": (jw.stationary_distribution, {}),
}
# The rules only build the matrix, so each quantity is checked on reducible chains and under one other set of rules.
CASES = [(name, rules) for index, name in enumerate(QUANTITIES) for rules in ("plain", list(RULES)[1 + index % 4])]


@pytest.mark.slow
@pytest.mark.parametrize(("quantity", "rules_name"), CASES)
def test_dense_chain_equals_chain(quantity, rules_name):
    (function, arguments), (start, rules) = QUANTITIES[quantity], RULES[rules_name]
    expected = np.array([function(chain, start, **arguments, **rules) for chain in CHAINS])
    np.testing.assert_allclose(function(BATCH, start, **arguments, **rules), expected, rtol=1e-6, atol=1e-9)
    if rules_name == "plain" and quantity in ("passage", "infinite visits", "infinite reward"):
        assert np.isinf(expected).any() and np.isfinite(expected).any()


@pytest.mark.slow
@pytest.mark.parametrize("rules", [{}, {"rho": 0.2}])
def test_mean_return_time_of_dense_chain_equals_chain(rules):
    expected = [jw.mean_return_time(chain, **rules) for chain in CHAINS]
    np.testing.assert_allclose(jw.mean_return_time(BATCH, **rules), expected, rtol=1e-6)


def test_steps_for_items_has_the_batch_axes():
    batch = jw.DenseChain(MATRICES[:4].reshape(2, 2, 6, 6))
    expected = [jw.steps_for_items(chain, [0, 1], range(6), 1.9) for chain in CHAINS[:4]]
    assert jw.steps_for_items(batch, [0, 1], range(6), 1.9) == [expected[:2], expected[2:]]


def build_sick_sicker_matrices(model, mortality_rates):
    transitions = np.zeros((4, 4))
    transitions[[0, 1, 1], [1, 0, 2]] = -np.expm1(-np.array([model["rates"][key] for key in ("H>S1", "S1>H", "S1>S2")]))
    transitions += np.diag(1 - transitions.sum(axis=1))
    survival = np.exp(-np.multiply.outer(mortality_rates, [*model["mortality_hazard_ratios"], 0]))[..., None]
    return survival * transitions + (1 - survival) * np.eye(4)[3]


@pytest.mark.slow
@pytest.mark.parametrize(("outcome", "tolerance"), [("cost", 0.5), ("utility", 5e-4)])
def test_expected_reward_reproduces_published_sick_sicker_totals(reference, outcome, tolerance):
    model, labels, times = reference["sick_sicker"], ["H", "S1", "S2", "D"], np.arange(76)
    weights = 1.03**-times * np.select([times % 75 == 0, times % 2 == 1], [1 / 3, 2 / 3], 4 / 3)
    constant, aging = model["constant"], model["age_dependent"]
    matrix = build_sick_sicker_matrices(model, constant["mortality_rate"])
    for chain in (jw.Chain(matrix, labels), jw.DenseChain(matrix, labels)):
        total = jw.expected_reward(chain, "H", model[outcome], discount=weights)
        assert total == pytest.approx(constant[f"total_{outcome}"], abs=tolerance)

    schedule = jw.DenseChain.from_schedule(build_sick_sicker_matrices(model, aging["mortality_rates"]), labels)
    extra = {tuple(key.split(">")): value for key, value in aging[f"transition_{outcome}"].items()}
    arguments = {"reward": model[outcome], "transition_reward": extra, "discount": weights}
    assert jw.expected_reward(schedule, "H", **arguments) == pytest.approx(aging[f"total_{outcome}"], abs=tolerance)
    totals = jw.total_rewards(schedule, "H", **arguments, walks=100_000)
    assert abs(totals.mean() - aging[f"total_{outcome}"]) < 4 * totals.std() / 100_000**0.5


def test_schedule_applies_matrix_t_from_time_t():
    matrices = MATRICES + (MATRICES.sum(axis=-1, keepdims=True) == 0) * np.eye(6)
    expected = [np.linalg.multi_dot([np.eye(6)[0], np.eye(6), *matrices[:steps]]) for steps in range(11)]
    np.testing.assert_allclose(
        jw.distribution(jw.DenseChain.from_schedule(MATRICES), 0, range(11)), expected, atol=1e-12
    )


@pytest.mark.parametrize(
    "call",
    [
        jw.stationary_distribution,
        jw.mean_return_time,
        lambda chain: jw.mean_first_passage(chain, 0, [1]),
        lambda chain: jw.ever_hit_probabilities(chain, 0, [1]),
        lambda chain: jw.expected_reward(chain, 0, REWARD, discount=0.5),
        lambda chain: jw.expected_visits(chain, 0),
        lambda chain: jw.visits(chain, 0, until=1),
        lambda chain: jw.distribution(chain, 0, 13),
        lambda chain: jw.paths(chain, 0, steps=13),
    ],
)
def test_schedule_rejects_horizon_beyond_its_length(call):
    with pytest.raises(jw.InputError, match=r"schedule.* 12 "):
        call(jw.DenseChain.from_schedule(MATRICES))


def compute_all_quantities(logits, reward, rho, discount, start):
    """States 0 and 1 are transient, and {2, 3} and {4} are closed without jumps."""
    mask = np.array([[1, 1, 1, 0, 1], [1, 1, 0, 1, 1], [0, 0, 1, 1, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]], bool)
    matrix, start = jax.nn.softmax(logits, where=mask), jax.nn.softmax(start)
    chain, schedule = jw.DenseChain(matrix), jw.DenseChain.from_schedule(jnp.stack([matrix, matrix @ matrix]))
    values = [
        jw.expected_reward(chain, start, reward, 200, discount=discount, rho=rho),
        jw.expected_reward(schedule, 0, {1: reward[0]}, 2, transition_reward=logits, discount=discount),
        jw.expected_reward(chain, 0, reward, until=[2, 4], discount=discount),
        jw.mean_first_passage(chain, 0, [3], rho=rho),
        jw.stationary_distribution(chain, start)[2],
    ]
    return jnp.hstack(values)


@pytest.mark.slow
def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    point = rng.normal(size=(5, 5)), rng.normal(size=5), 0.2, 0.95, rng.normal(size=5)
    with jax.enable_x64():
        compute = jax.jit(
            lambda *point: (jax.jacrev(compute_all_quantities, range(5))(*point), compute_all_quantities(*point))
        )
        for index, jacobian in enumerate(compute(*point)[0]):
            direction = rng.normal(size=np.shape(point[index]))
            plus, minus = (
                np.asarray(
                    compute(
                        *point[:index],
                        (point[index] + offset * direction).tolist()
                        if index in (2, 3)
                        else point[index] + offset * direction,
                        *point[index + 1 :],
                    )[1]
                )
                for offset in (1e-6, -1e-6)
            )
            actual = np.tensordot(jacobian, direction, direction.ndim)
            np.testing.assert_allclose(actual, (plus - minus) / 2e-6, rtol=1e-6, atol=1e-7)
            assert abs(actual).max() > 1e-3


def test_gradient_in_float32_is_accurate_on_a_stiff_chain():
    def compute_time(probability):
        chain = jw.DenseChain([[0, 1, 0], [1 - probability, 0, probability], [0, 0, 1]])
        return jw.mean_first_passage(chain, 0, [2])[0]

    time, gradient = jax.jit(jax.value_and_grad(compute_time))(1e-9)
    assert (time.dtype, time, gradient) == (np.float32, pytest.approx(2e9, rel=1e-5), pytest.approx(-2e18, rel=1e-4))


@pytest.mark.slow
def test_long_horizons_and_discounts_near_one_are_accurate_in_float32():
    @jax.jit
    def compute_values(probability):
        chain = jw.DenseChain([[1 - probability, probability], [0, 1]])
        return (
            jw.hit_probabilities(chain, 0, [1], 10**6)[-1, 0],
            jw.expected_reward(chain, 0, [1, 1], discount=1 - 1e-8),
            jw.expected_reward(chain, 0, [1, 1], 10**8, discount=1 - 1e-8),
        )

    np.testing.assert_allclose(compute_values(2e-8), [-np.expm1(-0.02), 1e8, -1e8 * np.expm1(-1)], rtol=1e-4)


def test_invalid_traced_matrix_has_nan_value_and_gradient():
    def compute_reward(probability):
        return jw.expected_reward(jw.DenseChain([[0.5, probability], [0, 1]]), 0, [1, 0], steps=2)

    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(compute_reward)))(jnp.array([0.5, 0.6, -0.5, jnp.nan]))
    np.testing.assert_allclose(values, [1.75, np.nan, np.nan, np.nan])
    assert np.isnan(gradients).tolist() == [False, True, True, True]


def test_rewards_are_broadcast_with_the_batch():
    rewards = np.arange(3)[:, None, None] * REWARD
    expected = [[jw.expected_reward(chain, 0, reward[0], 5) for chain in CHAINS] for reward in rewards]
    np.testing.assert_allclose(jw.expected_reward(BATCH, 0, rewards, 5), expected)
    by_label = {state: rewards[..., state] for state in range(6)}
    np.testing.assert_allclose(jw.expected_reward(BATCH, 0, by_label, 5), expected)
    with pytest.raises(jw.InputError, match=r"the chain has \(12,\), reward has \(3,\)"):
        jw.expected_reward(BATCH, 0, rewards[:, 0], 5)


def test_undefined_sum_names_the_chain():
    batch = jw.DenseChain([[[0.5, 0.5], [0, 1]], [[0, 1], [1, 0]]])
    with pytest.raises(jw.InputError, match=r"chain \[1\]: the sum of reward is undefined"):
        jw.expected_reward(batch, 0, [1, -1])


@pytest.mark.slow
def test_blocked_elimination_gives_networkx_personalised_pagerank(monkeypatch):
    monkeypatch.setattr(fundamental, "MAX_ELIMINATED_STATES", 30)
    graph, preferences = nx.gnm_random_graph(51, 120, seed=0, directed=True), {3: 1, 7: 2}
    chain = jw.DenseChain(jw.Chain.from_weights(graph))
    actual = jw.stationary_distribution(chain, rho=0.15, jump_to=preferences, dead_ends="restart")
    expected = nx.pagerank(graph, personalization=preferences, tol=1e-15, max_iter=500)
    np.testing.assert_allclose(actual, list(expected.values()), atol=1e-12)
