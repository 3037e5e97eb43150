"""Sampling one batch inside the caller's JAX trace, for `Walker` and for samplers with traced arguments."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxwalk.errors import InputError, is_traced, validate_probability
from jaxwalk.markov.dense_walk import DenseWalk
from jaxwalk.markov.engine.dense_tables import build_dense_tables, count_entries, map_chains
from jaxwalk.markov.engine.devices import uses_gpu_code
from jaxwalk.markov.engine.kernel import Kernel
from jaxwalk.markov.engine.random_bits import is_rare
from jaxwalk.markov.engine.scan import ScanKernel
from jaxwalk.markov.engine.selection import Executor
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.tables import PortableTables, Tables
from jaxwalk.markov.jax_config import config_context
from jaxwalk.markov.sampling.queries import Query
from jaxwalk.markov.seeds import convert_seed
from jaxwalk.markov.targets import Targets

# Each call is one batch, whose lane indices are 32-bit integers.
MAX_WALKS_PER_CALL = 2**30
# The value of every integer result of an invalid chain. No valid result has it, whereas -1 means "not hit".
INVALID_INTEGER = -2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TracedBatch:
    """A batch with one kernel per platform, because the platform is unknown until the caller's program is lowered."""

    seed: Array
    rho: Array
    walk_count: int = field(metadata={"static": True})
    cpu_kernel: Kernel = field(metadata={"static": True})
    gpu_kernel: Kernel = field(metadata={"static": True})
    may_have_rare_rho: bool = field(metadata={"static": True})

    @classmethod
    def from_arguments(cls, seed: ArrayLike, walks: int, rho: ArrayLike, executor: Executor | None) -> Self:
        """Use the kernel of `executor` on the platform of its devices, and the scan kernel on any other platform."""
        kernels: dict[str, Kernel] = {"cpu": ScanKernel(is_gpu=uses_gpu_code("cpu")), "gpu": ScanKernel(is_gpu=True)}
        if executor is not None:
            kernels[executor.devices[0].platform] = executor.kernel
        seed_array, rho_array = convert_seed(seed), _convert_rho(rho)
        may_have_rare_rho = is_traced(rho) or bool(is_rare(np.asarray(rho)))
        return cls(seed_array, rho_array, walks, kernels["cpu"], kernels["gpu"], may_have_rare_rho)

    def run_program(
        self, tables: PortableTables, program: Callable[[Tables, BatchSpec, Any], Any], inputs: Any = None
    ) -> Any:
        """Return `program(tables, batch, inputs)` for each chain. `inputs` has the flattened batch axes of `tables`."""

        def run_with_kernel(kernel: Kernel) -> Any:
            walk_count = self.walk_count
            batch = BatchSpec(
                self.seed, np.uint64(0), np.uint32(walk_count), self.rho, walk_count, kernel, self.may_have_rare_rho
            )

            def run_chain(tables: PortableTables, inputs: Any) -> Any:
                result = program(tables.unpack_tables(), batch, inputs)
                return (
                    result if tables.is_valid is None else jax.tree.map(partial(mark_invalid, tables.is_valid), result)
                )

            if not (batch_shape := tables.batch_shape):
                return run_chain(tables, jax.tree.map(lambda leaf: leaf[0], inputs))
            flat_tables = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[len(batch_shape) :]), tables)
            results = map_chains(run_chain, batch, flat_tables, inputs)
            return jax.tree.map(lambda leaf: leaf.reshape(*batch_shape, *leaf.shape[1:]), results)

        if self.cpu_kernel == self.gpu_kernel:
            return run_with_kernel(self.cpu_kernel)
        return lax.platform_dependent(
            cpu=partial(run_with_kernel, self.cpu_kernel), default=partial(run_with_kernel, self.gpu_kernel)
        )


def build_traced_tables(walk: DenseWalk, targets: Targets | None) -> PortableTables:
    """Return tables whose leaves have the batch axes of `walk`."""
    count_entries(walk)
    with config_context():
        tables = build_dense_tables(*forbid_gradients((walk.rules, walk.flat_matrices)), targets)
        return jax.tree.map(lambda leaf: leaf.reshape(walk.batch_shape + leaf.shape[1:]), tables)


def sample_query(
    tables: PortableTables, query: Query, seed: ArrayLike, walks: int, rho: ArrayLike, executor: Executor | None
) -> Array:
    """Return the (..., walks, *column_shape) result. A float result has the caller's default float type."""
    dtype = np.dtype(jax.dtypes.canonicalize_dtype(float)).type if query.dtype is np.float64 else query.dtype
    with config_context():
        batch = TracedBatch.from_arguments(seed, walks, rho, executor)
        return _sample_batch(tables, batch, replace(forbid_gradients(query), dtype=dtype))


def mark_invalid(is_valid: Array, values: Array) -> Array:
    """Where `is_valid` is false, return NaN, `INVALID_INTEGER` (wrapped if it is unsigned), or false."""
    if jnp.issubdtype(values.dtype, np.inexact):
        return jnp.where(is_valid, values, np.nan)
    return jnp.where(is_valid, values, np.array(INVALID_INTEGER * (values.dtype != bool)).astype(values.dtype))


def forbid_gradients[Tree](tree: Tree) -> Tree:
    return jax.tree.map(lambda leaf: _forbid_gradient(leaf) if is_traced(leaf) else leaf, tree)


@jax.jit
def _sample_batch(tables: PortableTables, batch: TracedBatch, query: Query) -> Array:
    def sample_chain(tables: Tables, batch: BatchSpec, fields: dict[str, Any]) -> Array:
        record = record_batch(tables, batch, replace(query.recorder, **fields) if fields else query.recorder)
        return query.read_record(record, slice(batch.lane_count)).astype(query.dtype)

    return batch.run_program(tables, sample_chain, query.chain_fields)


def _convert_rho(rho: Any) -> Array:
    """Return a float64 scalar that cannot be differentiated. Its range is checked only if it is not traced."""
    if np.ndim(rho):
        raise InputError(f"rho must be a scalar, not an array of shape {np.shape(rho)}; for several, use jax.vmap")
    if not is_traced(rho):
        rho = validate_probability("rho", np.asarray(rho).item())
    return forbid_gradients(jnp.asarray(rho, jnp.float64))


@jax.custom_jvp
def _forbid_gradient(value: Array) -> Array:
    return value


@_forbid_gradient.defjvp
def _raise_gradient_error(primals: tuple[Array], tangents: tuple[Array]) -> NoReturn:
    """Probabilities enter only through comparisons, so JAX would otherwise return a gradient of 0."""
    raise InputError(
        "sampled walks have no gradient in rho, the matrices or the rewards; differentiate an exact function of a "
        "DenseChain, apply jax.lax.stop_gradient, or take a finite difference with a fixed seed"
    )
