"""Figure 6: labels that form an independent set, on four kinds of random graph."""

from dataclasses import replace

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

import gfnn_fast as gf
from benchmarks.paper import models, plots
from benchmarks.paper.study import Record, Study, markdown, percent, span
from gfnn_fast.datasets import generators

NODES, ATTACHMENTS, BLOCKS, INSIDE = 200, 10, 4, 0.8
KINDS = ("Barabási-Albert", "Erdős-Rényi", "Configuration", "Block model")
MODELS = ("Majority", "MLP", "GraphSAGE", "GCN", "SGC", "gfNN-low", "gfNN-high")
COUNTS = (10, 25, 50, 100, 150, 200)
ENDS = {"low": "lowest", "high": "highest"}
RUNS = 10


def random_graph(kind: str, seed: int) -> gf.Graph:
    """Each has about the edges of the first; the configuration model has its degrees too."""
    graph = generators.barabasi_albert(NODES, ATTACHMENTS, seed)
    if kind == "Barabási-Albert":
        return graph
    if kind == "Erdős-Rényi":
        drawn = nx.gnm_random_graph(NODES, graph.num_edges, seed)
    elif kind == "Configuration":
        drawn = nx.configuration_model(graph.degrees.astype(int).tolist(), seed=seed)
    else:
        size, degree = NODES // BLOCKS, graph.degrees.mean()
        chances = INSIDE * degree / (size - 1), (1 - INSIDE) * degree / (NODES - size)
        drawn = nx.planted_partition_graph(BLOCKS, size, *chances, seed=seed)
    return gf.Graph.from_edges(*np.array(list(drawn.edges())).T, num_nodes=NODES)


def run(study: Study) -> None:
    def dataset(kind: str, seed: int) -> gf.Dataset:
        return generators.independent_set(random_graph(kind, seed), seed=seed)

    def whole(graph: str, model: str, seed: int) -> Record:
        return models.score(dataset(graph, seed), model, seed, study.quick)

    def band(which: str, count: int, seed: int) -> Record:
        data = dataset(KINDS[0], seed)
        x = gf.eigenpairs(data.graph, count, which=which).project(data.features)
        return models.score(replace(data, features=x), "MLP", seed, study.quick)

    for seed in range(study.size(RUNS, 1)):
        for kind in KINDS:
            for model in MODELS:
                study.measure(whole, graph=kind, model=model, seed=seed)
        for which in ENDS:
            for count in study.size(COUNTS, (25, 100)):
                study.measure(band, which=which, count=count, seed=seed)


def _band(study: Study, which: str) -> list[list[float]]:
    return [study.values("balanced", which=which, count=k) for k in study.distinct("count")]


def tables(study: Study) -> str:
    rows, bands = [], []
    for model in MODELS:
        found = [study.values("balanced", graph=kind, model=model) for kind in KINDS]
        rows.append([model, span(map(len, found)), *map(percent, found)])
    for which, word in ENDS.items():
        found = _band(study, which)
        bands.append([f"MLP on the k {word}", span(map(len, found)), *map(percent, found)])
    counts = (f"k = {count}" for count in study.distinct("count"))
    first = markdown(["Balanced accuracy", "Runs", *KINDS], rows)
    return first + "\n\n" + markdown(["Frequencies of BA-High", "Runs", *counts], bands)


def draw(study: Study) -> Figure:
    figure, (bars, bands) = plots.panels(2, size=(5, 3.3))
    width = 0.85 / len(MODELS)
    for place, model in enumerate(MODELS):
        runs = [study.values("balanced", graph=kind, model=model) or [np.nan] for kind in KINDS]
        mean, spread = ([100 * summary(one) for one in runs] for summary in (np.mean, np.std))
        x = np.arange(len(KINDS)) + width * (place - len(MODELS) // 2)
        bars.bar(x, mean, width, yerr=spread, color=plots.COLOURS[model], label=model)
    bars.set_xticks(range(len(KINDS)), KINDS, fontsize=9)
    bars.set(ylabel="Balanced test accuracy (%)", ylim=(35, 102), title="Models")
    for which, word in ENDS.items():
        style = {"label": f"k {word}", "color": plots.COLOURS[f"gfNN-{which}"]}
        plots.curve(bands, study.distinct("count"), _band(study, which), **style)
    bands.set(xlabel="Frequencies kept, k", ylim=(35, 102), title="MLP on a band of BA-High")
    bands.legend(loc="lower right")
    plots.legend(figure, bars, len(MODELS))
    return figure
