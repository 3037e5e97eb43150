"""The two array formats of first hits: a time for each tag, or a list of (time, tag) pairs in order of time."""

from dataclasses import dataclass

import numpy as np

from jaxwalk.arrays import AnyArray


@dataclass(frozen=True)
class HitFormat:
    """Tags below `tag_count` are recorded, and every other state has the tag `tag_count`."""

    tag_count: int
    steps: int
    max_hits: int  # the maximum number of hits recorded per walk
    is_ordered: bool  # true for (time, tag) lists, and false for a time per tag

    @property
    def time_dtype(self) -> np.dtype:
        """An unsigned type in whose signed view every time is non-negative, and `no_hit` is -1."""
        return np.dtype(np.uint16 if self.steps < 2**15 else np.uint32 if self.steps < 2**31 else np.uint64)

    @property
    def signed_time_dtype(self) -> np.dtype:
        """A signed type that also holds a list's sum of IRTs: its last time plus its word lengths."""
        return np.dtype(np.int32 if self.steps < 2**30 else np.int64)

    @property
    def no_hit(self) -> np.unsignedinteger:
        return self.time_dtype.type(np.iinfo(self.time_dtype).max)

    @property
    def tag_bits(self) -> int:
        return (self.tag_count - 1).bit_length()

    @property
    def packed_dtype(self) -> np.dtype:
        return np.dtype(np.uint32 if (self.steps + 1).bit_length() + self.tag_bits <= 32 else np.uint64)

    @property
    def padding(self) -> np.unsignedinteger:
        """The packed value after the end of a list: tag 0 at time `steps + 1`."""
        return self.packed_dtype.type(self.steps + 1 << self.tag_bits)

    def pack_hits(self, tags: AnyArray, times: AnyArray) -> AnyArray:
        """Return the time in the high bits and the tag in the low bits, so that packed hits sort by time."""
        return times.astype(self.packed_dtype) << self.tag_bits | tags.astype(self.packed_dtype)

    def unpack_hits(self, hits: AnyArray) -> tuple[AnyArray, AnyArray]:
        """Return signed tags and times."""
        return (hits & (2**self.tag_bits - 1)).astype(np.int32), (hits >> self.tag_bits).astype(self.signed_time_dtype)


def view_as_signed(times: AnyArray) -> AnyArray:
    """Return `times` with -1 for no hit, without a copy."""
    return times.view(f"i{times.dtype.itemsize}")
