"""Compares jaxwalk with every installed simulator, in one run. It needs no Hydra.

python benchmarks/compare.py [--workloads USF dense] [--contenders jaxwalk igraph] [--repeats 5]
"""

import argparse
import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from contenders import CONTENDERS, Runner, UnsupportedJobError
from workloads import WORKLOADS, Workload

import jaxwalk as jw
from jaxwalk.markov.engine.devices import describe_devices, find_devices
from jaxwalk.threads import get_core_count

CHECKED_STEPS = 200_000


def check_paths(workload: Workload, paths: np.ndarray, steps: int, starts_at_cue: bool) -> None:
    """Assert that every step is an edge or a jump, and that the edges taken have the expected mean probability."""
    assert paths.shape[1] == steps + 1, f"{paths.shape[1]} states in a path of {steps} steps"
    assert not starts_at_cue or (paths[:, 0] == workload.start).all(), "a path does not begin at the cue"
    paths = paths[: -(-CHECKED_STEPS // steps), : CHECKED_STEPS + 1].astype(np.int64)
    matrix, sources, destinations = workload.chain.matrix, paths[:, :-1].ravel(), paths[:, 1:].ravel()
    probabilities = matrix[sources, destinations]
    is_jump_destination = (destinations == workload.start) | (
        matrix[np.full_like(sources, workload.start), destinations] > 0
    )
    assert ((probabilities > 0) | (is_jump_destination & (workload.rho > 0))).all(), "a step follows no edge"
    if not workload.rho:
        mean, square = (matrix.power(power).sum(axis=1)[sources] for power in (2, 3))
        error = np.sqrt(max((square - mean**2).sum(), 1e-6))
        assert abs((probabilities - mean).sum()) < 6 * error, "edges are not taken with their probabilities"


def check_hits(workload: Workload, hits: np.ndarray, steps: int) -> None:
    """Assert that `hits` are the first hits of jaxwalk's paths, whose random bits every such contender uses."""
    steps = min(steps, CHECKED_STEPS)
    paths = jw.paths(
        workload.chain, workload.start, min(len(hits), -(-CHECKED_STEPS // steps)), steps, rho=workload.rho
    )
    check_paths(workload, paths, steps, True)
    on_target = paths[:, :, None] == workload.targets
    expected = np.where(on_target.any(axis=1), on_target.argmax(axis=1), -1)
    assert (np.where(hits > steps, -1, hits)[: len(paths)] == expected).all(), (
        "the first hits differ from those of jw.paths"
    )


def choose_job_size(run: Runner, workload: Workload, seconds: float) -> tuple[int, int]:
    """Return the workload's walks and steps, reduced if necessary so that one call takes about `seconds`."""
    has_few_walks = workload.walks < 100
    walks, steps = (workload.walks, 10_000) if has_few_walks else (2 * get_core_count(), workload.steps)
    while True:
        run(walks, steps)
        start_time = time.perf_counter()
        run(walks, steps)
        if time.perf_counter() - start_time > seconds / 3 or (walks, steps) == (workload.walks, workload.steps):
            return walks, steps
        walks, steps = min(4 * walks, workload.walks), min(4 * steps, workload.steps)


class Worker:
    """The state of a worker process, which runs one job of one contender."""

    run: Runner
    size: tuple[int, int]

    @classmethod
    def prepare_job(cls, name: str, workload: Workload, job: str) -> dict:
        """Warm up and validate the output. Return the job's size, or a note with the reason that it cannot be timed."""
        contender = CONTENDERS[name]
        warnings.simplefilter("ignore")
        try:
            cls.run = contender.prepare(workload, job == "paths")
            cls.size = walks, steps = (
                (workload.walks, workload.steps) if contender.first_hits else choose_job_size(cls.run, workload, 1.0)
            )
            if job == "paths":
                check_paths(workload, np.asarray(cls.run(*cls.size)), steps, contender.starts_at_cue)
            else:
                check_hits(workload, np.asarray(cls.run(*cls.size)), steps)
        except ImportError:
            return {"note": "not installed"}
        except UnsupportedJobError as error:
            return {"note": str(error)}
        except AssertionError as error:
            return {"note": f"invalid: {error}"}
        return {
            "walks": walks,
            "steps": steps,
            "device": describe_devices(find_devices("auto", walks)) if name == "jaxwalk" else "",
        }

    @classmethod
    def measure_speed(cls) -> float:
        start_time = time.perf_counter()
        output = cls.run(*cls.size)
        seconds = time.perf_counter() - start_time
        del output
        return cls.size[0] * cls.size[1] / seconds / 1e6


def time_interleaved(names: list[str], workload: Workload, scale: int, rounds: int) -> Iterator[dict]:
    """Yield each contender's speed. Their calls are interleaved, so that changes in load affect all of them."""
    rows, pools = {}, {}
    with ExitStack() as stack:
        for name in names:
            for job in ["first hits"] * CONTENDERS[name].first_hits + ["paths"]:
                pool = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
                scaled = replace(workload, walks=workload.walks * scale) if job == "first hits" else workload
                try:
                    rows[job, name] = pool.submit(Worker.prepare_job, name, scaled, job).result()
                except BrokenProcessPool:
                    rows[job, name] = {"note": "crashed"}
                pools |= {} if "note" in rows[job, name] else {(job, name): pool}
        speeds = {entry: [] for entry in sorted(pools)}
        for entry in list(speeds) * rounds:
            time.sleep(0.05)  # lets the previous contender's threads stop spinning
            speeds[entry].append(pools[entry].submit(Worker.measure_speed).result())
    for (job, name), row in rows.items():
        results = speeds.get((job, name))
        statistics = {"median": np.median(results), "slowest": min(results), "fastest": max(results)} if results else {}
        yield {"job": job, "contender": name} | row | statistics


def time_cold_start(name: str, workload: Workload, repeats: int) -> dict:
    """Time a new process that imports the library, builds its graph from arrays, and samples 1,000 walks."""
    code = (
        "import pickle, sys; from contenders import CONTENDERS;"
        "CONTENDERS[sys.argv[1]].prepare(pickle.load(open(sys.argv[2], 'rb')), False)(1000, 1750)"
    )
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "work").write_bytes(pickle.dumps(workload))
        seconds = []
        for _ in range(repeats):
            start_time = time.perf_counter()
            command = [sys.executable, "-c", code, name, Path(directory, "work")]
            if subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=False).returncode:
                return {"note": "did not run"}
            seconds.append(time.perf_counter() - start_time)
    return {"median": np.median(seconds), "slowest": max(seconds), "fastest": min(seconds)}


def print_tables(rows: pd.DataFrame) -> None:
    def format_cell(row: pd.Series) -> str:
        if pd.isna(row["median"]):
            return row["note"]
        spread = abs(row["fastest"] - row["slowest"]) / 2 / row["median"]
        return f"{float(f'{row.iloc[0]:.3g}'):,g} ±{spread:.0%}"

    rows = rows.reindex(columns=["median", "fastest", "slowest", "note", "workload", "job", "contender"])
    for job, title in (("first hits", "M steps/s"), ("paths", "M steps/s"), ("cold", "seconds")):
        job_rows = rows[rows["job"] == job]
        if job_rows.empty:
            continue
        keys = {"index": "workload", "columns": "contender", "aggfunc": "first", "sort": False}
        table = job_rows.assign(text=job_rows.apply(format_cell, axis=1)).pivot_table("text", **keys)
        if job != "cold" and "jaxwalk" in table:
            # A contender without first hits is compared by its paths, which are less work.
            paths_only = rows["contender"].map(lambda name: not CONTENDERS[name].first_hits) & (rows["job"] == "paths")
            speed = rows[(rows["job"] == job) | paths_only].pivot_table("median", **keys)
            packages = [name for name in speed if name != "jaxwalk" and CONTENDERS[name].is_package]
            for label, others in (("× best Numba", speed.filter(like="Numba")), ("× best package", speed[packages])):
                ratio = speed["jaxwalk"] / others.max(axis=1)
                table[label] = ratio.map(lambda value: "" if np.isnan(value) else f"{value:.{1 + (value < 2)}f}")
        print(f"\n{job} ({title}; median, and half the range)\n")
        for line in (["Workload", *table], ["---"] * (table.shape[1] + 1), *table.reset_index().to_numpy()):
            print("| " + " | ".join(map(str, line)) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workloads", nargs="+", default=[""], help="parts of names; cold is the paper's 1,000 walks")
    parser.add_argument("--contenders", nargs="+", default=list(CONTENDERS), choices=list(CONTENDERS))
    parser.add_argument("--scale", type=int, default=1, help="times as many walks for first hits, to fill a GPU")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--csv", type=Path, default=Path("outputs", f"compare_{time.strftime('%Y-%m-%d_%H%M%S')}.csv"))
    options = parser.parse_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

    rows = []
    for workload_name, build in (WORKLOADS | {"1,000 walks, cold": WORKLOADS["USF weighted"]}).items():
        if not any(part in workload_name for part in options.workloads):
            continue
        try:
            workload = build()
        except jw.InputError as error:
            print(f"Skipped {workload_name}: {error}", file=sys.stderr)
            continue
        if "cold" in workload_name:
            results = (
                {"job": "cold", "contender": n} | time_cold_start(n, workload, options.repeats)
                for n in options.contenders
            )
        else:
            results = time_interleaved(options.contenders, workload, options.scale, options.repeats)
        for row in results:
            rows.append({"workload": workload_name} | row)
            print(*rows[-1].values(), file=sys.stderr)
    table = pd.DataFrame(rows)
    options.csv.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(options.csv, index=False)
    print("jaxwalk ran on", *table.get("device", pd.Series()).replace("", None).dropna().unique())
    print_tables(table)


if __name__ == "__main__":
    main()
