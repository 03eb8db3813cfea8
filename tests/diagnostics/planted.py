"""Graphs, labels and signals whose right answer is known by construction."""

import numpy as np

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
