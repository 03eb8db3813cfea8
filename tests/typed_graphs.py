"""Random graphs with several types of node, and the dense matrices of paths on them."""

import functools

import numpy as np

from gfnn_fast import Graph
from gfnn_fast.graph.steps import Step

BY, CITES = ("paper", "by", "author"), ("paper", "cites", "paper")
RELATIONS = [BY, ("paper", "reviewed by", "author"), CITES, ("paper", "in", "venue")]


def typed_graph(counts, seed, weighted=True, shuffled=False, density=0.1):
    """The graph and a dense matrix for each relation, a fifth of whose lines are empty."""
    rng, matrices = np.random.default_rng(seed), {}
    for relation in RELATIONS:
        shape = counts[relation[0]], counts[relation[2]]
        has_edges = np.outer(*(rng.random(size) < 0.8 for size in shape))
        cells = has_edges & (rng.random(shape) < max(density, 1 / max(min(shape), 1)))
        matrices[relation] = cells * (rng.uniform(0.1, 9, shape) if weighted else 1.0)
    np.fill_diagonal(matrices[CITES], 0)
    graph = Graph.from_scipy(matrices)
    if shuffled:
        order = rng.permutation(graph.num_nodes)
        ranks = {name: order[np.isin(order, graph.nodes_of(name))] for name in counts}
        ranks = {name: np.searchsorted(graph.nodes_of(name), ranks[name]) for name in counts}
        matrices = {key: one[np.ix_(ranks[key[0]], ranks[key[2]])] for key, one in matrices.items()}
        graph = graph.subgraph(order)
    return graph, matrices


def random_paths(rng, count):
    """Paths of one to four steps. Many go on from a part of the one before."""
    steps = [Step(relation, against) for relation in RELATIONS for against in (False, True)]
    paths, path = [], ()
    for _ in range(count):
        path, length = path[: rng.integers(4)], rng.integers(1, 5)
        while len(path) < length:
            fitting = [step for step in steps if not path or step.start == path[-1].end]
            path += (fitting[rng.integers(len(fitting))],)
        paths.append(path)
    return paths


def oracle(matrices, path):
    def means(step):
        matrix = matrices[step.relation] if step.is_against else matrices[step.relation].T
        sums = matrix.sum(axis=1, keepdims=True)
        return matrix / np.where(sums > 0, sums, 1)

    return functools.reduce(np.matmul, map(means, reversed(path)))
