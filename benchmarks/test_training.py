"""Whole fits, filtering included, beside PyG's GCN, the last release and the trial."""

import time

import numpy as np
import pytest

import gfnn_fast as gf
from benchmarks import accuracy, pyg_gcn, trial
from benchmarks.memory import footprint
from benchmarks.peers import SETTLE_SECONDS
from benchmarks.released import released
from gfnn_fast.learning import NodeClassifier, evaluate

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

REAL = {"Amazon Computers": "npz/amazon-computers.npz", "tolokers": "heterophilous/tolokers.npz"}
GCN_EPOCHS = 200
MARGIN = 0.005  # The best of many epochs is partly luck, so the target lies this far below it.
LONG = ("reddit-paper", "blog", "facebook")  # The release takes minutes on these.
RELEASE = "d5bbc10"
RELEASED_FIT = """
from gfnn_fast.learning import NodeClassifier
x, labels, train, val, inductive = given
data, models = gf.Dataset(graph, x, labels, [gf.Split(train, val, [])], inductive=inductive), []
def fit(model, seeds):
    models[:] = [NodeClassifier(model, seed=seed).fit(data) for seed in seeds]
"""
GROWING_FIT = """
import time
import gfnn_fast as gf
from gfnn_fast._support.resources import anonymous_memory
from gfnn_fast.datasets import standins
data = standins.dataset(standins.Shape({nodes}, 10 * {nodes}, {columns}, {classes}, 0.7, 0.8))
model = gf.learning.NodeClassifier()
before, start = anonymous_memory(), time.perf_counter()
model.fit(data)
print(time.perf_counter() - start, before, model.score(data, data.splits[0].val)["accuracy"])
"""


def fit(data, model, **options):
    return NodeClassifier(model, **options).fit(data)


def validation_score(data, model):
    return model.score(data, data.splits[0].val)[pyg_gcn.score_name(data)]


@pytest.mark.parametrize("name", REAL)
def test_equal_validation_score(race, note, data_dir, name):
    """Each side runs the fewest epochs that bring it near the lower of their best scores."""
    data = gf.load_dataset(data_dir / REAL[name])
    problem = pyg_gcn.Problem.of(data)
    history, whole = pyg_gcn.train(problem, GCN_EPOCHS), fit(data, "gfnn-low")
    target = min(max(history), validation_score(data, whole)) - MARGIN
    their_epochs = next(n for n, score in enumerate(history, 1) if score >= target)
    our_epochs = next(
        epochs
        for epochs in range(1, whole.report["candidates"][0]["best_epoch"] + 1)
        if validation_score(data, fit(data, "gfnn-low", epochs=epochs)) >= target
    )
    note(f"Epochs to {target:.1%}, {name}", f"gfnn-low {our_epochs}, PyG's GCN {their_epochs}")

    def check(model, history):
        assert validation_score(data, model) >= target
        assert history[-1] >= target - MARGIN  # Without the patch, its sums round differently.

    race(
        f"gfnn-low to {target:.1%}, {name}",
        lambda: fit(data, "gfnn-low", epochs=our_epochs),
        {
            "PyG's GCN": lambda: pyg_gcn.train(problem, their_epochs, is_patched=False),
            "PyG's GCN, patched": lambda: pyg_gcn.train(problem, their_epochs),
        },
        check=check,
        floor=10,
    )


@pytest.mark.parametrize(("name", "epochs"), [("reddit-paper", 3), ("ppi-shape", 20)])
def test_fixed_epochs(race, name, epochs):
    """A stand-in's labels are trivial, so the time to a score would say nothing."""
    data = gf.load_dataset(name)
    problem = pyg_gcn.Problem.of(data)

    def check(ours, theirs):
        assert ours.report["candidates"][0]["epochs"] == epochs
        assert validation_score(data, ours) > 0.5
        if isinstance(theirs, list):
            assert theirs[-1] != theirs[0]
        else:
            assert theirs.report["candidates"][0]["epochs"] == epochs

    race(
        f"gfnn-low, {epochs} epochs, {name}",
        lambda: fit(data, "gfnn-low", epochs=epochs),
        {
            "our gcn": lambda: fit(data, "gcn", epochs=epochs),
            "PyG's GCN, patched": lambda: pyg_gcn.train(problem, epochs + 1),
        },
        check=check,
        rounds=1,
    )


def load(name, data_dir):
    return gf.load_dataset(name) if name == "reddit-paper" else accuracy.load(name, data_dir)


