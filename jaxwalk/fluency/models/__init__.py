"""Models of memory search. Each declares its parameters, simulates lists and computes their likelihood."""

import pkgutil
from functools import cache
from importlib import import_module

from jaxwalk.errors import InputError
from jaxwalk.fluency.models.model import Model
from jaxwalk.fluency.models.parameters import Parameter


@cache
def get_model_classes() -> dict[str, type[Model]]:
    """Return the model classes by name. Importing a module of this package registers its classes."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return Model.by_name


def get_model_class(name: str) -> type[Model]:
    if name not in (classes := get_model_classes()):
        raise InputError(f"no class in fluency/models has name={name!r}; the models are {', '.join(classes)}")
    return classes[name]


def get_parameters() -> dict[str, Parameter]:
    """Return the parameters that the models declare, by name. Declarations with the same name must be equal."""
    parameters: dict[str, Parameter] = {}
    for model_class in get_model_classes().values():
        for parameter in model_class.parameters:
            if parameters.setdefault(parameter.name, parameter) != parameter:
                raise TypeError(
                    f"model {model_class.name!r} declares {parameter}, but another model declares "
                    f"{parameters[parameter.name]}; rename one, or make them equal"
                )
    return parameters
