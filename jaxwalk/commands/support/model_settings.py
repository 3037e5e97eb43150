"""Settings classes generated from the parameters that the models declare."""

import inspect
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, create_model

from jaxwalk.errors import InputError
from jaxwalk.fluency.models import get_model_classes, get_parameters
from jaxwalk.fluency.models.parameters import Parameter
from jaxwalk.keys import Number, OneOrMany, Settings, key

PARAMETER_NAMES = tuple(get_parameters())
# The columns that identify a model in a result table.
CONDITION_COLUMNS = ("transition", "jump", "rho", *PARAMETER_NAMES)
# Names that a parameter would shadow although they are not keys of every command, with what each one is.
RESERVED_NAMES = {
    **dict.fromkeys(("rho", "lapse"), "a parameter of every walk model"),
    **dict.fromkeys(("model", "experiment", "hydra", "defaults"), "a part of the Hydra config"),
    "progress": "an argument of the Python functions",
    **dict.fromkeys(("network", "run", "target", "hits", "items", "outcome", "cut_off"), "a column of the results"),
    **dict.fromkeys(
        (
            "group",
            "lists",
            "parameters",
            "log_likelihood",
            "bic",
            "delta_bic",
            "boundary",
            "impossible_items",
            "statistic",
        ),
        "a column of the results of fit",
    ),
}


def _create_collision_error(name: str, existing_use: str) -> InputError:
    model_names = [model_name for model_name, cls in get_model_classes().items() if name in _get_names(cls.parameters)]
    return InputError(
        f"the model {model_names[0]!r} declares the parameter {name!r}, which is already {existing_use}; "
        "rename the parameter"
    )


def _get_names(parameters: Iterable[Parameter]) -> list[str]:
    return [parameter.name for parameter in parameters]


class _ParameterSettingsBase(Settings):
    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """Reject a command that declares a key with a parameter's name, because one would override the other."""
        super().__pydantic_init_subclass__(**keywords)
        for group in cls.__mro__:
            if issubclass(group, Settings) and group.__module__ != __name__:
                for name in inspect.get_annotations(group).keys() & PARAMETER_NAMES:
                    raise _create_collision_error(name, "a key of a command")


def _create_settings(class_name: str, parameters: Iterable[Parameter], is_grid: bool = False) -> type[Settings]:
    """Return a settings class with a key for each parameter. The value None selects the model's default."""
    fields: dict[str, Any] = {}
    for parameter in parameters:
        if parameter.name in RESERVED_NAMES or hasattr(Settings, parameter.name):
            raise _create_collision_error(parameter.name, RESERVED_NAMES.get(parameter.name, "reserved by pydantic"))
        value_type: Any = Annotated[Number, Field(ge=parameter.low, le=parameter.high)] | None
        description = f"{parameter.description}: {parameter.default:g} by default"
        field = key([None] if is_grid else None, description)
        fields[parameter.name] = (OneOrMany[value_type] if is_grid else value_type), field
    settings = create_model(class_name, __base__=_ParameterSettingsBase, __module__=__name__, **fields)
    settings.TOPIC = "Model parameters"
    return settings


def _get_walk_parameters() -> list[Parameter]:
    return [parameter for cls in get_model_classes().values() if cls.is_network_walk for parameter in cls.parameters]


if TYPE_CHECKING:
    # A type checker cannot see generated fields, so these stubs list the built-in models' parameters.

    class ParameterSettings(Settings):
        beta_frequency: float | None = None
        beta_similarity: float | None = None
        give_up: float | None = None

    class ParameterGridSettings(Settings):
        beta_frequency: OneOrMany[float | None] = key([None], "")
        beta_similarity: OneOrMany[float | None] = key([None], "")
        give_up: OneOrMany[float | None] = key([None], "")

    class WalkParameterSettings(Settings): ...

else:
    ParameterSettings = _create_settings("ParameterSettings", get_parameters().values())
    ParameterGridSettings = _create_settings("ParameterGridSettings", get_parameters().values(), is_grid=True)
    WalkParameterSettings = _create_settings("WalkParameterSettings", _get_walk_parameters())
