"""Each graph format gives back what NetworkX wrote, and what its specification says."""

import gzip
import math
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from gfnn_fast.io.errors import DataError
from gfnn_fast.io.formats.gml import gml
from gfnn_fast.io.formats.markup import gexf, graphml
from gfnn_fast.io.formats.networkx_text import networkx_edges, sif
from gfnn_fast.io.formats.pajek import pajek
from gfnn_fast.io.formats.records import Edge
from gfnn_fast.schema import Layout

INPUTS = Path(__file__).parent / "inputs" / "formats"
READERS = {
    "graphml": graphml,
    "gexf": gexf,
    "gml": gml,
    "net": pajek,
    "paj": pajek,
    "sif": sif,
    "edgelist": networkx_edges,
}
WRITERS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "net": nx.write_pajek,
    "edgelist": nx.write_edgelist,
}
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'
GEXF = '<gexf xmlns="http://gexf.net/1.3"><graph>{}</graph></gexf>'


def load(path, comments=None):
    return READERS[path.name.split(".")[1]](path, Layout("", encoding="utf-8", comments=comments))


@pytest.fixture
def read(tmp_path):
    def read(suffix, content, comments=None):
        path = tmp_path / f"g.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, comments)

    return read


def drawn(records):
    """Such as "a-b:2 b>c", with the weight behind a colon and the relation behind a slash."""
    return " ".join(
        f"{edge.source}{'-' if edge.is_two_way else '>'}{edge.target}"
        + (f":{edge.attributes['weight']:g}" if "weight" in edge.attributes else "")
        + (f"/{edge.relation}" if edge.relation else "")
        for edge in records.edges
    )


def column(records, name):
    return [attributes.get(name) for attributes in records.nodes.values()]


def tally(edges, is_directed):
    return Counter(((u, v) if is_directed else frozenset((u, v)), own) for u, v, own in edges)


def network(kind):
    rng, graph = np.random.default_rng(0), kind()
    for node in range(20):
        graph.add_node(f"né{node}", team=f"team {node % 3}", age=node, size=node / 7, old=node > 9)
    for u, v in rng.integers(19, size=(120, 2)):
        graph.add_edge(f"né{u}", f"né{v}", weight=float(10 ** rng.uniform(-9, 20)), via=f"r {u}")
    return graph


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.filterwarnings("ignore:Node attribute")
def test_what_networkx_wrote_comes_back(tmp_path, read, suffix, kind):
    WRITERS[suffix](graph := network(kind), path := tmp_path / f"g.{suffix}")
    records = load(path)
    is_directed = graph.is_directed()
    assert tally(
        ((u, v, frozenset(own.items())) for u, v, own, *_ in records.edges), is_directed
    ) == tally(((u, v, frozenset(own.items())) for u, v, own in graph.edges.data()), is_directed)
    assert {edge[3:] for edge in records.edges} == {(not is_directed and suffix != "edgelist", "")}
    expected = dict(graph.nodes.data())
    if suffix == "gexf":
        expected = {node: own | {"label": node} for node, own in expected.items()}
    elif suffix == "net":
        expected = {node: {"team": own["team"], "x": 0, "y": 0} for node, own in expected.items()}
    elif suffix == "edgelist":
        expected = {node: {} for edge in graph.edges() for node in edge}
    assert list(records.nodes.items()) == list(expected.items())
    assert read(f"{suffix}.gz", gzip.compress(path.read_bytes()))[:2] == records[:2]


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml", "edgelist"])
def test_a_truncated_file_is_named(tmp_path, read, suffix):
    WRITERS[suffix](network(nx.Graph), path := tmp_path / f"g.{suffix}")
    with pytest.raises(DataError, match=f"g.{suffix}.* truncated"):
        read(suffix, path.read_bytes()[:-4])


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("polbooks.gml", nx.read_gml),
        ("got-network.graphml", nx.read_graphml),
        ("USAir97.net", nx.read_pajek),
    ],
)
def test_published_files_agree_with_networkx(data_dir, name, oracle):
    records, graph = load(data_dir / "formats" / name), oracle(data_dir / "formats" / name)
    assert list(records.nodes) == list(graph)
    ours = ((u, v, own.get("weight")) for u, v, own, *_ in records.edges)
    assert tally(ours, False) == tally(graph.edges.data("weight"), False)
    for attribute in ("value", "label", "x", "y"):
        assert column(records, attribute) == [value for _, value in graph.nodes.data(attribute)]


