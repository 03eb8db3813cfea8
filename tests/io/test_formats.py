"""Each graph format, written by the library that knows it, gives back what was written."""

import gzip
import io
import json
import shutil
import tarfile
import zipfile

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from gfnn_fast.datasets import DataError, load_dataset, read_graph, read_tables
from tests.datasets.writers import save_workbook
from tests.io.views import classes, pairs, rows, weights

WEIGHTS = {("ann", "bo"): 0.5, ("bo", "cy"): 2, ("ann", "cy"): 1}
TEAMS = {"ann": "red", "bo": "blue", "cy": "red", "di": "blue"}
MATRIX = np.array([[0, 0.5, 1, 0], [0.5, 0, 2, 0], [1, 2, 0, 0], [0, 0, 0, 0]])
BY_ROW = {(0, 1): 0.5, (1, 2): 2, (0, 2): 1}


def network(kind=nx.Graph):
    graph = kind()
    graph.add_nodes_from((n, {"team": team, "age": len(n)}) for n, team in TEAMS.items())
    graph.add_edges_from((*ends, {"weight": w} if w != 1 else {}) for ends, w in WEIGHTS.items())
    return graph


def write_json(graph, path):
    path.write_text(json.dumps(nx.node_link_data(graph, edges="links")))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("graphml", nx.write_graphml),
        ("gml", nx.write_gml),
        ("gexf", nx.write_gexf),
        ("json", write_json),
    ],
)
def test_formats_with_attributes(tmp_path, write, suffix, save, kind):
    save(network(kind), path := tmp_path / f"g.{suffix}")
    content = path.read_bytes()
    for one in (path, write(f"g.{suffix}.gz", gzip.compress(content)), write("g.txt", content)):
        data = load_dataset(one, label="team")
        assert (weights(data.graph), classes(data)) == (WEIGHTS, TEAMS)
        assert rows(data) == {node: [len(node)] for node in TEAMS}
    more = write("n.csv", "id,x\ndi,4\ncy,3\nbo,2\nann,1\n")
    assert rows(read_tables(path, more, "team"))["cy"] == [2, 3]
    with pytest.raises(DataError, match=path.name):
        read_graph(write(path.name, content[: len(content) // 2]))


@pytest.mark.parametrize(
    ("name", "save", "expected", "nodes"),
    [
        ("g.net", nx.write_pajek, WEIGHTS, 4),
        ("g.edgelist", nx.write_edgelist, WEIGHTS, 3),
        ("g.adjlist", nx.write_adjlist, dict.fromkeys(WEIGHTS, 1), 4),
        ("g.txt", nx.write_adjlist, dict.fromkeys(WEIGHTS, 1), 4),
    ],
)
@pytest.mark.filterwarnings("ignore:Node attribute")
def test_networkx_text_formats(tmp_path, name, save, expected, nodes):
    save(network(), tmp_path / name)
    graph = read_graph(tmp_path / name)
    assert (weights(graph), graph.num_nodes) == (expected, nodes)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.net", "*Vertices 4\n*Edges\n1 2\n% a remark\n1 3\n"),
        ("g.net", '*Vertices 4\n1 "Ann"\n2 "Ann"\n*Arcs :1 "likes"\n1 2\n*Edges :1\n3 1\n'),
        ("g.net", "*Network x\n*Vertices 4\n*Edgeslist\n1 2 3\n"),
        ("g.net", "*Vertices 4\n*Matrix\n0 1 1 0\n1 0 0 0\n1 0 0 0\n0 0 0 0\n"),
        ("g.net", "*Vertices 4 1\n*Matrix\n1 1 0\n"),
        ("g.sif", "1 pp 2 3\n4\n"),
        ("g.sif", "1\tbinds to\t2\r\n3\tpp\t1\t\r\n4\r\n"),
        ("g.adjlist", "1: 2, 3\n4:\n"),
        ("g.adjlist", "1: 2,3\n2: 1\n4:\n"),
        ("g.adjlist", '1 2 "3" # the hub\n4\n'),
        ("g.adjlist", "# neighbours\n1,2,3\n4\n"),
        (
            "g.gml",
            "graph [ node [id 1] node [id 2] node [id 3] node [id 4] edge [source 1 target 2]\n"
            "edge [source 2 target 1] edge [source 1 target 3] ]",
        ),
    ],
)
def test_formats_as_other_programs_write_them(write, name, text):
    graph = read_graph(write(name, text))
    assert (weights(graph), graph.num_nodes) == ({(1, 2): 1, (1, 3): 1}, 4)


GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'


def test_graphml_defaults_count(write):
    key = '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>3</default></key>'
    graph = '<graph><node id="a"/><node id="b"/><edge source="a" target="b"/></graph>'
    assert weights(read_graph(write("g.graphml", GRAPHML.format(key + graph)))) == {("a", "b"): 3}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", GRAPHML.format('<graph><node id="a"/></graph>' * 2), "one flat graph"),
        ("g.graphml", '<!DOCTYPE g [<!ENTITY a "b">]>' + GRAPHML, "XML entities"),
        ("g.net", "*Vertices 1000000000000\n*Edges\n1 2\n", "declares"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "'3', which is no vertex"),
        ("g.net", "*Vertices 2\n*Edges\n1 2 0,5\n", "two vertices and a weight"),
        ("g.sif", "a pp b\nb\tpp\tc\n", "the tabs that other lines have"),
        ("g.adjlist", "a 1\nb {}\n", "attributes on its lines"),
        ("g.sif", "a b\n", "lacks a relation"),
        ("g.json", '{"a": [1]}', "no lists of 'nodes'"),
        ("g.dot", "a -> b", "Graphviz DOT"),
        ("g.txt", "digraph G {\na -> b\n}\n", "Graphviz DOT"),
        ("g.txt", "c road\np sp 2 1\na 1 2 7\n", "DIMACS"),
        ("g.txt", "nodedef>name VARCHAR\na\n", "GDF"),
        ("g.graph", "3 2\n2 3\n1\n1\n", "METIS"),
        ("g.mat", "MATLAB 7.3 MAT-file", "MATLAB 7.3"),
        ("g.xls", "", "Excel 97"),
        ("g.csv", "<!DOCTYPE html>\n<html>", "HTML"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_by_name(write, name, text, message):
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read_graph(write(name, text))


@pytest.mark.parametrize("as_positions", [False, True])
def test_node_link_ends_that_may_be_ids_or_positions(write, as_positions):
    order = np.random.default_rng(0).permutation(30).tolist()
    graph = nx.relabel_nodes(nx.gnm_random_graph(30, 60, seed=0), dict(enumerate(order)))
    document = nx.node_link_data(graph, edges="links")
    if as_positions:
        document["links"] = [{k: order.index(v) for k, v in e.items()} for e in document["links"]]
    expected = {tuple(sorted(edge)) for edge in graph.edges}
    folder = write("a-G.json", json.dumps(document)).parent
    assert pairs(read_graph(folder)) == expected
    document["links"].reverse()
    write("a-G.json", json.dumps(document))
    with pytest.raises(DataError, match=r"(?s)link_ends='ids'.*link_ends='places'"):
        read_graph(folder)
    assert pairs(read_graph(folder, link_ends="places" if as_positions else "ids")) == expected


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
@pytest.mark.parametrize("top", [False, True])
@pytest.mark.parametrize("side", [False, True])
def test_an_adjacency_matrix_as_text(tmp_path, delimiter, top, side):
    frame = pd.DataFrame(MATRIX, list(TEAMS), list(TEAMS))
    frame.to_csv(tmp_path / "m.txt", sep=delimiter, header=top, index=side)
    graph = read_graph(tmp_path / "m.txt", merge="sum")
    assert (weights(graph), graph.num_nodes) == (WEIGHTS if top or side else BY_ROW, 4)


def test_a_matrix_whose_columns_are_numbered_or_in_another_order(tmp_path):
    pd.DataFrame(MATRIX).to_csv(path := tmp_path / "m.csv")
    assert weights(read_graph(path)) == BY_ROW
    pd.DataFrame(MATRIX, list(TEAMS), list(TEAMS)).iloc[:, ::-1].to_csv(path)
    assert weights(read_graph(path)) == WEIGHTS
    np.save(tmp_path / "m.npy", MATRIX)
    assert weights(read_graph(tmp_path / "m.npy")) == BY_ROW


def test_matlab(tmp_path):
    path, x = tmp_path / "g.mat", np.arange(8.0).reshape(4, 2)
    about = {"Attributes": sp.csc_array(x), "Label": [1, 2, 1, 2], "size": x[:, :1], "by": "me"}
    scipy.io.savemat(path, {"Network": sp.csc_array(MATRIX)} | about, do_compression=True)
    data = load_dataset(path)
    assert (weights(data.graph), rows(data)[1], classes(data)[1]) == (BY_ROW, [2, 2, 3], "2")
    scipy.io.savemat(path, {"Problem": {"name": "toy", "A": sp.csc_array(MATRIX)}})
    assert weights(read_graph(path)) == BY_ROW
    scipy.io.savemat(path, {"likes": MATRIX, "knows": np.ones((4, 4))})
    with pytest.raises(DataError, match=r"(?s)likes \(4, 4\), knows \(4, 4\).*sheet="):
        read_graph(path)
    assert weights(read_graph(path, sheet="likes")) == BY_ROW


def test_a_workbook(tmp_path):
    edges = [
        ["Contacts"],
        [],
        ["source", "target", "weight"],
        *([*e, w] for e, w in WEIGHTS.items()),
    ]
    day = pd.Timestamp("2024-01-05").to_pydatetime()
    nodes = [[None, "id", "team", "born"], *([None, *node, day] for node in TEAMS.items())]
    path = save_workbook(tmp_path / "g.xlsx", Edges=edges, Nodes=nodes)
    data = read_tables(path, path, "team")
    assert (weights(data.graph), classes(data), rows(data)["bo"]) == (WEIGHTS, TEAMS, [19727])
    save_workbook(path, May=edges, June=[["from", "to"], [1, 2]])
    with pytest.raises(DataError, match=r"(?s)'May', 'June'.*sheet="):
        read_graph(path)
    assert pairs(read_graph(path, sheet="June")) == {(1, 2)}


def test_a_workbook_with_unworked_formulas_or_one_far_cell(tmp_path):
    path = save_workbook(tmp_path / "g.xlsx", Edges=[["from", "to", "weight"], [1, 2, "=1+1"]])
    with pytest.raises(DataError, match="never worked out"):
        read_graph(path)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(DataError, match="declares"):
        read_graph(path)


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar", "zip"])
def test_archives(tmp_path, write, kind):
    write("set/README", "Cite us")
    write("set/out.toy", "% sym unweighted\n1 2\n")
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path, "set")
    assert pairs(read_graph(archive)) == pairs(read_tables(archive).graph) == {(1, 2)}


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [("../e.csv", tarfile.REGTYPE, "points outside"), ("e.csv", tarfile.SYMTYPE, "is a link")],
)
def test_a_tar_member_stays_in_its_folder(tmp_path, name, kind, message):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, "other.csv"
    with tarfile.open(tmp_path / "g.tgz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO())
    with pytest.raises(DataError, match=message):
        read_graph(tmp_path / "g.tgz")


@pytest.mark.parametrize("name", ["g.tgz", "g.mat", "g.xlsx", "g.gml.gz", "g.sif.gz"])
def test_inflation_stops_at_the_stated_limit(tmp_path, write, monkeypatch, name):
    path, padding = tmp_path / name, b"\n" * 2_000_000
    if name == "g.tgz":
        with tarfile.open(path, "w:gz") as archive:
            archive.add(write("e.csv", b"0,1" + padding), "e.csv")
    elif name == "g.mat":
        scipy.io.savemat(path, {"A": np.eye(2)[::-1], "z": np.zeros(250_000)}, do_compression=True)
    elif name == "g.xlsx":
        with zipfile.ZipFile(save_workbook(path, Edges=[[0, 1]]), "a") as archive:
            archive.writestr("padding.bin", padding)
    else:
        gml = b"graph [ node [id 0] node [id 1] edge [source 0 target 1] ]"
        write(name, gzip.compress((gml if "gml" in name else b"0 to 1") + b" " * len(padding)))
    assert read_graph(path).num_edges == 1
    monkeypatch.setenv("GFNN_MAX_INFLATED", "1MB")
    with pytest.raises(DataError, match="inflates past the limit"):
        read_graph(path)


def test_gml_numbers_as_c_prints_them(write):
    nodes = "node [ id 0 x 2e+05 ] node [ id 1 x NaN ]"
    text = f"graph [ {nodes} edge [ source 0 target 1 weight 5e-05 ] ]"
    data = load_dataset(write("g.gml", text))
    assert (weights(data.graph), rows(data)) == ({(0, 1): 5e-05}, {0: [2e5], 1: [2e5]})


def test_an_edge_list_under_another_formats_suffix(write):
    assert pairs(read_graph(write("g.graph", "3 2\n"), format="edge-list")) == {(2, 3)}


def test_a_compressed_file_in_an_archive_is_held_to_the_archives_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("gfnn_fast.io.files.limits._FREE_BYTES", 0)
    stored = gzip.compress(b"0,1" + b"\n" * 2_000_000, compresslevel=1)
    with zipfile.ZipFile(tmp_path / "g.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("e.csv.gz", stored)
    monkeypatch.setattr("gfnn_fast.io.files.limits._INFLATION", 1000)
    assert 1000 * len(stored) > 2_000_000
    with pytest.raises(DataError, match="inflates past the limit"):
        read_graph(tmp_path / "g.zip")


def test_a_parquet_text_that_every_row_repeats_counts_towards_the_limit(tmp_path, monkeypatch):
    pd.DataFrame({"from": 0, "to": 1, "x": ["a" * 10_000] * 500}).to_parquet(tmp_path / "e.parquet")
    monkeypatch.setenv("GFNN_MAX_INFLATED", "1MB")
    with pytest.raises(DataError, match="inflates past the limit"):
        read_graph(tmp_path / "e.parquet")


@pytest.mark.parametrize("heading", ['*Arcs :{} "{}"', '*Arcs {}: "{}"'])
def test_the_relations_of_pajek_are_kept(write, heading):
    likes, hates = heading.format(1, "likes"), heading.format(2, "hates")
    path = write("g.net", f"*Vertices 3\n{likes}\n1 2\n{hates}\n2 3\n")
    graph = read_graph(path)
    assert graph.relations == (("node", "hates", "node"), ("node", "likes", "node"))
    assert pairs(graph) == {(1, 2), (2, 3)}
    assert pairs(read_graph(path, relation="hates")) == {(2, 3)}
    for text in (f"*Vertices 3\n{likes}\n1 2\n", "*Vertices 3\n*Arcs\n1 2\n"):
        with pytest.raises(DataError, match="no relation"):
            read_graph(write("g.net", text), relation="hates")


def test_a_partition_of_pajek_is_categories(write):
    text = "*Vertices 3\n*Edges\n1 2\n*Partition club\n*Vertices 3\n1\n5\n1\n"
    data = load_dataset(write("g.paj", text))
    assert data.encoding.feature_names == ("club=1", "club=5")
    assert data.features.tolist() == [[1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize("gap", [9999998, 999999998])
def test_pajek_marks_a_missing_value_with_a_large_number(write, gap):
    columns = {"Partition club": [gap, 1, 5, 1, 5], "Vector age": [20, 30, 40, gap, 30]}
    text = "*Vertices 5\n*Edges\n1 2\n" + "".join(
        f"*{title}\n*Vertices 5\n" + "".join(f"{value}\n" for value in values)
        for title, values in columns.items()
    )
    data = load_dataset(write("g.paj", text), label="club")
    assert (data.class_names, data.labels.tolist()) == (("1", "5"), [-1, 0, 1, 0, 1])
    assert data.features[:, 0].tolist() == [20, 30, 40, 30, 30]


def test_json_whose_values_lie_under_attributes(write):
    nodes = [{"key": key, "attributes": {"age": age}} for key, age in (("a", 5), ("b", 7))]
    edges = [{"source": "a", "target": "b", "attributes": {"weight": 3}}]
    data = load_dataset(write("g.json", json.dumps({"nodes": nodes, "edges": edges})))
    assert (weights(data.graph), data.features.tolist()) == ({("a", "b"): 3}, [[5], [7]])
