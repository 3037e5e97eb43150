"""Steps per second of both kernels and their peers on one kind of device. gpu.sh runs it.

python benchmarks/gpu.py gpu|cpu [--workloads USF] [--jobs run sweep] [--contenders fused scan]
"""

import argparse
import hashlib
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from shutil import which
from typing import Any

import cuda_baseline
import jax
import numpy as np
from contenders import prepare_categorical
from workloads import TARGET_COUNT, Workload, build_three_state_workload, load_word_network

import jaxwalk as jw
from jaxwalk.io.read.dataset import Dataset
from jaxwalk.markov.engine.batching import get_max_gpu_batch_size
from jaxwalk.markov.engine.compilation import get_jitted
from jaxwalk.markov.engine.devices import describe_devices, find_devices, get_memory_limit
from jaxwalk.markov.engine.recorders import FinalStates, FirstHits, Paths, Recorder, Visits
from jaxwalk.markov.engine.rewards import Rewards
from jaxwalk.markov.engine.selection import select_executor
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.tables import get_device_tables
from jaxwalk.markov.jax_config import eager_context
from jaxwalk.markov.random_chains import build_random_chain
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk

STEPS, RHO, REPEATS = 1750, 0.05, 3
KERNELS = ("fused", "scan")
CONTENDERS = (*KERNELS, "CUDA", "categorical", "torch_cluster")
# The size of the largest record, the paths of a graph with over 65,535 states.
BYTES_PER_WALK = 4 * (STEPS + 1)
BATCHES_PER_COMMAND, REHEARSAL_BATCH_SIZE, COMPARED_WALKS = 10, 256, 256


@dataclass(frozen=True)
class Case:
    """`run` blocks until its result is ready. Contenders at one job must agree on `summarize(result)`."""

    job: str
    contender: str
    walk_count: int
    run: Callable[[], Any]
    summarize: Callable[[Any], object] | None = None


def load_chain_data(chain: jw.Chain, targets: np.ndarray) -> Dataset:
    return jw.load_data(network=chain, cue="0", targets=list(map(str, targets)))


def build_large_graph(state_count: int = 10**6) -> Dataset:
    """The weights are bounded below, because the CUDA baseline does not support rare edges."""
    chain = build_random_chain(state_count, 10)
    weights = chain.matrix.copy()
    weights.data = weights.data.clip(min=1e-5)
    return load_chain_data(chain.with_weights(weights), np.arange(state_count - TARGET_COUNT, state_count))


WORKLOADS: dict[str, Callable[[], Dataset]] = {
    "USF": load_word_network,
    "3 states": lambda: load_chain_data(build_three_state_workload().chain, build_three_state_workload().targets),
    "1,000,000 states": build_large_graph,
}


def hash_first_lanes(record: Any) -> str:
    """`record` is a JAX or a CuPy array."""
    first_lanes = record[..., :COMPARED_WALKS]
    return hashlib.sha256(
        (first_lanes.get() if hasattr(first_lanes, "get") else np.asarray(first_lanes)).tobytes()
    ).hexdigest()


def create_recorder_cases(data: Dataset, device: str, kernel: str, batch_size: int) -> Iterator[Case]:
    """One batch of each recorder, whose record stays on the device."""
    executor, walk = select_executor(device, kernel), Walk(data.chain, data.start, rho=RHO)
    program, targets = get_jitted(record_batch, executor.devices[0].platform), walk.resolve_targets(data.targets)
    state_count = data.chain.states

    def create_case(job: str, recorder: Recorder, tagged: Targets | None = None, walk: Walk = walk) -> Case:
        [tables] = get_device_tables(walk, tagged, "auto", executor.devices[:1])
        batch = BatchSpec.from_walk_indices(0, range(batch_size), walk.rho, batch_size, executor.kernel)
        with eager_context():
            arguments = tables, *jax.device_put((batch, recorder), executor.devices[0])
        return Case(job, kernel, batch_size, lambda: program(*arguments).block_until_ready(), hash_first_lanes)

    yield create_case("first hits", FirstHits(len(targets), STEPS), targets)
    yield create_case("final states", FinalStates(STEPS))
    yield create_case("rewards", Rewards(np.arange(state_count, dtype=np.float64), STEPS))
    yield create_case("visits", Visits(state_count, STEPS))
    yield create_case("paths", Paths(state_count, STEPS))
    yield create_case("uniform paths", Paths(state_count, STEPS), walk=Walk(data.chain.uniform, data.start))


