"""GraphML, GEXF and GML.

NetworkX's readers reject mixed edge directions and unused attributes that they cannot convert, drop nested edges, and
read GML's 1e-05 as 1. So the nodes and edges are collected here.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from jaxwalk.column_names import is_metadata, is_weight
from jaxwalk.errors import InputError
from jaxwalk.io.read import files
from jaxwalk.io.read.networks.edges import Edges
from jaxwalk.io.read.options import NetworkReadOptions
from jaxwalk.markov.graphs import GraphEdges, build_graph_edges, extract_graph_edges

MAX_XML_DEPTH = 1000
NUMERIC_TYPES = ("int", "integer", "long", "short", "byte", "float", "double", "bigdecimal", "biginteger")
GML_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]"]+|"')

type Attributes = dict[str, Any]
type GmlList = list[tuple[str, str | GmlList]]


@dataclass
class _GraphBuilder:
    nodes: dict[str, Attributes] = field(default_factory=dict)
    endpoints: list[tuple[str, str]] = field(default_factory=list)
    edge_attributes: list[Attributes] = field(default_factory=list)
    undirected: list[bool] = field(default_factory=list)

    def add_node(self, node_id: str, attributes: Attributes) -> None:
        if node_id in self.nodes:
            raise InputError(f"two nodes have the id {node_id!r}; save each graph in a separate file")
        self.nodes[node_id] = attributes

    def add_edge(self, source: str, target: str, attributes: Attributes, is_directed: bool) -> None:
        self.endpoints.append((source, target))
        self.edge_attributes.append(attributes)
        self.undirected.append(not is_directed)

    def build_edges(self, options: NetworkReadOptions, format_name: str) -> Edges:
        node_indices = {node_id: index for index, node_id in enumerate(self.nodes)}
        indices = [node_indices.setdefault(node_id, len(node_indices)) for pair in self.endpoints for node_id in pair]
        labels, notes = list(node_indices), []
        for key in ("name", "label"):
            if all(names := [str(self.nodes.get(node_id, {}).get(key, "")) for node_id in node_indices]):
                if len(set(names)) == len(names):
                    labels = names
                    break
                notes.append(f"nodes share a {key}, such as {Counter(names).most_common(1)[0][0]!r}, so it is not used")
        weighted = build_graph_edges(indices, self.edge_attributes, len(labels), options.weight, options.has_rates)
        edges = _convert_graph_edges(weighted, labels, format_name, np.array(self.undirected, bool))
        return replace(edges, notes=edges.notes + notes)


def read_graph(graph: Any, options: NetworkReadOptions) -> Edges:
    weighted = extract_graph_edges(graph, options.weight, options.has_rates)
    return _convert_graph_edges(weighted, list(graph), "a NetworkX graph", not graph.is_directed())


def _convert_graph_edges(
    weighted: GraphEdges, labels: Sequence[object], format_name: str, undirected: np.ndarray | bool
) -> Edges:
    entries, attribute, unweighted_count = weighted
    notes = [format_name, f"weighted by {attribute!r}" if attribute else "unweighted"]
    notes += [f"{unweighted_count:,} edges without that attribute have weight 1"] if unweighted_count else []
    return Edges(entries, labels, notes, undirected, weight_name=attribute or "")


def read_graphml(data: bytes, options: NetworkReadOptions) -> Edges:
    builder = _GraphBuilder()
    with files.wrap_parser_errors("GraphML"):
        root = _parse_xml(data)
        if root.find(".//hyperedge") is not None:
            raise InputError("GraphML hyperedges are not supported; replace each with edges")
        node_keys, edge_keys = (_get_graphml_keys(root, domain) for domain in ("node", "edge"))
        for graph in root.iter("graph"):
            default_direction = "true" if graph.get("edgedefault") == "directed" else "false"
            for node in graph.findall("node"):
                attributes = node_keys.read_attributes((data.get("key"), data.text) for data in node.findall("data"))
                # yEd stores the label in its own namespace.
                yed_label = (node.findtext("data//{*}NodeLabel") or "").strip()
                builder.add_node(node.attrib["id"], {"label": yed_label} | attributes)
            for edge in graph.findall("edge"):
                attributes = edge_keys.read_attributes((data.get("key"), data.text) for data in edge.findall("data"))
                is_directed = edge.get("directed", default_direction).strip().lower() in ("true", "1")
                builder.add_edge(edge.attrib["source"], edge.attrib["target"], attributes, is_directed)
    return builder.build_edges(options, "GraphML")


def read_gexf(data: bytes, options: NetworkReadOptions) -> Edges:
    builder = _GraphBuilder()
    with files.wrap_parser_errors("GEXF"):
        [graph] = _parse_xml(data).findall("graph")
        schemas = {"node": _AttributeSchema(), "edge": _AttributeSchema()}
        for domain, schema in schemas.items():
            for key in graph.findall(f"attributes[@class='{domain}']/attribute"):
                is_numeric = domain == "edge" and key.get("type", "").lower() in NUMERIC_TYPES
                schema.add_attribute(key, key.get("title", key.attrib["id"]), is_numeric)

        def read_attributes(element: Element, xml_attribute: str) -> Attributes:
            values = element.findall("attvalues/attvalue")
            pairs = ((value.get("for", value.get("id")), value.get("value")) for value in values)
            static = {xml_attribute: element.get(xml_attribute)} if xml_attribute in element.attrib else {}
            return schemas[element.tag].read_attributes(pairs, static)

        for node in graph.iter("node"):
            builder.add_node(node.attrib["id"], read_attributes(node, "label"))
        for edge in graph.iter("edge"):
            is_directed = edge.get("type", graph.get("defaultedgetype", "undirected")).lower() == "directed"
            builder.add_edge(edge.attrib["source"], edge.attrib["target"], read_attributes(edge, "weight"), is_directed)
    return builder.build_edges(options, "GEXF")


@dataclass
class _AttributeSchema:
    """The attributes that an XML file declares for its nodes, or for its edges."""

    names: dict[str | None, str] = field(default_factory=dict)  # by id
    numeric_names: set[str] = field(default_factory=set)
    defaults: Attributes = field(default_factory=dict)

    def add_attribute(self, key: Element, name: str, is_numeric: bool) -> None:
        self.names[key.get("id")] = name
        if is_numeric:
            self.numeric_names.add(name)
        if (default := key.findtext("default")) is not None:
            self.defaults[name] = _parse_float(default) if is_numeric else default.strip()

    def read_attributes(
        self, pairs: Iterable[tuple[str | None, str | None]], static: Attributes | None = None
    ) -> Attributes:
        named = ((self.names.get(key, str(key)), (text or "").strip()) for key, text in pairs)
        values = ((name, _parse_float(text) if name in self.numeric_names else text) for name, text in named)
        return self.defaults | (static or {}) | _collect_attributes(values)


def _get_graphml_keys(root: Element, domain: str) -> _AttributeSchema:
    schema = _AttributeSchema()
    for key in root.findall("key"):
        if key.get("for", "all") in (domain, "all"):
            key_id = key.get("id", "")
            # `attr.name` is optional. An attribute without one is treated like a column without a header.
            name = key.get("attr.name", key_id if is_weight(key_id) or is_metadata(key_id) else f"value ({key_id})")
            schema.add_attribute(key, name, domain == "edge" and key.get("attr.type") in NUMERIC_TYPES)
    return schema


def _parse_xml(data: bytes) -> Element:
    """Return the root, with its namespace removed from all tags: it differs between versions and is often omitted."""
    root = ElementTree.fromstring(data)
    namespace = root.tag[: root.tag.find("}") + 1]
    elements = [root]
    for _ in range(MAX_XML_DEPTH):
        for element in elements:
            element.tag = element.tag.removeprefix(namespace)
        if not (elements := [child for element in elements for child in element]):
            return root
    raise InputError(f"the XML nesting depth exceeds the limit of {MAX_XML_DEPTH:,}; export the graph without nesting")


def read_gml(data: bytes, options: NetworkReadOptions) -> Edges:
    text, builder = files.convert_to_utf8(data, options.encoding).decode(), _GraphBuilder()
    graphs = [value for key, value in _parse_gml(text) if key == "graph" and isinstance(value, list)]
    if len(graphs) != 1:
        raise InputError(f"expected one GML graph, found {len(graphs)}; save each graph in a separate file")
    default_direction = dict(graphs[0]).get("directed", "0")
    for kind, items in graphs[0]:
        if kind not in ("node", "edge") or isinstance(items, str):
            continue
        values = _collect_attributes((key, value) for key, value in items if isinstance(value, str))
        required = ("id",) if kind == "node" else ("source", "target")
        if not all(isinstance(values.get(key), str) for key in required):
            raise InputError(f"a GML {kind} needs exactly one {' and one '.join(required)}, but has {values!r:.100}")
        ids = [_unquote_gml(values.pop(key)) for key in required]
        if kind == "node":
            builder.add_node(ids[0], {key: _unquote_gml(str(value)) for key, value in values.items()})
            continue
        # Gephi may give each edge its own direction.
        direction = _unquote_gml(str(values.pop("directed", default_direction)))
        if direction not in ("0", "1"):
            raise InputError(f"the GML key 'directed' must be 0 or 1, not {direction!r}")
        attributes = {key: _parse_gml_value(value) for key, value in values.items()}
        builder.add_edge(ids[0], ids[1], attributes, direction == "1")
    if unknown := {node_id for pair in builder.endpoints for node_id in pair} - builder.nodes.keys():
        raise InputError(f"a GML edge refers to the undefined node id {min(unknown)!r}")
    return builder.build_edges(options, "GML")


def _parse_gml(text: str) -> GmlList:
    """Return the key-value pairs. A value is a nested list or a raw token, with any quotes."""
    stack: list[GmlList] = [[]]
    tokens = (match for match in GML_TOKEN.finditer(text) if not match[0].startswith("#"))
    for match in tokens:
        if match[0] == "]" and len(stack) > 1:
            stack.pop()
            continue
        value = next(tokens, ["]"])[0]
        if not match[0][0].isidentifier() or value in ("]", '"'):
            line_number = text.count("\n", 0, match.start()) + 1
            raise InputError(f"invalid GML on line {line_number}: expected a key and a value at {match[0][:40]!r}")
        nested: GmlList = []
        stack[-1].append((match[0], nested if value == "[" else value))
        if value == "[":
            stack.append(nested)
    if len(stack) > 1:
        raise InputError("the GML file is truncated: a '[' has no matching ']'")
    return stack[0]


def _parse_gml_value(token: str | list[str]) -> object:
    if isinstance(token, list):
        return token
    return _unquote_gml(token) if token.startswith('"') else _parse_float(token)


def _unquote_gml(token: str) -> str:
    # html.unescape alone would also expand an entity name that has no semicolon, as in "R&copy".
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), token.strip('"'))


def _parse_float(text: str) -> float | str:
    """Return invalid text unchanged, so that it raises an error only if the attribute is used."""
    try:
        return float(text)
    except ValueError:
        return text


def _collect_attributes(pairs: Iterable[tuple[str, object]]) -> Attributes:
    """A repeated name, such as a time-varying weight, maps to the list of its values."""
    values: dict[str, list[object]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: found[0] if len(found) == 1 else found for name, found in values.items()}
