"""What the weights of its edges say about a node, which a filter's averaging hides."""

import numpy as np

from gfnn_fast._support.features import row_blocks
from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.graph import assemble

WEIGHT_COLUMNS = 4

_SAMPLE_EDGES = 1 << 20
_ROWS_PER_BLOCK = 1 << 12
_LOG_RANGE = np.log(16)  # The scale stays logarithmic this far below the usual weight.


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
    ids = graph.contents.ids
    return assemble(rows, graph.cleaning, ids, graph.reading, graph.is_directed, graph.types)


def weight_statistics(graph: Graph, unit: float) -> Array:
    """For each node: the count of its incoming edges, and their total, mean and largest weight.

    All are logarithms, and 0 for a node without such edges. Weights are measured by `unit`, so
    that cents and millions give the same columns.
    """
    indptr, _, weights = graph.adjacency
    statistics = np.zeros((graph.num_nodes, WEIGHT_COLUMNS), np.float32)
    for block in row_blocks(*statistics.shape):
        bounds = indptr[block.start : block.stop + 1]
        linked = np.flatnonzero(np.diff(bounds))
        counts, totals = np.diff(bounds)[linked], graph.degrees[block][linked]
        largest = np.ones(len(linked))
        if weights is not None:
            largest = np.maximum.reduceat(weights[: bounds[-1]], bounds[linked])
        sizes = np.log([totals, totals / counts, largest]) - np.log(unit) + _LOG_RANGE
        statistics[block][linked] = np.column_stack([np.log1p(counts), *np.logaddexp(0, sizes)])
    return statistics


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
