"""The Hydra callback that validates every job before a multirun, and gathers the summaries after it."""

import sys
from contextlib import suppress
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf

from jaxwalk.cli import console
from jaxwalk.cli.config import resolve_keys, translate_hydra_errors
from jaxwalk.cli.overrides import get_override_keys
from jaxwalk.cli.registry import load_command
from jaxwalk.errors import InputError
from jaxwalk.io.store import directories
from jaxwalk.keys import validate_settings
lazy from jaxwalk.commands.support.preflight import check_inputs
lazy from jaxwalk.commands.support.unused_keys import require_effective_keys


class MultirunCallback(Callback):
    def __init__(self, command_name: str) -> None:
        self.command, self.has_summaries = load_command(command_name), False

    def on_multirun_start(self, config: DictConfig, **arguments: Any) -> None:
        try:
            if self.command.name in ("merge", "gather") or "out" not in self.command.schema.model_fields:
                raise InputError(f"`jaxwalk {self.command.name}` does not take -m")
            with translate_hydra_errors(self.command.name):
                jobs = _compose_jobs(config, arguments["config_name"])
            if jobs:
                self._validate_jobs(config, jobs)
        except (InputError, OSError) as error:
            # Hydra turns a callback's exception into a warning, and continues.
            sys.exit(f"jaxwalk: {error}")
        self.has_summaries = "summary" in self.command.tables and all(keys.get("shards", 1) == 1 for keys in jobs)

    def on_multirun_end(self, config: DictConfig, **_: object) -> None:
        if self.has_summaries:
            # There is nothing to gather if the directory's name depends on the job.
            with suppress(InputError):
                results = load_command("gather")({"out": config.get("out") or config.hydra.sweep.dir})
                console.print_line(*results.notes)

    def _validate_jobs(self, config: DictConfig, jobs: list[dict[str, Any]]) -> None:
        command, outputs = self.command, [keys.get("out") or config.hydra.sweep.dir for keys in jobs]
        settings = [
            validate_settings(command.schema, keys | {"out": out}) for keys, out in zip(jobs, outputs, strict=True)
        ]
        require_effective_keys(command.name, settings, get_override_keys(_get_task_overrides(config)))
        # Hydra would overwrite the multirun.yaml of earlier results before the first job could reject the directory.
        if command.name != "sweep" and _has_numbered_subdirectories(config):
            directories.require_no_results(directories.resolve_directory(outputs[0]) / "0", ())
        check_inputs(command.schema, jobs)


def _has_numbered_subdirectories(config: DictConfig) -> bool:
    return OmegaConf.to_container(config.hydra.sweep)["subdir"] == "${hydra.job.num}"  # type: ignore[index,call-overload]


def _get_task_overrides(config: DictConfig) -> list[str]:
    return list(map(str, OmegaConf.to_container(config.hydra.overrides.task) or ()))


def _compose_jobs(config: DictConfig, config_name: str) -> list[dict[str, Any]]:
    """Return the keys of each job, or no jobs for a sweeper plugin, which may choose them adaptively."""
    sweeper = config.hydra.sweeper
    if not sweeper._target_.endswith("BasicSweeper"):
        return []
    overrides = [f"{key}={value}" for key, value in (sweeper.params or {}).items()] + _get_task_overrides(config)
    parsed = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides(overrides)
    [jobs] = get_class(sweeper._target_).split_arguments(parsed, max_batch_size=None)  # type: ignore[attr-defined]
    return [resolve_keys(hydra.compose(config_name, job)) for job in jobs]
