"""The solver for meshes and nearest neighbours. Work is counted in steps, never in seconds."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

import gfnn_fast as gf
from gfnn_fast import _native
from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast.spectrum import multilevel, solver
from gfnn_fast.spectrum.completeness import misses_none
from gfnn_fast.spectrum.lobpcg import Lobpcg
from gfnn_fast.spectrum.multigrid import Multigrid
from tests.graphs import cycle, nearest_neighbours, path, product, star, union
from tests.oracles import exact_eigenpairs, random_graph
from tests.spectrum.test_clusters import spider
from tests.spectrum.test_solver import check_against_dense, check_pairs


@pytest.fixture
def work(monkeypatch):
    """Counts LOBPCG's steps and the components that go on to Lanczos."""
    counts, step, krylov_pairs = (
        SimpleNamespace(steps=0, lanczos=0),
        Lobpcg.step,
        solver.krylov_pairs,
    )

    def counted_step(*arguments):
        counts.steps += 1
        step(*arguments)

    def counted_krylov(*arguments):
        counts.lanczos += 1
        return krylov_pairs(*arguments)

    monkeypatch.setattr(Lobpcg, "step", counted_step)
    monkeypatch.setattr(solver, "krylov_pairs", counted_krylov)
    return counts


@pytest.fixture
def any_shape(monkeypatch):
    monkeypatch.setattr(multilevel, "SHORTEST_WAVE", -np.inf)


@pytest.mark.parametrize(("norm", "gamma"), [("rw", 1), ("sym", 0), ("none", 1)])
@pytest.mark.parametrize("bandwidth", [None, 1.5])
def test_it_agrees_with_dense(any_shape, work, norm, gamma, bandwidth):
    check_against_dense(nearest_neighbours(900, 2, bandwidth), 12, norm=norm, gamma=gamma)
    assert 0 < work.steps <= 15
    assert not work.lanczos


@settings(max_examples=20)
@given(
    n=st.integers(420, 700),
    dimensions=st.integers(1, 4),
    bandwidth=st.sampled_from([None, 0.3, 0.7, 2]),
    k=st.sampled_from([2, 5, 20, 45]),
    norm=st.sampled_from(["rw", "none"]),
    gamma=st.sampled_from([0, 1]),
)
def test_any_graph_of_neighbours(n, dimensions, bandwidth, k, norm, gamma):
    graph = nearest_neighbours(n, dimensions, bandwidth)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(multilevel, "SHORTEST_WAVE", -np.inf)
        spectrum = gf.eigenpairs(graph, k, norm=norm, gamma=gamma)
    expected = exact_eigenpairs(graph, norm, gamma)[0][:k]
    np.testing.assert_allclose(spectrum.values, expected, rtol=0, atol=1e-6)
    check_pairs(graph, spectrum, norm, gamma)


@pytest.mark.parametrize(
    ("graph", "k"),
    [
        (cycle(900), 20),
        (product(cycle(30), cycle(30)), 7),
        (product(cycle(30), cycle(30)), 40),
        (product(*[cycle(10)] * 3), 12),
        (union(cycle(500), cycle(500), path(450)), 14),
        (spider(40, 0), 10),
        (spider(40, 0), 45),
    ],
)
def test_every_copy_of_a_repeated_value(any_shape, work, graph, k):
    check_against_dense(graph, k)
    assert not work.lanczos


def test_the_steps_do_not_grow_with_a_mesh(work):
    steps = []
    for side in 70, 210:
        work.steps, mesh = 0, product(path(side), path(side + 9))
        waves = [2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in (side, side + 9)]
        expected = np.sort(np.add.outer(*waves), axis=None)[:4]
        np.testing.assert_allclose(gf.eigenpairs(mesh, 4, norm="none").values, expected, atol=1e-10)
        steps.append(work.steps)
    assert 0 < steps[1] <= steps[0] + 1
    assert not work.lanczos


def test_a_long_path_gets_its_cosines_though_its_values_are_below_tol(work):
    n = 100_000
    spectrum = gf.eigenpairs(path(n), 3, norm="none", skip_null=True)
    waves = np.pi * np.arange(1, 4) / n
    np.testing.assert_allclose(spectrum.values, 2 - 2 * np.cos(waves), rtol=1e-4)
    cosines = np.cos(np.outer(np.arange(n) + 0.5, waves)) * np.sqrt(2 / n)
    np.testing.assert_allclose(np.abs(cosines.T @ spectrum.vectors), np.eye(3), atol=1e-3)
    assert not work.lanczos


def test_outliers_that_are_all_but_cut_off(any_shape, work, monkeypatch):
    monkeypatch.setattr(solver, "_MOST_FALLBACK_NODES", 0)  # As if it were too large for LAPACK.
    graph = nearest_neighbours(1200, 2, bandwidth=0.5, outliers=True)
    for gamma in 0, 1:
        spectrum = gf.eigenpairs(graph, 12, gamma=gamma)
        expected = exact_eigenpairs(graph, "rw", gamma)[0][:12]
        assert expected[3] < 1e-9  # The graph is as meant: several values lie far below tol.
        np.testing.assert_allclose(spectrum.values, expected, rtol=0, atol=1e-6)
        check_pairs(graph, spectrum, "rw", gamma)
    assert not work.lanczos


