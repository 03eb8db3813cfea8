"""NetworkX graphs in."""

import numbers
from typing import Any

import numpy as np

from gfnn_fast.graph import Graph, Merge, SelfLoops


def from_networkx(
    graph: Any,
    weight: str | None = "weight",
    *,
    directed: bool = False,
    symmetrize: bool = False,
    self_loops: SelfLoops = "drop",
    merge: Merge = None,
) -> Graph:
    """Positions follow `list(graph)`. A node that is no whole number gets its text as its id.

    An edge without the attribute `weight` weighs 1. A directed graph needs `directed`, which keeps
    its directions, or `symmetrize`, which drops them. With `directed`, an undirected graph's edges
    run both ways. Parallel edges are repeats, as in `Graph.from_edges`: merge="sum" adds them up as
    NetworkX does.
    """
    if directed and symmetrize:
        raise ValueError("symmetrize drops the directions that directed keeps; pass only one")
    if graph.is_directed() and not (directed or symmetrize):
        raise ValueError(
            "the graph is directed; pass directed=True to keep the directions, or symmetrize=True "
            "to ignore them"
        )
    if directed:
        graph = graph.to_directed(as_view=True)
    position = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    ids: list[Any] = [node if isinstance(node, numbers.Integral) else str(node) for node in graph]
    return Graph.from_edges(
        np.array([position[source] for source, _, _ in edges], np.int64),
        np.array([position[target] for _, target, _ in edges], np.int64),
        [attributes.get(weight, 1) for _, _, attributes in edges],
        directed=directed,
        self_loops=self_loops,
        merge=merge,
        node_ids=ids,
    )
