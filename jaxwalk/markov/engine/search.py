"""First hits of history-dependent walks: cue-based retrieval, or a walk with lapses (random guesses)."""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxwalk.markov.engine.kernel import Buffer, HitLog
from jaxwalk.markov.engine.recorders import FirstHits
from jaxwalk.markov.engine.step import Step, WalkBatch

# The stop condition reads only per-walk counters, so it can be checked frequently.
CHECK_INTERVAL = 32
# The limit on guess draws per walk. A guess is resampled until it is an unvisited target, and takes no time.
MAX_GUESS_DRAWS = 2**24


class _SearchState(NamedTuple):
    log: HitLog
    item_count: Array
    elapsed_steps: Array  # excludes the draws made while `is_guessing`
    is_guessing: Array
    is_new: Array  # whether the last step reached a target that was not yet hit


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Search:
    """Returns the record of `first_hits`.

    With `keeps_cue`, the source row changes only when a step hits an unvisited target. After any other step, the walk
    samples from the same row again, and may jump. With probability `lapse_threshold / 2**63`, a first hit is
    discarded and replaced by an unvisited target sampled from the guess row.
    """

    lapse_threshold: np.uint64 | None
    steps: np.int64  # at most `first_hits.steps`
    first_hits: FirstHits = field(metadata={"static": True})
    keeps_cue: bool = field(metadata={"static": True})

    @property
    def bytes_per_walk(self) -> int:
        return self.first_hits.bytes_per_walk

    def __call__(self, walks: WalkBatch) -> Buffer:
        lanes, first_hits = walks.lanes, self.first_hits
        steps = jnp.asarray(self.steps, first_hits.hit_format.signed_time_dtype)

        def is_active(state: _SearchState) -> Array:
            return (state.item_count < first_hits.item_limit) & (state.is_guessing | (state.elapsed_steps < steps))

        def update_state(state: _SearchState, step: Step) -> _SearchState:
            elapsed_steps, is_guessing = state.elapsed_steps + ~state.is_guessing, state.is_guessing
            is_recorded = is_active(state) & ~state.log.has_hit(lanes, step.state)
            is_new = is_recorded & (step.state < first_hits.target_count)
            if self.lapse_threshold is not None:
                is_lapse = walks.sample_bernoulli(jnp.asarray(self.lapse_threshold), step.time)
                is_lapse &= is_new & ~is_guessing & (elapsed_steps > 0)
                is_recorded, is_guessing = is_recorded & ~is_lapse, is_lapse | (is_guessing & ~is_new)
            log = state.log.insert_hits(lanes, step.state, elapsed_steps, is_recorded)
            return _SearchState(
                log,
                state.item_count + (is_new & ~is_guessing & (elapsed_steps > 0)),
                elapsed_steps,
                is_guessing,
                is_new,
            )

        def choose_source(state: _SearchState, state_codes: Array, source_codes: Array) -> tuple[Array, Array]:
            if self.keeps_cue:
                return jnp.where(state.is_new, state_codes, source_codes), ~state.is_new
            return jnp.where(state.is_guessing, jnp.asarray(walks.guess_code), state_codes), ~state.is_guessing

        log, elapsed_steps = lanes.create_hit_log(first_hits.hit_format), jnp.full(lanes.shape, -1, steps.dtype)
        all_false = walks.start_tags < 0  # Mosaic cannot lower the negation of a boolean literal
        max_draws = first_hits.steps + (0 if self.lapse_threshold is None else MAX_GUESS_DRAWS)
        return walks.run_steps(
            update_state,
            _SearchState(log, jnp.zeros(lanes.shape, np.int32), elapsed_steps, all_false, all_false),
            # With a multiple of `CHECK_INTERVAL`, the scan kernel compiles no remainder loop.
            -(-max_draws // CHECK_INTERVAL) * CHECK_INTERVAL,
            stop_fn=lambda state, _: ~is_active(state),
            check_interval=CHECK_INTERVAL,
            control_fn=choose_source,
        ).log.finalize_record(lanes)
