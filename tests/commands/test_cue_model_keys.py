"""The cue models' parameters as keys of the commands."""

from pathlib import Path

import pytest
from foragers import DATA, SCHEME

import jaxwalk as jw
from jaxwalk.cli.main import main

pytestmark = pytest.mark.usefixtures("unrendered_figures")


@pytest.mark.slow
def test_sweep_over_cue_parameters_matches_run(tmp_path):
    data, keys = DATA | {"scheme": SCHEME}, {"walks": 500, "steps": [10, 30], "rho": [0, 0.1], "out": tmp_path}
    grid = {"transition": ["weighted", "combined_cue", "cue_switching"], "beta_similarity": [0, 2], "give_up": [0.2, 1]}
    table = jw.sweep(data, **grid, **keys)
    assert table.groupby("transition", sort=False).size().tolist() == [4, 4, 8]
    summary = jw.run(data, transition="cue_switching", beta_similarity=2, give_up=1, walks=500, steps=10).summary
    columns = ["mean_items", "mean_switches"]
    assert table.iloc[-2][columns].tolist() == pytest.approx(summary.iloc[0][columns].tolist())
    assert (tmp_path / "figure_curves_cues.png").exists()
    with pytest.raises(jw.InputError, match="give_up"):
        jw.sweep(data, **grid | {"give_up": 0.3}, **keys)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run beta_frequency=2", "beta_frequency is a key of combined_cue and cue_switching"),
        ("run model=combined_cue give_up=0.5", "give_up is a key of cue_switching"),
        ("run model=cue_switching rho=0.1", "rho is a key of"),
        ("run model=cue_switching avoid=house", "neither avoid"),
        ("solve model=cue_switching", "no Markov chain"),
        ("sweep model=combined_cue exact=only", "no exact"),
        ("recover", "human=FILE"),
    ],
)
def test_main_rejects_invalid_model_keys_before_creating_output(
    arguments, message, small_network_keys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main([*arguments.split(), "data=custom", *(f"data.{key}={value}" for key, value in small_network_keys.items())])
    assert not Path("outputs").exists()
