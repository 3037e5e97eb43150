"""The choice of algorithm for the finite-horizon hit probabilities of a `Chain`."""

from math import comb
from typing import Any

import numpy as np

from jaxwalk.errors import InputError, require_memory, to_python_scalar, validate_integer
from jaxwalk.markov.exact.passage import compute_ever_hit_probabilities
from jaxwalk.markov.exact.propagation import Propagator
from jaxwalk.markov.exact.recursion import solve_backward_recursion, solve_subset_recursion
from jaxwalk.markov.exact.renewal import TOLERANCE, OccupancySeries, compute_occupancy_series, solve_renewal_equation
from jaxwalk.markov.exact.squaring import build_search_limit_error, find_step_by_squaring, is_squaring_feasible
from jaxwalk.markov.structure import build_mask
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk
from jaxwalk.threads import parallel_map

MAX_HORIZON = 10**8
# The limit on targets * steps in the search for an item count, and on the number of targets.
MAX_SERIES_SIZE = 20_000_000
MAX_SUBSET_OPERATIONS = 2 * 10**10
# The search for an item count doubles its horizon up to `MAX_SEARCH_STEPS`. On a small chain, it switches to repeated
# squaring at `MIN_SQUARING_STEPS`.
INITIAL_SEARCH_STEPS, MIN_SQUARING_STEPS, MAX_SEARCH_STEPS = 2**10, 2**12, 2**18


def count_expected_items(probabilities: np.ndarray) -> np.ndarray:
    """Reduce (..., steps + 1, targets) hit probabilities to (..., steps + 1) item counts, excluding hits at time 0."""
    expected_hits = probabilities.sum(axis=-1)
    return expected_hits - expected_hits[..., :1]


