"""Patch switches and per-list measures, for both simulated and observed lists."""

import operator
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.engine.kernel import Lanes, Memory, Stack
from jaxwalk.markov.engine.scan import ScanKernel

# The positions -2, -1, +1, +2 and +3 relative to a switch.
POSITIONS = ("m2", "m1", "p1", "p2", "p3")
# Without a scheme or a similarity, only the first two measures are computed.
MEASURES = ("items", "mean_irt", "switches", "cluster_size", *(f"irt_{name}" for name in POSITIONS))

# Maps the name of a measure to its values, [lists].
Measures = dict[str, np.ndarray]


class ItemSource(Protocol):
    def __len__(self) -> int:
        """Return the number of lists."""

    def get_item(self, memory: Memory, positions: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
        """Return whether each list has an item at `positions`, its word index (always in bounds), and its IRT."""


class PatchScanState(NamedTuple):
    """Each list's sums over the items scanned so far."""

    counts: Stack  # the number of items in total, and then at each of POSITIONS
    irt_sums: Stack  # in the same order as `counts`
    missing_irt_counts: Stack | None  # None for integer IRTs, which are never missing
    previous_irts: Stack  # the IRTs of the last and the second-last item
    patch_size: Array
    category_masks: Stack | None  # the next item continues the patch if it is in any of these categories

    @property
    def item_counts(self) -> Array:
        return self.counts[0]

    @property
    def switch_counts(self) -> Array:
        return self.counts[1 + POSITIONS.index("m1")]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PatchDetector:
    """Finds the switches between patches. Item k starts a new patch, by `rule`, if:

    - "fluid": it shares no category with item k - 1.
    - "static": no category contains it and every item of the current patch.
    - "similarity_drop": s(k-1) > s(k) < s(k+1), where s(k) is the similarity of items k - 1 and k.
    """

    # [words, words] of similarities for "similarity_drop", and otherwise [ceil(categories / 32), words] of bit masks.
    # None disables the patch measures.
    word_table: np.ndarray | None
    rule: str = field(metadata={"static": True})
    # Whether a list's first patch, which follows no switch, has the positions +1, +2 and +3.
    first_patch: bool = field(default=False, metadata={"static": True})

    def measure_lists(self, lists: ItemSource) -> Array:
        """Return [measures, lists], computed by the scan kernel."""
        state = ScanKernel(is_gpu=False).launch_program(scan_items, (self, lists, None), len(lists), len(lists))
        return self.compute_measures(state)

    def compute_measures(self, state: PatchScanState) -> Array:
        """Return [measures, lists]. A mean IRT is NaN if the list has no item with an IRT at that position."""
        counts = jnp.asarray(state.counts).astype(np.float64)
        missing_counts = 0 if state.missing_irt_counts is None else jnp.asarray(state.missing_irt_counts)
        mean_irts = jnp.asarray(state.irt_sums) / (counts - missing_counts)
        if self.word_table is None:
            return jnp.concatenate([counts, mean_irts])
        item_counts = counts[:1]
        switch_counts = jnp.where(item_counts > 0, state.switch_counts.astype(np.float64), np.nan)
        return jnp.concatenate(
            [item_counts, mean_irts[:1], switch_counts, item_counts / (switch_counts + 1), mean_irts[1:]]
        )


def scan_items(lanes: Lanes, inputs: tuple[PatchDetector, ItemSource, PatchScanState | None]) -> PatchScanState:
    """A lane program that scans each list to its end. It resumes from a state, so one pass covers many horizons."""
    detector, lists, previous_state = inputs
    # "similarity_drop" looks one item ahead, so the state at an earlier horizon cannot be resumed.
    if previous_state is None or detector.rule == "similarity_drop":
        state = _init_state(lanes, detector, lists)
    else:
        state = jax.tree.map(lanes.load_lane_values, previous_state)

    def scan_item(carry: tuple[PatchScanState, Array]) -> tuple[PatchScanState, Array]:
        state, _ = carry
        is_present, words, irts = lists.get_item(lanes, state.item_counts)
        updated = _add_item(lanes, detector, lists, state, words, irts)
        return jax.tree.map(partial(jnp.where, is_present), updated, state), lanes.reduce_any(is_present)

    return lax.while_loop(lambda carry: carry[1], scan_item, (state, jnp.array(True)))[0]


def _init_state(lanes: Lanes, detector: PatchDetector, lists: ItemSource) -> PatchScanState:
    zero = jnp.zeros(lanes.shape, np.int32)
    zero_irt = jnp.zeros_like(lists.get_item(lanes, zero)[2])
    sum_count = 1 if detector.word_table is None else 1 + len(POSITIONS)
    mask_count = (
        0 if detector.word_table is None or detector.rule == "similarity_drop" else detector.word_table.shape[0]
    )
    return PatchScanState(
        counts=lanes.stack_values([zero] * sum_count),
        irt_sums=lanes.stack_values([zero_irt] * sum_count),
        missing_irt_counts=lanes.stack_values([zero] * sum_count) if zero_irt.dtype.kind == "f" else None,
        previous_irts=lanes.stack_values([zero_irt] * 2),
        patch_size=zero,
        category_masks=lanes.stack_values([zero.astype(np.uint32)] * mask_count) if mask_count else None,
    )


def _add_item(
    lanes: Lanes, detector: PatchDetector, lists: ItemSource, state: PatchScanState, words: Array, irts: Array
) -> PatchScanState:
    """Return `state` after one item. The IRTs at -2 and -1 are added when the item after the switch is scanned."""
    all_true, masks = jnp.ones(lanes.shape, bool), state.category_masks
    if detector.word_table is None:
        return _add_irts(state, lanes.stack_values([all_true]), lanes.stack_values([irts]))
    if detector.rule == "similarity_drop":
        is_same_patch = _has_no_similarity_drop(lanes, detector.word_table, lists, state.item_counts)
    elif masks is None:
        is_same_patch = ~all_true
    else:
        item_masks = lanes.stack_values(
            lanes.gather_elements(detector.word_table, index, words) for index in range(len(masks))
        )
        shared_masks = jax.tree.map(operator.and_, item_masks, masks)
        is_same_patch = reduce(operator.or_, shared_masks) != 0
        if detector.rule == "fluid":
            masks = item_masks
        else:
            masks = jax.tree.map(partial(jnp.where, is_same_patch), shared_masks, item_masks)
    is_switch = ~is_same_patch & (state.item_counts > 0)
    is_patch_counted = (state.switch_counts > 0) | detector.first_patch
    patch_size = jnp.where(is_same_patch, state.patch_size + 1, 1)
    last_irts, second_last_irts = state.previous_irts
    terms = {
        "all": (all_true, irts),
        "m2": (is_switch & (state.patch_size >= 2), second_last_irts),
        "m1": (is_switch, last_irts),
        "p1": (~is_same_patch if detector.first_patch else is_switch, irts),
        "p2": (is_patch_counted & (patch_size == 2), irts),
        "p3": (is_patch_counted & (patch_size == 3), irts),
    }
    state = _add_irts(state, *map(lanes.stack_values, zip(*terms.values(), strict=True)))
    return state._replace(
        previous_irts=lanes.stack_values([irts, last_irts]), patch_size=patch_size, category_masks=masks
    )


def _has_no_similarity_drop(lanes: Lanes, similarity: AnyArray, lists: ItemSource, positions: Array) -> Array:
    """Return whether each item continues the current patch. A word with NaN similarity is a single-item patch."""
    is_present, words, _ = zip(*(lists.get_item(lanes, positions + offset) for offset in (-2, -1, 0, 1)), strict=True)
    previous, current, following = (lanes.gather_elements(similarity, *pair) for pair in pairwise(words))
    is_drop = (positions > 1) & is_present[-1] & (previous > current) & (current < following)
    return (positions > 0) & ~is_drop & ~jnp.isnan(current)


def _add_irts(state: PatchScanState, is_counted: Stack, irts: Stack) -> PatchScanState:
    is_summed, missing_counts = is_counted, state.missing_irt_counts
    if missing_counts is not None:
        is_summed = jax.tree.map(lambda mask, irt: mask & ~jnp.isnan(irt), is_counted, irts)
        missing_counts = jax.tree.map(
            lambda total, mask, summed: total + (mask & ~summed), missing_counts, is_counted, is_summed
        )
    return state._replace(
        counts=jax.tree.map(operator.add, state.counts, is_counted),
        irt_sums=jax.tree.map(
            lambda total, mask, irt: total + jnp.where(mask, irt, 0), state.irt_sums, is_summed, irts
        ),
        missing_irt_counts=missing_counts,
    )


def to_named_measures(measures: np.ndarray) -> Measures:
    return dict(zip(MEASURES, measures, strict=False))
