"""`NodeClassifier.fit` beside PyTorch Geometric's GCN and ours, with filtering in the time."""

import functools

import pytest

import gfnn_fast as gf
from benchmarks import pyg_gcn
from benchmarks.conftest import timed
from gfnn_fast.learning import NodeClassifier

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

REAL = {"Amazon Computers": "npz/amazon-computers.npz", "tolokers": "heterophilous/tolokers.npz"}
GCN_EPOCHS = 200
MARGIN = 0.005  # The best of many epochs is partly luck, so the target lies this far below it.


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


@pytest.mark.parametrize("name", REAL)
def test_defaults(note, data_dir, name):
    """Each model as it comes, once. They end at different scores, so this is no race."""
    data = gf.load_dataset(data_dir / REAL[name])
    problem, scores = pyg_gcn.Problem.of(data), {}
    seconds, history = timed(lambda: pyg_gcn.train(problem, GCN_EPOCHS))
    note(f"PyG's GCN, patched, {name}", f"{seconds:.1f} s, {max(history):.1%}")
    for model in "gcn", "gfnn-low", "auto":
        seconds, fitted = timed(functools.partial(fit, data, model))
        scores[model] = validation_score(data, fitted)
        note(f"{model}, {name}", f"{seconds:.1f} s, {scores[model]:.1%}")
    assert scores["auto"] >= max(history) - MARGIN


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


def test_auto_on_reddit(race):
    data = gf.load_dataset("reddit-paper")

    def check(ours, theirs):
        assert theirs.report["candidates"][0]["epochs"] == GCN_EPOCHS
        assert validation_score(data, ours) >= validation_score(data, theirs) - MARGIN

    race(
        "auto, reddit-paper",
        lambda: fit(data, "auto"),
        {"our gcn": lambda: fit(data, "gcn")},
        check=check,
        floor=3,
        rounds=1,
    )
