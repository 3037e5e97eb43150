"""Counting the transitions in observed sequences of states."""

__lazy_modules__ = ["pandas"]

import itertools
from collections.abc import Iterable, Mapping, Set

import numpy as np
import pandas as pd
from scipy import sparse

from jaxwalk.errors import InputError


def count_transitions(states: np.ndarray, sequence_ids: np.ndarray, state_count: int) -> sparse.coo_array:
    """Return the (states, states) transition counts.

    `states` and `sequence_ids` have shape (observations,). The observations of a sequence are contiguous and in time
    order, and the state index -1 is a missing value.
    """
    is_transition = (sequence_ids[:-1] == sequence_ids[1:]) & (states[:-1] >= 0) & (states[1:] >= 0)
    if not is_transition.any():
        raise InputError("no sequence has two consecutive states, so there is no transition to count")
    sources, destinations = states[:-1][is_transition], states[1:][is_transition]
    counts = sparse.coo_array((np.ones(len(sources)), (sources, destinations)), shape=(state_count, state_count))
    # The conversion to CSR sums duplicates.
    return counts.tocsr().tocoo()


def count_sequence_transitions(sequences: Iterable[Iterable[object]]) -> tuple[sparse.coo_array, list[object]]:
    """Return the (states, states) transition counts of sequences of labels, and the sorted labels."""
    observations, lengths = _flatten_sequences(sequences)
    states, labels = _encode_labels(observations)
    sequence_ids = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    return count_transitions(states, sequence_ids, len(labels)), labels


def _encode_labels(observations: np.ndarray) -> tuple[np.ndarray, list[object]]:
    """Return the (observations,) indices into the sorted labels, with -1 for a missing value, and those labels."""
    try:
        codes, uniques = pd.factorize(observations)
        if "" in uniques.tolist():
            codes, uniques = pd.factorize(np.where(observations == "", np.nan, observations.astype(object)))
    except TypeError as error:
        raise InputError(f"each state in sequences must be hashable, such as a str or an int: {error}") from None
    # An array of integers with a NaN has a float dtype, so convert its labels back.
    labels = [int(label) if isinstance(label, float) and label.is_integer() else label for label in uniques.tolist()]
    are_numbers = all(isinstance(label, int | float | np.number) for label in labels)
    order = np.argsort(np.array(labels if are_numbers else list(map(str, labels)), object))
    index_by_code = np.append(np.argsort(order), -1).astype(np.int32)
    return index_by_code[codes], [labels[code] for code in order]


def _flatten_sequences(sequences: object) -> tuple[np.ndarray, np.ndarray]:
    """Return the (observations,) concatenated labels, and the (sequences,) lengths."""
    if isinstance(sequences, pd.DataFrame):
        raise InputError(
            "sequences is a DataFrame: if each row is an observation, use read_network(frame, format='sequences'); "
            "if each row is a sequence, pass frame.to_numpy()"
        )
    if hasattr(sequences, "ndim") and sequences.ndim == 2:
        array = np.asarray(sequences)
        return array.ravel(), np.full(len(array), array.shape[1])
    if isinstance(sequences, Mapping):
        sequences = sequences.values()
    rows = [_to_label_list(row) for row in (sequences if isinstance(sequences, Iterable) else [sequences])]
    lengths = np.array(list(map(len, rows)), np.int64)
    return np.fromiter(itertools.chain.from_iterable(rows), object, lengths.sum()), lengths


def _to_label_list(sequence: object) -> list[object]:
    if isinstance(sequence, str | bytes | Set | Mapping) or not isinstance(sequence, Iterable):
        raise InputError(
            f"each sequence must be a list of states, not {sequence!r:.40}; for one sequence, pass [sequence]"
        )
    if hasattr(sequence, "tolist"):
        return sequence.tolist()
    return sequence if isinstance(sequence, list) else list(sequence)
