from pathlib import Path

import numpy as np
import pytest

from gfnn_fast import Graph, _native, filters, propagate
from gfnn_fast._support.scratch import is_mapped
from gfnn_fast.graph import file
from gfnn_fast.graph.container import ContainerWriter
from tests.graphs import edgeless
from tests.oracles import random_graph

STORED = Path(__file__).parents[1] / "stored" / "version-1.graph"


@pytest.mark.parametrize(
    "graph",
    [
        random_graph(50, 99, 0),
        random_graph(50, 99, 0, weighted=True),
        edgeless(0),
        edgeless(3),
        Graph.from_edges([0], [1], node_ids=[2**60 + 1, -5]),
        Graph.from_edges([0], [1], node_ids=["", "é\0\n\ud800"]),
        Graph.from_edges([0, 1, 1], [1, 0, 2], [1, 2, 3], directed=True),
        Graph.from_edges([0, 1], [1, 0], directed=True),
    ],
)
def test_round_trip(tmp_path, graph):
    graph.save(tmp_path / "g.graph")
    opened = Graph.open(tmp_path / "g.graph")
    assert is_mapped(opened.indices)
    opened.save(tmp_path / "g.graph")
    np.testing.assert_array_equal(opened.to_scipy().toarray(), graph.to_scipy().toarray())
    assert opened.node_ids.tolist() == graph.node_ids.tolist()
    assert (opened.is_directed, opened.cleaning) == (graph.is_directed, graph.cleaning)
    np.testing.assert_equal(opened.incoming[:2], graph.incoming[:2])


def test_version_3_opens():
    graph = Graph.open(STORED.with_stem("version-3"))
    assert graph.node_ids.tolist() == ["user:ann", "user:é", "item:7"]
    assert graph.relations == (("user", "buys", "item"), ("user", "knows", "user"))
    assert graph.to_scipy(graph.relations[0]).toarray().tolist() == [[3], [0.5]]
    assert graph.degrees.tolist() == [7, 4.5, 3.5]
    stars, day, way = graph.types.table.columns
    np.testing.assert_equal(stars.values, [-3, 5, np.nan, 1])
    assert (day.latest, way.categories) == (3, ("card", "cash"))


def test_version_2_opens():
    graph = Graph.open(STORED.with_stem("version-2"))
    assert graph.is_directed
    assert graph.node_ids.tolist() == ["a", "007", "é", "lone"]
    assert graph.to_scipy().toarray()[:3, :3].tolist() == [[0, 0.5, 0], [4, 0, 2], [0, 0, 3]]
    assert graph.degrees.tolist() == [4, 0.5, 5, 0]


def test_version_1_opens():
    graph = Graph.open(STORED)
    assert graph.node_ids.tolist() == ["a", "007", "é", "lone"]
    assert graph.degrees.tolist() == [0.5, 2.5, 5, 0]


@pytest.mark.parametrize("name", ["version-1", "version-2", "version-3"])
def test_every_flipped_byte_and_every_cut_is_noticed(tmp_path, name):
    whole, path = STORED.with_stem(name).read_bytes(), tmp_path / "g.graph"
    for place in range(len(whole)):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in flipped, whole[:place]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|not written by|upgrade"):
                Graph.open(path)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Saves and opens a graph, with the plan that only a large one gets."""
    monkeypatch.setattr(file, "LEAST_NODES_WITH_PLAN", 0)

    def run(graph):
        graph.save(tmp_path / "g.graph")
        return Graph.open(tmp_path / "g.graph")

    return run


def scattered(directed, weighted):
    rng = np.random.default_rng(0)
    weights = rng.random(40_000) if weighted else None
    ends = rng.integers(0, 12_000, (2, 40_000))
    return Graph.from_edges(*ends, weights, 12_000, directed=directed, merge="max")


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_stored_plan_is_not_built_again(saved, monkeypatch, directed, weighted, dtype):
    graph = scattered(directed, weighted)
    x = np.random.default_rng(0).normal(size=(12_000, 40)).astype(dtype)
    bank = [filters.low_pass(2), filters.high_pass(1)]
    expected = [propagate(each, x, bank, "sym") for each in (graph, graph.reverse())]
    opened = saved(graph)
    monkeypatch.delattr(_native, "community_order")
    for memory in None, "1MB":
        results = [propagate(g, x, bank, "sym", memory=memory) for g in (opened, opened.reverse())]
        np.testing.assert_array_equal(results, expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_plan_that_is_not_stored_goes_to_scratch_files(tmp_path, weighted):
    graph, x = scattered(False, weighted), np.random.default_rng(0).normal(size=(12_000, 9))
    graph.save(tmp_path / "g.graph")
    # This bound has room for two panels of two columns, and for no vector of the nodes beside them.
    result = propagate(Graph.open(tmp_path / "g.graph"), x, filters.low_pass(2), memory=390_000)
    np.testing.assert_array_equal(result, propagate(graph, x, filters.low_pass(2)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("in indptr", 2**40),
        ("in indptr", -1),
        ("in indices", 12_000),
        ("out indices", -1),
        ("out indices", 11_999),
        ("in weights", np.nan),
        ("out weights", 0.25),
        ("in degrees", -1),
        ("in plan order", 12_000),
        ("in plan order", 0),
        ("in plan positions", -1),
        ("in plan indptr", 2**40),
        ("in plan indices", 2**31 - 1),
        ("in plan shares", np.inf),
    ],
)
def test_bad_values_are_refused_even_under_a_right_checksum(saved, monkeypatch, name, value):
    add = ContainerWriter.add

    def spoiling(self, array_name, dtype, blocks):
        whole = np.concatenate([*blocks])
        whole[5] = value if array_name == name else whole[5]
        add(self, array_name, dtype, [whole])

    monkeypatch.setattr(ContainerWriter, "add", spoiling)
    with pytest.raises(ValueError, match="is damaged"):
        propagate(saved(scattered(True, True)), np.ones((12_000, 32), "f4"), filters.low_pass(2))


def test_a_flipped_bit_in_the_plan_is_refused_before_it_is_used(saved, tmp_path):
    saved(scattered(False, False))
    content = bytearray((tmp_path / "g.graph").read_bytes())
    content[-5000] ^= 1
    (tmp_path / "bad.graph").write_bytes(content)
    graph = Graph.open(tmp_path / "bad.graph")
    with pytest.raises(ValueError, match=r"bad\.graph is damaged.*plan indices"):
        propagate(graph, np.ones((12_000, 32), np.float32), filters.low_pass(2))


def test_opening_copies_neither_edges_nor_ids(saved, tmp_path):
    ids = np.random.default_rng(0).permutation(12_000) * 2**40
    saved(Graph.from_scipy(scattered(True, True).to_scipy(), directed=True, node_ids=ids))
    graph = Graph.open(tmp_path / "g.graph")
    arrays = *graph.adjacency, graph.indices, graph.degrees, graph.out_degrees, graph.node_ids
    assert all(map(is_mapped, arrays))
    assert graph.index_of(ids[[7, 3]]).tolist() == [7, 3]
