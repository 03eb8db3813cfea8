"""NetworkX graphs in."""

import numbers
from typing import Any

import numpy as np

from gfnn_fast.graph import Graph, Merge, SelfLoops


def from_networkx(
    graph: Any,
    weight: str | None = "weight",
    *,
    symmetrize: bool = False,
    self_loops: SelfLoops = "drop",
    merge: Merge = None,
) -> Graph:
    """Positions follow `list(graph)`. A node that is no whole number gets its text as its id.

    An edge without the attribute `weight` weighs 1. A directed graph needs `symmetrize`. Parallel
    edges are repeats, as in `Graph.from_edges`: merge="sum" adds them up as NetworkX does.
    """
    if graph.is_directed() and not symmetrize:
        raise ValueError("the graph is directed; pass symmetrize=True to ignore the directions")
    position = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    ids: list[Any] = [node if isinstance(node, numbers.Integral) else str(node) for node in graph]
    return Graph.from_edges(
        np.array([position[source] for source, _, _ in edges], np.int64),
        np.array([position[target] for _, target, _ in edges], np.int64),
        [attributes.get(weight, 1) for _, _, attributes in edges],
        self_loops=self_loops,
        merge=merge,
        node_ids=ids,
    )