@pytest.mark.parametrize(
    ("name", "edges", "columns"),
    [
        ("default-for-all.graphml", "a-b:5 b-c:2", {"weight": [5, 5, 5]}),
        ("empty-default.graphml", "a-b", {"team": ["x", "y", None, None]}),
        ("key-without-name.graphml", "a-b b-c:2", {}),
        ("long-comment.graphml", "1>2", {}),
        ("mixed.graphml", "a>b b-c", {}),
        ("attribute-named-label.gexf", "0-1:2 1-2", {"label": list("xyxyxy")}),
        ("edge-direction.gexf", "0>1 1>2", {"label": ["ann", "bob", "cy"]}),
        ("gephi-namespace.gexf", "0-1:2 1-2", {"label": ["ann", "bob", "cy"]}),
        ("mentions-graphml.gexf", "0-1:2 1-2", {"label": ["ann", "bob", "cy"]}),
        ("hex-colour.gexf", "0-1:2 1-2", {}),
        ("list-attribute.gexf", "0-1:2 1-2", {"t": [[1, 2], None, None]}),
        ("infinity.gml", "0-1", {"name": ["a", "b"], "score": [math.inf, math.nan]}),
        ("repeated-edge.gml", "0-1 0-1", {}),
        (
            "coordinates.net",
            "a-b:1 b-c:2.5",
            {"x": [0.1, 0.3, 0.3, 0.3], "y": [0.2, 0.4, 0.4, 0.4], "z": [0.5] * 4},
        ),
        ("time-intervals.net", "a-b:1 b-c:1", {}),
        ("two-relations-arcs.net", "a>b/likes a>c/dislikes", {}),
        ("two-relations.paj", "a>b:1/likes a>c:1/dislikes", {}),
    ],
)
def test_valid_files_of_other_programs(name, edges, columns):
    records = load(INPUTS / name)
    assert drawn(records) == edges
    names = {name for attributes in records.nodes.values() for name in attributes}
    np.testing.assert_equal({name: column(records, name) for name in names}, columns)
    assert {name for edge in records.edges for name in edge.attributes} <= {"weight"}
    assert ["left out the times" in note for note in records.notes] == [True] * ("time" in name)


def test_graphml_keys(read):
    records = read(
        "graphml",
        """<graphml><key id="k" for="node" attr.name="n" attr.type="long"><default>3</default></key>
        <key id="k" for="edge" attr.name="weight" attr.type="float"/>
        <key id="b" for="node" attr.type="boolean"><default> False </default></key>
        <graph edgedefault="undirected"><edge source="a" target="d" directed="1">
        <data key="k">0.5</data></edge><node id="a"><port name="p"/></node>
        <node id="b"><data key="k"/><data key="b">1</data></node>
        <node id="c"><data key="k">9007199254740993</data></node></graph></graphml>""",
    )
    assert column(records, "n") == [3, None, 2**53 + 1, None]
    assert column(records, "b") == [False, True, False, None]
    assert drawn(records) == "a>d:0.5"
    assert "added 1 node that only edges name" in records.notes[0]


