"""Applying a command's settings to its dataset, and describing the result."""

from dataclasses import replace
from itertools import compress

import numpy as np

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read.dataset import Dataset
from jaxwalk.io.read.state_options import load_state_values, resolve_states
from jaxwalk.markov.graph_statistics import compute_reachable_mask
from jaxwalk.markov.structure import find_components
from jaxwalk.markov.transforms import lesion, rewire
from jaxwalk.markov.walk import Walk
from jaxwalk.markov.walk_definition import WalkRules
from jaxwalk.settings import DeadEndSettings, NullModelSettings, WalkRuleSettings


def apply_null_models(dataset: Dataset, settings: NullModelSettings) -> Dataset:
    """Return the dataset with the selected null models and lesion applied, and appended to its name."""
    chain, scheme, descriptions = dataset.chain, dataset.scheme, []
    if settings.rewire:
        chain = rewire(chain, settings.null_seed)
        new_edge_fraction = 1 - chain.matrix.multiply(dataset.chain.matrix).count_nonzero() / max(chain.edges, 1)
        descriptions.append(f"rewired ({new_edge_fraction:.0%} of edges are new)")
    if settings.lesion:
        chain = lesion(chain, settings.lesion, settings.null_seed)
        descriptions.append(f"{100 * settings.lesion:g}% of edges removed")
    if settings.shuffle_categories:
        if scheme is None:
            raise InputError("shuffle_categories=true requires a category scheme; set data.scheme")
        scheme = scheme.shuffle_categories(dataset.words, settings.null_seed)
        descriptions.append("categories shuffled")
    if not settings.word_length:
        descriptions.append("no word length")
    return replace(dataset, name=", ".join([dataset.name, *descriptions]), chain=chain, scheme=scheme)


def build_walk_rules(dataset: Dataset, settings: DeadEndSettings, needs_start: bool = True) -> WalkRules:
    """Validate the dataset's start and targets, and return the walk rules that all of a command's models share."""
    dataset.validate_start_and_targets(dict(settings).get("walks"), needs_start)
    rules = WalkRules(dead_ends=settings.dead_ends)
    if isinstance(settings, WalkRuleSettings):
        jump_to, data, inputs = settings.jump_to, dataset.settings, dataset.inputs
        is_keyword = isinstance(jump_to, str) and jump_to in ("cue", "uniform")
        rules["jump_to"] = jump_to if is_keyword else load_state_values("jump_to", jump_to, data, inputs)
        rules["avoid"] = resolve_states("avoid", settings.avoid, data, dataset.chain, inputs)
    return rules


def drop_avoided_targets(dataset: Dataset, settings: WalkRuleSettings) -> Dataset:
    """Remove the states in `avoid` from the targets, if the targets defaulted to all states."""
    if settings.avoid is None or dataset.has_explicit_targets:
        return dataset
    avoided = resolve_states("avoid", settings.avoid, dataset.settings, dataset.chain, dataset.inputs)
    return dataset.select_targets(~np.isin(dataset.targets, dataset.chain.resolve_indices(avoided, "avoid")))


def find_unreachable_targets(dataset: Dataset, walk: Walk) -> list[str]:
    return list(compress(dataset.words, dataset.target_sets.sum_by_target(compute_reachable_mask(walk)) == 0))


def describe_dataset(dataset: Dataset, walk: Walk | None) -> list[str]:
    """Return notes with the dataset's counts, how each input was read, and the targets that cannot be hit."""
    chain = dataset.chain
    unreachable = find_unreachable_targets(dataset, walk) if walk else []
    dead_end_rule = f" ({walk.dead_ends})" if walk and len(chain.dead_ends) else ""
    notes = [
        f"{chain.states:,} states, {chain.edges:,} edges, {len(chain.dead_ends):,} dead ends{dead_end_rule}, "
        f"{find_components(chain.matrix).max() + 1:,} strong components; "
        f"{len(dataset.targets):,} targets, {len(dataset.unmatched):,} unmatched, {len(unreachable):,} unreachable.",
        *dataset.inputs.format_notes(),
    ]
    if walk and len(walk.absorbing_states):
        notes.append(f"A walk ends on {format_truncated_list(map(chain.label, walk.absorbing_states.tolist()))}.")
    if dataset.unmatched:
        notes.append(f"Not in the network: {format_truncated_list(dataset.unmatched)}.")
    # Unreachable targets are expected in the built-in datasets, so there the count is sufficient.
    if unreachable and not dataset.is_unmodified_builtin:
        notes.append(f"No path leads to {format_truncated_list(unreachable)}.")
    return notes
