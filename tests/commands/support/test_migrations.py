import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxwalk as jw

STORED = Path(__file__).parents[2] / "stored"


@pytest.mark.slow
def test_first_release_sweep_resumes_with_its_defaults(tmp_path):
    """The stored sweep depends on three defaults of 0.1: rho=0.05, separate spelling variants, and exact hyphens."""
    directory = shutil.copytree(STORED / "first-defaults", tmp_path / "sweep")
    chain = jw.Chain.from_weights(np.arange(25).reshape(5, 5), ["cue", "wolf", "wildehond", "lion", "sea lion"])
    scheme = {"canine": ["wolf", "wilde hond"], "african": ["wildehond", "lion", "sea-lion"]}
    data = {"network": chain, "cue": "cue", "scheme": scheme}
    summary = jw.sweep(data, steps=6, walks=128, batch_size=64, out=directory)
    expected = json.loads((directory / "finished.json").read_text())
    assert summary.iloc[0][list(expected)].to_dict() == pytest.approx(expected)