def test_yed_groups_and_drawings(read):
    shape = '<data key="g"><y:ShapeNode xmlns:y="http://www.yworks.com/xml/graphml"/></data>'
    text = f"""<key id="g" for="node" yfiles.type="nodegraphics"/><graph edgedefault="directed">
        <node id="g" yfiles.foldertype="group"><graph><node id="a">{shape}</node></graph></node>
        <node id="b"/><edge source="a" target="b"/></graph>"""
    records = read("graphml", GRAPHML.format(text))
    assert (records.nodes, drawn(records)) == ({"g": {}, "a": {}, "b": {}}, "a>b")


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1", "utf-8"])
def test_xml_names_its_own_encoding(read, encoding):
    start = f'<?xml version="1.0" encoding="{encoding}"?>'
    text = GRAPHML.format('<graph><node id="é"/></graph>')
    assert list(read("graphml", (start + text).encode(encoding)).nodes) == ["é"]
    with pytest.raises(DataError, match="XML entities"):
        read("graphml", f'{start}<!DOCTYPE g [<!ENTITY a "b">]>{text}'.encode(encoding))


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("liststring", "a b|c,d", ["a b", "c,d"]),
        ("liststring", "a; b", ["a", "b"]),
        ("liststring", "[a b, 'c, d', &quot;e&quot;]", ["a b", "c, d", "e"]),
        ("listdouble", "[1.5, -INF]", [1.5, -math.inf]),
        ("listboolean", "[true,false]", [True, False]),
        ("listlong", "[]", []),
        ("short", "7", 7),
        ("integer", "2.5", 2.5),
        ("bigdecimal", "7", 7.0),
        ("anyURI", "007", "007"),
    ],
)
def test_gexf_types(read, kind, text, value):
    declared = f'<attributes class="node"><attribute id="0" title="t" type="{kind}"/></attributes>'
    node = f'<node id="a"><attvalues><attvalue for="0" value="{text}"/></attvalues></node>'
    found = read("gexf", GEXF.format(f"{declared}<nodes>{node}</nodes>")).nodes["a"]["t"]
    assert repr(found) == repr(value)


def test_a_gexf_caption_does_not_fill_in_for_a_declared_label(read):
    text = """<attributes class="node"><attribute id="0" title="Label" type="string"/></attributes>
        <nodes><node id="a" label="Ann"><nodes><node id="b" label="Bo"/></nodes></node></nodes>
        <edges><edge source="a" target="b" type="mutual" kind="likes"/></edges>"""
    records = read("gexf", GEXF.format(text))
    assert records.nodes == {"a": {}, "b": {"pid": "a"}}
    assert records.edges == [Edge("a", "b", {"kind": "likes"}, True)]


def test_gexf_values_that_change_in_time_are_left_out(tmp_path):
    graph = nx.Graph()
    graph.add_node("a", rank=[(1, 0, 5), (2, 5, 9)], team=[("x", 0, 5), ("x", 5, 9)])
    graph.add_node("b", rank=[(1, 0, 9)], team=[("y", 0, 9)])
    nx.write_gexf(graph, tmp_path / "g.gexf")
    records = load(tmp_path / "g.gexf")
    assert (column(records, "rank"), column(records, "team")) == ([None, None], ["x", "y"])
    assert "left out the times" in records.notes[0]
    assert "'rank'" in records.notes[1]


def test_gml_as_other_programs_write_it(read):
    records = read(
        "gml",
        """Creator "a graph [ of" # one " quote
        graph [ directed 1 node [ id 0 label "a" x 2e+05 inf 1 y -Inf graphics [ w 1 ] t 1 t 2 ]
        node [ id 1 label "a" text "x 1e5 # Inf

          &amp; more" ] edge [ source 1 target 0 weight 5e-05 ] ]""",
    )
    assert records.nodes == {
        0: {"label": "a", "x": 2e5, "inf": 1, "y": -math.inf, "t": [1, 2]},
        1: {"label": "a", "text": "x 1e5 # Inf  & more"},
    }
    assert records.edges == [Edge(1, 0, {"weight": 5e-05})]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("*Vertices 3\n*Arcs\n2 1 5\n% a remark\n*Edges\n2 3 -.5\n3 3", "2>1:5 2-3:-0.5 3-3"),
        ("*Network x\r\n*Vertices 3\r\n*Edgeslist\r\n1 2 3\r\n*arcslist\r\n3 1\r\n", "1-2 1-3 3>1"),
        ("*Vertices 3\n*Matrix\n0 2 1\n2 0 0\n1 0 0\n", "1-2:2 1-3:1"),
        ("*Vertices 4 1\n*Matrix\n1 3 0\n", "1>2:1 1>3:3"),
        ('*Vertices 2\n*Arcs\n1 2 c Red l "a b"\n2 1 [1-3, 7]\n', "1>2 2>1"),
        (
            '*Vertices 2\n*Edges :1\n1 2\n*Arcs :1 "a b"\n2 1\n*Arcs :2\n1 1',
            "1-2/a b 2>1/a b 1>1/2",
        ),
        ('*Vertices 2\n*Arcs :1 "a"\n*Arcs :2 "a"\n*Arcs\n1: 1 2 4\n2: 2 1', "1>2:4/a 2>1/a (2)"),
        (
            "*Network one\n*Vertices 2\n1 a\n2 b\n*Arcs\n1 2\n"
            '*Network two\n*Vertices 2\n*Arcs :1 "r"\n2 1\n*Vertices 2\n1 a\n*Edges\n1 1\n',
            "a>b/one b>a/two: r a-a/3",
        ),
    ],
)
def test_pajek_edges(read, text, edges):
    records = read("net", text)
    assert drawn(records) == edges
    assert {name for edge in records.edges for name in edge.attributes} <= {"weight"}


