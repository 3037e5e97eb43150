"""Pajek files. NetworkX's reader accepts only one section of links, but Pajek writes both *Arcs and *Edges."""

import re

import numpy as np
from scipy import sparse

from jaxwalk.errors import InputError
from jaxwalk.io.read import files
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.markov.chain import require_chain_size

SHAPES = ("ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman")
VERTEX_DATA_SECTIONS = ("*partition", "*vector", "*cluster", "*permutation", "*hierarchy")
TOKEN = re.compile(r'"([^"]*)"|(\S+)')


def read_pajek(data: bytes, options: NetworkReadOptions) -> Edges:
    parser = _PajekParser()
    for line_number, line in enumerate(files.convert_to_utf8(data, options.encoding).decode().split("\n"), 1):
        tokens = [quoted or bare for quoted, bare in TOKEN.findall(line)]
        if not tokens or tokens[0].startswith(("%", "#")):
            continue
        try:
            parser.parse_line(tokens, quote_count=line.count('"'))
        except (ValueError, IndexError) as error:
            cause = "a field is missing" if isinstance(error, IndexError) else error
            raise InputError(f"line {line_number} ({line.strip()[:60]!r}): {cause}") from None
    if not parser.links or parser.remaining_row_count:
        raise InputError("the file ends before its *Arcs, *Edges or *Matrix are complete")
    sources, targets, weights, undirected = np.array(parser.links).T
    entries = sparse.coo_array((weights, (sources.astype(int), targets.astype(int))), shape=(parser.vertex_count,) * 2)
    labels = [parser.names.get(vertex) or str(vertex + 1) for vertex in range(parser.vertex_count)]
    is_matrix = parser.link_section == "*matrix" and not undirected.any()
    return Edges(entries, labels, ["Pajek"], undirected.astype(bool), is_matrix)


class _PajekParser:
    def __init__(self) -> None:
        self.section, self.vertex_count = "", 0
        self.first_mode_size = 0  # 0 unless the network is two-mode
        self.remaining_row_count = 0  # of the current *Matrix section
        self.link_section = ""  # the last section that holds links
        self.names: dict[int, str] = {}
        self.links: list[tuple[int, int, float, bool]] = []  # source, target, weight, is undirected

    def parse_line(self, tokens: list[str], quote_count: int) -> None:
        if re.match(r"\*[A-Za-z]", tokens[0]):
            self._start_section(tokens[0].lower(), tokens[1:])
        elif self.section in ("", "*network", "vertex data", *VERTEX_DATA_SECTIONS):
            self.section = "vertex data" if self.section in VERTEX_DATA_SECTIONS else self.section
        elif quote_count % 2:
            raise ValueError("the line has an unclosed quote")
        elif self.section == "*vertices":
            if len(tokens) == 3 and not quote_count and tokens[2].isalpha() and tokens[2] not in SHAPES:
                raise ValueError("a label with a space needs quotes")
            self.names[self._parse_vertex(tokens[0])] = tokens[1] if len(tokens) > 1 else tokens[0]
        elif self.section in ("*arcs", "*edges"):
            # Drawing options such as "c Blue" may follow, with or without a weight before them.
            has_weight = len(tokens) > 2 and not (tokens[2].isalpha() and len(tokens) > 3)
            self._add_link(tokens[0], tokens[1], float(tokens[2]) if has_weight else 1)
        elif self.section in ("*arcslist", "*edgeslist"):
            for token in tokens[1:]:
                self._add_link(tokens[0], token, 1)
        elif self.remaining_row_count and len(tokens) == self.vertex_count - self.first_mode_size:
            # A two-mode matrix has a row for each vertex of the first mode, and a column for each of the second.
            row = (self.first_mode_size or self.vertex_count) - self.remaining_row_count
            is_two_mode = self.first_mode_size > 0
            entries = enumerate(map(float, tokens), self.first_mode_size)
            self.links.extend((row, column, weight, is_two_mode) for column, weight in entries if weight)
            self.remaining_row_count -= 1
        else:
            raise ValueError(f"the line is not valid in a {self.section} section")

    def _start_section(self, section: str, arguments: list[str]) -> None:
        if self.remaining_row_count:
            raise ValueError("the preceding *Matrix section is incomplete")
        if section == "*vertices" and self.section in VERTEX_DATA_SECTIONS:
            section = "vertex data"  # a partition or vector has a *Vertices line of its own
        elif section in ("*vertices", "*network") and self.vertex_count:
            raise ValueError("the file holds more than one network; save each in a separate .net file")
        elif section == "*vertices":
            self.vertex_count, self.first_mode_size = int(arguments[0]), int(arguments[1]) if arguments[1:] else 0
            if not 0 <= self.first_mode_size < self.vertex_count:
                raise ValueError("the vertex count must be positive, and greater than the size of the first mode")
            require_chain_size(self.vertex_count, 0, has_labels=True)
        elif section.startswith(("*arcs", "*edges", "*matrix")):
            self.link_section = section
        self.section = section
        self.remaining_row_count = (self.first_mode_size or self.vertex_count) if section == "*matrix" else 0

    def _add_link(self, source: str, target: str, weight: float) -> None:
        self.links.append(
            (self._parse_vertex(source), self._parse_vertex(target), weight, self.section.startswith("*edges"))
        )

    def _parse_vertex(self, token: str) -> int:
        if not 1 <= int(token) <= self.vertex_count:
            raise ValueError(f"there is no vertex {token}; vertices are numbered from 1 to {self.vertex_count}")
        return int(token) - 1
