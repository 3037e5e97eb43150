"""The text of --help."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from jaxwalk.cli.registry import get_config_groups, load_command
from jaxwalk.commands import NAMES
from jaxwalk.errors import MAX_WALKS
from jaxwalk.keys import accepts_list, get_flat_fields

FLAGS = """\
  -m                      run a job for each of several values, as in rho=0,0.05
  --cfg job               print the config and exit
  --config-dir DIRECTORY  add your own config groups, such as +experiment=mine
  --hydra-help            list Hydra's other flags"""


def format_overview() -> str:
    commands = "\n".join(f"  {name:<11}{load_command(name).schema.__doc__}" for name in NAMES)
    return (
        f"usage: jaxwalk [COMMAND] [key=value ...] [flags]\n\n{commands}\n\n{FLAGS}\n\n"
        "The default command is run. `jaxwalk COMMAND --help` lists a command's keys."
    )


def format_command_help(name: str) -> str:
    command = load_command(name)
    lines = [f"usage: jaxwalk {name} [key=value ...] [flags]", "", str(command.schema.__doc__), ""]
    lines += [f"  {group}={'|'.join(options)}" for group, options in get_config_groups(command).items()]
    for topic, keys in groupby(get_flat_fields(command.schema).items(), key=lambda item: item[1][0]):
        lines += ["", topic]
        for key, (_, field) in keys:
            default = json.dumps(field.default, separators=(",", ":")).replace('"', "")
            allowed = f" ({values})" if (values := _format_allowed_values(field)) else ""
            lines.append(f"  {f'{key}={default}':<33} {field.description or ''}{allowed}")
    return "\n".join([*lines, "", "Flags", FLAGS])


def _format_allowed_values(field: FieldInfo) -> str:
    """Return the field's choices or bounds, or an empty string if it accepts any text."""
    parts = list(_flatten_annotations(field.annotation, *field.metadata))
    choices = [str(choice) for part in parts if get_origin(part) is Literal for choice in get_args(part)]
    choices = [choice.lower() for choice in choices + (["true", "false"] if bool in parts else [])]
    bounds = {
        name: value for part in parts for name in ("ge", "gt", "le") if (value := getattr(part, name, None)) is not None
    }
    lower = f"above {bounds['gt']:g}" if "gt" in bounds else f"from {bounds['ge']:g}" if "ge" in bounds else ""
    upper = f"to {bounds['le']:,}" if bounds.get("le", MAX_WALKS) < MAX_WALKS else ""
    text = (" " if "|" in choices else " | ").join(choices) or f"{lower} {upper}".strip()
    return f"{text}; one or a [list]".lstrip("; ") if accepts_list(field) else text


def _flatten_annotations(*annotations: object) -> Iterator[object]:
    for annotation in annotations:
        yield annotation
        if isinstance(annotation, FieldInfo):
            yield from annotation.metadata
        elif get_origin(annotation) is not Literal:
            yield from _flatten_annotations(*get_args(annotation))
