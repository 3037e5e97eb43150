"""Adjacency lists: each line holds a state and then its successors."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from jaxwalk.errors import InputError
from jaxwalk.io.read import files
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables import cells, label_encoding, layout

FORMAT_HINT = "; if each line lists a state and its successors, set data.format=adjacency"


def read_adjacency_list(data: bytes, options: NetworkReadOptions) -> Edges:
    if options.format != "adjacency":
        raise InputError(f"the suffix does not identify the layout{FORMAT_HINT}")
    if keys := [key for key in ("source", "target", "weight") if dict(options)[key] not in (None, "none")]:
        raise InputError(f"data.{keys[0]} does not apply with data.format=adjacency; remove it")
    data = files.convert_to_utf8(data, options.encoding)
    text = (data if options.comments is False else layout.COMMENT.sub(b"", b"\n" + data)).decode()
    # A state without successors has no delimiter, so no majority of lines is required.
    detected = next((mark for mark in "\t;,|" if mark in text), " ")
    delimiter = cells.DELIMITERS.get(options.delimiter, options.delimiter) if options.delimiter else detected
    lines = (cells.split_line(line.strip(" "), delimiter) for line in text.split("\n"))
    rows = [[row[0], *filter(None, row[1:])] for row in lines if any(row)][1 if options.header else 0 :]
    if not any(row[1:] for row in rows) or any(not row[0] or row[-1].endswith("}") for row in rows):
        raise InputError("data.format=adjacency needs lines of a state and its successors, without edge attributes")
    columns = [row[0] for row in rows], [cell for row in rows for cell in row[1:]]
    labels, (sources, targets) = label_encoding.encode_labels(*(pa.chunked_array([column]) for column in columns))
    sources = np.repeat(sources, [len(row) - 1 for row in rows])
    entries = sparse.coo_array((np.ones(len(targets)), (sources, targets)), shape=(len(labels), len(labels)))
    return Edges(entries, labels, ["an adjacency list", "unweighted"])
