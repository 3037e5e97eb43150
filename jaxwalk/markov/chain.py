"""A validated, labelled transition matrix."""

__lazy_modules__ = ["jaxwalk.markov.sequences", "pandas"]

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from jaxwalk.errors import InputError, require_concrete, require_memory
from jaxwalk.markov.frames import align_columns, is_frame, reject_margins
from jaxwalk.markov.graphs import build_adjacency_matrix, is_graph
from jaxwalk.markov.indexing import StateIndexer
from jaxwalk.markov.labels import StateIndexArray
from jaxwalk.markov.rates import require_generator_diagonal
from jaxwalk.markov.sequences import count_sequence_transitions
from jaxwalk.markov.state_space import StateSpace
from jaxwalk.markov.structure import (
    compute_periods,
    find_closed_classes,
    find_components,
    find_cycle_ancestors,
    renumber_by_first_occurrence,
)

MAX_STATES = 100_000_000
MAX_EDGES = 500_000_000
ROW_SUM_TOLERANCE = 1e-3
MAX_ROUNDING_ULPS = 64
BYTES_PER_EDGE, BYTES_PER_STATE, BYTES_PER_LABEL = 48, 64, 200


class Chain(StateSpace):
    """A finite Markov chain, with ``matrix[x, y] = P(X[t + 1] = y | X[t] = x)``. It is immutable.

    Parameters
    ----------
    matrix : array_like or SciPy sparse matrix of shape (states, states), DataFrame or NetworkX graph
        The transition probabilities, which must be finite and non-negative. Each row must sum to 1 within 0.001,
        and is renormalised, or to 0, which makes its state a dead end. A DataFrame must have the same labels on both
        axes, in any order. An undirected graph has each edge in both directions.
    labels : iterable of length states, optional
        A unique label for each state, stored as a string. The default is the index of a DataFrame, the nodes of a
        graph, or else "0", "1", ...

    Raises
    ------
    InputError
        If `matrix` or `labels` is invalid, or the chain exceeds 10**8 states, 5 * 10**8 edges or the free memory.

    See Also
    --------
    Chain.from_weights, Chain.from_sequences, Chain.from_rates, DenseChain, read_network, nearest_neighbours

    Notes
    -----
    Every function takes a state as its label (`str`) or its index (`int`). If the labels were passed as integers, an
    `int` is a label. An integer that could be either raises `InputError`. A string that matches no label exactly is
    compared without case, whitespace and underscores, and then also without accents and hyphens.

    Examples
    --------
    >>> Chain([[0.9, 0.1], [0.5, 0.5]], labels=["sun", "rain"])
    Chain(2 states, 4 edges, 0 dead ends)
    """

    # The (states,) total rate out of each state, or None if time is discrete.
    exit_rates: np.ndarray | None = None

    def __init__(self, matrix: object, labels: Iterable[object] | None = None) -> None:
        weights, self._indexer = _load_weights(matrix, labels)
        _require_stochastic(weights, self._indexer)
        self._matrix = _normalize_rows(weights)

    @classmethod
    def from_weights(cls, weights: object, labels: Iterable[object] | None = None) -> Self:
        """Build the chain with ``matrix[x, y] = weights[x, y] / sum(weights[x, :])``.

        Parameters
        ----------
        weights : array_like or SciPy sparse matrix of shape (states, states), DataFrame or NetworkX graph
            Finite, non-negative edge weights. Duplicate entries are summed, and a row of zeros is a dead end.
        labels : iterable of length states, optional
            As in `Chain`.

        Returns
        -------
        Chain
        """
        chain = cls.__new__(cls)
        matrix, chain._indexer = _load_weights(weights, labels)
        chain._matrix = _normalize_rows(matrix)
        return chain

    @classmethod
    def from_sequences(cls, sequences: Iterable[Iterable[object]]) -> Self:
        """Estimate a chain by maximum likelihood: ``matrix[x, y] = n(x, y) / sum(n(x, :))``, for transition counts n.

        Parameters
        ----------
        sequences : iterable of iterables of labels, mapping to them, or array of shape (sequences, times)
            The observed states. None, NaN and "" are missing values. No transition is counted across a missing
            value, or from one sequence to the next.

        Returns
        -------
        Chain
            Its states are in sorted order. A state with no observed outgoing transition is a dead end.
        """
        return cls.from_weights(*count_sequence_transitions(sequences))

    @classmethod
    def from_rates(cls, generator: Any, labels: Iterable[object] | None = None) -> Self:
        """Build a continuous-time chain, which moves from x to y at the rate ``generator[x, y]``.

        Functions take `time` in place of `steps` for it. Passage times and visits are in units of time, and a reward
        is a rate. `matrix` is the embedded jump chain, and `exit_rates` has the total rate out of each state.

        Parameters
        ----------
        generator : array_like or SciPy sparse matrix of shape (states, states), DataFrame or NetworkX graph
            Finite, non-negative rates. A diagonal entry is 0, or minus the sum of the other entries of its row within
            0.1%. A state with no positive rate is absorbing.
        labels : iterable of length states, optional
            As in `Chain`.

        Returns
        -------
        Chain
        """
        entries, indexer = _load_entries(generator, labels, are_rates=True)
        is_off_diagonal = entries.row != entries.col
        coordinates = entries.row[is_off_diagonal], entries.col[is_off_diagonal]
        rates = _sum_entries(sparse.coo_array((entries.data[is_off_diagonal], coordinates), entries.shape), indexer)
        require_generator_diagonal(entries.diagonal(), rates, indexer)
        chain = cls.__new__(cls)
        chain._indexer, chain.exit_rates = indexer, rates.sum(axis=1)
        chain.exit_rates.flags.writeable = False
        chain._matrix = _normalize_rows(rates)
        return chain

    def with_weights(self, weights: sparse.sparray) -> Self:
        """Return a chain with the same states and labels, and other edges.

        Parameters
        ----------
        weights : array_like or SciPy sparse matrix of shape (states, states)
            As in `from_weights`.

        Returns
        -------
        Chain
        """
        self.require_discrete_time("replacing the edges")
        chain = self.from_weights(weights)
        if chain.states != self.states:
            raise InputError(
                f"weights has shape {chain._matrix.shape}, and must have the chain's shape {self._matrix.shape}; "
                "for other states, use Chain.from_weights"
            )
        chain._indexer = self._indexer
        return chain

    @property
    def matrix(self) -> sparse.csr_array:
        """The transition probabilities, as a CSR array of shape (states, states).

        It is read-only, because the samplers cache tables built from it. Pass an edited ``matrix.copy()`` to
        `with_weights`.
        """
        for array in (self._matrix.data, self._matrix.indices, self._matrix.indptr):
            array.flags.writeable = False
        return copy.copy(self._matrix)

    @property
    def is_continuous(self) -> bool:
        return self.exit_rates is not None

    @property
    def edges(self) -> int:
        """The number of transitions with a positive probability."""
        return self._matrix.nnz

    @cached_property
    def dead_ends(self) -> np.ndarray:
        """The sorted indices of the states with no outgoing edges."""
        return np.flatnonzero(np.diff(self.matrix.indptr) == 0).view(StateIndexArray)

    @cached_property
    def is_uniform(self) -> bool:
        """Whether the outgoing edges of each state have equal probabilities."""
        return has_uniform_rows(self.matrix)

    @property
    def uniform(self) -> Self:
        """The chain with the same edges, and equal probabilities within each row."""
        # Caching `self` would create a reference cycle, and delay the release of the chain's tables.
        return self if self.is_uniform else self._uniform_copy

    @cached_property
    def _uniform_copy(self) -> Self:
        return self.with_weights(self.matrix.sign())

    @cached_property
    def pruned(self) -> Self:
        """The chain without the edges after which every path reaches a dead end. States keep their indices."""
        return self.with_weights(self.matrix.multiply(find_cycle_ancestors(self.matrix)[None, :]))

    @cached_property
    def uniformized(self) -> tuple[Self, float]:
        """The discrete-time chain ``I + generator / rate`` of a continuous-time one, and the maximum exit `rate`."""
        assert self.exit_rates is not None
        rate = float(self.exit_rates.max()) or 1.0
        exit_probabilities = self.exit_rates / rate
        self_loops = sparse.diags_array(1 - exit_probabilities)
        chain = self.from_weights(self.matrix * exit_probabilities[:, None] + self_loops)
        chain._indexer = self._indexer
        return chain, rate

    def require_discrete_time(self, operation: str) -> None:
        if self.is_continuous:
            raise InputError(
                f"{operation} needs a chain in discrete time, and this one has rates; for its embedded jump chain, "
                "use Chain(chain.matrix, chain.labels), or data.weight in place of data.format=rates"
            )

    def to_frame(self) -> "pd.DataFrame":
        """Return the dense transition matrix, or the generator of a continuous-time chain.

        Returns
        -------
        DataFrame of shape (states, states)
            Indexed by the label of the source state, with a column for each destination. Labels that were passed as
            integers, or omitted, are integers.
        """
        description = f"a DataFrame of shape ({self.states:,}, {self.states:,})"
        require_memory(8 * self.states**2, description, "use the sparse chain.matrix")
        matrix = self.matrix.toarray()
        if self.exit_rates is not None:
            matrix = matrix * self.exit_rates[:, None] - np.diag(self.exit_rates)
        return pd.DataFrame(matrix, self._build_axis(), self._build_axis(), copy=False)

    def classes(self) -> "pd.DataFrame":
        """Classify the states. A dead end is treated as absorbing.

        Returns
        -------
        DataFrame of shape (states, 3)
            Indexed by label. ``class`` numbers the communicating classes from 0, in order of their first states.
            ``recurrent`` is whether the class is closed. ``period`` is the greatest common divisor of the lengths
            of the cycles through the state, or 0 if there is none. A continuous-time chain is aperiodic.
        """
        component_ids = find_components(self.matrix)
        periods = compute_periods(self.matrix, component_ids)
        periods[self.dead_ends] = 1
        if self.is_continuous:
            periods = periods.clip(max=1)
        columns = {
            "class": renumber_by_first_occurrence(component_ids),
            "recurrent": find_closed_classes(self.matrix) >= 0,
            "period": periods,
        }
        return pd.DataFrame(columns, self._build_axis().rename("state"))

    def __repr__(self) -> str:
        suffix = ", continuous time" if self.is_continuous else ""
        return f"Chain({self.states:,} states, {self.edges:,} edges, {len(self.dead_ends):,} dead ends{suffix})"

    def _build_axis(self) -> "pd.Index":
        return pd.Index(self._indexer.typed_labels)


