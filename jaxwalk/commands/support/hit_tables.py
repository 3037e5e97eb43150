"""The hitting-time tables and notes that `run`, `sweep` and `merge` display."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from jaxwalk.commands.support.model_settings import CONDITION_COLUMNS
from jaxwalk.io.store.results import Results

PROBABILITY_COLUMNS = ["hit_probability", "se_hit_probability", "exact_hit_probability"]
HIT_TIME_CAPTION = "Times are in steps, conditional on hitting the target."


def select_display_tables(results: Results) -> list[pd.DataFrame] | None:
    """Return the hit table for the terminal, or None to print the list statistics if there is a category scheme."""
    return None if results.record.get("has_scheme", True) else [build_hit_table(results)]


def build_hit_table(results: Results, with_all_quantiles: bool = False) -> pd.DataFrame:
    """Return hit probabilities and times in the order of `rank_targets`, with the condition columns that vary."""
    key_columns = list(results.summary.filter([*CONDITION_COLUMNS, "steps"]))
    table = results.targets.merge(results.summary.filter([*key_columns, "cut_off"]), on=key_columns)
    varying_columns = [name for name in key_columns if table[name].nunique() > 1]
    quantile_columns = list(table.filter(regex=r"^q\d\d_")) if with_all_quantiles else ["q50_time_if_hit"]
    columns = ["target", *varying_columns, *PROBABILITY_COLUMNS, "mean_time_if_hit", *quantile_columns]
    if varying_columns:
        columns.append("cut_off")
    table = table.set_index("target").loc[rank_targets(table)].reset_index()
    return table.filter(columns).dropna(axis=1, how="all")


def get_probability_column(targets: pd.DataFrame) -> str:
    """Return the column of the simulated hit probability, or of the exact one if nothing was simulated."""
    return "hit_probability" if "hit_probability" in targets else "exact_hit_probability"


def rank_targets(targets: pd.DataFrame) -> list[str]:
    """Return the target names by decreasing mean hit probability. A target that is only hit at step 0 is last."""
    groups = targets.groupby("target", sort=False)
    probabilities = groups[get_probability_column(targets)].mean()
    if "mean_time_if_hit" in targets:
        probabilities = probabilities.mask(groups["mean_time_if_hit"].max() == 0, -1)
    return probabilities.sort_values(ascending=False, kind="stable").index.tolist()


def describe_cut_off(summary: pd.DataFrame, record: Mapping[str, Any]) -> list[str]:
    """Return a note on the fraction of walks that `steps` truncated.

    Fluency lists are truncated at `steps` by design, so they get a note only if `avoid` or `max_items` is set.
    """
    can_end_early = any(record["config"].get(name) is not None for name in ("avoid", "max_items"))
    if "cut_off" not in summary or (record["has_scheme"] and not can_end_early):
        return []
    fractions = summary["cut_off"].dropna()
    if fractions.empty:
        return []
    if not fractions.max():
        return ["No walk was cut off by steps."]
    low, high = (f"{100 * fraction:.4g}%" for fraction in (fractions.min(), fractions.max()))
    percentage = high if low == high else f"{low} to {high}"
    return [f"{percentage} of the walks were cut off by steps, with targets left to hit. Later hits are not counted."]
