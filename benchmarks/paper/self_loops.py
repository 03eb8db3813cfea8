"""Theorem 3: every eigenvalue falls as self-loops are added."""

import numpy as np
from matplotlib.figure import Figure

import gfnn_fast as gf
from benchmarks.paper import plots
from benchmarks.paper.data import at_hand, load, title
from benchmarks.paper.study import Record, Study, markdown

GAMMAS = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)


def run(study: Study) -> None:
    def measure(data: str, gamma: float) -> Record:
        graph = load(study, data).graph
        return {"values": gf.eigenpairs(graph, graph.num_nodes, gamma=gamma).values.tolist()}

    for name in [*at_hand(study, ("cora",)), "ba-high"]:
        for gamma in GAMMAS:
            study.measure(measure, data=name, gamma=gamma)


def tables(study: Study) -> str:
    rows = []
    for name in study.distinct("data"):
        values = np.array(study.values("values", data=name))
        positive = values[:, values[0] > 0]
        falling = (np.diff(positive, axis=0) < 0).all(axis=0).sum()
        largest = ", ".join(f"{value:.2f}" for value in values[:, -1])
        rows.append([title(name), f"{positive.shape[1]:,}", f"{falling:,}", largest])
    gammas = ", ".join(f"{gamma:g}" for gamma in study.distinct("gamma"))
    header = ["Graph", "Positive eigenvalues", "Fall at every step", f"Largest at gamma = {gammas}"]
    return markdown(header, rows)


def draw(study: Study) -> Figure:
    names = study.distinct("data")
    figure, panels = plots.panels(len(names))
    for axes, name in zip(panels, names, strict=True):
        for one in study.select(data=name):
            axes.plot(one["values"], label=f"gamma {one['gamma']:g}")
        axes.set(title=title(name), xlabel="Rank")
    panels[0].set_ylabel("Eigenvalue")
    plots.legend(figure, panels[0])
    return figure
