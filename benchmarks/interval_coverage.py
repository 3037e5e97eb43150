"""Measure the coverage of `fit`'s 95% intervals, and the false positive rate of its group test, on the USF network.

python benchmarks/interval_coverage.py coverage [--studies 100] [--people 20 141] [--models ...] [--known-frequency]
python benchmarks/interval_coverage.py groups LISTS.csv [--studies 100] [--people 141] [--max-items 15]

Every study goes through `jw.fit`. Only `folds` and `cohorts` are set to 0, which changes no interval or p value.
"""

import argparse
from collections.abc import Iterator
from unittest import mock

import numpy as np
import pandas as pd

import jaxwalk as jw
from jaxwalk.fluency.analysis.batches import Analysis
from jaxwalk.fluency.models import get_model_class, walks
from jaxwalk.io.read.dataset import Dataset
from jaxwalk.markov.exact.censoring import compute_next_target_probabilities
from jaxwalk.markov.walk import Walk

ITEM_COUNT, MAX_STEPS = 28, 200_000
# By label: the transition, the index of its variant, and the true values.
CASES = {
    "combined_cue": ("combined_cue", 0, {"beta_frequency": 1.0, "beta_similarity": 0.8}),
    "cue_switching": ("cue_switching", 0, {"beta_frequency": 1.0, "beta_similarity": 1.7, "give_up": 0.5}),
    "uniform": ("uniform", 0, {"rho": 0.05, "lapse": 0.4}),
    "weighted_with_frequency": ("weighted", 1, {"rho": 0.05, "lapse": 0.6}),
}


_next_target_cache: dict[bytes, np.ndarray] = {}


def get_cached_next_target(walk: Walk, targets: np.ndarray, rhos: np.ndarray) -> np.ndarray:
    """The censored matrices take most of a small fit's time, and here depend only on the walk's edge weights."""
    if (key := walk.chain.matrix.data.tobytes()) not in _next_target_cache:
        _next_target_cache[key] = compute_next_target_probabilities(walk, targets, rhos)
    return _next_target_cache[key]


def simulate_studies(data: Dataset, label: str, person_count: int, study_count: int) -> Iterator[pd.DataFrame]:
    """Yield tables of lists, simulated with each word's in-degree as its frequency."""
    transition, variant, truth = CASES[label]
    model = get_model_class(transition)(data.chain, data.start, data.target_sets, data.frequency_or_in_degree)
    analysis = Analysis.from_words(data.words, None, [MAX_STEPS], max_items=ITEM_COUNT)
    model = model.get_variants()[variant].with_values(**truth)
    for seed in range(study_count):
        [batch] = model.simulate(analysis, range(person_count), seed, {"batch_size": person_count})
        [(_, lists)] = batch.fetch_lists()
        yield pd.DataFrame({"id": lists.list_indices, "item": np.array(data.words)[lists.flat_words]})


def measure_coverage(arguments: argparse.Namespace) -> None:
    data = fitted_data = jw.load_data("usf")
    if arguments.known_frequency:
        fitted_data = jw.load_data("usf", frequency=dict(zip(data.words, data.frequency_or_in_degree, strict=True)))
    print(f"| Model | People | Parameter | True | Median estimate | Covered, of {arguments.studies} |")
    print("| --- " * 6 + "|")
    for label in arguments.models:
        transition, _, truth = CASES[label]
        for person_count in arguments.people:
            fits = pd.concat(
                jw.fit(fitted_data, human=lists, transition=transition, folds=0, cohorts=0).fit
                for lists in simulate_studies(data, label, person_count, arguments.studies)
            )
            fits = fits[fits["transition"] == label].dropna(axis=1, how="all")
            for name, value in ((name, value) for name, value in truth.items() if name in fits):
                covered_count = ((fits[f"{name}_low"] <= value) & (value <= fits[f"{name}_high"])).sum()
                cells = label, person_count, f"`{name}`", f"{value:g}", f"{fits[name].median():.3f}", covered_count
                print("|", " | ".join(map(str, cells)), "|", flush=True)


def measure_false_positives(arguments: argparse.Namespace) -> None:
    """Split real people into two random groups, and truncate the lists of one. The first column has their ids."""
    data, table = jw.load_data("usf"), pd.read_csv(arguments.lists)
    ids, tables = table.iloc[:, 0], []
    for seed in range(arguments.studies):
        chosen = np.random.default_rng(seed).permutation(ids.unique())[: arguments.people]
        is_short = ids.isin(chosen[::2])
        is_kept = ids.isin(chosen) & (~is_short | (ids.groupby(ids).cumcount() < arguments.max_items))
        lists = table.assign(group=np.where(is_short, "short", "long"))[is_kept]
        tables.append(jw.fit(data, human=lists, by="group", folds=0, cohorts=0, seed=seed).differences)
    results = pd.concat(tables, ignore_index=True)
    errors = pd.DataFrame(
        {"p below 0.05": results["p"] < 0.05, "interval excludes 0": (results["low"] > 0) | (results["high"] < 0)}
    )
    print(errors.groupby(results["statistic"], sort=False).sum().to_string())
    for name, is_error in errors.items():
        print(f"{name}: {is_error.sum()} of {len(is_error)}, {is_error.mean():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    coverage, groups = commands.add_parser("coverage"), commands.add_parser("groups")
    coverage.add_argument("--people", type=int, nargs="+", default=[20, 141])
    coverage.add_argument("--models", choices=CASES, nargs="+", default=list(CASES))
    coverage.add_argument("--known-frequency", action="store_true", help="give the true data.frequency")
    groups.add_argument("lists")
    groups.add_argument("--people", type=int, default=141)
    groups.add_argument("--max-items", type=int, default=15)
    for command, measure in ((coverage, measure_coverage), (groups, measure_false_positives)):
        command.add_argument("--studies", type=int, default=100)
        command.set_defaults(measure=measure)
    arguments = parser.parse_args()
    with mock.patch.object(walks, "compute_next_target_probabilities", get_cached_next_target):
        arguments.measure(arguments)


if __name__ == "__main__":
    main()