def test_tight_tolerance_and_the_same_bits_on_any_threads(any_shape, work):
    graph = nearest_neighbours(8000, 2)
    first = gf.eigenpairs(graph, 5, tol=1e-12, threads=1)
    check_pairs(graph, first, "rw", 1, tol=1e-12)
    np.testing.assert_array_equal(
        first.vectors, gf.eigenpairs(graph, 5, tol=1e-12, threads=3).vectors
    )
    assert not work.lanczos


@pytest.mark.parametrize("missed", [None, 1, 4, 6])
def test_a_missed_value_is_noticed(monkeypatch, missed):
    """The search is handed exact pairs, without one of the lowest."""
    graph, rng = nearest_neighbours(700, 2), np.random.default_rng(0)
    matrix = laplacian(graph, "sym").to_scipy()
    vectors = np.linalg.eigh(matrix.toarray())[1]
    null, kept = np.abs(vectors[:, 0]), [each for each in range(17) if each != missed][:16]
    search = Lobpcg(multilevel.SparseMatrix(matrix, np.float64, 1), null, 16, 1)
    search.step(vectors[:, kept])
    assert misses_none(search, Multigrid(matrix, null, 200, 1e-7, 1), 6, 1e-6, rng) == (not missed)


def test_a_missed_vector_cannot_hide_in_a_further_one():
    graph, rng = nearest_neighbours(700, 2), np.random.default_rng(0)
    matrix = laplacian(graph, "sym").to_scipy()
    vectors = np.linalg.eigh(matrix.toarray())[1]
    start, null = vectors[:, [0, 1, 2, 3, 4, 5, *range(7, 17)]], np.abs(vectors[:, 0])
    start[:, -1] += vectors[:, 6]
    search = Lobpcg(multilevel.SparseMatrix(matrix, np.float64, 1), null, 16, 1)
    search.step(start)
    assert not misses_none(search, Multigrid(matrix, null, 200, 1e-7, 1), 6, 1e-6, rng)


def test_lanczos_takes_over_where_the_test_fails(any_shape, work, monkeypatch):
    monkeypatch.setattr(multilevel, "misses_none", lambda *_: False)
    check_against_dense(nearest_neighbours(600, 2), 6)
    assert work.steps
    assert work.lanczos == 1


def test_lanczos_takes_over_where_coarse_graphs_would_be_dense(any_shape, work):
    graph = random_graph(6000, 60_000, 0)
    check_pairs(graph, gf.eigenpairs(graph, 3), "rw", 1)
    assert (work.steps, work.lanczos) == (0, 1)


@pytest.mark.parametrize("graph", [star(600), gf.Graph.from_scipy(1 - np.eye(450))])
def test_a_graph_that_coarsens_to_one_node(any_shape, graph):
    check_against_dense(graph, 5)


@pytest.mark.parametrize(
    ("graph", "k", "which"),
    [(random_graph(2000, 8000, 0), 4, "low"), (path(3000), 200, "low"), (path(900), 2, "high")],
)
def test_what_suits_lanczos_goes_straight_there(work, graph, k, which):
    gf.eigenpairs(graph, k, which)
    assert work.lanczos
    assert not work.steps


def test_lanczos_takes_over_where_multigrid_would_not_fit(any_shape, work, monkeypatch):
    monkeypatch.setattr(multilevel, "ALWAYS_FREE", 0)
    monkeypatch.setattr(multilevel, "available_memory", lambda: 0)
    check_against_dense(nearest_neighbours(900, 2), 4)
    assert work.lanczos
    assert not work.steps


@pytest.mark.parametrize("seed", [0, 3])
def test_a_small_graph_nearly_in_pieces_gets_its_fiedler_vector(seed):
    points = np.random.default_rng(seed).random((1500, 2)) * [10, 1]
    distances, nearest = (each[:, 1:].ravel() for each in KDTree(points).query(points, 9))
    weights = np.exp(-((distances / distances.mean() / 0.3) ** 2))
    graph = gf.Graph.from_edges(np.arange(1500).repeat(8), nearest, weights)
    values, vectors = exact_eigenpairs(graph, "sym", 1)
    assert values[1] < 1e-10
    assert abs(gf.eigenpairs(graph, 2, norm="sym").vectors[:, 1] @ vectors[:, 1]) > 0.99


def test_breadth_first_order():
    graph = nearest_neighbours(500, 2)
    order, depth = _native.breadth_first(graph.incoming.adjacency)
    distances = dijkstra(graph.to_scipy(), indices=0, unweighted=True)
    np.testing.assert_array_equal(np.sort(order), np.arange(graph.num_nodes))
    assert (np.diff(distances[order]) >= 0).all()
    assert depth == distances.max()
    with pytest.raises(ValueError, match="not connected"):
        _native.breadth_first(union(path(2), path(2)).incoming.adjacency)


def test_no_aggregate_spans_a_weak_edge():
    weights = np.where(np.arange(99) % 5 == 4, 1e-3, 1)
    matrix = -sp.csr_array(
        gf.Graph.from_edges(np.arange(99), np.arange(1, 100), weights).to_scipy()
    )
    labels, count = _native.aggregates(
        (matrix.indptr.astype(np.int64), matrix.indices, matrix.data)
    )
    assert set(labels) == set(range(count))
    assert count <= 50
    assert (labels[4:-1:5] != labels[5::5]).all()
