import networkx as nx
import numpy as np
import pytest
from advice import assert_rejected, format_case_id, get_probabilities, parse_edges

import jaxwalk as jw

GML_NODES = 'node [ id 0 name "a" ] node [ id 1 name "b" ] node [ id 2 name "c" ]'
GEXF_NODES = '<nodes><node id="a"/><node id="b"/><node id="c"/></nodes>'
DEFAULT_WEIGHT_KEY = '<key id="k" {} attr.name="weight" attr.type="double"><default>3</default></key>'
GEPHI_GML = """Creator "Gephi"
graph
[
  directed 1
  node [ id 0 label "a" graphics [ x 1.5 y -2.0 ] ]
  node [ id 1 label "b" ]
  node [ id 2 label "ç" ]
  edge [ id 7 source 0 target 1 value 2.0 ]
  edge [ id 8 source 0 target 1 value 1.0 ]
  edge [ id 9 source 0 target 2 value 1.0 ]
]
"""
GEPHI_GEXF = """<?xml version='1.0' encoding='UTF-8'?>
<gexf xmlns="http://gexf.net/1.3" version="1.3" xmlns:viz="http://gexf.net/1.3/viz">
<graph defaultedgetype="directed" mode="static"><nodes>
<node id="0" label="a"><viz:size value="10.0"/></node><node id="1" label="b"/><node id="2" label="c"/></nodes><edges>
<edge id="5" source="0" target="1" weight="3.0"/><edge id="6" source="2" target="0" type="undirected"/>
</edges></graph></gexf>"""


def build_gml(first, second, footer="directed 1"):
    return f"graph [ {GML_NODES} edge [ source 0 target 1 {first} ] edge [ source 0 target 2 {second} ] {footer} ]"


def build_gexf(body, graph_attributes=""):
    graph = f'<graph defaultedgetype="directed" {graph_attributes}>{body}</graph>'
    return f'<gexf xmlns="http://gexf.net/1.3" version="1.3">{graph}</gexf>'


def build_gexf_edge(target, *values):
    attvalues = "".join(f'<attvalue for="{key}" value="{value}"/>' for key, value in values)
    return f'<edge source="a" target="{target}"><attvalues>{attvalues}</attvalues></edge>'


def build_weighted_graphml(options, first_data):
    return (
        f'<graphml>{options}<key id="w" for="edge" attr.name="weight" attr.type="int"/><graph edgedefault="directed">'
        f'<edge source="a" target="b"><data key="w"> 3 </data>{first_data}</edge><edge source="a" target="c"/>'
        "</graph></graphml>"
    )


def build_graphml(body, options="", default="directed"):
    nodes = "".join(f'<node id="{name}"/>' for name in "abc" if f'<node id="{name}"' not in body)
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{options}'
        f'<graph edgedefault="{default}">{nodes}{body}</graph></graphml>'
    )


def build_graphml_edge(source, target, value=None, xml_attributes=""):
    data = "" if value is None else f'<data key="k">{value}</data>'
    return f'<edge source="{source}" target="{target}" {xml_attributes}>{data}</edge>'


FILES = {
    "exponent.gml": build_gml("weight 3e-05", "weight 1e-05"),
    "upper_case_exponent.gml": build_gml("weight 3E+5", "weight 100000"),
    "infinity.gml": build_gml("weight 3 score -Inf", "weight 1 score NaN"),
    "keywords_in_text.gml": build_gml('weight 3 note "] directed 0 #"', "weight 1", "# directed 0\ndirected 1"),
    "nested_edges.gexf": build_gexf(
        '<nodes><node id="a"><nodes><node id="b"/></nodes><edges><edge source="a" target="b" weight="3"/></edges>'
        '</node><node id="c"/></nodes><edges><edge source="a" target="c"/></edges>'
    ),
    "types.gexf": build_gexf(
        '<attributes class="edge"><attribute id="0" title="count" type="short"><default>1</default></attribute>'
        f'<attribute id="1" title="trace" type="listdouble"/></attributes>{GEXF_NODES}'
        f"<edges>{build_gexf_edge('b', (0, 3), (1, '[1.5, 2]'))}{build_gexf_edge('c')}</edges>"
    ),
    "no_timeformat.gexf": build_gexf(
        f'{GEXF_NODES}<edges><edge source="a" target="b" weight="3" start="1.5"/><edge source="a" target="c"/></edges>',
        'mode="dynamic"',
    ),
    "boolean.graphml": build_weighted_graphml(
        '<key id="k" for="edge" attr.name="seen" attr.type="boolean"/>', '<data key="k"> true </data>'
    ),
    "invalid_unused_number.graphml": build_weighted_graphml(
        '<key id="k" for="edge" attr.name="age" attr.type="int"/>', '<data key="k">NA</data>'
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_graph_readers_parse_weights_and_ignore_unused_attributes(write, name):
    assert get_probabilities(jw.read_network(write(name, FILES[name]))) == parse_edges("a>b:3 a>c")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.graphml",
            build_graphml(
                build_graphml_edge("a", "b", 78) + build_graphml_edge("a", "c", 4000),
                '<key id="k" for="edge" attr.name="SUID" attr.type="long"/>',
            ),
            "a>b a>c",
        ),
        (
            "a.graphml",
            build_graphml(
                '<node id="a"><graph edgedefault="undirected"><node id="x"/><node id="y"/>'
                f"{build_graphml_edge('x', 'y')}</graph></node>{build_graphml_edge('a', 'x')}"
            ),
            "x-y a>x",
        ),
        (
            "a.graphml",
            build_graphml(
                build_graphml_edge("a", "b")
                + '</graph><graph edgedefault="directed"><node id="x"/>'
                + build_graphml_edge("x", "x")
            ),
            "a>b x>x",
        ),
        (
            "a.graphml",
            build_graphml(
                build_graphml_edge("a", "b") + build_graphml_edge("a", "c", 1), DEFAULT_WEIGHT_KEY.format('for="all"')
            ),
            "a>b:3 a>c",
        ),
        (
            "a.graphml",
            build_graphml(
                build_graphml_edge("a", "b") + build_graphml_edge("a", "c", 1), DEFAULT_WEIGHT_KEY.format("")
            ),
            "a>b:3 a>c",
        ),
        (
            "a.xml",
            build_graphml(
                build_graphml_edge("a", "b", xml_attributes='directed="false"') + build_graphml_edge("a", "c")
            ),
            "a-b a>c",
        ),
        (
            "a.xml",
            build_graphml(
                build_graphml_edge("b", "a", xml_attributes='directed="true"') + build_graphml_edge("a", "c"),
                default="undirected",
            ),
            "b>a a-c",
        ),
        (
            "a.graphml",
            build_graphml(
                build_graphml_edge("a", "b", 3) + build_graphml_edge("a", "c", 1),
                '<key id="k" for="edge" attr.type="int"/>',
            ),
            "a>b:3 a>c",
        ),
        ("a.gml", GEPHI_GML, "a>b:3 a>ç"),
        ("gml.txt", GEPHI_GML.replace("directed 1", "directed 0"), "a-b:3 a-ç"),
        ("a.gexf", GEPHI_GEXF, "a>b:3 a-c"),
    ],
)
def test_graph_readers_apply_defaults_nesting_and_edge_direction(write, name, text, expected):
    assert get_probabilities(jw.read_network(write(name, text))) == parse_edges(expected)


