"""What people expect of any command: its version, quick help, early errors, and pipes."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import gfnn_fast as gf
from gfnn_fast.cli import app, main

COMMANDS = [command.callback.__name__ for command in app.registered_commands]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_each(lines, libraries):
    """The errors of these commands in one fresh process, and which libraries they loaded."""
    program = f"""
import sys
from gfnn_fast.cli import main
for line in {lines!r}:
    main(line.split())
print(sorted({libraries!r} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    return done.stderr.splitlines(), done.stdout.splitlines()[-1]


def test_the_version_is_that_of_the_project(capsys):
    declared = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert gf.__version__ == declared["project"]["version"]
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"gfnn {gf.__version__}\n"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_short_flag_gives_the_help(command, capsys):
    assert main([*command.split(), "-h"]) == 0
    assert "Usage" in capsys.readouterr().out


def test_help_loads_no_slow_library():
    lines = [f"{command} -h" for command in ["", *COMMANDS]]
    assert run_each(lines, {"torch", "scipy", "pyarrow", "numba"}) == ([], "[]")


def test_a_missing_file_is_reported_before_torch_loads():
    Path("here").write_text("0,1\n")
    lines = [
        "train gone.csv",
        "train --edges gone.csv",
        "train --edges here --nodes gone.csv",
        "train here --label-file gone.csv",
        "predict gone.csv here -o p.csv",
        "predict here here --features gone.csv -o p.csv",
        "predict here here --rows gone.npy -o p.csv",
    ]
    errors, loaded = run_each([*lines, "train coar", "train here --save gone/m"], {"torch"})
    assert [error.replace(".npy", ".csv") for error in errors[:-2]] == [
        "gfnn: gone.csv does not exist"
    ] * len(lines)
    assert "did you mean cora?" in errors[-2]
    assert "cannot write gone/m" in errors[-1]
    assert loaded == "[]"


def test_predictions_on_standard_output_equal_the_file(capsysbinary):
    Path("edges.csv").write_text("source,target\nå,b\nb,c\nc,d\n", "utf-8")
    Path("nodes.csv").write_text("id,x,label\nå,1,ø\nb,2,ø\nc,3,y\nd,4,y\n", "utf-8")
    data = ["--edges", "edges.csv", "--nodes", "nodes.csv"]
    assert main(["train", *data, "--model", "mlp", "--epochs", "1", "--save", "m"]) == 0
    assert main(["predict", "m", *data, "-o", "p.csv"]) == 0
    capsysbinary.readouterr()
    assert main(["predict", "m", *data, "-o", "-"]) == 0
    assert capsysbinary.readouterr().out == Path("p.csv").read_bytes()
    assert not Path("-").exists()


def test_a_report_on_standard_output_is_only_the_page(capsys):
    assert main(["inspect", "ba-high", "-o", "-"]) == 0
    printed = capsys.readouterr()
    assert printed.out.lower().startswith("<!doctype html")
    assert printed.out.rstrip().endswith("</html>")
    assert "Verdict: high-pass" in printed.err


def test_eigenvalues_go_to_standard_output(capsys):
    assert main(["spectrum", "ba-high", "-k", "2", "-o", "-"]) == 0
    assert capsys.readouterr().out.startswith("eigenvalue")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line",
    ["build ba-high -o -", "propagate ba-high -o -", "train ba-high --save -"],
)
def test_a_result_that_is_no_text_needs_a_file(line, capsys):
    assert main(line.split()) == 1
    assert "name a file" in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_the_unlabelled_rows_can_be_chosen():
    Path("edges.csv").write_text("source,target\na,b\nb,c\n")
    Path("nodes.csv").write_text("id,x,topic\na,1,art\nb,2,\nc,3,law\n")
    line = "propagate --edges edges.csv --nodes nodes.csv --label topic --rows unlabelled -o h.npy"
    assert main(line.split()) == 0
    assert Path("h.ids.csv").read_text().split() == ["id", "b"]
