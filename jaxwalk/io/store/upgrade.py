"""Upgrade stored data from format version 1 at load, so that all other code handles only the current format.

Version 1 has two layouts, which are distinguished by their keys:

- jaxwalk 0.2 stored no `kernel` or `kernel_reason`.
- jaxwalk 0.1 also stored no `inputs_read` or `has_scheme`, and its checkpoints lack `tally/cut_off` and `tally/p1.*`.

Files are upgraded in memory only. Defaults that changed between releases depend on the dataset, and are restored by
`jaxwalk.commands.support.sweeps.migrations`.
"""

__lazy_modules__ = ["numpy"]

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxwalk.markov.execution import Execution

FORMAT_VERSION = 2
# Indices of the features of the group `p1` (ratio_p1, excess_p1) within the group `switched`, as 0.1 stored it.
P1_FEATURE_INDICES = [0, 2]


def upgrade_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a version 1 run.json or sweep.json in the current format."""
    is_sweep_manifest = "record" in record
    changes = {"record": _upgrade_run_record(record["record"])} if is_sweep_manifest else _upgrade_run_record(record)
    return record | changes | {"format_version": FORMAT_VERSION}


def upgrade_checkpoint(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a checkpoint's arrays in the current format. Checkpoints store no version, so missing keys are added."""
    upgraded = dict(arrays)
    if "kernel" not in arrays:
        execution = _upgrade_execution(arrays["device"].item())
        upgraded |= {name: np.array(value) for name, value in execution._asdict().items()}
    if "tally/all.size" in arrays and "tally/cut_off" not in arrays:
        upgraded["tally/cut_off"] = np.full(len(arrays["tally/all.size"]), np.nan)
    if "tally/switched.size" in arrays and "tally/p1.size" not in arrays:
        # 0.1 had no `first_patch`, so both groups were computed over the same lists.
        upgraded["tally/p1.size"] = arrays["tally/switched.size"]
        upgraded["tally/p1.mean"] = arrays["tally/switched.mean"][:, P1_FEATURE_INDICES]
        upgraded["tally/p1.scatter"] = arrays["tally/switched.scatter"][:, P1_FEATURE_INDICES][:, :, P1_FEATURE_INDICES]
    return upgraded


def is_from_first_release(manifest: Mapping[str, Any]) -> bool:
    """Return whether jaxwalk 0.1 started the sweep. It is the only release that did not record `inputs_read`."""
    return manifest["record"].get("inputs_read") is None


def _upgrade_run_record(record: dict[str, Any]) -> dict[str, Any]:
    upgraded = record | _upgrade_execution(record.get("device")).to_record()
    if "inputs_read" not in record:
        upgraded["inputs_read"] = None
        if record["command"] in ("run", "sweep"):
            data_config = record["config"]["data"]
            upgraded["has_scheme"] = data_config["name"] != "custom" or data_config["scheme"] is not None
    return upgraded


def _upgrade_execution(device: str | None) -> Execution:
    """Add the kernel to `device`, which is empty if no walks were simulated."""
    return Execution(device, "scan", "scan was the only kernel in format version 1") if device else Execution()
