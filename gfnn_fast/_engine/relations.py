"""The steps along a graph's relations as operators."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from gfnn_fast._engine.edges import Edges, TwoSidedEdges
from gfnn_fast._engine.laplacian import edges_of
from gfnn_fast._engine.rectangular import RectangularOperator
from gfnn_fast.graph import Graph
from gfnn_fast.graph.steps import Step, relation_rows

# A relation's size is the number of its rows, columns and entries. Those that are kept may add up
# to this many times the size of the graph, or to the least size if that is more.
_GRAPH_SIZES_KEPT = 8
_LEAST_SIZE_KEPT = 1 << 20


class _Means(NamedTuple):
    along: RectangularOperator
    against: RectangularOperator
    size: int


class _Cache:
    """What has been made for one graph. It does not refer to the graph, and so goes with it."""

    def __init__(self, graph: Graph) -> None:
        self.counts = graph.types.counts(graph.num_nodes)
        self.means: dict[Step, _Means] = {}  # By the step that is not against the relation.
        table = graph.types.table
        entries = graph.indices.size if table is None else table.sources.size
        self._most = max(_GRAPH_SIZES_KEPT * (graph.num_nodes + entries), _LEAST_SIZE_KEPT)

    def keep(self, step: Step, means: _Means) -> None:
        """The oldest go first. The cache is replaced whole, so threads and forks can use it."""
        kept = [*self.means.items(), (step, means)]
        size = sum(each.size for _, each in kept)
        while size > self._most:
            size -= kept.pop(0)[1].size
        self.means = dict(kept)


_caches: WeakKeyDictionary[Graph, _Cache] = WeakKeyDictionary()


def type_counts(graph: Graph) -> dict[str, int]:
    """The number of nodes of each type."""
    return _cache_of(graph).counts


def mean_operator(graph: Graph, step: Step, memory: int | None = None) -> RectangularOperator:
    """It gives each node at the step's end the weighted mean of its neighbours, or zeros.

    `memory` bounds the sorting of the relation's edges, if they are not at hand.
    """
    cache, along = _cache_of(graph), step._replace(is_against=False)
    means = cache.means.get(along)
    if means is None:
        means = _make(graph, along, memory)
        cache.keep(along, means)
    return means.against if step.is_against else means.along


def _cache_of(graph: Graph) -> _Cache:
    cache = _caches.get(graph)
    if cache is None:
        cache = _caches[graph] = _Cache(graph)
    return cache


def _make(graph: Graph, step: Step, memory: int | None) -> _Means:
    by_target, by_source = relation_rows(graph, step.relation, memory, step.is_both_ways)
    edges: Edges
    if by_target is graph.incoming:
        edges = edges_of(graph)  # The steps then share their plans with the graph's filters.
    elif step.start == step.end:
        edges = Edges(by_target, by_source)
    else:
        edges = TwoSidedEdges(by_target, by_source, by_source.degrees.values.size)
    return _Means(
        RectangularOperator(edges, by_target.degrees),
        RectangularOperator(edges.transposed(), by_source.degrees),
        size=edges.nodes + edges.sources + edges.entries,
    )
