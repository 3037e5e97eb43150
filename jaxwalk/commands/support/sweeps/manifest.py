"""The content of sweep.json, and the assignment of walks to shards that follows from it."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from jaxwalk.commands.support.dataset_setup import describe_dataset
from jaxwalk.fluency.models import Model
from jaxwalk.fluency.simulation.parameter_grid import select_max_rho_walk
from jaxwalk.io.read.dataset import Dataset
from jaxwalk.markov.walk import Walk

type Manifest = dict[str, Any]


def build_manifest(
    identity_keys: dict[str, Any], record: dict[str, Any], dataset: Dataset, models: Sequence[Model], has_scheme: bool
) -> Manifest:
    """Return everything that `merge` needs besides the checkpoints, so that it runs without the input files.

    The sweep is identified by the values in `identity_keys` and by digests of its inputs.
    """
    walk = select_max_rho_walk(models)
    identity = identity_keys | {"input data": _digest_inputs(dataset, record["input_checksums"], walk)}
    return {
        "identity": identity,
        "fingerprint": hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
        "conditions": [model.condition for model in models],
        "targets": dataset.words,
        "has_scheme": has_scheme,
        "notes": describe_dataset(dataset, walk),
        "record": record,
    }


def _digest_inputs(dataset: Dataset, file_checksums: dict[str, str], walk: Walk | None) -> list[str]:
    digests = [dataset.compute_digest(), *sorted(file_checksums.values())]
    if walk and walk.teleport_distribution is not None:
        digests.append(hashlib.sha256(walk.teleport_distribution.astype("<f4").data).hexdigest())
    if walk and len(walk.absorbing_states):
        digests.append(f"avoid {walk.absorbing_states.tolist()}")
    return digests


def assign_walks(manifest: Manifest, condition_index: int) -> dict[int, range]:
    """Map each shard that works on a condition to its walk indices. The first also computes the exact solution."""
    identity = manifest["identity"]
    walk_count = 0 if identity["exact"] == "only" else identity["walks"]
    shard_count = identity["shards"]
    if identity["shard_by"] == "grid" or not walk_count:
        return {condition_index * shard_count // len(manifest["conditions"]): range(walk_count)}
    ranges = (
        range(shard * walk_count // shard_count, (shard + 1) * walk_count // shard_count)
        for shard in range(shard_count)
    )
    return {shard: walk_indices for shard, walk_indices in enumerate(ranges) if walk_indices}


def count_shard_walks(manifest: Manifest, shard: int) -> int:
    return sum(len(assign_walks(manifest, index).get(shard, ())) for index in range(len(manifest["conditions"])))
