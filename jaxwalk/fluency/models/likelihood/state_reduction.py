"""The probability that a walk's next unnamed target is each item of a list, by state reduction.

Let Q be the transition matrix of the walk censored to the targets, and A the targets x[1..k] that are already named.
The walk passes through A until it first hits another target, so

    P(x[k+1] | x[1..k]) = ((I - Q[A, A])^-1 Q[A, x[k+1]])[x[k]].

Gaussian elimination in list order gives this for every k in one pass.
"""

import numpy as np

from jaxwalk.fluency.analysis.lists import PaddedLists

# A row of the censored chain whose sum is this close to 1 is treated as stochastic.
ROW_SUM_TOLERANCE = 1e-9


def compute_walk_probabilities(
    censored_matrices: np.ndarray, lists: PaddedLists, cue_weights: np.ndarray | None = None
) -> np.ndarray:
    """Return [rhos, items]: the probability that each item is the first unnamed target hit from the previous item.

    `censored_matrices` is [rhos, targets + 1, targets], and its last row is the start. If the
    [lists, targets] `cue_weights` are given, the last target is a virtual cue, whose outgoing weights they are.
    """
    transitions = np.ascontiguousarray(censored_matrices.transpose(1, 2, 0))
    target_count, rho_count = transitions.shape[1:]
    # The probability of never hitting another target.
    row_deficits = 1 - transitions.sum(axis=1)
    row_deficits[row_deficits < ROW_SUM_TOLERANCE] = 0
    probabilities = np.zeros((*lists.words.T.shape, rho_count))

    for row in np.flatnonzero(lists.lengths):
        words = lists.words[: lists.lengths[row], row]
        sources = np.concatenate([[target_count], words[:-1]])
        # The probability that a hit on each target is a hit on a target that is not in this list.
        unlisted = np.ones(target_count)
        unlisted[words] = 0
        if cue_weights is not None:
            unlisted[-1] = cue_weights[row] @ unlisted[:-1] / cue_weights[row].sum()
        # Only the listed words need columns. The other targets and the row deficit are summed in the last column.
        matrix = np.empty((len(words), len(words) + 1, rho_count))
        matrix[:, :-1] = transitions[sources[:, None], words]
        matrix[:, -1] = [unlisted @ transitions[source] + row_deficits[source] for source in sources]
        if cue_weights is not None:
            matrix[:, :-1] += transitions[sources, -1:] * (cue_weights[row, words] / cue_weights[row].sum())[:, None]
        probabilities[row, : len(words)] = _eliminate_named_states(matrix)
    return probabilities[lists.valid_mask.T].T


def _eliminate_named_states(matrix: np.ndarray) -> np.ndarray:
    """Return [positions, rhos] from [positions, positions + 1, rhos], whose row k has the transitions from item k - 1.

    Overwrites `matrix`. Each row is normalised by a sum, with no subtraction, so an unreachable item has a probability
    of exactly 0 (as in Grassmann, Taksar & Heyman, 1985).
    """
    probabilities = np.empty((len(matrix), *matrix.shape[2:]))
    for position in range(len(matrix)):
        to_unnamed = matrix[position, position:]
        total = to_unnamed.sum(axis=0)
        to_unnamed[-1] += total == 0
        to_unnamed /= total + (total == 0)
        probabilities[position] = to_unnamed[0]
        if position:
            matrix[position + 1 :, position:] += matrix[position + 1 :, position - 1, None] * to_unnamed
    return probabilities
