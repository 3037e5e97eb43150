"""The items of fluency lists that a likelihood scores, and their probabilities under guessing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from jaxwalk.fluency.analysis.lists import PaddedLists


@dataclass(frozen=True, eq=False)
class ParticipantSample:
    """The participants who produced the lists, from whom frequencies are estimated without `data.frequency`."""

    person_indices: np.ndarray  # [lists]: the person index of each list
    is_named: np.ndarray  # [people, targets]: 1 if a counted item of the person is that target, otherwise 0

    @classmethod
    def from_lists(
        cls, lists: PaddedLists, person_indices: np.ndarray, is_counted: np.ndarray, target_count: int
    ) -> Self:
        """`person_indices` has shape [lists]. The [items] mask `is_counted` excludes held-out items."""
        named = np.zeros((person_indices.max() + 1, target_count))
        named[person_indices[lists.list_indices[is_counted]], lists.flat_words[is_counted]] = 1
        return cls(person_indices, named)

    def count_other_people(self) -> np.ndarray:
        """Return [lists, targets]: the number of people, other than the list's own, who named each target."""
        return self.is_named.sum(axis=0) - self.is_named[self.person_indices]

    def compute_other_log_counts(self, fitted_people: np.ndarray) -> np.ndarray:
        """Return [targets]: the centred log counts of the people whose indices are not in `fitted_people`.

        These people are typically the other groups. The result is 0 if there are none.
        """
        is_other = np.bincount(fitted_people, minlength=len(self.is_named)) == 0
        log_counts = np.log(is_other @ self.is_named + 0.5)
        return log_counts - log_counts.mean()


@dataclass(frozen=True, eq=False)
class Items:
    """The items to be scored, sorted by list and then by position. Each word is a target index."""

    lists: PaddedLists
    frequency: np.ndarray  # [lists, targets]: the word frequencies with which each list is scored
    sample: ParticipantSample | None = (
        None  # set if `frequency` was counted from the lists; the models then estimate it jointly
    )

    @property
    def target_count(self) -> int:
        return self.frequency.shape[1]

    @cached_property
    def list_indices(self) -> np.ndarray:
        """[items]: the list index of each item."""
        return self.lists.list_indices

    @cached_property
    def words(self) -> np.ndarray:
        """[items]: the target index of each item."""
        return self.lists.flat_words

    @cached_property
    def positions(self) -> np.ndarray:
        """[items]: the zero-based position of each item in its list."""
        return np.nonzero(self.lists.valid_mask.T)[1]

    @property
    def uniform_probabilities(self) -> np.ndarray:
        """[items]: the probabilities under a uniform distribution over the unnamed targets."""
        return 1 / (self.target_count - self.positions)

    @cached_property
    def frequency_probabilities(self) -> np.ndarray:
        """[items]: the probabilities under `frequency`, normalised over the unnamed targets."""
        item_weights, never_named = np.zeros(self.lists.words.T.shape), self.frequency.copy()
        item_weights[self.list_indices, self.positions] = self.frequency[self.list_indices, self.words]
        never_named[self.list_indices, self.words] = 0
        unnamed_totals = never_named.sum(axis=1, keepdims=True) + np.cumsum(item_weights[:, ::-1], axis=1)[:, ::-1]
        return item_weights[self.list_indices, self.positions] / unnamed_totals[self.list_indices, self.positions]