def require_chain(chain: object) -> Chain:
    if not isinstance(chain, Chain):
        raise InputError(f"chain must be a Chain, not {type(chain).__name__}; for a matrix, pass Chain(matrix)")
    return chain


def require_chain_size(state_count: int, edge_count: int, has_labels: bool = False) -> None:
    """Raise `InputError` if a chain of this size would exceed `MAX_STATES`, `MAX_EDGES` or the free memory."""
    description = f"a chain of {state_count:,} states and {edge_count:,} edges"
    hint = "remove low-weight edges, or select one connected component"
    if state_count > MAX_STATES or edge_count > MAX_EDGES:
        raise InputError(f"{description} exceeds the limit of {MAX_STATES:,} states and {MAX_EDGES:,} edges; {hint}")
    bytes_per_state = BYTES_PER_STATE + BYTES_PER_LABEL * has_labels
    require_memory(BYTES_PER_EDGE * edge_count + bytes_per_state * state_count, description, hint)


def has_uniform_rows(matrix: sparse.csr_array) -> bool:
    """Return whether the stored entries within each row are all equal."""
    differs_from_previous = np.append(True, matrix.data[1:] != matrix.data[:-1])
    row_starts = matrix.indptr[matrix.indptr < len(differs_from_previous)]
    differs_from_previous[row_starts] = False
    return not differs_from_previous.any()


