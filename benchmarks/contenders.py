"""The simulators to compare, each configured as its documentation advises and run on every core.

A contender takes a workload and whether to keep paths, and returns a function from (walks, steps) to its
output. Building its graph or tables is not timed.
"""

import multiprocessing
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from workloads import Workload

import jaxwalk as jw
from jaxwalk.threads import get_core_count

Runner = Callable[[int, int], Any]


class UnsupportedJobError(Exception):
    """The contender does not support this job."""


@dataclass(frozen=True)
class Contender:
    prepare: Callable[[Workload, bool], Runner]
    first_hits: bool = False  # if false, it returns only paths, which is less work
    starts_at_cue: bool = True
    is_package: bool = True


def prepare_jaxwalk(workload: Workload, keep_paths: bool) -> Runner:
    if keep_paths:
        return lambda walks, steps: jw.paths(workload.chain, workload.start, walks, steps, rho=workload.rho)
    return lambda walks, steps: jw.first_hits(
        workload.chain, workload.start, workload.targets, walks, steps, rho=workload.rho
    )


def prepare_numba(module: str, workload: Workload, keep_paths: bool) -> Runner:
    return import_module(module).prepare_runner(
        workload.chain, workload.start, None if keep_paths else workload.targets, workload.rho
    )


def prepare_graph_walker(workload: Workload, _: bool) -> Runner:
    """Call its C++ core directly, without the conversion from NetworkX. Its restart moves to the start state."""
    import _walker

    matrix = workload.chain.matrix
    arrays = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32)
    if workload.rho:
        return lambda walks, steps: _walker.random_walks_with_restart(
            *arrays, np.full(walks, workload.start), 1, steps + 1, workload.rho
        )
    return lambda walks, steps: _walker.random_walks(*arrays, np.full(walks, workload.start), 1, steps + 1)


def prepare_ensmallen(workload: Workload, _: bool) -> Runner:
    import pandas as pd
    from ensmallen import Graph

    _require_no_jumps(workload)
    edges, weighted = workload.chain.matrix.tocoo(), not workload.chain.is_uniform
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "edges.csv")
        pd.DataFrame({"a": edges.row, "b": edges.col, "w": edges.data}).to_csv(path, index=False)
        graph = Graph.from_csv(
            directed=True,
            edge_path=str(path),
            edge_list_separator=",",
            sources_column="a",
            destinations_column="b",
            weights_column="w" if weighted else None,
            edge_list_numeric_node_ids=True,
            number_of_nodes=workload.chain.states,
            verbose=False,
        )
    graph.enable(vector_sources=True)
    # Left at its default of 100, max_neighbours would make the walk an approximation.
    exact = {"max_neighbours": int(np.diff(workload.chain.matrix.indptr).max())}
    return lambda walks, steps: graph.random_walks(walks, walk_length=steps + 1, **exact)


def prepare_quantecon(workload: Workload, _: bool) -> Runner:
    from quantecon import MarkovChain
    from scipy import sparse

    _require_no_jumps(workload)
    is_dense = workload.chain.edges > workload.chain.states**2 / 2
    chain = MarkovChain(workload.chain.matrix.toarray() if is_dense else sparse.csr_matrix(workload.chain.matrix))
    return _parallelize_with_processes(lambda walks, steps: chain.simulate_indices(steps + 1, workload.start, walks))


def prepare_igraph(workload: Workload, _: bool) -> Runner:
    import igraph

    _require_no_jumps(workload)
    edges = workload.chain.matrix.tocoo()
    graph = igraph.Graph(workload.chain.states, np.column_stack([edges.row, edges.col]), directed=True)
    weights = None if workload.chain.is_uniform else edges.data.tolist()
    return _parallelize_with_processes(
        lambda walks, steps: [graph.random_walk(workload.start, steps, weights=weights) for _ in range(walks)]
    )


def prepare_categorical(workload: Workload, _: bool) -> Runner:
    """`jax.random.categorical` over rows padded to the maximum degree, under `lax.scan`."""
    import jax
    import jax.numpy as jnp

    matrix, degree = workload.chain.matrix, np.diff(workload.chain.matrix.indptr)
    if workload.chain.states * int(degree.max()) > 10**8:
        raise UnsupportedJobError("padded rows too large")
    is_edge = np.arange(degree.max()) < degree[:, None]
    logits, neighbours = np.full(is_edge.shape, -np.inf, np.float32), np.zeros(is_edge.shape, np.int32)
    logits[is_edge], neighbours[is_edge] = np.log(matrix.data), matrix.indices
    tables = jnp.asarray(logits), jnp.asarray(neighbours)

    def sample_paths(logits: jax.Array, neighbours: jax.Array, walks: int, steps: int) -> jax.Array:
        def take_step(states: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
            jump_key, edge_key = jax.random.split(key)
            source = (
                jnp.where(jax.random.bernoulli(jump_key, workload.rho, (walks,)), workload.start, states)
                if workload.rho
                else states
            )
            return neighbours[source, jax.random.categorical(edge_key, logits[source])], states

        return jax.lax.scan(take_step, jnp.full(walks, workload.start), jax.random.split(jax.random.key(0), steps + 1))[
            1
        ].T

    compiled = jax.jit(sample_paths, static_argnums=(2, 3))
    return lambda walks, steps: compiled(*tables, walks, steps).block_until_ready()


def _require_no_jumps(workload: Workload) -> None:
    if workload.rho:
        raise UnsupportedJobError("no jumps")


def _parallelize_with_processes(run: Runner) -> Runner:
    """Run a library that holds the GIL in a process per core. Only the parent process's walks are returned."""
    run(1, 2)

    def run_on_all_cores(walks: int, steps: int) -> Any:
        walks_per_core = -(-walks // get_core_count())
        others = [
            multiprocessing.get_context("fork").Process(target=run, args=(walks_per_core, steps))
            for _ in range(get_core_count() - 1)
        ]
        for process in others:
            process.start()
        paths = run(walks_per_core, steps)
        for process in others:
            process.join()
        return paths

    return run_on_all_cores


CONTENDERS = {
    "jaxwalk": Contender(prepare_jaxwalk, first_hits=True),
    "Numba, interleaved": Contender(partial(prepare_numba, "numba_interleaved"), first_hits=True, is_package=False),
    "Numba, plain": Contender(partial(prepare_numba, "numba_baseline"), first_hits=True, is_package=False),
    "graph-walker": Contender(prepare_graph_walker),
    "ensmallen": Contender(prepare_ensmallen, starts_at_cue=False),
    "QuantEcon": Contender(prepare_quantecon),
    "igraph": Contender(prepare_igraph),
    "categorical": Contender(prepare_categorical, is_package=False),
}
