"""Word similarity, from shortest paths in a network or from embeddings."""

__lazy_modules__ = ["scipy.sparse.csgraph"]

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra

from jaxwalk.errors import InputError
from jaxwalk.fluency.analysis.patches import PatchDetector
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.labels import Vocabulary

MAX_WORDS = 10_000
# One call of `dijkstra` returns about this many distances.
DISTANCES_PER_CHUNK = 2**23


def compute_path_lengths(chain: Chain, states: np.ndarray) -> np.ndarray:
    """Return [from, to]: the edge count of the shortest path through the whole network, or inf if there is none."""
    _validate_word_count(len(states))
    chunk_count = min(-(-len(states) * chain.states // DISTANCES_PER_CHUNK), len(states))
    chunks = np.array_split(states, chunk_count)
    return np.vstack([dijkstra(chain.matrix, indices=chunk, unweighted=True)[:, states] for chunk in chunks])


def compute_finite_distances(chain: Chain, states: np.ndarray) -> np.ndarray:
    """Return `compute_path_lengths`, with inf replaced by the maximum finite length plus 1."""
    lengths = compute_path_lengths(chain, states)
    return np.where(np.isfinite(lengths), lengths, lengths[np.isfinite(lengths)].max() + 1)


def _validate_word_count(word_count: int) -> None:
    if word_count > MAX_WORDS:
        raise InputError(
            f"a similarity matrix of {word_count:,} words exceeds the limit of {MAX_WORDS:,}; "
            "give fewer words in data.targets or human"
        )


@dataclass(frozen=True)
class Similarity:
    """The input of the `similarity_drop` rule, which needs no categories."""

    vocabulary: Vocabulary
    source: Chain | np.ndarray  # a network, or [words, dimensions] of embeddings

    def get_unmatched_mask(self, words: Sequence[str]) -> np.ndarray:
        """Return a mask of the words that are not in the vocabulary."""
        return np.array([self.vocabulary.find_index(word) is None for word in words], bool)

    def build_patch_detector(self, words: Sequence[str], rule: str, first_patch: bool) -> PatchDetector:
        """Return a detector in which every similarity of an out-of-vocabulary word is NaN."""
        matches = list(map(self.vocabulary.find_index, words))
        known_indices = np.flatnonzero([match is not None for match in matches])
        source_indices = np.array([match for match in matches if match is not None], np.int64)
        _validate_word_count(len(words))
        similarity, known_pairs = np.full((len(words), len(words)), np.nan), np.ix_(known_indices, known_indices)
        if len(known_indices) and isinstance(self.source, Chain):
            # The rule only compares similarities, and -d is monotonic in exp(-d).
            similarity[known_pairs] = -compute_finite_distances(self.source, source_indices)
        elif isinstance(self.source, np.ndarray):
            vectors = self.source[source_indices]
            unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            # Rounding stops floating-point error from breaking ties, such as that of cos(a, b) with cos(b, a).
            similarity[known_pairs] = (unit_vectors @ unit_vectors.T).round(12)
        return PatchDetector(similarity, rule, first_patch)
