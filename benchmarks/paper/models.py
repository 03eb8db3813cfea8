"""The models of Table 1, by the paper's Appendices B and C."""

from typing import Any

import numpy as np

import gfnn_fast as gf
from benchmarks.paper import baselines
from benchmarks.paper.study import Record
from benchmarks.paper.training import score_test_nodes
from gfnn_fast.learning import NodeClassifier

LINEAR = {"learning_rate": 0.1, "weight_decay": 1e-4, "epochs": 200, "patience": 200}
OURS: dict[str, tuple[str, dict[str, Any]]] = {
    "Logistic regression": ("logreg", LINEAR),
    "MLP": ("mlp", {}),
    "GCN": ("gcn", {"norm": "rw", "hidden": 64, "dropout": 0, "input_dropout": 0}),
    "SGC": ("sgc", {"norm": "rw", **LINEAR}),
    "gfNN-low": ("gfnn-low", {}),
    "gfNN-high": ("gfnn-high", {}),
}
PEERS = ("DGI", "GraphSAGE", "GIN")
MODELS = ("Majority", *list(OURS)[:2], *PEERS, *list(OURS)[2:])
QUICK_EPOCHS = 25


def shortened(quick: bool) -> dict[str, int]:
    return {"epochs": QUICK_EPOCHS} if quick else {}


def classifier(model: str, seed: int, quick: bool) -> NodeClassifier:
    name, options = OURS[model]
    return NodeClassifier(name, seed=seed, **options | shortened(quick))


def score(data: gf.Dataset, model: str, seed: int, quick: bool) -> Record:
    """Test scores on the first split. Our own models add what they validated at."""
    split = data.splits[0]
    if model == "Majority":
        seen = data.labels[split.train]
        answer = seen.mean(axis=0) > 0.5 if data.multi_label else np.bincount(seen).argmax()
        return score_test_nodes(data, np.array([answer] * len(split.test)))
    if model == "DGI":
        return baselines.infomax(data, seed, **shortened(quick))
    if model in PEERS:
        return baselines.supervised(data, model, seed, **shortened(quick))
    fitted = classifier(model, seed, quick).fit(data)
    (outcome,) = fitted.report["candidates"]
    validation = {name: outcome[name] for name in ("val_score", "val_loss")}
    return score_test_nodes(data, fitted.predict(data, split.test)) | validation
