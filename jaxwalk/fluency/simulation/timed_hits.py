"""Streaming the first hits of a continuous-time walk into the tables of `run`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxwalk.fluency.analysis.hit_times import HitBins
from jaxwalk.fluency.simulation.monitor import Monitor
from jaxwalk.markov.engine.streaming import Engine
from jaxwalk.markov.sampling.queries import create_hit_query
from jaxwalk.markov.targets import Targets

# Times are rounded to this many ticks per horizon, so that the histogram of integer steps can hold them.
TICK_COUNT = 2**46


class TimedHitTables(NamedTuple):
    summary: dict[str, object]
    targets: pd.DataFrame
    curves: tuple[np.ndarray, np.ndarray]  # the end of each bin, and (targets, bins) cumulative hit probabilities
    quantile_error: float  # the relative amount by which a quantile may have been rounded down


def simulate_timed_hits(
    engine: Engine, targets: Targets, time: float, max_items: int | None, monitor: Monitor
) -> TimedHitTables:
    """Memory does not depend on the number of walks. `time` is the positive horizon."""
    query, _ = create_hit_query(engine.walk, targets, time, max_items)
    bins, tick, walk_count = HitBins(len(targets), [TICK_COUNT]), time / TICK_COUNT, len(engine.walk_indices)
    edges, histogram = bins.build_binning().edges, bins.create_histogram().astype(np.float64)
    walks_by_items = np.zeros(len(targets) + 1)

    def read_times(_: slice, walk_indices: range, record: np.ndarray) -> np.ndarray:
        return query.read_record(record[0], slice(len(walk_indices)))

    for times in monitor.report_progress(engine.stream_records(query.recorder, None, {}, read_times), len):
        walk_offsets, target_indices = np.nonzero(times >= 0)
        ticks = times[walk_offsets, target_indices] / tick
        bin_indices = np.searchsorted(edges, ticks, side="right") - 1
        np.add.at(histogram[0], (target_indices, bin_indices), 1)
        np.add.at(histogram[1], (target_indices, bin_indices), ticks - edges[bin_indices])
        walks_by_items += np.bincount((times > 0).sum(axis=1), minlength=len(walks_by_items))

    columns = bins.compute_columns(histogram, walk_count)
    columns |= {name: values * tick for name, values in columns.items() if name.endswith("_time_if_hit")}
    item_counts = np.arange(len(walks_by_items))
    mean_items = item_counts @ walks_by_items / walk_count
    variance = (item_counts - mean_items) ** 2 @ walks_by_items / (walk_count - 1) if walk_count > 1 else np.nan
    summary = {"walks": walk_count, "mean_items": mean_items, "se_items": np.sqrt(variance / walk_count)}
    last_ticks, curves = bins.compute_hit_curves(histogram, walk_count)
    table = pd.DataFrame(columns).astype({"hits": np.int64})
    return TimedHitTables(summary, table, (last_ticks * tick, curves), bins.quantile_error)
