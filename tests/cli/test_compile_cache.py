import os
import sys
from pathlib import Path

import filelock
import pytest
from command_line import run_subprocess

from jaxwalk.cli import compile_cache
from jaxwalk.cli.compile_cache import remove_invalid_entries


@pytest.mark.slow
def test_corrupt_compile_cache_entries_are_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    run_subprocess("run", "walks=50", "steps=20", "out=first")
    entries = list((tmp_path / "jaxwalk/compiled").glob("*-cache"))
    assert entries or sys.platform != "linux"
    sizes = [path.stat().st_size for path in entries]
    for index, path in enumerate(entries):
        content, middle = path.read_bytes(), sizes[index] // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        path.write_bytes(flipped if index % 2 else content[:100])
    damaged = [path.read_bytes() for path in entries]
    with filelock.FileLock(tmp_path / "jaxwalk/compiled/.lockfile"):
        assert not run_subprocess("run", "walks=50", "steps=20", "out=second").stderr
    assert all(path.read_bytes() != content for path, content in zip(entries, damaged, strict=True))
    remove_invalid_entries(tmp_path / "jaxwalk/compiled")
    assert all(path.exists() for path in entries)
    assert Path("first/summary.csv").read_bytes() == Path("second/summary.csv").read_bytes()


def test_compile_cache_evicts_oldest_entries_and_those_without_checksum(tmp_path, monkeypatch):
    monkeypatch.setattr(compile_cache, "MAX_CACHE_BYTES", 35)
    for index in range(4):
        (entry := tmp_path / f"program{index}-cache").write_bytes(bytes(10))
        os.utime(entry, (index, index))
    compile_cache.write_missing_checksums(tmp_path)
    (tmp_path / "unsealed-cache").write_bytes(bytes(10))
    remove_invalid_entries(tmp_path)
    assert sorted({path.stem for path in tmp_path.iterdir()}) == ["program2-cache", "program3-cache"]
