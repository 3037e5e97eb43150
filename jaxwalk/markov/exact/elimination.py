"""Subtraction-free Gaussian elimination (Grassmann, Taksar & Heyman, 1985), accurate for any condition number."""

import numpy as np
from scipy import sparse

from jaxwalk.errors import InputError

# The limit on nonzeros processed over all rounds: about 15 seconds.
MAX_PROCESSED_NONZEROS = 3 * 10**8


def solve_by_elimination(
    off_diagonal: sparse.csr_array, exit_probabilities: np.ndarray, rhs: np.ndarray, is_transposed: bool
) -> np.ndarray:
    """Solve (I - Q) x = `rhs`, or its transpose, by eliminating an independent set of states in each round.

    `off_diagonal` is Q without its diagonal, `exit_probabilities` has shape (states,), and `rhs` and the result have
    shape (states, columns). The result is all inf if a pivot underflows.
    """
    rng, state_count = np.random.default_rng(0), len(exit_probabilities)
    rounds, processed_nonzeros = [], 0
    while len(exit_probabilities):
        processed_nonzeros += off_diagonal.nnz
        if processed_nonzeros > MAX_PROCESSED_NONZEROS:
            raise InputError(
                f"the linear system of {state_count:,} transient states is ill-conditioned, and eliminating it exceeds "
                f"the limit of {MAX_PROCESSED_NONZEROS:,} nonzeros; merge or remove states, or use a finite number of "
                "steps"
            )
        is_kept = _choose_vertex_cover(off_diagonal, rng)
        in_edges, out_edges = off_diagonal[is_kept][:, ~is_kept], off_diagonal[~is_kept][:, is_kept]
        pivots = (out_edges.sum(axis=1) + exit_probabilities[~is_kept])[:, None]
        if not np.isfinite(1 / pivots).all():
            return np.full((state_count, rhs.shape[1]), np.inf)
        reduction_block, substitution_block = (out_edges.T, in_edges.T) if is_transposed else (in_edges, out_edges)
        rounds.append((is_kept, substitution_block, rhs[~is_kept], pivots))
        fill_in = in_edges @ sparse.csr_array(out_edges.multiply(1 / pivots))
        off_diagonal = remove_diagonal(off_diagonal[is_kept][:, is_kept] + fill_in)
        exit_probabilities = exit_probabilities[is_kept] + in_edges @ (exit_probabilities[~is_kept] / pivots[:, 0])
        rhs = rhs[is_kept] + reduction_block @ (rhs[~is_kept] / pivots)

    solution = rhs
    for is_kept, substitution_block, eliminated_rhs, pivots in reversed(rounds):
        kept_solution, solution = solution, np.empty((len(is_kept), rhs.shape[1]))
        solution[is_kept] = kept_solution
        solution[~is_kept] = (eliminated_rhs + substitution_block @ kept_solution) / pivots
    return solution


def _choose_vertex_cover(matrix: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Return a mask with the higher-degree endpoint of each edge, so eliminating the rest causes little fill-in."""
    edges, state_count = matrix.tocoo(), matrix.shape[0]
    # The random fraction breaks ties.
    degrees = np.bincount(np.append(edges.row, edges.col), minlength=state_count) + rng.random(state_count)
    is_in_cover = np.zeros(state_count, bool)
    is_in_cover[np.where(degrees[edges.row] > degrees[edges.col], edges.row, edges.col)] = True
    return is_in_cover


def remove_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    diagonal = matrix.diagonal()
    return matrix - sparse.diags_array(diagonal, format="csr") if diagonal.any() else matrix
