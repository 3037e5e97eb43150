"""Translating a sampler's arguments to a recorder, and its record to the sampler's result."""

from dataclasses import dataclass, field
from math import ceil, log
from typing import Any

import jax
import numpy as np

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.engine.continuous import Clock, TimedHits, TimedReturns, TimedRewards, TimedStates, TimedVisits
from jaxwalk.markov.engine.hits import view_as_signed
from jaxwalk.markov.engine.kernel import get_index_dtype
from jaxwalk.markov.engine.recorders import FinalStates, FirstHits, Paths, ReturnTimes, StatesAtTimes, Visits
from jaxwalk.markov.engine.rewards import Rewards, TransitionTable
from jaxwalk.markov.engine.tables import build_tags
from jaxwalk.markov.rewards import RewardModel
from jaxwalk.markov.sampling.arguments import get_time_dtype
from jaxwalk.markov.targets import Targets
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_factory import AnyWalk

# Rewards whose discount is below this do not change a float64 total.
NEGLIGIBLE_WEIGHT = 2.0**-53


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Query:
    """A recorder whose record has shape [rows, lanes], or [lanes] if `row_count` is None. Both may be padded."""

    recorder: Any
    dtype: type = field(metadata={"static": True})
    row_count: int | None = field(default=None, metadata={"static": True})
    # The row of each column of the result, if the caller's targets or times are repeated or unsorted.
    column_rows: AnyArray | None = None
    # Fields of the recorder that differ between the chains of a batch, with a leading axis for them.
    chain_fields: dict[str, Any] = field(default_factory=dict)

    @property
    def column_shape(self) -> tuple[int, ...]:
        if self.row_count is None:
            return ()
        return (self.row_count if self.column_rows is None else len(self.column_rows),)

    def read_record(self, record: AnyArray, lanes: slice) -> AnyArray:
        """Return the (..., walks, *column_shape) values of some lanes. The caller converts them to `dtype`."""
        if isinstance(self.recorder, Visits | TimedVisits):
            return record
        if self.row_count is None:
            return record[..., lanes]
        rows = record[..., : self.row_count, lanes]
        rows = view_as_signed(rows) if isinstance(self.recorder, FirstHits) else rows
        return (rows if self.column_rows is None else rows[..., self.column_rows, :]).swapaxes(-1, -2)


# A query, and the sets of states that its table tags, or None if the tags are the state indices.
type TaggedQuery = tuple[Query, Targets | None]


def create_clock(walk: AnyWalk, horizon: float) -> Clock | None:
    """Return None for a walk in discrete time."""
    if not isinstance(walk, Walk) or walk.chain.exit_rates is None:
        return None
    return Clock(walk.chain.exit_rates * ~walk.absorbing_mask, np.float64(horizon))


def create_hit_query(walk: AnyWalk, targets: Targets, horizon: Any, max_items: int | None) -> TaggedQuery:
    column_rows = None if isinstance(targets.inverse_indices, slice) else targets.inverse_indices.astype(np.int32)
    has_end_tag, clock = len(walk.absorbing_states) > 0, create_clock(walk, horizon)
    recorder = FirstHits(len(targets), 0 if clock else horizon, max_items, has_end_tag)
    if clock:
        timed = TimedHits(clock, build_tags(walk.chain.states, targets).astype(np.int32), len(targets), max_items)
        return Query(timed, np.float64, len(targets), column_rows), None
    tagged_sets = targets.with_set(walk.absorbing_states) if has_end_tag else targets
    return Query(recorder, get_time_dtype(horizon), len(targets), column_rows), tagged_sets


def create_path_query(state_count: int, steps: int) -> Query:
    return Query(Paths(state_count, steps), np.int32, steps + 1)


def create_state_query(clock: Clock | None, times: np.ndarray, time_indices: np.ndarray) -> Query:
    """The arguments are from `resolve_time_points`. Without a clock, a scalar time gives no column axis."""
    column_rows = (
        None if np.array_equal(time_indices, np.arange(len(times))) else time_indices.reshape(-1).astype(np.int32)
    )
    if clock:
        return Query(TimedStates(Clock(clock.exit_rates, times[-1]), times), np.int32, len(times), column_rows)
    steps = int(times[-1])
    if not time_indices.ndim:
        return Query(FinalStates(steps), np.int32)
    return Query(StatesAtTimes(times.astype(get_index_dtype(steps)), steps), np.int32, len(times), column_rows)


def create_return_query(walk: AnyWalk, horizon: Any) -> Query:
    clock = create_clock(walk, horizon)
    return Query(TimedReturns(clock), np.float64) if clock else Query(ReturnTimes(horizon), get_time_dtype(horizon))


def create_visit_query(walk: AnyWalk, horizon: Any) -> Query:
    """Its record has shape [states], and is summed over the lanes."""
    clock = create_clock(walk, horizon)
    return Query(TimedVisits(clock), np.float64) if clock else Query(Visits(walk.chain.states, horizon), np.int64)


def create_reward_query(walk: AnyWalk, rewards: RewardModel, horizon: Any) -> TaggedQuery:
    state_count, is_counted = walk.chain.states, ~walk.absorbing_mask
    is_undiscounted = isinstance(rewards.discount, float) and rewards.discount == 1
    weights = {"discount": None if is_undiscounted else rewards.discount, "time_weights": rewards.time_weights}
    if not isinstance(walk, Walk):
        flat_rewards = walk.flatten_rewards(rewards)
        fields = {"reward_by_tag": flat_rewards["by_state"]}
        if (matrices := flat_rewards["by_transition"]) is not None:
            fields["transitions"] = TransitionTable(matrices.reshape(walk.chain_count, -1), state_count)
        return Query(Rewards(None, horizon, **weights), np.float64, chain_fields=fields), None
    by_state, transitions = np.where(is_counted, rewards.by_state, 0), None
    if rewards.by_transition is not None:
        transitions = TransitionTable.from_matrix(rewards.by_transition.multiply(is_counted[:, None]).tocsr())
    if clock := create_clock(walk, horizon):
        discount_rate = None if is_undiscounted else rewards.discount_rate
        return Query(TimedRewards(clock, by_state, transitions, discount_rate), np.float64), None
    if transitions is not None:
        return Query(Rewards(by_state, horizon, transitions, **weights), np.float64), None
    # Tagging the states by their rewards keeps the state codes short.
    reward_by_tag, tags = np.unique(by_state, return_inverse=True)
    states = np.argsort(tags, kind="stable")
    tagged_sets = Targets(states, tags[states], len(reward_by_tag))
    return Query(Rewards(reward_by_tag, horizon, **weights), np.float64), tagged_sets


def compute_discounted_horizon(discount: float, is_continuous: bool) -> float:
    """Return the time after which the weight of a reward is negligible. `discount` is below 1."""
    time = log(NEGLIGIBLE_WEIGHT) / log(discount) if discount else 0
    return time if is_continuous else ceil(time)
