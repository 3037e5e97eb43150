"""The labelled states that every kind of chain has."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxwalk.errors import InputError
from jaxwalk.markov.indexing import StateIndexer
from jaxwalk.markov.labels import Vocabulary

type State = str | int | np.integer | tuple[object, ...]
type States = State | Iterable[State] | ArrayLike


class StateSpace:
    """The base class of `Chain` and `DenseChain`, which converts between labels and indices."""

    _indexer: StateIndexer

    @property
    def is_continuous(self) -> bool:
        """Whether time is continuous, as for `Chain.from_rates`."""
        return False

    @property
    def schedule_length(self) -> int | None:
        """The number of matrices of `DenseChain.from_schedule`, or None if the chain does not vary with time."""
        return None

    def require_constant_matrix(self, operation: str) -> None:
        if self.schedule_length is not None:
            raise InputError(
                f"{operation} needs an infinite horizon, and the schedule ends after {self.schedule_length:,} steps; "
                "set steps, or use hit_probabilities or distribution if the function has no such parameter"
            )

    @property
    def states(self) -> int:
        """The number of states."""
        return self._indexer.state_count

    @property
    def labels(self) -> tuple[str, ...]:
        """The label of each state, in index order: "0", "1", ... if none were passed."""
        return self._indexer.labels

    @property
    def vocabulary(self) -> Vocabulary:
        """The lookup from label to index."""
        return self._indexer.vocabulary

    def label(self, index: int) -> str:
        """Return the label of a state.

        Parameters
        ----------
        index : int
            The state's index, such as an element of the result of `paths`.

        Returns
        -------
        str
        """
        return self._indexer.get_label(index)

    def index(self, state: State, role: str = "state") -> int:
        """Return the index of a state.

        Parameters
        ----------
        state : str, int or tuple
            A label or an index, as described in `Chain`.
        role : str, default "state"
            The name of the argument, for error messages.

        Returns
        -------
        int
            Other functions take this object as an index even if the labels are integers. The result of arithmetic
            on it is a plain `int`.
        """
        return self._indexer.resolve_index(state, role)

    def resolve_indices(self, states: Any, argument_name: str = "state") -> np.ndarray:
        """Return a one-dimensional int64 array with the index of one state, or of each state in an iterable."""
        return self._indexer.resolve_indices(states, argument_name)

    def is_label(self, state: object) -> bool:
        """Return whether `state` is a string, or a tuple that labels a state."""
        return self._indexer.is_label(state)
