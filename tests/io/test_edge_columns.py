"""Numbers, dates and categories on the edges."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gfnn_fast as gf
from gfnn_fast.datasets import read_graph, read_tables
from tests.io.test_build import TIGHT
from tests.io.views import asks, listed_rows, weights


def kinds(graph):
    return {one.name: one.kind for one in graph.types.table.columns}


def values(graph):
    return [row[3] for row in listed_rows(graph)]


def with_column(write, name, cells, mark=","):
    lines = [mark.join(["source", "target", name])]
    lines += [mark.join([str(n), str(n + 1), cell]) for n, cell in enumerate(cells)]
    return write("e.csv", "\n".join(lines))


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "built"])
def test_every_row_against_pandas(tmp_path, form):
    rng, size = np.random.default_rng(0), 6000
    days = rng.integers(9000, size=size)
    frame = pd.DataFrame({
        "source": rng.integers(30, size=size),
        "target": rng.integers(30, size=size),
        "gain": np.where(rng.random(size) < 0.1, np.nan, rng.integers(-99, 99, size) / 8),
        "day": pd.Timestamp("1970-01-01") + pd.to_timedelta(days, "D"),
        "tone": rng.choice(["calm", "Loud", "loud", ""], size),
    })  # fmt: skip
    frame.to_csv(tmp_path / "csv", index=False)
    frame.to_parquet(tmp_path / "parquet")
    options = {"edge_columns": [3, "DAY", "t*e"]}
    if form == "built":
        graph = gf.build_graph(tmp_path / "csv", tmp_path / "g.graph", memory=TIGHT, **options)
    else:
        graph = read_graph(frame if form == "frame" else tmp_path / form, **options)
    assert kinds(graph) == {"gain": "numbers", "day": "dates", "tone": "categories"}
    frame = frame.assign(day=days, tone=frame.tone.str.lower()).query("source != target")
    expected = frame.astype(object).where(frame.notna() & (frame != ""), None)
    assert [row[1:] for row in listed_rows(graph)] == [*expected.itertuples(index=False, name=None)]
    assert graph.weights is None
    assert weights(graph) == weights(read_graph(frame))


@pytest.mark.parametrize(
    ("name", "cells", "kind", "expected"),
    [
        ("x", ["-1,5", "NA", "2"], "numbers", [-1.5, None, 2]),
        ("x", ["yes", "no"], "numbers", [1, 0]),
        ("x", ["", ""], "numbers", [None, None]),
        ("x", ["25/01/1970", "", "02/01/1970"], "dates", [24, None, 1]),
        ("x", ["1970-01-02T12:00"], "dates", [1.5]),
        ("time", ["864000000", "", "864043200"], "dates", [10_000, None, 10_000.5]),
        ("created_at", ["864000000000"], "dates", [10_000]),
        ("amount", ["864000000"], "numbers", [864e6]),
        ("time", ["12", "864000000"], "numbers", [12, 864e6]),
        ("x", ["Rome", "ROME", "", "oslo"], "categories", ["rome", "rome", None, "oslo"]),
    ],
)
def test_kinds_of_column(write, name, cells, kind, expected):
    graph = read_graph(with_column(write, name, cells, ";"), edge_columns=name)
    assert (kinds(graph), values(graph)) == ({name: kind}, expected)


@pytest.mark.parametrize(
    ("cells", "answer", "expected"),
    [
        (["01/02/1970"], {"day_first": True}, [31]),
        (["1.250"], {"decimal": ","}, [1250]),
        (["1", "2", "3x"], {"categories": ["x"]}, ["1", "2", "3x"]),
    ],
)
def test_doubtful_cells_are_asked_about(write, cells, answer, expected):
    with asks("column 'x'") as refusal:
        read_graph(path := with_column(write, "x", cells, ";"), edge_columns="x")
    assert answer in [one.options for one in refusal.value.answers]
    assert values(read_graph(path, edge_columns="x", **answer)) == expected


def test_a_late_cell_of_another_kind_is_refused(write):
    with asks("data row 40,001", "'soon' is no date"):
        read_graph(with_column(write, "x", ["2024-01-31"] * 40_000 + ["soon"]), edge_columns="x")


def test_numbers_may_be_declared_categories(write):
    path, nodes = (
        with_column(write, "code", ["3", "3.0", "10"]),
        pd.DataFrame({"id": range(4), "age": 7}),
    )
    data = read_tables(path, nodes, edge_columns="code", categories="code")
    assert (values(data.graph), data.encoding.feature_names) == (["3", "3", "10"], ("age",))


def test_an_edge_column_is_no_weight_unless_it_is_named_so(write):
    path = with_column(write, "weight", ["2", "3"])
    assert read_graph(path, edge_columns="weight").weights is None
    graph = read_graph(path, edge_columns="weight", weight_column="weight")
    assert [*weights(graph).values()] == values(graph) == [2, 3]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("source,target,weight\n0,1,-2\n", {}),
        ("source,target,rating\n0,1,-2\n", {"weight_column": "rating"}),
        ("0 1 -2\n", {}),
    ],
)
def test_refusals_about_weights_offer_an_edge_column(write, text, options):
    with asks("edge_columns=") as refusal:
        read_graph(path := write("e.csv", text), **options)
    answer = next(one.options for one in refusal.value.answers if "edge_columns" in one.options)
    assert values(read_graph(path, **options | answer)) == [-2]


def test_columns_leave_two_others_as_the_ends(write):
    path = write("e.csv", "stars,who,whom\n-1,ann,bo\n")
    assert listed_rows(read_graph(path, edge_columns="stars")) == [("to", "ann", "bo", -1)]
    path = write("e.csv", "stars,from,to\n-1,ann,bo\n")
    assert listed_rows(read_graph(path, edge_columns="*")) == [("to", "ann", "bo", -1)]
    with asks("no further such column"):
        read_graph(path, edge_columns="fr*")
    other = write("f.csv", "source,target,stars,year\n1,2,-1,1999\n")
    assert listed_rows(read_graph(other, edge_columns="s*")) == [("to", 1, 2, -1)]
    with asks("'to' is an end"):
        read_graph(path, edge_columns=["stars", "to"])


def test_values_stay_with_their_rows_when_others_are_dropped(write):
    path = write("e.csv", "source,target,x\na,,1\na,b,2\nz,a,3\nb,b,4\nb,a,5\n")
    nodes = pd.DataFrame({"id": ["b", "a"]})
    graph = read_graph(path, nodes=nodes, edge_columns="x", missing_ends=True, unknown_nodes="drop")
    assert listed_rows(graph) == [("to", "a", "b", 2), ("to", "b", "a", 5)]


def test_relations_share_a_column_or_lack_it():
    def table(**columns):
        return pd.DataFrame({"source": [0], "target": [1]} | columns)

    tables = {
        ("u", "a", "u"): table(Tone=["wry"]),
        ("u", "b", "u"): table(),
        ("u", "c", "u"): table(tone=["calm"]),
    }
    graph = read_graph(tables, edge_columns="t*")
    assert (kinds(graph), values(graph)) == ({"Tone": "categories"}, ["wry", None, "calm"])
    assert values(read_graph(dict(reversed(tables.items())), like=graph.reading)) == [
        "calm",
        None,
        "wry",
    ]
    with asks(
        "has numbers in the column 'tone', where another table has categories", "categories="
    ):
        read_graph(tables | {("u", "b", "u"): table(tone=[1])}, edge_columns="tone")


def test_like_keeps_a_column_s_name_and_kind(write):
    earlier = read_graph(with_column(write, "Code", ["a", "b"]), edge_columns=3).reading
    earlier = earlier.without_details()
    graph = read_graph(with_column(write, "code", ["1", "2"]), like=earlier)
    assert (kinds(graph), values(graph)) == ({"Code": "categories"}, ["1", "2"])
    assert kinds(read_graph(with_column(write, "code", ["", ""]), like=earlier)) == kinds(graph)
    with asks("has no column 'Code'"):
        read_graph(with_column(write, "other", ["a"]), like=earlier)
    earlier = read_graph(with_column(write, "x", ["1997-05-19"]), edge_columns="x").reading
    assert values(read_graph(with_column(write, "x", ["864000000"]), like=earlier)) == [10_000]
    with asks("'12' is no date"):
        read_graph(with_column(write, "x", ["12"]), like=earlier)


def test_a_graph_file_keeps_its_columns(write, tmp_path):
    text = write("e.csv", "source,target,x,y\n0,1,-2,a\n")
    gf.build_graph(text, path := tmp_path / "g.graph", edge_columns=["x", "y"])
    graph = read_graph(path)
    assert (
        listed_rows(graph)
        == listed_rows(read_graph(text, like=graph.reading))
        == [("to", 0, 1, -2, "a")]
    )
    assert kinds(read_graph(path, edge_columns="y")) == {"y": "categories"}
    with asks("has no edge column 'z'"):
        read_graph(path, edge_columns="z")
    with asks("has numbers in the edge column 'x', which had categories"):
        read_graph(path, like=read_graph(text, edge_columns="x", categories="x").reading)


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml"])
def test_the_attributes_of_graph_formats(tmp_path, suffix):
    graph = nx.DiGraph([("a", "b", {"gain": -1.5, "tone": "wry"}), ("b", "c", {"tone": "calm"})])
    getattr(nx, f"write_{suffix}")(graph, path := tmp_path / f"g.{suffix}")
    found = listed_rows(read_graph(path, edge_columns=["gain", "tone"]))
    assert found == [("to", "a", "b", -1.5, "wry"), ("to", "b", "c", None, "calm")]
    found = listed_rows(read_graph(path, relation_column="tone"))
    assert found == [("calm", "b", "c"), ("wry", "a", "b")]


@pytest.mark.parametrize("option", ["edge_columns", "weight_column"])
def test_the_decimal_mark_holds_for_cells_after_the_first_rows(write, option):
    path = with_column(write, "x", ["1"] * 40_000 + ["1,5", "1.250"], ";")
    with asks("data row 40,001", "decimal=','"):
        read_graph(path, **{option: "x"})
    graph = read_graph(path, decimal=",", **{option: "x"})
    found = values(graph) if option == "edge_columns" else [*weights(graph).values()]
    assert found[-3:] == [1, 1.5, 1250]


def test_a_late_unix_time_in_another_unit_is_refused(write):
    path = with_column(write, "time", ["864000000"] * 40_000 + ["86400", "864000000000"])
    with asks("data row 40,002", "another unit"):
        read_graph(path, edge_columns="time")


@pytest.mark.parametrize("rows", ["", "0,1,\n"])
@pytest.mark.parametrize(
    ("cell", "kind", "value"), [("1970-01-03", "dates", 2), ("a", "categories", "a")]
)
def test_a_blank_column_takes_the_kind_of_other_tables(write, rows, cell, kind, value):
    tables = {
        ("a", "blank", "b"): write("blank.csv", "source,target,X\n" + rows),
        ("a", "full", "b"): with_column(write, "x", [cell]),
    }
    graph = read_graph(tables, edge_columns="x")
    assert (kinds(graph), values(graph)) == ({"X": kind}, [None] * bool(rows) + [value])
