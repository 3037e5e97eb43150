"""A directory for JAX's persistent compilation cache, with the integrity check that JAX lacks.

JAX executes an entry without checking it, never replaces a damaged one, and waits on a lock file if it has to evict.
So each entry gets a checksum file when the process exits, and the next process deletes any entry that fails it.
"""

import atexit
import os
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

MAX_CACHE_BYTES = 2**26
CHECKSUM_SUFFIX = ".crc32"


def enable_compile_cache(directory: Path) -> None:
    """Enable JAX's compilation cache, unless the user has set its directory. Call this before importing JAX."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        remove_invalid_entries(directory)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(directory)
        atexit.register(write_missing_checksums, directory)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # If the directory is read-only or full, JAX compiles as it would without one.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def remove_invalid_entries(directory: Path) -> None:
    """Delete the entries whose checksum is wrong or missing, and the oldest entries above `MAX_CACHE_BYTES`."""
    total_bytes = 0
    for entry in _list_entries(directory):
        checksum_path = entry.with_suffix(CHECKSUM_SUFFIX)
        with suppress(OSError):
            total_bytes += entry.stat().st_size
            if total_bytes <= MAX_CACHE_BYTES and checksum_path.read_bytes() == _compute_checksum(entry):
                continue
        with suppress(OSError):
            entry.unlink()
            checksum_path.unlink()


def write_missing_checksums(directory: Path) -> None:
    for entry in _list_entries(directory):
        with suppress(OSError):
            if not (checksum_path := entry.with_suffix(CHECKSUM_SUFFIX)).exists():
                checksum_path.write_bytes(_compute_checksum(entry))


def _list_entries(directory: Path) -> list[Path]:
    """Return the cache entries, newest first. Another process may delete any of them at any time."""
    modification_times = {}
    for entry in directory.glob("*-cache"):
        with suppress(OSError):
            modification_times[entry] = entry.stat().st_mtime
    return sorted(modification_times, key=modification_times.__getitem__, reverse=True)


def _compute_checksum(entry: Path) -> bytes:
    return zlib.crc32(entry.read_bytes()).to_bytes(4)
