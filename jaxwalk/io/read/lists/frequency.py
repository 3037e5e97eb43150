"""Read word frequencies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read.options import ReadOptions
from jaxwalk.io.read.tables.states import read_values
from jaxwalk.markov.labels import Vocabulary


def read_frequency(source: Any, options: ReadOptions, targets: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Return frequencies of shape (targets,), and parse notes.

    Counts of spellings that match the same target are summed. A target with no count gets half the smallest positive
    count in `source`.
    """
    if isinstance(source, Mapping | pd.Series):
        counts_by_word, notes = dict(source), list[str]()
    else:
        counts_by_word, notes = read_values(source, options, True)
    words = list(map(str, counts_by_word))
    counts = pd.to_numeric(pd.Series(list(counts_by_word.values())), errors="coerce").to_numpy(np.float64)
    is_valid = np.isfinite(counts) & (counts >= 0)
    if not is_valid.all():
        raise InputError(f"data.frequency of {words[is_valid.argmin()]!r} must be a finite, non-negative number")
    vocabulary = Vocabulary(words)
    frequency = np.array([counts[vocabulary.find_matches(target)].sum() for target in targets])
    if not frequency.any():
        raise InputError(
            f"data.frequency has no positive count for any target, such as {format_truncated_list(targets, 4)}"
        )
    if missing := [target for target, count in zip(targets, frequency, strict=True) if not count]:
        notes.append(
            f"{len(missing):,} targets have no count, and get half the minimum: {format_truncated_list(missing, 4)}"
        )
    return np.where(frequency > 0, frequency, counts[counts > 0].min() / 2), notes
