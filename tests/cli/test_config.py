from pathlib import Path

import pytest
from command_line import compose_keys, compose_settings

import jaxwalk as jw
from jaxwalk.cli.main import main
from jaxwalk.cli.registry import load_command


def test_key_overrides_model_preset():
    def compose_model(*arguments):
        settings = compose_settings("run", *arguments)
        return settings.transition, settings.rho

    assert compose_model() == ("weighted", 0.05)
    assert compose_model("data=custom") == ("weighted", 0)
    assert compose_model("data=custom", "model=weighted_jumping") == ("weighted", 0.05)
    assert compose_model("model=uniform") == ("uniform", 0)
    assert compose_model("rho=0.3", "model=uniform_jumping") == ("uniform", 0.3)


@pytest.mark.parametrize("command", ["run", "sweep", "paper", "fit"])
def test_config_files_match_declared_defaults(command):
    output, declared = compose_keys(command), load_command(command).schema.model_fields
    flat_keys = {key: value for key, value in output.items() if not isinstance(value, dict)}
    assert flat_keys == {key: declared[key].default for key in flat_keys} | dict.fromkeys(
        flat_keys.keys() & {"rho"}, 0.05
    )


@pytest.mark.parametrize(
    ("command", "experiment"), [("paper", "paper"), ("run", "paper"), ("sweep", "rho_sweep"), ("run", "shuffled_null")]
)
def test_builtin_experiments_are_valid(command, experiment):
    assert compose_settings(command, f"+experiment={experiment}") != compose_settings(command)


@pytest.mark.slow
def test_user_experiment_and_run_directory_are_applied(user_config_flags):
    main(["sweep", *user_config_flags, "+experiment=mine", "hydra.run.dir=here", "steps=9"])
    assert jw.load_results("here").summary[["rho", "walks"]].to_numpy().tolist() == [[0, 40], [0.3, 40]]
    main(["steps=9", *user_config_flags, "--config-name", "whole", "hydra.run.dir=logs", "out=there"])
    assert jw.load_results("there").summary["walks"].item() == 30
    assert not Path("outputs").exists() and not list(Path("logs").iterdir())


def test_command_line_overrides_experiment(user_config_flags):
    settings = compose_settings("run", "model=uniform", "+experiment=paper", "data=embedded")
    assert (settings.transition, settings.rho, settings.data.name, settings.walks) == ("uniform", 0, "embedded", 1000)
    assert compose_settings("sweep", *user_config_flags, "+experiment=mine", "model=uniform_jumping").rho == [0.05]
    assert compose_settings("run", "+experiment=paper", "model=uniform", "rho=0.3").rho == 0.3


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("# @package _global_\nwalks: [77", "not valid YAML"),
        ("# @package _global_\ndata: {name: usf}", "the config sets data.name"),
        ("walks: 7", "@package _global_"),
        ("# @package _global_\ndata: {name: custom, network: z.csv, cue: 002}", "cue '2' is not in the network"),
    ],
)
def test_invalid_config_exits_with_its_cause(config, message, write):
    write("z.csv", "source,target\n001,002\n002,003\n003,001\n")
    Path("experiment").mkdir()
    Path("experiment/bad.yaml").write_text(config)
    with pytest.raises(SystemExit, match=message):
        main(["--config-dir", ".", "run", "+experiment=bad", *["data=embedded"] * ("usf" in config)])


def test_info_flag_prints_defaults_list(capsys):
    main(["analyze", "--info", "defaults"])
    assert "data/embedded" in capsys.readouterr().out and not list(Path().iterdir())
