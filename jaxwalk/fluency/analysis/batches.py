"""The statistics of a batch of walks, computed on the device that ran it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.fluency.analysis.hit_lists import HitLists
from jaxwalk.fluency.analysis.hit_times import MAX_LOOKUP_STEPS
from jaxwalk.fluency.analysis.lists import PaddedLists, count_letters
from jaxwalk.fluency.analysis.moments import Moments
from jaxwalk.fluency.analysis.patches import PatchDetector, PatchScanState, scan_items
from jaxwalk.fluency.analysis.scheme import Scheme
from jaxwalk.fluency.analysis.similarity import Similarity
from jaxwalk.fluency.analysis.statistics import compute_feature_moments, get_available_features
from jaxwalk.markov.engine.kernel import Kernel, Lanes
from jaxwalk.markov.engine.recorders import FirstHits
from jaxwalk.markov.engine.step import BatchSpec
from jaxwalk.markov.jax_config import eager_context

# Upper bounds on the bytes that XLA allocates to measure one list, and to search for the bin of one hit.
MEASURE_BYTES, BIN_SEARCH_BYTES = 480, 16
# The host unpacks about this many list positions at a time.
POSITIONS_PER_CHUNK = 2**20
# A batch with more lanes is sliced on its device before a transfer.
MAX_UNSLICED_LANES = 2**16


class BatchStatistics(NamedTuple):
    hit_lists: HitLists
    max_length: Array  # the number of items in the longest list
    measures: Array  # [measures, lanes], at the last horizon
    moments: Moments  # one sample for each horizon
    cut_off_counts: Array  # [horizons]: the number of walks that could still hit a further item


class AnalyzedBatch(NamedTuple):
    """A batch and its statistics, on their device. Only the methods transfer data to the host."""

    spec: BatchSpec
    statistics: BatchStatistics

    @property
    def walk_indices(self) -> range:
        return self.spec.walk_indices

    def fetch_measures(self, max_walks: int | None = None) -> np.ndarray:
        """Return [measures, walks] of the first `max_walks` walks, or of all."""
        return _fetch_lanes(self.statistics.measures, 0, len(self.walk_indices[:max_walks]))

    def fetch_lists(self, max_walks: int | None = None) -> Iterator[tuple[range, PaddedLists]]:
        """Yield the lists of the first `max_walks` walks, or of all, in chunks with their walk indices."""
        walk_indices, lists = self.walk_indices[:max_walks], self.statistics.hit_lists
        horizon, word_lengths = np.asarray(lists.horizon), np.asarray(lists.word_lengths)
        chunk_size = max(POSITIONS_PER_CHUNK // len(lists.hits), 1)
        for offset in range(0, len(walk_indices), chunk_size):
            indices = walk_indices[offset : offset + chunk_size]
            hits = _fetch_lanes(lists.hits, offset, len(indices))
            yield indices, HitLists.from_hits(hits, horizon, word_lengths, lists.hit_format).to_padded_lists()


def _fetch_lanes(array: Array, offset: int, lane_count: int) -> np.ndarray:
    if array.shape[1] <= MAX_UNSLICED_LANES:
        return np.asarray(array)[:, offset : offset + lane_count]
    with eager_context():
        return np.asarray(lax.dynamic_slice_in_dim(array, offset, lane_count, axis=1))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Analysis:
    """Converts first hits to lists, and measures the lists at each horizon."""

    horizons: np.ndarray  # [horizons]: ascending step counts
    word_lengths: np.ndarray  # [targets]: the number of letters, which is added to each IRT
    patch_detector: PatchDetector
    is_terminal: np.ndarray  # [tags]: 1 if no other target can be hit after this tag
    recorder: FirstHits = field(metadata={"static": True})

    @classmethod
    def from_words(
        cls,
        words: Sequence[str],
        grouping: Scheme | Similarity | None,
        steps: Sequence[int],
        switch: str = "fluid",
        word_length: bool = True,
        max_items: int | None = None,
        first_patch: bool = False,
    ) -> Self:
        """Return the analysis of the targets `words` at the horizons `steps`, which must be in ascending order."""
        if grouping is None:
            patch_detector = PatchDetector(None, switch)
        else:
            patch_detector = grouping.build_patch_detector(words, switch, first_patch)
        word_lengths = count_letters(words) if word_length else np.zeros(len(words), np.int32)
        recorder = FirstHits(len(words), steps[-1], max_items, has_end_tag=True, is_ordered=True)
        return cls(np.array(steps), word_lengths, patch_detector, np.zeros(len(words) + 1, np.uint8), recorder)

    def with_terminal_targets(self, is_terminal: np.ndarray) -> Self:
        return replace(self, is_terminal=np.append(is_terminal, True).astype(np.uint8))

    def estimate_bytes_per_walk(self, kernel: Kernel) -> int:
        """Return an upper bound: the lists, their measures, the search for each hit's bin, and the kernel's scratch."""
        hit_format = self.recorder.hit_format
        hit_bytes = hit_format.packed_dtype.itemsize
        search_bytes = BIN_SEARCH_BYTES if hit_format.steps > MAX_LOOKUP_STEPS else 0
        # The fused kernel stores one bit per tag. The scan kernel stores one time per tag, and sorts the times.
        sort_bytes = self.recorder.bytes_per_walk + 2 * hit_format.tag_count * hit_bytes
        scratch_bytes = hit_format.tag_count // 8 if kernel.name == "fused" else sort_bytes
        return hit_format.max_hits * (hit_bytes + search_bytes) + MEASURE_BYTES + scratch_bytes

    @property
    def feature_count(self) -> int:
        return len(get_available_features(self.patch_detector.word_table is not None))

    def __call__(self, batch: BatchSpec, record: Array) -> BatchStatistics:
        """Return the statistics of `record`, the output of `recorder` for `batch`."""
        hit_format = self.recorder.hit_format
        hits = batch.kernel.order_hits(record, hit_format, batch.lane_count)
        horizons = jnp.asarray(self.horizons).astype(hit_format.signed_time_dtype)
        lists = HitLists.from_hits(hits, horizons[-1], self.word_lengths, hit_format)

        def scan_horizon(state: PatchScanState | None, horizon: Array) -> tuple[PatchScanState, tuple[Moments, Array]]:
            state, is_cut_off = batch.launch_program(_scan_lists, (self, replace(lists, horizon=horizon), state))
            moments = compute_feature_moments(self._compute_measures(batch, state)[:, None])
            return state, (
                Moments(*(array[0] for array in moments)),
                (batch.valid_mask & is_cut_off).sum(dtype=np.float64),
            )

        empty_state = jax.tree.map(jnp.zeros_like, jax.eval_shape(scan_horizon, None, horizons[0])[0])
        state, totals = lax.scan(scan_horizon, empty_state, horizons)
        return BatchStatistics(lists, state.item_counts.max(), self._compute_measures(batch, state), *totals)

    def _compute_measures(self, batch: BatchSpec, state: PatchScanState) -> Array:
        return jnp.where(batch.valid_mask, self.patch_detector.compute_measures(state), np.nan)


def _scan_lists(lanes: Lanes, inputs: tuple[Analysis, HitLists, PatchScanState | None]) -> tuple[PatchScanState, Array]:
    """A lane program: scan each list to the horizon, and return whether its walk could still hit a further item."""
    analysis, lists, previous_state = inputs
    state = scan_items(lanes, (analysis.patch_detector, lists, previous_state))
    hit_count, recorder = state.item_counts + lanes.load_lane_values(lists.first_rows), analysis.recorder
    is_cut_off = (hit_count < recorder.target_count) & (state.item_counts < recorder.item_limit)
    # A terminal tag is either in the last row that was scanned, or is the end tag in the next row.
    for rows in (hit_count - 1, hit_count):
        is_hit, tags, _ = lists.get_hit(lanes, rows)
        is_cut_off &= ~is_hit | (lanes.gather_elements(analysis.is_terminal, tags) == 0)
    return state, is_cut_off
