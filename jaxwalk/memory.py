"""The memory that this process can still allocate."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

PROCESS_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller name, which is empty in cgroup v2: the subdirectory, the limit's file, the usage's file, and the
# prefix of the hierarchical counters in memory.stat.
CGROUP_FILES = {
    "": ("", "memory.max", "memory.current", ""),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def get_free_memory() -> int:
    """Return the bytes available under the machine's memory, any cgroup limit (Slurm, Docker) and `ulimit -v`."""
    return max(min(psutil.virtual_memory().available, *_read_cgroup_free_bytes(), _get_free_address_space()), 0)


def _get_free_address_space() -> int:
    process = psutil.Process()
    limit = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(process, "rlimit") else -1
    return limit - process.memory_info().vms if limit >= 0 else 2**63


def _read_cgroup_free_bytes() -> Iterator[int]:
    """Yield the limit minus the usage, for this process's cgroup and each of its ancestors."""
    for line in PROCESS_CGROUPS.read_text().splitlines() if PROCESS_CGROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in CGROUP_FILES:
            continue
        subdirectory, limit_file, usage_file, prefix = CGROUP_FILES[controller]
        path = Path(name.lstrip("/"))
        for cgroup in (CGROUP_ROOT / subdirectory / level for level in (path, *path.parents)):
            # In a cgroup without a limit, the limit's file is missing or contains "max".
            with suppress(OSError, ValueError, KeyError):
                limit, usage = (int((cgroup / file).read_text()) for file in (limit_file, usage_file))
                counters = dict(row.split() for row in (cgroup / "memory.stat").read_text().splitlines())
                # The usage includes the page cache, which the kernel reclaims on demand.
                yield limit - usage + int(counters[f"{prefix}inactive_file"]) + int(counters[f"{prefix}active_file"])
