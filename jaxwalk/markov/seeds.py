"""Validating a seed: an integer from 0 to 2**64 - 1, or a `jax.random` key from which one is drawn."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.errors import InputError, is_traced, validate_integer
from jaxwalk.markov.jax_config import eager_context


def convert_seed(seed: Any) -> Array:
    """Return a uint64 scalar, which is traced if `seed` is. 64-bit types must be enabled."""
    if not isinstance(seed, Array) and np.ndim(seed) == 0:
        return jnp.asarray(np.uint64(validate_integer("seed", np.asarray(seed).item(), 0, 2**64 - 1)))
    seed = jnp.asarray(seed)
    is_raw_key = seed.shape == (2,) and seed.dtype == jnp.uint32
    if is_raw_key or (seed.ndim == 0 and jnp.issubdtype(seed.dtype, jax.dtypes.prng_key)):
        # JAX lowers a 64-bit draw under the caller's x64 setting, which may truncate it.
        return lax.bitcast_convert_type(jax.random.bits(seed, (2,), jnp.uint32), jnp.uint64)
    if seed.ndim or not jnp.issubdtype(seed.dtype, jnp.integer):
        raise InputError(f"seed must be one integer or key, not {jax.typeof(seed)}; for several, use jax.vmap")
    return seed.astype(jnp.uint64) if is_traced(seed) else convert_seed(seed.item())


def validate_seed(seed: Any) -> int:
    """Return `seed`, which must not be traced, as a Python integer."""
    if isinstance(seed, Array | np.ndarray) and not is_traced(seed):
        with eager_context():
            seed = convert_seed(seed).item()
    return validate_integer("seed", seed, 0, 2**64 - 1)
