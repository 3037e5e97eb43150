"""The mapping between a command's settings and its Hydra config: defaults in, and keys and errors out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

import yaml
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from jaxwalk.cli.registry import CONFIG_DIRECTORY, get_config_groups, load_command
from jaxwalk.errors import InputError, build_unknown_key_error
from jaxwalk.io.store import directories
from jaxwalk.keys import get_flat_fields
from jaxwalk.settings import ModelName, get_default_rho

DEFAULT_RHO = "${default_rho:}"
# These keys hold state labels, which YAML may have parsed as integers.
LABEL_KEYS = ("cue", "starts", "targets", "sets", "avoid", "until")
LABEL_TO_NUMBER_KEYS = ("reward", "start_distribution", "jump_to")

OmegaConf.register_new_resolver(
    "default_rho",
    lambda *, _root_: get_default_rho(_root_.data if isinstance(_root_.data, str) else _root_.data.name),
    replace=True,
)
OmegaConf.register_new_resolver(
    "out_or", lambda out, default: str(directories.resolve_directory(out or default)), replace=True
)
OmegaConf.register_new_resolver("default_unless", lambda value, *others: None if any(others) else value, replace=True)


def register_configs(command_name: str) -> None:
    """Store the default of every key, and a config for each command or model that has no file in conf/."""
    command, store, defaults = load_command(command_name), ConfigStore.instance(), OmegaConf.create()
    for key, (_, field) in get_flat_fields(command.schema).items():
        OmegaConf.update(defaults, key, DEFAULT_RHO if key == "rho" and field.default is None else field.default)
    defaults.hydra = {
        "job": {"name": command_name},
        "sweep": {
            "dir": f"${{out_or:${{oc.select:out,null}},'{directories.generate_output_path('multirun').as_posix()}'}}"
        },
        "callbacks": {"jaxwalk": {"_target_": "jaxwalk.cli.multirun.MultirunCallback", "command_name": command_name}},
    }
    store.store("keys", defaults)
    if not (CONFIG_DIRECTORY / f"{command_name}.yaml").exists():
        options = {"data": "embedded", "model": None}
        groups = [{group: option} for group, option in options.items() if group in get_config_groups(command)]
        store.store(command_name, {"defaults": ["jaxwalk", "_self_", *groups]})
    for model in get_args(ModelName):
        if not (CONFIG_DIRECTORY / "model" / f"{model}.yaml").exists():
            store.store(model, {"transition": model, "rho": 0.0}, group="model", package="_global_")


def resolve_keys(config: DictConfig) -> dict[str, Any]:
    """Return the composed config as the keys of a command, with its interpolations resolved."""
    keys = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    assert isinstance(keys, dict)
    unresolved = OmegaConf.to_container(config)
    if isinstance(unresolved, dict) and unresolved.get("rho") == DEFAULT_RHO:
        keys["rho"] = None  # unset, so that a resumed sweep can keep the default that it started with
    for group in ("experiment", "model"):
        if group in keys:
            raise InputError(
                f"a file in {group}/ must begin with the line `# @package _global_`"
                + (", and a config chooses one in its defaults, as `override /model: NAME`" if group == "model" else "")
            )
    for section in (section for section in (keys, keys.get("data")) if isinstance(section, dict)):
        for key in section.keys() & {*LABEL_KEYS, *LABEL_TO_NUMBER_KEYS}:
            section[key] = _convert_labels_to_strings(section[key], has_numeric_values=key in LABEL_TO_NUMBER_KEYS)
    return {str(key): value for key, value in keys.items()}


def _convert_labels_to_strings(value: object, has_numeric_values: bool = False) -> object:
    if isinstance(value, dict):
        return {
            str(key): item if has_numeric_values else _convert_labels_to_strings(item) for key, item in value.items()
        }
    if isinstance(value, list) and not has_numeric_values:
        return list(map(_convert_labels_to_strings, value))
    return str(value) if type(value) is int else value


@contextmanager
def translate_hydra_errors(command_name: str) -> Iterator[None]:
    """Raise an error in composing the config as an `InputError` of one line."""
    try:
        yield
    except yaml.YAMLError as error:
        raise InputError(f"a config is not valid YAML: {' '.join(str(error).split())}") from None
    except (HydraException, OmegaConfBaseException) as error:
        raise _build_input_error(command_name, error) from None


def _build_input_error(command_name: str, error: Exception) -> InputError:
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return InputError(f"{group} must be one of {', '.join(error.options)}, not {option!r}")
    if isinstance(cause := error.__cause__, ConfigAttributeError | ConfigKeyError) and cause.full_key:
        command = load_command(command_name)
        valid_keys = [*get_flat_fields(command.schema), *get_config_groups(command)]
        if cause.full_key in {*valid_keys, *command.schema.model_fields}:
            return InputError(f"the config must begin with `defaults: [{command_name}, _self_]`")
        return build_unknown_key_error(cause.full_key, valid_keys)
    first_paragraph = str(error).partition("\n\n")[0]
    return InputError(" ".join(first_paragraph.splitlines()[:2]))
