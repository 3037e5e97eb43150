"""The transition probabilities that a walk's rules define, for both sparse SciPy and dense JAX matrices."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

from jaxwalk.arrays import AnyArray


class TransitionOperator(ABC):
    """One step of a walk, whose matrix is ``P = (1 - j) * (M + outer(r, restart)) + outer(j, post_jump)``.

    M is `transition_matrix`, j is `jump_probability`, and r is `restart_probability`. Every vector has shape (states,).
    """

    rho: AnyArray
    jump: str

    @property
    @abstractmethod
    def edge_matrix(self) -> AnyArray:
        """The chain's (states, states) probabilities. The row of a dead end is 0."""

    @property
    @abstractmethod
    def dead_end_mask(self) -> AnyArray: ...

    @property
    @abstractmethod
    def absorbing_mask(self) -> AnyArray: ...

    @property
    @abstractmethod
    def restart_distribution(self) -> AnyArray: ...

    @property
    @abstractmethod
    def has_restarts(self) -> bool:
        """Whether dead ends restart. Otherwise they have a self-loop."""

    @property
    @abstractmethod
    def has_jumps(self) -> bool: ...

    @abstractmethod
    def replace_rows_with_loops(self, matrix: AnyArray, mask: AnyArray) -> AnyArray:
        """Return `matrix` with the rows of the identity matrix where `mask` is true."""

    @property
    def jump_probability(self) -> AnyArray:
        """The probability of a jump: 0 in an absorbing state, and otherwise `rho`."""
        return self.rho * ~self.absorbing_mask

    @cached_property
    def restart_probability(self) -> AnyArray:
        """The probability of a restart given that there is no jump, which is 0 or 1."""
        return float(self.has_restarts) * (self.dead_end_mask & ~self.absorbing_mask)

    @cached_property
    def matrix_without_absorption(self) -> AnyArray:
        matrix = self.edge_matrix
        return matrix if self.has_restarts else self.replace_rows_with_loops(matrix, self.dead_end_mask)

    @cached_property
    def transition_matrix(self) -> AnyArray:
        """The (states, states) transition probabilities given no jump. The row of a state that restarts is 0."""
        return self.replace_rows_with_loops(self.matrix_without_absorption, self.absorbing_mask)

    @cached_property
    def post_jump_distribution(self) -> AnyArray:
        """The distribution after a jump. A jump through an absorbing state is not absorbed there."""
        destination = self.restart_distribution
        if self.jump == "to_cue":
            return destination
        along_edges = self.matrix_without_absorption.T @ destination
        return along_edges + destination * (self.dead_end_mask @ destination) if self.has_restarts else along_edges

    def add_restarts_and_jumps(self, product: AnyArray, multiply_row: Callable[[AnyArray], AnyArray]) -> AnyArray:
        """Return `P @ X`, given the (states, columns) `product` M @ X, and ``multiply_row(row) = row @ X``."""
        if self.has_restarts:
            product = product + self.restart_probability[:, None] * multiply_row(self.restart_distribution)
        if self.has_jumps:
            jump_probability = self.jump_probability[:, None]
            product = (1 - jump_probability) * product + jump_probability * multiply_row(self.post_jump_distribution)
        return product
