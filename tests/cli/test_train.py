import json

import numpy as np
import pytest

from gfnn_fast.cli import main
from gfnn_fast.learning import NodeClassifier
from tests.learning import cases

QUICK = ["--epochs", "5", "--threads", "1"]


def test_json_is_one_object_with_the_mean_and_spread_of_the_runs(capsys):
    arguments = ["ba-high", "--model", "gfnn", "--runs", "3", "--seed", "4", "--threads", "1"]
    assert main(["train", *arguments, "--json"]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    accuracies = [run["test"]["accuracy"] for run in result["runs"]]
    assert result["test"]["accuracy"] == {"mean": np.mean(accuracies), "std": np.std(accuracies)}
    assert [(run["seed"], run["split"]) for run in result["runs"]] == [(4, 0), (5, 1), (6, 2)]
    assert result["test"]["roc_auc"]["mean"] > 0.9
    assert result["majority"]["balanced_accuracy"]["mean"] == 0.5
    assert next(iter(result["chosen"])) == "gfnn-high"
    assert result["synthetic"]
    assert "Training gfnn" in err


def test_the_default_is_auto_and_the_table_says_what_it_chose(capsys):
    assert main(["train", "ba-high", *QUICK]) == 0
    title, chosen, header, *rows = capsys.readouterr().out.splitlines()
    assert title.startswith("auto on ba-high (synthetic data): 1 run,")
    assert chosen.startswith("chose ")
    assert header.split() == ["validation", "test", "majority"]
    assert [row[:18].strip() for row in rows] == [
        "accuracy",
        "balanced accuracy",
        "ROC AUC",
        "average precision",
        "F1",
    ]


def test_tables_train_with_hyperparameters_and_the_model_is_saved(tmp_path, capsys):
    tables = cases.write_tables(tmp_path, cases.blocks())
    options = ["--model", "gfnn-low", "--filter", "low:3", "--hidden", "9", *QUICK]
    assert main(["train", *tables, "--label", "team", *options, "--save", f"{tmp_path}/m"]) == 0
    model = NodeClassifier.load(tmp_path / "m")
    (trained,) = model.report["candidates"]
    assert trained["channels"] == ["features low:3 (rw, gamma 1)"]
    assert trained["settings"]["hidden"] == 9
    assert sorted(model.class_names) == ["blue", "green", "red"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--runs", "0"], "runs must be at least 1"),
        (["--dropout", "2"], "dropout must be below 1"),
        (["--device", "toaster"], "cannot use the device"),
        (["--filter", "low:2"], "auto takes no filter"),
        (["--save", "absent/m"], "does not exist"),
        (["--save", "nodes.csv"], "is an input"),
    ],
)
def test_bad_options_get_one_line_and_no_training(options, message, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = cases.write_tables(tmp_path, cases.blocks())
    assert main(["train", *tables, "--label", "team", *options]) == 1
    out, err = capsys.readouterr()
    assert not out
    assert message in err.splitlines()[-1]
    assert "Training" not in err
