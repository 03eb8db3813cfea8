import csv

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from gfnn_fast.cli.options import Source, load_data, load_graph, reads_data
from gfnn_fast.cli.outputs import as_text, check_output, write_ids
from gfnn_fast.datasets import read_tables
from gfnn_fast.graph import Graph


@pytest.fixture
def files(tmp_path):
    edges, nodes = tmp_path / "e.csv", tmp_path / "n.csv"
    edges.write_text("from,to\na,b\nb,a\nb,c\nc,c\n")
    nodes.write_text("id,x,topic\na,1,art\nb,2,law\nc,3,art\nd,4,law\n")
    return {"edges": edges, "nodes": nodes}


def test_a_command_gets_the_data_options_beside_its_own():
    app, calls = typer.Typer(), []

    @app.command()
    @reads_data
    def command(source: Source, runs: int = 1) -> None:
        calls.append((source.data, source.given(), runs))

    for line in ("cora", "--label a --label b --no-header --merge sum --runs 3"):
        assert CliRunner().invoke(app, line).exit_code == 0
    assert calls == [
        ("cora", {}, 1),
        (None, {"label": ["a", "b"], "merge": "sum", "header": False}, 3),
    ]


def test_loading_says_what_it_did_on_standard_error(files, capsys):
    load_data(Source(**files, label=["topic"]))
    printed = capsys.readouterr()
    assert not printed.out
    assert printed.err.splitlines() == [
        "n.csv: 4 nodes, 2 edges, 1 features, 2 classes",
        "  1 repeats merged, 1 loops dropped, 1 edges made undirected, 1 isolated nodes",
        "  no split given: drew a stratified one with seed 0 (2 train, 1 validation, 1 test)",
    ]


def test_the_graph_alone_has_the_same_nodes(files, tmp_path):
    graph = load_graph(Source(**files, label=["topic"], inductive=True))
    assert graph.node_ids.tolist() == ["a", "b", "c", "d"]
    graph.save(tmp_path / "saved.graph")
    data = load_data(Source(str(tmp_path / "saved.graph"), nodes=files["nodes"], label=["topic"]))
    assert data.labels.tolist() == [0, 1, 0, 1]


def test_what_is_lacking_is_named_with_a_way_forward(files):
    with pytest.raises(ValueError, match=r"has no features.*--features"):
        load_data(Source(str(files["edges"])))
    with pytest.raises(ValueError, match=r"has no labels.*--label"):
        load_data(Source(**files))
    for source in (Source(), Source("ba-high", **files)):
        with pytest.raises(ValueError, match="either DATA or --edges"):
            load_data(source)
    with pytest.raises(ValueError, match="--label applies to tables only"):
        load_data(Source("ba-high", label=["topic"]))


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1"])
def test_a_formula_is_written_as_text(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-1", "+2.5", "007", "a=b", -3])
def test_other_cells_are_written_as_typed(cell):
    assert as_text(cell) == cell


def test_ids_written_beside_an_array_join_it_again(tmp_path):
    assert write_ids(Graph.from_edges([0], [1]), tmp_path / "x.npy") is None
    path = write_ids(Graph.from_edges([0], [1], node_ids=["007", "=7,x"]), tmp_path / "x.npy")
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [["id"], ["007"], ["'=7,x"]]
    np.save(tmp_path / "x.npy", [[1.0], [2.0]])
    (tmp_path / "e.csv").write_text('from,to\n"=7,x",007\n')
    data = read_tables(tmp_path / "e.csv", features=tmp_path / "x.npy")
    assert data.features[data.graph.index_of(["007", "=7,x"])].tolist() == [[1], [2]]


def test_an_array_never_keeps_the_ids_of_an_earlier_one(tmp_path):
    write_ids(Graph.from_edges([0], [1], node_ids=[1, 0]), tmp_path / "x.npy")
    write_ids(Graph.from_edges([0], [1]), tmp_path / "x.npy")
    assert (tmp_path / "x.ids.csv").read_text().split() == ["id", "0", "1"]


def test_an_ids_file_with_another_use_is_not_replaced(tmp_path):
    ids = write_ids(Graph.from_edges([0], [1], node_ids=[1, 0]), tmp_path / "x.npy")
    (tmp_path / "x.npy").touch()
    check_output(tmp_path / "x.npy", Source())
    with pytest.raises(ValueError, match="would share"):
        check_output(tmp_path / "x.npz", Source())
    with pytest.raises(ValueError, match="is an input"):
        check_output(tmp_path / "x.npy", Source(nodes=ids))


def test_training_on_one_class_is_refused(files):
    files["nodes"].write_text("id,x,fraud\na,1,yes\nb,2,\nc,3,yes\nd,4,\n")
    with pytest.raises(ValueError, match="empty cell means unlabelled"):
        load_data(Source(**files, label=["fraud"]))
