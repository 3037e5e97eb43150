"""The encoding of a chain and its walk rules as flat integer arrays.

A state's *row descriptor* packs the offset and the length (degree) of its row of alias entries. Its *tag* is what
recorders see: the state's index, or the index of its target. A walk carries a *state code*: descriptor and tag in
one integer if they fit, which saves two dependent loads per step, or else the state's index.

Jumps, restarts and dead ends are extra rows, so the step has no branches. An absorbing state has degree 0, and
its first entry leads back to it.
"""

import hashlib
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import jax
import numpy as np
from scipy import sparse

from jaxwalk.arrays import AnyArray
from jaxwalk.errors import InputError, require_memory, validate_choice
from jaxwalk.markov.chain import MAX_EDGES, Chain, has_uniform_rows
from jaxwalk.markov.engine.alias import build_alias_entries, has_rare_edges
from jaxwalk.markov.engine.devices import copy_to_device
from jaxwalk.markov.engine.random_bits import START_BITS
from jaxwalk.markov.jax_config import eager_context
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk

STORAGES = ("auto", "dense", "csr")
# Offsets of the extra states, after the chain's: a sentinel for "this walk's start", a row that leads only to the
# sentinel, and the rows of a restart and a jump that follow a distribution. A guess row, if any, is last.
START_SENTINEL, RETURN_ROW, RESTART_ROW, JUMP_ROW = range(4)
# 64-bit state codes double the size of the table, which is faster only while it fits in the cache.
MAX_UINT64_TABLE_SIZE = 2**20
MAX_CACHE_ENTRIES_PER_CHAIN = 4

_cache: WeakKeyDictionary[Chain, dict[Hashable, Any]] = WeakKeyDictionary()
_cache_lock = threading.RLock()


class TableLayout(NamedTuple):
    """The properties of a table, other than array sizes, that the compiled step depends on."""

    row_stride: int  # entries per unit of row offset: 1 for CSR, the maximum degree for dense storage
    degree_bits: int
    tag_bits: int
    is_weighted: bool  # an entry is (threshold, primary, alias) if true, and one state code otherwise
    has_absorbing_states: bool
    has_fractions: bool  # thresholds are uint64 with 32 fractional bits, and two uint32 state codes share an element
    rows_per_step: int = 0  # for a schedule, the offset in `row_descriptors` between consecutive times


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AliasTable:
    """Every array is one-dimensional."""

    entries: AnyArray
    start_sentinel: AnyArray  # [1]
    row_descriptors: AnyArray | None  # None if state codes contain them
    tags: AnyArray | None  # None if state codes contain them, or if they are the state indices
    layout: TableLayout = field(metadata={"static": True})


class StartTable(NamedTuple):
    """The state codes at which walks start, and from which their jumps and guesses step."""

    start_codes: AnyArray
    # A walk uses the first start whose bound exceeds its draw. If None, walk indices cycle through `start_codes`.
    cumulative_bounds: AnyArray | None
    jump_code: AnyArray  # [1]
    guess_code: AnyArray | None  # [1]


type Tables = tuple[AliasTable, StartTable]


class PortableTables(NamedTuple):
    """Tables without 64-bit arrays, which JAX would truncate in a transfer from the host unless x64 is enabled."""

    split_tables: Tables  # after `split_uint64`
    state_codes: AnyArray  # [states], after `split_uint64`
    is_valid: AnyArray | None = None  # for a `DenseChain`, whose batch axes lead every leaf

    @classmethod
    def from_walk(cls, walk: Walk, targets: Targets | None, storage: str) -> "PortableTables":
        table, codes = _build_alias_table(walk, targets, storage)
        return jax.tree.map(split_uint64, cls((table, _build_start_table(walk, codes)), codes[: walk.chain.states]))

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return () if self.is_valid is None else self.is_valid.shape

    def with_starts(self, states: AnyArray) -> "PortableTables":
        """Return a copy whose walks cycle through the (starts,) state indices `states`."""
        table, starts = self.split_tables
        codes = jax.numpy.take(self.state_codes, states, axis=len(self.batch_shape), mode="clip")
        return self._replace(split_tables=(table, starts._replace(start_codes=codes, cumulative_bounds=None)))

    def unpack_tables(self) -> Tables:
        """Return the tables of one chain."""
        return jax.tree.map(join_uint64, self.split_tables)


def split_uint64(array: AnyArray) -> AnyArray:
    """View an (n,) uint64 array as (n, 2) uint32."""
    return array.view(np.uint32).reshape(-1, 2) if array.dtype == np.uint64 else array


def join_uint64(array: AnyArray) -> AnyArray:
    """Invert `split_uint64`. The tables of one chain have no other two-dimensional arrays."""
    return jax.lax.bitcast_convert_type(array, np.uint64) if array.ndim == 2 else array


def build_tags(row_count: int, targets: Targets | None) -> np.ndarray:
    """A state's tag is the index of its target, or `len(targets)` if it has none. Without `targets` it is its index."""
    tags = np.arange(row_count)
    if targets is not None:
        tags[:] = len(targets)
        tags[targets.states] = targets.target_indices
    return tags


