"""Support for code that runs on both NumPy and JAX arrays."""

from importlib import import_module
from typing import Any

from jaxwalk.errors import is_traced

# A NumPy or a JAX array. With a union of the two, mypy rejects most of the arithmetic that both support.
type AnyArray = Any


def contains_tracer(value: object) -> bool:
    """Return whether `value` is traced, or is a list, tuple or dict with a traced value at any depth."""
    if isinstance(value, dict | list | tuple):
        return any(map(contains_tracer, value.values() if isinstance(value, dict) else value))
    return is_traced(value)


def get_namespace(*values: object) -> Any:
    """Return `jax.numpy` if any of `values` contains a tracer, and otherwise `numpy`."""
    return import_module("jax.numpy" if contains_tracer(values) else "numpy")
