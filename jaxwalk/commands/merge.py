"""The `merge` command: combine the shards of a sweep."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator

from jaxwalk.commands.support.command import Command, Job
from jaxwalk.commands.support.hit_tables import select_display_tables
from jaxwalk.commands.support.sweeps.assembly import TABLES, assemble_results, to_summary_frame
from jaxwalk.commands.support.sweeps.manifest import assign_walks
from jaxwalk.fluency.models import get_model_class
from jaxwalk.io.store import checkpoints, directories
from jaxwalk.io.store.results import Results
from jaxwalk.keys import RAW_STRING, DirectoryPath, key, to_list
from jaxwalk.settings import Output


class MergeSettings(Output):
    """Combine the shards of a sweep into its results."""

    LEADING = ("out", "inputs")
    inputs: Annotated[list[Any], BeforeValidator(to_list), RAW_STRING] = key(
        [], "other directories that contain shards"
    )


def merge(out: DirectoryPath, inputs: Iterable[str | os.PathLike[str]] = ()) -> pd.DataFrame:
    """Combine the shards of a sweep, and write its tables and report. The sweep's input files are not needed.

    Parameters
    ----------
    out : str or path-like
        The output directory. Any shards in it are included.
    inputs : iterable of str or path-like, optional
        Other directories that contain shards.

    Returns
    -------
    pandas.DataFrame
        The summary that `sweep` returns without shards: one row for each condition and step count.

    Raises
    ------
    InputError
        If a shard is missing, unfinished, duplicated or from a different sweep.
    """
    return to_summary_frame(COMMAND({"out": out, "inputs": inputs}))


def _merge_shards(settings: MergeSettings, job: Job) -> Results:
    output_directory = directories.resolve_directory(settings.out)
    shard_directories = _list_shard_directories(output_directory, settings.inputs)
    manifest = directories.read_record(shard_directories[0] / "sweep.json")
    # The model's parameters are columns of the results.
    for name in manifest["identity"]["transition"]:
        get_model_class(name)
    for directory in shard_directories[1:]:
        checkpoints.require_same_sweep(directory, manifest)
    assignments = [assign_walks(manifest, condition) for condition in range(len(manifest["conditions"]))]
    expected_keys = {(condition, shard) for condition, shards in enumerate(assignments) for shard in shards}
    paths = checkpoints.find_checkpoints(shard_directories, manifest["fingerprint"], expected_keys)
    checkpoints_by_condition = (
        (checkpoints.load_checkpoint(paths[condition, shard], manifest["fingerprint"]) for shard in shards)
        for condition, shards in enumerate(assignments)
    )
    with directories.lock_directory(output_directory):
        checkpoints.open_sweep(output_directory, manifest, TABLES)
        return assemble_results(job, manifest, checkpoints_by_condition, output_directory)


def _list_shard_directories(output_directory: Path, inputs: list[Any]) -> list[Path]:
    """Return `inputs`, preceded by `output_directory` if there are none or if it is an unlisted sweep directory."""
    input_directories = [directories.resolve_directory(name) for name in inputs]
    is_listed = output_directory.resolve() in [directory.resolve() for directory in input_directories]
    if not input_directories or ((output_directory / "sweep.json").exists() and not is_listed):
        return [output_directory, *input_directories]
    return input_directories


COMMAND = Command(MergeSettings, _merge_shards, TABLES, select_display_tables=select_display_tables)
