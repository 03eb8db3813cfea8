"""A typed graph keeps each relation, and its adjacency is all of them together."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import gfnn_fast as gf
from gfnn_fast.graph import file, on_disk
from gfnn_fast.graph.steps import Step, relation_rows

RELATIONS = [("a", "likes", "b"), ("a", "rates", "b"), ("b", "in", "c"), ("a", "knows", "a")]


def matrices(seed, weighted=True):
    rng = np.random.default_rng(seed)
    sizes = dict(zip("abc", rng.integers(1, 7, 3), strict=True))
    found = {}
    for relation in RELATIONS:
        shape = sizes[relation[0]], sizes[relation[2]]
        found[relation] = (rng.random(shape) < 0.4) * (rng.integers(1, 5, shape) if weighted else 1)
    np.fill_diagonal(found[RELATIONS[-1]], 0)
    return found


def merged(graph, relations, directed):
    dense = np.zeros((graph.num_nodes,) * 2)
    for (source, _, target), matrix in relations.items():
        block = np.ix_(graph.nodes_of(source), graph.nodes_of(target))
        dense[block] = np.maximum(dense[block], matrix)
    return dense if directed else np.maximum(dense, dense.T)


def check(graph, relations, directed):
    assert graph.relations == tuple(relations)
    for relation, matrix in relations.items():
        assert np.array_equal(graph.to_scipy(relation).toarray(), matrix)
    assert np.array_equal(graph.to_scipy().toarray(), merged(graph, relations, directed))


@given(st.integers(0, 999), st.booleans(), st.booleans())
def test_every_copy_and_part_of_a_graph_keeps_its_relations(
    tmp_path_factory, seed, weighted, directed
):
    relations = matrices(seed, weighted)
    graph = gf.Graph.from_scipy(relations, directed=directed)
    graph.save(path := tmp_path_factory.mktemp("typed") / "g.graph")
    for copy in (graph, gf.Graph.open(path), pickle.loads(pickle.dumps(graph))):
        check(copy, relations, directed)
        assert copy.node_types == ("a", "b", "c")
        assert copy.node_ids[copy.nodes_of("b")[0]] == "b:0"
    check(graph.undirected("max"), relations, directed=False)
    if not graph.is_symmetric:
        check(graph.reverse(), {r[::-1]: m.T for r, m in relations.items()}, directed)
    kept = np.random.default_rng(seed).permutation(graph.num_nodes)[: graph.num_nodes // 2 + 1]
    part = graph.subgraph(kept)
    ranks = {t: kept[part.nodes_of(t)] - graph.nodes_of(t)[0] for t in graph.node_types}
    check(part, {r: m[np.ix_(ranks[r[0]], ranks[r[2]])] for r, m in relations.items()}, directed)
    assert part.node_ids.tolist() == graph.node_ids[kept].tolist()


def test_filters_and_eigenpairs_see_all_edges():
    relations = matrices(4)
    graph = gf.Graph.from_scipy(relations)
    plain = gf.Graph.from_scipy(merged(graph, relations, directed=False))
    x, smooth = np.arange(graph.num_nodes, dtype=float), gf.filters.low_pass(2)
    assert np.array_equal(gf.propagate(graph, x, smooth), gf.propagate(plain, x, smooth))
    assert np.array_equal(gf.eigenpairs(graph, 3).values, gf.eigenpairs(plain, 3).values)


@pytest.mark.parametrize("directed", [False, True])
def test_a_two_sided_graph_is_one_relation_that_its_adjacency_holds(directed):
    matrix = sp.csr_array([[0, 2.0, 1], [3, 0, 0]])
    ids = ["ann", "bo", "ann", 7, 8]
    graph = gf.Graph.from_scipy(matrix, bipartite=True, directed=directed, node_ids=ids)
    check(graph, {("left", "to", "right"): matrix.toarray()}, directed)
    assert graph.types.table is None
    assert graph.node_ids.tolist() == ["left:ann", "left:bo", "right:ann", "right:7", "right:8"]
    assert graph.subgraph([3, 0]).to_scipy(graph.relations[0]).toarray().tolist() == [[2]]


def test_a_step_both_ways_takes_the_greater_weight_of_the_two_directions():
    knows = matrices(3)[RELATIONS[-1]]
    graph, either = gf.Graph.from_scipy(matrices(3)), np.maximum(knows, knows.T)
    assert not np.array_equal(knows, either)
    found = gf.propagate_along(graph, np.eye(len(knows)), [Step(RELATIONS[-1], is_both_ways=True)])
    np.testing.assert_allclose(found, either / either.sum(axis=1, keepdims=True).clip(1))


def test_a_plain_graph_has_one_type_and_one_relation():
    graph = gf.Graph.from_edges([0], [1])
    assert (graph.node_types, graph.relations) == (("node",), (("node", "to", "node"),))
    assert graph.nodes_of("node").tolist() == [0, 1]


@pytest.mark.parametrize("bipartite", [False, True])
def test_a_large_relation_is_sorted_through_the_disk(monkeypatch, bipartite):
    monkeypatch.setattr(on_disk, "ALWAYS_FREE", 0)
    matrix = sp.random_array((300, 500), density=0.2, rng=0, format="csr")
    graph = gf.Graph.from_scipy(
        matrix if bipartite else {RELATIONS[0]: matrix}, bipartite=bipartite
    )
    by_target, by_source = relation_rows(graph, graph.relations[0], memory=1 << 20)
    for rows, expected in ((by_source, matrix), (by_target, sp.csr_array(matrix.T))):
        assert isinstance(rows.adjacency.indices, np.memmap)
        np.testing.assert_equal(rows.adjacency, (expected.indptr, expected.indices, expected.data))


@pytest.mark.parametrize(
    ("relations", "options", "message"),
    [
        ({}, {}, "at least one relation"),
        ({"likes": np.eye(2)}, {}, "named by the type of its sources"),
        ({("a:b", "r", "c"): np.eye(2)}, {}, "colon"),
        ({RELATIONS[0]: np.eye(2), RELATIONS[2]: np.eye(3)}, {}, "2 nodes of the type 'b'"),
        ({RELATIONS[0]: -np.eye(2)}, {}, "not negative"),
        ({RELATIONS[0]: [[1]]}, {}, "SciPy sparse matrix"),
        ({RELATIONS[0]: np.eye(2)}, {"node_ids": {"z": [1, 2]}}, "type 'z'"),
        ({RELATIONS[0]: np.eye(2)}, {"node_ids": {"a": [1, 1]}}, "more than once"),
        (
            {RELATIONS[0]: sp.coo_array(([1, 2], ([0, 0], [0, 0]))), RELATIONS[1]: np.eye(1)},
            {},
            "different weights",
        ),
    ],
)
def test_bad_relations_are_refused(relations, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gf.Graph.from_scipy(relations, **options)


def test_an_unknown_type_is_refused():
    with pytest.raises(ValueError, match="no node type 'z'; its types are 'a', 'b', 'c'"):
        gf.Graph.from_scipy(matrices(0)).nodes_of("z")


def test_a_file_whose_edges_join_other_types_is_refused(tmp_path):
    graph = gf.Graph.from_scipy({RELATIONS[0]: np.ones((2, 3))})
    table = graph.types.table._replace(sources=graph.types.table.targets)
    file.write(
        tmp_path / "g.graph", graph.contents._replace(types=graph.types._replace(table=table))
    )
    with pytest.raises(ValueError, match=r"damaged.*other types"):
        gf.Graph.open(tmp_path / "g.graph")
