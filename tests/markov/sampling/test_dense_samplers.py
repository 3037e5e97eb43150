"""The samplers and `Walker` on a `DenseChain`. A `Chain` with the same matrix and seed is the oracle."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from dense_cases import BATCH, CHAINS, MATRICES, REWARD, RULES, TRANSITION_REWARD

import jaxwalk as jw
from jaxwalk.markov.engine import dense_streaming

pytestmark = pytest.mark.slow
WALKS, STEPS = 64, 20
SAMPLERS = {
    "plain": (jw.first_hits, {"targets": [1, {3, 4}, 1]}),
    "own start": (jw.paths, {}),
    "distribution": (jw.total_rewards, {"reward": REWARD, "transition_reward": TRANSITION_REWARD, "discount": 0.9}),
    "teleport": (jw.visits, {}),
    "pruned": (jw.return_times, {}),
}


def sample_chain_paths(index, start=0, **rules):
    return jw.paths(CHAINS[index], start, WALKS, STEPS, **rules)


@pytest.mark.parametrize("name", RULES)
def test_batch_gives_the_walks_of_each_chain(name):
    (function, arguments), (start, rules) = SAMPLERS[name], RULES[name]
    arguments = {"start": np.resize(start, WALKS) if isinstance(start, list) else start, **arguments, **rules}
    expected = [function(chain, walks=WALKS, steps=STEPS, seed=3, **arguments) for chain in CHAINS[1:3]]
    actual = function(BATCH, walks=WALKS, steps=STEPS, seed=3, **arguments)
    np.testing.assert_allclose(actual[1:3], expected, rtol=1e-12)


def test_batch_matches_exact_trace_across_chunks_and_batches(monkeypatch):
    monkeypatch.setattr(dense_streaming, "MAX_CPU_JOB_STEPS", 40_000)
    batch, times, walk_count = jw.DenseChain(MATRICES[:9].reshape(3, 3, 6, 6)), [4, 0, 2], 20_001
    frequencies = np.eye(6)[jw.final_states(batch, 0, walk_count, times)].mean(axis=2)
    expected = jw.distribution(batch, 0, times)
    assert (abs(frequencies - expected) <= 4.5 * np.sqrt(abs(expected * (1 - expected)) / walk_count) + 1e-12).all()


@pytest.mark.parametrize("kernel", ["scan", "fused"])
def test_schedule_samples_matrix_t_at_time_t(kernel, gpu_device):
    """Matrix t adds t to the state, modulo 5. A jump through the cue therefore leads to the cue plus t."""
    schedule = jw.DenseChain.from_schedule([[np.roll(np.eye(5), step, axis=1) for step in range(6)]] * 2)
    paths = jw.paths(schedule, 1, WALKS, rho=0.5, kernel=kernel, device=gpu_device)
    is_step, is_jump = (paths[..., 1:] == (source + np.arange(6)) % 5 for source in (paths[..., :-1], 1))
    assert (is_step | is_jump).all() and not is_step.all() and not is_jump.all()


def test_batch_samples_a_rare_edge_and_never_a_missing_one():
    chain = jw.DenseChain([[[1 - 1e-7, 0, 1e-7], [1, 0, 0], [1, 0, 0]]] * 2)
    counts = jw.visits(chain, 0, 1000, 200_000)[0]
    assert counts[1] == 0 and counts[2] == jw.visits(chain.to_chain(0), 0, 1000, 200_000)[2] > 5


def test_until_requires_every_chain_to_terminate():
    batch = jw.DenseChain([[[0.5, 0.5], [0, 1]], [[1, 0], [0, 1]]])
    with pytest.raises(jw.InputError, match=r"chain \[1\]: a walk may not terminate"):
        jw.total_rewards(batch, 0, [1, 0], until=1)


def test_walker_takes_traced_matrices_and_marks_invalid_ones():
    def sample_walks(matrix):
        walker = jw.Walker(jw.DenseChain(matrix), 0, [3], rho=matrix[0, 1] * 0)
        total = walker.fold(lambda total, step: total + step.state, jnp.zeros(WALKS), 0, WALKS, STEPS)
        return walker.first_hits(0, WALKS, STEPS), jw.paths(jw.DenseChain(matrix), 0, WALKS, STEPS), total

    hits, paths, totals = jax.vmap(jax.jit(sample_walks))(np.stack([MATRICES[1], 2 * MATRICES[1]]))
    expected = sample_chain_paths(1)
    np.testing.assert_array_equal(paths[0], expected)
    np.testing.assert_array_equal(totals[0], expected.sum(axis=1))
    np.testing.assert_array_equal(
        hits[0, :, 0], np.where((expected == 3).any(axis=1), (expected == 3).argmax(axis=1), -1)
    )
    assert (hits[1] == -2).all() and (paths[1] == -2).all() and np.isnan(totals[1]).all()


@pytest.mark.parametrize("chain", [CHAINS[1], jw.DenseChain(MATRICES[1:3])], ids=["sparse", "batch"])
def test_walker_paths_take_traced_starts(chain):
    walker, starts = jw.Walker(chain, 0, rho=0.2), np.arange(WALKS) % 6
    sample = jax.jit(lambda walker, starts: walker.paths(0, steps=STEPS, start=starts))
    paths = sample(jax.device_get(walker), np.append(starts[:-1], 6)).reshape(-1, WALKS, STEPS + 1)[0]
    np.testing.assert_array_equal(paths[:-1], sample_chain_paths(1, starts, rho=0.2)[:-1])
    assert (paths[-1] == -2).all()
    with pytest.raises(jw.InputError, match="indices from 0 to 5, not 6"):
        walker.paths(start=[0, 6])


def test_sampler_rejects_gradient_in_the_matrix():
    with pytest.raises(jw.InputError, match="no gradient"):
        jax.grad(lambda matrix: jw.total_rewards(jw.DenseChain(matrix), 0, REWARD, 4, 2).sum())(MATRICES[1])
