"""Validating a walk's start and rules, and resolving their labels, for every kind of chain."""

from abc import ABC, abstractmethod
from typing import Final, Literal, Self, TypedDict

import numpy as np

from jaxwalk.errors import (
    InputError,
    build_unknown_key_error,
    format_truncated_list,
    require_concrete,
    validate_choice,
    validate_probability,
)
from jaxwalk.markov.docstrings import fill_docstring
from jaxwalk.markov.starts import resolve_jump_to, resolve_start
from jaxwalk.markov.state_space import States, StateSpace
from jaxwalk.markov.structure import build_mask
from jaxwalk.markov.targets import StateValues, Targets, TargetsLike, resolve_state_set

TRANSITIONS = ("uniform", "weighted")
JUMPS: Final = ("through_cue", "to_cue")
DEAD_ENDS = ("stay", "restart", "prune")

type Distribution = StateValues
type Start = States | Distribution


class WalkRules(TypedDict, total=False):
    """The keyword arguments of `Walk`, which every sampler and exact solver accepts."""

    rho: float
    jump: Literal["through_cue", "to_cue"] | None
    jump_to: Literal["cue", "uniform"] | Distribution
    dead_ends: Literal["stay", "restart", "prune"]
    transition: Literal["uniform", "weighted"]
    avoid: States | None


@fill_docstring
class WalkDefinition[ChainType: StateSpace](ABC):
    """The validated definition of a random walk. Its attributes hold state indices, never labels.

    Parameters
    ----------
    $chain
    $start
    $rules
    """

    # The axes that index separate chains.
    batch_shape: tuple[int, ...] = ()

    def __init__(
        self,
        chain: ChainType,
        start: Start,
        *,
        rho: float = 0.0,
        jump: Literal["through_cue", "to_cue"] | None = None,
        jump_to: Literal["cue", "uniform"] | Distribution = "cue",
        dead_ends: Literal["stay", "restart", "prune"] = "stay",
        transition: Literal["uniform", "weighted"] = "weighted",
        avoid: States | None = None,
        **unknown_keywords: object,
    ) -> None:
        require_concrete({"start": start, "avoid": avoid, "rho": rho})
        for name in unknown_keywords:
            raise build_unknown_key_error(name, WalkRules.__annotations__)
        jumps_to_start = isinstance(jump_to, str) and jump_to == "cue"
        self.rho = validate_probability("rho", rho)
        self.jump = validate_choice("jump", jump or ("through_cue" if jumps_to_start else "to_cue"), JUMPS)
        self.dead_ends = validate_choice("dead_ends", dead_ends, DEAD_ENDS)
        self.transition = validate_choice("transition", transition, TRANSITIONS)
        self.chain, pruned_states = self._transform_chain(chain)

        resolved_start = resolve_start(self.chain, start, pruned_states)
        self.starts = resolved_start.states
        self.start_distribution = resolved_start.distribution
        # Whether an exact result has a leading axis with one entry per start.
        self.has_start_axis = resolved_start.is_sequence
        # The sorted indices of the absorbing states.
        self.absorbing_states = (
            np.empty(0, np.int64) if avoid is None else resolve_state_set(self.chain, avoid, "avoid")
        )
        # The (states,) distribution that `jump_to` specifies, or None if each walk returns to its own start.
        self.teleport_distribution = (
            self.start_distribution if jumps_to_start else resolve_jump_to(self.chain, jump_to, pruned_states)
        )

    @abstractmethod
    def _transform_chain(self, chain: ChainType) -> tuple[ChainType, np.ndarray]:
        """Validate `chain`, and return it with `transition` and pruning applied, and the indices of pruned states."""

    @abstractmethod
    def with_absorbing_indices(self, indices: np.ndarray) -> Self:
        """Return a copy in which the states with these indices are also absorbing."""

    @property
    def absorbing_mask(self) -> np.ndarray:
        return build_mask(self.absorbing_states, self.chain.states)

    def resolve_targets(self, targets: TargetsLike) -> Targets:
        """Resolve the public argument of this name, and check that no target contains an absorbing state."""
        resolved = Targets.from_argument(self.chain, targets)
        if len(overlap := np.intersect1d(resolved.states, self.absorbing_states)):
            raise InputError(
                f"the targets and avoid overlap in {format_truncated_list(map(self.chain.label, overlap))}; "
                "remove those states from one of them"
            )
        return resolved

    def with_absorbing_states(self, states: States | None) -> Self:
        """Resolve the labels or indices `states`, and return a walk in which they are also absorbing."""
        return self if states is None else self.with_absorbing_indices(resolve_state_set(self.chain, states, "until"))
