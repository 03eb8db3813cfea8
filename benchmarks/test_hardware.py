"""How much of the machine a filter uses: the cache's speed, a second core, and many cores."""

import functools
import os
import time

import numpy as np
import pytest

import gfnn_fast as gf
from benchmarks.conftest import medians
from benchmarks.graphs import FILTERED, features, load_graph
from gfnn_fast import _native, filters
from gfnn_fast._engine.layouts import PANEL_COLUMNS
from gfnn_fast._engine.precision import FLOAT32
from gfnn_fast._support.caches import cache_sizes
from gfnn_fast._support.resources import thread_count

TWO_HOPS = filters.low_pass(2)
LONG_ROW = 512
LEAST_GAIN_OF_A_SECOND_THREAD = 1.7
MOST_SERIAL_SHARE = 0.05
MANY_CORES = 64


def graph_in_cache():
    """Its rows are long and its panel fills half of a core's cache, so only the gathers count."""
    nodes = cache_sizes().own // 2 // (PANEL_COLUMNS * FLOAT32.itemsize)
    ends = np.random.default_rng(0).integers(nodes, size=(2, nodes * LONG_ROW // 2))
    return gf.Graph.from_edges(*ends, num_nodes=nodes)


@pytest.mark.parametrize("name", FILTERED)
def test_share_of_the_limit(note, name):
    """The limit is the same kernel on a graph where every gather hits the second-level cache."""
    source, columns = FILTERED[name]
    jobs = {"ours": (load_graph(source), columns), "limit": (graph_in_cache(), 2048)}
    calls, additions = {}, {}
    for side, (graph, width) in jobs.items():
        x = features(graph, width)
        calls[side] = functools.partial(gf.propagate, graph, x, TWO_HOPS)
        additions[side] = 2 * graph.indices.size * width
        node = graph.degrees.argmax()
        near = np.append(graph.indices[graph.indptr[node] : graph.indptr[node + 1]], node)
        once = gf.propagate(graph, x, filters.low_pass(1), rows=near)
        np.testing.assert_allclose(calls[side]()[node], once.mean(0, np.float64), atol=1e-5)
    ours, limit = (1e9 * time / additions[side] for side, time in medians(calls, 3).items())
    note(f"{name}, ns an entry and column", f"{ours:.4f}; limit {limit:.4f}; {limit / ours:.0%}")


@pytest.mark.skipif(thread_count() < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("name", "columns"),
    [("reddit-paper", 602), ("reddit-paper", 64), ("products", 100), ("tolokers", 602)],
)
def test_second_thread(race, name, columns):
    graph = load_graph(FILTERED[name][0])
    call = functools.partial(gf.propagate, graph, features(graph, columns), TWO_HOPS)
    race(
        f"{name}, width {columns}, two threads",
        functools.partial(call, threads=2),
        {"one thread": functools.partial(call, threads=1)},
        check=np.testing.assert_array_equal,
        floor=LEAST_GAIN_OF_A_SECOND_THREAD,
    )


@pytest.fixture
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def totals_of(call):
    """The seconds of a call, then the count, the tasks and the seconds of its parallel rounds."""
    before = time.perf_counter(), *_native.round_totals()
    call()
    return np.subtract((time.perf_counter(), *_native.round_totals()), before)


@pytest.mark.parametrize("name", ["reddit-paper", "reddit-full", "products"])
def test_serial_share(one_core, note, name):
    """On one core, all time outside the rounds that threads would share is serial."""
    source, columns = FILTERED[name]
    graph = load_graph(source)
    adjacency, x = graph.to_scipy().astype(np.float32), features(graph, columns)

    def cold():
        return gf.propagate(gf.Graph.from_scipy(adjacency), x, TWO_HOPS)

    np.testing.assert_array_equal(cold(), gf.propagate(graph, x, TWO_HOPS))
    seconds, _, _, shared = np.median([totals_of(cold) for _ in range(3)], axis=0)
    serial = 1 - shared / seconds
    amdahl = 1 / (serial + (1 - serial) / MANY_CORES)
    note(f"{name}, serial share", f"{serial:.1%}; predicts at most {amdahl:.0f} on {MANY_CORES}")

    panel = np.ascontiguousarray(x[:, :PANEL_COLUMNS])
    calls = [functools.partial(gf.propagate, graph, panel, filters.low_pass(n)) for n in (2, 2, 3)]
    _, two, three = map(totals_of, calls)  # The first builds the plan.
    _, barriers, tasks, _ = three - two
    note(f"{name}, one hop of one panel", f"{barriers:.0f} barriers, {tasks:.0f} tasks")
    assert serial < MOST_SERIAL_SHARE