def test_pajek_vertices(read):
    lines = [
        '1 "Ann \\"A\\" Lee" 1 2 ic Red bc Black',
        "2 O'Neil 1 2 3 box x_fact 2 team red [1-3, 5-*]",
        "3 O'Neil box ic Red",
        "4",
    ]
    assert read("net", "\n".join(["*Vertices 5", *lines])).nodes == {
        1: {"name": 'Ann "A" Lee', "x": 1, "y": 2},
        2: {"name": "O'Neil", "x": 1, "y": 2, "z": 3, "team": "red"},
        3: {"name": "O'Neil"},
        4: {},
        5: {},
    }


def test_a_pajek_project(read):
    records = read(
        "paj",
        "*Partition label\n% 1 is red\n*Vertices 2\n1\n2\n"
        "*Network n\n*Vertices 2\n1 a 0.1 0.2\n2 b 0.3 0.4\n*Arcs\n*Edges\n1 2\n\n"
        "*Vector x\n*Vertices 2\n0.5\n7\n*Partition\n*Vertices 2\n4\n3\n"
        "*Permutation order\n*Vertices 2\n2\n1\n*Cluster few\n1\n*Vector short\n*Vertices 1\n1\n",
    )
    assert records.nodes == {
        "a": {"x": 0.1, "y": 0.2, "label": 1, "x (2)": 0.5, "partition": 4},
        "b": {"x": 0.3, "y": 0.4, "label": 2, "x (2)": 7, "partition": 3},
    }
    assert drawn(records) == "a-b"
    assert [note.partition("skipped the ")[2] for note in records.notes] == [
        "permutation 'order'",
        "cluster 'few'",
        "vector 'short', which is not for 2 vertices",
    ]


@pytest.mark.parametrize("delimiter", [" ", "\t", ","])
def test_networkx_edges_with_numpy_values(tmp_path, delimiter):
    start = "a" if delimiter == " " else "New York"
    own = {"weight": np.float64(2), "far": -math.inf, "on": np.True_, "at": (1, 2), "viz": {"r": 1}}
    graph = nx.DiGraph([(start, "#b", own | {"gap": math.nan, "text": "inf, {nan}"})])
    nx.write_edgelist(graph, tmp_path / "g.edgelist", delimiter=delimiter)
    [edge] = load(tmp_path / "g.edgelist").edges
    assert math.isnan(edge.attributes.pop("gap"))
    expected = {"weight": 2, "far": -math.inf, "on": True, "at": [1, 2], "text": "inf, {nan}"}
    assert edge == Edge(start, "#b", expected)


def test_sif(read):
    records = read("sif", "1 pp 2 3\n4\n")
    assert (list(records.nodes), drawn(records)) == (list("1234"), "1>2/pp 1>3/pp")
    records = read("sif", "a 1\tbinds to\tb\t\r\nc\r\n")
    assert records.edges == [Edge("a 1", "b", {}, relation="binds to")]


@pytest.mark.parametrize(
    ("comments", "edges"),
    [(None, "#a>b/pp c>d/pp"), (True, "c>d/pp"), (False, "#>y/x #a>b/pp c>d/pp")],
)
def test_comments(read, comments, edges):
    records = read("sif", "# x y\n#a pp b\nc pp d\n", comments)
    assert drawn(records) == edges
    assert len(records.notes) == (comments is not False)


