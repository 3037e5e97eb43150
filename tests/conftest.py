import gc
import json
import os
import signal
from collections import Counter
from pathlib import Path

import hypothesis
import pytest

# The tests run in parallel processes, so BLAS's spin-waiting threads would only compete for the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
# JAX and pandas keep millions of objects alive, and frequent collections would take 3% of the tests' time.
gc.set_threshold(200_000)
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_cache_directory(tmp_path_factory):
    """Keep subprocesses out of the user's compilation cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def unrendered_figures(monkeypatch):
    """Build the reports' figures, but skip rendering, which takes longer than a small simulation."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture
def compilations():
    """The number of compilations of each program during the test."""
    import jax

    counts = Counter()

    def count_compilation(event, seconds, fun_name=None, **_):
        if event.endswith("backend_compile_duration"):
            counts[fun_name] += 1

    jax.monitoring.register_event_duration_secs_listener(count_compilation)
    yield counts
    jax.monitoring.unregister_event_duration_listener(count_compilation)


def _skip_or_fail(reason):
    (pytest.fail if os.environ.get("JAXWALK_REQUIRE_DATA") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    directory = os.environ.get("JAXWALK_DATA")
    if not directory or not Path(directory, "graphs").is_dir():
        _skip_or_fail("needs the public data files in JAXWALK_DATA (see docs/development.md)")
    return Path(directory)


@pytest.fixture(scope="session")
def reference(real_data):
    path = real_data.parent / "reference.json"
    if not path.exists():
        _skip_or_fail("needs reference.json beside the JAXWALK_DATA directory")
    return json.loads(path.read_text())


@pytest.fixture(scope="session")
def usf(real_data):
    import jaxwalk as jw

    return jw.load_data("usf")


@pytest.fixture
def write(tmp_path):
    """A function that writes text or bytes to a temporary file, and returns its path."""

    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


@pytest.fixture
def small_network_keys(write):
    """The `data.` keys of a small network of words."""
    edges = (
        "source,target,weight\nanimal,dog,4\nanimal,cow,2\nanimal,house,1\ndog,cat,3\ndog,house,1\ncat,dog,2\n"
        "cat,lion,1\nhouse,dog,1\nhouse,barn,2\nbarn,cow,2\nbarn,pig,1\ncow,pig,1\ncow,animal,1\npig,barn,1\n"
        "lion,tiger,2\nlion,cat,1\ntiger,lion,1\ntiger,animal,1\n"
    )
    scheme = "pets,dog\npets,cat\ncats,cat\ncats,lion\ncats,tiger\nfarm,cow\nfarm,pig\n"
    return {"network": str(write("zoo.csv", edges)), "scheme": str(write("kinds.csv", scheme)), "cue": "animal"}


@pytest.fixture
def force_layout(monkeypatch):
    """Makes state codes of over 32 bits take the layout "uint64" or "lookup", and checks every table built."""
    from jaxwalk.markov.engine import tables

    build_table = tables._build_alias_table

    def set_layout(layout):
        def build_and_check(*arguments):
            table, codes = build_table(*arguments)
            assert ("lookup" if table.row_descriptors is not None else codes.dtype.name) == layout
            return table, codes

        monkeypatch.setattr(tables, "MAX_UINT64_TABLE_SIZE", 0 if layout == "lookup" else 2**30)
        monkeypatch.setattr(tables, "_build_alias_table", build_and_check)

    return set_layout


@pytest.fixture
def gpu_device(monkeypatch):
    """The value of `device` that runs the GPU's code paths: a GPU if there is one, and otherwise the CPU."""
    import jax

    has_gpu = jax.default_backend() == "gpu"
    monkeypatch.setenv("JAXWALK_FORM", "auto" if has_gpu else "gpu")
    return "gpu" if has_gpu else "cpu"
