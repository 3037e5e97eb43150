"""The statistics of a sample of lists, computed from the moments of per-list features."""

import numpy as np
import pandas as pd
from scipy import special

from jaxwalk.arrays import AnyArray
from jaxwalk.fluency.analysis.moments import Moments
from jaxwalk.fluency.analysis.patches import MEASURES, POSITIONS, Measures

# The measures, and then each position's IRT relative to the list's mean IRT: as a ratio, a difference (excess),
# and an absolute difference (deviation).
FEATURE_NAMES = (*MEASURES, *(f"{kind}_{name}" for kind in ("ratio", "excess", "deviation") for name in POSITIONS))
# The moments of a group's features are taken over the same lists. The group names are keys in checkpoints.
GROUPS = {
    "all": ("items",),
    "timed": ("mean_irt",),
    "listed": ("switches", "cluster_size"),
    "switched": (
        *("ratio_p1", "ratio_m1", "excess_p1"),
        *("mean_irt", "irt_m1", "irt_p1", "items", "deviation_m1", "deviation_p1"),
    ),
    "m2": ("ratio_m2",),
    "p2": ("ratio_p2", "excess_p2"),
    "p3": ("ratio_p3",),
    # With `first_patch`, a list without a switch also has these features.
    "p1": ("ratio_p1", "excess_p1"),
}
# A list belongs to a group if this feature of it is finite.
MASK_FEATURES = {group: names[0] for group, names in GROUPS.items()} | {"switched": "ratio_m1"}

# The next three tables map the suffix of a column in summary.csv to its features. A regression's are (x, y).
MEANS = {"items": "items", "irt": "mean_irt", "switches": "switches", "cluster_size": "cluster_size"}
T_TESTS = {"first": "excess_p1", "second": "excess_p2"}
REGRESSIONS = {
    "preswitch": ("mean_irt", "irt_m1"),
    "deviation": ("deviation_m1", "items"),
    "switch": ("mean_irt", "irt_p1"),
    "switch_deviation": ("deviation_p1", "items"),
}

# The (group, name) of each index on the feature axis of `Moments`.
FEATURES = [(group, name) for group, names in GROUPS.items() for name in names]


def get_available_features(has_patches: bool) -> list[tuple[str, str]]:
    return FEATURES if has_patches else FEATURES[:2]


def compute_features(measures: Measures) -> Measures:
    """Return `measures` and the features derived from them, keyed by FEATURE_NAMES."""
    return dict(zip(FEATURE_NAMES, _append_derived_features(np.stack(list(measures.values()))), strict=False))


def _append_derived_features(measures: AnyArray) -> AnyArray:
    """Extend the first axis of `measures` from MEASURES to FEATURE_NAMES, unless there are no patch measures."""
    if len(measures) < len(MEASURES):
        return measures
    xp, mean_irt, irts = measures.__array_namespace__(), measures[1], measures[-len(POSITIONS) :]
    with np.errstate(invalid="ignore", divide="ignore"):
        return xp.concat([measures, irts / mean_irt, irts - mean_irt, abs(irts - mean_irt)])


