"""Validating the inputs of a multirun before any job starts. No device is initialised, as the jobs may be remote."""

from collections.abc import Iterable

from jaxwalk.commands.support.dataset_setup import build_walk_rules
from jaxwalk.commands.support.fit_inputs import ModelComparisonSettings
from jaxwalk.commands.support.participants import load_participant_data
from jaxwalk.fluency.models import get_model_class
from jaxwalk.io.read.dataset import Dataset
from jaxwalk.io.read.dataset_loader import load_dataset, load_scheme
from jaxwalk.io.read.files import InputLog
from jaxwalk.io.read.options import ListReadOptions
from jaxwalk.keys import Settings, to_list, validate_settings
from jaxwalk.markov.walk import Walk
from jaxwalk.settings import OnData, SamplingSettings

# Jobs that agree on these keys have the same inputs, and are checked once.
INPUT_KEYS = ("data", "walks", "jump_to", "avoid", "dead_ends", *ListReadOptions.model_fields)


def check_inputs(schema: type[Settings], jobs: Iterable[dict[str, object]]) -> None:
    """Read the inputs of each job, given as its keys, and raise `InputError` for the first that is invalid."""
    dataset: Dataset | None = None
    checked_inputs = set()
    # Sorting makes the jobs of one dataset consecutive, so that it is loaded once.
    for keys in sorted(jobs, key=lambda keys: repr(keys.get("data"))):
        input_values = repr([keys.get(name) for name in INPUT_KEYS])
        if input_values in checked_inputs or not isinstance(settings := validate_settings(schema, keys), OnData):
            continue
        checked_inputs.add(input_values)
        if isinstance(settings, SamplingSettings):
            if dataset is None or dataset.settings != settings.data:
                dataset = load_dataset(
                    settings.data, InputLog(), allow_unknown_cue=isinstance(settings, ModelComparisonSettings)
                )
            _check_walk_rules(dataset, settings, keys)
        if isinstance(settings, ListReadOptions) and settings.human is not None:
            scheme = dataset.scheme if dataset else load_scheme(settings.data, InputLog())[1]
            participants = load_participant_data(settings, settings.data, scheme, InputLog())
            if keys.get("cohorts") != 0 and keys.get("switch") != "similarity_drop":
                participants.validate_coverage(scheme)


def _check_walk_rules(dataset: Dataset, settings: SamplingSettings, keys: dict[str, object]) -> None:
    model_classes = (get_model_class(str(name)) for name in to_list(keys.get("transition", "weighted")))
    needs_start = not isinstance(settings, ModelComparisonSettings) and all(
        cls.is_network_walk for cls in model_classes
    )
    rules = build_walk_rules(dataset, settings, needs_start)
    if needs_start:
        Walk(dataset.chain, dataset.start, **rules)  # the constructor validates the start and the rules