def test_read_gexf_rejects_time_varying_weight_unless_weight_is_none(write):
    text = build_gexf(f"{GEXF_NODES}<edges>{build_gexf_edge('b', ('weight', 1), ('weight', 5))}</edges>")
    with pytest.raises(jw.InputError, match=r"data\.weight"):
        jw.read_network(write("a.gexf", text))
    assert get_probabilities(jw.read_network(write("a.gexf", text), weight="none")) == parse_edges("a>b")


def test_read_graphml_requires_weight_key_for_several_numeric_attributes(tmp_path):
    nx.write_graphml(nx.DiGraph([("a", "b", {"x": 3, "y": 1}), ("a", "a", {"x": 1, "y": 2})]), tmp_path / "a.graphml")
    with pytest.raises(jw.InputError, match="'x', 'y' could each be the weight"):
        jw.read_network(tmp_path / "a.graphml")
    assert get_probabilities(jw.read_network(tmp_path / "a.graphml", weight="x"))["a", "b"] == 0.75


def test_read_graph_accepts_numpy_scalar_weights():
    graph = nx.DiGraph([("a", "b", {"count": np.int64(3), "seen": True}), ("a", "a", {"count": np.float32(1)})])
    assert get_probabilities(jw.read_network(graph))["a", "b"] == 0.75


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("attribute", ["weight", "count", "Weight"])
def test_read_graph_matches_chain_from_weights(graph_class, attribute):
    graph = graph_class([("a", "b", {attribute: 3, "id": 70}), ("a", "a", {attribute: 2, "id": 9}), ("a", "c")])
    expected = "a>b:3 a>a:2 a>c" if graph.is_directed() else "a-b:3 a-a:2 a-c"
    assert (
        get_probabilities(jw.Chain.from_weights(graph))
        == get_probabilities(jw.read_network(graph))
        == parse_edges(expected)
    )


def test_directed_option_does_not_reverse_or_duplicate_undirected_edges(write):
    undirected = write("a.graphml", build_graphml(build_graphml_edge("b", "a"), default="undirected"))
    with pytest.raises(jw.InputError, match=r"undirected; remove data\.directed"):
        jw.read_network(undirected, directed=True)
    assert get_probabilities(jw.read_network(undirected, directed=False)) == parse_edges("a-b")
    mixed = write("a.net", "*Vertices 3\n*Arcs\n1 2\n*Edges\n1 3\n")
    assert get_probabilities(jw.read_network(mixed, directed=False)) == parse_edges("1-2 1-3")
    assert get_probabilities(jw.read_network(mixed, directed=True)) == parse_edges("1>2 1-3")
    symmetric = write("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 1\n2 1 3\n")
    assert get_probabilities(jw.read_network(symmetric, directed=False)) == parse_edges("1-1 1-2:3")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.graphml", "<graphml><graph>", "GraphML"),
        ("a.gml", build_gml("", "") * 2, "one GML graph, found 2"),
        ("a.gml", build_gml("", "")[:-1], "truncated"),
        ("a.gml", build_gml("weight", ""), "line 1"),
        ("a.graphml", f"<graphml>{'<graph><node>' * 10_000}{'</node></graph>' * 10_000}</graphml>", "nesting depth"),
    ],
    ids=format_case_id,
)
def test_graph_readers_reject_invalid_file(write, name, content, message):
    assert_rejected(write(name, content), message)
