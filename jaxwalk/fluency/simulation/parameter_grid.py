"""Expanding models over a grid of parameter values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

from jaxwalk.fluency.models import Model

# Validating a sweep's keys imports this module, and must not load NumPy.
if TYPE_CHECKING:
    from jaxwalk.markov.walk import Walk

# The values of each parameter, by name. None selects the model's default.
type ParameterGrid = Mapping[str, Sequence[float | None]]


def expand_grid(base_models: Iterable[Model], grid: ParameterGrid) -> list[Model]:
    """Return each model at each combination of the values of its own parameters, without duplicate conditions."""
    models_by_condition = {}
    for base_model in base_models:
        names = list(base_model.get_defaults())
        for values in product(*(grid.get(name, [None]) for name in names)):
            overrides = {name: value for name, value in zip(names, values, strict=True) if value is not None}
            model = base_model.with_values(**overrides)
            models_by_condition[tuple(model.condition.values())] = model
    return list(models_by_condition.values())


def count_conditions(model_classes: Iterable[type[Model]], jump_count: int, grid: ParameterGrid) -> int:
    """Return the number of conditions in a grid, including duplicates, without building the models."""
    return sum(
        math.prod(len(grid[name]) for name in cls.get_defaults()) * (jump_count if cls.is_network_walk else 1)
        for cls in model_classes
    )


def select_max_rho_walk(models: Iterable[Model]) -> "Walk | None":
    """Return the walk with the largest rho, whose jumps reach the most states, or None if there are only cue models."""
    return max((model.walk for model in models if model.is_network_walk), key=lambda walk: walk.rho, default=None)
