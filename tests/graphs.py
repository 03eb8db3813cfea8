"""Graphs whose spectra are known in closed form, and graphs with awkward weights."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from gfnn_fast import Graph


def path(n):
    return Graph.from_edges(np.arange(n - 1), np.arange(1, n))


def cycle(n):
    return Graph.from_edges(np.arange(n), (np.arange(n) + 1) % n)


def star(leaves):
    return Graph.from_edges(np.zeros(leaves, int), np.arange(1, leaves + 1))


def complete(n):
    return Graph.from_edges(*np.triu_indices(n, 1))


def edgeless(n):
    return Graph.from_edges([], [], num_nodes=n)


def product(*graphs):
    matrix = graphs[0].to_scipy()
    for graph in graphs[1:]:
        matrix = sp.kronsum(matrix, graph.to_scipy())
    return Graph.from_scipy(matrix)


def union(*graphs):
    return Graph.from_scipy(sp.block_diag([graph.to_scipy() for graph in graphs]))


def graded_path(n, decades, shuffled=False):
    """A path whose weights run from 1 to 10 ** decades."""
    weights = np.logspace(0, decades, n - 1)
    if shuffled:
        np.random.default_rng(0).shuffle(weights)
    return Graph.from_edges(np.arange(n - 1), np.arange(1, n), weights)


def heavy_tailed(n, bandwidth):
    """Gaussian weights on 10 neighbours, which all but cut the outliers off."""
    return _joined(np.random.default_rng(0).standard_t(3, (n, 10)), bandwidth)


def nearest_neighbours(n, dimensions, bandwidth=None, outliers=False):
    """The largest component of 10 neighbours of random points, with Gaussian weights or none."""
    rng = np.random.default_rng(n)
    points = rng.standard_normal((n, dimensions)) if outliers else rng.random((n, dimensions))
    graph = _joined(points, bandwidth)
    return graph.subgraph(graph.components == np.bincount(graph.components).argmax())


def _joined(points, bandwidth):
    n = len(points)
    distances, neighbours = (each[:, 1:].ravel() for each in KDTree(points).query(points, 11))
    weights = np.exp(-((distances / ((bandwidth or np.inf) * np.median(distances))) ** 2))
    matrix = sp.csr_array((weights, (np.repeat(np.arange(n), 10), neighbours)), shape=(n, n))
    return Graph.from_scipy(matrix.maximum(matrix.T))


DIRECTED_SHAPES = ["cycle", "acyclic", "sources and sinks", "several cycles"]


def directed_matrix(shape, n, seed, weighted=False, degree=4):
    """An adjacency matrix in which (i, j) is the edge from i to j. Most shapes have lone nodes."""
    rng, nodes = np.random.default_rng(seed), np.arange(n)
    sources, targets = rng.integers(0, n, (2, degree * n))
    if shape == "cycle":
        sources, targets = nodes, (nodes + 1) % n
    elif shape == "several cycles":
        sources, targets = np.append(nodes, sources[:3]), np.append(rng.permutation(n), targets[:3])
    else:
        # Of each ten nodes, the first is a source, the second a sink and the third alone.
        kept = ~np.isin(targets % 10, (0, 2)) & ~np.isin(sources % 10, (1, 2))
        kept &= (sources < targets) | (shape != "acyclic")
        sources, targets = np.append(sources[kept], 0), np.append(targets[kept], 1)
    matrix = sp.csr_array((np.ones(sources.size), (sources, targets)), (n, n))
    matrix.data = rng.lognormal(0, 1, matrix.nnz) if weighted else np.ones(matrix.nnz)
    return matrix