def choose_jump_row(jump: str, has_teleport_distribution: bool) -> int:
    """Return the extra row from which a jump steps."""
    if has_teleport_distribution:
        return JUMP_ROW
    return START_SENTINEL if jump == "through_cue" else RETURN_ROW


def compute_start_bounds(probabilities: AnyArray) -> AnyArray:
    xp = probabilities.__array_namespace__()
    # A parallel prefix sum may round differently across a zero, which would give it a positive probability.
    cumulative = xp.maximum.accumulate(xp.where(probabilities > 0, xp.cumsum(probabilities), 0))
    return xp.ceil(cumulative / cumulative[-1] * 2**START_BITS).astype(np.uint64)


def build_tables(walk: Walk, targets: Targets | None, storage: str = "auto") -> Tables:
    """Return the tables of `walk` as NumPy arrays."""
    table, state_codes = _build_alias_table(walk, targets, storage)
    return table, _build_start_table(walk, state_codes)


def get_device_tables(walk: Walk, targets: Targets | None, storage: str, devices: Sequence[jax.Device]) -> list[Tables]:
    """Return a copy of the tables on each device. The latest alias tables are cached for the chain's lifetime."""
    storage = choose_storage(walk.chain, storage)
    cache_key = (
        None if walk.teleport_distribution is None else (_hash_array(walk.teleport_distribution), walk.jump),
        walk.has_restarts,
        _hash_array(walk.absorbing_states),
        None if walk.guess_distribution is None else _hash_array(walk.guess_distribution),
        None if targets is None else (_hash_array(targets.states), _hash_array(targets.target_indices), len(targets)),
        storage,
        *devices,
    )

    def build_copies() -> tuple[list[AliasTable], np.ndarray]:
        table, state_codes = _build_alias_table(walk, targets, storage)
        return [copy_to_device(table, device) for device in devices], state_codes

    with eager_context():
        copies, state_codes = _get_cached_value(walk.chain, cache_key, build_copies)
        starts = _build_start_table(walk, state_codes)
        return [(copy, jax.device_put(starts, device)) for copy, device in zip(copies, devices, strict=True)]


def choose_storage(chain: Chain, storage: str) -> str:
    """Dense storage pads rows to the maximum degree, so `auto` selects it only if the degrees are nearly equal."""
    if validate_choice("storage", storage, STORAGES) == "csr":
        return storage
    entry_count = chain.states * int(np.diff(chain.matrix.indptr).max())
    if storage == "auto":
        return "dense" if entry_count <= min(1.25 * chain.edges, MAX_EDGES) else "csr"
    if entry_count > MAX_EDGES:
        raise InputError(
            f"storage=dense needs {entry_count:,} entries, above the limit of {MAX_EDGES:,}; use storage=csr"
        )
    require_memory(36 * entry_count, "dense storage", "use storage=csr")
    return storage


def _hash_array(array: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(array).data).digest()


def _get_cached_value[Value](chain: Chain, key: Hashable, build_value: Callable[[], Value]) -> Value:
    """Return the value for `key` from the chain's least-recently-used cache, building it on a miss."""
    with _cache_lock:
        cache = _cache.setdefault(chain, {})
        cache[key] = value = cache.pop(key) if key in cache else build_value()
        for stale_key in list(cache)[:-MAX_CACHE_ENTRIES_PER_CHAIN]:
            del cache[stale_key]
    return value


def _build_start_table(walk: Walk, state_codes: np.ndarray) -> StartTable:
    jump_row = choose_jump_row(walk.jump, walk.teleport_distribution is not None)
    starts, bounds = walk.starts, None
    if walk.start_distribution is not None:
        starts = np.flatnonzero(walk.start_distribution)
        bounds = compute_start_bounds(walk.start_distribution[starts])
    guess_code = None if walk.guess_distribution is None else state_codes[-1:]
    return StartTable(state_codes[starts], bounds, state_codes[[walk.chain.states + jump_row]], guess_code)


def _build_alias_table(walk: Walk, targets: Targets | None, storage: str) -> tuple[AliasTable, np.ndarray]:
    """Return the table, and the code of every state including the extra ones."""
    state_count = walk.chain.states
    required_bytes = 36 * walk.chain.edges + 80 * state_count
    require_memory(required_bytes, "the sampling table", "remove low-weight edges or select one connected component")
    entries, row_offsets, degrees, row_stride = _arrange_rows(walk, choose_storage(walk.chain, storage))
    fractions = entries[:, 3] if entries.shape[1] > 3 else None
    entries, tags = entries[:, :3], build_tags(len(degrees), targets)

    offset_bits, degree_bits, tag_bits = (int(part.max()).bit_length() for part in (row_offsets, degrees, tags))
    descriptors = (row_offsets << degree_bits | degrees).astype(np.uint64)
    if offset_bits + degree_bits + tag_bits <= (64 if entries.size <= MAX_UINT64_TABLE_SIZE else 32):
        state_codes = _narrow_dtype(descriptors << np.uint64(tag_bits) | tags.astype(np.uint64))
        entries, descriptor_lookup, tag_lookup = _encode_destinations(entries, state_codes), None, None
    else:
        state_codes, tag_bits = np.arange(len(degrees), dtype=np.uint32), 0
        descriptor_lookup = _narrow_dtype(descriptors)
        tag_lookup = None if targets is None else tags.astype(np.min_scalar_type(len(targets)))

    layout = TableLayout(
        row_stride, degree_bits, tag_bits, entries.shape[1] == 3, len(walk.absorbing_states) > 0, fractions is not None
    )
    if fractions is not None:
        entries = _widen_thresholds(entries, fractions)
    start_sentinel = state_codes[[state_count + START_SENTINEL]]
    return AliasTable(entries.ravel(), start_sentinel, descriptor_lookup, tag_lookup, layout), state_codes


