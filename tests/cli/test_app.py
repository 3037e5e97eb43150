import shlex
from pathlib import Path

import pandas as pd
import pytest

import jaxwalk as jw
from jaxwalk.cli.main import main

pytestmark = pytest.mark.usefixtures("unrendered_figures")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rho=1.5", "rho should be less than or equal to 1"),
        ("rho=abc", "rho should be a valid number"),
        ("rho=nan", "rho should be"),
        ("rho=0,0.1", "add -m"),
        ("walks=0", "walks should be"),
        ("walks=1.5", "walks should be"),
        ("seed=-1", "seed should be"),
        ("+rhoo=1", "did you mean 'rho'"),
        ("model=jumpy", "model must be one of"),
        ("data.network=a.csv", "needs data=custom"),
        ("data=custom", "needs data.network"),
        ("data=custom data.network=a.csv", "a.csv: no such file"),
        ("data.cue=anmal", "nearest labels: 'animal'"),
        ("rhoo=1", "did you mean 'rho'"),
        ("data.ceu=a", "did you mean 'data.cue'"),
        ("modl=uniform", "did you mean 'model'"),
        ("+experiment=none", "experiment must be one of paper, rho_sweep"),
        ("experiment=paper", "use +experiment=paper"),
        ("run walks", "expected key=value"),
        ("inspect -m data.cue=dog,cat", "does not take -m"),
        ("swep", "try 'sweep'"),
        ("sweep rho=[0,2]", "rho should be"),
        ("sweep shard=1", "shard must be below"),
        ("run -m rho=0,2", "rho should be"),
        ("run -m rho=range(0,0)", "rho must have"),
        ("run -m rho=interval(0,1)", "cannot parse rho="),
        ("sweep rho=range(0,1,0)", "cannot parse rho="),
        ("data=usf data.directed=false", "data.directed needs data=custom"),
        ("analyze", "human=FILE"),
        ("paper model=uniform", "takes no model"),
        ("sweep model=uniform,weighted", "add -m"),
        ("run -m seed=1,2 --cfg job", "leave out -m"),
        ("run --resolve", "requires --cfg"),
        ("merge", "out must be a directory path"),
    ],
)
@pytest.mark.slow
def test_invalid_override_exits_with_one_line_and_no_output(arguments, message):
    with pytest.raises(SystemExit) as exit_info:
        main(arguments.split())
    assert message in exit_info.value.code and "\n" not in exit_info.value.code
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_each_run_creates_a_directory_and_prints_a_summary(network_overrides, capsys):
    main([*network_overrides, "device=cpu"])
    main(["run", *network_overrides])
    assert len(list(Path("outputs").glob("*/summary.csv"))) == 2
    output = capsys.readouterr().out
    assert all(text in output for text in ("zoo.csv, on cpu", "9 states, 18 edges", "mean_items", "walk 0: "))


@pytest.mark.slow
def test_analyze_and_fit_read_saved_lists(network_overrides, capsys):
    main([*network_overrides, "steps=12", "save_lists=csv", "out=a"])
    main(
        ["analyze", *(key for key in network_overrides if key.startswith("data.scheme")), "human=a/lists.csv", "out=b"]
    )
    main(["fit", *network_overrides[:-1], "human=a/lists.csv", "cohorts=0", "folds=0", "out=c"])
    main(["inspect", *network_overrides[:-1]])
    assert len(pd.read_csv("b/lists.csv")) == 300
    assert pd.read_csv("c/fit.csv")["transition"].tolist()[:2] == ["uniform", "weighted"]
    assert "strong components" in capsys.readouterr().out


@pytest.mark.slow
def test_relative_paths_ignore_hydra_chdir(small_network_keys):
    main(["data=custom", "data.network=zoo.csv", "data.cue=dog", "hydra.job.chdir=true", "hydra.run.dir=rho${rho}"])
    assert jw.load_results("rho0.0").summary["rho"].item() == 0


@pytest.mark.slow
def test_suggested_next_command_runs(network_overrides, capsys):
    main([*network_overrides, "data.targets=[dog,'cat']", "data.comments=false"])
    *lines, suggestion = capsys.readouterr().out.splitlines()
    main([*shlex.split(suggestion.removeprefix("Next, try: jaxwalk ")), "walks=20", "out=next"])
    assert set(jw.load_results("next").targets["target"]) == {"dog", "cat"}
    assert lines[-1].endswith("report.html")
