"""Checks of row and column sums: margins, columns that are not states, transposition, and probabilities."""

import numpy as np
from scipy import sparse

from jaxwalk.column_names import is_percentage, is_probability, normalize_name
from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables.table import TOTAL_NAMES
from jaxwalk.markov.chain import ROW_SUM_TOLERANCE

# Relative errors of a row sum: the largest that is attributed to rounding, and the largest that suggests probabilities.
MAX_ROUNDING_ERROR, MAX_PROBABILITY_ERROR = 0.015, 0.1


def drop_margins(edges: Edges, margins: bool | None) -> Edges:
    """Drop rows and columns of totals. If only the name, such as Total, or only the sums match, `margins` decides."""
    entries, labels = edges.entries, edges.labels or []
    if margins and np.any(edges.undirected):
        raise InputError("data.margins does not apply to undirected edges; remove it")
    if margins is False or np.any(edges.undirected):
        return edges
    spellings = {spell(name) for name in (*TOTAL_NAMES, "grand total") for spell in (str.lower, str.title, str.upper)}
    last = {int(entries.row.max()), int(entries.col.max())} if edges.is_matrix else set()
    last |= {int(entries.row[-1])} if not edges.is_matrix and _is_isolated(entries, entries.row[-1]) else set()
    named = {state for state in last if normalize_name(edges.get_label(state)) in TOTAL_NAMES}
    named |= {state for state, label in enumerate(labels) if label in spellings}
    summing = {state for state in named | last if _is_sum(entries, state, MAX_ROUNDING_ERROR if margins else 1e-3)}
    # An ordinary state may be called "all", but it is not adjacent to every other state.
    named = {state for state in named if state in last | summing or _is_spanning(entries, state)}
    if not margins and (ambiguous := named ^ summing):
        raise InputError(
            f"{format_truncated_list(map(edges.get_label, ambiguous))} could be a state or a margin of totals; "
            "set data.margins=true to drop it, or data.margins=false to keep it"
        )
    if not (dropped := sorted(named | summing)):
        if margins:
            raise InputError("data.margins=true, but no state is named Total or equals the sums; remove data.margins")
        return edges
    kept = np.setdiff1d(np.arange(entries.shape[0]), dropped)
    entries, labels = entries.tocsr()[kept][:, kept].tocoo(), labels and [labels[state] for state in kept]
    note = f"dropped the totals, {format_truncated_list(map(edges.get_label, dropped))}"
    return edges.with_note(note, entries=entries, labels=labels or None)


def _is_isolated(entries: sparse.coo_array, state: int) -> bool:
    return np.array_equal(entries.row == state, entries.col == state)


def _is_spanning(entries: sparse.coo_array, state: int) -> bool:
    """Return whether `state` is isolated, or adjacent to all sources or all targets, as a margin is."""
    axes = (entries.row, entries.col), (entries.col, entries.row)
    spans_axis = ((np.isin(other, other[own == state]) | (other == state)).all() for own, other in axes)
    return _is_isolated(entries, state) or any(spans_axis)


def _is_sum(entries: sparse.coo_array, state: int, tolerance: float) -> bool:
    """Return whether the row and column of `state`, where it has them, are the sums of the others."""
    if _is_isolated(entries, state):  # a grand total
        total = entries.data[entries.row == state].sum()
        return entries.nnz > 2 and np.isclose(total, entries.data.sum() - total, rtol=tolerance, atol=0)
    matches = []
    for own, other in ((entries.row, entries.col), (entries.col, entries.row)):
        if (mask := own == state).any():
            totals, sums = (np.bincount(other[part], entries.data[part], entries.shape[0]) for part in (mask, ~mask))
            # A few equal entries, as in a small network of 0s and 1s, match by coincidence.
            is_significant = 1 < np.count_nonzero(sums) < np.count_nonzero(~mask)
            matches.append(is_significant and np.allclose(totals, sums, rtol=tolerance, atol=0))
    return all(matches)


def validate_rowless_columns(edges: Edges, options: NetworkReadOptions) -> Edges:
    """A matrix column without a row may be a dead end or an attribute. Only rows that sum to 1 or 100 show which."""
    labels = list(edges.labels or []) if edges.rowless_labels else []
    if not (rowless := [label for label in edges.rowless_labels if label in labels]):
        return edges
    if _is_stochastic(edges.entries):
        is_confirmed = bool(options.format) or set(edges.columnless_labels).isdisjoint(labels)
    else:
        reduced = (edges.entries.tocsr()[:, np.array(labels) != label].tocoo() for label in rowless)
        is_confirmed = bool(options.format) and not any(map(_is_stochastic, reduced))
    if not (is_confirmed or options.skip_columns):
        raise InputError(
            f"the matrix has no row for {format_truncated_list(rowless)}; set data.skip_columns to the columns that "
            "are not states "
            "(several as a+b), data.skip_columns=none if all are dead ends, or data.margins=true for totals"
        )
    return edges.with_note(f"there is no row for {format_truncated_list(rowless)}, so no outgoing edge")


