import functools
import itertools

import numpy as np
import pandas as pd
import pytest

from jaxwalk.fluency.analysis.hit_times import PERCENTILES, Binning, HitBins
from jaxwalk.markov.engine.compilation import get_jitted


@pytest.mark.parametrize("is_gpu", [False, True])
@pytest.mark.parametrize(
    ("horizons", "tolerance"),
    [([50, 300], 0), ([50, 9000], 0.0015), ([5000, 10**6], 0.0015)],
    ids=["unit bins", "lookup table", "binary search"],
)
def test_hit_time_columns_match_numpy(horizons, tolerance, is_gpu):
    rng, bins, walk_count = np.random.default_rng(0), HitBins(3, horizons), 9000
    # Target 2 has no hits.
    target_indices = rng.integers(2, size=walk_count)
    times, mask = np.geomspace(1, horizons[-1], walk_count).astype(int), rng.random(walk_count) < 0.9
    add_hits = get_jitted(functools.partial(Binning.add_hits, is_gpu=is_gpu), "cpu", is_small_job=True)
    histogram = np.asarray(add_hits(bins.build_binning(), bins.create_histogram(), mask, target_indices, times))
    table = pd.DataFrame(bins.compute_columns(histogram, walk_count))
    for row, (horizon, target_index) in enumerate(itertools.product(horizons, range(3))):
        hit_times = times[mask & (target_indices == target_index) & (times <= horizon)]
        assert table.loc[row, "hit_probability"] == len(hit_times) / walk_count
        if not len(hit_times):
            assert table.filter(like="if_hit").loc[row].isna().all()
            continue
        assert table.loc[row, "mean_time_if_hit"] == pytest.approx(hit_times.mean())
        expected_quantiles = np.percentile(hit_times, PERCENTILES, method="inverted_cdf")
        np.testing.assert_allclose(table.filter(regex="^q").loc[row], expected_quantiles, rtol=tolerance)
