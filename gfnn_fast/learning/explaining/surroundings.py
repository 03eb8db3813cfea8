"""The part of a graph around some nodes, small enough to be predicted on many times at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast.data.labels import in_turns
from gfnn_fast.features.scaling import inverse
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.adjacency import as_csr, entry_rows
from gfnn_fast.graph.edge_table import EdgeTable
from gfnn_fast.graph.graph import with_types
from gfnn_fast.graph.parts import edges_of, induced
from gfnn_fast.graph.types import Types

_MOST_MEAN_DEGREE = 24  # The edges that touch no centre are thinned to this.
_BALANCING_STEPS, _ROUNDING = 3, 1e-9
_SPARE_DRAWS = 8  # Of a hop's edges, so many are looked at for each node that is still wanted.


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The ascending positions `nodes` of a graph, and the matrix of the edges among them.

    `centres` are places in `nodes`. Every node keeps its degree: its remaining edges weigh more, as
    far as their other ends allow, and a loop makes up the rest.
    """

    nodes: Array
    centres: Array
    edges: Any
    is_directed: bool
    types: Types

    @classmethod
    def of(cls, graph: Graph, centres: Array, nodes: Array, exact: Array) -> "Surroundings":
        """No edge may join two centres. Their edges to the nodes `exact` keep their weights."""
        nodes = np.sort(nodes)
        size, is_centre = len(nodes), np.isin(nodes, centres)
        edges = as_csr(induced(graph.outgoing.adjacency, nodes)).tocoo()
        # Both entries of an undirected edge get the same draw.
        draws = np.random.default_rng(0).random(size)
        is_kept = (draws[edges.row] + draws[edges.col]) % 1 * edges.nnz < _MOST_MEAN_DEGREE * size
        is_kept |= is_centre[edges.row] | is_centre[edges.col]
        ends = np.stack([edges.row[is_kept], edges.col[is_kept]])
        degrees = np.stack([graph.out_degrees[nodes], graph.degrees[nodes]])
        is_fixed = np.isin(nodes[ends[0]], exact) | np.isin(nodes[ends[1]], exact)
        weights = _balanced(ends, edges.data[is_kept], degrees, is_centre, is_fixed)
        lost = (degrees - _sums(ends, weights, size)).min(axis=0) * ~is_centre
        loops = sp.diags_array(lost * (lost > _ROUNDING * degrees[1]))
        matrix = sp.csr_array((weights, tuple(ends)), (size, size)) + loops
        types = graph.types.among(nodes, graph.num_nodes)
        if table := types.table:
            is_row_kept = np.isin(
                table.sources * np.int64(size) + table.targets, ends[0] * np.int64(size) + ends[1]
            )
            types = types._replace(table=table.where(is_row_kept))
        return cls(nodes, np.searchsorted(nodes, centres), matrix, graph.is_directed, types)

    def copies(self, is_present: Array) -> Graph:
        """A copy for each row of the mask, side by side. An absent node loses its edges."""
        one = self.edges.tocoo()
        copy, entry = np.nonzero(is_present[:, one.row] & is_present[:, one.col])
        ends = tuple(len(self.nodes) * copy + end[entry] for end in one.coords)
        matrix = sp.csr_array((one.data[entry], ends), (is_present.size,) * 2)
        graph = Graph.from_scipy(matrix, directed=self.is_directed, self_loops="keep")
        codes, table = self.types.codes, self.types.table
        types = self.types._replace(
            codes=None if codes is None else np.tile(codes, len(is_present)),
            table=table and _copied(table, is_present),
        )
        return with_types(graph, types)


def _copied(table: EdgeTable, is_present: Array) -> EdgeTable:
    """Each row once for each copy that has both of its ends."""
    rows, copy = np.nonzero((is_present[:, table.sources] & is_present[:, table.targets]).T)
    offsets = (is_present.shape[1] * copy).astype(np.int32)
    return EdgeTable(
        np.searchsorted(rows, table.starts),
        table.sources[rows] + offsets,
        table.targets[rows] + offsets,
        None if table.weights is None else table.weights[rows],
        table.merge,
        tuple(one._replace(values=one.values[rows]) for one in table.columns),
    )


def neighbours(graph: Graph, nodes: Array) -> tuple[Array, Array]:
    """For each edge at these nodes, in or out: its node's place in `nodes`, and its other end."""
    found = []
    for direction in graph.contents.directions:
        places, entries = edges_of(direction.adjacency, nodes)
        found.append((places, direction.adjacency.indices[entries]))
    places, ends = map(np.concatenate, zip(*found, strict=True))
    return places, ends


def nearest(graph: Graph, centres: Array, count: int, hops: float) -> Array:
    """Up to `count` nodes: the centres, and then each hop from them in turn.

    Within a hop, the nodes before it take turns to bring a neighbour. So the first part of the
    result, however long, is a fair sample.
    """
    rng, nodes, frontier = np.random.default_rng(0), centres, centres
    while hops > 0 and frontier.size and len(nodes) < count:
        places, ends = neighbours(graph, frontier)
        draws, quota = rng.random(len(ends)), _SPARE_DRAWS * (1 + count / len(frontier))
        seen = np.flatnonzero(draws * np.bincount(places)[places] < quota)
        seen = seen[~np.isin(ends[seen], nodes)]
        seen = seen[np.argsort(draws[seen])]
        queue = ends[seen[in_turns(places[seen])]]
        frontier = queue[np.sort(np.unique(queue, return_index=True)[1])[: count - len(nodes)]]
        nodes, hops = np.append(nodes, frontier), hops - 1
    return nodes


def apart(graph: Graph, candidates: Array) -> Array:
    """The candidates that no edge joins to an earlier one."""
    indptr, indices, _ = induced(graph.adjacency, candidates)
    rows = entry_rows(indptr)
    return np.delete(candidates, np.maximum(rows, indices)[rows != indices])


def _balanced(
    ends: Array, weights: Array, degrees: Array, is_centre: Array, is_fixed: Array
) -> Array:
    """Weights that add up to the centres' degrees, and come near those of the other nodes.

    `ends` and `degrees` have a row for the edges' sources, and one for their targets. A centre's
    edge keeps its weight if it `is_fixed`.
    """
    size, at_centre = len(is_centre), is_centre[ends].any(axis=0)
    wanted = np.maximum(degrees - _sums(ends, weights * is_fixed, size), 0)
    factors = np.where(is_centre, wanted * inverse(_sums(ends, weights * ~is_fixed, size)), 1)
    weights = weights * np.where(is_fixed, 1, factors[0, ends[0]] * factors[1, ends[1]])
    left = degrees - _sums(ends, weights * at_centre, size)
    for _ in range(_BALANCING_STEPS):
        factors = left * inverse(_sums(ends, weights * ~at_centre, size))
        allowed = np.minimum(factors[0, ends[0]], factors[1, ends[1]])
        weights = weights * np.where(at_centre, 1, np.maximum(allowed, 1))
    return np.asarray(weights)


def _sums(ends: Array, weights: Array, size: int) -> Array:
    return np.array([np.bincount(end, weights, size) for end in ends], np.float64)
