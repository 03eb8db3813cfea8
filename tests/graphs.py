"""Graphs whose spectra are known in closed form."""

import numpy as np
import scipy.sparse as sp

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
