"""Unoptimised reference implementations, which do not import jaxwalk."""

import itertools

import numpy as np


def generate_weights(seed, state_count=7, density=0.4, dead_end_count=1):
    """Return (states, states) weights with an edge to each next state. The last `dead_end_count` rows are 0."""
    rng = np.random.default_rng(seed)
    weights = rng.random((state_count, state_count)) * (rng.random((state_count, state_count)) < density)
    weights[np.arange(state_count), (np.arange(state_count) + 1) % state_count] += 0.2
    weights[state_count - dead_end_count :] = 0
    return weights


def build_transition_matrix(
    weights, initial, rho=0.0, jump=None, jump_to="cue", dead_ends="stay", transition="weighted"
):
    """Return the dense transition matrix, with jumps and restarts, for the (states,) start distribution `initial`."""
    weights = np.array(weights if transition == "weighted" else weights > 0, float)
    jump = jump or ("through_cue" if isinstance(jump_to, str) and jump_to == "cue" else "to_cue")
    is_kept = np.ones(len(weights), bool)
    if dead_ends == "prune":
        for _ in weights:
            is_kept = weights.sum(axis=1) > 0
            weights[:, ~is_kept] = 0
    restart = {"cue": initial, "uniform": np.ones(len(weights))}[jump_to] if isinstance(jump_to, str) else jump_to
    restart = restart * is_kept / (restart * is_kept).sum()
    for state in np.flatnonzero(weights.sum(axis=1) == 0):
        weights[state] = restart if dead_ends == "restart" else np.eye(len(weights))[state]
    matrix = weights / weights.sum(axis=1, keepdims=True)
    return (1 - rho) * matrix + rho * (restart if jump == "to_cue" else restart @ matrix)


def enumerate_paths(matrix, initial, steps):
    """Yield (path, probability) for each path of `steps` transitions that has a positive probability."""
    for path in itertools.product(range(len(matrix)), repeat=steps + 1):
        probability = initial[path[0]] * np.prod([matrix[edge] for edge in itertools.pairwise(path)])
        if probability:
            yield path, probability


def compute_hit_cdf(matrix, initial, target, steps):
    """Return the (steps + 1,) cumulative distribution of the first hitting time of the state `target`."""
    distribution, first_hit_probabilities = initial.copy(), []
    for _ in range(steps + 1):
        first_hit_probabilities.append(distribution[target])
        distribution[target] = 0
        distribution = distribution @ matrix
    return np.cumsum(first_hit_probabilities)


def compute_first_hits(paths, targets):
    """Return the (walks, targets) first hitting times of (walks, times) `paths`, with -1 for no hit."""
    is_on_target = np.asarray(paths)[:, :, None] == np.asarray(targets)
    return np.where(is_on_target.any(axis=1), is_on_target.argmax(axis=1), -1)


def to_hit_lists(hits):
    """Return, for each row of (walks, targets) `hits`, the sorted (time, target index) pairs after time 0."""
    return [sorted((int(time), target) for target, time in enumerate(row) if time > 0) for row in hits]


def split_into_patches(words, categories, rule):
    """Split `words` into patches, each a list of indices. `categories` maps a word to its set of categories."""
    index_lists, shared_categories = [], set()
    for index, word in enumerate(words):
        word_categories = categories.get(word, set())
        if shared_categories & word_categories:
            index_lists[-1].append(index)
            shared_categories = word_categories if rule == "fluid" else shared_categories & word_categories
        else:
            index_lists.append([index])
            shared_categories = word_categories
    return index_lists


def compute_position_means(words, irts, categories, rule):
    """Return the mean IRT of the k-th item after a switch ("pk"), and of the k-th item before one ("mk")."""
    index_lists = split_into_patches(words, categories, rule)
    by_position = {f"p{k}": [patch[k - 1] for patch in index_lists[1:] if len(patch) >= k] for k in (1, 2, 3)}
    by_position |= {f"m{k}": [patch[-k] for patch in index_lists[:-1] if len(patch) >= k] for k in (1, 2)}
    return {name: np.mean([irts[i] for i in indices]) if indices else np.nan for name, indices in by_position.items()}


def assert_frequencies(counts, probabilities, sample_size):
    """Assert that `counts` are within 4.5 binomial standard errors, and are 0 where the probability is 0."""
    probabilities = np.asarray(probabilities).clip(0, 1)
    assert not np.asarray(counts)[probabilities == 0].any()
    standard_errors = np.sqrt(probabilities * (1 - probabilities) / sample_size)
    errors = abs(np.asarray(counts) / sample_size - probabilities)
    np.testing.assert_array_less(errors, 4.5 * standard_errors + 2 / sample_size)
