"""The quick mode of every experiment in benchmarks/, and what its results must show."""

import copy
import json
import math
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

pyg = pytest.importorskip("torch_geometric.nn")

from benchmarks import pyg_gcn  # noqa: E402
from benchmarks.paper import __main__ as paper  # noqa: E402
from benchmarks.paper import baselines, high_frequency, models, page, table1  # noqa: E402
from benchmarks.paper.data import planted  # noqa: E402
from benchmarks.paper.signals import Signal  # noqa: E402
from benchmarks.paper.study import Study  # noqa: E402
from benchmarks.scaling import report  # noqa: E402
from tests.oracles import dense_laplacian  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


@pytest.fixture(autouse=True)
def one_thread():
    """Networks this small only lose by threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def quick(tmp_path, monkeypatch):
    monkeypatch.delenv("GFNN_TEST_DATA", raising=False)

    def run(name, main=paper.main):
        chosen = [name] if main is paper.main else []
        assert main([*chosen, "--quick", "--out", str(tmp_path)]) == 0
        study = Study(name, tmp_path / "quick")
        study.resume()
        assert study.path(".png").read_bytes().startswith(b"\x89PNG")
        assert "nan" not in study.path(".md").read_text(encoding="utf-8").split() or not chosen
        return study

    return run


def one(study, name="score", **key):
    (value,) = study.values(name, **key)
    return value


def test_table1(quick):
    study = quick("table1")
    assert len(study.records) == 3 * len(models.MODELS)
    for model in "gfNN-low", "SGC", "GCN", "DGI", "GraphSAGE":
        assert one(study, data="planted", model=model) > one(study, data="planted", model="MLP")
    assert one(study, data="two-circles", model="gfNN-low") > 0.7
    assert one(study, data="two-circles", model="SGC") < 0.6
    assert one(study, "balanced", data="ba-high", model="Majority") == 0.5
    for data, winner in ("planted", "gfNN-low"), ("ba-high", "gfNN-high"):
        assert table1.scores(study, data, "gfNN") == [one(study, data=data, model=winner)]
    table = study.path(".md").read_text(encoding="utf-8")
    assert table.count("not run") == 5 * len(table1.ROWS)
    assert "*96.2 ± 1.0*" in table


@pytest.mark.parametrize("name", ["figure1", "figure3"])
def test_low_frequencies_denoise(quick, name):
    study = quick(name)
    for noise in 0, 0.01, 0.05:
        assert one(study, noise=noise, share=0.03) > one(study, noise=noise, share=1) + 0.2
    assert study.values("components", noise=0) == [9, 60, 300]


def test_rayleigh_quotients(quick):
    study, data = quick("figure4"), planted()
    laplacian, masses = dense_laplacian(data.graph, "none", 0), data.graph.degrees + 1
    expected = [y @ laplacian @ y / (masses @ y) for y in np.eye(3)[:, data.labels]]
    assert one(study, "quotients", data="planted") == pytest.approx(expected)
    assert one(study, "centred", data="planted") < 1 < one(study, "centred", data="ba-high")


def test_rayleigh_quotients_of_published_sets(data_dir, tmp_path):
    assert paper.main(["figure4", "--data", str(data_dir), "--out", str(tmp_path)]) == 0
    study = Study("figure4", tmp_path)
    study.resume()
    assert one(study, "centred", data="cora") == pytest.approx(0.229, abs=5e-4)
    assert len(one(study, "quotients", data="pubmed-partial")) == 3


def test_noise(quick):
    study = quick("figure5")
    for model, blind in ("gfNN-low", "MLP"), ("GCN", "MLP"), ("SGC", "Logistic regression"):
        assert one(study, noise=0.05, model=model) > one(study, noise=0.05, model=blind) + 0.15


def test_high_frequency_labels(quick):
    study = quick("figure6")
    for kind in high_frequency.KINDS:
        assert high_frequency.random_graph(kind, 0).num_edges == pytest.approx(1900, rel=0.12)
        high, low = (one(study, "balanced", graph=kind, model=m) for m in ("gfNN-high", "GCN"))
        assert high > low + 0.2
    high, low = (one(study, "balanced", which=which, count=100) for which in ("high", "low"))
    assert high > low + 0.2


def test_decision_boundaries(quick):
    study = quick("figure7")
    inner = {m: np.reshape(one(study, "inner", model=m), (71, 71)) for m in ("gfNN-low", "SGC")}
    corners = np.s_[::70, ::70]
    assert inner["gfNN-low"][corners].max() < 0.5 < inner["gfNN-low"][35, 35]
    assert inner["SGC"][corners].min() < inner["SGC"][35, 35] < inner["SGC"][corners].max()


def test_collapse(quick):
    study = quick("figure9")
    assert one(study, "gap", hops=0) == pytest.approx(10, abs=1)
    assert one(study, "gap", hops=1) < 0
    assert (np.diff(study.values("spread")) < 0).all()
    assert one(study, "spread", hops=8) < 0.01


def test_eigenvalues_fall_with_gamma(quick):
    values = np.array(quick("theorem3").values("values", data="planted"))
    expected = np.linalg.eigvalsh(dense_laplacian(planted().graph, "sym", 1))
    np.testing.assert_allclose(values[2], expected, atol=1e-6)
    assert (np.diff(values[:, values[0] > 0], axis=0) < 0).all()


def test_lemma5(quick):
    for record in quick("lemma5").records:
        errors, tight, printed = (np.array(record[k]) for k in ("errors", "tight", "printed"))
        assert errors[0] == pytest.approx(record["noise"], rel=0.02)
        assert (errors <= tight).all()
        assert (tight <= printed).all()


def test_noise_is_white_in_frequency():
    signal = Signal.of(planted(), 0.3)
    energy = signal.spectrum.transform(signal.observed(1, 0) - signal.true) ** 2
    bands = energy.reshape(3, -1).sum(axis=1) / signal.norm(signal.true) ** 2
    assert bands == pytest.approx([1 / 3] * 3, rel=0.05)
    assert np.abs(signal.spectrum.transform(signal.true)[signal.spectrum.values > 0.3]).max() < 1e-6


def test_gaps(quick):
    study = quick("theorem7")
    for model in "MLP", "gfNN-low", "GCN":
        assert all(0 <= r["gap"] <= min(r["mended"], math.sqrt(2)) for r in study.values(model))
    clean, noisy = (study.select(limit=0.3, noise=noise)[0] for noise in (0, 3))
    assert clean["gfNN-low"]["gap"] > clean["gfNN-low"]["printed"] == clean["MLP"]["gap"] == 0
    assert noisy["gfNN-low"]["gap"] < noisy["MLP"]["gap"]


@pytest.mark.parametrize("name", ["GraphSAGE", "GIN"])
def test_weights_first_is_the_same_network(name):
    data = planted()
    x = torch.tensor(data.features.toarray(), dtype=torch.float32)
    network = getattr(pyg, name)(data.num_features, 8, 2, 3)
    reordered = baselines.WeightsFirst(copy.deepcopy(network))
    edges = torch.tensor(np.array(data.graph.to_scipy().nonzero()), dtype=torch.int64)
    ours = reordered(x.to_sparse_csr(), baselines.csr_tensor(data.graph.to_scipy()))
    torch.testing.assert_close(ours, network(x, edges), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", ["DGI", "GraphSAGE", "gfNN-low"])
def test_inductive_multi_label_data_as_in_ppi(model):
    classes = np.eye(3)[planted().labels]
    x = np.random.default_rng(0).normal(2 * classes)
    data = replace(planted(), features=x, labels=classes, inductive=True)
    assert models.score(data, "Majority", 0, quick=True) == {"score": 0}
    assert models.score(data, model, 0, quick=True)["score"] > 0.5


def test_an_interrupted_run_resumes(tmp_path):
    study, calls = Study("trial", tmp_path), []

    def square(seed):
        calls.append(seed)
        if calls == [0, 1]:
            raise KeyboardInterrupt
        return {"square": seed**2}

    study.measure(square, seed=0)
    with pytest.raises(KeyboardInterrupt):
        study.measure(square, seed=1)
    study = Study("trial", tmp_path)
    study.resume()
    for seed in range(3):
        study.measure(square, seed=seed)
    assert calls == [0, 1, 1, 2]
    assert json.loads(study.path(".json").read_text())["records"][2] == {"seed": 2, "square": 4}


def test_missing_data_and_damaged_results_are_named(tmp_path, capsys):
    (tmp_path / "figure9.json").write_text("[]")
    assert paper.main(["figure3", "figure8", "--data", str(tmp_path), "--out", str(tmp_path)]) == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "figure3 needs a folder that holds cora" in first
    assert "figure9.json holds no results" in second


def test_the_page_takes_new_results_and_keeps_the_rest(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "a.md").write_text("new \\1\n")
    (tmp_path / "a.png").write_text("plot")
    text = "<!-- a -->\n{}\n<!-- end -->\n![](images/paper-a.png)\n<!-- b -->\nkept\n<!-- end -->"
    (tmp_path / "page.md").write_text(text.format("old"))
    page.refresh(tmp_path, tmp_path / "page.md")
    assert (tmp_path / "page.md").read_text() == text.format("new \\1")
    assert (tmp_path / "images" / "paper-a.png").read_text() == "plot"


def test_the_page_shows_every_experiment():
    blocks = re.findall(r"<!-- (\w+) -->\n\|", page.PAGE.read_text(encoding="utf-8"))
    assert sorted(blocks) == sorted(paper.EXPERIMENTS)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of peak memory")
def test_scaling(quick):
    from benchmarks.scaling.__main__ import main

    study = quick("scaling", main)
    assert study.distinct("axis") == ["edges", "width", "hops", "threads", "k"]
    assert study.values("value", axis="edges", side="ours") == [1000, 10_000]
    assert {"ours", "torch mm", "eigsh"} <= set(study.distinct("side"))
    assert all(study.values("agrees"))
    assert min(study.values("megabytes")) > 0


def test_slope():
    points = [{"value": x, "seconds": 3 * x**1.5} for x in (1, 4, 16)]
    assert report.slope(points, "seconds") == pytest.approx(1.5)


def test_the_gcn_of_pyg_learns_alike_with_and_without_its_patch():
    problem = pyg_gcn.Problem.of(planted())
    history = pyg_gcn.train(problem, epochs=50)
    assert history[0] < 0.6 < 0.75 < max(history)
    assert pyg_gcn.train(problem, epochs=5, is_patched=False) == pytest.approx(history[:5])