TWO_NETWORKS = "*Network a\n*Vertices 1\n1 x\n*Network b\n*Vertices {}\n1 {}\n"


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("graphml", GRAPHML.format('<graph><node id="a"/></graph>' * 2), "one flat graph"),
        ("graphml", GRAPHML.format('<graph><node id="a"><graph/></node></graph>'), "nested"),
        ("graphml", GRAPHML.format("<graph><hyperedge/></graph>"), "hyperedges"),
        ("graphml", '<?xml version="1.0" encoding="Shift_JIS"?><graphml/>', "parser lacks"),
        ("gexf", GEXF.format('<nodes><node id="a"/><node id="a"/></nodes>'), "used twice"),
        ("gexf", '<!DOCTYPE g [<!ENTITY a "b">]>' + GEXF, "XML entities"),
        ("gml", "graph [ node [ id 0 ] ] graph [ ]", "several graphs"),
        ("gml", 'graph [ node [ label "a" ] ]', "node without an id"),
        ("net", "*Vertices 1000000000000\n*Edges\n1 2\n", "declares"),
        ("net", "*Vertices 2\n*Events\nTI 1\n", r"section \*Events"),
        ("paj", TWO_NETWORKS.format(2, "x"), "'a', 'b', which have different vertices"),
        ("paj", TWO_NETWORKS.format(1, "y"), "different vertices"),
        ("paj", "*Partition p\n*Vertices 1\n1\n", "holds no network"),
        ("edgelist", "a b {'on': datetime.date(2020, 1, 1)}", "other than named numbers"),
    ],
)
def test_what_is_refused_is_not_called_damaged(read, suffix, text, message):
    with pytest.raises(DataError, match=f"g.{suffix}.*{message}") as caught:
        read(suffix, text)
    assert "damaged" not in str(caught.value).partition(f"g.{suffix}")[2]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("graphml", GEXF, "no <graph> within <graphml>"),
        ("graphml", GRAPHML.format("<graph><node/></graph>"), "no entry 'id'"),
        ("graphml", GRAPHML.format('<graph><node><data key="k"/></node></graph>'), "not declared"),
        ("gml", "graph [ node [ id 0 ] edge [ source 0 target 1 ] ]", "undefined target 1"),
        ("gml", "graph [ node 1 ]", "damaged"),
        ("net", "*Vertices 2\n*Edges\n1 3\n", "'3', which is no vertex"),
        ("net", "*Vertices 2\n*Edges\n1 2 0,5\n", "two vertices and a weight"),
        ("net", "*Vertices 2\n*Matrix\n0 1\n", r"truncated.*\(1, 2\)"),
        ("net", "*Edges\n1 2\n", r"no \*Vertices"),
        ("paj", "*Vertices 2\n*Vector v\n*Vertices 2\n1\n", "truncated.*2 values but holds 1"),
        ("sif", "a pp b\nb\tpp\tc\n", "the tabs that other lines have"),
        ("sif", "a b\n", "lacks a relation"),
        ("edgelist", "a b {}\nc\n", "'c' is no edge"),
        ("edgelist", "New York Rome {}\n", "is no edge"),
    ],
)
def test_faults_are_named(read, suffix, text, message):
    with pytest.raises(DataError, match=f"g.{suffix}.*{message}"):
        read(suffix, text)


def test_defaults_cannot_multiply_without_limit(read):
    keys = "".join(f'<key id="{key}"><default>1</default></key>' for key in range(3000))
    nodes = "".join(f'<node id="{node}"/>' for node in range(3000))
    with pytest.raises(DataError, match="declares 9,000,000 default values"):
        read("graphml", GRAPHML.format(f"{keys}<graph>{nodes}</graph>"))


@pytest.mark.parametrize("suffix", READERS)
def test_inflation_stops_at_the_stated_limit(read, monkeypatch, suffix):
    monkeypatch.setenv("GFNN_MAX_INFLATED", "1MB")
    with pytest.raises(DataError, match="inflates past the limit"):
        read(f"{suffix}.gz", gzip.compress(b" " * 2_000_000))
