"""What the compiler plans for one batch of `run` on an H100. It needs no GPU, and times nothing.

pip install --group cuda-compiler && python benchmarks/h100_plan.py
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cuda_compiler import H100_MEMORY_LIMIT, GpuProgram, compile_for_gpu
from workloads import load_word_network

from jaxwalk.fluency.analysis.accumulation import add_hits_to_histogram
from jaxwalk.fluency.analysis.batches import Analysis
from jaxwalk.fluency.analysis.hit_times import HitBins
from jaxwalk.io.read.dataset import Dataset
from jaxwalk.markov.engine import batching, mosaic
from jaxwalk.markov.engine.fused import FusedKernel
from jaxwalk.markov.engine.kernel import Kernel
from jaxwalk.markov.engine.scan import ScanKernel
from jaxwalk.markov.engine.step import BatchSpec, record_batch
from jaxwalk.markov.engine.tables import build_tables
from jaxwalk.markov.jax_config import config_context
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk


@dataclass(frozen=True)
class BatchPlan:
    programs: Sequence[GpuProgram]  # the walks, their analysis, and the histogram of their hits
    batch_size: int
    estimated_bytes_per_walk: int  # from which the batch size was chosen

    @property
    def allocated_bytes_per_walk(self) -> float:
        return (
            max(program.executable.memory_analysis().peak_memory_in_bytes for program in self.programs)
            / self.batch_size
        )


def plan_batch(data: Dataset, targets: np.ndarray, steps: Sequence[int], kernel: Kernel, **keys: object) -> BatchPlan:
    analysis = Analysis.from_words(list(map(data.chain.label, targets)), data.scheme, steps, **keys)
    bytes_per_walk = analysis.estimate_bytes_per_walk(kernel)
    batch_size = batching.get_max_gpu_batch_size(H100_MEMORY_LIMIT, bytes_per_walk)
    walk, batch = Walk(data.chain, data.start), BatchSpec.from_walk_indices(0, range(batch_size), 0, batch_size, kernel)
    tables, bins = (
        build_tables(walk, Targets.from_states(targets).with_set(walk.absorbing_states)),
        HitBins(len(targets), steps),
    )
    with config_context():
        walks = compile_for_gpu(record_batch, tables, batch, analysis.recorder)
        record, donated = walks.executable.out_info, [2] if kernel.name == "fused" else []
        statistics = compile_for_gpu(Analysis.__call__, analysis, batch, record, donate_argnums=donated)
        arguments = bins.create_histogram(), bins.build_binning(), batch, statistics.executable.out_info
        histogram = compile_for_gpu(add_hits_to_histogram, *arguments, donate_argnums=0)
    return BatchPlan([walks, statistics, histogram], batch_size, batching.LANE_BYTES + bytes_per_walk)


def main() -> None:
    data, fused = load_word_network(), FusedKernel(mosaic)
    cases = {
        "`run`": (data.targets, [1750], fused),
        "`run`, scan kernel": (data.targets, [1750], ScanKernel(is_gpu=True)),
        "`run`, 100,000 steps": (data.targets, [100_000], fused),
        "`run`, 3 targets": (data.targets[:3], [1750], fused),
        "`run`, every state a target": (np.arange(data.chain.states), [1750], fused),
        "`sweep`, 10 step counts": (data.targets, range(175, 1751, 175), fused),
    }
    print("| Batch | Walks | Launches to walk | To analyse | Registers | Bytes per walk, estimated | Allocated |")
    print("| --- " * 7 + "|")
    for name, arguments in cases.items():
        plan = plan_batch(data, *arguments)
        walk_launches, *other_launches = (program.count_launches() for program in plan.programs)
        cells = (
            *(f"{count:,}" for count in (plan.batch_size, walk_launches, sum(other_launches))),
            "".join(map(str, plan.programs[0].get_register_counts())),
            *(f"{size:,.0f}" for size in (plan.estimated_bytes_per_walk, plan.allocated_bytes_per_walk)),
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
