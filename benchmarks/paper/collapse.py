"""Figures 8 and 9: how BA-High is made, and what repeated low-pass does to its feature."""

import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import gfnn_fast as gf
from benchmarks.paper.study import Record, Study, markdown
from gfnn_fast import filters
from gfnn_fast.datasets import generators

HOPS = (0, 1, 2, 4, 8)
CLASS_COLOURS = np.array(["C1", "C0"])


def run(study: Study) -> None:
    data = generators.ba_high(100, width=1, shift=5)
    inside = data.labels == 1

    def measure(hops: int) -> Record:
        x = gf.propagate(data.graph, data.features[:, 0], filters.low_pass(hops))
        return {
            "gap": float(x[inside].mean() - x[~inside].mean()),
            "spread": float(x.std()),
            "auc": float(roc_auc_score(inside, x)),
            "feature": x.tolist(),
            "labels": data.labels.tolist(),
        }

    for hops in HOPS:
        study.measure(measure, hops=hops)


def tables(study: Study) -> str:
    names = {"gap": "Difference of the class means", "spread": "Standard deviation"}
    rows = (
        [text, *(f"{value:.3g}" for value in study.values(name))]
        for name, text in (names | {"auc": "ROC AUC of the feature"}).items()
    )
    return markdown(["Hops", *study.values("hops")], rows)


def draw(study: Study) -> Figure:
    figure = Figure((9, 4.6), layout="constrained")
    steps, hops = figure.subfigures(2)
    _draw_steps(steps.subplots(1, 3))
    panels = hops.subplots(1, len(study.records), sharey=True, squeeze=False)[0]
    for axes, one in zip(panels, study.records, strict=True):
        axes.scatter(range(len(one["labels"])), one["feature"], 8, CLASS_COLOURS[one["labels"]])
        axes.set(title=f"low_pass({one['hops']})", xlabel="Node")
    panels[0].set_ylabel("Feature")
    return figure


def _draw_steps(panels: np.ndarray) -> None:
    """On a graph small enough to see."""
    data = generators.ba_high(30, attachments=2, width=1, shift=5, train=0.2, val=0.2)
    graph = nx.from_scipy_sparse_array(data.graph.to_scipy())
    places = nx.kamada_kawai_layout(graph)
    steps = {
        "Draw a graph": {"node_color": "grey"},
        "Find a maximal independent set": {"node_color": CLASS_COLOURS[data.labels]},
        "Draw the feature": {"node_color": data.features[:, 0], "cmap": "coolwarm_r"},
    }
    for axes, (text, style) in zip(panels, steps.items(), strict=True):
        nx.draw_networkx_edges(graph, places, ax=axes, edge_color="lightgrey")
        nx.draw_networkx_nodes(graph, places, ax=axes, node_size=40, **style)
        axes.set_title(text)
        axes.set_axis_off()
