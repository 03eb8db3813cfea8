import json

import numpy as np
import pytest

import gfnn_fast as gf
from gfnn_fast.cli import main
from gfnn_fast.learning import NodeClassifier
from tests.learning.cases import blocks, read_csv, write_csv, write_tables

DATA = blocks(signal=1.5)
QUICK = ["--epochs", "10", "--threads", "1"]


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = write_tables(tmp_path, DATA)
    train(tables, "--label", "team")
    return tables


def train(tables, *options):
    assert main(["train", *tables, "--model", "gfnn-low", *QUICK, "--save", "m", *options]) == 0


def predict(tables, *options):
    assert main(["predict", "m", *tables, "-o", "out.csv", "--threads", "1", *options]) == 0
    return read_csv("out.csv")


def test_the_file_holds_ids_label_names_and_the_models_probabilities(tables):
    header, *rows = predict(tables, "--probabilities")
    model, data = NodeClassifier.load("m"), gf.read_tables("edges.csv", "nodes.csv", "team")
    expected = model.predict_proba(data)
    assert header == ["id", "prediction", "confidence", *(f"p({c})" for c in model.class_names)]
    assert [row[0] for row in rows] == data.graph.node_ids.tolist()
    numbers = np.array([row[2:] for row in rows], float)
    np.testing.assert_allclose(numbers, np.column_stack([expected.max(axis=1), expected]), 1e-5)
    truth = {row[0]: row[-1] for row in read_csv("nodes.csv")}
    assert np.mean([truth[row[0]] == row[1] for row in rows]) > 0.9


def test_columns_are_matched_by_name_without_labels_and_in_any_order(tables):
    expected = {row[0]: row[1] for row in predict(tables)}
    header, *rows = ([row[0], *row[3:0:-1]] for row in read_csv("nodes.csv"))
    write_csv("nodes.csv", [header, ["newcomer", "east", "", "0.5"], *rows[::-1]])
    predicted = {row[0]: row[1] for row in predict(tables)}
    assert predicted.pop("newcomer") in ("red", "green", "blue")
    assert predicted == expected


def test_only_some_nodes(tables):
    whole = {row[0]: row[:2] for row in predict(tables)}
    few = predict(tables, "--only", "user7", "--only", "user3")
    assert [row[:2] for row in few] == [whole["id"], whole["user7"], whole["user3"]]


def test_no_cell_becomes_a_formula(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = ["=1+1", "@sum", "007", "7", 'a,"b"', *(f"n{node}" for node in range(235))]
    tables = write_tables(tmp_path, DATA, ids, names=("=red", "+green", "-blue"))
    train(tables, "--label", "team")
    rows = predict(tables, "--probabilities")
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
    assert {"'=1+1", "'@sum", "007", "7", 'a,"b"'} <= {row[0] for row in rows}
    assert {row[1] for row in rows[1:]} == {"'=red", "'+green", "'-blue"}


def test_multi_label_data_gets_a_column_for_each_label(tables, capsys):
    header, *rows = read_csv("nodes.csv")
    rows = [[*row[:-1], int(row[-1] == "red"), int(row[-1] != "blue")] for row in rows]
    write_csv("nodes.csv", [[*header[:-1], "warm", "light"], *rows])
    capsys.readouterr()
    train(tables, "--label", "warm", "--label", "light", "--json")
    assert json.loads(capsys.readouterr().out)["test"]["micro_f1"]["mean"] > 0.85
    header, *predicted = predict(tables)
    truth = {row[0]: [str(row[-2]), str(row[-1])] for row in rows}
    assert header == ["id", "warm", "light"]
    assert np.mean([truth[row[0]] == row[1:] for row in predicted]) > 0.85


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("edges.csv", [], "no gfnn-fast model"),
        ("absent", [], "No such file"),
        ("m", ["--only", "nobody"], "nobody"),
        ("m", ["-o", "m"], "is an input"),
        ("m", ["-o", "out.parquet"], "as CSV"),
    ],
)
def test_errors_leave_an_earlier_file_alone(tables, model, options, message, capsys):
    earlier = predict(tables)
    assert main(["predict", model, *tables, "-o", "out.csv", *options]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert read_csv("out.csv") == earlier


def test_a_missing_column_is_named(tables, capsys):
    write_csv("nodes.csv", [row[:2] + row[3:] for row in read_csv("nodes.csv")])
    assert main(["predict", "m", *tables, "-o", "out.csv"]) == 1
    assert "score" in capsys.readouterr().err.splitlines()[-1]


def test_columns_that_the_model_lacks_are_not_read(tables, capsys):
    expected = predict(tables)
    header, *rows = read_csv("nodes.csv")
    rows = [[*row, number or "tbd", "new", number % 99 / 7] for number, row in enumerate(rows)]
    write_csv("nodes.csv", [[*header, "remark", "split", "label"], *rows])
    capsys.readouterr()
    assert predict(tables) == expected
    assert "--label" not in capsys.readouterr().err


def test_an_unseen_category_is_named(tables, capsys):
    header, *rows = read_csv("nodes.csv")
    write_csv("nodes.csv", [header, *rows, ["newcomer", "0.5", "", "Atlantis", ""]])
    predict(tables)
    assert "training did not see 'atlantis'" in capsys.readouterr().err


def test_a_model_of_an_array_does_not_take_the_label_column_for_a_feature(tables):
    write_csv("nodes.csv", [[row[0], row[-1]] for row in read_csv("nodes.csv")])
    np.save("x.npy", DATA.features)
    tables = [*tables, "--features", "x.npy"]
    train(tables, "--label", "team")
    expected = NodeClassifier.load("m").predict_proba(
        gf.read_tables("edges.csv", "nodes.csv", "team", "x.npy")
    )
    confidence = [float(row[2]) for row in predict(tables)[1:]]
    np.testing.assert_allclose(confidence, expected.max(axis=1), 1e-5)


def test_a_table_of_the_data_folder_is_not_overwritten(tables, capsys):
    before = read_csv("nodes.csv")
    assert main(["predict", "m", ".", "-o", "nodes.csv"]) == 1
    assert "is an input" in capsys.readouterr().err
    assert read_csv("nodes.csv") == before
    predict(["."])
    assert len(predict(["."])) == len(before)  # an earlier result there may be replaced
