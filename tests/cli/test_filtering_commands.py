"""`gfnn propagate`, `gfnn spectrum` and `gfnn demo`."""

import re
from pathlib import Path

import numpy as np
import pytest

from gfnn_fast.cli import main


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("source,target\nb,a\n")
    Path("nodes.csv").write_text("id,x\nc,5\na,1\nb,3\n")


TABLES = ["--edges", "edges.csv", "--nodes", "nodes.csv"]


def test_propagate_writes_each_filter_and_the_ids():
    bank = ["--filter", "low:1", "-o", "low.npy", "--filter", "high:1", "-o", "high.npy"]
    assert main(["propagate", *TABLES, *bank, "--memory", "1MB"]) == 0
    assert np.load("low.npy").ravel().tolist() == [5, 2, 2]
    assert np.load("high.npy").ravel().tolist() == [0, -1, 1]
    assert Path("low.ids.csv").read_text().split() == ["id", "c", "a", "b"]


def test_a_node_table_beside_an_array_only_names_its_rows():
    np.save("x.npy", [[50.0], [10.0], [30.0]])
    assert main(["propagate", *TABLES, "--features", "x.npy", "-o", "h.npy"]) == 0
    assert np.load("h.npy").tolist() == [[50], [20], [20]]


def test_spectrum_takes_a_bare_graph(capsys):
    assert main(["spectrum", "edges.csv", "-k", "2", "--gamma", "0", "-o", "s.npz"]) == 0
    saved = np.load("s.npz")
    np.testing.assert_allclose(saved["values"], [0, 2])
    np.testing.assert_allclose(saved["vectors"] * 2**0.5, [[1, 1], [1, -1]])
    assert capsys.readouterr().out.splitlines()[2].split()[0] == "2"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["propagate", *TABLES, "-o", "h.npy", "--filter", "lo:2"], "is no filter"),
        (["propagate", *TABLES, "-o", "h.npy", "-o", "g.npy"], "one -o FILE for each"),
        (["propagate", *TABLES, "-o", "no/h.npy"], "does not exist"),
        (["propagate", *TABLES, "-o", "nodes.csv"], "is an input"),
        (["propagate", *TABLES, "-o", "h.csv"], "NAME.npy or NAME.zarr"),
        (["spectrum", "edges.csv", "-k", "1", "-o", "s.npy"], "NAME.npz"),
        (["spectrum", "edges.csv", "-k", "1", "-o", "./edges.csv"], "is an input"),
        (["spectrum", "edges.csv", "-k", "3"], "only 2 eigenpairs"),
    ],
)
def test_an_error_is_one_line(capsys, arguments, message):
    assert main(arguments) == 1
    out, err = capsys.readouterr()
    assert not out
    assert re.fullmatch(f"gfnn: .*{message}.*", err.splitlines()[-1])


def test_the_demo_shows_each_filter_winning_once(capsys):
    assert main(["demo"]) == 0
    out = capsys.readouterr().out
    plain, low, high, other_plain, other_low, other_high = map(float, re.findall(r"([\d.]+)%", out))
    assert low > max(plain, high) + 10
    assert other_high > max(other_plain, other_low) + 10
    assert [float(gap) < 1e-5 for gap in re.findall(r"differ by (\S+)", out)] == [True, True]
