"""Running the command line from a test."""

import io
import subprocess
import sys
from contextlib import redirect_stdout

import yaml

from jaxwalk.cli.main import main
from jaxwalk.cli.registry import load_command
from jaxwalk.keys import validate_settings


def compose_keys(command, *arguments):
    with redirect_stdout(io.StringIO()) as output:
        main([command, "--cfg", "job", "--resolve", *arguments])
    return yaml.safe_load(output.getvalue())


def compose_settings(command, *arguments):
    return validate_settings(load_command(command).schema, compose_keys(command, *arguments))


def run_subprocess(*arguments):
    process = subprocess.run([sys.executable, "-m", "jaxwalk", *arguments], capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    return process