class HitSolver:
    """Computes hit probabilities for fixed, distinct targets.

    It caches the latest `OccupancySeries`, so the walks passed to it may differ only in `transition`, `jump` and `rho`.
    """

    def __init__(self, targets: Targets, max_items: int | None = None) -> None:
        validate_integer("the number of targets", len(targets), 1, MAX_SERIES_SIZE)
        self.targets = targets
        self.max_items = len(targets) if max_items is None else validate_integer("max_items", max_items, 1, 2**63)
        self.stops_early = self.max_items < len(targets)
        self._cache_key: Any = None
        self._cached_series: OccupancySeries | None = None

    def compute_hit_probabilities(self, walk: Walk, steps: int) -> np.ndarray:
        """Return the (steps + 1, targets) hit probabilities, averaged over the starts of `walk`."""
        return np.asarray(
            sum(weight * self._solve_chain(component, steps)[0] for weight, component in walk.split_by_start())
        )

    def solve_per_start(self, walk: Walk, steps: int) -> np.ndarray:
        required_bytes = (
            16 * walk.start_matrix.shape[0] * len(self.targets) * validate_integer("steps", steps, 0, MAX_HORIZON)
        )
        require_memory(required_bytes, "the exact solution", "use fewer starts, targets or steps")
        return walk.map_starts(lambda component: self._solve_chain(component, steps))

    def check_subset_limit(self, walk: Walk, steps: int) -> None:
        """Raise `InputError` if `max_items` requires a subset recursion of more than `MAX_SUBSET_OPERATIONS`."""
        if not self.stops_early:
            return
        target_count = len(self.targets)
        start_target_count = int(np.count_nonzero(self.targets.sum_by_target(walk.initial_distribution)))
        subset_count = sum(comb(target_count, size) for size in range(min(self.max_items, 32)))
        operations_per_step = 10**5 + subset_count * (100 * target_count + int(walk.chain.edges) + walk.chain.states)
        if operations_per_step * (start_target_count + 1) * max(steps, 200) > MAX_SUBSET_OPERATIONS:
            raise InputError(
                f"max_items={self.max_items} with {target_count:,} targets and steps={steps:,} exceeds the limit "
                f"of {MAX_SUBSET_OPERATIONS:.0e} operations for the exact recursion over subsets; reduce max_items, "
                "targets or steps"
            )

    def find_steps_for_items(self, walk: Walk, items: float, steps: int) -> int | None:
        """Return the first step whose expected item count reaches `items`, or None. `steps` is the initial horizon."""
        if not 0 <= (items := to_python_scalar(items, "items")) < np.inf:
            raise InputError(f"items must be finite and non-negative, not {items!r}")
        tolerance, asymptote = 10 * TOLERANCE * items, None
        while True:
            item_counts = count_expected_items(self.compute_hit_probabilities(walk, steps))
            if asymptote is None and item_counts[-1] < items + tolerance:
                asymptote = self._compute_item_asymptote(walk)
            if asymptote is not None and items > asymptote + tolerance:
                return None
            is_at_asymptote = asymptote is not None and items > asymptote - tolerance
            if len(matching_steps := np.flatnonzero(item_counts >= items - tolerance)):
                # A count that attains its asymptote does so by a finite increment. A tiny one is only asymptotic.
                increment = np.diff(item_counts, prepend=-1)[matching_steps[0]]
                return None if is_at_asymptote and increment < 1e3 * tolerance else int(matching_steps[0])
            # A count that attains its asymptote does so within the length of the longest simple path.
            is_past_longest_path = steps > 2 * walk.chain.states * (self.max_items if self.stops_early else 1)
            has_converged = asymptote is not None and item_counts[-1] == item_counts[steps // 2]
            if is_past_longest_path and (is_at_asymptote or has_converged):
                return None
            is_reachable = asymptote is not None and items < asymptote - tolerance
            can_square = not self.stops_early and is_squaring_feasible(walk, self.targets)
            if is_reachable and steps >= MIN_SQUARING_STEPS and can_square:
                return find_step_by_squaring(walk, self.targets, items - tolerance)
            if 2 * steps > min(MAX_SERIES_SIZE // len(self.targets), MAX_SEARCH_STEPS):
                raise build_search_limit_error(items, steps)
            steps *= 2

    def _compute_item_asymptote(self, walk: Walk) -> float:
        """Return the expected item count over an infinite horizon, or an upper bound on it if the walk stops early."""
        expected_hits = sum(
            weight * compute_ever_hit_probabilities(component, self.targets).sum()
            for weight, component in walk.split_by_start()
        )
        return min(self.max_items, expected_hits - walk.initial_distribution[self.targets.states].sum())

    def _solve_chain(self, walk: Walk, steps: int) -> np.ndarray:
        """Return (starts, steps + 1, targets) hit probabilities. All starts must share one transition matrix."""
        steps = validate_integer("steps", steps, 0, MAX_HORIZON)
        self.check_subset_limit(walk, steps)
        if self.stops_early:
            return np.array(
                [solve_subset_recursion(single, self.targets, steps, self.max_items) for single in walk.split_by_row()]
            )
        if walk.has_start_axis or len(walk.absorbing_states) or not self.targets.are_singletons:
            return solve_backward_recursion(walk, self.targets, steps)
        return solve_renewal_equation(self._get_occupancy_series(walk, steps), walk, steps)[None]

    def _get_occupancy_series(self, walk: Walk, steps: int) -> OccupancySeries:
        key, series = (walk.chain, walk.starts.tobytes()), self._cached_series
        if series is None or self._cache_key != key or series.from_start.shape[1] < steps + 2:
            require_memory(64 * len(self.targets) * steps, "the exact solution", "use fewer targets or steps")
            series = compute_occupancy_series(walk, self.targets.states, steps + 1)
            self._cache_key, self._cached_series = key, series
        return series


def solve_hits_by_time(walk: Walk, targets: Targets, times: np.ndarray) -> np.ndarray:
    """Return (starts, times, targets) hit probabilities of a uniformised walk, by making each target absorbing."""

    def solve_target(states: np.ndarray) -> np.ndarray:
        propagator = Propagator(walk.with_absorbing_indices(states), is_backward=True)
        trace = propagator.compute_trace(build_mask(states, walk.chain.states)[:, None] * 1.0, times)
        return walk.start_matrix @ trace[:, :, 0].T

    return np.stack(list(parallel_map(solve_target, targets)), axis=-1).clip(0, 1)
