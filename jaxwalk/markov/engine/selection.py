"""Choosing the devices and the kernel of a job."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple, cast

import jax
import numpy as np
from jax.extend.backend import get_default_device

from jaxwalk.errors import InputError, validate_choice
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.engine import emulator
from jaxwalk.markov.engine.compilation import get_jitted
from jaxwalk.markov.engine.devices import MIN_GPU_WALKS, find_devices, uses_gpu_code
from jaxwalk.markov.engine.fused import Backend, FusedKernel
from jaxwalk.markov.engine.kernel import Kernel
from jaxwalk.markov.engine.recorders import FirstHits
from jaxwalk.markov.engine.scan import ScanKernel
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.tables import get_device_tables
from jaxwalk.markov.state_space import StateSpace
from jaxwalk.markov.walk import Walk
from jaxwalk.threads import parallel_map

KERNELS = ("auto", "scan", "fused")
# The tests compile the fused kernel for each of these. On another, Mosaic may abort the process.
COMPUTE_CAPABILITIES = ("7.5", "8.0", "8.6", "8.9", "9.0", "10.0", "12.0")


class Executor(NamedTuple):
    devices: list[jax.Device]
    kernel: Kernel
    reason: str  # the reason for choosing `kernel`, which run.json records


def restrict_kernel(chain: StateSpace, kernel: str) -> str:
    """Return "scan" for a continuous-time chain, whose recorders the fused kernel lacks."""
    if chain.is_continuous and validate_choice("kernel", kernel, KERNELS) == "fused":
        raise InputError("a continuous-time chain runs only on the scan kernel; use kernel=auto or kernel=scan")
    return "scan" if chain.is_continuous else kernel


def select_executor(device: str, kernel: str, walk_count: int = MIN_GPU_WALKS) -> Executor:
    """`kernel=auto` selects the fused kernel if every device passes `check_fused_kernel`, else the scan kernel."""
    is_fused_required = validate_choice("kernel", kernel, KERNELS) == "fused"
    devices = find_devices(device, MIN_GPU_WALKS if is_fused_required else walk_count)
    platform = devices[0].platform
    scan = ScanKernel(is_gpu=uses_gpu_code(platform))
    if kernel == "scan":
        return Executor(devices, scan, "kernel=scan was requested")
    if scan.is_gpu:
        failures: Iterable[str | None] = map(check_fused_kernel, devices)
    elif devices != find_devices(device):
        failures = [f"device=auto runs fewer than {MIN_GPU_WALKS:,} walks on the CPU"]
    else:
        failures = ["the fused kernel needs a GPU, and the device is a CPU"]
    failure = next(filter(None, failures), None)
    if failure is None:
        reason = (
            "JAXWALK_FORM=gpu emulates the fused kernel"
            if platform == "cpu"
            else "the probe batches of both kernels were equal"
        )
        return Executor(devices, FusedKernel(load_backend(platform)), reason)
    if is_fused_required:
        raise InputError(f"kernel=fused is not available: {failure}. Use kernel=auto or kernel=scan")
    return Executor(devices, scan, failure)


def load_backend(platform: str) -> Backend:
    """Mosaic is imported only for a GPU, because the import is slow and requires the `cuda` extra."""
    return emulator if platform == "cpu" else cast(Backend, import_module("jaxwalk.markov.engine.mosaic"))


def check_fused_kernel(device: jax.Device) -> str | None:
    """Return why the fused kernel cannot be used on `device`, or None if it can."""
    if device.platform != "cpu":
        capability, default_device = getattr(device, "compute_capability", None), get_default_device()
        if capability not in COMPUTE_CAPABILITIES:
            return (
                f"{device.device_kind} has compute capability {capability}, "
                f"and the fused kernel supports {', '.join(COMPUTE_CAPABILITIES)}"
            )
        if getattr(default_device, "compute_capability", None) != capability:
            return (
                f"the fused kernel is compiled for JAX's default device, {default_device.device_kind}, "
                f"which does not have the compute capability of {device.device_kind}"
            )
    return _check_probe(device)


@cache
def _check_probe(device: jax.Device) -> str | None:
    # A new thread has none of the caller's JAX contexts, such as a trace or a mesh.
    return next(parallel_map(_compare_probes, [device]))


def _compare_probes(device: jax.Device) -> str | None:
    try:
        actual = run_probe(FusedKernel(load_backend(device.platform)), device)
    except Exception as error:  # Mosaic's API is unstable, and its failures have no common type
        cause = str(error).partition("\n")[0]
        return f"the fused kernel's probe batch failed on {device.device_kind} ({type(error).__name__}: {cause})"
    if not np.array_equal(actual, run_probe(ScanKernel(is_gpu=True), device)):
        return f"the fused kernel's probe batch differed from the scan kernel's on {device.device_kind}"
    return None


def run_probe(kernel: Kernel, device: jax.Device) -> np.ndarray:
    """Return first hits on a small weighted chain, with jumps, divergent stops and a partial block of threads."""
    chain = Chain.from_weights(np.arange(50 * 50).reshape(50, 50) % 7)
    walk = Walk(chain, 0)
    [tables] = get_device_tables(walk, walk.resolve_targets(range(40)), "csr", [device])
    batch = BatchSpec.from_walk_indices(1, range(2**32 - 100, 2**32 + 200), 0.25, 300, kernel)
    return np.asarray(get_jitted(record_batch, device.platform)(tables, batch, FirstHits(40, 24, max_items=12)))
