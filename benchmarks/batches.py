"""A batch of chains as a `DenseChain`: sampling beside one `Chain`, exact costs beside NumPy, and gradients.

    python benchmarks/batches.py [--chains 1000] [--states 10] [--walks 1000]

Each time is the median of warm calls, which alternate between the two sides. It includes building the `DenseChain`.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxwalk as jw

ROUND_COUNT, STEPS, DISCOUNT = 9, 75, 1 / 1.03
# A description, the function to time, and a description and function for its baseline.
type Case = tuple[str, Callable[[], Any], str, Callable[[], Any]]


def compute_numpy_costs(matrices: np.ndarray, costs: np.ndarray) -> np.ndarray:
    distributions, totals = np.zeros((len(matrices), 1, len(costs))), np.zeros(len(matrices))
    distributions[..., 0] = 1
    for step in range(STEPS + 1):
        totals += DISCOUNT**step * (distributions[:, 0] @ costs)
        distributions = distributions @ matrices
    return totals


def generate_cases(chain_count: int, state_count: int, walk_count: int) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    matrices, costs = rng.dirichlet(np.ones(state_count), (chain_count, state_count)), rng.random(state_count)
    # With a rare target, no walk stops early.
    matrices[..., -1] *= 0.01
    matrices /= matrices.sum(axis=-1, keepdims=True)
    one_chain, identity = jw.Chain(matrices[0]), np.eye(state_count)
    for sampler, arguments in (
        (jw.first_hits, {"targets": [state_count - 1]}),
        (jw.final_states, {}),
        (jw.total_rewards, {"reward": costs, "discount": DISCOUNT}),
    ):
        yield (
            f"`{sampler.__name__}`",
            lambda f=sampler, keys=arguments: f(jw.DenseChain(matrices), 0, walks=walk_count, steps=STEPS, **keys),
            "One `Chain`, as many walks",
            lambda f=sampler, keys=arguments: f(one_chain, 0, walks=chain_count * walk_count, steps=STEPS, **keys),
        )

    def compute_costs(matrices: Any, steps: int | None = STEPS) -> Any:
        return jw.expected_reward(jw.DenseChain(matrices), 0, costs, steps, discount=DISCOUNT)

    def solve_numpy_costs() -> np.ndarray:
        return np.linalg.solve(identity - DISCOUNT * matrices, costs)[:, 0]

    np.testing.assert_allclose(compute_costs(matrices), compute_numpy_costs(matrices, costs))
    np.testing.assert_allclose(compute_costs(matrices, None), solve_numpy_costs())
    yield (
        f"Exact cost, {STEPS} steps",
        lambda: compute_costs(matrices),
        "NumPy",
        lambda: compute_numpy_costs(matrices, costs),
    )
    yield "Exact cost, infinite horizon", lambda: compute_costs(matrices, None), "NumPy", solve_numpy_costs

    device_matrices = jnp.asarray(matrices)
    for name, function in {
        f"the cost, {STEPS} steps": compute_costs,
        "the cost, infinite horizon": lambda matrices: compute_costs(matrices, None),
        "`mean_first_passage`": lambda matrices: jw.mean_first_passage(jw.DenseChain(matrices), 0, [1]),
        "`stationary_distribution`": lambda matrices: jw.stationary_distribution(jw.DenseChain(matrices))[:, 0],
    }.items():
        value, gradient = jax.jit(function), jax.jit(jax.grad(lambda matrices, f=function: f(matrices).sum()))
        yield (
            f"Gradient of {name}",
            lambda f=gradient: f(device_matrices),
            "Its value",
            lambda f=value: f(device_matrices),
        )


def measure_seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(function())
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("chains", 1000), ("states", 10), ("walks", 1000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    print("| Job | ms | Baseline | Baseline, ms | Ratio of times |\n" + "| --- " * 5 + "|")
    for name, function, baseline_name, baseline in generate_cases(arguments.chains, arguments.states, arguments.walks):
        rounds = [(measure_seconds(function), measure_seconds(baseline)) for _ in range(ROUND_COUNT + 1)][1:]
        own, other = (1000 * statistics.median(seconds) for seconds in zip(*rounds, strict=True))
        print(f"| {name} | {own:,.1f} | {baseline_name} | {other:,.1f} | {own / other:.2f} |", flush=True)


if __name__ == "__main__":
    main()
