"""PageRank of the targets, and its correlation with how often people name them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxwalk.fluency.analysis.people import ParticipantData
from jaxwalk.fluency.models import Model
from jaxwalk.markov.exact.ergodic import compute_mean_stationary_distribution


def build_pagerank_tables(
    models: Sequence[Model], words: list[str], people: ParticipantData | None
) -> dict[str, pd.DataFrame]:
    """Return the table `pagerank` and, if there are `people`, `pagerank_fit`. `words` has the name of each target."""
    rank_tables = [
        pd.DataFrame(
            model.condition
            | {"target": words, "pagerank": compute_mean_stationary_distribution(model.walk)[model.targets.states]}
        )
        for model in models
    ]
    if people is None:
        return {"pagerank": pd.concat(rank_tables, ignore_index=True)}
    list_fractions, fit_rows = _compute_list_fractions(people, words), []
    for model, table in zip(models, rank_tables, strict=True):
        table["share_of_lists"] = list_fractions
        spearman = table[["pagerank", "share_of_lists"]].corr("spearman").iloc[0, 1]
        low, high = _compute_spearman_interval(spearman, len(words))
        fit_rows.append(
            model.condition | {"targets": len(words), "spearman": spearman, "spearman_low": low, "spearman_high": high}
        )
    return {"pagerank": pd.concat(rank_tables, ignore_index=True), "pagerank_fit": pd.DataFrame(fit_rows)}


def _compute_list_fractions(people: ParticipantData, words: list[str]) -> np.ndarray:
    """Return [words]: the fraction of the lists that contain each word."""
    target_items = people.items.assign(target=people.find_target_indices(words)).query("target >= 0")
    first_occurrences = target_items.drop_duplicates(["row", "target"])
    return np.bincount(first_occurrences["target"], minlength=len(words)) / len(people.lists)


def _compute_spearman_interval(correlation: float, sample_size: int) -> np.ndarray:
    """Return the 95% interval from Fisher's z, with the variance of Bonett & Wright (2000) for rank correlations."""
    margin = 1.96 * np.sqrt((1 + correlation**2 / 2) / (sample_size - 3)) if sample_size > 3 else np.nan
    fisher_z = np.arctanh(np.clip(correlation, -1 + 1e-15, 1 - 1e-15))
    return np.tanh(fisher_z + np.array([-margin, margin]))
