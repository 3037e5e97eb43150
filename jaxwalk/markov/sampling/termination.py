"""Checking that sampling will end."""

__lazy_modules__ = ["jaxwalk.markov.exact.dense"]

import numpy as np
from scipy import sparse

from jaxwalk.errors import MAX_STEPS, InputError
from jaxwalk.markov.dense_walk import DenseWalk
from jaxwalk.markov.exact.dense import solver as dense
from jaxwalk.markov.exact.ergodic import build_augmented_matrix
from jaxwalk.markov.exact.rewards import compute_expected_reward
from jaxwalk.markov.rewards import RewardModel
from jaxwalk.markov.structure import find_reachable_states
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_factory import AnyWalk

# The limit on the expected jumps of all continuous-time walks: about a day on a CPU core.
MAX_JUMPS = 10**13
# The expected jumps are solved for only on a chain that is small enough for that to be quick.
MAX_ESTIMATED_STATES, MAX_ESTIMATED_TARGETS = 1000, 10


def require_feasible_jump_count(walk: AnyWalk, walk_count: int, time: float, targets: Targets | None = None) -> None:
    """Raise `InputError` if fast rates would make the walks of a continuous-time chain exceed `MAX_JUMPS`.

    With `targets`, a walk ends once it has hit them all, so the jumps until any one of them are a lower bound.
    """
    if not isinstance(walk, Walk) or (rates := walk.chain.exit_rates) is None or len(rates) > MAX_ESTIMATED_STATES:
        return
    limit = min(MAX_JUMPS / walk_count, MAX_STEPS / 100)
    if float(rates.max()) * time <= limit:
        return
    horizon = float(time) if time < np.inf else None

    def count_jumps(walk: Walk) -> float:
        return float(np.mean(compute_expected_reward(walk.uniformize(), RewardModel(rates), horizon)))

    if (jump_count := count_jumps(walk)) > limit and targets is not None:
        state_sets = list(targets)[:: -(-len(targets) // MAX_ESTIMATED_TARGETS)]
        jump_count = max(count_jumps(walk.with_absorbing_indices(states)) for states in state_sets)
    if jump_count > limit:
        raise InputError(
            f"each walk would make about {jump_count:.1e} jumps, above the limit of {limit:.1e} for "
            f"walks={walk_count:,}; "
            "reduce time or walks, or use the exact functions, whose cost barely depends on the rates"
        )


def require_termination(walk: AnyWalk) -> None:
    """Raise `InputError` if a walk can reach a state from which no absorbing state is reachable."""
    if not isinstance(walk, Walk):
        _require_dense_termination(walk)
        return
    # Avoid one search per start if the edges alone, without jumps and restarts, prove termination.
    if (
        not walk.has_single_matrix
        and walk.rho < 1
        and not len(_find_nonterminating_states(walk, walk.transition_matrix))
    ):
        return
    for _, component in walk.split_by_start():
        if len(states := _find_nonterminating_states(component, build_augmented_matrix(component))):
            raise _build_termination_error(walk.chain.label(int(states[0])))


def _require_dense_termination(walk: DenseWalk) -> None:
    walk.chain.require_constant_matrix("until without steps")
    if walk.is_traced:
        raise InputError("with traced arguments, until cannot be checked to end every walk; set steps")
    visits = dense.compute_visits(walk, None).reshape(walk.chain_count, -1, walk.chain.states)
    for chain_index, _, state in np.argwhere(np.isinf(visits)):
        raise _build_termination_error(walk.chain.label(int(state)), walk.format_chain_index(chain_index))


def _build_termination_error(label: str, prefix: str = "") -> InputError:
    return InputError(
        f"{prefix}a walk may not terminate: it can reach state {label!r}, from which no state in until is reachable. "
        "Pass steps or time, or add that state to until"
    )


def _find_nonterminating_states(walk: Walk, matrix: sparse.csr_array) -> np.ndarray:
    return np.flatnonzero(
        find_reachable_states(matrix, np.flatnonzero(walk.initial_distribution))
        & ~find_reachable_states(matrix.T, walk.absorbing_states)
    )
