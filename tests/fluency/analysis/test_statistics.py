import functools

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxwalk.fluency.analysis.moments import Moments
from jaxwalk.fluency.analysis.patches import POSITIONS
from jaxwalk.fluency.analysis.statistics import compute_feature_moments, compute_statistics
from jaxwalk.markov.engine.compilation import get_jitted


@pytest.fixture(scope="module")
def measures():
    """500 lists. The first 40 have no switch, and the last 100 have no item at +2."""
    rng = np.random.default_rng(0)
    mean_irt = 1e6 + rng.random(500)
    table = pd.DataFrame(
        {"items": rng.integers(5, 40, 500) * 1.0, "mean_irt": mean_irt, "switches": 1.0, "cluster_size": 2.0}
    )
    for name in POSITIONS:
        table[f"irt_{name}"] = mean_irt + rng.normal(0.1, 1, 500)
    table.loc[:39, [f"irt_{name}" for name in POSITIONS]] = np.nan
    table.loc[400:, "irt_p2"] = np.nan
    return table


@pytest.mark.parametrize("use_jit", [False, True])
def test_statistics_of_merged_moments_match_scipy(measures, use_jit):
    compute_moments, merge_moments = (
        get_jitted(function, "cpu") if use_jit else function
        for function in (compute_feature_moments, Moments.merge_with)
    )
    batches = measures[:30], measures[30:265], measures[265:]
    batch_moments = [compute_moments(batch.to_numpy().T[:, None]) for batch in batches]
    actual = compute_statistics(jax.device_get(functools.reduce(merge_moments, batch_moments)))

    with_switch, with_second_item = measures[40:], measures[40:400]
    t_test = stats.ttest_rel(with_second_item["irt_p2"], with_second_item["mean_irt"])
    regression = stats.linregress(abs(with_switch["irt_m1"] - with_switch["mean_irt"]), with_switch["items"])
    expected = {
        "se_items": measures["items"].sem(),
        "irt_ratio_p2": (with_second_item["irt_p2"] / with_second_item["mean_irt"]).mean(),
        "t_second": t_test.statistic,
        "p_second": t_test.pvalue,
        "df_second": t_test.df,
        "r2_deviation": regression.rvalue**2,
        "slope_deviation": regression.slope,
        "p_deviation": regression.pvalue,
        "intercept_deviation": regression.intercept,
        "f_deviation": (regression.slope / regression.stderr) ** 2,
        "r2_switch": stats.linregress(with_switch["mean_irt"], with_switch["irt_p1"]).rvalue ** 2,
    }
    assert {name: actual[name][0] for name in expected} == pytest.approx(expected, rel=1e-7)
