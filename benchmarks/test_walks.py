"""Return probabilities against Hutchinson on our own kernel, and against PyTorch Geometric."""

import numpy as np
import pytest

import gfnn_fast as gf
from benchmarks.graphs import load_graph
from gfnn_fast.walks import node_return_probabilities, return_probability

RTOL = 0.02
PROBES_AT_ONCE = 32  # They fill a panel.


def hutchinson(graph, hops):
    """R(2), R(4), ... to `RTOL`. The matrix is symmetric, so each hop gives two steps."""
    rng, nodes = np.random.default_rng(0), graph.num_nodes
    samples, powers = np.empty((hops, 0)), [gf.filters.low_pass(1 + n) for n in range(hops)]
    while True:
        bits = np.unpackbits(rng.integers(256, size=(nodes, PROBES_AT_ONCE // 8), dtype="u1"), 1)
        hopped = gf.propagate(graph, bits - np.float32(0.5), powers, "sym")  # The probes are ±½.
        norms = [4 * np.einsum("ij,ij->j", one, one) / nodes for one in hopped]
        samples = np.hstack([samples, norms])
        value, stderr = samples.mean(1), samples.std(1, ddof=1) / samples.shape[1] ** 0.5
        if (stderr <= RTOL * value).all():
            return value, stderr


def test_return_probability(race):
    whole = load_graph("reddit-paper")
    graph = whole.subgraph(np.flatnonzero(whole.degrees))

    def check(ours, theirs):
        assert ours.stopped == "rtol"
        assert (np.abs(ours.value - theirs[0]) <= 4 * np.hypot(ours.stderr, theirs[1])).all()

    race(
        "R(2), R(4), R(6), R(8) of reddit-paper to 2%",
        lambda: return_probability(graph, [2, 4, 6, 8], rtol=RTOL),
        {"Hutchinson on our kernel": lambda: hutchinson(graph, 4)},
        check=check,
        floor=9,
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