@pytest.mark.parametrize(
    ("model", "name", "floor"),
    [
        ("auto", "cora", 1.5),
        ("auto", "tolokers", 1.5),
        ("auto", "computers", 3),
        ("auto", "reddit-paper", 3),
        ("auto", "blog", 20),
        ("sgc", "reddit-paper", 6),
        ("gfnn-low", "computers", 2),
        ("gfnn-low", "facebook", 5),
    ],
)
def test_over_the_release(race, note, data_dir, model, name, floor):
    """Where a fit stops is partly luck, so the shorter races take three seeds."""
    data, seeds = load(name, data_dir), range(1 if name in LONG else 3)
    split = data.splits[0]
    given = data.features, data.labels, split.train, split.val, data.inductive

    def check(ours, theirs):
        mine = np.mean([one.score(data, split.val)["accuracy"] for one in ours])
        other = np.mean(there("[one.score(data, val)['accuracy'] for one in models]"))
        note(f"Validation accuracy of {model}, {name}", f"{mine:.1%}, and {other:.1%} released")
        assert mine > other - 0.015

    with released(data.graph, RELEASED_FIT, given, RELEASE) as there:
        race(
            f"{len(seeds)} x {model}, {name}",
            lambda: [fit(data, model, seed=seed) for seed in seeds],
            {f"release {RELEASE}": lambda: there(f"fit({model!r}, {seeds})")},
            check=check,
            floor=floor,
            rounds=1 if name in LONG else 2,
        )


@pytest.mark.parametrize("name", ["photo", "computers", "blog", "facebook", "amherst"])
def test_beside_the_trial(note, data_dir, name):
    """The trial's time includes its prediction of the test nodes, and so do ours."""
    data = accuracy.load(name, data_dir)
    split, answers = data.splits[0], {}

    def run(model):
        time.sleep(SETTLE_SECONDS)
        start = time.perf_counter()
        if model == "trial":
            answers[model] = np.mean(
                trial.logits_of_test_nodes(data, split).argmax(1) == data.labels[split.test]
            )
        else:
            answers[model] = evaluate(data, model).runs[0].test["accuracy"]
        return time.perf_counter() - start

    models = "trial", "quick", "auto"
    rounds = [[run(model) for model in models] for _ in range(4)][1:]
    seconds = dict(zip(models, np.median(rounds, axis=0), strict=True))
    note(name, "; ".join(f"{one} {seconds[one]:.2f} s, {answers[one]:.1%}" for one in models))
    assert seconds["quick"] <= seconds["trial"]
    assert seconds["auto"] <= 4 * seconds["trial"] + 3


@pytest.mark.parametrize(("name", "floor"), [("computers", 4), ("reddit-paper", 25)])
def test_quick_over_pyg(race, note, data_dir, name, floor):
    data = load(name, data_dir)
    problem = pyg_gcn.Problem.of(data)

    def check(ours, history):
        score = validation_score(data, ours)
        note(f"Validation accuracy, {name}", f"quick {score:.2%}, PyG's GCN {max(history):.2%}")
        assert score >= max(history) - MARGIN

    race(
        f"quick, {name}",
        lambda: fit(data, "quick"),
        {f"PyG's GCN, patched, {GCN_EPOCHS} epochs": lambda: pyg_gcn.train(problem, GCN_EPOCHS)},
        check=check,
        floor=floor,
        rounds=1 if name in LONG else 3,
    )


@pytest.mark.parametrize("dropout", [0, 0.5])
def test_our_gcn_at_pygs_width(race, note, data_dir, dropout):
    """The peer has no dropout, and its features are prepared outside the timing."""
    data = accuracy.load("computers", data_dir)
    problem, options = pyg_gcn.Problem.of(data), {"dropout": dropout, "input_dropout": dropout}

    def check(ours, history):
        assert ours.report["candidates"][0]["epochs"] == len(history)
        score = validation_score(data, ours)
        note(f"Validation accuracy, dropout {dropout}", f"gcn {score:.1%}, PyG {max(history):.1%}")
        assert score > max(history) - 0.03

    race(
        f"gcn with dropout {dropout}, computers",
        lambda: fit(data, "gcn", hidden=pyg_gcn.HIDDEN, **options),
        {"PyG's GCN, patched": lambda: pyg_gcn.train(problem, GCN_EPOCHS)},
        check=check,
        floor=1,
        rounds=2,
    )


@pytest.mark.parametrize("grown", ["nodes", "columns", "classes"])
def test_linear_growth(note, grown):
    """Each fit runs in a fresh process, whose memory is counted from just before the fit."""
    sizes, figures = {"nodes": 20_000, "columns": 500, "classes": 20}, []
    for factor in 1, 10:
        found = footprint(GROWING_FIT.format(**sizes | {grown: factor * sizes[grown]}))
        seconds, before, score = map(float, found.output.split())
        assert score > 0.5
        figures.append((seconds, (found.anonymous - before) / 1e6))
    note(
        f"auto at 1 and 10 times the {grown}",
        ", ".join(f"{s:.1f} s and {m:.0f} MB" for s, m in figures),
    )
    assert max(np.divide(*figures[::-1])) <= 10
