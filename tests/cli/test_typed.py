"""Typed graphs and edge columns in every command."""

import shlex

import numpy as np
import pandas as pd
import pytest

import gfnn_fast as gf
from gfnn_fast.cli import main
from tests.io.views import listed_rows

EDGES = "--edges user:buys:item=buys.csv --edges user:knows:user=knows.csv"
DATA = f"{EDGES} --nodes user=users.csv --features item=items.npy"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command among some files, and returns what it wrote to standard error."""
    monkeypatch.chdir(tmp_path)
    rng, users = np.random.default_rng(0), np.arange(60)
    pd.DataFrame({"id": users, "age": rng.random(60), "team": [*"ab"] * 30}).to_csv(
        "users.csv", index=False
    )
    buys = {
        "item_id": np.tile(users, 2) % 10,
        "user_id": np.tile(users, 2),
        "paid": rng.normal(size=120),
    }
    pd.DataFrame(buys).to_csv("buys.csv", index=False)
    pd.DataFrame({"source": users, "target": (users + 2) % 60}).to_csv("knows.csv", index=False)
    np.save("items.npy", rng.random((10, 3)).astype(np.float32))

    def run(line, status=0):
        found = main(shlex.split(line))
        printed = capsys.readouterr().err
        assert found == status, printed
        return printed

    return run


def test_build_equals_the_reader_and_lists_the_types(run):
    printed = run(f"build {EDGES} --edge-columns paid -o g.graph")
    assert "types: user 60, item 10" in printed
    assert "relations: user:buys:item 120, user:knows:user 60" in printed
    assert "edge columns: paid (numbers)" in printed
    tables = {("user", "buys", "item"): "buys.csv", ("user", "knows", "user"): "knows.csv"}
    expected = gf.read_graph(tables, edge_columns="paid")
    assert listed_rows(gf.Graph.open("g.graph")) == listed_rows(expected)


def test_a_model_reads_the_tables_in_another_order_or_their_graph_file(run):
    run(f"train {DATA} --label team --edge-columns paid --model quick --save m.safetensors")
    run(f"predict m.safetensors {DATA} -o first.csv")
    first = pd.read_csv("first.csv")
    assert first.side.tolist() == ["user"] * 60  # The items had no labels.
    run(f"build {DATA} --edge-columns paid -o g.graph")
    turned = "--edges user:knows:user=knows.csv --edges user:buys:item=buys.csv"
    for edges in turned, "g.graph":
        run(f"predict m.safetensors {DATA.replace(EDGES, edges)} -o second.csv")
        pd.testing.assert_frame_equal(pd.read_csv("second.csv"), first)
    run(f"explain m.safetensors {DATA} --only user:3")


def test_the_other_commands(run):
    np.save("y.npy", np.arange(10) % 2)
    assert "2 classes" in run(f"inspect {DATA} --label-file item=y.npy")
    run(f"propagate {EDGES} --features item=items.npy --filter low:0 -o x.npy")
    np.testing.assert_array_equal(
        np.load("x.npy"), np.vstack([np.zeros((60, 3)), np.load("items.npy")])
    )
    run(f"spectrum {EDGES} -k 3 -o v.npz")
    assert "3 features" in run(f"inspect {EDGES} --features v.npz")


def test_a_column_of_relations(run, write):
    write("t.csv", "head,how,tail\na,owes,b\nb,knows,c\na,knows,c\n")
    assert "node:knows:node 2, node:owes:node 1" in run(
        "build t.csv --relation-column how -o g.graph"
    )
    assert "which --edge-columns would keep" in run("build t.csv -o g.graph")


def test_a_path_with_the_marks_of_a_type_is_a_path(run, write):
    write("a:b:c=d.csv", "source,target\n0,1\n")
    write("year=2024.csv", "id,x\n0,1\n1,2\n2,3\n")
    assert "3 nodes" in run("build --edges a:b:c=d.csv --nodes year=2024.csv -o g.graph")
    assert "types: u 3" in run("build --edges u:r:u=a:b:c=d.csv --nodes u=year=2024.csv -o g.graph")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"build {DATA} -o knows.csv", "is an input"),
        (f"build {DATA} -o users.csv", "is an input"),
        (f"propagate {DATA} --filter low:1 -o items.npy", "is an input"),
        ("inspect --edges user:item=buys.csv", "--edges TYPE:RELATION:TYPE=FILE"),
        (f"inspect {EDGES} --edges buys.csv", "--edges takes one FILE, or else TYPE:"),
        (f"inspect {EDGES} --nodes user=none.csv", "none.csv does not exist"),
        (f"inspect {EDGES} --nodes person=users.csv", "the graph's types are 'user', 'item'"),
        (f"inspect {EDGES} --features items.npy", "as in user=FILE"),
        (f"inspect {EDGES} --edge-columns price", "'price', which --edge-columns names"),
    ],
)
def test_refusals(run, line, message):
    assert message in run(line, status=1)


def test_both_sides_of_a_two_sided_graph_are_predicted_from_any_file(run):
    table = "--edges user:buys:item=buys.csv"
    run(f"build {table} --unweighted -o g.graph")
    for edges in f"{table} --unweighted", "g.graph":
        data = DATA.replace(EDGES, edges)
        run(f"train {data} --label team --model quick --save m.safetensors")
        run(f"predict m.safetensors {data} -o out.csv")
        assert pd.read_csv("out.csv").side.value_counts().to_dict() == {"user": 60, "item": 10}
