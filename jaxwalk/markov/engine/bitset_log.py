"""The fused kernel's `HitLog`: a per-thread bit set marks the visited tags, so only first hits are stored."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxwalk.markov.engine.hits import HitFormat
from jaxwalk.markov.engine.kernel import Buffer, Memory

# Registers cannot be indexed, so each word costs four instructions per step. A larger set is in device memory.
MAX_REGISTER_WORDS = 12


class ThreadMemory(Memory, Protocol):
    def allocate_filled_buffer(self, row_count: int, value: np.generic) -> Buffer: ...

    def store_lane_values(self, buffer: Buffer, row: ArrayLike, values: Array, mask: ArrayLike = True) -> Buffer: ...


def count_words(hit_format: HitFormat) -> int:
    """Return the uint32 words of the bit set. The bit of tag `tag_count` is preset, so it is never recorded."""
    return hit_format.tag_count // 32 + 1


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class BitSetLog:
    words: tuple[Array, ...] | Buffer
    hit_count: Array
    record: Buffer  # [positions, lanes] packed hits if the format is ordered, and [tags, lanes] times otherwise
    hit_format: HitFormat = field(metadata={"static": True})

    @classmethod
    def from_format(cls, thread: ThreadMemory, hit_format: HitFormat) -> Self:
        word_count, last_word = count_words(hit_format), jnp.uint32(1 << hit_format.tag_count % 32)
        if word_count <= MAX_REGISTER_WORDS:
            words = (*[jnp.uint32(0)] * (word_count - 1), last_word)
        else:
            words = thread.store_lane_values(
                thread.allocate_filled_buffer(word_count, np.uint32(0)), word_count - 1, last_word
            )
        if hit_format.is_ordered:
            record = thread.allocate_filled_buffer(hit_format.max_hits, hit_format.padding)
        else:
            record = thread.allocate_filled_buffer(hit_format.tag_count, hit_format.no_hit)
        return cls(words, jnp.int32(0), record, hit_format)

    def insert_hits(self, lanes: ThreadMemory, tags: Array, times: Array, mask: Array | None = None) -> Self:
        word_index, bit = _locate_bit(tags)
        bit = bit if mask is None else jnp.where(mask, bit, 0)
        word = self._read_word(lanes, word_index)
        is_new = bit & ~word != 0
        if isinstance(self.words, tuple):
            words = tuple(jnp.where(word_index == index, old | bit, old) for index, old in enumerate(self.words))
        else:
            words = lanes.store_lane_values(self.words, word_index, word | bit, is_new)
        if self.hit_format.is_ordered:
            record = lanes.store_lane_values(
                self.record, self.hit_count, self.hit_format.pack_hits(tags, times), is_new
            )
        else:
            record = lanes.store_lane_values(self.record, tags, times.astype(self.hit_format.time_dtype), is_new)
        return replace(self, words=words, hit_count=self.hit_count + is_new, record=record)

    def has_hit(self, lanes: ThreadMemory, tags: Array) -> Array:
        word_index, bit = _locate_bit(tags)
        return bit & self._read_word(lanes, word_index) != 0

    def count_hits(self, lanes: ThreadMemory) -> Array:
        return self.hit_count

    def finalize_record(self, lanes: ThreadMemory, max_hits: Array | None = None) -> Buffer:
        """`max_hits` is unused: a thread checks its stop condition after every step, so it has no excess hits."""
        return self.record

    def _read_word(self, thread: ThreadMemory, word_index: Array) -> Array:
        if not isinstance(self.words, tuple):
            return thread.gather_elements(self.words, word_index, thread.indices)
        selected = self.words[0]
        for index, word in enumerate(self.words[1:], 1):
            selected = jnp.where(word_index == index, word, selected)
        return selected


def _locate_bit(tags: Array) -> tuple[Array, Array]:
    tags = tags.astype(np.uint32)
    return tags >> 5, np.uint32(1) << (tags & 31)
