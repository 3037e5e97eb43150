"""Sweep checkpoints: the manifest sweep.json identifies the sweep, and parts/ has one file per condition and shard."""

import os
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.store import directories
from jaxwalk.io.store.upgrade import upgrade_checkpoint
from jaxwalk.markov.execution import Execution

MANIFEST_LOCK_TIMEOUT_SECONDS = 60
# Offset from the end of a zip archive to the entry count in its end-of-central-directory record.
ZIP_ENTRY_COUNT_OFFSET = -12
SCALAR_FIELDS = ("fingerprint", "condition", "shard", "finished", "seconds")


@dataclass
class ShardCheckpoint:
    """The checkpoint of one shard for one condition."""

    fingerprint: str  # SHA-256 of the manifest's identity
    condition: int
    shard: int
    finished: bool = False
    seconds: float = 0.0
    execution: Execution = field(default_factory=Execution)
    # Sufficient statistics of the walks completed so far.
    statistics: dict[str, np.ndarray] = field(default_factory=dict)
    # Exact results. Only the first shard of a condition computes them.
    exact: dict[str, np.ndarray] = field(default_factory=dict)

    def to_arrays(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in SCALAR_FIELDS},
            **self.execution._asdict(),
            **{f"tally/{name}": array for name, array in self.statistics.items()},
            **{f"exact/{name}": array for name, array in self.exact.items()},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def select_group(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        checkpoint = cls(*(arrays[name].item() for name in SCALAR_FIELDS))
        checkpoint.execution = Execution(*(arrays[name].item() for name in Execution._fields))
        checkpoint.statistics, checkpoint.exact = select_group("tally/"), select_group("exact/")
        return checkpoint


def open_sweep(directory: Path, manifest: dict[str, Any], table_names: Iterable[str], is_shard: bool = False) -> None:
    """Write `manifest` to `directory`, or check that the stored manifest has the same identity.

    Unless `is_shard` is true, the caller must hold the directory's lock.
    """
    with directories.lock_directory(directory, ".lock-manifest", MANIFEST_LOCK_TIMEOUT_SECONDS):
        if (directory / "sweep.json").exists():
            require_same_sweep(directory, manifest)
        else:
            # A running command has written no result file yet, so only its lock shows that the directory is in use.
            with directories.lock_directory(directory) if is_shard else nullcontext():
                directories.require_no_results(directory, table_names)
                directories.write_record(directory / "sweep.json", manifest)
        (directory / "parts").mkdir(exist_ok=True)


def require_same_sweep(directory: Path, manifest: dict[str, Any]) -> None:
    """Raise `InputError` if the identity of the sweep in `directory` differs from that of `manifest`."""
    stored_manifest = directories.read_record(directory / "sweep.json")
    stored, requested = stored_manifest["identity"], manifest["identity"]
    if stored == requested:
        # An unset parameter takes its model's default, which may have been edited.
        stored, requested = (_list_condition_values(source["conditions"]) for source in (stored_manifest, manifest))
        requested = {key: requested[key] for key in requested if key in stored}
    if changed_keys := [key for key in requested | stored if stored.get(key) != requested.get(key)]:
        key = changed_keys[0]
        detail = f" ({key}: stored {stored.get(key)}, requested {requested.get(key)})"
        if key == "input data":
            detail = " (the network, start, targets, scheme, frequencies, jump_to or avoid)"
        raise InputError(
            f"{directory} contains a different sweep, which differs in {format_truncated_list(changed_keys)}{detail}; "
            "use the stored settings or another directory"
        )


def _list_condition_values(conditions: list[dict[str, Any]]) -> dict[str, list[str]]:
    """Return the distinct values of each key as text, in which NaN equals NaN."""
    keys = dict.fromkeys(key for condition in conditions for key in condition)
    return {key: sorted({str(condition[key]) for condition in conditions if key in condition}) for key in keys}


def get_checkpoint_path(directory: Path, condition: int, shard: int) -> Path:
    return directory / "parts" / f"condition-{condition}-shard-{shard}.npz"


def save_checkpoint(directory: Path, checkpoint: ShardCheckpoint) -> None:
    with directories.open_atomic_file(get_checkpoint_path(directory, checkpoint.condition, checkpoint.shard)) as file:
        np.savez(file, **checkpoint.to_arrays())


def load_checkpoint(path: Path, fingerprint: str, metadata_only: bool = False) -> ShardCheckpoint:
    """Load a checkpoint of the sweep with `fingerprint`. `metadata_only` skips the result arrays and the CRC check."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            if not metadata_only:
                _verify_archive(file, archive.zip)
            arrays = {name: archive[name] for name in archive if not (metadata_only and "/" in name)}
        checkpoint = ShardCheckpoint.from_arrays(upgrade_checkpoint(arrays))
    except Exception as error:  # zipfile and NumPy raise many exception types for a corrupt archive
        raise InputError(f"checkpoint {path} is corrupt ({error}); delete it and rerun the sweep") from None
    if checkpoint.fingerprint != fingerprint:
        raise InputError(f"checkpoint {path} belongs to a different sweep: its fingerprint does not match sweep.json")
    return checkpoint


def _verify_archive(file: IO[bytes], archive: zipfile.ZipFile) -> None:
    """Check the CRCs, which `np.load` can skip, and the entry count, as a corrupt central directory drops entries."""
    file.seek(ZIP_ENTRY_COUNT_OFFSET, os.SEEK_END)
    if int.from_bytes(file.read(2), "little") != len(archive.infolist()) or archive.testzip():
        raise zipfile.BadZipFile("CRC or entry count mismatch")


def find_checkpoints(
    sources: list[Path], fingerprint: str, expected: set[tuple[int, int]]
) -> dict[tuple[int, int], Path]:
    """Return the checkpoint paths in the directories `sources`, by (condition, shard).

    Raise `InputError` if a checkpoint is duplicated or unfinished, or if a key in `expected` has none.
    """
    paths: dict[tuple[int, int], Path] = {}
    unfinished = set()
    for path in (path for directory in sources for path in sorted(directory.glob("parts/[!.]*.npz"))):
        checkpoint = load_checkpoint(path, fingerprint, metadata_only=True)
        key = checkpoint.condition, checkpoint.shard
        if key in paths:
            raise InputError(f"duplicate checkpoints for shard {checkpoint.shard}: {paths[key]} and {path}; remove one")
        paths[key] = path
        if not checkpoint.finished:
            unfinished.add(key)
    if shards := sorted({shard for _, shard in (expected - paths.keys()) | unfinished}):
        raise InputError(
            f"missing or unfinished shards: {format_truncated_list(shards, 20)}; run them, then rerun merge"
        )
    return paths
