import errno
import fcntl
import os

import pytest

import jaxwalk as jw
from jaxwalk.io.store import directories

DATA = {"network": jw.Chain([[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]), "cue": "0"}


@pytest.mark.slow
@pytest.mark.parametrize("exception", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=repr)
@pytest.mark.parametrize(("function_name", "failing_call"), [("fsync", 3), ("replace", 8)])
def test_failed_write_leaves_directory_reusable(
    small_network_keys, tmp_path, monkeypatch, exception, function_name, failing_call
):
    calls, original_function, directory = [], getattr(os, function_name), tmp_path / "out"

    def raise_on_failing_call(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise exception
        original_function(*arguments)

    monkeypatch.setattr(os, function_name, raise_on_failing_call)
    with pytest.raises(type(exception)) as error:
        jw.run(small_network_keys, walks=20, save_lists="csv", out=directory)
    if function_name == "fsync" and isinstance(exception, OSError):
        assert str(directory) in str(error.value)
    assert not list(directory.glob("[!.]*"))
    jw.run(small_network_keys, walks=20, save_lists="csv", out=directory)
    assert jw.load_results(directory).summary["walks"].item() == 20


@pytest.mark.slow
def test_shard_is_rejected_while_run_holds_directory_lock(tmp_path):
    def start_shard(*_):
        with pytest.raises(jw.InputError, match="another process is writing"):
            jw.sweep(DATA, walks=2, steps=2, shards=2, out=tmp_path)

    jw.run(DATA, walks=2, steps=2, out=tmp_path, progress=start_shard)
    assert jw.load_results(tmp_path).record["command"] == "run"
    assert not (tmp_path / "sweep.json").exists()


@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK])
@pytest.mark.filterwarnings("ignore:flock not supported")
def test_stale_soft_lock_error_names_lock_file(error_number, tmp_path, monkeypatch):
    def raise_os_error(*_):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(fcntl, "flock", raise_os_error)
    keys = {"walks": 2, "steps": 2, "shards": 2, "out": tmp_path}
    with directories.lock_directory(tmp_path, ".lock-0"):
        [lock_path] = [path for path in tmp_path.iterdir() if path.read_bytes()]
        content = lock_path.read_text()
    lock_path.write_text(content.replace(os.uname().nodename, "another-host"))
    with pytest.raises(jw.InputError, match=f"delete {lock_path}$"):
        jw.sweep(DATA, **keys)
    lock_path.unlink()
    jw.sweep(DATA, **keys)
    assert (tmp_path / "parts/condition-0-shard-0.npz").exists()
