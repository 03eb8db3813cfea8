"""The graphs that a channel can gather along, for a graph whose edges have a direction."""

from typing import Literal, TypeAlias, get_args
from weakref import WeakKeyDictionary

from gfnn_fast.graph import Graph
from gfnn_fast.graph.building import Merge

# "in" is the graph as given, and "out" its reverse. The other two drop the directions, and name
# how the weights of two opposite edges merge.
Along: TypeAlias = Literal["in", "out", "sum", "max"]
ALONG = get_args(Along)

# Dropping the directions sorts every edge, so the result is kept for as long as its graph lives.
_undirected: WeakKeyDictionary[Graph, dict[Merge, Graph]] = WeakKeyDictionary()


def oriented(graph: Graph, along: Along, memory: int | None = None) -> Graph:
    """The graph whose incoming edges are those that `along` names. `memory` bounds its making."""
    if along == "in" or not graph.is_directed:
        return graph
    if along == "out":
        return graph.reverse()
    made = _undirected.setdefault(graph, {})
    if along not in made:
        made[along] = graph.undirected(along, memory=memory)
    return made[along]


def either_way(graph: Graph) -> Along:
    """How a model that is trained on this graph gathers from all of a node's neighbours."""
    if graph.is_symmetric:
        return "in"
    return "max" if graph.weights is None else "sum"
