"""The scale of a graph's weights."""

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.graph import assemble

_SAMPLE_EDGES = 1 << 20
_ROWS_PER_BLOCK = 1 << 12


def usual_weight(graph: Graph) -> float:
    """The median weight, of an even sample if there are many."""
    if graph.weights is None or not graph.weights.size:
        return 1.0
    return float(np.median(_sample(graph.weights)))


def typical_weight(graph: Graph) -> float:
    """The geometric mean of the same sample, which an added edge never moves far."""
    if graph.weights is None or not graph.weights.size:
        return 1.0
    return float(np.exp(np.log(_sample(graph.weights)).mean()))


def _sample(weights: Array) -> Array:
    return weights[:: weights.size // _SAMPLE_EDGES + 1]


def with_equal_weights(graph: Graph, weight: float) -> Graph:
    rows = graph.outgoing.adjacency._replace(weights=np.full(graph.indices.size, weight))
    ids, types = graph.contents.ids, graph.types
    if table := types.table:
        equal = table._replace(weights=np.full(table.sources.size, weight), merge=None)
        types = types._replace(table=equal)
    return assemble(rows, graph.cleaning, ids, graph.reading, graph.is_directed, types)


def row_lengths_of(graph: Graph, unit: float) -> Array:
    """The Euclidean length of each node's incoming weights, measured by `unit`."""
    indptr, _, weights = graph.adjacency
    if weights is None:
        return np.asarray(np.sqrt(graph.degrees) / unit)
    squares = np.zeros(graph.num_nodes)
    for block in blocks(graph.num_nodes, _ROWS_PER_BLOCK):
        bounds = indptr[block.start : block.stop + 1]
        linked = np.flatnonzero(np.diff(bounds))
        sizes = np.square(weights[bounds[0] : bounds[-1]] / unit)
        squares[block][linked] = np.add.reduceat(sizes, bounds[linked] - bounds[0])
    return np.sqrt(squares)
