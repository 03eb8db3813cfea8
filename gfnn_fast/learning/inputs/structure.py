"""What the edges alone say about a node: its place among hubs and leaves, and its look-alikes."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast import filters
from gfnn_fast.graph import Graph
from gfnn_fast.graph.adjacency import as_csr
from gfnn_fast.learning.inputs.known_labels import KnownLabels
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.propagation import propagate

ROLE_COLUMNS = 3

_SHARPNESS = 4  # A high power of the similarity leaves only the closest look-alikes a say.
_FAINT = 1e-3
_SHORTEST_ROW = 1e-150  # This keeps an isolated node from dividing by zero.
_MAX_SHARED_DEGREE = 1024  # Sharing a larger hub says little, and would cost its degree squared.
_PATHS_PER_BLOCK = 1 << 22


def roles(graph: Graph, diffusion: filters.Filter, rows: Array, **limits: Any) -> Array:
    """For each row: how much of its neighbours' edges it holds, in the mean and in sum, and how
    much of a diffusion that starts everywhere ends up on it. `limits` go to `propagate`.
    """
    count, degrees = graph.num_nodes, graph.degrees
    x = np.divide(1, degrees, out=np.zeros(count), where=degrees > 0)
    mean = propagate(graph, x, filters.low_pass(1), gamma=0, rows=rows, **limits)
    x[:] = 1
    gathered = propagate(graph, x, diffusion, "sym", rows=rows, **limits)
    logarithms = np.log(np.column_stack([mean * degrees[rows], gathered]) + _FAINT)
    return np.column_stack([np.log1p(mean), logarithms]).astype(np.float32)


def two_step_paths(graph: Graph) -> float:
    """The work that `labels_of_twins` takes for all nodes."""
    counts = np.diff(graph.indptr)
    return float(np.square(counts[counts <= _MAX_SHARED_DEGREE]).sum())


def labels_of_twins(graph: Graph, known: KnownLabels, rows: Array) -> Array:
    """For each row, the mean label of the nodes that have nearly the same neighbours.

    Likeness is the cosine of two rows of the adjacency matrix (Salton's index). Nodes in one role,
    such as the small airports around one hub, are alike in that way though they share no edge.
    A node's neighbours are those that it gathers from.
    """
    adjacency = as_csr(graph.adjacency)
    adjacency.data /= adjacency.data.max(initial=1)
    lengths = np.sqrt(adjacency.power(2).sum(axis=1))
    unit = sp.csr_array(sp.diags_array(1 / np.maximum(lengths, _SHORTEST_ROW)) @ adjacency)
    unit = unit[:, np.flatnonzero(np.diff(graph.indptr) <= _MAX_SHARED_DEGREE)]
    labelled, folds = unit[known.positions].T.tocsr(), known.folds_of(rows)
    signal = np.column_stack([known.signal, np.ones(len(known))])
    blocks = int(two_step_paths(graph) // _PATHS_PER_BLOCK) + 1
    sums = np.empty((len(rows), signal.shape[1]))
    for block in np.array_split(np.arange(len(rows)), blocks):
        likeness = (unit[rows[block]] @ labelled).tocoo()
        is_other_fold = folds[block][likeness.row] != known.folds[likeness.col]
        likeness.data = likeness.data**_SHARPNESS * is_other_fold
        sums[block] = likeness @ signal
    return np.asarray(sums[:, :-1] / (sums[:, -1:] + _FAINT))
