"""`Dataset`: a chain with its start, targets and category scheme."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.fluency.analysis.scheme import Scheme
from jaxwalk.fluency.analysis.similarity import Similarity
from jaxwalk.io.read.files import InputLog
from jaxwalk.io.read.options import DataSettings
from jaxwalk.markov.chain import Chain
from jaxwalk.markov.labels import StateIndexArray
from jaxwalk.markov.targets import Targets

MAX_IMPLICIT_TARGETS = 10_000


@dataclass(frozen=True)
class Dataset:
    """A chain with its start, targets and category scheme, as returned by `load_data`.

    Pass it as `data` to any command, or pass `chain`, `start` and `targets` to a sampler or an exact solver.

    Attributes
    ----------
    name : str
        The name of the network, which is printed on every output.
    chain : Chain
        The transition probabilities and state labels.
    start : int, array, dict or None
        The `start` argument of the samplers: the index of the cue, an array of state indices of shape (starts,),
        or a distribution, as a dict of weights or an array of shape (states,). None if no start was set.
    targets : array of shape (targets,), or Targets
        The `targets` argument of the samplers: distinct state indices, or `Targets` if any target is a set of states.
    words : list of str
        The name of each target.
    scheme : Scheme or None
        The categories of each word.
    unmatched : list of str
        The requested targets, or the words of the scheme, that are not states of `chain`.
    inputs : InputLog
        The checksum of each input file, and a description of how it was parsed.
    settings : DataSettings
        The validated `data.` keys.
    set_names : list of str or None
        The name of each target, if any target is a set of states.
    frequency : array of shape (targets,), or None
        The word frequencies from `data.frequency`.
    embeddings : Similarity or None
        The word vectors from `data.embeddings`.
    """

    name: str
    chain: Chain
    start: Any
    targets: Any
    scheme: Scheme | None
    unmatched: list[str]
    inputs: InputLog
    settings: DataSettings
    set_names: list[str] | None = None
    frequency: np.ndarray | None = None
    embeddings: Similarity | None = None

    @property
    def is_unmodified_builtin(self) -> bool:
        """Whether this is a built-in dataset with its default start, targets and scheme."""
        keys = ("cue", "starts", "start_distribution", "targets", "sets", "scheme")
        return self.settings.name != "custom" and all(getattr(self.settings, key) is None for key in keys)

    @property
    def is_paper_dataset(self) -> bool:
        """Whether this is the USF dataset with its defaults, on which the published results are replicated."""
        return self.settings.name == "usf" and self.is_unmodified_builtin

    @cached_property
    def words(self) -> list[str]:
        """The name of each target."""
        return self.set_names or [self.chain.label(target) for target in self.targets]

    @cached_property
    def target_sets(self) -> Targets:
        return Targets.from_argument(self.chain, self.targets)

    @property
    def has_explicit_targets(self) -> bool:
        """Whether `data.targets`, `data.sets` or a scheme selects the targets. Otherwise every state is a target."""
        return self.settings.targets is not None or self.settings.sets is not None or self.scheme is not None

    @property
    def frequency_or_in_degree(self) -> np.ndarray:
        """`frequency`, or else each target's in-degree plus 0.5, which keeps it positive. Shape (targets,)."""
        if self.frequency is not None:
            return self.frequency
        in_degrees = np.bincount(self.chain.matrix.indices, minlength=self.chain.states)
        return self.target_sets.sum_by_target(in_degrees) + 0.5

    def select_targets(self, mask: np.ndarray) -> "Dataset":
        """Return a copy with the targets selected by `mask`, a boolean array of shape (targets,)."""
        frequency = None if self.frequency is None else self.frequency[mask]
        return replace(self, targets=self.targets[mask], frequency=frequency)

    def get_patch_source(self, switch: str) -> Scheme | Similarity | None:
        """Return the scheme or similarity with which the rule `switch` divides a list into patches."""
        if switch != "similarity_drop":
            return self.scheme
        return self.embeddings or Similarity(self.chain.vocabulary, self.chain)

    def require_single_targets(self, command: str) -> None:
        if self.set_names:
            raise InputError(
                f"{command} supports single-state targets and no sets; remove data.sets, and any set in data.targets"
            )

    def check_implicit_target_count(self) -> None:
        if not self.has_explicit_targets and self.chain.states > MAX_IMPLICIT_TARGETS:
            raise InputError(
                f"data.targets is required for a network of over {MAX_IMPLICIT_TARGETS:,} states, and this one has "
                f"{self.chain.states:,}; set data.targets=FILE or [a,b]"
            )

    def validate_start_and_targets(self, walk_count: int | None = None, needs_start: bool = True) -> None:
        """Raise `InputError` if there is no target or no start, or if the starts do not divide `walk_count`."""
        if not len(self.targets):
            raise InputError(
                f"the network has none of the targets, such as {format_truncated_list(self.unmatched, 4)}; "
                "check data.targets and data.scheme"
            )
        if self.start is None and needs_start:
            raise InputError("no start state is set; set data.cue=LABEL, data.starts or data.start_distribution")
        start_count = len(self.start) if isinstance(self.start, StateIndexArray) else 0
        if start_count and walk_count and walk_count % start_count:
            raise InputError(
                f"walks={walk_count} must be a multiple of the {start_count:,} starts in data.starts, "
                "so that each has the same number of walks"
            )

    def compute_digest(self) -> str:
        """Return the SHA-256 of all fields that affect results. Stored sweeps include it, so it must stay stable."""
        matrix, targets, hasher = self.chain.matrix, self.target_sets, hashlib.sha256()
        set_indices = [] if targets.are_singletons else [targets.target_indices]
        for array in (matrix.indptr, matrix.indices, targets.states, *set_indices):
            hasher.update(array.astype("<i8").data)
        # Rounding to float32 removes last-digit differences between platforms.
        hasher.update(matrix.data.astype("<f4").data)
        start = self.start if isinstance(self.start, dict) else np.asarray(self.start).tolist()
        hasher.update(repr((start, self.words, self.scheme and self.scheme.pairs)).encode())
        for array in (self.frequency, self.embeddings and self.embeddings.source):
            hasher.update(array.astype("<f4").tobytes() if isinstance(array, np.ndarray) else b"")
        return hasher.hexdigest()
