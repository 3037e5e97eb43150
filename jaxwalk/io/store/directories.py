"""Output directories: exclusive locks, atomic writes and versioned JSON records. Results are never overwritten."""

import errno
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

import filelock

from jaxwalk.errors import InputError
from jaxwalk.io.store.upgrade import FORMAT_VERSION, upgrade_record

RESULT_FILE_PATTERNS = ("run.json", "sweep.json", "report.html", "lists.parquet", "figure*.png", "figure*.pdf")


def generate_output_path(command: str) -> Path:
    """Return a unique, timestamped path under outputs/, which is the default of `out` on the command line."""
    return Path("outputs", f"{time.strftime('%Y-%m-%d_%H%M%S')}_{command}_{secrets.token_hex(3)}")


def resolve_directory(out: object) -> Path:
    """Validate `out` as a directory path, and expand a leading `~`. The directory need not exist."""
    if not isinstance(out, str | os.PathLike) or out == "" or Path(out).is_file():
        raise InputError(f"out must be a directory path, not {out!r}")
    return Path(os.path.expanduser(out))  # noqa: PTH111


def require_no_results(directory: Path, table_names: Iterable[str]) -> None:
    """Raise `InputError` if `directory` contains a result file, or the CSV file of any of `table_names`."""
    patterns = (*RESULT_FILE_PATTERNS, *(f"{name}.csv" for name in table_names))
    if existing_path := next((path for pattern in patterns for path in directory.glob(pattern)), None):
        raise InputError(
            f"{directory} already contains {existing_path.name}, and results are never overwritten; "
            "set out to another directory"
        )


@contextmanager
def lock_directory(directory: Path, lock_name: str = ".lock", timeout: float = 0) -> Iterator[None]:
    """Create `directory` and hold an exclusive lock in it, waiting up to `timeout` seconds to acquire it.

    The operating system releases the lock when the process exits. On a file system without `flock`, the existence
    of the lock file is the lock, so a killed process can leave a stale one.
    """
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = _acquire_lock(directory / lock_name, timeout)
    except filelock.Timeout as error:
        hint = f"If that process was killed on another host, delete {error.lock_file}"
        raise InputError(f"another process is writing to {directory}. {hint}") from None
    with lock:
        yield


def _acquire_lock(path: Path, timeout: float) -> AbstractContextManager:
    try:
        return filelock.FileLock(path).acquire(timeout=timeout)
    except OSError as error:
        # filelock falls back to a soft lock only for ENOSYS, but NFS without a lock daemon returns ENOLCK.
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
    return filelock.SoftFileLock(path.with_name(f"{path.name}.soft")).acquire(timeout=timeout)


@contextmanager
def stage_output_directory(out: object, table_names: Iterable[str]) -> Iterator[Path]:
    """Lock `out` and yield a staging directory, whose files are moved to `out` only if the block succeeds."""
    output_directory = resolve_directory(out)
    with lock_directory(output_directory):
        require_no_results(output_directory, table_names)
        staging_directory = output_directory / ".unfinished"
        # A killed process may have left a stale staging directory.
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir()
        try:
            yield staging_directory
            _move_files(staging_directory, output_directory)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def _move_files(source: Path, destination: Path) -> None:
    """Move all files, with run.json last because it marks completion. On any exception, delete those already moved."""
    names = sorted((path.name for path in source.iterdir()), key=lambda name: name == "run.json")
    try:
        for name in names:
            (source / name).replace(destination / name)
    except BaseException:
        for name in names:
            if not (source / name).exists():
                (destination / name).unlink(missing_ok=True)
        raise


@contextmanager
def open_atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file that is renamed to `path` after `fsync`. The caller must hold the directory's lock."""
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        temporary_path.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with open_atomic_file(path) as file:
        file.write(data)


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_bytes(path, json.dumps({"format_version": FORMAT_VERSION} | record, indent=2).encode())


def read_record(path: Path) -> dict[str, Any]:
    """Return the content of run.json or sweep.json, upgraded to the current format version."""
    try:
        record = json.loads(path.read_bytes())
        version = record["format_version"]
    except FileNotFoundError:
        raise InputError(f"{path.parent} contains no {path.name}; pass the out directory of a stored job") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is corrupt: expected a JSON object with format_version ({error})") from None
    if version == 1:
        return upgrade_record(record)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, but the newest supported is {FORMAT_VERSION}; upgrade jaxwalk"
        )
    return record
