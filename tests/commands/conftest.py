import pytest
from sweep_cases import GRID

from jaxwalk.commands import sweep
from jaxwalk.commands.support import command

RUIN_EDGES = "source,target\nlow,broke\nlow,even\neven,low\neven,high\nhigh,even\nhigh,rich\n"


@pytest.fixture
def ruin_arguments(write, tmp_path, monkeypatch):
    """The command-line arguments for a gambler's ruin chain, which is saved as ruin.csv in the working directory."""
    monkeypatch.chdir(tmp_path)
    return ["data=custom", f"data.network={write('ruin.csv', RUIN_EDGES)}", "data.cue=low"]


@pytest.fixture
def stub_report(monkeypatch):
    """Write an empty report.html, because rendering the figures takes longer than a small simulation."""
    monkeypatch.setattr(command, "render_report", lambda *_: {"report.html": b""})


@pytest.fixture
def reference_sweep(small_network_keys):
    """The `Results` of an uninterrupted sweep of `GRID` in one shard."""
    return sweep.COMMAND({"data": small_network_keys, **GRID})
