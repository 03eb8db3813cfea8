"""A graph's Laplacians as operators."""

import math
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._engine.bounds import Bounds, rounded_gain
from gfnn_fast._engine.edges import Edges
from gfnn_fast._engine.norms import NORMS, Norm
from gfnn_fast._engine.operator import Nodes, Operator, Scales
from gfnn_fast._support.arguments import one_of, real_number
from gfnn_fast.graph import Graph, check_graph
from gfnn_fast.graph.adjacency import Degrees

_OPERATORS_KEPT = 4  # For each graph.


class _Cache:
    """What has been made for one graph. It does not refer to the graph, and so goes with it."""

    def __init__(self, graph: Graph) -> None:
        self.edges = Edges(graph.incoming, graph.outgoing)
        self.operators: dict[tuple[Norm, float], Operator] = {}


_caches: WeakKeyDictionary[Graph, _Cache] = WeakKeyDictionary()


def laplacian(graph: Graph, norm: Norm = "rw", gamma: float = 1.0) -> Operator:
    """L = D - A as it stands ("none"), or divided by D + gamma on one side or on both.

    A node gathers along its incoming edges, so on a directed graph A is transposed here.
    """
    gamma = check_laplacian(graph, norm, gamma)
    cache = _cache_of(graph)
    operator = cache.operators.get((norm, gamma))
    if operator is None:
        operator = _make(cache.edges, graph.degree_summary, norm, gamma)
        if not graph.is_symmetric:
            operator = _made_directed(operator, graph, norm, gamma)
        # The cache is replaced whole and never locked, so threads and forks can always use it.
        kept = [*cache.operators.items(), ((norm, gamma), operator)]
        cache.operators = dict(kept[-_OPERATORS_KEPT:])
    return operator


def edges_of(graph: Graph) -> Edges:
    return _cache_of(graph).edges


def _cache_of(graph: Graph) -> _Cache:
    cache = _caches.get(graph)
    if cache is None:
        cache = _caches[graph] = _Cache(graph)
    return cache


def check_laplacian(graph: Graph, norm: Norm, gamma: float) -> float:
    """Check the arguments that name a Laplacian, and return gamma as a float."""
    check_graph(graph)
    one_of(norm, "norm", NORMS)
    return real_number(gamma, "gamma")


def require_symmetric(graph: Graph, purpose: str) -> None:
    """Refuse a directed graph, unless each of its edges has an equal one the other way."""
    check_graph(graph)
    if not graph.is_symmetric:
        raise ValueError(
            f"{purpose} an undirected graph, and this one is directed; "
            "use graph.undirected(), or leave out --directed"
        )


def augmented_degrees(graph: Graph, gamma: float) -> NDArray[np.float64]:
    """Degree plus gamma, or 1 where that is zero."""
    check_graph(graph)
    augmented = graph.degrees + real_number(gamma, "gamma")
    return np.where(augmented > 0, augmented, 1.0)


def _make(edges: Edges, degrees: Degrees, norm: Norm, gamma: float) -> Operator:
    def scales_of(nodes: Nodes) -> Scales:
        own = degrees.values[nodes]
        if norm == "none":
            return Scales(own, row=None, column=None)
        divisors = own + gamma
        if degrees.isolated:
            divisors[own == 0] = 1  # Such a node's row and column are zero under any scale.
        diagonal = own / divisors
        if norm == "rw":
            return Scales(diagonal, row=divisors, column=None)
        roots = np.sqrt(divisors, out=divisors)
        return Scales(diagonal, row=roots, column=roots)

    if norm == "none":
        # Nothing is scaled, but a hop multiplies by the degrees, which asks as much of the type.
        extreme = math.sqrt(max(degrees.greatest, 1 / degrees.least))
        return Operator(edges, scales_of, Bounds(2 * degrees.greatest, False), (extreme, extreme))
    least, greatest = degrees.least + gamma, degrees.greatest + gamma
    extreme = max(greatest, 1 / least)
    if norm == "sym":
        return Operator(edges, scales_of, Bounds(2.0, True), (math.sqrt(extreme),) * 2)
    # The "rw" Laplacian is symmetric when node i counts d_i + gamma times. An error e of a series
    # therefore gives errors with sum((d_i + gamma) error_i^2) <= e^2 sum((d_i + gamma) x_i^2).
    volume = degrees.total + gamma * edges.nodes
    bounds = Bounds(
        2.0,
        True,
        row_gain=rounded_gain(math.sqrt(volume / least)),
        length_gain=rounded_gain(math.sqrt(greatest / least)),
    )
    return Operator(edges, scales_of, bounds, extremes=(extreme, 1))


def _made_directed(operator: Operator, graph: Graph, norm: Norm, gamma: float) -> Operator:
    """The spectrum becomes a disc, and under "sym" a source is scaled by its out-degree.

    One step of averaging still lengthens no signal: by its largest value under "rw" and "none", and
    by its Euclidean length under "sym" (Schur's test). That is what mixtures of walks need.
    """
    bounds = Bounds.of_disc(operator.bounds.upper, operator.bounds.is_normalised)
    if norm != "sym":
        return Operator(operator.edges, operator.scales_of, bounds, operator.extremes)
    incoming, outgoing = graph.incoming.degrees, graph.outgoing.degrees

    def scales_of(nodes: Nodes) -> Scales:
        into, out_of = incoming.values[nodes], outgoing.values[nodes]
        row, column = np.sqrt(into + gamma), np.sqrt(out_of + gamma)
        # A zero degree has no edge to scale, and then gamma is zero and adds no loop either.
        row[row == 0], column[column == 0] = 1, 1
        diagonal = 1 - gamma / row / column
        diagonal[(into == 0) & (out_of == 0)] = 0
        return Scales(diagonal, row, column)

    def extreme(degrees: Degrees) -> float:
        least = gamma if degrees.isolated and gamma else degrees.least + gamma
        return math.sqrt(max(degrees.greatest + gamma, 1 / least))

    return Operator(operator.edges, scales_of, bounds, (extreme(incoming), extreme(outgoing)))
