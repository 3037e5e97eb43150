"""The alias tables of a `DenseChain`, built on the device in the format of `tables.py`. They need 64-bit types."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxwalk.errors import InputError
from jaxwalk.markov.dense_walk import DenseRules, DenseStep, DenseWalk
from jaxwalk.markov.engine.alias import assign_aliases
from jaxwalk.markov.engine.step import BatchSpec
from jaxwalk.markov.engine.tables import (
    JUMP_ROW,
    RESTART_ROW,
    RETURN_ROW,
    START_SENTINEL,
    AliasTable,
    PortableTables,
    StartTable,
    TableLayout,
    build_tags,
    choose_jump_row,
    compute_start_bounds,
    split_uint64,
)
from jaxwalk.markov.jax_config import keep_config_under_vmap
from jaxwalk.markov.targets import Targets

EXTRA_ROW_COUNT = JUMP_ROW + 1
# The step addresses a table's elements with 32 bits.
MAX_ENTRIES = 2**31 - 1
# The memory per entry while a table is built.
BYTES_PER_ENTRY = 128
# Up to this many states, comparing all pairs of a row's entries is faster than a binary search.
MAX_COMPARED_STATES = 32
# From this many lanes, a CPU runs the chains in turn, so that each one's table stays in the cache.
MIN_SEQUENTIAL_LANES = 32


def count_entries(walk: DenseWalk) -> int:
    """Return the number of entries in the table of one chain."""
    state_count = walk.chain.states
    if (entry_count := (walk.chain.schedule_length or 1) * (state_count + EXTRA_ROW_COUNT) * state_count) > MAX_ENTRIES:
        raise InputError(f"the schedule has {entry_count:,} entries, above the samplers' limit of {MAX_ENTRIES:,}")
    return entry_count


def build_dense_tables(rules: DenseRules, matrices: Array, targets: Targets | None) -> PortableTables:
    """Return tables whose leaves have the leading `chains` axis of `matrices`."""
    tags = build_tags(matrices.shape[-1] + EXTRA_ROW_COUNT, targets).astype(np.uint32)
    return _build_chain_tables(rules, matrices, tags, int(tags.max()).bit_length())


def map_chains[Result](function: Callable[..., Result], batch: BatchSpec, *arguments: Any) -> Result:
    """Apply `function` to each index of the leading axis of `arguments`."""
    if len(jax.tree.leaves(arguments)[0]) == 1 or (
        not batch.kernel.is_gpu and batch.lane_count >= MIN_SEQUENTIAL_LANES
    ):
        return lax.map(lambda chain_arguments: function(*chain_arguments), arguments)
    return jax.vmap(function)(*arguments)


@partial(jax.jit, static_argnames="tag_bits")
def _build_chain_tables(rules: DenseRules, matrices: Array, tags: Array, tag_bits: int) -> PortableTables:
    rules, matrices = jax.tree.map(
        lambda leaf: leaf.astype(np.float64) if jnp.issubdtype(leaf.dtype, np.floating) else leaf, (rules, matrices)
    )
    build_tables = jax.vmap(partial(_build_tables, tag_bits=tag_bits), (None, 0, None))
    return keep_config_under_vmap(build_tables)(rules, matrices * 1.0, tags)


def _build_tables(rules: DenseRules, matrices: Array, tags: Array, tag_bits: int) -> PortableTables:
    """A schedule's rows are stored in order of time, and its state codes are indices, so that they hold at any time."""
    rules, matrices, is_valid = rules.prepare_chain(matrices)
    is_schedule, state_count, row_count = matrices.ndim == 3, matrices.shape[-1], len(tags)
    thresholds, destinations, row_offsets, degrees = jax.vmap(partial(_build_rows, rules))(
        matrices if is_schedule else matrices[None]
    )
    row_offsets += row_count * jnp.arange(len(row_offsets))[:, None]
    degree_bits = state_count.bit_length()
    descriptor_bits = (row_offsets.size - 1).bit_length() + degree_bits
    descriptors = (
        (row_offsets << degree_bits | degrees).astype(np.uint32 if descriptor_bits <= 32 else np.uint64).ravel()
    )
    has_lookup = is_schedule or descriptor_bits + tag_bits > 32
    codes = jnp.arange(row_count, dtype=np.uint32) if has_lookup else descriptors << tag_bits | tags
    primary, alias = (codes[states].astype(np.uint64) for states in destinations)
    layout = TableLayout(
        row_stride=state_count,
        degree_bits=degree_bits,
        tag_bits=0 if has_lookup else tag_bits,
        is_weighted=True,
        has_absorbing_states=rules.has_absorbing_states,
        has_fractions=True,
        rows_per_step=row_count if is_schedule else 0,
    )
    descriptor_lookup, tag_lookup = (descriptors, tags) if has_lookup else (None, None)
    entries = jnp.stack([thresholds, alias << 32 | primary], axis=-1).ravel()
    table = AliasTable(entries, codes[state_count + START_SENTINEL][None], descriptor_lookup, tag_lookup, layout)

    jump_code = codes[state_count + choose_jump_row(rules.jump, rules.teleport_distribution is not None)][None]
    if rules.start_distribution is None:
        starts = StartTable(codes[rules.starts], None, jump_code, None)
    else:
        starts = StartTable(codes[:state_count], compute_start_bounds(rules.start_distribution), jump_code, None)
    return jax.tree.map(split_uint64, PortableTables((table, starts), codes[:state_count], is_valid))