def _is_stochastic(entries: sparse.coo_array) -> bool:
    return any(_match_row_sums(entries, expected_sum).all() for expected_sum in (1, 100))


def apply_transpose(edges: Edges, transpose: bool | None) -> Edges:
    if transpose:
        return edges.with_note("transposed, so every edge is reversed", entries=edges.entries.T)
    for expected_sum in (1, 100) if transpose is None and edges.is_matrix else ():
        by_column, by_row = (_match_row_sums(matrix, expected_sum) for matrix in (edges.entries.T, edges.entries))
        is_significant = len(by_column) > 1 and (expected_sum > 1 or (edges.entries.data % 1).any())
        if is_significant and by_column.all() and not by_row.all():
            raise InputError(
                f"the columns sum to {expected_sum} and the rows do not; set data.transpose=true if columns are "
                "the sources, or data.transpose=false data.rows=rescale"
            )
    return edges


def validate_row_sums(edges: Edges, rule: str | None) -> Edges:
    """Probabilities must sum to 1, or to 100. Weights need not. `rule` is the value of data.rows."""
    entries, is_percent = edges.entries, is_percentage(edges.weight_name)
    is_declared = is_percent or is_probability(edges.weight_name)
    if rule == "rescale" or not entries.data.any() or not (rule or is_declared or edges.is_matrix):
        return edges
    states = np.flatnonzero(sums := entries.sum(axis=1))
    sums, is_fractional = sums[states], np.isin(states, entries.row[entries.data % 1 > 0])
    expected_sum = 100 if np.median(sums) > 2 else 1
    is_valid = _match_row_sums(entries, expected_sum)
    if rule:
        # Integers could be counts, and so need a name or a key to be percentages.
        is_percent |= expected_sum == 100 and (is_declared or bool(is_fractional.any() and is_valid.any()))
        expected_sum = 100 if is_percent or rule == "stay_percent" else 1
        if ((sums > expected_sum) & ~_match_row_sums(entries, expected_sum)).any():
            hint = "data.rows=stay_percent for percentages, or " if expected_sum == 1 and 2 < sums.max() <= 100 else ""
            cause = f"the row {edges.get_label(states[sums.argmax()])!r} sums to {sums.max():.6g}, over {expected_sum}"
            raise InputError(f"{cause}; set {hint}data.rows=rescale for counts or weights")
        is_short = sums < expected_sum * (1 - 1e-12)
        loops = sparse.coo_array((expected_sum - sums[is_short], (states[is_short],) * 2), shape=entries.shape)
        return edges.with_note(f"completed {loops.nnz:,} rows with a self-loop", entries=(entries + loops).tocoo())
    is_near = abs(sums / expected_sum - 1) <= MAX_PROBABILITY_ERROR
    is_joint = entries.diagonal().any() and np.isclose(sums.sum(), 1, rtol=ROW_SUM_TOLERANCE)
    is_substochastic = (sums[~is_valid] < expected_sum).all()
    is_bounded = is_substochastic and (is_valid.any() or (expected_sum == 1 and not is_joint))
    is_suspect = (is_bounded or is_near[is_fractional].mean() >= 0.5) if is_fractional.any() else is_near.all()
    if not is_valid.all() and (is_declared or (is_suspect and not np.any(edges.undirected))):
        row, rule = is_valid.argmin(), "stay_percent" if expected_sum == 100 else "stay"
        hint = f"data.rows={rule} if the remainder is a self-loop, or " if is_substochastic else ""
        cause = f"the probabilities from {edges.get_label(states[row])!r} sum to {sums[row]:.6g}, not {expected_sum}"
        raise InputError(f"{cause}; set {hint}data.rows=rescale if they are weights")
    return edges


def _match_row_sums(entries: sparse.coo_array, expected_sum: int) -> np.ndarray:
    """Return, for each non-zero row, whether rounding explains its difference from `expected_sum`."""
    sums, entry_counts = entries.sum(axis=1), np.bincount(entries.row, minlength=entries.shape[0])
    sample = entries.data[:1000]
    decimals = next((count for count in range(6) if np.allclose(sample, sample.round(count), rtol=1e-9, atol=0)), 6)
    # Each entry is off by less than half a unit in its last digit, or by exactly half if a tie was rounded up.
    max_error = entry_counts * np.where(sums > expected_sum, 0.5, 0.499) * 10.0**-decimals
    tolerance = np.clip(max_error / expected_sum, ROW_SUM_TOLERANCE, MAX_ROUNDING_ERROR)
    return (abs(sums / expected_sum - 1) <= tolerance * (1 + 1e-9))[sums > 0]
