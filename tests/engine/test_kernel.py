"""Every instruction set, layout and panel width against the dense oracle."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from gfnn_fast import Graph, _native, filters, propagate
from gfnn_fast._engine import cpu, operator
from gfnn_fast._engine.expansion import terms_of
from gfnn_fast._engine.laplacian import laplacian as operator_of
from gfnn_fast._support.caches import Caches
from gfnn_fast.filters.series import Basis
from gfnn_fast.propagation import filter_job, job
from gfnn_fast.propagation.request import checked_request
from tests.graphs import edgeless, star, union
from tests.oracles import dense_laplacian, random_graph, relative_error, sparse_laplacian

TOLERANCE = {np.float32: 1e-6, np.float64: 1e-14}


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("GFNN_INSTRUCTION_SET", request.param)


@pytest.fixture(params=[(False, 0), (True, 0), (False, 50), (True, 7), (True, 1 << 16)], ids=str)
def layout(request, monkeypatch):
    """Forces a layout that only large graphs get; set `row_bytes` in the result to force that."""
    forced = dict(zip(["renumbered", "zone_nodes"], request.param, strict=True))
    chosen = operator.choose_layout
    monkeypatch.setattr(operator, "choose_layout", lambda *a: chosen(*a)._replace(**forced))
    return forced


@pytest.mark.parametrize("cache_bytes", [0, 2000])
@pytest.mark.parametrize("weighted", [False, True])
def test_prefetching_and_threads_change_no_bit(layout, monkeypatch, cache_bytes, weighted):
    """Under a sanitizer, this also shows that no prefetch reads an index past the last."""
    graph = union(random_graph(9000, 40_000, 0, weighted), star(600))
    x = np.random.default_rng(0).standard_normal((graph.num_nodes, 35), np.float32)
    both = [filters.low_pass(2), filters.heat(0.1)]
    monkeypatch.setattr(cpu, "cache_sizes", lambda: Caches(1 << 40, 1 << 40))
    expected = propagate(graph, x, both, threads=1)
    monkeypatch.setattr(cpu, "cache_sizes", lambda: Caches(cache_bytes, cache_bytes))
    np.testing.assert_array_equal(propagate(graph, x, both, threads=5), expected)


@pytest.fixture
def lanes_used(monkeypatch):
    counts, apply = [], _native.apply
    monkeypatch.setattr(_native, "apply", lambda *a: counts.append(len(a[0])) or apply(*a))
    return counts


@pytest.mark.parametrize("rows", [None, [7, 3, 7]])
@pytest.mark.parametrize(("width", "threads"), [(64, 2), (65, 2), (200, 4), (333, 3)])
def test_lanes_change_no_bit(layout, lanes_used, width, threads, rows):
    graph = random_graph(2000, 60_000, 0, weighted=True)
    x = np.random.default_rng(0).standard_normal((2000, 2 * width), np.float32)[:, ::-2]
    both = [filters.low_pass(2), filters.ppr(0.5)]
    expected = propagate(graph, x, both, "sym", rows=rows, threads=1)
    found = propagate(graph, x, both, "sym", rows=rows, threads=threads)
    np.testing.assert_array_equal(found, expected)
    assert set(lanes_used) == {1, threads}


@pytest.mark.parametrize("column", [0, 40, 127])
def test_any_lane_finds_a_nan(lanes_used, column):
    x = np.ones((2000, 128), np.float32)
    x[5, column] = np.nan
    with pytest.raises(ValueError, match=f"row 5, column {column}"):
        propagate(random_graph(2000, 60_000, 0), x, filters.low_pass(2), threads=2)
    assert lanes_used == [2]


def test_a_memory_bound_allows_one_lane(lanes_used):
    x = np.ones((2000, 128), np.float32)
    propagate(random_graph(2000, 60_000, 0), x, filters.low_pass(2), threads=2, memory="1GB")
    assert lanes_used == [1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_width(instruction_set, layout, dtype, weighted):
    graph = union(random_graph(90, 250, 0, weighted), star(40))
    x = np.random.default_rng(0).normal(size=(graph.num_nodes, 130)).astype(dtype)
    step = np.eye(graph.num_nodes) - dense_laplacian(graph)
    expected = step @ step @ x
    for width in range(1, 131):
        result = propagate(graph, x[:, :width], filters.low_pass(2))
        assert result.dtype == dtype
        assert relative_error(result, expected[:, :width]) < TOLERANCE[dtype]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("norm", ["rw", "sym", "none"])
def test_every_panel_with_collected_outputs_and_picked_rows(instruction_set, layout, dtype, norm):
    graph, rng = random_graph(700, 4000, 1, weighted=norm == "sym"), np.random.default_rng(1)
    x, rows = rng.normal(size=(700, 70)).astype(dtype), rng.integers(0, 700, 900)
    laplacian = sparse_laplacian(graph, norm, 0.5)
    powers = [x, laplacian @ x, laplacian @ laplacian @ x, laplacian @ laplacian @ laplacian @ x]
    thetas = [[1, 0.5, 2, 1], [0, 1], [3, 0, 1], [1]]
    for layout["row_bytes"] in (8, 16, 32, 64, 128, 192, 256):
        results = propagate(graph, x, list(map(filters.polynomial, thetas)), norm, 0.5, rows=rows)
        for theta, result in zip(thetas, results, strict=True):
            expected = sum(c * power for c, power in zip(theta, powers, strict=False))
            assert relative_error(result, expected[rows]) < TOLERANCE[dtype]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_panel_width_changes_no_bit(instruction_set, layout, dtype, weighted):
    graph = union(random_graph(300, 3000, 0, weighted), star(700))
    x = np.random.default_rng(0).normal(size=(graph.num_nodes, 70)).astype(dtype)
    results = set()
    for layout["row_bytes"] in (x.itemsize, 8, 16, 32, 64, 128, 192, 256):
        results.add(propagate(graph, x, filters.heat(1), "sym").tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 3, 16, 70])
def test_dots_of_terms(instruction_set, layout, dtype, width):
    graph, orders = random_graph(2500, 6000, 0, weighted=True), [0, 1, 2, 5, 6]
    x = np.random.default_rng(0).uniform(1, 2, (2500, width)).astype(dtype)
    step = sp.eye_array(2500) - sparse_laplacian(graph, "sym")
    terms = [x, step @ x, step @ step @ x, step @ step @ step @ x]
    products = np.array([terms[m // 2] * terms[(m + 1) // 2] for m in orders], np.float64)
    prepared = operator_of(graph, "sym").prepare(terms_of(Basis.AVERAGES, 3), width, x.dtype)
    for of_rows, expected in (True, products.sum(axis=2)), (False, products.sum(axis=1)):
        totals = np.ones(expected.shape)
        prepared.add_dots(x, orders, totals, of_rows)
        assert relative_error(totals, 1 + expected) < TOLERANCE[dtype]


def test_a_hub_keeps_float32_accuracy(instruction_set):
    graph = star(1_000_000)
    x = np.random.default_rng(0).uniform(1, 2, (graph.num_nodes, 3)).astype(np.float32)
    hub = propagate(graph, x, filters.low_pass(1))[0]
    np.testing.assert_allclose(hub, x.mean(axis=0, dtype=np.float64), rtol=1e-5)


def test_threads_and_earlier_calls_change_no_bit(layout):
    graph, x = (
        random_graph(9000, 200_000, 2, True),
        np.random.default_rng(2).normal(size=(9000, 40)),
    )
    matrix, bank = graph.to_scipy(), [filters.low_pass(2), filters.heat(0.1)]
    first = propagate(graph, x, bank, threads=1)
    propagate(graph, x[:, :3].astype(np.float32), bank)
    for each, threads in (graph, 2), (Graph.from_scipy(matrix), 5):
        np.testing.assert_array_equal(propagate(each, x, bank, threads=threads), first)


@pytest.mark.parametrize("degree", [1, 30])
@pytest.mark.parametrize("width", [1, 16, 100])
def test_the_layouts_that_large_graphs_choose(degree, width):
    graph = random_graph(40_000, 40_000 * degree, 3)
    x = np.random.default_rng(3).normal(size=(40_000, width)).astype(np.float32)
    step = sp.eye_array(40_000) - sparse_laplacian(graph)
    assert relative_error(propagate(graph, x, filters.low_pass(2)), step @ (step @ x)) < 1e-6


@given(
    n=st.integers(1, 40),
    edges=st.integers(0, 150),
    hops=st.integers(0, 5),
    norm=st.sampled_from(["rw", "sym"]),
    gamma=st.sampled_from([0, 0.01, 1, 50]),
    weighted=st.booleans(),
)
def test_any_small_graph(n, edges, hops, norm, gamma, weighted):
    graph = random_graph(n, edges, edges, weighted)
    laplacian = dense_laplacian(graph, norm, gamma)
    low, high = propagate(
        graph, np.eye(n), [filters.low_pass(hops), filters.high_pass(hops)], norm, gamma
    )
    np.testing.assert_allclose(low, np.linalg.matrix_power(np.eye(n) - laplacian, hops), atol=1e-13)
    np.testing.assert_allclose(high, np.linalg.matrix_power(laplacian, hops), atol=1e-13)


EVERY_HALF = np.arange(1 << 16).astype(np.uint16).view(np.float16)
EVERY_HALF = EVERY_HALF[np.isfinite(EVERY_HALF)]


@pytest.mark.parametrize("width", [1, 16, 31])
def test_float16_is_converted_as_numpy_converts_it(instruction_set, width):
    """Every value on the way in; on the way out, every value, every tie and their neighbours."""
    halves = np.resize(EVERY_HALF, (EVERY_HALF.size // width + 1, width))
    graph, same = edgeless(len(halves)), filters.low_pass(0)
    for dtype in np.float32, np.float64:
        np.testing.assert_array_equal(propagate(graph, halves, same, dtype=dtype), halves)
    exact = halves.astype(np.float32)
    ties = (exact + np.nextafter(halves, np.float16(0))) / 2
    for x in exact, ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, 2 * ties):
        result = propagate(graph, x, same, dtype=np.float16)
        np.testing.assert_array_equal(result, x.astype(np.float16), strict=True)


@pytest.mark.parametrize("width", [1, 16])
@pytest.mark.parametrize("given", [np.float32, np.float64])
def test_float16_overflow_and_nan_are_refused(instruction_set, given, width):
    x = np.full((3, width), 65_519, given)
    assert propagate(edgeless(3), x, filters.low_pass(1), dtype="float16").max() == 65_504
    with pytest.raises(ValueError, match="overflow float16"):
        propagate(edgeless(3), -x - 1, filters.low_pass(1), dtype="float16")
    for bad, word in (np.nan, "NaN"), (-np.inf, "infinite"):
        with pytest.raises(ValueError, match=f"row 0, column 0 is {word}"):
            propagate(edgeless(3), np.full((3, width), bad, np.float16), filters.low_pass(1))


def test_float16_is_summed_in_float32(instruction_set, layout):
    """The hub's sum is far past the largest float16, and each of its terms would be lost in it."""
    x = np.random.default_rng(0).uniform(100, 200, (5001, 20)).astype(np.float16)
    for norm in "rw", "sym":
        wide = propagate(star(5000), x.astype(np.float32), filters.low_pass(2), norm)
        np.testing.assert_array_equal(propagate(star(5000), x, filters.low_pass(2), norm), wide)
        half = propagate(star(5000), x, filters.low_pass(2), norm, dtype=np.float16)
        np.testing.assert_array_equal(half, wide.astype(np.float16))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_pruning_changes_no_bit(instruction_set, layout, monkeypatch, weighted, directed):
    monkeypatch.setattr(job, "_MOST_SHARE_FOR_BALL", 0)
    monkeypatch.setattr(job, "_FEW_ENTRIES", 0)
    rng = np.random.default_rng(0)
    ends = rng.integers(0, 9000, (2, 25_000))
    ends[1, :6000] = 17  # This hub has more edges than a batch of pruned rows holds.
    weights = rng.random(25_000) if weighted else None
    graph = Graph.from_edges(*ends, weights, 9000, directed=directed, merge="max")
    x = rng.normal(size=(9000, 35)).astype(np.float32)
    bank = [filters.low_pass(1), filters.low_pass(3), filters.heat(0.3), filters.high_pass(5)]
    whole = propagate(graph, x, bank, "sym")
    for rows in [5, 4, 5], [17], rng.permutation(9000)[:700]:
        request = checked_request(graph, bank, "sym", 1, rows)
        assert (one := filter_job.FilterJob(request, x)).visits < one.unpruned_visits
        pruned = propagate(graph, x, bank, "sym", rows=rows)
        np.testing.assert_array_equal(pruned, [each[rows] for each in whole])


def test_the_reported_saving_counts_the_edges_within_reach(caplog):
    graph, rows = random_graph(20_000, 60_000, 0), np.arange(0, 20_000, 70)
    distances = dijkstra(graph.to_scipy(), indices=rows, unweighted=True, min_only=True)
    needed = sum(graph.degrees[distances <= hops].sum() for hops in range(3))
    with caplog.at_level("INFO", "gfnn_fast"):
        propagate(graph, np.ones((20_000, 8)), filters.low_pass(3), rows=rows)
    assert f"skip {1 - needed / (3 * graph.degrees.sum()):.0%} of" in caplog.text
