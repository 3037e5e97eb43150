"""Resolving a state argument, which may be a label or an index, to an index."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.markov.labels import StateIndex, StateIndexArray, Vocabulary, is_index

# A longer tuple is taken for a sequence of states, without converting it to a string.
MAX_TUPLE_LABEL_LENGTH = 99


class StateIndexer:
    """The labels of a chain's states, and the rules that decide whether an integer is a label or an index.

    An integer is an index, unless the labels are integers that differ from the indices. In that case:

    - If the labels were passed as integers, an `int` is a label. A NumPy or JAX integer, which may come from a
      sampler, is rejected if it is also valid as the index of another state.
    - If the labels were passed as strings of digits, an integer is an index, and is rejected if it is also the label
      of another state.
    """

    def __init__(self, state_count: int, labels: Any = None) -> None:
        self.state_count = state_count
        self._explicit_labels: tuple[str, ...] | None = None
        self._has_integer_labels = False
        if labels is not None:
            labels = list(labels.tolist() if hasattr(labels, "tolist") else labels)
            self._explicit_labels = _validate_labels(labels, state_count)
            self._has_integer_labels = any(map(_is_integer_type, set(map(type, labels))))

    # A `DenseChain` holds its indexer as static data, and equal labels must not cause a recompilation.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, StateIndexer) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, ...]:
        return self.state_count, self._explicit_labels, self._has_integer_labels

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return self._explicit_labels or tuple(map(str, range(self.state_count)))

    @property
    def typed_labels(self) -> tuple[str, ...] | list[int]:
        """The labels as integers if they were passed as integers or omitted, and otherwise as strings."""
        if self._explicit_labels is None or (self._has_integer_labels and _are_integer_strings(self.labels)):
            return list(map(int, self.labels))
        return self.labels

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.labels)

    def get_label(self, index: int) -> str:
        return self._explicit_labels[index] if self._explicit_labels else str(index)

    def is_label(self, state: object) -> bool:
        """Return whether `state` is a string, or a tuple that labels a state, as in a NetworkX grid graph."""
        return isinstance(state, str) or (
            isinstance(state, tuple)
            and len(state) <= MAX_TUPLE_LABEL_LENGTH
            and str(state) in self.vocabulary.index_by_word
        )

    def resolve_index(self, state: object, argument_name: str) -> StateIndex:
        """Return the index of one state. `argument_name` is used in error messages."""
        if self.is_label(state):
            return StateIndex(self.vocabulary.get_index(str(state), argument_name))
        if is_index(state) and not isinstance(state, StateIndex) and self.has_ambiguous_integers:
            if self._has_integer_labels:
                if isinstance(state, np.integer):
                    self._reject_ambiguous_labels(np.array([state]), argument_name)
                return StateIndex(self.vocabulary.get_index(str(state), argument_name))
            self._reject_ambiguous_index(state, argument_name)
        if not is_index(state) or not 0 <= state < self.state_count:
            raise InputError(
                f"{argument_name} must be a label or an index from 0 to {self.state_count - 1}, not {state!r}"
            )
        return StateIndex(state)

    def resolve_indices(self, states: Any, argument_name: str) -> np.ndarray:
        """Return a one-dimensional int64 array with the index of one state, or of each state in an iterable."""
        if self._is_label_sequence(states):
            return np.arange(self.state_count)
        if hasattr(states, "__array__"):
            array = np.atleast_1d(np.asarray(states))
            if array.ndim == 1 and array.dtype.kind in "iu":
                return self._resolve_integer_array(array, isinstance(states, StateIndexArray), argument_name)
            states = array.tolist()
        elif self.is_label(states) or not isinstance(states, Iterable):
            states = [states]
        return np.array([self.resolve_index(state, argument_name) for state in states], np.int64)

    @cached_property
    def has_ambiguous_integers(self) -> bool:
        """Whether the labels are integers, and some differ from the indices of their states."""
        labels = self._explicit_labels or ()
        are_integers = self._has_integer_labels or _are_integer_strings(labels)
        return are_integers and any(label != str(index) for index, label in enumerate(labels))

    def _is_label_sequence(self, states: object) -> bool:
        """Return whether `states` is all the labels in order, which needs no lookup."""
        return (
            isinstance(states, list | tuple)
            and len(states) == self.state_count
            and set(map(type, states)) == {str}
            and tuple(states) == self.labels
        )

    def _is_in_range(self, integers: np.ndarray) -> bool:
        return bool(((integers >= 0) & (integers < self.state_count)).all())

    def _resolve_integer_array(self, integers: np.ndarray, is_resolved: bool, argument_name: str) -> np.ndarray:
        if (is_resolved or not self.has_ambiguous_integers) and self._is_in_range(integers):
            return integers.astype(np.int64)
        distinct, inverse = np.unique(integers, return_inverse=True)
        if self._has_integer_labels:
            self._reject_ambiguous_labels(distinct, argument_name)
        return self.resolve_indices(distinct.tolist(), argument_name)[inverse]

    def _reject_ambiguous_labels(self, integers: np.ndarray, argument_name: str) -> None:
        """Raise `InputError` if NumPy `integers` are all valid indices, and select other states as labels."""
        if not self._is_in_range(integers):
            return
        for index in integers.tolist():
            if (label := self.get_label(index)) != str(index):
                raise InputError(
                    f"{argument_name} has NumPy or JAX integers, which could be indices or labels: index {index} has "
                    f"the label {label!r}. For indices, such as those from paths or final_states, pass "
                    "np.array(chain.labels)[indices]; for labels, pass labels.tolist()"
                )

    def _reject_ambiguous_index(self, index: int, argument_name: str) -> None:
        """Raise `InputError` if `index`, as a string, is the label of another state."""
        if (labelled_index := self.vocabulary.index_by_word.get(str(index), index)) == index:
            return
        hint = f"; index {index} has the label {self.get_label(int(index))!r}" if 0 <= index < self.state_count else ""
        raise InputError(
            f"{argument_name} {index} could be an index or the label of state {labelled_index}; "
            f"pass labels as strings, such as {str(index)!r}{hint}"
        )


def _validate_labels(labels: Iterable[object], state_count: int) -> tuple[str, ...]:
    strings = tuple(map(str, labels))
    if len(strings) != state_count:
        raise InputError(f"there are {len(strings):,} labels for {state_count:,} states; pass one label per state")
    if len(set(strings)) < state_count:
        duplicates = (label for label, count in Counter(strings).items() if count > 1)
        raise InputError(f"labels must be unique; repeated: {format_truncated_list(duplicates)}")
    return strings


def _are_integer_strings(labels: Iterable[str]) -> bool:
    return all(label.lstrip("-").isdecimal() for label in labels)


def _is_integer_type(label_type: type) -> bool:
    return issubclass(label_type, int | np.integer) and label_type is not bool