def _select_features(measures: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Map [measures, samples, lists] to the values of FEATURES and their mask, both [samples, features, lists]."""
    xp, values = measures.__array_namespace__(), _append_derived_features(measures).swapaxes(0, 1)
    available = get_available_features(has_patches=len(measures) == len(MEASURES))
    value_indices = np.array([FEATURE_NAMES.index(name) for _, name in available])
    mask_indices = np.array([FEATURE_NAMES.index(MASK_FEATURES[group]) for group, _ in available])
    return values[:, value_indices], xp.isfinite(values[:, mask_indices])


def compute_feature_moments(measures: AnyArray) -> Moments:
    """Return the moments of FEATURES, from [measures, samples, lists]."""
    return Moments.from_values(*_select_features(measures))


def compute_person_means(measures: np.ndarray, person_indices: np.ndarray) -> np.ndarray:
    """Return [FEATURES, people]: each person's mean over the lists that have the feature, or NaN if none has."""
    [values], [mask] = _select_features(measures[:, None])
    return pd.DataFrame(np.where(mask, values, np.nan).T).groupby(person_indices).mean().to_numpy().T


def compute_person_statistics(measures: np.ndarray, person_indices: np.ndarray) -> dict[str, np.ndarray]:
    """Return the columns of `compute_statistics`, with the person as the unit of errors, tests and regressions.

    `measures` is [measures, lists], and `person_indices` is [lists]. Means and IRT ratios remain averages over lists.
    """
    by_list = compute_statistics(compute_feature_moments(measures[:, None]))
    person_means = compute_person_means(measures, person_indices)[None]
    by_person = compute_statistics(Moments.from_values(person_means, np.isfinite(person_means)))
    return by_person | {name: values for name, values in by_list.items() if name.startswith(("mean_", "irt_ratio_"))}


def compute_statistics(moments: Moments) -> dict[str, np.ndarray]:
    """Return the columns of summary.csv, each [samples], with NaN for an undefined statistic."""
    missing_count = len(FEATURES) - moments.counts.shape[1]
    moments = Moments(*(np.pad(array, [(0, 0)] + [(0, missing_count)] * (array.ndim - 1)) for array in moments))
    # A name that is in several groups resolves to the group with the most lists.
    indices = {name: index for index, (_, name) in enumerate(FEATURES)} | {"items": 0, "mean_irt": 1}

    columns: dict[str, np.ndarray] = {}
    for name, feature in MEANS.items():
        columns[f"mean_{name}"] = moments.get_mean(indices[feature])
        columns[f"se_{name}"] = moments.compute_standard_error(indices[feature])
    for name in POSITIONS:
        columns[f"irt_ratio_{name}"] = moments.get_mean(indices[f"ratio_{name}"])
        columns[f"se_irt_ratio_{name}"] = moments.compute_standard_error(indices[f"ratio_{name}"])
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, feature in T_TESTS.items():
            columns |= {f"{key}_{name}": value for key, value in _run_t_test(moments, indices[feature]).items()}
        for name, pair in REGRESSIONS.items():
            x_index, y_index = (FEATURES.index(("switched", feature)) for feature in pair)
            columns |= {f"{key}_{name}": value for key, value in _fit_regression(moments, x_index, y_index).items()}
    return {name: np.where(np.isfinite(values), values, np.nan) for name, values in columns.items()}


def _run_t_test(moments: Moments, feature_index: int) -> dict[str, np.ndarray]:
    """Return a two-sided one-sample t test against 0, which is a paired test if the feature is a difference."""
    counts, standard_error = moments.counts[:, feature_index], moments.compute_standard_error(feature_index)
    t = moments.get_mean(feature_index) / np.where(standard_error > 0, standard_error, np.nan)
    df = np.where(counts > 1, counts - 1, np.nan)
    return {"t": t, "df": df, "p": 2 * special.stdtr(df, -abs(t)), "d": t / np.sqrt(counts)}


def _fit_regression(moments: Moments, x_index: int, y_index: int) -> dict[str, np.ndarray]:
    """Return the ordinary least-squares regression of one feature on another, with its F test."""
    df = np.where(moments.counts[:, x_index] > 2, moments.counts[:, x_index] - 2, np.nan)
    sums_of_squares = map(moments.get_sum_of_squares, (x_index, y_index))
    scatter_xx, scatter_yy = (np.where((total > 0) & (df > 0), total, np.nan) for total in sums_of_squares)
    scatter_xy = moments.scatter[:, x_index, y_index]
    slope = scatter_xy / scatter_xx
    r2 = np.minimum(slope * scatter_xy / scatter_yy, 1)
    f = df * r2 / (1 - r2)
    intercept = moments.get_mean(y_index) - slope * moments.get_mean(x_index)
    return {"r2": r2, "slope": slope, "intercept": intercept, "f": f, "df": df, "p": special.fdtrc(1, df, f)}


def describe_missing_statistics(summary: pd.DataFrame, has_scheme: bool) -> list[str]:
    """Return notes on why `summary` has missing values."""
    notes, timed_rows = [], summary[summary["mean_irt"].notna()]
    if not has_scheme:
        notes.append("There is no category scheme (data.scheme), so the patch statistics in summary.csv are empty.")
    elif timed_rows["irt_ratio_p1"].isna().any():
        notes.append("In rows where no list has a switch, the IRT ratios, t tests and regressions are empty.")
    elif timed_rows.filter(regex="^(se|irt|t|r2)_").isna().any(axis=None):
        notes.append("Empty cells are statistics that are undefined: too few lists or people, or zero variance.")
    if has_scheme and (summary["mean_items"] == 0).any():
        notes.append("In rows where mean_items is 0, the other statistics are empty.")
    return notes
