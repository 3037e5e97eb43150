"""A backend that runs the fused kernel's threads sequentially in plain JAX, to test them without a GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct, lax

from jaxwalk.markov.engine.kernel import get_index_dtype
from jaxwalk.markov.sharding import get_varying_axes, mark_varying

# Outputs start with this value, so that a test detects an element that no thread wrote.
POISON_VALUE = 113


def load_element(ref: Any, indices: Sequence[Array]) -> Array:
    return ref[*indices]


def store_element(ref: Any, indices: Sequence[Array], value: Array, mask: Array) -> None:
    ref[*indices] = jnp.where(mask, value, ref[*indices])


def add_atomically(ref: Any, index: Array, value: Array) -> None:
    ref[index] += value


def run_threads(
    body: Callable[..., None],
    thread_count: int,
    inputs: Sequence[Array],
    counter_types: Sequence[ShapeDtypeStruct],
    output_types: Sequence[ShapeDtypeStruct],
) -> tuple[Sequence[Array], Sequence[Array]]:
    axes, index_dtype = get_varying_axes(inputs), get_index_dtype(thread_count)
    initial_values = (
        inputs,
        [jnp.zeros_like(array_type) for array_type in counter_types],
        [jnp.full_like(array_type, POISON_VALUE) for array_type in output_types],
    )
    refs = jax.tree.map(jax.new_ref, mark_varying(initial_values, axes))
    lax.fori_loop(
        index_dtype(0), index_dtype(thread_count), lambda index, _: body(mark_varying(index, axes), *refs), None
    )
    return jax.tree.map(jax.freeze, refs[1:])
