"""Finding a command and its config groups, without importing the numerical libraries."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from jaxwalk.settings import ModelName

if TYPE_CHECKING:
    from jaxwalk.commands.support.command import Command

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# A wheel has conf/ inside the package, and a checkout has it beside the package.
CONFIG_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "conf").is_dir() else _PACKAGE_DIRECTORY.parent
) / "conf"


def load_command(name: str) -> Command:
    """Import the command's module with all imports lazy, so that help and validation do not import JAX."""
    previous_mode, previous_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, *_: str(importer).startswith("jaxwalk."))
    sys.set_lazy_imports("all")
    try:
        return import_module(f"jaxwalk.commands.{name}").COMMAND
    finally:
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)


def get_config_groups(command: Command) -> dict[str, list[str]]:
    """Return the built-in config groups that apply to `command`, each with its options."""
    keys, groups = command.schema.model_fields, {}
    if "data" in keys:
        groups["data"] = [path.stem for path in _list_configs("data")]
    if "transition" in keys and "rho" in keys:
        groups["model"] = sorted({*(path.stem for path in _list_configs("model")), *get_args(ModelName)})
    # An experiment's header comment shows the commands that it is for.
    usage = f"jaxwalk {command.name} +experiment="
    if experiments := [path.stem for path in _list_configs("experiment") if usage in path.read_text("utf-8")]:
        groups["+experiment"] = experiments
    return groups


def _list_configs(group: str) -> list[Path]:
    return sorted((CONFIG_DIRECTORY / group).glob("*.yaml"))
