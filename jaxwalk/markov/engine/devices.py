"""Selecting and describing the devices that run a job."""

import os
from collections.abc import Sequence

import jax
import numpy as np

from jaxwalk.errors import InputError, validate_choice
from jaxwalk.threads import get_core_count

DEVICES = ("auto", "cpu", "gpu")
# Fewer walks than this do not amortise a GPU's compilation time and per-step latency.
MIN_GPU_WALKS = 2**12
# The memory limit of a device that reports none, such as a CPU that emulates a GPU.
DEFAULT_MEMORY_LIMIT = 2**31
CACHE_LINE_BYTES = 64


def find_devices(device: str = "auto", walk_count: int = MIN_GPU_WALKS) -> list[jax.Device]:
    try:
        default_devices = jax.local_devices()
    except (RuntimeError, AssertionError) as error:  # JAX asserts that it has found a backend
        cause = str(error).partition("\n")[0] or "no such device"
        platforms = os.environ.get("JAX_PLATFORMS")
        hint = f"unset JAX_PLATFORMS={platforms}" if platforms else "set JAX_PLATFORMS=cpu"
        raise InputError(
            f"JAX cannot initialise a backend ({cause}); check the driver, or {hint} to use the CPU"
        ) from None
    if validate_choice("device", device, DEVICES) == "auto":
        return (walk_count < MIN_GPU_WALKS and _list_devices("cpu")) or default_devices
    if devices := _list_devices(device):
        return devices
    hint = "A GPU needs an NVIDIA driver and jaxwalk's `cuda` extra" if device == "gpu" else "Unset JAX_PLATFORMS"
    raise InputError(f"device={device} requires a {device.upper()} backend, but JAX finds none. {hint}")


def uses_gpu_code(platform: str) -> bool:
    """JAXWALK_FORM=gpu makes a CPU run the code paths of a GPU, so that they can be tested without one."""
    override = validate_choice("JAXWALK_FORM", os.environ.get("JAXWALK_FORM") or "auto", ("auto", "gpu"))
    return platform != "cpu" or override == "gpu"


def get_memory_limit(device: jax.Device) -> int:
    """Return JAX's allocation limit in bytes. Unlike free memory, it is constant, so batch sizes are reproducible."""
    return (device.memory_stats() or {}).get("bytes_limit", DEFAULT_MEMORY_LIMIT)


def describe_devices(devices: Sequence[jax.Device]) -> str:
    if devices[0].platform == "cpu":
        return f"cpu ({get_core_count()} cores{f', {len(devices)} devices' if len(devices) > 1 else ''})"
    return f"{devices[0].platform} ({len(devices)} x {devices[0].device_kind})"


def copy_to_device[Tree](arrays: Tree, device: jax.Device | None) -> Tree:
    """Transfer a pytree of NumPy arrays. With `device=None` they are uncommitted, and follow the computation."""
    is_cpu = (device or find_devices()[0]).platform == "cpu"
    return jax.device_put(jax.tree.map(_align_array, arrays) if is_cpu else arrays, device)


def _align_array(array: np.ndarray) -> np.ndarray:
    """Return a cache-line-aligned copy. XLA uses it without copying, which preserves NumPy's huge pages."""
    buffer = np.empty(array.nbytes + CACHE_LINE_BYTES, np.uint8)
    aligned = buffer[-buffer.ctypes.data % CACHE_LINE_BYTES :][: array.nbytes].view(array.dtype).reshape(array.shape)
    aligned[:] = array
    return aligned


def _list_devices(platform: str) -> list[jax.Device]:
    try:
        return jax.local_devices(backend=platform)
    except RuntimeError:
        return []
