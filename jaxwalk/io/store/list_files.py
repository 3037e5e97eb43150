"""Stream simulated lists to a CSV or Parquet file, one batch at a time."""

__lazy_modules__ = ["pyarrow.csv", "pyarrow.parquet"]

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import CSVWriter
from pyarrow.parquet import ParquetWriter

from jaxwalk.fluency.analysis.lists import PaddedLists
from jaxwalk.io.spreadsheet import escape_formulas
from jaxwalk.io.store import directories

ENCODED_STRING = pa.dictionary(pa.int32(), pa.string())
SNAFU_COLUMN_TYPES = {
    "id": pa.int64(),
    "listnum": pa.int8(),
    "category": ENCODED_STRING,
    "item": ENCODED_STRING,
    "rt": pa.int64(),
    "RTstart": pa.int64(),
    "group": ENCODED_STRING,
}


@contextmanager
def open_list_writer(
    directory: Path, file_format: str, words: list[str], category: str, network_name: str
) -> Iterator[Callable[[range, PaddedLists], None]]:
    """Open lists.csv or lists.parquet, and yield a function that appends a batch, given its walk indices and lists.

    The layout is SNAFU's, with one row per item. An empty list has one row with an empty item, and the column
    `group` contains `network_name`.
    """
    labels = pd.Series([*words, "", category, network_name])
    *item_labels, category, network_name = escape_formulas(labels) if file_format == "csv" else labels
    item_dictionary, empty_item_index = pa.array(item_labels), len(words)
    schema = pa.schema(SNAFU_COLUMN_TYPES)
    writer_class = CSVWriter if file_format == "csv" else ParquetWriter

    with directories.open_atomic_file(directory / f"lists.{file_format}") as file, writer_class(file, schema) as writer:

        def write_batch(walk_indices: range, lists: PaddedLists) -> None:
            has_row = lists.valid_mask.T.copy()  # shape (walks, positions)
            has_row[:, 0] = True
            is_empty = ~lists.valid_mask.T[has_row]
            item_indices = np.where(is_empty, empty_item_index, lists.words.T[has_row]).astype(np.int32)
            zeros = np.zeros(len(is_empty), np.int32)
            columns = [
                np.repeat(np.arange(walk_indices.start, walk_indices.stop), np.maximum(lists.lengths, 1)),
                zeros.astype(np.int8),
                pa.DictionaryArray.from_arrays(zeros, [category]),
                pa.DictionaryArray.from_arrays(item_indices, item_dictionary),
                pa.array(lists.irts.T[has_row].astype(np.int64), mask=is_empty),
                pa.array(lists.irts.cumsum(axis=0).T[has_row], mask=is_empty),
                pa.DictionaryArray.from_arrays(zeros, [network_name]),
            ]
            writer.write_table(pa.table(columns, schema=schema))

        yield write_batch
