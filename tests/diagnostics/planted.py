"""Graphs, labels and signals whose right answer is known by construction."""

import numpy as np
import scipy.sparse as sp

from gfnn_fast import Graph


def block_model(homophily, nodes=900, classes=3, degree=12, seed=0):
    """Each edge stays within its class with probability `homophily`."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(nodes, size=nodes * degree // 2)
    offsets = rng.integers(1, classes, sources.size) * (rng.random(sources.size) >= homophily)
    targets = classes * rng.integers(nodes // classes, size=sources.size)
    targets += (sources + offsets) % classes
    return Graph.from_edges(sources, targets, num_nodes=nodes), np.arange(nodes) % classes


def class_features(labels, strength, width=20, seed=0):
    rng = np.random.default_rng(seed + 1)
    means = strength * rng.standard_normal((labels.max() + 1, width))
    return means[labels] + rng.standard_normal((labels.size, width))


def random_arrows(nodes=900, degree=5, seed=0, weighted=False):
    """A directed graph in which every ordered pair is as likely as any other."""
    rng = np.random.default_rng(seed)
    ends = rng.integers(nodes, size=(2, nodes * degree))
    weights = rng.lognormal(size=nodes * degree) if weighted else None
    return Graph.from_edges(*ends, weights, nodes, directed=True, merge="max")


def oriented_at_random(graph, seed=0):
    """The edges of an undirected graph, each pointing whichever way a coin says."""
    pairs = sp.triu(graph.to_scipy()).tocoo()
    turned = np.random.default_rng(seed + 2).random(pairs.nnz) < 0.5
    ends = np.where(turned, [pairs.col, pairs.row], [pairs.row, pairs.col])
    return Graph.from_edges(*ends, pairs.data, graph.num_nodes, directed=True)


def planted_direction(way, carrier, nodes=900, seed=0):
    """A directed graph, features, and a value for each node that depends on its edges of one `way`.

    The `carrier` is the neighbours' "features", the edges' "degrees" or their "weights". For "both"
    ways, the value is the incoming edges' part minus the outgoing edges'.
    """
    rng = np.random.default_rng(seed + 3)
    graph = random_arrows(nodes, seed=seed, weighted=carrier == "weights")
    x = rng.standard_normal((nodes, 4))

    def part(edges):
        counts = (edges > 0).sum(1)
        carried = {
            "features": edges @ x[:, 0] / np.maximum(counts, 1),
            "degrees": counts,
            "weights": np.log1p(edges.sum(1) / np.maximum(counts, 1)),
        }[carrier]
        return carried / carried.std()

    incoming, outgoing = part(graph.to_scipy().T), part(graph.to_scipy())
    values = {"incoming": incoming, "outgoing": outgoing, "both": incoming - outgoing}[way]
    return graph, x, values + 0.3 * rng.standard_normal(nodes)
