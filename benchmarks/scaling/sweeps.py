"""The graphs, and the jobs that vary one thing at a time on each."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import gfnn_fast as gf
from benchmarks.graphs import standin_path
from benchmarks.paper.study import Study
from benchmarks.scaling.jobs import Job
from gfnn_fast._support.resources import thread_count
from gfnn_fast.datasets import standins

REDDIT, PPI, TOY = "Reddit stand-in", "PPI stand-in", "toy stand-in"
REAL = {
    "Reddit": "reddit",
    "PPI": "ppi",
    "amazon-computers": "npz/amazon-computers.npz",
    "tolokers": "heterophilous/tolokers.npz",
}
AXES = ("edges", "width", "hops", "threads", "k")
MOST_NODES_FOR_K = 25_000


def graph_names(study: Study) -> list[str]:
    real = [name for name, path in REAL.items() if study.data and (study.data / path).exists()]
    return study.size([REDDIT, PPI, *real], [TOY])


def sweep(study: Study, name: str, axis: str, folder: Path) -> Iterator[tuple[int, Job]]:
    """Each value of the axis, with its job. Graphs are handed over as files in `folder`."""
    cores = thread_count()
    job = Job(folder / "job.graph", cores, k=int(axis == "k"))
    if axis == "edges":
        for share in study.size((1 / 27, 1 / 9, 1 / 3, 1), (0.1, 1)):
            graph = _part(study, name, share)
            job.hand_over(graph)
            yield graph.num_edges, job
        return
    graph = _part(study, name, 1)
    if axis == "k":
        if graph.num_nodes > 4 * MOST_NODES_FOR_K:
            graph = _part(study, name, MOST_NODES_FOR_K / graph.num_nodes)
        # eigsh loses copies of the eigenvalue 0, so it is given one component.
        graph = graph.subgraph(graph.components == np.bincount(graph.components).argmax())
    job.hand_over(graph)
    values = {
        "width": study.size((16, 64, 256), (4, 40)),
        "hops": study.size((1, 3, 10), (1, 10)),
        "threads": sorted({cores, *(2**i for i in range(study.size(cores.bit_length(), 1)))}),
        "k": study.size((8, 24, 80), (2, 20)),
    }
    for value in values[axis]:
        yield value, replace(job, **{axis: value})


def _part(study: Study, name: str, share: float) -> gf.Graph:
    """About a share of the edges: drawn anew with the same mean degree, or the first nodes'."""
    if name == REDDIT and share == 1:
        return gf.Graph.open(standin_path("reddit-paper"))
    if name in (REDDIT, TOY):
        shape = standins.Shape(2000, 10_000, classes=4)
        shape = standins.SHAPES["reddit-paper"] if name == REDDIT else shape
        return standins.graph(shape.scaled(share))[0]
    graph = standins.ppi_shape().graph if name == PPI else gf.read_graph(study.data / REAL[name])
    # PPI is a row of separate graphs. Elsewhere an edge stays only if both of its ends do.
    kept = share if name in (PPI, "PPI") else share**0.5
    return graph.subgraph(np.arange(round(kept * graph.num_nodes)))
