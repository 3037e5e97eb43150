"""A batch of fluency lists as padded arrays."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.engine.kernel import Memory, gather_column


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PaddedLists:
    """Lists padded to a common length. The values of the padding are unspecified."""

    words: np.ndarray  # [positions, lists]: word indices
    irts: np.ndarray  # [positions, lists]: inter-item retrieval times
    lengths: np.ndarray  # [lists]

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def valid_mask(self) -> np.ndarray:
        """[positions, lists]: true for an item, and false for padding."""
        return np.arange(len(self.words))[:, None] < self.lengths

    @property
    def list_indices(self) -> np.ndarray:
        """[items]: the list index of each item, with the items sorted by list and then by position."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def flat_words(self) -> np.ndarray:
        """[items]: the word index of each item, with the items sorted by list and then by position."""
        return self.words.T[self.valid_mask.T]

    def select_lists(self, list_slice: slice) -> "PaddedLists":
        return PaddedLists(self.words[:, list_slice], self.irts[:, list_slice], self.lengths[list_slice])

    def get_item(self, memory: Memory, positions: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
        """Implement `ItemSource.get_item`."""
        words, irts = gather_column(memory, self.words, positions), gather_column(memory, self.irts, positions)
        return positions < memory.load_lane_values(self.lengths), words, irts


class HostMemory:
    """Implements `Memory` in NumPy, with a lane for each list."""

    def __init__(self, list_count: int) -> None:
        self.indices = np.arange(list_count, dtype=np.uint32)

    def gather_elements(self, array: np.ndarray, *indices: np.ndarray) -> np.ndarray:
        return array[*indices]

    def load_lane_values(self, array: np.ndarray) -> np.ndarray:
        return array


def count_letters(words: Sequence[str]) -> np.ndarray:
    """Return the number of alphanumeric characters in each word, after NFC normalisation."""
    return np.array([sum(map(str.isalnum, unicodedata.normalize("NFC", word))) for word in words], np.int32)
