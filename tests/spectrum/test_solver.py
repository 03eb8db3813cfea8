import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import gfnn_fast as gf
from gfnn_fast._support.caches import Caches
from gfnn_fast.spectrum import multilevel, solver
from gfnn_fast.spectrum.search import Searcher
from tests.graphs import complete, cycle, edgeless, path, product, star, union
from tests.oracles import exact_eigenpairs, random_graph, row_scales, sparse_laplacian


@pytest.fixture
def searches(monkeypatch):
    """Sends all but tiny components to Lanczos, and lists the searches made."""
    made, search = [], Searcher.search
    monkeypatch.setattr(solver, "DENSE_NODES", 0)
    monkeypatch.setattr(solver, "_DENSE_NODES_PER_PAIR", 0)
    monkeypatch.setattr(solver, "_MOST_FALLBACK_NODES", 0)
    monkeypatch.setattr(multilevel, "SHORTEST_WAVE", np.inf)
    monkeypatch.setattr(Searcher, "search", lambda *a: made.append(a[2]) or search(*a))
    return made


def check_pairs(graph, spectrum, norm, gamma, tol=1e-6):
    scales = row_scales(graph, norm, gamma)[:, None]
    vectors = spectrum.vectors
    errors = sparse_laplacian(graph, norm, gamma) @ vectors - vectors * spectrum.values
    residuals = np.linalg.norm(scales * errors, axis=0)
    assert residuals.max() <= tol
    np.testing.assert_allclose(spectrum.residuals, residuals, atol=1e-11)
    gram = (scales * vectors).T @ (scales * vectors)
    np.testing.assert_allclose(gram, np.eye(len(gram)), atol=1e-10)


def check_against_dense(graph, k, which="low", norm="rw", gamma=1.0, skip_null=False):
    spectrum = gf.eigenpairs(graph, k, which, norm, gamma, skip_null=skip_null)
    values, vectors = exact_eigenpairs(graph, norm, gamma)
    first = sp.csgraph.connected_components(graph.to_scipy())[0] if skip_null else 0
    expected = values[first : first + k] if which == "low" else values[-k:]
    np.testing.assert_allclose(spectrum.values, expected, atol=1e-8)
    check_pairs(graph, spectrum, norm, gamma)
    outside = (values < expected[0] - 1e-3) | (values > expected[-1] + 1e-3)
    ours = spectrum.vectors * row_scales(graph, norm, gamma)[:, None]
    assert np.abs(vectors[:, outside].T @ ours).max(initial=0) <= 1e-3


@pytest.mark.parametrize("which", ["low", "high"])
@pytest.mark.parametrize(("norm", "gamma"), [("rw", 1), ("sym", 0), ("rw", 7.5), ("none", 1)])
@pytest.mark.parametrize("weighted", [False, True])
def test_lanczos_agrees_with_dense(searches, which, norm, gamma, weighted):
    check_against_dense(random_graph(500, 1200, 1, weighted), 20, which, norm, gamma)
    assert searches


@settings(max_examples=30)
@given(
    n=st.integers(1, 700),
    degree=st.sampled_from([0.3, 0.6, 1, 2, 10]),
    share=st.sampled_from([0.001, 0.02, 0.1, 1]),
    which=st.sampled_from(["low", "high"]),
    norm=st.sampled_from(["rw", "sym", "none"]),
    weighted=st.booleans(),
)
def test_any_random_graph(n, degree, share, which, norm, weighted):
    graph = random_graph(n, int(n * degree), n, weighted)
    check_against_dense(graph, int(np.ceil(n * share)), which, norm)


@pytest.mark.parametrize("n", [solver.DENSE_NODES, solver.DENSE_NODES + 1])
@pytest.mark.parametrize("k", [1, 51, 52])
def test_both_sides_of_the_dense_threshold(n, k):
    check_against_dense(cycle(n), k, skip_null=k == 1)


def test_cube(searches):
    spectrum = gf.eigenpairs(product(*[path(2)] * 10), 11, gamma=0)
    np.testing.assert_allclose(spectrum.values, [0] + [0.2] * 10, atol=1e-10)
    assert searches


def with_twin_tails(copies):
    """Identical tails on one node repeat an eigenvalue inside one component."""
    core = random_graph(400, 2000, 0).to_scipy().tocoo()
    tails = 400 + np.arange(3 * copies).reshape(copies, 3)
    chains = np.column_stack([np.zeros(copies, int), tails])
    return gf.Graph.from_edges(
        np.concatenate([core.row, chains[:, :-1].ravel()]),
        np.concatenate([core.col, chains[:, 1:].ravel()]),
    )


@pytest.mark.parametrize("which", ["low", "high"])
@pytest.mark.parametrize(
    ("graph", "k"),
    [
        (cycle(300), 21),
        (product(cycle(20), cycle(20)), 45),
        (product(*[cycle(7)] * 3), 40),
        (product(*[path(2)] * 9), 50),
        (union(*[cycle(5)] * 40), 70),
        (union(*[random_graph(200, 900, 0)] * 3), 12),
        (with_twin_tails(12), 20),
        (with_twin_tails(40), 50),
        (star(400), 12),
        (complete(200), 12),
    ],
)
def test_every_copy_of_a_repeated_value(searches, graph, k, which):
    check_against_dense(graph, k, which)


def test_edgeless_graph():
    spectrum = gf.eigenpairs(edgeless(900), 5, "high", gamma=0)
    assert not spectrum.values.any()
    check_pairs(edgeless(900), spectrum, "rw", 0)


