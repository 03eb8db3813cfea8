"""Figure 7: decision boundaries on 500 points of Two Circles."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import gfnn_fast as gf
from benchmarks.paper import models, plots
from benchmarks.paper.study import Record, Study, markdown, percent, span
from gfnn_fast.datasets import generators

MODELS = ("Logistic regression", "MLP", "SGC", "GCN", "gfNN-low")
TICKS = np.linspace(-1.4, 1.4, 71)
RUNS = 10


def _points(seed: int) -> gf.Dataset:
    return generators.two_circles(500, train=0.16, val=0.16, seed=seed)


def run(study: Study) -> None:
    # A node with no edges keeps its features under low-pass, so these show the network itself.
    places = np.stack(np.meshgrid(TICKS, TICKS), axis=-1).reshape(-1, 2)
    nowhere = np.empty(0, np.int64)
    graph = gf.Graph.from_edges(nowhere, nowhere, num_nodes=len(places))
    grid = gf.Dataset(graph, places, np.full(len(places), -1))

    def measure(model: str, seed: int) -> Record:
        data = _points(seed)
        fitted = models.classifier(model, seed, study.quick).fit(data)
        result: Record = {"score": fitted.score(data, data.splits[0].test)["accuracy"]}
        if seed == 0:
            result["inner"] = fitted.predict_proba(grid)[:, 1].astype(float).round(4).tolist()
        return result

    for seed in range(study.size(RUNS, 1)):
        for model in MODELS:
            study.measure(measure, model=model, seed=seed)


def tables(study: Study) -> str:
    found = [study.values("score", model=model) for model in MODELS]
    return markdown(["Runs", *MODELS], [[span(map(len, found)), *map(percent, found)]])


def draw(study: Study) -> Figure:
    drawn, data = study.select(seed=0), _points(0)
    figure, panels = plots.panels(len(drawn), size=(2.1, 2.5))
    for axes, one in zip(panels, drawn, strict=True):
        inner = np.reshape(one["inner"], (len(TICKS), -1))
        axes.contourf(TICKS, TICKS, inner, [-1, 0.5, 2], colors=["C1", "C0"], alpha=0.2)
        axes.scatter(*data.features.T, 3, data.labels, cmap=ListedColormap(["C1", "C0"]))
        axes.set(xticks=[], yticks=[], aspect=1, title=one["model"], xlabel=f"{one['score']:.1%}")
    return figure
