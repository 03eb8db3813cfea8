"""Graphs that trouble estimators of return probabilities, and the dense answer."""

import numpy as np

from gfnn_fast import Graph
from tests.graphs import path, product, star
from tests.oracles import dense_laplacian, random_graph


def dense_diagonals(graph, steps, gamma):
    walk = np.eye(graph.num_nodes) - dense_laplacian(graph, "rw", gamma)
    return np.column_stack([np.linalg.matrix_power(walk, step).diagonal() for step in steps])


def mesh(side):
    return product(path(side), path(side))


def mostly_isolated():
    linked = random_graph(300, 500, seed=2).to_scipy().tocoo()
    return Graph.from_edges(3 * linked.row, 3 * linked.col, num_nodes=900)


HARD_GRAPHS = {
    "star": lambda: star(500),
    "mesh": lambda: mesh(24),
    "weighted": lambda: random_graph(500, 2000, seed=1, weighted=True),
    "isolated": mostly_isolated,
}