def _build_rows(rules: DenseRules, matrix: Array) -> tuple[Array, tuple[Array, Array], Array, Array]:
    """Return the (rows, states) thresholds, primary and alias states, and each row's offset and degree."""
    state_count, teleport = len(matrix), rules.teleport_distribution
    single_entry = jnp.eye(1, state_count)[0]
    step = DenseStep(rules, matrix, single_entry if teleport is None else teleport)
    extra_rows = {START_SENTINEL: single_entry, RETURN_ROW: single_entry}
    extra_rows |= {RESTART_ROW: step.restart_distribution, JUMP_ROW: step.post_jump_distribution}
    rows = jnp.vstack([step.transition_matrix, *(extra_rows[row] for row in range(EXTRA_ROW_COUNT))])
    thresholds, destinations, degrees = jax.vmap(_build_row)(rows)
    row_indices = jnp.arange(len(rows))
    is_return_row = (row_indices == state_count + RETURN_ROW)[:, None]
    primary, alias = (jnp.where(is_return_row, state_count + START_SENTINEL, states) for states in destinations)

    restarts, is_absorbing = (
        jnp.pad(mask, (0, EXTRA_ROW_COUNT)) for mask in (step.restart_probability > 0, step.absorbing_mask)
    )
    row_offsets = jnp.where(restarts, state_count + (RETURN_ROW if teleport is None else RESTART_ROW), row_indices)
    return thresholds, (primary, alias), row_offsets, jnp.where(is_absorbing, 0, degrees[row_offsets])


def _build_row(probabilities: Array) -> tuple[Array, tuple[Array, Array], Array]:
    """The edges are moved to the front of the row, as in a CSR matrix, so that a seed gives the walks of a `Chain`."""
    state_count, columns = len(probabilities), jnp.arange(len(probabilities))
    search_sorted = partial(jnp.searchsorted, method="compare_all" if state_count <= MAX_COMPARED_STATES else "scan")
    edge_counts = jnp.cumsum(probabilities > 0)
    states = jnp.minimum(search_sorted(edge_counts, columns + 1), state_count - 1)
    degree = jnp.maximum(edge_counts[-1], 1)
    probabilities = jnp.where(columns < degree, probabilities[states], 0)
    # A parallel prefix sum may round differently over the padding, so the row's end is set exactly.
    cumulative = jnp.where(columns < degree - 1, jnp.minimum(lax.cummax(jnp.cumsum(probabilities)), 1), 1)
    thresholds, alias_indices = assign_aliases(probabilities, cumulative, columns, degree, True, search_sorted)
    return thresholds, (states, states[alias_indices]), degree
