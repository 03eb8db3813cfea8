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
    """Convert a NetworkX graph. Positions follow `list(graph)`.

    Args:
        graph: Any kind of NetworkX graph. A node that is no whole number gets its text as its id.
        weight: The attribute that holds an edge's weight. An edge without it weighs 1.
        directed: Whether to keep the directions. An undirected graph's edges then run both ways.
        symmetrize: Whether to drop the directions. A directed graph needs this or `directed`.
        self_loops: "drop" leaves out the input's own loops, since `gamma` adds loops when you
            filter. "keep" keeps them.
        merge: How to combine parallel edges: "sum", as NetworkX does, "max" or "mean".

    Examples:
        >>> import networkx as nx
        >>> gf.integrations.networkx.from_networkx(nx.petersen_graph())
        Graph(10 nodes, 15 edges)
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
