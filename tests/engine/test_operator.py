"""The operator, its transpose, its restriction and its prepared calls, against dense matrices."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gfnn_fast import filters, propagate
from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._engine.precision import FLOAT32, FLOAT64
from gfnn_fast.filters import filter as filter_module
from tests.graphs import cycle
from tests.oracles import dense_laplacian, random_graph

SQUARE = filters.polynomial([0.5, -1, 2])
any_laplacian = given(
    n=st.integers(1, 30),
    edges=st.integers(0, 80),
    weighted=st.booleans(),
    norm=st.sampled_from(["rw", "sym", "none"]),
    gamma=st.sampled_from([0, 1.5]),
)


def check_is(operator, matrix):
    """Every way to see the operator gives this matrix."""
    n = len(matrix)
    np.testing.assert_allclose(operator.to_scipy().toarray(), matrix, atol=1e-13)
    np.testing.assert_allclose(operator.dense_blocks(n)[0], matrix, atol=1e-13)
    (result,) = operator.prepare([SQUARE], n, FLOAT64)(np.eye(n))
    np.testing.assert_allclose(result, 0.5 * np.eye(n) - matrix + 2 * matrix @ matrix, atol=1e-11)


@any_laplacian
def test_an_operator_and_its_transposes(n, edges, weighted, norm, gamma):
    graph = random_graph(n, edges, edges, weighted)
    operator, matrix = laplacian(graph, norm, gamma), dense_laplacian(graph, norm, gamma)
    check_is(operator, matrix)
    check_is(operator.transposed, matrix.T)
    check_is(operator.transposed.transposed, matrix)


@any_laplacian
def test_a_restriction_is_a_submatrix(n, edges, weighted, norm, gamma):
    graph, rng = random_graph(n, edges, edges, weighted), np.random.default_rng(edges)
    nodes = rng.permutation(n)[: n // 2 + 1].astype(np.int32)
    operator = laplacian(graph, norm, gamma)
    matrix = dense_laplacian(graph, norm, gamma)[np.ix_(nodes, nodes)]
    check_is(operator.restrict(nodes), matrix)
    check_is(operator.transposed.restrict(nodes), matrix.T)

    keeps_row = rng.random(nodes.size) < 0.5
    matrix = np.where(keeps_row[:, None], matrix, np.diag(np.diag(matrix)))
    check_is(operator.restrict(nodes, keeps_row), matrix)
    check_is(operator.restrict(nodes, keeps_row).transposed, matrix.T)


def test_threads_share_a_prepared_call():
    graph = random_graph(3000, 30_000, 0)
    prepared = laplacian(graph).prepare([filters.heat(3)], 20, FLOAT64)
    signals = np.random.default_rng(0).normal(size=(12, 3000, 20))
    with ThreadPoolExecutor(4) as pool:
        for x, (result,) in zip(signals, pool.map(prepared, signals), strict=True):
            np.testing.assert_array_equal(result, propagate(graph, x, filters.heat(3)))


def test_lanes_share_one_plan_when_another_thread_replaces_it(monkeypatch):
    graph, x = random_graph(3000, 30_000, 0), np.random.default_rng(0).normal(size=(3000, 64))
    expected = propagate(graph, x, filters.heat(3), threads=1)
    monkeypatch.setattr("gfnn_fast._engine.edges.Edges._key", lambda *_: object())  # None is kept.
    prepared = laplacian(graph).prepare([filters.heat(3)], 64, FLOAT64, threads=2)
    np.testing.assert_array_equal(prepared(x)[0], expected)


@pytest.mark.parametrize(("nodes", "most", "used"), [(25, 16, 1), (10**5, 3, 3), (10**5, 1, 1)])
def test_threads_are_a_cap(nodes, most, used):
    prepared = laplacian(cycle(nodes)).prepare([filters.low_pass(2)], 64, FLOAT32, threads=most)
    assert prepared.threads == used


def test_many_small_graphs_share_a_few_fits(monkeypatch):
    fits, fit = [], filter_module.chebyshev_fit
    monkeypatch.setattr(filter_module, "chebyshev_fit", lambda *a: fits.append(a) or fit(*a))
    for seed in range(100):
        propagate(random_graph(25, 30, seed), np.ones(25), filters.ppr(0.1234))
    assert 1 <= len(fits) <= 4


def test_a_users_function_is_sampled_anew_each_time():
    gain = [1.0]
    response, graph = filters.from_response(lambda lam: gain[0] + 0 * lam), cycle(5)
    for gain[0] in 1.0, 2.0:
        np.testing.assert_allclose(propagate(graph, np.ones(5), response), gain[0])


def test_filters_made_by_hand_are_not_mistaken_for_each_other():
    for gain in 1.0, 2.0:
        own = filters.Filter("own", (), lambda lam, gain=gain: gain + 0 * lam, 1e-6)
        np.testing.assert_allclose(propagate(cycle(5), np.ones(5), own), gain)


def test_plans_go_with_their_graph_without_waiting_for_the_collector():
    graph = cycle(9)
    laplacian(graph).transposed.prepare([SQUARE], 1, FLOAT64)(np.ones((9, 1)))
    propagate(graph, np.ones(9), SQUARE, rows=[0])
    edges = weakref.ref(laplacian(graph).edges)
    gc.disable()
    try:
        del graph
        assert edges() is None
    finally:
        gc.enable()