def test_bipartite_top_is_two():
    assert gf.eigenpairs(cycle(600), 1, "high", gamma=0).values == pytest.approx([2], abs=1e-10)


def test_long_path_matches_the_closed_form():
    spectrum = gf.eigenpairs(path(3000), 4, norm="none", skip_null=True)
    expected = 2 - 2 * np.cos(np.pi * np.arange(1, 5) / 3000)
    np.testing.assert_allclose(spectrum.values, expected, rtol=1e-6)


def test_skips_the_null_space():
    check_against_dense(random_graph(600, 700, 2), 9, skip_null=True)


@pytest.mark.parametrize("norm", ["rw", "none"])
def test_tiny_weights_do_not_make_any_vector_pass(norm):
    graph = gf.Graph.from_scipy(1e-7 * random_graph(500, 2500, 0).to_scipy())
    expected = exact_eigenpairs(graph, norm)[0][1:6]
    np.testing.assert_allclose(gf.eigenpairs(graph, 6, norm=norm).values[1:], expected, rtol=1e-6)


def test_tight_tolerance():
    graph = random_graph(800, 4000, 3)
    check_pairs(graph, gf.eigenpairs(graph, 10, tol=1e-12), "rw", 1, tol=1e-12)
    with pytest.raises(ValueError, match="below float64 rounding"):
        gf.eigenpairs(graph, 10, tol=1e-17)


@pytest.mark.parametrize("which", ["low", "high"])
@pytest.mark.parametrize(("tol", "is_mixed"), [(1e-6, True), (1e-8, False)])
@pytest.mark.parametrize("weighted", [False, True])
def test_hops_in_float32_keep_the_tolerance_without_a_second_search(
    searches, monkeypatch, which, tol, is_mixed, weighted
):
    graph = random_graph(900, 9000, 6, weighted)
    exact = gf.eigenpairs(graph, 9, which, tol=tol)
    monkeypatch.setattr("gfnn_fast.spectrum.search.cache_sizes", lambda: Caches(4096, 4096))
    mixed = gf.eigenpairs(graph, 9, which, tol=tol)
    check_pairs(graph, mixed, "rw", 1, tol)
    np.testing.assert_allclose(mixed.values, exact.values, atol=1e-10)
    if which == "low":  # At the high end, the products may all stay too long for float32.
        assert np.array_equal(mixed.vectors, exact.vectors) != is_mixed
    assert len(searches) == 2


def test_too_many_pairs():
    check_against_dense(path(4), 4)
    with pytest.raises(ValueError, match="k is 5, but the graph has only 4"):
        gf.eigenpairs(path(4), 5)
    with pytest.raises(ValueError, match="only 3 eigenpairs outside"):
        gf.eigenpairs(path(4), 4, skip_null=True)
    with pytest.raises(gf.NotEnoughMemoryError, match="TB of memory"):
        gf.eigenpairs(path(1_000_000), 500_000)


def test_a_spent_budget_raises_with_the_partial_result():
    with pytest.raises(gf.ConvergenceError, match="max_iterations") as raised:
        gf.eigenpairs(path(5000), 6, max_iterations=1)
    partial = pickle.loads(pickle.dumps(raised.value)).partial
    assert partial.vectors.shape == (5000, 6)
    assert partial.residuals.max() > 1e-6
    check_pairs(path(5000), partial, "rw", 1, tol=np.inf)


def test_runs_repeat_and_signs_do_not_depend_on_the_seed():
    graph = random_graph(3000, 20000, 4, weighted=True)
    first = gf.eigenpairs(graph, 6, threads=1)
    np.testing.assert_array_equal(first.vectors, gf.eigenpairs(graph, 6, threads=3).vectors)
    np.testing.assert_allclose(first.vectors, gf.eigenpairs(graph, 6, seed=1).vectors, atol=1e-4)


def test_every_non_zero_eigenvalue_falls_as_gamma_grows():
    graph = random_graph(120, 400, 5, weighted=True)
    spectra = [gf.eigenpairs(graph, 100, gamma=g, skip_null=True).values for g in (0, 0.5, 1, 4)]
    assert (np.diff(spectra, axis=0) < 0).all()


def test_cora(data_dir):
    graph = gf.read_graph(data_dir / "cora")
    assert not gf.eigenpairs(graph, 16).values.any()
    assert gf.eigenpairs(graph, 79).values[-1] == pytest.approx(0.00362064, abs=1e-8)
    assert gf.eigenpairs(graph, 1, "high").values[0] == pytest.approx(1.48263057, abs=1e-8)


@pytest.mark.parametrize("name", ["cora", "citeseer", "matrix-market/jagmesh7.mtx"])
def test_real_graphs_agree_with_dense(data_dir, searches, name):
    check_against_dense(gf.read_graph(data_dir / name), 40, skip_null=True)
    assert searches


def test_the_suggested_tolerance_is_accepted():
    graph = gf.Graph.from_edges([0], [1], [7e9])
    with pytest.raises(ValueError, match=r"use 0\.001 or more"):
        gf.eigenpairs(graph, 2, norm="none")
    assert gf.eigenpairs(graph, 2, norm="none", tol=0.001).values == pytest.approx([0, 1.4e10])


def test_the_memory_check_counts_lapack_workspace(monkeypatch):
    monkeypatch.setattr(
        "gfnn_fast._support.resources.available_memory", lambda: int(4.5 * 8 * 2000**2)
    )
    with pytest.raises(gf.NotEnoughMemoryError, match="161 MB"):
        gf.eigenpairs(path(2000), 300)