def create_command_cases(data: Dataset, device: str, kernel: str, batch_size: int) -> Iterator[Case]:
    """The public functions, with their transfers to the host and their tables."""
    options, walk_count = {"device": device, "kernel": kernel}, BATCHES_PER_COMMAND * batch_size

    def summarize(table: Any) -> list[float]:
        return table["mean_items"].round(9).tolist()

    first_hits = partial(jw.first_hits, data.chain, data.start, data.targets, 2 * batch_size, STEPS, rho=RHO, **options)
    yield Case("jw.first_hits", kernel, 2 * batch_size, first_hits, lambda hits: hash_first_lanes(hits.T))
    run = partial(jw.run, data, walks=walk_count, steps=STEPS, rho=RHO, **options)
    yield Case("run", kernel, walk_count, lambda: run().summary, summarize)
    sweep = partial(jw.sweep, data, exact=False, **options)
    # Under `vmap`, the emulator's time is quadratic in the number of walks.
    walks_per_rho = walk_count // 2 if device == "gpu" else 32
    by_steps = partial(sweep, rho=[RHO, 2 * RHO], steps=range(175, STEPS + 1, 175), walks=walks_per_rho)
    yield Case("sweep, 2 rhos by 10 step counts", kernel, 2 * walks_per_rho, by_steps, summarize)
    by_rho = partial(sweep, rho=np.linspace(0.005, 0.5, 100).tolist(), steps=STEPS, walks=batch_size // 64)
    yield Case("sweep, 100 rhos", kernel, 100 * (batch_size // 64), by_rho, summarize)


def create_peer_cases(data: Dataset, device: str, contender: str, batch_size: int) -> Iterator[Case]:
    # The peers' paths take up to 20 bytes per step.
    path_count = batch_size // 4
    if contender == "CUDA" and device == "gpu" and find_spec("cupy"):
        record = cuda_baseline.prepare_first_hits(Walk(data.chain, data.start, rho=RHO), data.targets, STEPS)
        yield Case("first hits", contender, batch_size, partial(record, 0, batch_size), hash_first_lanes)
    elif contender == "categorical":
        workload = Workload(data.chain, data.start, data.targets, RHO)
        yield Case("paths", contender, path_count, partial(prepare_categorical(workload, True), path_count, STEPS))
    elif contender == "torch_cluster" and find_spec("torch_cluster"):
        yield Case("uniform paths", contender, path_count, prepare_torch_cluster(data, device, path_count))
    else:
        print(f"{contender} is not available here.", file=sys.stderr)


def prepare_torch_cluster(data: Dataset, device: str, walk_count: int) -> Callable[[], Any]:
    """Its compiled operator, without the wrapper that converts the edge list to CSR on every call."""
    import torch
    import torch_cluster  # noqa: F401 (registers the operator)

    matrix = data.chain.matrix
    arrays = matrix.indptr, matrix.indices, np.full(walk_count, data.start)
    tensors = [torch.tensor(array, dtype=torch.int64, device="cuda" if device == "gpu" else "cpu") for array in arrays]

    def sample_paths() -> int:
        paths, _ = torch.ops.torch_cluster.random_walk(*tensors, STEPS, 1.0, 1.0)
        return paths[0, -1].item()  # waits for the device

    return sample_paths


def time_case(case: Case) -> tuple[float, float, object]:
    """Return the seconds of the first call, the median seconds of the later ones, and the summary of the result."""
    seconds, summary = [], None
    for _ in range(1 + REPEATS):
        start_time = time.perf_counter()
        result = case.run()
        seconds.append(time.perf_counter() - start_time)
        summary = summary or (case.summarize and case.summarize(result))
        del result
    return seconds[0], statistics.median(seconds[1:]), summary


def describe_machine(devices: list[jax.Device]) -> str:
    """Return the hardware and the versions, and nothing that names the user or the host."""
    driver = ""
    if devices[0].platform == "gpu":
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        version = subprocess.check_output(query, text=True).split()[0] if which(query[0]) else "unknown"
        driver = f", driver {version}, {devices[0].client.platform_version.splitlines()[-1]}"
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in ("jax", "jaxlib", "numpy"))
    python = f"Python {platform.python_version()}"
    return f"{describe_devices(devices)}{driver}; jaxwalk {jw.__version__}, {python}, {libraries}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=["gpu", "cpu"])
    parser.add_argument("--workloads", nargs="+", default=list(WORKLOADS), choices=list(WORKLOADS))
    parser.add_argument("--jobs", nargs="+", default=[""], help="prefixes of job names")
    parser.add_argument("--contenders", nargs="+", default=CONTENDERS, choices=CONTENDERS)
    options = parser.parse_args()
    devices, mismatches = find_devices(options.device), []
    max_batch_size = get_max_gpu_batch_size(get_memory_limit(devices[0]), BYTES_PER_WALK)
    batch_size = max_batch_size if options.device == "gpu" else REHEARSAL_BATCH_SIZE

    print(f"{describe_machine(devices)}; {STEPS} steps\n")
    print(
        "| Chain | Job | Contender | Walks | First call, s | Median warm call, s | G steps/s |\n" + "| --- " * 7 + "|"
    )
    for workload in options.workloads:
        data, summaries = WORKLOADS[workload](), {}
        name = data.name if workload == "USF" else workload
        for contender in options.contenders:
            factories = [create_recorder_cases, create_command_cases] if contender in KERNELS else [create_peer_cases]
            cases = (case for create in factories for case in create(data, options.device, contender, batch_size))
            for case in (case for case in cases if case.job.startswith(tuple(options.jobs))):
                first, warm, summary = time_case(case)
                rate = case.walk_count * STEPS / warm / 1e9
                figures = f"{case.walk_count:,} | {first:.2f} | {warm:.4f} | {rate:.2f}"
                print(f"| {name} | {case.job} | {contender} | {figures} |")
                if summary and summaries.setdefault(case.job, summary) != summary:
                    mismatches.append(f"{workload}, {case.job}: the result of {contender} differs from the first")
    if peak_bytes := (devices[0].memory_stats() or {}).get("peak_bytes_in_use"):
        print(f"\nJAX's peak device memory was {peak_bytes / 1e9:.1f} GB.")
    sys.exit("\n".join(mismatches) or None)


if __name__ == "__main__":
    main()
