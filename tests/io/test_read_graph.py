import bz2
import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from gfnn_fast.datasets import DataError, read_graph
from gfnn_fast.graph import Graph
from tests.io.views import pairs, undirected, weights

WEIGHTED = {(1, 2): 0.5, (2, 30): 1250.0, (1, 30): 2.0}
CLEAN = "source,target,weight\n1,2,0.5\n2,30,1250\n30,1,2\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.upper(),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("\n", "\n# a remark, with, commas\n%\n  \n"),
        CLEAN + "#7,8,1\n",
        "# " + CLEAN,
        "#" + CLEAN,
        "Contacts in May\n\n" + CLEAN,
        "Contacts,,\nMay, 2024, final\n" + CLEAN,
        *(CLEAN.replace(",", mark) for mark in (";", "\t", "|", " ", ", ", " ; ", "  \t")),
        *(CLEAN.replace(",", mark).replace(".", ",") for mark in (";", "\t", " ")),
        "sep=;\nSource;Target;Weight\n1;2;0,5\n2;30;1.250\n30;1;2\n",
        'source,target,weight\n"1","2","0.5"\n2,30,"1,250.00"\n30,1,2e0\n',
        "weight,to,From\n0.5,2,1\n1250,30,2\n2,1,30\n",
        ",a,b,weight\n0,1.0,2,0.5\n1,2.0,30,1250\n2,30.0,1,2\n",
        '"a" "b" "weight"\n"1" 1 2 0.5\n"2" 2 30 1250\n"3" 30 1 2\n',
        "  source target weight\n       1      2    0.5 \n       2     30   1250\n 30 1 2",
    ],
)
def test_an_edge_list_as_people_save_it(write, text):
    assert weights(read_graph(write("edges.csv", text))) == WEIGHTED


def test_a_column_under_another_name_is_no_weight_unless_named(write):
    path = write("edges.txt", "a,b,time\n1,2,5\n2,3,9\n")
    assert weights(read_graph(path)) == {(1, 2): 1, (2, 3): 1}
    note = "left out the edge list's columns 'time', which edge_columns= would keep"
    assert note in read_graph(path).reading.notes
    assert weights(read_graph(path, weight_column="3")) == {(1, 2): 5, (2, 3): 9}


@pytest.mark.parametrize(
    "ids",
    [
        [1, 2, 3],
        [-4, 0, 900],
        [2**53, 2**53 + 1, 2**63 - 1],
        [str(2**64), str(2**64 + 1), "5"],
        ["007", "7", "07"],
        ["16", "0x10", "+16"],
        ["0", "-0", "1"],
        ["1.0", "1.10", "1.1"],
        ["1e3", "1000", "1E3"],
        ["NA", "null", "nan"],
        ["Zoë", "zoë", "Ann Lee"],
        ["#rust", "#python", "#c"],
    ],
)
def test_ids_stay_distinct_and_as_typed(write, ids):
    a, b, c = ids
    graph = read_graph(write("edges.csv", f"from,to\n{a},{b}\n{b},{c}\n"))
    assert graph.node_ids.tolist() == sorted(ids)
    assert pairs(graph) == {tuple(sorted(pair)) for pair in [(a, b), (b, c)]}


@pytest.mark.parametrize("text", ['"a" "b"\n"1" 5 6\n"2" 6 7\n', "a;b\n5;6;\n6;7;\n"])
def test_a_header_one_name_short(write, text):
    assert pairs(read_graph(write("edges.txt", text))) == {(5, 6), (6, 7)}


def test_ids_that_numpy_saved_as_floats_are_integers(tmp_path):
    np.savetxt(tmp_path / "edges.txt", [[0, 1], [1, 2746]], header="made by a script")
    assert pairs(read_graph(tmp_path / "edges.txt")) == {(0, 1), (1, 2746)}


def test_a_first_row_of_words(write):
    assert read_graph(write("e.csv", "ann,bob\nbob,cy\n")).num_edges == 2
    assert read_graph(write("e.csv", "n1,n2\nn3,n4\n")).num_edges == 2
    assert read_graph(write("e.csv", "bait,prey\nP53,Q9Y224\n")).num_edges == 1
    doubtful = write("e.csv", "boss,aide\nann,bob\n")
    with pytest.raises(DataError, match=r"(?s)header=.*header=False"):
        read_graph(doubtful)
    assert [read_graph(doubtful, header=flag).num_edges for flag in (True, False)] == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4,5\n6,7,8\n", "'1', '2' has 2 cells where the others have 3"),
        ("1,2\n3,4\n5,6,7\n", "line 3: '5', '6', '7' has 3 cells"),
        ("1\n2\n", "one column"),
        ("1,2\n3,4\nTotal,6\n", "row of totals"),
        ('src,dst\n1,2\n3,"4\n5,6\n', "quote left open"),
        pytest.param("1," * 100_001, "past the limit of 100,000", id="too wide"),
        ("src,dst\n1,2\n3,\n", "data row 2: '' is an empty id"),
        ("src,dst\n", "no edges"),
        ("src,dst,weight\n1,2,1\n2,3,-1\n", "data row 2: '-1' is no weight"),
        ("src,dst,weight\n1,2,1\n2,3,\n", "data row 2: '' is no weight"),
        ("src,dst,weight\n1,2,heavy\n", "'heavy' is no finite number"),
        ("src,dst,weight\n5,9,1\n9,5,2\n", r"\(5, 9\).*merge"),
        ('src,dst,weight\n1,2,"1,250"\n', "decimal="),
        ("src;dst;weight\n1;2;1.250\n", "decimal="),
    ],
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(DataError, match=f"(?s)edges.csv.*{message}"):
        read_graph(write("edges.csv", text))


