"""Declaring a key once, as a pydantic field that provides its validation, its help text and its Python signature.

This module imports no numerical library, so that --help and validation errors are fast.
"""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, Union, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from jaxwalk.errors import MAX_WALKS, InputError, build_unknown_key_error, to_python_scalar
from jaxwalk.signatures import replace_var_keyword

# Marks a key whose value on the command line is a raw string, which Hydra must not parse as a number or an expression.
RAW_STRING = "raw string"

# The first section of a NumPy-style docstring that follows Parameters, or else the end.
AFTER_PARAMETERS = re.compile(r"\n\n(?!Parameters)[A-Z][\w ]+\n-{3,}\n|\Z")


class Settings(BaseModel):
    """A group of keys. Help shows those in LEADING first, and the others under the TOPIC of their class."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    LEADING: ClassVar[tuple[str, ...]] = ()
    TOPIC: ClassVar[str] = "Other keys"


def key(default: object, description: str) -> Any:
    """Declare a key: a field of a `Settings` class, with its default value and its line of help."""
    return Field(default, description=description, validate_default=True)


def _reject_bool(value: object) -> object:
    if isinstance(value := to_python_scalar(value), bool):
        raise ValueError("should be a number")
    return value


def _convert_prng_key(value: object) -> object:
    """Only an array can be a `jax.random` key, so an integer does not import JAX."""
    return import_module("jaxwalk.markov.seeds").validate_seed(value) if hasattr(value, "shape") else value


def to_list(value: object) -> list[object]:
    value = to_python_scalar(value)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | os.PathLike) else [value]


def _remove_duplicates(values: list[object]) -> list[object]:
    if not values:
        raise ValueError("should have at least one value")
    return list(dict.fromkeys(values))


if TYPE_CHECKING:

    class Converted[Input, Validated]:
        """For a type checker, a key that accepts `Input` and is validated to `Validated`."""

        def __get__(self, settings: object, owner: object) -> Validated: ...
        def __set__(self, settings: object, value: Input) -> None: ...

    class OneOrMany[Item](Converted[Item | Iterable[Item], list[Item]]): ...

else:

    class Converted:
        def __class_getitem__(cls, types: tuple[object, object]) -> object:
            return types[1]

    class OneOrMany:
        """A key that accepts one value or several, and is validated to a list."""

        def __class_getitem__(cls, item: object) -> object:
            return Annotated[list[item], BeforeValidator(to_list), AfterValidator(_remove_duplicates)]


Integer = Annotated[int, BeforeValidator(_reject_bool)]
Count = Annotated[Integer, Field(ge=1, le=MAX_WALKS)]
Seed = Annotated[Integer, Field(ge=0, le=2**64 - 1), BeforeValidator(_convert_prng_key)]
# Rounding removes the floating-point error of a range's values, such as 0.30000000000000004.
Number = Annotated[float, BeforeValidator(_reject_bool), AfterValidator(lambda value: float(f"{value:.14g}"))]
Probability = Annotated[Number, Field(ge=0, le=1)]
_Text = Annotated[str | None, BeforeValidator(lambda value: str(value) if type(value) is int else value), RAW_STRING]
# A path, or in Python a table, a matrix, a graph or a list, as the key allows.
Source = Annotated[Any, RAW_STRING]
if TYPE_CHECKING:
    Text = Converted[str | int | None, str | None]
    DirectoryPath = str | os.PathLike[str] | None
else:
    Text, DirectoryPath = _Text, Source


def get_flat_fields(schema: type[Settings], prefix: str = "") -> dict[str, tuple[str, FieldInfo]]:
    """Return the topic and the pydantic field of each key, by dotted name, in the order of --help."""
    flat: dict[str, tuple[str, FieldInfo]] = {}
    nested: dict[str, tuple[str, FieldInfo]] = {}
    # A command's own keys come first, then those that it shares, and last the dotted ones.
    for group in (group for group in schema.__mro__ if issubclass(group, Settings)):
        for name, field in schema.model_fields.items():
            if name not in inspect.get_annotations(group):
                continue
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                nested |= get_flat_fields(field.annotation, f"{prefix}{name}.")
            else:
                flat.setdefault(prefix + name, (vars(group).get("TOPIC", Settings.TOPIC), field))
    topics = list(dict.fromkeys(topic for topic, _ in flat.values()))
    ordered = dict(sorted(flat.items(), key=lambda item: topics.index(item[1][0]))) | nested
    return {name: ("Most used", ordered.pop(name)[1]) for name in schema.LEADING} | ordered


def accepts_list(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is list


def validate_settings[Schema: Settings](schema: type[Schema], values: Mapping[str, object]) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as validation_error:
        error = validation_error.errors()[0]
    name = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        raise build_unknown_key_error(name, get_flat_fields(schema))
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    raise InputError(message if isinstance(error["input"], Mapping) else f"{name} {message}, not {error['input']!r}")


class FunctionWithKeys[First, **Keys, Result](Protocol):
    """A function of one positional argument, and of the keywords that a `Settings` class declares."""

    def __call__(self, first: First = ..., /, *_: Keys.args, **keys: Keys.kwargs) -> Result: ...


def expand_keys_signature[**Keys, Result](
    schema: Callable[Keys, Settings], **descriptions: str
) -> Callable[[Callable[..., Result]], FunctionWithKeys[Any, Keys, Result]]:
    """Return a decorator that expands `**keys` into the schema's keys, in the signature and the docstring.

    `descriptions` documents the function's other parameters.
    """

    def decorate(function: Any) -> Any:
        assert isinstance(schema, type) and issubclass(schema, Settings)
        names = dict.fromkeys(dotted.partition(".")[0] for dotted in get_flat_fields(schema))
        keys = {name: schema.model_fields[name] for name in names}
        replace_var_keyword(function, (_build_parameter(name, field) for name, field in keys.items()))
        key_descriptions = {name: field.description or "" for name, field in keys.items()}
        function.__doc__ = _add_parameter_docs(function, key_descriptions | descriptions)
        return function

    return decorate


def _add_parameter_docs(function: Callable, descriptions: Mapping[str, str]) -> str:
    """Return the docstring of `function`, with the `descriptions` that its Parameters section lacks."""
    docstring = inspect.getdoc(function) or ""
    end = next(AFTER_PARAMETERS.finditer(docstring)).start()
    lines = [docstring[:end]] if "\nParameters\n" in docstring else [docstring[:end], "", "Parameters", "----------"]
    for name, parameter in inspect.signature(function).parameters.items():
        if name in descriptions and not re.search(rf"^{name} :", docstring[:end], re.MULTILINE):
            type_name = inspect.formatannotation(parameter.annotation).strip("'")
            lines += [f"{name} : {type_name}, default {parameter.default!r}", f"    {descriptions[name]}"]
    return "\n".join(lines) + docstring[end:]


def _build_parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    default = inspect.Parameter.empty if field.is_required() else field.default
    kind = _get_input_type(field.annotation) if default is not None else Union[_get_input_type(field.annotation), None]  # noqa: UP007
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _get_input_type(annotation: object) -> Any:
    """Return the type that a caller may pass, without the validators."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _get_input_type(arguments[0])
    if origin is list:
        return Union[_get_input_type(arguments[0]), list[_get_input_type(arguments[0])]]  # type: ignore[misc]  # noqa: UP007
    if origin in (Union, UnionType):
        return Union[tuple(map(_get_input_type, arguments))]  # noqa: UP007
    return dict if isinstance(annotation, type) and issubclass(annotation, Settings) else annotation
