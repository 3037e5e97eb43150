"""Spelling suggestions for unmatched words."""

import difflib
from collections.abc import Sequence

import pandas as pd

from jaxwalk.fluency.analysis.scheme import Scheme

# The limit on pairs of words that are compared. A thousand comparisons take about 1 ms.
MAX_COMPARISONS = 10**6
MAX_SUGGESTIONS = 3
# A suggestion needs this `difflib` similarity ratio, or else one word must be a prefix of the other, of this length.
MIN_SIMILARITY_RATIO, MIN_PREFIX_LENGTH = 0.78, 4


def build_unmatched_table(words: pd.Series, known_words: Sequence[str], scheme: Scheme | None = None) -> pd.DataFrame:
    """Return each distinct word, its count and its closest matches in `known_words`, in the format of data.spelling.

    A word that has a category in `scheme` is spelled correctly, and gets no suggestion.
    """
    table = words.value_counts().rename_axis("word").reset_index()
    known_by_key = {word.casefold(): word for word in known_words}
    max_word_count = MAX_COMPARISONS // max(len(known_by_key), 1)
    suggestions = [list[str]() for _ in range(len(table))]
    for index, word in enumerate(table["word"].head(max_word_count)):
        if scheme is None or scheme.get_unmatched_mask([word])[0]:
            suggestions[index] = [known_by_key[key] for key in _suggest_spellings(word.casefold(), list(known_by_key))]
    return table.assign(
        nearest=pd.Series(["".join(matches[:1]) for matches in suggestions], dtype=str),
        also_near=pd.Series([", ".join(matches[1:]) for matches in suggestions], dtype=str),
    )


def _suggest_spellings(word: str, candidates: list[str]) -> list[str]:
    """Return the fuzzy matches of `word`, and then its prefix matches, such as hippopotamus for hippo."""
    fuzzy_matches = difflib.get_close_matches(word, candidates, MAX_SUGGESTIONS, MIN_SIMILARITY_RATIO)
    prefix_matches = [
        candidate
        for candidate in candidates
        if min(len(candidate), len(word)) >= MIN_PREFIX_LENGTH
        and (candidate.startswith(word) or word.startswith(candidate))
    ]
    return list(dict.fromkeys(fuzzy_matches + prefix_matches))[:MAX_SUGGESTIONS]
