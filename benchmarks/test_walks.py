"""Return probabilities against Hutchinson's estimator on SciPy, and against PyTorch Geometric."""

import numpy as np
import pytest
import scipy.sparse as sp

from benchmarks.graphs import load_graph
from gfnn_fast.walks import node_return_probabilities, return_probability

RTOL = 0.02
PROBES_AT_ONCE = 16


def hutchinson(matrix, hops):
    """R(2), R(4), ... to `RTOL`. The matrix is symmetric, so each hop gives two steps."""
    rng, nodes = np.random.default_rng(0), matrix.shape[0]
    samples = np.empty((hops, 0))
    while True:
        x = rng.choice(np.array([-1, 1], np.float32), (nodes, PROBES_AT_ONCE))
        norms = [((x := matrix @ x) ** 2).sum(0, dtype=np.float64) / nodes for _ in range(hops)]
        samples = np.hstack([samples, norms])
        value, stderr = samples.mean(1), samples.std(1, ddof=1) / samples.shape[1] ** 0.5
        if (stderr <= RTOL * value).all():
            return value, stderr


def test_return_probability(race):
    whole = load_graph("reddit-paper")
    graph = whole.subgraph(np.flatnonzero(whole.degrees))
    scale = sp.diags_array((graph.degrees + 1) ** -0.5)
    looped = graph.to_scipy() + sp.eye_array(graph.num_nodes)
    matrix = sp.csr_array(scale @ looped @ scale, dtype=np.float32)

    def check(ours, theirs):
        assert ours.stopped == "rtol"
        assert (np.abs(ours.value - theirs[0]) <= 4 * np.hypot(ours.stderr, theirs[1])).all()

    race(
        "R(2), R(4), R(6), R(8) of reddit-paper to 2%",
        lambda: return_probability(graph, [2, 4, 6, 8], rtol=RTOL),
        {"Hutchinson on SciPy": lambda: hutchinson(matrix, 4)},
        check=check,
        floor=10,
        rounds=3,
    )


def test_node_return_probabilities(race):
    geometric = pytest.importorskip("torch_geometric")
    graph = load_graph("npz/squirrel-graph.npz")
    edges, _ = geometric.utils.from_scipy_sparse_matrix(graph.to_scipy())
    data = geometric.data.Data(edge_index=edges, num_nodes=graph.num_nodes)
    transform = geometric.transforms.AddRandomWalkPE(8)

    def check(ours, theirs):
        assert ours.method == "exact"
        np.testing.assert_allclose(ours.value, theirs.numpy(), rtol=1e-3, atol=1e-7)

    race(
        "exact return probabilities of squirrel's nodes, 8 steps",
        lambda: node_return_probabilities(graph, range(1, 9), gamma=0),
        {"PyG AddRandomWalkPE": lambda: transform(data).random_walk_pe},
        check=check,
        floor=20,
        rounds=1,
    )
