"""The subprocess of `jaxwalk benchmark`: reads one case from a JSON argument, and prints its measurements as JSON."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import psutil

from jaxwalk.errors import InputError
from jaxwalk.markov.engine.devices import describe_devices
from jaxwalk.markov.engine.selection import select_executor
from jaxwalk.markov.random_chains import build_random_chain
from jaxwalk.markov.sampling.samplers import first_hits, paths, visits

# As in the paper's experiment on the USF norms.
TARGET_COUNT, RHO = 165, 0.05
SAMPLERS: dict[str, Callable[..., np.ndarray]] = {"first_hits": first_hits, "paths": paths, "visits": visits}


def measure_case(case: dict[str, Any]) -> dict[str, Any]:
    """Time one cold call and `case["repeats"]` warm calls of the sampler, and return a row of benchmark.csv."""
    chain = build_random_chain(case["states"], case["degree"])
    devices, kernel, kernel_reason = select_executor(case["device"], case["kernel"], case["walks"])
    options = {name: case[name] for name in ("walks", "steps", "transition", "device", "kernel")} | {"rho": RHO}
    if case["record"] == "first_hits":
        options["targets"] = np.arange(max(chain.states - TARGET_COUNT, 0), chain.states)
    compile_durations: list[float] = []

    def record_compile_duration(event: str, duration_secs: float, **_: object) -> None:
        if event.startswith("/jax/core/compile/") and "trace" not in event:
            compile_durations.append(duration_secs)

    jax.monitoring.register_event_duration_secs_listener(record_compile_duration)
    sample = SAMPLERS[case["record"]]
    durations = []
    for seed in range(case["repeats"] + 1):
        start_time = time.perf_counter()
        sample(chain, 0, seed=seed, **options)
        durations.append(time.perf_counter() - start_time)
    cold_duration, *warm_durations = durations
    peak_device_bytes = (devices[0].memory_stats() or {}).get("peak_bytes_in_use", np.nan)
    return {
        "device": describe_devices(devices),
        "kernel": kernel.name,
        "kernel_reason": kernel_reason,
        "million_steps_per_s": case["walks"] * case["steps"] / statistics.median(warm_durations) / 1e6,
        "run_s": statistics.median(warm_durations),
        "fastest_s": min(warm_durations),
        "slowest_s": max(warm_durations),
        "compile_s": sum(compile_durations),
        "first_call_s": cold_duration,
        "peak_memory_mb": _get_peak_resident_bytes() / 1e6,
        "peak_device_memory_mb": peak_device_bytes / 1e6,
    }


def _get_peak_resident_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":
        # ru_maxrss would include the parent's resident memory at the time of the fork.
        status_lines = Path("/proc/self/status").read_text().splitlines()
        return 1024 * next(int(line.split()[1]) for line in status_lines if line.startswith("VmHWM"))
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    try:
        print(json.dumps(measure_case(json.loads(sys.argv[1]))))
    except InputError as error:
        sys.exit(str(error))
