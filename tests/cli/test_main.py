import os
import signal
import subprocess
import sys
import time

import pytest

from jaxwalk.cli.main import main
from jaxwalk.commands import NAMES


@pytest.mark.parametrize("command", NAMES)
def test_help_lists_the_keys(command, capsys):
    main([command, "--help"])
    assert ("data.cue" if command == "inspect" else "out=null") in capsys.readouterr().out


def test_help_and_config_errors_load_no_numerical_library():
    code = """
import contextlib, sys
from jaxwalk.cli.main import main
for argv in (["--help"], ["fit", "--help"], ["run", "rho=2"], ["sweep", "--cfg", "job"]):
    with contextlib.suppress(SystemExit):
        main(argv)
assert not {"jax", "numpy", "pandas"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize("seconds", [0, 0.6])
@pytest.mark.slow
def test_sigint_exits_with_status_130_and_one_line(seconds):
    code = (
        "from jaxwalk.cli import main; run = main.main; main.main = lambda: (print(), run()); main.run_console_script()"
    )
    command = [sys.executable, "-c", code, "walks=1000000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        time.sleep(seconds)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("jaxwalk: interrupted\n", 130)


@pytest.mark.slow
def test_unavailable_platform_exits_without_traceback():
    environment = os.environ | {"JAX_PLATFORMS": "rocm"}
    process = subprocess.run(
        [sys.executable, "-m", "jaxwalk"], env=environment, capture_output=True, text=True, check=False
    )
    assert "unset JAX_PLATFORMS=rocm" in process.stderr.splitlines()[-1] and "Traceback" not in process.stderr


@pytest.mark.parametrize(
    ("line", "expected"), [("sw", "sweep"), ("sweep sha", "shard_by="), ("data=u", "data=usf"), ("fit coh", "cohorts=")]
)
def test_bash_completion_lists_commands_and_keys(monkeypatch, capsys, line, expected):
    monkeypatch.setenv("COMP_LINE", f"jaxwalk {line}")
    main(["-sc", "query=bash"])
    assert expected in capsys.readouterr().out.split()
