import dataclasses

import pytest
import typer
from typer.testing import CliRunner

from gfnn_fast.cli import main
from gfnn_fast.cli.options import Source, load_data, load_graph, reads_data
from gfnn_fast.schema import Options, flag

TOPIC = {"label": ["topic"]}


@pytest.fixture
def files(tmp_path):
    edges, nodes = tmp_path / "e.csv", tmp_path / "n.csv"
    edges.write_text("from,to\na,b\nb,a\nb,c\nc,c\n")
    nodes.write_text("id,x,topic\na,1,art\nb,2,law\nc,3,art\nd,4,law\n")
    return {"edges": [edges], "nodes": [nodes]}


def test_a_command_gets_the_data_options_beside_its_own():
    app, calls = typer.Typer(), []

    @app.command()
    @reads_data
    def command(source: Source, runs: int = 1) -> None:
        calls.append((source.data, source.options, runs))

    for line in ("cora", "texas --label a --label b --no-header --merge sum --runs 3"):
        assert CliRunner().invoke(app, line).exit_code == 0
    assert calls == [
        ("cora", {}, 1),
        ("texas", {"label": ["a", "b"], "merge": "sum", "header": False}, 3),
    ]


def test_loading_says_what_it_did_on_standard_error(files, capsys):
    load_data(Source(**files, options=TOPIC))
    printed = capsys.readouterr()
    assert not printed.out
    assert printed.err.splitlines() == [
        "n.csv: 4 nodes, 2 edges, 1 feature, 2 classes",
        "  1 repeat merged, 1 loop dropped, 1 edge made undirected, 1 isolated node",
        "  read as undirected edge list with --label topic --id-column id --source-column from "
        "--target-column to --unweighted --no-bipartite",
        f"  {files['edges'][0]}: cells are separated by ','",
        f"  {files['edges'][0]}: headed 'from', 'to'",
        f"  {files['nodes'][0]}: cells are separated by ','",
        f"  {files['nodes'][0]}: headed 'id', 'x', 'topic'",
        "  no split given: drew a stratified one with seed 0 (2 train, 1 validation, 1 test)",
    ]


def test_the_graph_alone_has_the_same_nodes(files, tmp_path):
    graph = load_graph(Source(**files, options={"label": ["topic"], "inductive": True}))
    assert graph.node_ids.tolist() == ["a", "b", "c", "d"]
    graph.save(tmp_path / "saved.graph")
    data = load_data(Source(str(tmp_path / "saved.graph"), nodes=files["nodes"], options=TOPIC))
    assert data.labels.tolist() == [0, 1, 0, 1]


def test_what_is_lacking_is_named_with_a_way_forward(files):
    with pytest.raises(ValueError, match=r"has no features.*features="):
        load_data(Source(str(files["edges"][0])))
    with pytest.raises(ValueError, match=r"has no labels.*--label"):
        load_data(Source(**files))
    for source in (Source(), Source("ba-high", **files)):
        with pytest.raises(ValueError, match="either DATA or --edges"):
            load_data(source)
    with pytest.raises(ValueError, match="fixed layout, so label= does not apply"):
        load_data(Source("ba-high", options=TOPIC))


def test_every_option_of_the_readers_is_a_flag(capsys, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 200)
    assert main(["spectrum", "--help"]) == 0
    words = capsys.readouterr().out.split()
    assert [o.name for o in dataclasses.fields(Options) if flag(o.name) not in words] == []


def test_the_record_that_a_command_shows_can_be_given_back(files, tmp_path, capsys):
    files["edges"][0].write_text("when,who,whom,n\n1,a,b,2\n2,b,a,3\n")
    edges = ["--edges", str(files["edges"][0])]
    named = "--source-column who --target-column whom --weight-column n --merge sum"
    page = tmp_path / "page.html"
    assert main(["inspect", *edges, *named.split(), "--json", "-o", str(page)]) == 0
    out, err = capsys.readouterr()
    shown = err.splitlines()[2].partition(" with ")[2]
    assert shown == f"{named} --no-bipartite"
    assert shown in page.read_text()
    (tmp_path / "how.json").write_text(out)
    for again in (shown.split(), ["--like", str(tmp_path / "how.json")]):
        assert main(["spectrum", *edges, *again, "-k", "2", "--norm", "none"]) == 0
        assert capsys.readouterr().out.splitlines()[2].split()[0] == "10"


def test_training_on_one_class_is_refused(files):
    files["nodes"][0].write_text("id,x,fraud\na,1,yes\nb,2,\nc,3,yes\nd,4,\n")
    with pytest.raises(ValueError, match="empty cell means unlabelled"):
        load_data(Source(**files, options={"label": ["fraud"]}))
