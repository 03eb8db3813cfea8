"""Every filter and its gradient on directed graphs, against dense float64 formulas."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import torch

import gfnn_fast as gf
from gfnn_fast import Graph, filters
from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._engine.layouts import Layout
from gfnn_fast.integrations.scipy import laplacian_operator
from gfnn_fast.learning import propagate as differentiable
from tests.graphs import DIRECTED_SHAPES, directed_matrix
from tests.oracles import directed_laplacian, random_graph

TOL = 1e-7


def responses(matrix, norm):
    """Each filter with its dense matrix."""
    eye, power = np.eye(len(matrix)), np.linalg.matrix_power
    pairs = [
        (filters.high_pass(3), power(matrix, 3)),
        (filters.polynomial([0.5, -1, 0.25]), 0.5 * eye - matrix + 0.25 * matrix @ matrix),
        (filters.heat(1.5, TOL), scipy.linalg.expm(-1.5 * matrix)),
        (filters.tikhonov(2, TOL), np.linalg.inv(eye + 2 * matrix)),
    ]
    if norm == "none":
        return pairs
    step = matrix - eye
    return [
        *pairs,
        (filters.low_pass(0), eye),
        (filters.low_pass(3), power(eye - matrix, 3)),
        (filters.ppr(0.1, TOL), 0.1 * np.linalg.inv(0.1 * eye + 0.9 * matrix)),
        (filters.chebyshev([1, 0, 0, 2]), eye + 2 * (4 * power(step, 3) - 3 * step)),
    ]


def assert_within_tol(actual, expected, x, norm, rounding=1e-11):
    """In every row against the largest value or, under "sym", in Euclidean length."""
    size = (lambda a: np.linalg.norm(a, axis=0)) if norm == "sym" else lambda a: abs(a).max(axis=0)
    assert (size(actual - expected) <= TOL * size(x) + rounding * (size(expected) + size(x))).all()


@pytest.mark.parametrize("norm", ["rw", "sym", "none"])
@pytest.mark.parametrize("shape", DIRECTED_SHAPES)
def test_filters_and_gradients(shape, norm):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        matrix = directed_matrix(shape, int(rng.integers(3, 40)), seed, weighted=seed % 2 == 1)
        graph = Graph.from_scipy(matrix, directed=True, self_loops="keep")
        gamma = [0.0, 1.0, 0.3][seed % 3]
        pairs = responses(directed_laplacian(matrix, norm, gamma).toarray(), norm)
        x, cotangent = rng.standard_normal((2, graph.num_nodes, int(rng.integers(1, 40))))
        rows = rng.permutation(graph.num_nodes)[:2]
        bank = [each for each, _ in pairs]
        shared = gf.propagate(graph, x, bank, norm, gamma)
        chosen = gf.propagate(graph, x, bank, norm, gamma, rows=rows)
        for (each, dense), result, part in zip(pairs, shared, chosen, strict=True):
            assert_within_tol(result, dense @ x, x, norm)
            np.testing.assert_allclose(part, result[rows], atol=1e-11 * abs(result).max())
            single = gf.propagate(graph, x.astype(np.float32), each, norm, gamma)
            assert_within_tol(single, dense @ x, x, norm, rounding=1e-5)

            tensor = torch.tensor(x, requires_grad=True)
            out = differentiable(graph, tensor, each, norm=norm, gamma=gamma)
            out.backward(torch.tensor(cotangent))
            # The transpose keeps tol in the sum of the errors' sizes, which bounds each of them.
            expected = dense.T @ cotangent
            allowed = TOL * abs(cotangent).sum(axis=0) + 1e-11 * abs(expected).max()
            assert (abs(tensor.grad.numpy() - expected) <= allowed).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("nodes", "degree", "expected"),
    [
        (128, 4, Layout(8, 256)),
        (129, 4, Layout(8, 128)),
        (8192, 4, Layout(8, 128)),
        (8193, 4, Layout(8, 128, True)),
        (16_384, 20, Layout(8, 128, True, 16_384)),
        (16_385, 70, Layout(8, 128, True, 8193)),
    ],
)
def test_both_sides_of_each_layout_threshold(nodes, degree, expected, weighted):
    matrix = directed_matrix("sources and sinks", nodes, 0, weighted, degree=2 * degree)
    graph = Graph.from_scipy(matrix, directed=True, self_loops="keep")
    x = np.random.default_rng(0).standard_normal((nodes, 33))
    bank = [filters.low_pass(2), filters.heat(0.5, TOL)]
    for norm in "rw", "sym":
        oracle = directed_laplacian(matrix, norm, 1.0)
        ours = laplacian(graph, norm)
        for operator, exact in (ours, oracle), (ours.transposed, oracle.T):
            prepared = operator.prepare(bank, 33, x.dtype)
            assert prepared.layout == expected
            low, heat = prepared(x)
            once = x - exact @ x
            np.testing.assert_allclose(low, once - exact @ once, atol=1e-12)
            np.testing.assert_allclose(heat, sp.linalg.expm_multiply(-0.5 * exact, x), atol=1e-6)


def test_ppr_on_a_ring_has_its_closed_form():
    ring = Graph.from_edges(np.arange(50), (np.arange(50) + 1) % 50, directed=True)
    result = gf.propagate(ring, np.eye(50)[0], filters.ppr(0.1), gamma=0)
    np.testing.assert_allclose(result, 0.1 * 0.9 ** np.arange(50) / (1 - 0.9**50), atol=1e-6)


@pytest.mark.parametrize("norm", ["rw", "sym", "none"])
def test_a_symmetric_matrix_gives_the_same_bits_either_way(norm):
    plain = random_graph(60, 150, 0, weighted=True)
    directed = Graph.from_scipy(plain.to_scipy(), directed=True)
    x = np.random.default_rng(0).standard_normal((60, 3))
    for each in filters.heat(2), filters.high_pass(2), filters.band_pass(0, 1, width=1):
        results = (gf.propagate(graph, x, each, norm) for graph in (plain, directed))
        np.testing.assert_array_equal(*results)
    assert directed.is_directed


def test_files_memory_sparse_features_and_scipy(tmp_path):
    matrix = directed_matrix("sources and sinks", 300, 0, weighted=True)
    graph = Graph.from_scipy(matrix, directed=True, self_loops="keep")
    x, exact = np.random.default_rng(0).standard_normal((300, 70)), directed_laplacian(matrix)
    np.save(tmp_path / "x.npy", x)
    mapped, each = np.load(tmp_path / "x.npy", mmap_mode="r"), filters.high_pass(1)
    on_disk = gf.propagate(graph, mapped, each, out=tmp_path / "h.npy", memory="100kB")
    np.testing.assert_allclose(on_disk, exact @ x, atol=1e-12)
    np.testing.assert_allclose(gf.propagate(graph, sp.csr_array(x), each), exact @ x, atol=1e-12)
    np.testing.assert_allclose(laplacian_operator(graph).T @ x, exact.T @ x, atol=1e-12)


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: gf.propagate(graph, np.ones(3), filters.band_pass(0.5, 1)),
        lambda graph: gf.propagate(graph, np.ones(3), filters.from_response(np.cos)),
        lambda graph: gf.propagate(graph, np.ones(3), filters.ppr(1e-6)),
        lambda graph: gf.propagate(graph, np.ones(3), filters.heat(1e6), "none"),
        lambda graph: gf.eigenpairs(graph, 1),
        lambda graph: gf.return_probability(graph, 4, method="walks"),
        lambda graph: gf.node_return_probabilities(graph, 4, method="walks"),
    ],
)
def test_what_has_no_meaning_names_the_way_forward(call):
    with pytest.raises(ValueError, match=r"graph\.undirected\(\)"):
        call(Graph.from_edges([0, 1, 2], [1, 2, 0], directed=True))


@pytest.mark.parametrize("nodes", [7, 300])
@pytest.mark.parametrize("shape", DIRECTED_SHAPES)
def test_exact_return_probabilities(shape, nodes):
    steps = [7, 0, 1, 2, 3]
    for gamma, weighted, memory in (0.0, False, None), (1.0, True, "200kB"):
        matrix = directed_matrix(shape, nodes, 1, weighted)
        graph = Graph.from_scipy(matrix, directed=True, self_loops="keep")
        step = np.eye(nodes) - directed_laplacian(matrix, "rw", gamma).toarray()
        expected = np.array([np.linalg.matrix_power(step, t).diagonal() for t in steps]).T
        found = gf.node_return_probabilities(graph, steps, gamma=gamma, memory=memory)
        np.testing.assert_allclose(found.value, expected, atol=1e-13)
        trace = gf.return_probability(graph, steps, gamma=gamma)
        np.testing.assert_allclose(trace.value, expected.mean(axis=0), atol=1e-13)
