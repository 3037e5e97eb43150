import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxwalk as jw
from jaxwalk.fluency.analysis.people import ParticipantData
from jaxwalk.fluency.inference.pagerank import build_pagerank_tables
from jaxwalk.fluency.models import get_model_class


def test_pagerank_fit_correlates_with_fraction_of_lists_containing_each_target(small_network_keys):
    data = jw.load_data(**small_network_keys)
    model = get_model_class("weighted")(data.chain, data.start, data.target_sets, data.frequency_or_in_degree)
    # The second list has a repeat, and a word that is not a target.
    items = pd.DataFrame({"row": [0, 0, 0, 1, 1, 1, 1], "word": ["dog", "cat", "cow", "dog", "pig", "dog", "emu"]})
    tables = build_pagerank_tables([model], data.words, ParticipantData(pd.DataFrame({"id": ["1", "2"]}), items))
    ranks, fit = tables["pagerank"].set_index("target"), tables["pagerank_fit"].iloc[0]
    assert ranks["share_of_lists"].to_dict() == {"dog": 1, "cat": 0.5, "cow": 0.5, "pig": 0.5, "lion": 0, "tiger": 0}
    expected = stats.spearmanr(ranks["pagerank"], ranks["share_of_lists"]).statistic
    assert fit["spearman"] == pytest.approx(expected)
    margin = 1.96 * np.sqrt((1 + expected**2 / 2) / (6 - 3))
    expected_interval = np.tanh(np.arctanh(expected) + np.array([-margin, margin]))
    assert fit[["spearman_low", "spearman_high"]].tolist() == pytest.approx(expected_interval)
