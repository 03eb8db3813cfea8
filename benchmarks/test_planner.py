"""The planner's choice against every other layout, on each instruction set and two cache sizes."""

import functools
import math

import numpy as np
import pytest

from benchmarks.conftest import medians
from benchmarks.graphs import FILTERED, features, load_graph
from gfnn_fast import _native, filters
from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._support.caches import cache_sizes

MOST_TIMES_THE_BEST = 1.1
COLUMNS = 128  # A wider job only repeats the panels.
CACHES = {"its own caches": "", "half-megabyte caches": "512KiB,16MiB"}
ROW_BYTES = 64, 128, 256
ZONE_NODES = 4096, 8192, 16_384, 32_768, 65_536
LEAST_EDGES_PER_SEGMENT = 2  # Shorter segments lose by far, and their plans are huge.
FINALISTS = 3
FINAL_SECONDS = 1.5  # For each finalist, in at least five rounds.


@pytest.fixture
def set_caches(monkeypatch):
    def set_to(sizes):
        monkeypatch.setenv("GFNN_CACHE_SIZES", sizes)
        cache_sizes.cache_clear()

    yield set_to
    cache_sizes.cache_clear()


def every_layout(graph):
    nodes, degree = graph.num_nodes, graph.indices.size / graph.num_nodes
    counts = sorted({math.ceil(nodes / size) for size in ZONE_NODES})
    zones = [math.ceil(nodes / n) for n in counts if degree / n >= LEAST_EDGES_PER_SEGMENT]
    plans = [(False, 0), (True, 0), *((True, zone) for zone in zones)]
    return [Layout(4, row_bytes, *plan) for plan in plans for row_bytes in ROW_BYTES]


def named(layout):
    order = "renumbered rows" if layout.renumbered else "plain rows"
    return (
        f"{f'zones of {layout.zone_nodes}' if layout.zone_nodes else order}, {layout.row_bytes} B"
    )


@pytest.mark.parametrize("instruction_set", ["avx2", "avx512"])
@pytest.mark.parametrize("name", FILTERED)
def test_choice(monkeypatch, set_caches, note, name, instruction_set):
    if instruction_set not in _native.instruction_sets():
        pytest.skip(f"this processor has no {instruction_set}")
    monkeypatch.setenv("GFNN_INSTRUCTION_SET", instruction_set)
    source, columns = FILTERED[name]
    graph = load_graph(source)
    x, chosen = features(graph, min(columns, COLUMNS)), {}
    for caches, sizes in CACHES.items():
        set_caches(sizes)
        prepared = laplacian(graph).prepare([filters.low_pass(2)], x.shape[1], x.dtype)
        chosen[caches] = prepared.layout
    set_caches("")
    expected = prepared(x)[0][::100]

    def warmed_up(layout):
        call = functools.partial(prepared.with_layout(layout), x)
        np.testing.assert_allclose(call()[0][::100], expected, atol=1e-5)
        return call

    # One round finds the finalists. Only their next rounds count, so that luck picks no winner.
    first = {one: medians({one: warmed_up(one)}, 1)[one] for one in every_layout(graph)}
    finalists = {*sorted(first, key=first.get)[:FINALISTS], *chosen.values()}
    rounds = max(5, int(FINAL_SECONDS / min(first.values())))
    seconds = medians({layout: warmed_up(layout) for layout in finalists}, rounds)
    best = min(seconds, key=seconds.get)
    for caches, layout in chosen.items():
        figure = f"{seconds[layout] / seconds[best]:.2f}: {named(layout)} over {named(best)}"
        note(f"{name}, {instruction_set}, planned for {caches}", figure)
    assert all(seconds[one] <= MOST_TIMES_THE_BEST * seconds[best] for one in chosen.values())
