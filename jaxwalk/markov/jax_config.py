"""The JAX configuration under which jaxwalk's own programs run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import jax

# NaN represents an undefined statistic of a list, so `debug_nans` must be off.
ENGINE_CONFIG: Mapping[Any, object] = {
    jax.enable_x64: True,
    jax.numpy_rank_promotion: "allow",
    jax.numpy_dtype_promotion: "standard",
    jax.debug_nans: False,
}


@contextmanager
def config_context(config: Mapping[Any, object] = ENGINE_CONFIG) -> Iterator[None]:
    """Apply JAX configuration values to this thread only."""
    with ExitStack() as stack:
        for option, value in config.items():
            stack.enter_context(option(value))
        yield


@contextmanager
def eager_context() -> Iterator[None]:
    """Apply `ENGINE_CONFIG`, and suspend any active JAX trace so that operations execute eagerly.

    The public `jax.ensure_compile_time_eval` would also turn the arrays inside our programs into constants.
    """
    with jax.core.eval_context(), config_context():
        yield


def keep_config_under_vmap[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Return `function` with a `vmap` rule that applies `ENGINE_CONFIG`.

    `vmap` of the caller's jitted function would otherwise batch our float64 operations without 64-bit types.
    """
    batchable = jax.custom_batching.custom_vmap(function)

    @batchable.def_vmap
    def call_batched(_: int, is_batched: list[Any], *arguments: Any) -> tuple[Result, Any]:
        in_axes = jax.tree.map(lambda flag: 0 if flag else None, tuple(is_batched))
        with config_context():
            result = keep_config_under_vmap(jax.vmap(function, in_axes))(*arguments)
        return result, jax.tree.map(lambda _: True, result)

    return batchable
