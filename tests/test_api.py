import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxwalk as jw
from jaxwalk.commands import fit, run, sweep
from jaxwalk.markov.engine.streaming import ExecutionOptions

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", jw.__all__)
def test_public_name_is_documented_and_picklable(name):
    member = getattr(jw, name)
    assert member.__doc__ and member.__name__ == name
    assert pickle.loads(pickle.dumps(member)) is member
    assert re.search(rf"`{name}[`(]", (ROOT / "docs/api.md").read_text("utf-8"))
    if name != "InputError":
        assert all(
            parameter.kind is not parameter.VAR_KEYWORD for parameter in inspect.signature(member).parameters.values()
        )


@pytest.mark.parametrize("name", [name for name in jw.__all__ if inspect.isfunction(getattr(jw, name))])
def test_public_function_docstring_describes_parameters_and_result(name):
    function = getattr(jw, name)
    docstring = inspect.getdoc(function)
    assert "\nParameters\n---" in docstring and "\nReturns\n---" in docstring
    assert not [key for key in inspect.signature(function).parameters if not re.search(rf"\b{key}\b", docstring)]


@pytest.mark.parametrize(("function", "schema"), [(jw.run, run.RunSettings), (jw.fit, fit.FitSettings)])
def test_signature_has_each_key_with_its_default(function, schema):
    defaults = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
    assert defaults == {name: field.default for name, field in schema.model_fields.items()} | {"progress": None}


def test_sweep_identity_covers_every_key_that_affects_results():
    excluded = {"out", "checkpoint_seconds", "shard", "data", "jump_to", "avoid", *ExecutionOptions.__annotations__}
    assert sweep.SweepSettings.model_fields.keys() - excluded == {*sweep.IDENTITY_KEYS, *sweep.OPTIONAL_IDENTITY_KEYS}


SCRIPT = """
from pathlib import Path
import numpy as np
import jaxwalk as jw

chain = jw.Chain(np.eye(2), ["a", "b"])
data = jw.load_data("custom", network=chain, cue="a", weight=3)
jw.run(data, rho=0.1, walks=100, out=Path("x")).summary
jw.run(data="usf", rho=None, progress=lambda done, total: None)
jw.sweep("usf", rho=[0, 0.1], steps=range(9), transition="uniform")
jw.analyze({"scheme": "a.csv"}, human="b.csv", columns={"id": 1})
jw.first_hits(chain, {"a": 1.0}, ["b"], jump="to_cue", device="cpu").mean()
jw.log_likelihood(human="a.csv", transition="uniform", rho=0.1, lapse=0.2) + 1
jw.benchmark(walks=[10, 20])
jw.run(wakls=100)  # wrong
jw.run(walks="many")  # wrong
jw.run("ufs")  # wrong
jw.run(switch="fluent")  # wrong
jw.sweep(rho=["low"])  # wrong
jw.sweep(transition="unifrom")  # wrong
jw.read_network("a.csv", wieght="n")  # wrong
jw.load_data(directed="no")  # wrong
jw.paths(chain, "a", dead_ends="stop")  # wrong
jw.mean_first_passage(chain, "a", ["b"], roh=0.1)  # wrong
jw.rnu()  # wrong
"""


@pytest.mark.slow
def test_mypy_reports_invalid_calls(write):
    pytest.importorskip("mypy")
    script = write("script.py", SCRIPT)
    process = subprocess.run(
        [sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, text=True, check=False
    )
    error_lines = {int(line) for line in re.findall(r"script\.py:(\d+): error", process.stdout)}
    assert error_lines == {number for number, line in enumerate(SCRIPT.splitlines(), 1) if "# wrong" in line}, (
        process.stdout
    )
