"""The declaration of a model's parameter."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A real-valued parameter of a model: a key of `run`, `sweep` and `log_likelihood`, which `fit` estimates.

    Parameters
    ----------
    name : str
        The config key, and the column name in the results.
    default : float
        The value that is used if the key is not given.
    low, high : float
        The inclusive bounds of the key, and of the estimate.
    description : str
        The key's help text.
    """

    name: str
    default: float
    low: float
    high: float
    description: str

    def __post_init__(self) -> None:
        if not (self.low <= self.default <= self.high and 0 < self.high - self.low < float("inf")):
            raise ValueError(f"{self} must have finite bounds, with low < high and low <= default <= high")

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.low), float(self.high)
