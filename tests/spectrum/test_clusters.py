"""Spectra whose wanted values crowd together. Work is counted in hops, never in seconds."""

from types import SimpleNamespace

import numpy as np
import pytest

import gfnn_fast as gf
from gfnn_fast import _native
from gfnn_fast.spectrum import multilevel, search, solver
from tests.graphs import heavy_tailed, path, product, star, union
from tests.oracles import exact_eigenpairs
from tests.spectrum.test_solver import check_pairs

TOL = 1e-6


def spider(legs, spread):
    """Legs of 20 nodes on one hub. Each eigenvalue of a leg has a near copy for every other leg."""
    chains = np.column_stack([np.zeros(legs, int), 1 + np.arange(20 * legs).reshape(legs, 20)])
    weights = 1 + spread * np.random.default_rng(0).random(20 * legs)
    return gf.Graph.from_edges(chains[:, :-1].ravel(), chains[:, 1:].ravel(), weights)


def wide_weights(n):
    weights = 10 ** np.random.default_rng(0).uniform(-6, 6, n - 1)
    return gf.Graph.from_edges(np.arange(n - 1), np.arange(1, n), weights)


@pytest.fixture(autouse=True)
def no_multigrid(monkeypatch):
    """These tests are about Lanczos, which gets any graph that multigrid gives up."""
    monkeypatch.setattr(multilevel, "SHORTEST_WAVE", np.inf)


@pytest.fixture
def work(monkeypatch):
    """Counts the hops and steps of Lanczos, and the dense solves."""
    counts = SimpleNamespace(hops=0, steps=0, dense=0, degree=0)
    iterate, lanczos, dense_pairs = search.Searcher._iterate, _native.lanczos, solver.dense_pairs

    def counted_iterate(self, amplifier, *arguments):
        counts.degree = len(amplifier.steps)
        return iterate(self, amplifier, *arguments)

    def counted_lanczos(**arguments):
        result = lanczos(**arguments)
        counts.steps += result.steps
        counts.hops += result.steps * counts.degree
        return result

    def counted_dense(*arguments):
        counts.dense += 1
        return dense_pairs(*arguments)

    monkeypatch.setattr(search.Searcher, "_iterate", counted_iterate)
    monkeypatch.setattr(_native, "lanczos", counted_lanczos)
    monkeypatch.setattr(solver, "dense_pairs", counted_dense)
    return counts


@pytest.fixture
def no_fallback(monkeypatch):
    """Treats every component as too large for LAPACK to take over."""
    monkeypatch.setattr(solver, "_MOST_FALLBACK_NODES", 0)


def check(graph, k, which="low", norm="rw", gamma=1.0):
    spectrum = gf.eigenpairs(graph, k, which, norm, gamma)
    values = exact_eigenpairs(graph, norm, gamma)[0]
    expected = values[:k] if which == "low" else values[-k:]
    np.testing.assert_allclose(spectrum.values, expected, rtol=0, atol=TOL)
    check_pairs(graph, spectrum, norm, gamma)
    return spectrum


def test_outliers_cost_no_more_than_the_dense_answer(work):
    graph = heavy_tailed(1200, 0.5)
    first = check(graph, 4)
    assert work.dense == 1
    assert work.hops * search.BLOCK * graph.indices.size <= 1200**3
    np.testing.assert_array_equal(first.vectors, gf.eigenpairs(graph, 4, threads=1).vectors)


@pytest.mark.parametrize("which", ["low", "high"])
@pytest.mark.parametrize(("norm", "gamma"), [("rw", 1), ("sym", 0), ("none", 1)])
@pytest.mark.parametrize("bandwidth", [0.3, 0.45])
def test_outliers_past_dense_sizes(work, no_fallback, bandwidth, norm, gamma, which):
    check(heavy_tailed(500, bandwidth), 4, which, norm, gamma)
    assert work.hops <= 50_000


