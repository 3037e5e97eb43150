"""The expected total reward of a walk on a `Chain`, over a finite or an infinite horizon."""

import numpy as np
from scipy import sparse

from jaxwalk.cancellation import raise_if_cancelled
from jaxwalk.errors import InputError
from jaxwalk.markov.exact.absorption import solve_expected_rewards
from jaxwalk.markov.exact.ergodic import ErgodicDecomposition, build_augmented_matrix
from jaxwalk.markov.exact.excursions import ExcursionSolver, check_no_nan
from jaxwalk.markov.exact.propagation import Propagator
from jaxwalk.markov.rewards import RewardModel
from jaxwalk.markov.walk import Walk

# A stationary mean reward below this fraction of the mean absolute reward is indistinguishable from 0.
DRIFT_TOLERANCE = 1e-6


def compute_expected_reward(walk: Walk, rewards: RewardModel, horizon: float | None) -> np.ndarray:
    """Return the expected total, with shape (starts,) if `walk` has a start axis. `walk` is in discrete time."""
    if horizon is not None:
        return walk.map_starts(
            lambda component: component.start_matrix @ _sum_until_horizon(component, rewards, horizon)
        )
    if rewards.is_discounted:
        return walk.map_starts(lambda component: component.start_matrix @ _sum_discounted(component, rewards))
    if rewards.by_transition is None:
        return walk.squeeze_start_axis(_sum_undiscounted(walk, rewards))
    return walk.map_starts(lambda component: _sum_undiscounted(component, rewards))


def build_undefined_sum_error() -> InputError:
    return InputError(
        "the sum of reward is undefined with steps=None: its positive and negative parts both diverge, and "
        f"their stationary mean is 0 within a relative tolerance of {DRIFT_TOLERANCE:g}; set steps, discount or until"
    )


def _compute_state_rewards(walk: Walk, rewards: RewardModel) -> tuple[np.ndarray, np.ndarray]:
    """Return the reward of each state, and the expected reward of its next transition. Both are 0 if it is absorbing.

    In continuous time the first is a rate that includes the transitions, and the second is 0.
    """
    by_state, by_source, by_transition = rewards.by_state, np.zeros(walk.chain.states), rewards.by_transition
    if by_transition is not None:
        if walk.uniformization_rate:
            # The self-loops of a uniformised chain are not transitions.
            by_transition = by_transition - sparse.diags_array(by_transition.diagonal())
        along_edges = walk.transition_matrix.multiply(by_transition).sum(axis=1)
        by_source = walk.add_restarts_and_jumps(along_edges[:, None], lambda row: (by_transition @ row)[:, None])[:, 0]
    if walk.uniformization_rate:
        by_state, by_source = by_state + walk.uniformization_rate * by_source, np.zeros_like(by_source)
    return np.where(walk.absorbing_mask, 0, by_state), np.where(walk.absorbing_mask, 0, by_source)


def _sum_until_horizon(walk: Walk, rewards: RewardModel, horizon: float) -> np.ndarray:
    """Return the (states,) expected totals from each state."""
    by_state, by_source = _compute_state_rewards(walk, rewards)
    propagator, weights = Propagator(walk, is_backward=True, discount=rewards.discount), rewards.time_weights
    if weights is not None:
        propagator.require_cost(horizon * propagator.estimate_product_cost(1), horizon)
        values = weights[-1] * by_state
        for weight, next_weight in zip(weights[-2::-1], weights[:0:-1], strict=True):
            raise_if_cancelled()
            values = weight * by_state + next_weight * by_source + walk.apply_backward(values[:, None])[:, 0]
        return values
    columns = np.column_stack([by_state, by_source] if by_source.any() else [by_state])
    final, totals = propagator.advance_columns(columns, horizon)
    if walk.uniformization_rate:
        return totals[:, 0]
    return totals[:, 0] + rewards.discount * totals[:, 1:].sum(axis=1) + rewards.discount**horizon * final[:, 0]


def _sum_discounted(walk: Walk, rewards: RewardModel) -> np.ndarray:
    """Return the (states,) expected totals from each state. Discounting is equivalent to killing the walk."""
    by_state, by_source = _compute_state_rewards(walk, rewards)
    survival, killing, step_rewards = rewards.discount, 1 - rewards.discount, by_state + rewards.discount * by_source
    if rate := walk.uniformization_rate:
        total_rate = rate + rewards.discount_rate
        survival, killing, step_rewards = rate / total_rate, rewards.discount_rate / total_rate, by_state / total_rate
    matrix = build_augmented_matrix(walk)
    # The auxiliary states of restarts and jumps take no time, so they are not discounted.
    is_state = np.arange(matrix.shape[0]) < walk.chain.states
    matrix = sparse.csr_array(matrix.multiply(np.where(is_state, survival, 1)[:, None]))
    matrix.eliminate_zeros()
    step_rewards = np.pad(step_rewards, (0, len(is_state) - len(step_rewards)))
    gains_and_losses = np.column_stack([step_rewards, -step_rewards]).clip(0)
    totals = solve_expected_rewards(matrix, np.ones_like(is_state), gains_and_losses, killing * is_state)[is_state]
    return totals[:, 0] - totals[:, 1]


def _sum_undiscounted(walk: Walk, rewards: RewardModel) -> np.ndarray:
    """Return the (starts,) expected totals, which are inf or -inf where they diverge."""
    step_rewards = np.add(*_compute_state_rewards(walk, rewards)) * walk.step_duration
    solver = ExcursionSolver(walk)
    gains = check_no_nan(solver.compute_total_reward(walk.absorbing_mask, step_rewards.clip(0)))
    losses = check_no_nan(solver.compute_total_reward(walk.absorbing_mask, (-step_rewards).clip(0)))
    if (is_indeterminate := np.isinf(gains) & np.isinf(losses)).any():
        drift_signs = np.atleast_1d(walk.map_starts(lambda component: _compute_drift_signs(component, step_rewards)))
        if (drift_signs[is_indeterminate] == 0).any():
            raise build_undefined_sum_error()
        gains[is_indeterminate], losses[is_indeterminate] = drift_signs[is_indeterminate] * np.inf, 0
    return gains - losses


def _compute_drift_signs(walk: Walk, reward: np.ndarray) -> np.ndarray:
    """Return the (starts,) signs of the stationary mean reward per step, with 0 within `DRIFT_TOLERANCE`."""
    stationary = ErgodicDecomposition(walk).compute_stationary_distributions()
    mean_reward = stationary @ reward
    return np.where(abs(mean_reward) > DRIFT_TOLERANCE * (stationary @ abs(reward)), np.sign(mean_reward), 0)
