"""Encoding columns of state labels as indices."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxwalk.threads import parallel_map


def encode_labels(*columns: pa.ChunkedArray, has_missing: bool = False) -> tuple[list[str], list[np.ndarray]]:
    """Return the labels, sorted so that the order of the rows does not matter, and each column as indices."""
    encoded = list(parallel_map(lambda column: column.dictionary_encode().combine_chunks(), columns))
    distinct = pa.concat_arrays([column.dictionary for column in encoded])
    # pandas writes a column of integers that has a missing value as floats, so 1.0 is the label 1.
    is_float = pc.ends_with(distinct, ".0")
    if (
        pc.any(is_float).as_py()
        and (has_missing or not pc.all(is_float).as_py())
        and pc.all(pc.match_substring_regex(distinct, r"^-?\d+(\.0)?$")).as_py()
    ):
        distinct = pc.replace_substring(distinct, ".0", "")
    merged = distinct.dictionary_encode()
    labels = merged.dictionary
    keys = {"length": pc.binary_length(labels)} if pc.all(pc.ascii_is_decimal(labels)).as_py() else {}
    order = pc.sort_indices(pa.table(keys | {"label": labels}), [(key, "ascending") for key in [*keys, "label"]])
    rank = np.empty(len(labels), np.int32)
    rank[order.to_numpy()] = np.arange(len(labels))
    ranks = np.split(rank[merged.indices.to_numpy()], np.cumsum([len(column.dictionary) for column in encoded[:-1]]))
    indices = [lookup[column.indices.to_numpy()] for lookup, column in zip(ranks, encoded, strict=True)]
    return labels.take(order).to_pylist(), indices


def get_case_notes(labels: list[str]) -> list[str]:
    if len(labels) < 100_000 and (collision_count := len(labels) - len(set(map(str.casefold, labels)))):
        return [f"{collision_count:,} labels differ from another only in case, and stay separate states"]
    return []
