"""The `inspect` command: describe a dataset, and how its files were read."""

from itertools import compress
from typing import Any

from jaxwalk.commands.support.command import Command, Job
from jaxwalk.commands.support.dataset_setup import find_unreachable_targets
from jaxwalk.errors import format_truncated_list
from jaxwalk.io.store.results import Results
from jaxwalk.markov.graph_statistics import summarize_graph
from jaxwalk.markov.walk import Walk
from jaxwalk.settings import Data, OnData


class InspectSettings(OnData):
    """Print a network's statistics, how it was read, and the targets that cannot be hit."""

    LEADING = ("data.network", "data.cue", "data.targets", "data.scheme")


def inspect(data: Data = "embedded") -> dict[str, Any]:
    """Describe a dataset's network and targets, without simulating.

    Parameters
    ----------
    data : str, mapping or Dataset, default "embedded"
        "embedded", "usf", a mapping of `data.` keys, or the result of `load_data`.

    Returns
    -------
    dict
        The name `network`; the counts `states`, `edges`, `self_loops`, `largest_out_degree`, `weak_components`,
        `strong_components`, `largest_strong_component` and `targets`; the label lists `dead_ends` and `unmatched`;
        and `notes` on how each input was read. With a start, also the list of `unreachable` targets. With a scheme,
        also the count `categories` and the list `in_no_category`.
    """
    return COMMAND({"data": data}).record


def _inspect_dataset(settings: InspectSettings, job: Job) -> Results:
    dataset = job.dataset(settings.data, allow_rates=True, keep_unknown_targets=True)
    statistics: dict[str, str | int | list[str]] = {
        "network": dataset.name,
        **summarize_graph(dataset.chain),
        "targets": len(dataset.targets),
        "unmatched": dataset.unmatched,
    }
    if dataset.start is not None:
        statistics["unreachable"] = find_unreachable_targets(dataset, Walk(dataset.chain, dataset.start))
    if dataset.scheme is not None:
        statistics["categories"] = len(dataset.scheme.categories)
        statistics["in_no_category"] = list(compress(dataset.words, dataset.scheme.get_unmatched_mask(dataset.words)))
    lines = [f"{name.replace('_', ' '):<26}{_format_value(value)}" for name, value in statistics.items()]
    input_notes = job.inputs.format_notes(include_builtin=True)
    return Results({}, lines + input_notes, statistics | {"notes": input_notes})


def _format_value(value: str | int | list[str]) -> str:
    if isinstance(value, list):
        return f"{len(value):,}: {format_truncated_list(value)}" if value else "0"
    return value if isinstance(value, str) else f"{value:,}"


COMMAND = Command(InspectSettings, _inspect_dataset)
