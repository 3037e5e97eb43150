"""Validating the generator matrix of a continuous-time chain."""

import numpy as np
from scipy import sparse

from jaxwalk.errors import InputError
from jaxwalk.markov.indexing import StateIndexer

DIAGONAL_TOLERANCE = 1e-3


def require_generator_diagonal(diagonal: np.ndarray, rates: sparse.csr_array, indexer: StateIndexer) -> None:
    """Raise `InputError` unless each entry of `diagonal` is 0, or minus its row's sum of the off-diagonal `rates`."""

    def find_invalid_states(sums: np.ndarray) -> np.ndarray:
        return np.flatnonzero((diagonal != 0) & ~(abs(diagonal + sums) <= DIAGONAL_TOLERANCE * sums))

    with np.errstate(over="ignore"):
        row_sums = rates.sum(axis=1)
    if np.isinf(row_sums).any():
        raise InputError("the sum of the rates in a row overflows float64; use a shorter unit of time")
    if not len(invalid_states := find_invalid_states(row_sums)):
        return
    state = invalid_states[0]
    if diagonal[state] > 0:
        hint = "a matrix with a positive diagonal has probabilities or counts, not rates"
    elif not len(find_invalid_states(rates.sum(axis=0))):
        hint = "the columns sum to 0, so pass the transpose"
    else:
        hint = "correct the row, or set its diagonal to 0"
    raise InputError(
        f"row {indexer.get_label(state)!r} has {diagonal[state]:g} on the diagonal, and its other rates sum to "
        f"{row_sums[state]:g}; {hint}"
    )
