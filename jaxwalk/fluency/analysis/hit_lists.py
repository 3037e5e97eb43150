"""The lists that walks produce: their targets in order of first hit."""

from dataclasses import dataclass, field
from typing import Self

import jax
import numpy as np

from jaxwalk.arrays import AnyArray
from jaxwalk.fluency.analysis.lists import HostMemory, PaddedLists
from jaxwalk.markov.engine.hits import HitFormat
from jaxwalk.markov.engine.kernel import Memory, gather_column


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class HitLists:
    """The lists up to the step `horizon`, in JAX or NumPy arrays.

    `hits` is [rows, lists] of packed hits in order of time. A hit at time 0 or on the end tag is not an item.
    """

    hits: AnyArray
    first_rows: AnyArray  # [lists]: the row of the first item, which is 1 after a hit at time 0
    horizon: AnyArray
    word_lengths: AnyArray
    hit_format: HitFormat = field(metadata={"static": True})

    @classmethod
    def from_hits(cls, hits: AnyArray, horizon: AnyArray, word_lengths: AnyArray, hit_format: HitFormat) -> Self:
        first_rows = (hit_format.unpack_hits(hits[0])[1] == 0).astype(np.int32)
        return cls(hits, first_rows, horizon, word_lengths, hit_format)

    def __len__(self) -> int:
        return self.hits.shape[1]

    def get_hit(self, memory: Memory, rows: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
        """Return whether each list has a hit at `rows` within the horizon, and that hit's tag and time."""
        tags, times = self.hit_format.unpack_hits(gather_column(memory, self.hits, rows))
        return (rows < self.hits.shape[0]) & (times <= self.horizon), tags, times

    def get_item(self, memory: Memory, positions: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
        """Implement `ItemSource.get_item`, with IRT(k) = tau(k) - tau(k-1) + word length, and tau(0) = 0."""
        rows, word_count = positions + memory.load_lane_values(self.first_rows), self.word_lengths.size
        is_hit, tags, times = self.get_hit(memory, rows)
        words = tags.clip(max=word_count - 1)
        irts = (
            times
            - self.get_hit(memory, rows - 1)[2] * (positions > 0)
            + memory.gather_elements(self.word_lengths, words)
        )
        return is_hit & (tags < word_count), words, irts

    def to_padded_lists(self) -> PaddedLists:
        """Unpack the hits on the host. All fields must be NumPy arrays."""
        row_count = int(np.count_nonzero(self.hit_format.unpack_hits(self.hits.min(axis=1))[1] <= self.horizon))
        is_present, words, irts = self.get_item(HostMemory(len(self)), np.arange(max(row_count, 1))[:, None])
        lengths = is_present.sum(axis=0)
        max_length = max(lengths.max(), 1)
        return PaddedLists(words[:max_length], irts[:max_length], lengths)
