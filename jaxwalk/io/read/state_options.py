"""Resolve the options that refer to states, such as `data.targets`, `avoid` and `jump_to`, from files or objects."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read import files
from jaxwalk.io.read.files import InputLog
from jaxwalk.io.read.options import DataSettings, ReadOptions
from jaxwalk.io.read.tables.states import read_sets, read_states, read_values
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.labels import StateIndex, StateIndexArray
from jaxwalk.markov.targets import Targets, is_state_set


def load_state_values(key: str, source: Any, options: ReadOptions, inputs: InputLog) -> Any:
    """Return the weights or rewards of the option `key`, as a dict by state or an array of shape (states,)."""
    is_weight = key != "reward"
    if _is_table(source):
        return inputs.read_source(key, read_values, source, options, is_weight)
    if hasattr(source, "items"):
        return dict(source.items())
    return np.asarray(source, np.float64 if is_weight else None)


def resolve_states(key: str, source: Any, options: ReadOptions, chain: Chain, inputs: InputLog) -> list[Any] | None:
    """Return the states of the option `key`, from a file, a table, an iterable or a single state.

    A string that is both a file name and a state label is read as a file.
    """
    if source is None:
        return None
    is_label = isinstance(source, str) and not Path(source).is_file() and chain.vocabulary.find_matches(source)
    if is_label:
        return [source]
    if isinstance(source, str) and not re.search(r"[./\\,]", source) and not Path(source).exists():
        # A string without path punctuation is probably a misspelled label, so raise the error that suggests labels.
        chain.index(source, f"{key} matches no file, and")
    if _is_table(source):
        return inputs.read_source(key, read_states, source, options, chain)
    if isinstance(source, StateIndexArray):
        return list(map(StateIndex, source))
    if isinstance(source, Mapping):
        raise InputError(f"{key} must be a list of states, not a mapping; use data.sets for named sets")
    return list(source) if hasattr(source, "__iter__") else [source]


def match_targets(chain: Chain, states: Sequence[Any], skip_unknown: bool) -> tuple[np.ndarray, list[str]]:
    """Return the distinct indices of `states`, and the labels not in `chain`, which raise unless `skip_unknown`."""
    known, unknown = list[Any](), list[str]()
    for state in states:
        is_unknown = isinstance(state, str) and chain.vocabulary.find_index(state) is None
        (unknown if is_unknown else known).append(state)
    unknown = list(dict.fromkeys(unknown))
    if unknown and not skip_unknown:
        try:
            chain.index(unknown[0], "target")
        except InputError as error:
            raise InputError(
                f"{error}. To skip {format_truncated_list(unknown)}, set data.skip_unknown_targets=true"
            ) from None
    indices = dict.fromkeys(chain.resolve_indices(known, "target").tolist())
    return np.array(list(indices), np.int64).view(StateIndexArray), unknown


def build_target_sets(
    chain: Chain, unnamed_targets: list[Any], settings: DataSettings, inputs: InputLog
) -> tuple[Targets, list[str]]:
    """Return `unnamed_targets` followed by `data.sets`, and their names. An unnamed set is named "a or b"."""
    named_sets = {} if settings.sets is None else settings.sets
    if _is_table(named_sets):
        named_sets = inputs.read_source("sets", read_sets, named_sets, settings)
    if not isinstance(named_sets, Mapping):
        raise InputError(
            "data.sets must be a mapping such as {name:[a,b]}, or a file with the columns set and state, "
            f"not {type(named_sets).__name__}"
        )
    state_sets = [target if is_state_set(target) else [target] for target in [*unnamed_targets, *named_sets.values()]]
    targets = Targets.from_argument(chain, state_sets)
    if len(targets) < len(state_sets):
        raise InputError("two targets in data.targets and data.sets are the same set of states; remove one")
    names = [" or ".join(map(chain.label, states)) for states in list(targets)[: len(unnamed_targets)]]
    names += map(str, named_sets)
    if len(set(names)) < len(names):
        duplicates = format_truncated_list(name for name, count in Counter(names).items() if count > 1)
        raise InputError(
            f"target names must be unique, and these are repeated: {duplicates}; rename a set in data.sets"
        )
    return targets, names


def _is_table(source: object) -> bool:
    return files.is_path(source) or hasattr(source, "columns")
