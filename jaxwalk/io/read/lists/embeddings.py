"""Read word embeddings from a GloVe or word2vec text file, a table or a mapping."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxwalk.errors import InputError
from jaxwalk.io.numbers import is_number
from jaxwalk.io.read import files
from jaxwalk.io.read.options import ReadOptions
from jaxwalk.io.read.tables.sources import parse_text_table, read_table
from jaxwalk.io.read.tables.states import WORD_NAMES
from jaxwalk.io.read.tables.table import RawTable
from jaxwalk.markov.labels import Vocabulary

# Matches word2vec's optional line of sizes, then captures one line with a word and space-separated coordinates.
VECTOR_FILE_START = re.compile(rb"(?:\d+ \d+\r?\n)?(\S+(?: [-+.\deE]+){2,} ?\r?\n)")


def read_embeddings(source: Any, options: ReadOptions) -> tuple[tuple[Vocabulary, np.ndarray], list[str]]:
    """Return the vocabulary with its vectors, of shape (words, dimensions), and parse notes."""
    if isinstance(source, Mapping | pd.Series):
        words, notes = list(map(str, source.keys())), list[str]()
        try:
            vectors = np.array([np.asarray(vector, np.float64) for _, vector in source.items()])
        except (TypeError, ValueError):
            raise InputError("data.embeddings must map each word to a numeric vector of the same length") from None
    else:
        table = _read_embedding_table(source, options)
        (words, vectors), notes = _split_words_and_vectors(table), table.notes
    if vectors.ndim != 2 or vectors.shape[1] < 2:
        raise InputError(f"data.embeddings must have shape (words, dimensions >= 2), not {vectors.shape}")
    is_invalid = ~np.isfinite(vectors).all(axis=1) | ~vectors.any(axis=1)
    if is_invalid.any():
        raise InputError(
            f"the embedding of {words[is_invalid.argmax()]!r} is zero or not finite, so its cosine similarity is "
            "undefined; remove it"
        )
    row_by_word = Vocabulary(words).index_by_word
    for row, word in enumerate(words):
        if row_by_word[word] != row and not np.allclose(vectors[row], vectors[row_by_word[word]], atol=1e-5):
            raise InputError(f"{word!r} has two embeddings that differ; remove one")
    words, vectors = list(row_by_word), vectors[list(row_by_word.values())]
    return (Vocabulary(words), vectors), [f"{len(words):,} words of {vectors.shape[1]:,} numbers", *notes]


def _read_embedding_table(source: object, options: ReadOptions) -> RawTable:
    if files.is_path(source):
        source = files.load_file(files.resolve_existing_path(source))
        if source.extension in (".npy", ".npz"):
            raise InputError(
                f"an {source.extension} file has no words; save it with pandas.DataFrame(vectors, "
                "index=words).to_csv(...)"
            )
        if match := VECTOR_FILE_START.match(source.data):
            text = files.convert_to_utf8(source.data[match.start(1) :], options.encoding)
            # Quotes and # are ordinary tokens in GloVe and word2vec files.
            return parse_text_table(text, {}, options.model_copy(update={"comments": False}), "space", quotes=False)
    return read_table(source, {"word": WORD_NAMES}, options)


def _split_words_and_vectors(table: RawTable) -> tuple[list[str], np.ndarray]:
    """Take the words from the only text column, or from the header if there is none, as in forager's files."""
    # pandas names the coordinate columns 0, 1, 2, ... and leaves the index column unnamed.
    has_range_header = table.header[1:] == list(map(str, range(table.width - 1))) and table.width > 4
    has_text_header = table.header[0].casefold() in ("", "word") or not all(map(is_number, table.header[1:]))
    table = table.apply_header(bool(table.is_header or has_text_header or has_range_header))
    named_word_columns = [i for i in table.match_names(WORD_NAMES) if all(map(str.isalnum, table.get_sample(i)))]
    word_columns = [column for column in table.get_other_columns() if table.is_text(column)] or named_word_columns
    value_columns = [
        column for column in table.get_other_columns(*word_columns) if table.header[column] or not table.is_header
    ]
    if not value_columns or len(word_columns) > 1 or not (word_columns or any(map(str.isalpha, table.header))):
        raise InputError("data.embeddings must have words in one column or in the header, and numbers elsewhere")
    values = table.parse_numbers(value_columns, "coordinate")  # shape (columns, rows)
    if word_columns:
        return table.get_labels(word_columns[0], "word").to_pylist(), values.T
    return [table.header[column] for column in value_columns], values