@pytest.mark.parametrize(("mark", "expected"), [(".", 1.25), (",", 1250)])
def test_the_decimal_option_settles_a_doubtful_number(write, mark, expected):
    path = write("edges.csv", "src;dst;weight\n1;2;1.250\n")
    assert weights(read_graph(path, decimal=mark)) == {(1, 2): expected}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_by_the_user(write, encoding):
    path = write("edges.csv", "from,to\nZoë,Jörg\n", encoding)
    with pytest.raises(DataError, match="encoding="):
        read_graph(path)
    assert pairs(read_graph(path, encoding=encoding)) == {("Jörg", "Zoë")}


def test_repeats_loops_and_merging(write):
    path = write("edges.csv", "src,dst,weight\n0,1,1\n0,1,2\n1,0,3\n0,0,5\n")
    assert weights(read_graph(path, merge="sum")) == {(0, 1): 6}
    assert weights(read_graph(path, merge="max", self_loops="keep")) == {(0, 1): 3, (0, 0): 5}
    assert weights(read_graph(path, unweighted=True, merge="sum")) == {(0, 1): 3}
    graph = read_graph(path, unweighted=True)
    assert weights(graph) == {(0, 1): 1}
    assert (graph.cleaning.repeats_merged, graph.cleaning.loops_dropped) == (2, 1)


@pytest.mark.parametrize(
    "body",
    [
        "real symmetric\n3 3 2\n2 1 4\n1 1 9",
        "real symmetric\n3 3 2\n2 1 4\n1 2 4",
        "real general\n% a remark\n3 3 2\n2 1 4\n1 2 4",
        "integer general\r\n3 3 2\r\n1 2 4\r\n3 1 0\r\n",
    ],
)
def test_matrix_market_has_each_edge_once(write, body):
    path = write("g.mtx", f"%%MatrixMarket matrix coordinate {body}")
    graph = read_graph(path)
    assert (graph.num_nodes, weights(graph)) == (3, {(0, 1): 4})
    assert weights(read_graph(path, unweighted=True)) == {(0, 1): 1}


def test_the_mirror_image_in_a_symmetric_matrix_is_no_repeat(write):
    path = write("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 4\n")
    graph = read_graph(path, merge="sum")
    assert (weights(graph), graph.cleaning.repeats_merged) == ({(0, 1): 4}, 0)


def test_every_container_gives_the_same_graph(tmp_path, write):
    ends = np.array([[0, 0, 2], [0, 1, 1]])
    text = b"0 0\n0 1\n2 1\n"
    write("g.txt.gz", gzip.compress(text))
    write("g.TSV.bz2", bz2.compress(text.replace(b" ", b"\t")))
    mtx = b"%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 1\n1 2\n3 2\n"
    write("g.mtx.gz", gzip.compress(mtx))
    np.save(tmp_path / "wide.npy", ends)
    np.save(tmp_path / "tall.npy", ends.T.astype(">u2"))
    for kind in ("coo", "csr", "csc"):
        matrix = sp.coo_array((np.ones(3), ends), (3, 3)).asformat(kind)
        sp.save_npz(tmp_path / f"{kind}.npz", matrix)
    table = pa.table({"dst": ends[1].astype(float), "src": ends[0]})
    pyarrow.parquet.write_table(table, tmp_path / "g.parquet")
    Graph.from_edges(*ends).save(tmp_path / "g.graph")
    for path in tmp_path.iterdir():
        assert weights(read_graph(path)) == {(0, 1): 1, (1, 2): 1}, path.name


def test_options_on_a_saved_graph_are_honoured_or_refused(tmp_path):
    Graph.from_edges([0, 1], [1, 1], [2, 3], self_loops="keep").save(tmp_path / "g.graph")
    assert weights(read_graph(tmp_path / "g.graph")) == {(0, 1): 2, (1, 1): 3}
    assert weights(read_graph(tmp_path / "g.graph", unweighted=True)) == {(0, 1): 1, (1, 1): 1}
    with pytest.raises(DataError, match="no edge list"):
        read_graph(tmp_path / "g.graph", weight_column="w")


def test_parquet_ids_that_a_float_cannot_tell_apart_are_refused(tmp_path):
    pyarrow.parquet.write_table(pa.table({"src": [2.0**60], "dst": [1.0]}), tmp_path / "g.parquet")
    with pytest.raises(DataError, match="no exact id"):
        read_graph(tmp_path / "g.parquet")


NUMBERS = st.integers(0, 9) | st.integers(-(2**63), 2**63 - 1)
WORDS = st.text('abé"7,;| ', max_size=4).map(lambda text: f"n{text}x")


@given(
    edges=st.one_of(st.lists(st.tuples(ids, ids), min_size=1) for ids in (NUMBERS, WORDS)),
    delimiter=st.sampled_from(",;\t| "),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read_back(
    tmp_path_factory, edges, delimiter, ending, quoting
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([("source", "target"), *edges])
    path = tmp_path_factory.getbasetemp() / "drawn.csv"
    path.write_bytes(text.getvalue().encode())
    graph = read_graph(path)
    assert set(graph.node_ids.tolist()) == {end for edge in edges for end in edge}
    assert pairs(graph) == undirected(*zip(*edges, strict=True))