def is_unit_sum(sums: Any) -> Any:
    """Return whether each sum is 1 within `ROW_SUM_TOLERANCE`, allowing for rounding at the bound itself."""
    return abs(sums - 1) <= ROW_SUM_TOLERANCE * (1 + 1e-9)


def to_real_matrix(source: Any) -> Any:
    """Return a sparse matrix unchanged, and convert anything else to a float64 array. Reject complex values."""
    matrix = source
    if not sparse.issparse(source):
        try:
            matrix = np.asarray(source)
            matrix = matrix if matrix.dtype.kind == "c" else matrix.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"the matrix must be a rectangular array of numbers: {error}") from None
    if matrix.dtype.kind == "c":
        raise InputError(f"the matrix must have a real dtype, not {matrix.dtype}")
    return matrix


def _load_weights(source: object, labels: Iterable[object] | None) -> tuple[sparse.csr_array, StateIndexer]:
    """Return a validated (states, states) copy of `source` without duplicates or stored zeros, and its labels."""
    entries, indexer = _load_entries(source, labels)
    return _sum_entries(_clip_rounding_errors(entries, getattr(source, "dtype", None)), indexer), indexer


def _load_entries(
    source: object, labels: Iterable[object] | None, are_rates: bool = False
) -> tuple[sparse.coo_array, StateIndexer]:
    require_concrete({"the matrix": source})
    matrix, source_labels = _extract_matrix(source, are_rates)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise InputError(f"the matrix must be square with at least one row, not of shape {matrix.shape}")
    require_chain_size(matrix.shape[0], matrix.nnz if sparse.issparse(matrix) else int(np.count_nonzero(matrix)))
    indexer = StateIndexer(matrix.shape[0], source_labels if labels is None else labels)
    return sparse.coo_array(matrix, dtype=np.float64), indexer


