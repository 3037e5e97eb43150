import math

import jax
import numpy as np
import pytest

from jaxwalk.fluency.analysis.moments import Moments
from jaxwalk.markov.engine.compilation import get_jitted


def test_sequential_merge_is_accurate_over_a_billion_observations():
    batch_size, batch_count = 4096, 250_000
    batch_means = 1e6 + np.random.default_rng(0).normal(0, 1 / 64, batch_count)

    def add_batch(moments, batch_mean):
        ones = jax.numpy.ones((1, 1))
        return moments.merge_with(Moments(batch_size * ones, batch_mean * ones, batch_size * ones[None])), None

    def merge_batches(batch_means):
        return jax.lax.scan(add_batch, Moments.create_empty(1, 1), batch_means)[0]

    moments = jax.device_get(get_jitted(merge_batches, "cpu")(batch_means))
    assert moments.counts[0, 0] == batch_size * batch_count
    assert moments.get_mean(0)[0] == pytest.approx(math.fsum(batch_means) / batch_count, rel=1e-13)
    expected_sum_of_squares = batch_size * batch_count * (1 + batch_means.var())
    assert moments.get_sum_of_squares(0)[0] == pytest.approx(expected_sum_of_squares, rel=1e-10)
