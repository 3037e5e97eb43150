"""Compiling for an NVIDIA GPU on a machine that has none. It needs the `cuda-compiler` dependency group."""

import hashlib
import os
import re
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import jax
from jax.experimental import topologies
from jax.experimental.mosaic.gpu import core as mosaic_core
from jax.experimental.mosaic.gpu import utils as mosaic_utils
from jax.stages import Compiled

# An H100 SXM, in the fields of XLA's GpuDeviceInfoProto. Other targets differ only in compute capability.
DEVICE_INFO = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "registers_per_block_limit": 2**16,
    "registers_per_core_limit": 2**16,
    "shared_memory_per_block": 48 * 1024,
    "shared_memory_per_block_optin": 227 * 1024,
    "shared_memory_per_core": 228 * 1024,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "l2_cache_size": 50 * 2**20,
    "device_memory_size": 85 * 10**9,
    "memory_bandwidth": 3350 * 10**9,
}
# By default, JAX uses three quarters of a device's memory.
H100_MEMORY_LIMIT = 85 * 10**9 * 3 // 4
# Compiling patches the whole process.
_patch_lock = threading.Lock()


@dataclass(frozen=True)
class GpuProgram:
    executable: Compiled
    dumps: dict[str, str]  # what Mosaic wrote for its kernels, by file name

    def get_dumps(self, suffix: str) -> list[str]:
        return [text for name, text in sorted(self.dumps.items()) if name.endswith(suffix)]

    def get_register_counts(self) -> list[int]:
        return [int(re.search(r"Used (\d+) registers", report)[1]) for report in self.get_dumps(".ptxas")]

    def count_local_memory_bytes(self) -> int:
        """Return the bytes of stack frames and spills, over all Mosaic kernels."""
        sizes = re.findall(r"(\d+) bytes (?:stack frame|spill)", "".join(self.get_dumps(".ptxas")))
        if not sizes:
            raise ValueError("the program has no Mosaic kernel")
        return sum(map(int, sizes))

    def count_launches(self) -> float:
        """Return the kernels and copies of one execution: infinite if a loop's trip count depends on the data."""
        blocks = re.findall(r"^(ENTRY|%[\w.-]+) (.*?)^}", self.executable.as_text(), re.MULTILINE | re.DOTALL)
        computations = dict(blocks)

        def count_computation_launches(name: str) -> float:
            count = len(re.findall(r" (?:fusion|copy|custom-call|sort)\(", computations[name]))
            for loop in re.findall(r" while\(.*", computations[name]):
                trip_count = re.search(r'"known_trip_count":\{"n":"(\d+)"', loop)
                body_count = count_computation_launches(re.search(r"body=(%[\w.-]+)", loop)[1])
                count += int(trip_count[1]) * body_count if trip_count else float("inf")
            return count + sum(
                map(count_computation_launches, re.findall(r" call\(.*to_apply=(%[\w.-]+)", computations[name]))
            )

        return count_computation_launches("ENTRY")


def create_devices(capability: str = "9.0", count: int = 1) -> list[jax.Device]:
    major, minor = capability.split(".")
    extension = "ACCELERATED_FEATURES" if int(major) >= 9 else "NONE"
    fields = DEVICE_INFO | {
        "cuda_compute_capability": f"{{major: {major} minor: {minor} feature_extension: {extension}}}"
    }
    device_info = " ".join(f"{name}: {value}" for name, value in fields.items())
    config = f'platform_name: "CUDA" device_description_str: "sm_{major}{minor}" gpu_device_info {{{device_info}}}'
    return topologies.get_topology_desc("gpu", "cuda", topology=f"1x1x{count}", target_config=config).devices


def compile_for_gpu(
    function: Callable,
    *arguments: object,
    capability: str = "9.0",
    sharding: jax.sharding.Sharding | None = None,
    **jit_options: object,
) -> GpuProgram:
    """Only the shapes and dtypes of `arguments` are used. Mosaic keeps the first `capability` of a process."""
    sharding = sharding or jax.sharding.make_single_device_sharding(create_devices(capability)[0])
    types = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding), arguments)
    salt = os.urandom(8)
    with (
        _patch_lock,
        tempfile.TemporaryDirectory() as dump_directory,
        mock.patch.dict(os.environ, MOSAIC_GPU_DUMP_TO=dump_directory),
        # Without a device, Mosaic assumes sm_90, and aborts the process if the target differs.
        mock.patch.object(mosaic_utils, "_infer_arch", lambda: tuple(map(int, capability.split(".")))),
        # Mosaic caches kernels by their hash, and dumps only those that it compiles.
        mock.patch.object(mosaic_core, "hashlib", mock.Mock(sha256=lambda code: hashlib.sha256(code + salt))),
    ):
        executable = jax.jit(lambda *arrays: function(*arrays), **jit_options).lower(*types).compile()
        return GpuProgram(executable, {path.name: path.read_text() for path in Path(dump_directory).iterdir()})
