"""Which layout a job gets, and that a plan is built once."""

from types import SimpleNamespace

import numpy as np
import pytest

from gfnn_fast import Graph, _native, filters, propagate
from gfnn_fast._engine import layouts
from gfnn_fast._engine.layouts import Layout, choose_layout
from gfnn_fast._support.caches import Caches
from gfnn_fast.graph.renumbering import is_local
from tests.graphs import cycle, path, product
from tests.oracles import random_graph


def shape(nodes, degree, local=False):
    return SimpleNamespace(nodes=nodes, sources=nodes, entries=nodes * degree, is_local=local)


REDDIT = shape(232_965, 100)
MB = 1 << 20


@pytest.mark.parametrize(
    ("edges", "item_bytes", "columns", "hops", "expected"),
    [
        pytest.param(shape(25, 2), 4, 37, 2, Layout(4, 192), id="a molecule"),
        pytest.param(shape(8192, 50), 4, 602, 2, Layout(4, 128), id="the last to fit the cache"),
        pytest.param(shape(8193, 50), 4, 602, 2, Layout(4, 128, True, 8193), id="the first not to"),
        pytest.param(REDDIT, 4, 602, 2, Layout(4, 128, True, 58_242), id="the largest zones"),
        pytest.param(REDDIT, 8, 602, 2, Layout(8, 128, True, 58_242), id="float64"),
        pytest.param(shape(232_965, 490), 4, 602, 2, Layout(4, 128, True, 15_531), id="long rows"),
        pytest.param(
            shape(16_384, 900), 4, 602, 2, Layout(4, 128, True, 8192), id="the smallest zones"
        ),
        pytest.param(shape(2_449_029, 50), 4, 100, 2, Layout(4, 128, True), id="short rows"),
        pytest.param(shape(10**6, 6, True), 4, 602, 2, Layout(4, 256), id="a mesh"),
        pytest.param(REDDIT, 4, 1, 1000, Layout(4, 4), id="one column fits the cache"),
        pytest.param(REDDIT, 4, 15, 2, Layout(4, 64), id="too little work for a plan"),
        pytest.param(REDDIT, 4, 16, 2, Layout(4, 64, True, 58_242), id="just enough work"),
        pytest.param(REDDIT, 4, 2, 8, Layout(4, 8, True, 58_242), id="many narrow hops"),
    ],
)
def test_the_choice(edges, item_bytes, columns, hops, expected):
    assert choose_layout(edges, item_bytes, columns, hops) == expected


@pytest.mark.parametrize(
    ("rows", "sources", "degree", "expected"),
    [
        pytest.param(10**6, 8192, 5, Layout(4, 128), id="only the sources need fit the cache"),
        pytest.param(1000, 10**5, 500, Layout(4, 128, True, 7693), id="zones cut the sources"),
        pytest.param(10**5, 10**5, 40, Layout(4, 128, True), id="short segments"),
    ],
)
def test_the_choice_for_a_rectangle(rows, sources, degree, expected):
    edges = SimpleNamespace(nodes=rows, sources=sources, entries=rows * degree, is_local=False)
    assert choose_layout(edges, 4, 128, 1, is_product=True) == expected


@pytest.mark.parametrize(
    ("caches", "zone_nodes"),
    [((MB // 2, 16 * MB), 29_121), ((2 * MB, 300 * MB), 58_242), ((MB // 4, 4 * MB), 0)],
)
def test_zones_follow_the_caches(monkeypatch, caches, zone_nodes):
    monkeypatch.setattr(layouts, "cache_sizes", lambda: Caches(*caches))
    assert choose_layout(REDDIT, 4, 602, 2) == Layout(4, 128, True, zone_nodes)


def test_a_mesh_is_local_until_it_is_shuffled():
    mesh = product(path(300), cycle(300))
    assert is_local(mesh.indices)
    assert not is_local(mesh.subgraph(np.random.default_rng(0).permutation(90_000)).indices)


@pytest.fixture
def built(monkeypatch):
    """The zone sizes of the renumbered plans that are built, and "order" for each ordering."""
    made, order = [], _native.community_order

    class Plan(_native.Plan):
        def __init__(self, graph, row_sums, order, zone_nodes, **rest):
            made.extend([] if order is None else [zone_nodes])
            super().__init__(graph, row_sums, order, zone_nodes, **rest)

    monkeypatch.setattr(_native, "Plan", Plan)
    monkeypatch.setattr(_native, "community_order", lambda *a: made.append("order") or order(*a))
    return made


@pytest.fixture(scope="module")
def large():
    return random_graph(40_000, 800_000, 0).to_scipy()


def test_widths_and_norms_in_turn_build_nothing_twice(large, built):
    graph, x = Graph.from_scipy(large), np.ones((40_000, 32), np.float32)
    for norm in "rw", "sym", "rw":
        for width in 32, 16, 7:
            propagate(graph, x[:, :width], filters.low_pass(2), norm)
    propagate(graph, x.astype(np.float64), filters.heat(0.1), "none")
    assert built == ["order", 40_000]


def test_a_few_rows_build_no_plan_of_the_whole_graph(large, built):
    propagate(Graph.from_scipy(large), np.ones((40_000, 32)), filters.low_pass(2), rows=[5])
    assert built == []
