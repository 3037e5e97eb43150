"""Calls of the public API that cover every recorder, table layout, start rule and jump rule on seeded random chains.

`stored/kernel-cases.json` has the digest of each result, from the released version. Do not regenerate it.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse

import jaxwalk as jw

WALK_COUNT, MAX_DEGREE = 150, 4
RECORDERS = ("first_hits", "run", "paths", "visits", "final_states", "total_rewards")
# The state count and target count of each table layout. The larger chain's state codes do not fit in 32 bits.
LAYOUTS = {"uint32": (90, 40), "uint64": (70_000, 9000), "lookup": (70_000, 9000)}
JUMP_RULES = (
    {"rho": 0.2},
    {"rho": 0.0, "dead_ends": "restart"},
    {"rho": 0.1, "jump": "to_cue"},
    {"rho": 0.1, "jump_to": "uniform", "dead_ends": "restart"},
    {"rho": 1.0, "jump_to": {0: 1, 1: 2}, "jump": "through_cue"},
)


@cache
def build_chain(layout):
    """Each layout has its own chain, because tables are cached by chain."""
    state_count, rng = LAYOUTS[layout][0], np.random.default_rng(len(layout))
    degrees = rng.choice([0, 1, 2, 3, MAX_DEGREE], state_count, p=[0.02, 0.08, 0.2, 0.3, 0.4])
    degrees[:10] = MAX_DEGREE
    edges = np.repeat(np.arange(state_count), degrees), rng.integers(state_count, size=degrees.sum())
    return jw.Chain.from_weights(sparse.coo_array((rng.random(degrees.sum()), edges), (state_count, state_count)))


@dataclass(frozen=True)
class KernelCase:
    recorder: str
    layout: str
    transition: str
    seed: int

    def __str__(self):
        return f"{self.recorder}-{self.layout}-{self.transition}"

    def compute_digest(self, **options):
        arrays = [np.ascontiguousarray(array, "<f8") for array in self.compute_result(**options)]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def compute_result(self, **options):
        chain, (state_count, target_count) = build_chain(self.layout), LAYOUTS[self.layout]
        rng, variant = np.random.default_rng(self.seed), self.seed + self.seed // 6
        targets, avoided_states = np.split(
            rng.permutation(state_count)[: target_count + target_count // 20], [target_count]
        )
        arguments = {"walks": WALK_COUNT, "seed": 5**self.seed % 2**64, "transition": self.transition, **options}
        arguments |= JUMP_RULES[self.seed % 5] | {"storage": ("csr", "dense")[variant % 2]}
        # With 1,203 steps, the scan kernel runs both its stop-condition loop and its remainder loop.
        arguments["steps"] = 1203 if self.layout == "uint32" else 131
        has_avoid, max_items = variant % 4 < 2, 7 if variant % 3 == 0 else None
        if self.recorder == "run":
            scheme = {f"kind {kind}": list(map(str, targets[kind :: 2 + kind][:40])) for kind in range(35)}
            data = jw.load_data(network=chain, cue="0", targets=list(map(str, targets)), scheme=scheme)
            arguments |= {"avoid": list(map(str, avoided_states))} if has_avoid else {}
            results = jw.run(data, max_items=max_items, switch=("fluid", "static")[variant % 2], **arguments)
            means = results.summary[
                ["mean_items", "mean_irt", "mean_switches", "irt_ratio_m1", "irt_ratio_p2", "cut_off"]
            ]
            return means.fillna(-1).round(8), results.targets[["hits", "mean_time_if_hit"]].fillna(-1)

        weights = rng.random(state_count) * (np.arange(state_count) < 80)
        start = [
            0,
            rng.integers(state_count, size=WALK_COUNT),
            weights / weights.sum(),
        ][variant % 3]
        arguments |= {"avoid": avoided_states} if has_avoid else {}
        if self.recorder == "first_hits":
            arguments |= {"targets": [set(targets[:3].tolist()), *targets[3:].tolist()], "max_items": max_items}
        if self.recorder == "total_rewards":
            arguments["reward"] = rng.normal(size=state_count)
        return [getattr(jw, self.recorder)(chain, start, **arguments)]


CASES = [KernelCase(*fields, seed) for seed, fields in enumerate(product(RECORDERS, LAYOUTS, ("weighted", "uniform")))]


def read_expected_digests():
    return json.loads((Path(__file__).parent / "stored/kernel-cases.json").read_text())
