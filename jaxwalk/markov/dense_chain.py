"""A chain whose matrix is a JAX value, so that it can be batched, traced or vary with time."""

from collections.abc import Iterable
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse

from jaxwalk.arrays import AnyArray, contains_tracer, get_namespace
from jaxwalk.errors import InputError, format_truncated_list, is_traced
from jaxwalk.markov.chain import MAX_ROUNDING_ULPS, Chain, is_unit_sum, to_real_matrix
from jaxwalk.markov.frames import is_frame
from jaxwalk.markov.graphs import is_graph
from jaxwalk.markov.indexing import StateIndexer
from jaxwalk.markov.state_space import StateSpace

MAX_DENSE_STATES = 10_000


@jax.tree_util.register_pytree_node_class
class DenseChain(StateSpace):
    """One or many Markov chains on the same states, as a pytree with one array.

    The samplers, `Walker` and the exact functions take it in place of a `Chain`, also under `jit` and `vmap`. The
    batch axes lead every result, and all chains of a batch use the same random numbers. Exact results are
    differentiable in the matrices, the rewards, `discount`, `rho` and a start distribution.

    Parameters
    ----------
    matrices : array_like of shape (..., states, states), or a DataFrame, graph or `Chain`, or nested lists of them
        The transition probabilities, as in `Chain`, for up to 10,000 states. They may be traced. Labelled
        matrices are aligned by their labels.
    labels : iterable of length states, optional
        As in `Chain`.

    Attributes
    ----------
    matrices : array of shape (..., states, states), or (..., steps, states, states) for a schedule
        The pytree's leaf.

    Raises
    ------
    InputError
        If a matrix is invalid. The message has its index and row.

    Notes
    -----
    A traced matrix cannot be validated. If it is invalid, its float results are NaN and its integer results are -2.

    If no argument of a call is traced, the result is a NumPy array, computed in float64. Otherwise it is a JAX array,
    which is float32 unless `jax_enable_x64` is set.

    Examples
    --------
    >>> DenseChain([[[0.9, 0.1], [0, 1]], [[0.8, 0.2], [0, 1]]], labels=["well", "dead"])
    DenseChain(2 states, batch shape (2,))
    """

    matrices: AnyArray
    _is_schedule = False
    _validated_matrices = None

    def __init__(self, matrices: Any, labels: Iterable[object] | None = None) -> None:
        labels = None if labels is None else list(labels.tolist() if hasattr(labels, "tolist") else labels)
        aligner = _MatrixAligner(labels)
        matrices, labels = aligner.convert_matrices(matrices), aligner.labels if labels is None else labels
        xp, is_single_precision = get_namespace(matrices), getattr(matrices, "dtype", None) == np.float32
        array = xp.asarray(matrices) * 1.0 if contains_tracer(matrices) else to_real_matrix(matrices)
        _validate_shape(array.shape)
        self._indexer = StateIndexer(array.shape[-1], labels)
        # A negative rounding error, as in 1 - 0.9 - 0.1, becomes 0.
        tolerance = MAX_ROUNDING_ULPS * xp.finfo(np.float32 if is_single_precision else array.dtype).eps
        self.matrices = xp.where((array < 0) & (array >= -tolerance), 0, array)
        if not is_traced(self.matrices):
            self.matrices.flags.writeable = False
            self.require_valid_matrices()

    @classmethod
    def from_schedule(cls, matrices: Any, labels: Iterable[object] | None = None) -> Self:
        """Build a time-inhomogeneous chain, in which matrix t leads from time t to time t + 1.

        `steps` is at most the number of matrices. Quantities with an infinite horizon, such as the stationary
        distribution, are not defined and raise `InputError`.

        Parameters
        ----------
        matrices : array_like of shape (..., steps, states, states)
            As in `DenseChain`.
        labels : iterable of length states, optional
            As in `Chain`.

        Returns
        -------
        DenseChain
        """
        chain = cls(matrices, labels)
        if chain.matrices.ndim < 3:
            raise InputError(f"a schedule must have shape (..., steps, states, states), not {chain.matrices.shape}")
        chain._is_schedule = True
        return chain

    @property
    def schedule_length(self) -> int | None:
        return self.matrices.shape[-3] if self._is_schedule else None

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The leading axes of `matrices` that index separate chains."""
        return self.matrices.shape[: -2 - self._is_schedule]

    def to_chain(self, *index: int) -> Chain:
        """Return one matrix, which must not be traced, as a `Chain` with the same labels.

        Parameters
        ----------
        *index : int
            An index for each batch axis, and then the time if the chain is a schedule.

        Returns
        -------
        Chain
        """
        return Chain(self.matrices[index], self._indexer.typed_labels)

    def tree_flatten(self) -> tuple[tuple[AnyArray], tuple[StateIndexer, bool]]:
        return (self.matrices,), (self._indexer, self._is_schedule)

    @classmethod
    def tree_unflatten(cls, static: tuple[StateIndexer, bool], children: tuple[AnyArray]) -> Self:
        chain = cls.__new__(cls)
        (chain.matrices,), (chain._indexer, chain._is_schedule) = children, static
        return chain

    def __repr__(self) -> str:
        parts = [f"{self.states:,} states"]
        if hasattr(self.matrices, "shape"):
            parts += [f"{self.schedule_length:,} steps"] if self._is_schedule else []
            parts += [f"batch shape {self.batch_shape}"] if self.batch_shape else []
        return f"DenseChain({', '.join(parts)})"

    def require_valid_matrices(self) -> None:
        """Raise `InputError` for the first invalid matrix. `matrices` must not be traced."""
        if self._validated_matrices is self.matrices:
            return
        with np.errstate(invalid="ignore", over="ignore"):
            invalid_indices = np.argwhere(~are_rows_valid(np.asarray(self.matrices)).all(axis=-1))
        if len(invalid_indices):
            index = invalid_indices[0].tolist()
            try:
                self.to_chain(*index)
            except InputError as error:
                raise InputError(f"matrices{index}: {error}" if index else str(error)) from None
        self._validated_matrices = self.matrices


class _MatrixAligner:
    """Converts each labelled matrix in nested lists to an array, with the states in one order.

    That order is the one of `labels` if the matrix has the same labels, and otherwise that of the first matrix.
    """

    def __init__(self, labels: list[object] | None) -> None:
        self._requested_labels = labels
        self.labels: list[object] | None = None

    def convert_matrices(self, source: Any) -> Any:
        if isinstance(source, list | tuple):
            return list(map(self.convert_matrices, source))
        if sparse.issparse(source):
            _validate_shape(source.shape)
            return source.toarray()
        if not (isinstance(source, Chain) or is_frame(source) or is_graph(source)):
            return source
        chain = source if isinstance(source, Chain) else Chain(source)
        chain.require_discrete_time("DenseChain")
        _validate_shape(chain.matrix.shape)
        if self.labels is None:
            is_permutation = set(map(str, self._requested_labels or ())) == set(chain.labels)
            self.labels = list(self._requested_labels or () if is_permutation else chain._indexer.typed_labels)
        if differing := set(map(str, self.labels)) ^ set(chain.labels):
            raise InputError(
                f"the matrices must have the same labels, and differ in {format_truncated_list(sorted(differing))}"
            )
        order = [chain.index(str(label)) for label in self.labels]
        return chain.matrix.toarray()[np.ix_(order, order)]


def are_rows_valid(rows: AnyArray) -> AnyArray:
    """Return whether each row along the last axis is a probability distribution, or is 0."""
    sums = rows.sum(axis=-1)
    return (rows >= 0).all(axis=-1) & (is_unit_sum(sums) | (sums == 0))


def _validate_shape(shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or shape[-1] != shape[-2] or 0 in shape:
        raise InputError(f"matrices must have shape (..., states, states) with no empty axis, not {shape}")
    if shape[-1] > MAX_DENSE_STATES:
        raise InputError(f"a DenseChain has at most {MAX_DENSE_STATES:,} states, not {shape[-1]:,}; use a Chain")
