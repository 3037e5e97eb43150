"""Model recovery: how often BIC selects the model that generated a simulated study."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.fluency.inference.scored_lists import ScoredLists
from jaxwalk.fluency.models import Model
from jaxwalk.fluency.models.likelihood.base import Likelihood
from jaxwalk.fluency.simulation.monitor import Progress
from jaxwalk.fluency.simulation.simulation import Simulation
from jaxwalk.threads import parallel_map

# Simulated lists end at a number of items. Only a walk that is trapped should reach this step limit first.
MAX_STEPS = 200_000
# Studies share one likelihood in chunks of about this many lists.
LISTS_PER_CHUNK = 200


def run_model_recovery(
    scored: ScoredLists,
    models: list[Model],
    simulation: Simulation,
    study_sizes: Sequence[int],
    study_count: int,
    progress: Progress | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit each model to `scored`, simulate `study_count` studies of each size from it, and refit all models to each.

    `study_sizes` is ascending. The first table has the fraction of studies for each size, generating model and
    selected model. The second has the generating models' parameters.
    """
    likelihoods = scored.build_likelihoods(models, scored.items)
    estimates = {model.title: likelihoods[model.title].fit_parameters() for model in models}
    generators = [model.apply_estimate(estimates[model.title]) for model in models]
    list_count = study_count * study_sizes[-1]
    selections: list[tuple[int, str, str]] = []
    for model_index, generator in enumerate(generators):
        lists = _simulate_lists(simulation, generator, model_index, list_count, scored.items.lists.lengths)
        for finished_list_count, selected in _select_models(scored, models, lists, study_sizes):
            selections += [(size, generator.title, title) for size, title in selected]
            if progress:
                progress(model_index * list_count + finished_list_count, len(models) * list_count)

    columns = ["people", "generated_by", "chosen"]
    candidates = list(dict.fromkeys([*likelihoods, *(title for _, _, title in selections)]))
    cases = pd.MultiIndex.from_product([study_sizes, list(estimates), candidates], names=columns)
    fractions = pd.DataFrame(selections, columns=columns).value_counts().reindex(cases, fill_value=0) / study_count
    parameters = pd.DataFrame(
        {"model": model.title} | dict.fromkeys(model.values, np.nan) | estimates[model.title].values
        for model in generators
    )
    return fractions.rename("share").reset_index(), parameters


def get_recovery_rates(recovery: pd.DataFrame) -> pd.DataFrame:
    """Return the fraction of studies that selected the generating model, with shape (models, study sizes)."""
    correct = recovery[recovery["generated_by"] == recovery["chosen"]]
    return correct.pivot(index="generated_by", columns="people", values="share").loc[correct["generated_by"].unique()]


def _simulate_lists(
    simulation: Simulation, model: Model, model_index: int, list_count: int, observed_lengths: np.ndarray
) -> PaddedLists:
    """Return lists from `model`, each truncated to a length drawn from the nonzero `observed_lengths`."""
    rng = np.random.default_rng([simulation.seed, model_index])
    length_limits = rng.choice(observed_lengths[observed_lengths > 0], list_count)
    max_length, first_walk = int(observed_lengths.max()), model_index * list_count
    words, lengths = np.zeros((max_length, list_count), np.intp), np.zeros(list_count, np.intp)
    for batch in simulation.with_max_items(max_length).simulate_batches(
        model, range(first_walk, first_walk + list_count)
    ):
        for walk_indices, lists in batch.fetch_lists():
            columns = slice(walk_indices.start - first_walk, walk_indices.stop - first_walk)
            words[: len(lists.words), columns], lengths[columns] = lists.words, lists.lengths
    return PaddedLists(words, np.zeros(words.shape), np.minimum(lengths, length_limits))


def _select_models(
    scored: ScoredLists, models: list[Model], lists: PaddedLists, study_sizes: Sequence[int]
) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """For each chunk of `lists`, yield the number of lists finished, and (size, selected title) for each study."""
    stride = study_sizes[-1]
    chunk_size = max(LISTS_PER_CHUNK // stride, 1) * stride
    for start in range(0, len(lists), chunk_size):
        chunk = lists.select_lists(slice(start, start + chunk_size))
        item_offsets = np.append(0, np.cumsum(chunk.lengths))
        selected: list[tuple[int, str]] = []
        likelihoods: dict[str, Likelihood] = {}
        for size in study_sizes:
            # Given frequencies are the same for every size, so their likelihoods are reused.
            if not likelihoods or not scored.is_frequency_given:
                likelihoods = scored.build_likelihoods(models, scored.build_study_items(chunk, size, stride))
            # A smaller study is a prefix of the largest one.
            studies = [np.arange(item_offsets[row], item_offsets[row + size]) for row in range(0, len(chunk), stride)]
            selected += [(size, title) for title in parallel_map(partial(_select_by_bic, likelihoods), studies)]
        yield start + len(chunk), selected


def _select_by_bic(likelihoods: dict[str, Likelihood], item_indices: np.ndarray) -> str:
    if not len(item_indices):
        return "guessing"
    return min(
        likelihoods,
        key=lambda title: likelihoods[title].select_items(item_indices).fit_parameters().compute_bic(len(item_indices)),
    )
