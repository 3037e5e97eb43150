"""MatrixMarket, NumPy and SciPy matrix files."""

__lazy_modules__ = ["scipy.io"]

import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.io
from scipy import sparse

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read import files
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.markov.chain import require_chain_size

INTEGER, REAL = r"[-+]?\d+", r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def read_matrix_market(data: bytes, options: NetworkReadOptions) -> Edges:
    # SciPy's parser reads past the end of a last line that has no newline.
    text = files.convert_to_utf8(data, options.encoding).strip() + b"\n"
    with files.wrap_parser_errors("MatrixMarket"):
        row_count, _, entry_count, storage, field, _ = scipy.io.mminfo(io.BytesIO(text))
        require_chain_size(row_count, entry_count, has_labels=True)
        if field == "complex":
            raise InputError("the MatrixMarket field is complex, but weights must be real")
        _validate_entries(re.sub(rb"\A(?:\s*%.*\n)+\s*.*\n", b"", text), storage, field)
        # SciPy rejects a plus sign. One in an exponent can be omitted too.
        matrix = scipy.io.mmread(io.BytesIO(text.replace(b"+", b"")), spmatrix=False)
    return Edges.from_matrix(matrix, [str(row + 1) for row in range(row_count)], "MatrixMarket, with rows as sources")


def _validate_entries(body: bytes, storage: str, field: str) -> None:
    """SciPy's parser ignores the rest of a line after an unexpected character, so it would read 1,5 as 1."""
    patterns = [INTEGER, INTEGER] if storage == "coordinate" else []
    patterns += [] if field == "pattern" else [INTEGER if "integer" in field else REAL]
    line_pattern = r"[ \t]*(?:" + r"[ \t]+".join(patterns) + r"[ \t]*)?"
    # Arrow's regex engine checks the whole file in linear time.
    if not pc.match_substring_regex(pa.scalar(body, pa.large_binary()), rf"\A(?:{line_pattern}\n)*\z").as_py():
        line = next(line for line in body.decode().split("\n") if not re.fullmatch(line_pattern, line, re.ASCII))
        raise InputError(f"the line {line[:60]!r} is not a valid entry of a MatrixMarket '{storage} {field}' file")


def read_numpy(data: bytes, options: NetworkReadOptions) -> Edges:
    with files.wrap_parser_errors("NumPy or SciPy"):
        stored = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(stored, np.ndarray):
            matrix = stored
        elif "format" in stored:
            require_chain_size(int(stored["shape"].max()), 0)
            matrix = sparse.load_npz(io.BytesIO(data))
            if hasattr(matrix, "check_format"):
                matrix.check_format()
        elif len(stored) == 1:
            matrix = stored[stored.files[0]]
        else:
            raise InputError(f"expected one matrix, and found the arrays {format_truncated_list(stored)}")
        return Edges.from_matrix(matrix, None)
