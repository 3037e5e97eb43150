"""Keys that are generated from the parameters of a user-defined model."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxwalk as jw
from jaxwalk.commands.support import model_settings
from jaxwalk.fluency.models.cues import CueSwitching
from jaxwalk.fluency.models.parameters import Parameter

POWER_MODEL = """
from jaxwalk.fluency.models.parameters import Parameter
from jaxwalk.fluency.models.walks import WalkModel


class PowerWalk(WalkModel):
    name = "power"
    parameters = (Parameter(name="exponent", default=2, low=0, high=3, description="the power of each weight"),)

    def steps_on(self, network):
        return network.with_weights(network.matrix.power(self.values["exponent"]))
"""
SCRIPT = """
import sys
import jaxwalk as jw
from jaxwalk.cli.main import main

data = {"network": sys.argv[1], "cue": "animal"}
jw.solve(data, transition="power", exponent=3).states.to_csv("states.csv")
keys = {"transition": ["weighted", "power"], "exponent": [1, 3], "steps": 4, "exact": "only", "match_items": 5}
for shard in range(2):
    jw.sweep(data, **keys, shards=2, shard=shard, out="sweep")
main(["merge", "out=sweep"])
"""


@pytest.mark.slow
def test_custom_model_parameter_reaches_solve_sweep_and_merge(small_network_keys, tmp_path):
    package = shutil.copytree(Path(jw.__file__).parent, tmp_path / "jaxwalk")
    shutil.copytree(Path(jw.__file__).parents[1] / "conf", tmp_path / "conf")
    (package / "fluency/models/power.py").write_text(POWER_MODEL)
    settings_path = package / "settings.py"
    settings_path.write_text(settings_path.read_text().replace("ModelName = Literal[", 'ModelName = Literal["power", '))
    command = [sys.executable, "-c", SCRIPT, small_network_keys["network"]]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr

    chain = jw.read_network(small_network_keys["network"])
    cubed_chain = chain.with_weights(chain.matrix.power(3))
    stationary = pd.read_csv(tmp_path / "states.csv")["stationary"]
    np.testing.assert_allclose(stationary, jw.stationary_distribution(cubed_chain, "animal"))

    summary = jw.load_results(tmp_path / "sweep").summary
    np.testing.assert_array_equal(summary["exponent"], [np.nan, 1, 3])
    expected_items = [jw.expected_items(one, "animal", chain.labels, 4)[-1] for one in (chain, chain, cubed_chain)]
    np.testing.assert_allclose(summary["exact_mean_items"], expected_items)
    assert {path.stem for path in tmp_path.glob("sweep/figure_curves*")} == {"figure_curves", "figure_curves_power"}
    assert "exponent" in process.stdout


def test_parameter_settings_reject_command_key_with_parameter_name():
    with pytest.raises(jw.InputError, match=r"'cue_switching' declares the parameter 'give_up'.* key of a command"):

        class MySettings(model_settings.ParameterSettings):
            give_up: bool = False


@pytest.mark.parametrize("name", ["lapse", "model", "target", "lists", "copy"])
def test_create_settings_rejects_reserved_parameter_name(name, monkeypatch):
    parameters = (Parameter(name=name, default=0, low=0, high=1, description=""),)
    monkeypatch.setattr(CueSwitching, "parameters", parameters)
    with pytest.raises(jw.InputError, match=f"'cue_switching' declares the parameter '{name}'.*; rename"):
        model_settings._create_settings("MySettings", parameters)
