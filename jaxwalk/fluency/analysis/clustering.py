"""Additive clustering: a regression of network similarity on shared membership of overlapping categories."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, optimize

from jaxwalk.errors import InputError
from jaxwalk.fluency.analysis.similarity import compute_path_lengths
from jaxwalk.markov.chain import Chain

MAX_TARGETS = 5000


@dataclass(frozen=True)
class Clustering:
    """The non-negative least-squares fit of S = F W F' off the diagonal, and its permutation test."""

    similarity: np.ndarray  # [targets, targets]: S = exp(-d), with d the directed shortest-path length
    membership: np.ndarray  # [targets, categories]: F
    weights: np.ndarray  # [categories]: the diagonal of W
    correlation: float  # between the off-diagonal entries of S and of F W F'
    shuffled_correlations: np.ndarray  # [permutations]: the correlation after a refit with the rows of F permuted
    mean_distance_within: float  # over the connected ordered pairs that share a category
    mean_distance_between: float  # over the connected ordered pairs that share none
    unconnected_pair_count: int

    @property
    def reconstruction(self) -> np.ndarray:
        return self.membership * self.weights @ self.membership.T

    @property
    def p_value(self) -> float:
        is_extreme = ~(self.shuffled_correlations < self.correlation - 1e-12)
        return np.nan if np.isnan(self.correlation) else (1 + is_extreme.sum()) / (1 + len(is_extreme))

    def build_summary_table(self) -> pd.DataFrame:
        shuffled_correlations = pd.Series(self.shuffled_correlations)  # its reductions skip NaN
        row = {
            "off_diagonal_correlation": self.correlation,
            "mean_shuffled_correlation": shuffled_correlations.mean(),
            "largest_shuffled_correlation": shuffled_correlations.max(),
            "permutations": len(shuffled_correlations),
            "p": self.p_value,
            "mean_distance_within": self.mean_distance_within,
            "mean_distance_between": self.mean_distance_between,
            "unconnected_pairs": self.unconnected_pair_count,
        }
        return pd.DataFrame([row])

    def build_weight_table(self, categories: Sequence[str]) -> pd.DataFrame:
        """Return a row for each category, in descending order of weight."""
        member_counts = np.count_nonzero(self.membership, axis=0)
        table = pd.DataFrame({"category": categories, "members": member_counts, "weight": self.weights})
        return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def fit_additive_clustering(
    chain: Chain, targets: np.ndarray, membership: np.ndarray, ridge: float, permutation_count: int, seed: int
) -> Clustering:
    """Fit the boolean [targets, categories] `membership` to the similarities among the state indices `targets`."""
    if not 2 <= len(targets) <= MAX_TARGETS:
        raise InputError(f"clustering requires 2 to {MAX_TARGETS:,} states in data.targets, got {len(targets):,}")
    distances = compute_path_lengths(chain, targets)
    similarity, features = np.exp(-distances), membership.astype(np.float64)
    is_off_diagonal = ~np.eye(len(targets), dtype=bool)
    masked_similarity, pair_count = similarity * is_off_diagonal, is_off_diagonal.sum()
    mean_similarity = masked_similarity.sum() / pair_count
    total_sum_of_squares = similarity[is_off_diagonal].var() * pair_count

    # The Gram matrix depends only on the overlaps of the categories, so all permutations share one factorisation.
    overlaps = features.T @ features
    gram = overlaps**2 - overlaps
    category_pair_counts = gram.diagonal().copy()
    eigenvalues, eigenvectors = linalg.eigh(gram + ridge * np.eye(len(gram)))
    is_nonzero = eigenvalues > 1e-10 * max(eigenvalues.max(), 1)
    singular_values = np.sqrt(eigenvalues[is_nonzero])
    gram_factor = singular_values[:, None] * eigenvectors.T[is_nonzero]

    def fit_weights(features: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the diagonal of W, and the correlation between S and F W F'."""
        if not is_nonzero.any():
            return np.zeros(len(gram)), np.nan
        within_sums = (features * (masked_similarity @ features)).sum(axis=0)
        weights = optimize.nnls(gram_factor, within_sums @ eigenvectors[:, is_nonzero] / singular_values)[0]
        cross_product = weights @ (within_sums - category_pair_counts * mean_similarity)
        fitted_sum_of_squares = weights @ gram @ weights - (weights @ category_pair_counts) ** 2 / pair_count
        squared_norm = fitted_sum_of_squares * total_sum_of_squares
        return weights, cross_product / np.sqrt(squared_norm) if squared_norm > 1e-20 else np.nan

    def compute_mean_distance(mask: np.ndarray) -> float:
        selected = distances[mask & is_off_diagonal & np.isfinite(distances)]
        return selected.mean() if len(selected) else np.nan

    rng, shares_category = np.random.default_rng(seed), features @ features.T > 0
    weights, correlation = fit_weights(features)
    return Clustering(
        similarity,
        features,
        weights,
        correlation,
        shuffled_correlations=np.array([fit_weights(rng.permutation(features))[1] for _ in range(permutation_count)]),
        mean_distance_within=compute_mean_distance(shares_category),
        mean_distance_between=compute_mean_distance(~shares_category),
        unconnected_pair_count=int(np.isinf(distances).sum()),
    )