def _sum_entries(entries: sparse.coo_array, indexer: StateIndexer) -> sparse.csr_array:
    # Validate before summing duplicates, where a positive entry could cancel a negative one.
    _require_non_negative(entries, indexer)
    weights = entries.tocsr(copy=True)
    weights.eliminate_zeros()
    weights.sum_duplicates()
    if np.isinf(weights.data).any():
        raise InputError("the sum of the weights of a duplicated edge overflows float64; rescale the weights")
    return weights


def _extract_matrix(source: Any, are_rates: bool) -> tuple[Any, list[object] | None]:
    """Return `source` as a dense or sparse matrix, and its own labels if it is a graph or a DataFrame."""
    if is_graph(source):
        return build_adjacency_matrix(source, are_rates), list(source)
    if is_frame(source):
        matrix, labels = to_real_matrix(align_columns(source)), list(source.index)
        reject_margins(matrix, labels)
        return matrix, labels
    return to_real_matrix(source), None


def _clip_rounding_errors(entries: sparse.coo_array, source_dtype: object) -> sparse.coo_array:
    """Set to 0 each negative entry, such as `1 - 0.9 - 0.1`, that is within rounding error of its row's maximum."""
    if not (is_negative := entries.data < 0).any():
        return entries
    row_maxima = np.zeros(entries.shape[0])
    np.fmax.at(row_maxima, entries.row, entries.data)
    epsilon = np.finfo(np.float32 if source_dtype == np.float32 else np.float64).eps
    is_error = is_negative & (-entries.data <= MAX_ROUNDING_ULPS * epsilon * row_maxima[entries.row])
    return sparse.coo_array((np.where(is_error, 0, entries.data), entries.coords), entries.shape)


def _require_non_negative(entries: sparse.coo_array, indexer: StateIndexer) -> None:
    invalid = np.flatnonzero(~(np.isfinite(entries.data) & (entries.data >= 0)))
    if len(invalid):
        row, column, value = entries.row[invalid[0]], entries.col[invalid[0]], entries.data[invalid[0]]
        raise InputError(
            f"row {indexer.get_label(row)!r} has {value:g} in column {indexer.get_label(column)!r}; "
            "entries must be finite and not negative"
        )


def _require_stochastic(matrix: sparse.csr_array, indexer: StateIndexer) -> None:
    def find_invalid_sums(sums: np.ndarray) -> np.ndarray:
        return np.flatnonzero((sums != 0) & ~is_unit_sum(sums))

    row_sums = matrix.sum(axis=1)
    if len(invalid_rows := find_invalid_sums(row_sums)):
        is_transposed = not len(find_invalid_sums(matrix.sum(axis=0)))
        hint = "the columns sum to 1, so pass the transpose" if is_transposed else "for weights, use Chain.from_weights"
        row = invalid_rows[0]
        raise InputError(f"row {indexer.get_label(row)!r} sums to {row_sums[row]:.6g}, not 1; {hint}")


def _normalize_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each non-empty row to sum to 1, in place, and return `matrix`."""
    degrees = np.diff(matrix.indptr)
    row_starts = matrix.indptr[:-1][degrees > 0]
    # Dividing by the maximum first prevents the sum from overflowing.
    for reduction in (np.maximum, np.add):
        matrix.data /= np.repeat(reduction.reduceat(matrix.data, row_starts), degrees[degrees > 0])
    return matrix
