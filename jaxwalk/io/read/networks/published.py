"""Edge lists with a published, fixed layout: USF, Small World of Words, SNAP, KONECT, SNAFU and NetworkX."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from jaxwalk.errors import InputError, format_truncated_list
from jaxwalk.io.read import files
from jaxwalk.io.read.networks.edge_columns import EDGE_ROLES
from jaxwalk.io.read.networks.edge_lists import read_edge_list
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.io.read.tables.sources import parse_text_table
from jaxwalk.io.read.tables.table import RawTable

USF_HEADER = re.compile(rb"CUE, ?TARGET, ?NORMED\?")
# A number in a Python dict, which NumPy may have wrapped in the name of its type.
DICT_NUMBER = r"': (?:np\.\w+\()?'?(?P<number>[-+.\d][^,)}']*|nan|inf)"


def _read_fixed_layout(table: RawTable, options: NetworkReadOptions, format_name: str, **layout: object) -> Edges:
    """`layout` gives the format's default options, which those in `options` override."""
    keys = {key: value for key, value in layout.items() if dict(options)[key] is None}
    edges = read_edge_list(
        table, options.model_copy(update=keys | {"format": "rates" if options.has_rates else "edges"})
    )
    return replace(edges, notes=[format_name, *edges.notes[1:]])


def _parse_table(
    data: bytes, options: NetworkReadOptions, delimiter: str | None = None, quotes: bool = True
) -> RawTable:
    return parse_text_table(
        files.convert_to_utf8(data, options.encoding), EDGE_ROLES, options, delimiter, quotes=quotes
    )


def _check_edge_count(edges: Edges, declared: re.Match[bytes] | None) -> None:
    if declared and edges.entries.nnz < int(declared[1]):
        raise InputError(f"the file is truncated: it declares {int(declared[1]):,} edges and has {edges.entries.nnz:,}")


def read_usf(parts: list[tuple[str, bytes]], options: NetworkReadOptions) -> Edges:
    """Appendix A is Latin-1 text inside a few lines of HTML, split into files by the cue's first letter."""
    bodies: list[bytes] = []
    for name, data in parts:
        if not (header := USF_HEADER.search(data, 0, 4096)):
            raise InputError(f"{name} is not a USF appendix file, and only those can be read together")
        body, closing_tag, _ = data[header.start() :].partition(b"\n<")
        if not closing_tag and b"<" in data[: header.start()]:
            raise InputError(f"{name} is truncated: its closing HTML lines are missing")
        bodies.append(body.partition(b"\n")[2] if bodies else body)
    if not bodies:
        raise InputError("the directory has no files")
    table = _parse_table(b"\n".join(bodies), options.model_copy(update={"encoding": "latin-1"}), ",")
    return _read_fixed_layout(table, options, "USF norms", source="1", target="2", weight="#P")


def read_usf_file(data: bytes, options: NetworkReadOptions) -> Edges:
    return read_usf([("the input", data)], options)


def read_small_world(data: bytes, options: NetworkReadOptions) -> Edges:
    """In this format, a quote character is part of a word."""
    return _read_fixed_layout(_parse_table(data, options, "tab", quotes=False), options, "Small World of Words")


def read_snap(data: bytes, options: NetworkReadOptions) -> Edges:
    """SNAP lists each edge of an undirected graph once."""
    table = _parse_table(data, options, options.delimiter)
    edges = _read_fixed_layout(table, options, "SNAP", header=bool(table.is_header))
    _check_edge_count(edges, re.search(rb"# Nodes: \d+ Edges: (\d+)", data[:4096]))
    return replace(edges, undirected=data.startswith(b"# Undirected graph") and not options.directed)


def read_konect(data: bytes, options: NetworkReadOptions) -> Edges:
    """The columns are source, target, weight and time. Each side of a bipartite network is numbered separately."""
    text = files.convert_to_utf8(data, options.encoding)
    structure = text.lstrip(b"% ").split(None, 1)[0]
    table = parse_text_table(re.sub(rb"(?m)^%.*", b"", text), {}, options, "space").apply_header(False)
    if structure == b"bip" and table.width > 1:
        sides = [pc.binary_join_element_wise(side, table.columns[i], "") for i, side in enumerate("LR")]
        table = replace(table, columns=[*sides, *table.columns[2:]])
    format_name = "KONECT, bipartite, with the states L1, L2, ... and R1, R2, ..." if structure == b"bip" else "KONECT"
    edges = _read_fixed_layout(
        table, options, format_name, source="1", target="2", weight="3" if table.width > 2 else None
    )
    _check_edge_count(edges, re.match(rb".*\n% *(\d+) +\d+ +\d+ *\n", text))
    return replace(edges, undirected=structure != b"asym")


def read_snet(data: bytes, options: NetworkReadOptions) -> Edges:
    table = _parse_table(data, options, options.delimiter)
    edges = _read_fixed_layout(table, options, "a SNAFU network", header=bool(table.is_header))
    return replace(edges, undirected=not options.directed, ignore_duplicates=True)


def read_snafu_graph(data: bytes, options: NetworkReadOptions) -> Edges:
    """SNAFU writes every pair of items for each subject, with edge=1 for the adjacent pairs."""
    table = _parse_table(data, options, ",").apply_header(True)
    if table.is_varying(0) and options.weight is None:
        subjects = format_truncated_list(pc.unique(table.get_text(0)).to_pylist(), 3)
        raise InputError(f"the subjects {subjects} each have a network; keep one, or set data.weight=edge to sum them")
    edges = _read_fixed_layout(table, options, "a SNAFU network", source="item1", target="item2", weight="edge")
    return replace(edges, undirected=not options.directed)


def read_networkx_edge_list(data: bytes, options: NetworkReadOptions) -> Edges:
    """Each line ends in a dict. NetworkX's reader evaluates each dict separately, and fails on NumPy scalars."""
    text = files.convert_to_utf8(data, options.encoding)
    lines = pc.utf8_trim_whitespace(pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten())
    is_comment = pc.and_not(pc.starts_with(lines, "#"), pc.ends_with(lines, "}"))
    lines = lines.filter(pc.and_not(pc.not_equal(lines, ""), is_comment))
    delimiter = re.escape(lines[0].as_py().partition("{")[0][-1:])
    parts = pc.extract_regex(
        lines, rf"^(?P<source>[^{delimiter}]+){delimiter}(?P<target>[^{delimiter}]+){delimiter}(?P<values>\{{.*\}})$"
    )
    if parts.null_count:
        line = lines.filter(parts.is_null())[0].as_py()
        raise InputError(f"the line {line[:60]!r} is not two labels and a dict; for labels with spaces, use GraphML")
    sources, targets, dicts = parts.flatten()
    key_patterns = pc.unique(pc.replace_substring_regex(dicts, r"': ('[^']*'|\"[^\"]*\"|[-+.\d]+)", "':")).to_pylist()
    columns = {"source": sources, "target": targets}
    for name in sorted(
        {name for pattern in key_patterns for name in re.findall(r"[{ ]'([^']+)':", pattern)} - {*columns}
    ):
        matches = pc.extract_regex(dicts, rf"[{{ ]'{re.escape(name)}{DICT_NUMBER}")
        if matches.null_count < len(matches):
            # As in NetworkX, an edge without a weight has weight 1. A rate has no default.
            columns[name] = pc.struct_field(matches, 0).fill_null("" if options.has_rates else "1")
    table = RawTable(
        list(columns), [pa.chunked_array([cells]).cast(pa.string()) for cells in columns.values()], "point"
    )
    return _read_fixed_layout(table.apply_header(True), options, "a NetworkX edge list", source="1", target="2")