@pytest.mark.parametrize("which", ["low", "high"])
@pytest.mark.parametrize(
    ("k", "spread"), [(4, 1e-2), (4, 1e-4), (4, 1e-6), (4, 1e-9), (20, 1e-4), (20, 1e-8)]
)
def test_nearly_equal_legs(work, no_fallback, k, spread, which):
    check(spider(60, spread), k, which)
    assert work.steps <= 500


def test_nearly_equal_legs_under_a_far_larger_value(work):
    # The hub's eigenvalue is so far above the legs' that rounding allows only a linear amplifier.
    check(spider(70, 5e-5), 4, "high", "none")
    assert work.steps <= 1000


def test_more_legs_than_the_basis_has_columns(work):
    # Weights within 1e-4 of each other move the lowest values of a leg by far less than TOL.
    graph, expected = spider(600, 1e-4), exact_eigenpairs(spider(5, 0))[0][:4]
    spectrum = gf.eigenpairs(graph, 4)
    np.testing.assert_allclose(spectrum.values, expected, rtol=0, atol=TOL)
    check_pairs(graph, spectrum, "rw", 1)
    assert work.steps <= 100
    assert not work.dense


def test_a_long_path_is_no_cluster_though_its_values_are_below_tol(monkeypatch):
    # This is a path of 200,000 nodes at the default tol, scaled down ten times.
    monkeypatch.setattr("gfnn_fast.spectrum.amplifiers._HIGHEST_DEGREE", 200)
    spectrum = gf.eigenpairs(path(20_000), 4, norm="none", tol=1e-4, skip_null=True)
    expected = 2 - 2 * np.cos(np.pi * np.arange(1, 5) / 20_000)
    np.testing.assert_allclose(spectrum.values, expected, rtol=1e-2)


def test_a_search_goes_on_after_a_pause(monkeypatch, no_fallback):
    polishes = []
    monkeypatch.setattr(search, "_PATIENT_FILLS", 0)
    monkeypatch.setattr(search.Searcher, "_polish", lambda *_: polishes.append(1))
    check(spider(60, 1e-2), 4)
    assert len(polishes) >= 3


def test_weights_of_twelve_orders_of_magnitude():
    graph = wide_weights(500)
    spectrum = gf.eigenpairs(graph, 4, norm="none")
    np.testing.assert_allclose(spectrum.values, exact_eigenpairs(graph, "none")[0][:4], atol=1e-8)
    assert spectrum.residuals.max() <= TOL


def test_past_dense_sizes_the_error_names_the_weights(work, no_fallback):
    with pytest.raises(gf.ConvergenceError, match="weighted degrees range from"):
        gf.eigenpairs(wide_weights(500), 4, norm="none")
    assert work.hops <= 500_000


def test_a_lowered_limit_rules_out_the_dense_answer(work):
    with pytest.raises(gf.ConvergenceError, match="max_iterations") as raised:
        gf.eigenpairs(wide_weights(500), 4, norm="none", max_iterations=3)
    assert raised.value.partial.vectors.shape == (500, 4)
    assert not work.dense


def test_an_error_with_good_residuals_says_what_is_in_doubt():
    # The star gives an exact pair, but the search of the path is cut short.
    with pytest.raises(gf.ConvergenceError, match="rule out other eigenvalues") as raised:
        gf.eigenpairs(union(path(3000), star(5)), 1, "high", max_iterations=2)
    assert raised.value.partial.residuals.max() <= TOL


def test_memory_is_checked_before_lapack_takes_over(monkeypatch):
    monkeypatch.setattr("gfnn_fast._support.resources.available_memory", lambda: 30_000_000)
    gf.eigenpairs(product(path(30), path(41)), 4)
    with pytest.raises(gf.NotEnoughMemoryError, match=r"solving it densely needs 57\.6 MB"):
        gf.eigenpairs(wide_weights(1200), 4, norm="none")


def test_a_search_cut_short_does_not_matter_beside_values_of_zero():
    graph = union(path(3000), gf.Graph.from_edges([0], [1], [1e-9]))
    spectrum = gf.eigenpairs(graph, 1, skip_null=True, max_iterations=2)
    assert spectrum.values == pytest.approx([2e-9])