def _encode_destinations(entries: np.ndarray, state_codes: np.ndarray) -> np.ndarray:
    """Replace each state index in `entries` with its code."""
    entries = entries.astype(state_codes.dtype, copy=False)
    destinations = entries[:, 1:] if entries.shape[1] == 3 else entries
    destinations[:] = state_codes[destinations]
    return entries


def _widen_thresholds(entries: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Return uint64 entries: the threshold with its fraction, and then both state codes in one element if they fit."""
    if entries.dtype == np.uint32:
        return np.column_stack([fractions, entries]).view(np.uint64)
    return np.column_stack([entries[:, 0] << 32 | fractions, entries[:, 1:]])


def _arrange_rows(walk: Walk, storage: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return the entries in storage order, each state's row offset and degree, and the row stride."""
    state_count = walk.chain.states
    entries, degrees = _build_entries(walk)
    row_stride = int(degrees[:state_count].max()) if storage == "dense" else 1
    stride_counts = -(-degrees // row_stride)
    row_offsets = np.cumsum(stride_counts) - stride_counts
    if row_stride > 1:
        entries = _pad_rows(entries, degrees, stride_counts * row_stride)
    if walk.has_restarts:
        source = state_count + (RETURN_ROW if walk.teleport_distribution is None else RESTART_ROW)
        restarting = np.flatnonzero(walk.restart_probability)
        row_offsets[restarting], degrees[restarting] = row_offsets[source], degrees[source]
    entries[row_offsets[walk.absorbing_states] * row_stride], degrees[walk.absorbing_states] = (
        walk.absorbing_states[:, None],
        0,
    )
    return entries, row_offsets, degrees, row_stride


def _build_entries(walk: Walk) -> tuple[np.ndarray, np.ndarray]:
    """Return the entries of the chain's rows followed by those of the extra rows, and the degree of each row."""
    chain, dead_ends = walk.chain, walk.chain.dead_ends
    jump_rows = (
        np.empty((0, chain.states))
        if walk.teleport_distribution is None
        else np.array([walk.restart_distribution, walk.post_jump_distribution])
    )
    jump_rows = jump_rows if walk.guess_distribution is None else np.vstack([jump_rows, walk.guess_distribution])
    fixed_rows = sparse.csr_array(([1.0], ([RETURN_ROW], [chain.states + START_SENTINEL])), (2, chain.states + 1))
    extra_rows = sparse.vstack([fixed_rows, sparse.csr_array(np.pad(jump_rows, ((0, 0), (0, 1))))], format="csr")
    if chain.is_uniform and has_uniform_rows(extra_rows) and not any(map(has_rare_edges, (chain.matrix, extra_rows))):
        entries, extra_entries = chain.matrix.indices[:, None], extra_rows.indices[:, None]
    else:
        entries = _get_cached_value(chain, "alias", lambda: build_alias_entries(chain.matrix))
        extra_entries = build_alias_entries(extra_rows)
        if entries.shape[1] != extra_entries.shape[1]:
            entries, extra_entries = map(_add_zero_fractions, (entries, extra_entries))
    if len(dead_ends):
        entries = np.insert(entries, chain.matrix.indptr[dead_ends], dead_ends[:, None], axis=0)
    degrees = np.append(np.maximum(np.diff(chain.matrix.indptr), 1), np.diff(extra_rows.indptr))
    return np.concatenate([entries, extra_entries], dtype=np.uint32, casting="unsafe"), degrees.astype(np.int64)


def _add_zero_fractions(entries: np.ndarray) -> np.ndarray:
    return entries if entries.shape[1] > 3 else np.pad(entries, ((0, 0), (0, 1)))


def _pad_rows(entries: np.ndarray, degrees: np.ndarray, capacities: np.ndarray) -> np.ndarray:
    run_lengths = np.column_stack([degrees, capacities - degrees]).ravel()
    is_used = np.repeat(np.tile([True, False], len(degrees)), run_lengths)
    padded = np.zeros((len(is_used), entries.shape[1]), entries.dtype)
    padded[is_used] = entries
    return padded


def _narrow_dtype(values: np.ndarray) -> np.ndarray:
    return values.astype(np.uint32) if values.max() < 2**32 else values
