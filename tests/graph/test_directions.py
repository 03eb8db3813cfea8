"""Building, turning and cutting directed graphs, against dense matrices."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from gfnn_fast import Graph
from gfnn_fast._support.scratch import is_mapped
from tests.graphs import directed_matrix

EDGES = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 3)), max_size=30)


def dense(graph):
    return graph.to_scipy().toarray()


@given(edges=EDGES, loops=st.sampled_from(["drop", "keep"]))
def test_any_list_of_edges(edges, loops):
    sources, targets, weights = np.array(edges, int).reshape(-1, 3).T
    graph = Graph.from_edges(
        sources, targets, weights, 7, directed=True, merge="sum", self_loops=loops
    )
    expected = sp.coo_array((weights, (sources, targets)), (7, 7)).toarray()
    is_dropped = (weights > 0) & (sources == targets) & (loops == "drop")
    expected[sources[is_dropped], targets[is_dropped]] = 0
    np.testing.assert_array_equal(dense(graph), expected)
    np.testing.assert_array_equal(dense(graph.reverse()), expected.T)
    np.testing.assert_array_equal(graph.degrees, expected.sum(axis=0))
    np.testing.assert_array_equal(graph.out_degrees, expected.sum(axis=1))
    assert graph.is_directed
    assert graph.num_edges == np.count_nonzero(expected)
    assert graph.one_way_edges == np.count_nonzero((expected > 0) & (expected.T == 0))
    assert graph.cleaning.loops_dropped == is_dropped.sum()
    assert graph.cleaning.repeats_merged == (weights > 0).sum() - is_dropped.sum() - graph.num_edges

    both = expected + expected.T - np.diag(expected.diagonal())
    np.testing.assert_array_equal(dense(graph.undirected(merge="sum")), both)
    np.testing.assert_array_equal(dense(graph.undirected("max")), np.maximum(expected, expected.T))
    np.testing.assert_array_equal(graph.components, connected_components(both)[1])
    np.testing.assert_array_equal(
        dense(graph.subgraph([5, 0, 2])), expected[[5, 0, 2]][:, [5, 0, 2]]
    )
    assert not graph.undirected("max").is_directed
    assert graph.subgraph([1]).is_directed


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array, sp.coo_matrix, lambda m: m.toarray()])
def test_every_form_of_matrix(form):
    matrix = directed_matrix("sources and sinks", 30, 0, weighted=True)
    graph = Graph.from_scipy(form(matrix), directed=True, self_loops="keep")
    for each in graph, pickle.loads(pickle.dumps(graph)), graph.reverse().reverse():
        np.testing.assert_array_equal(dense(each), matrix.toarray())
        np.testing.assert_array_equal(each.indices, matrix.indices)
        assert each.is_directed
    with pytest.raises(ValueError, match="directed=True"):
        Graph.from_scipy(form(matrix))
    with pytest.raises(ValueError, match="only one"):
        Graph.from_scipy(form(matrix), symmetrize=True, directed=True)


def test_opposite_weights_are_two_edges_until_the_directions_go():
    graph = Graph.from_edges([0, 1], [1, 0], [2, 3], directed=True, node_ids=["a", "b"])
    assert repr(graph) == "Graph(2 nodes, 2 edges, directed, weighted)"
    with pytest.raises(ValueError, match=r"\(a, b\) is listed with different weights.*merge"):
        graph.undirected()
    assert graph.undirected("mean").node_ids.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match=r"\(1, 0\) is listed with different weights"):
        Graph.from_edges([1, 1], [0, 0], [2, 3], directed=True)


def test_an_undirected_graph_is_its_own_reverse():
    graph = Graph.from_edges([0], [1])
    assert graph.reverse() is graph.undirected("sum") is graph


@pytest.mark.parametrize("weighted", [False, True])
def test_directions_are_dropped_through_the_disk_under_a_bound(monkeypatch, weighted):
    monkeypatch.setattr("gfnn_fast.graph.on_disk.ALWAYS_FREE", 0)
    matrix = directed_matrix("sources and sinks", 2000, 0, weighted, degree=20)
    graph = Graph.from_scipy(matrix, directed=True, self_loops="keep")
    bounded = graph.undirected("sum", memory="500kB")
    assert is_mapped(bounded.indices)
    np.testing.assert_array_equal(dense(bounded), dense(graph.undirected("sum")))
