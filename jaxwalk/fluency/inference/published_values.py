"""Comparison of simulated statistics with the values that Abbott, Austerweil & Griffiths (2012) report."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

PAPER_WALK_COUNT, PAPER_STEP_COUNT, PAPER_RHO = 1000, 1750, 0.05
HUMAN_MEAN_ITEMS = 36.8
# Maps (transition, rho > 0) to (mean items, R² against the mean IRT, R² of items on the deviation).
MODEL_STATISTICS = {
    ("uniform", False): (30.6, 0.67, 0.02),
    ("weighted", False): (21.0, 0.67, 0.01),
    ("uniform", True): (39.3, 0.52, 0.10),
    ("weighted", True): (29.1, 0.57, 0.01),
}
# The paper reports only these bounds on the t statistics of the four models.
MIN_T_FIRST, MAX_T_SECOND = 44, -49


class PublishedValue(NamedTuple):
    """A value as printed, and the interval of exact values that it represents."""

    text: str
    low: float
    high: float

    @classmethod
    def from_rounded(cls, value: float, decimals: int) -> "PublishedValue":
        half_unit = 0.5 / 10**decimals
        return cls(f"{value:.{decimals}f}", value - half_unit, value + half_unit)

    def format_interval_overlap(self, low: float, high: float) -> str:
        """Return "yes" if the interval overlaps [`low`, `high`], and otherwise "no"."""
        return "yes" if self.low <= high and low <= self.high else "no"


def _get_published_values(transition: str, has_jumps: bool) -> dict[str, PublishedValue]:
    mean_items, r2_mean_irt, r2_deviation = MODEL_STATISTICS[transition, has_jumps]
    # The paper's text regresses on the item at a switch, and a caption on the item before it, so both are compared.
    return {
        "mean_items": PublishedValue.from_rounded(mean_items, 1),
        **dict.fromkeys(["r2_preswitch", "r2_switch"], PublishedValue.from_rounded(r2_mean_irt, 2)),
        **dict.fromkeys(["r2_deviation", "r2_switch_deviation"], PublishedValue.from_rounded(r2_deviation, 2)),
        "t_first": PublishedValue(f"> {MIN_T_FIRST}", MIN_T_FIRST, np.inf),
        "t_second": PublishedValue(f"< {MAX_T_SECOND}", -np.inf, MAX_T_SECOND),
    }


def compare_model(summary: pd.Series, replications: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a model's rows of published.csv, from its summary row `summary`.

    A published value agrees if, allowing for rounding, it is in the central 95% of `replications`, which has a row
    for each replication of the paper's experiment.
    """
    # A t statistic is proportional to the square root of the sample size, and a standard error to its inverse.
    sample_size_scale = np.sqrt(PAPER_WALK_COUNT / summary["walks"])
    rows = []
    for name, published in _get_published_values(summary["transition"], summary["rho"] > 0).items():
        low, high = replications[name].quantile([0.025, 0.975])
        rows.append(
            {
                **summary[["transition", "jump", "rho"]],
                "statistic": name,
                "published": published.text,
                "ours": summary[name] * (sample_size_scale if name.startswith("t_") else 1),
                "se": summary["se_items"] if name == "mean_items" else replications[name].std() * sample_size_scale,
                "range_low": low,
                "range_high": high,
                "agrees": published.format_interval_overlap(low, high),
            }
        )
    return rows


def compare_people(summary: pd.Series) -> dict[str, Any]:
    """Return the people's row of published.csv. They are the paper's own sample, so there is no sampling error."""
    published = PublishedValue.from_rounded(HUMAN_MEAN_ITEMS, 1)
    return {
        "transition": "people",
        "jump": "",
        "statistic": "mean_items",
        "published": published.text,
        "ours": summary["mean_items"],
        "se": summary["se_items"],
        "agrees": published.format_interval_overlap(summary["mean_items"], summary["mean_items"]),
    }
