"""Scores what a node's neighbours say about its label, for each way of following the edges.

Every way is described by the same things: the mean of the neighbours' features, the mean of their
known labels, and the number and weights of the edges. So only the direction differs between scores.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast import filters
from gfnn_fast.diagnostics.labels import Floats, KnownLabels
from gfnn_fast.diagnostics.prediction import Judge, Score
from gfnn_fast.diagnostics.ridge import NEGLIGIBLE_SPREAD
from gfnn_fast.graph import Graph
from gfnn_fast.graph.adjacency import as_csr, entry_rows
from gfnn_fast.graph.building import Merge
from gfnn_fast.propagation import propagate

FEATURE_HOPS = (1, 2)  # Labels are taken from one hop only, since two can lead back to the node.


@dataclass(frozen=True, eq=False)
class DirectionScores:
    """The scores of a node's `own` features, alone and beside each kind of neighbourhood.

    `nodes` counts the judged nodes. `both` keeps the incoming and outgoing neighbours apart, and
    `undirected` pools them. `shuffled` is `both` after each edge's direction is drawn at random.
    Without features, `own` is a guess by chance.
    """

    nodes: int
    own: Score
    undirected: Score
    shuffled: Score
    incoming: Score
    outgoing: Score
    both: Score


class _Neighbourhood(NamedTuple):
    """Blocks of columns, with a row for each judged node. `features` has one for each hop."""

    edges: Floats
    labels: Floats
    features: list[NDArray[Any]]


def undirected_view(graph: Graph) -> Graph:
    """A symmetric graph is its own view, so that it gives the same figures however it was read."""
    return graph if graph.is_symmetric else graph.undirected(_merge(graph))


def score_directions(
    graph: Graph,
    undirected: Graph,
    judge: Judge,
    labels: KnownLabels,
    features: NDArray[np.float32] | None,
    rng: np.random.Generator,
    threads: int | None,
) -> DirectionScores:
    """Score each way of following the edges of `graph`. The features must be centred."""
    own = [] if features is None else [features[judge.nodes]]

    def score(*sides: _Neighbourhood) -> Score:
        """A further hop can add more noise than signal, so take the reach that scores best."""
        near = [block for side in sides for block in (side.edges, side.labels)]
        scores = []
        for reach in range(len(sides[0].features) + 1):
            gathered = [block for side in sides for block in side.features[:reach]]
            scores.append(judge.score((), *own, *near, *gathered))
        return max(scores, key=lambda each: each.skill)

    def gather(view: Graph) -> _Neighbourhood:
        return _gather(view, judge, labels, features, threads)

    incoming, outgoing = gather(graph), gather(graph.reverse())
    shuffled = _with_random_directions(graph, rng)
    return DirectionScores(
        nodes=judge.nodes.size,
        own=judge.score((), *(own or [np.zeros((judge.nodes.size, 1), np.float32)])),
        undirected=score(gather(undirected)),
        shuffled=score(gather(shuffled), gather(shuffled.reverse())),
        incoming=score(incoming),
        outgoing=score(outgoing),
        both=score(incoming, outgoing),
    )


def _merge(graph: Graph) -> Merge:
    """Edges that come to coincide add their weights, and without weights they count as one."""
    return "max" if graph.weights is None else "sum"


def _with_random_directions(graph: Graph, rng: np.random.Generator) -> Graph:
    sources, targets = entry_rows(graph.indptr), graph.indices
    turned = rng.integers(2, size=targets.size, dtype=np.bool_)
    return Graph.from_edges(
        np.where(turned, targets, sources),
        np.where(turned, sources, targets),
        graph.weights,
        graph.num_nodes,
        directed=True,
        self_loops="keep",
        merge=_merge(graph),
    )


def _gather(
    graph: Graph,
    judge: Judge,
    labels: KnownLabels,
    features: NDArray[np.float32] | None,
    threads: int | None,
) -> _Neighbourhood:
    """Describe what the judged nodes' incoming edges bring them."""
    means: list[NDArray[Any]] = []
    if features is not None:
        bank = [filters.low_pass(hops) for hops in FEATURE_HOPS]
        means = propagate(graph, features, bank, gamma=0, rows=judge.nodes, threads=threads)
        # The filter leaves such a node its own features, which must not pass for its neighbours'.
        for block in means:
            block[graph.degrees[judge.nodes] == 0] = 0
    edges = _edges_from_others(graph, judge.nodes)
    return _Neighbourhood(
        edges=_edge_statistics(edges, weighted=graph.weights is not None),
        labels=_mean_labels(edges[:, labels.nodes], labels.members[:, judge.columns]),
        features=means,
    )


def _edges_from_others(graph: Graph, nodes: NDArray[np.intp]) -> Any:
    """A row of incoming edges for each node. Loops go, as they would show a node its own label."""
    rows = as_csr(graph.adjacency)[nodes].tocoo()
    kept = rows.col != nodes[rows.row]
    return sp.csr_array((rows.data[kept], (rows.row[kept], rows.col[kept])), rows.shape)


def _mean_labels(edges: Any, members: Any) -> Floats:
    """The weighted mean of the known neighbours' labels, or of all labels where there are none."""
    totals = edges.sum(1)[:, None]
    means = np.tile(members.mean(0), (len(totals), 1))
    return np.asarray(np.divide((edges @ members).toarray(), totals, out=means, where=totals > 0))


def _edge_statistics(edges: Any, weighted: bool) -> Floats:
    """Whether a node has edges, how many, and their total, mean and largest weight.

    Counts and weights have long tails, so their logarithms are taken.
    """
    counts = np.diff(edges.indptr)
    linked = counts > 0
    columns = [linked.astype(np.float64), np.log1p(counts)]
    if weighted and linked.any():
        totals, largest = edges.sum(1)[linked], edges.max(1).toarray().ravel()[linked]
        for logs in np.log([totals, totals / counts[linked], largest]):
            column = np.full(counts.size, logs.mean())
            column[linked] = logs
            columns.append(column)
    values = np.column_stack(columns)
    spreads = values.std(0)
    return np.asarray((values - values.mean(0)) / np.where(spreads > NEGLIGIBLE_SPREAD, spreads, 1))
