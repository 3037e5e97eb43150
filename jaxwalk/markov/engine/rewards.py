"""The recorder of total rewards."""

from dataclasses import dataclass, field
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse

from jaxwalk.arrays import AnyArray
from jaxwalk.markov.engine.kernel import Lanes
from jaxwalk.markov.engine.recorders import run_until_absorbed
from jaxwalk.markov.engine.step import Step, WalkBatch

# Up to this many states, the rewards of transitions are stored densely, and take one load.
MAX_DENSE_STATES = 2**10


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TransitionTable:
    """The rewards of transitions: a flattened dense matrix, or a CSR matrix with a zero entry after each row."""

    values: AnyArray
    state_count: int = field(metadata={"static": True})
    columns: AnyArray | None = None
    row_offsets: AnyArray | None = None
    search_depth: int = field(default=0, metadata={"static": True})

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array) -> Self:
        if (state_count := matrix.shape[0]) <= MAX_DENSE_STATES:
            return cls(matrix.toarray().ravel(), state_count)
        matrix = matrix.copy()
        matrix.sum_duplicates()
        row_ends, depth = matrix.indptr[1:], int(np.diff(matrix.indptr).max()).bit_length()
        columns = np.insert(matrix.indices, row_ends, state_count).astype(np.int32)
        row_offsets = (matrix.indptr + np.arange(state_count + 1)).astype(np.uint32)
        return cls(np.insert(matrix.data, row_ends, 0), state_count, columns, row_offsets, depth)

    def look_up_rewards(self, lanes: Lanes, sources: Array, destinations: Array) -> Array:
        if self.columns is None:
            return lanes.gather_elements(self.values, sources * self.state_count + destinations)
        # A binary search for the row's first column that is at least the destination. Its last column always is.
        low, high = (
            lanes.gather_elements(self.row_offsets, sources),
            lanes.gather_elements(self.row_offsets, sources + 1) - 1,
        )
        for _ in range(self.search_depth):
            middle = low + (high - low >> 1)
            is_before = lanes.gather_elements(self.columns, middle) < destinations
            low, high = jnp.where(is_before, middle + 1, low), jnp.where(is_before, high, middle)
        is_found = lanes.gather_elements(self.columns, low) == destinations
        return jnp.where(is_found, lanes.gather_elements(self.values, low), 0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Rewards:
    """Records the [lanes] totals that `RewardModel` defines. Every reward in or from an absorbing state must be 0.

    With `transitions`, the tags must be the state indices.
    """

    reward_by_tag: AnyArray
    steps: int = field(metadata={"static": True})
    transitions: TransitionTable | None = None
    discount: AnyArray | None = None
    time_weights: AnyArray | None = None
    bytes_per_walk = 12

    def __call__(self, walks: WalkBatch) -> Array:
        lanes = walks.lanes

        def add_reward(carry: tuple[Array, AnyArray], step: Step) -> tuple[Array, AnyArray]:
            (total, weight), reward = carry, lanes.gather_elements(self.reward_by_tag, step.state)
            if self.transitions is not None:
                reward += jnp.where(
                    step.time > 0, self.transitions.look_up_rewards(lanes, step.previous, step.state), 0
                )
            if self.time_weights is not None:
                reward *= lanes.gather_elements(self.time_weights, step.time)
            return (total + reward, None) if weight is None else (total + weight * reward, weight * self.discount)

        weight = None if self.discount is None else jnp.ones((1,) * len(lanes.shape), np.float64)
        return run_until_absorbed(walks, add_reward, (jnp.zeros(lanes.shape, np.float64), weight), self.steps)[0]
