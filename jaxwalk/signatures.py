"""Showing the keywords behind a function's `**kwargs` to `help` and `inspect.signature`."""

import inspect
from collections.abc import Callable, Iterable


def replace_var_keyword(function: Callable, keywords: Iterable[inspect.Parameter]) -> None:
    """Replace `**kwargs` in the signature of `function` with those of `keywords` that it does not already have."""
    signature = inspect.signature(function)
    explicit = {name: one for name, one in signature.parameters.items() if one.kind is not one.VAR_KEYWORD}
    added = [keyword for keyword in keywords if keyword.name not in explicit]
    vars(function)["__signature__"] = signature.replace(parameters=[*explicit.values(), *added])


def expand_kwargs_signature[Function: Callable](*receivers: type) -> Callable[[Function], Function]:
    """Return a decorator for a function that forwards `**kwargs` to the constructors of `receivers`."""

    def decorate(function: Function) -> Function:
        parameters = (one for receiver in receivers for one in inspect.signature(receiver).parameters.values())
        replace_var_keyword(function, (one for one in parameters if one.kind is one.KEYWORD_ONLY))
        return function

    return decorate
