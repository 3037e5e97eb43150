import numpy as np
import pytest
from foragers import DATA, DATA_WITHOUT_FREQUENCY, sample_foragers

import jaxwalk as jw

pytestmark = pytest.mark.slow


def test_recover_estimates_frequencies_within_each_study():
    human = sample_foragers().query("group == 'near'")
    results = jw.recover(DATA_WITHOUT_FREQUENCY, human=human, people=[1, 15], repeats=20, transition="combined_cue")
    assert results.generators.loc[0, "beta_similarity"] == pytest.approx(2, abs=0.25)
    shares = results.recovery.set_index(["people", "chosen"])["share"]
    assert shares[15, "combined cue"] == 1
    assert shares[1, "word frequency"] == 0


def test_recover_rate_increases_with_sample_size(tmp_path):
    keys, progress_calls = {"people": [1, 15], "repeats": 20, "transition": ["uniform", "combined_cue"]}, []
    table = jw.recover(
        DATA, human=sample_foragers(), out=tmp_path, progress=lambda *counts: progress_calls.append(counts), **keys
    ).recovery
    assert list(table)[:4] == ["people", "generated_by", "chosen", "share"]
    assert progress_calls[-1] == (900, 900)
    np.testing.assert_allclose(table.groupby(["people", "generated_by"])["share"].sum(), 1)
    rates = table[table["generated_by"] == table["chosen"]].set_index(["people", "chosen"])["share"]
    assert rates[15].min() >= 0.9 > rates[1].min()
