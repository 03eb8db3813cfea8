import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gfnn_fast import Graph
from gfnn_fast.datasets import load_dataset
from gfnn_fast.walks import node_return_probabilities, probabilities, return_probability
from tests.graphs import star
from tests.oracles import random_graph
from tests.walks.cases import dense_diagonals, mesh

BOTH = [return_probability, node_return_probabilities]


def test_known_values_on_cora(data_dir):
    found = return_probability(load_dataset(data_dir / "cora").graph, [2, 4, 8])
    assert (found.method, found.stopped, found.converged) == ("exact", "exact", True)
    assert_allclose(found.value, [0.228651, 0.130125, 0.076920], atol=5e-7)
    assert not found.stderr.any()


@settings(max_examples=40, deadline=None)
@given(
    st.integers(1, 90),
    st.integers(0, 150),
    st.booleans(),
    st.sampled_from([0.0, 0.3, 1.0, 7.0]),
    st.lists(st.integers(0, 11), min_size=1, max_size=5),
)
def test_any_steps_in_any_order_match_dense_powers(nodes, edges, weighted, gamma, steps):
    graph = random_graph(nodes, edges, seed=nodes + edges, weighted=weighted)
    expected = dense_diagonals(graph, steps, gamma)
    found = node_return_probabilities(graph, steps, gamma=gamma)
    assert found.steps.tolist() == steps
    assert_allclose(found.value, expected, atol=1e-12)
    assert_allclose(
        return_probability(graph, steps, gamma=gamma).value, expected.mean(0), atol=1e-12
    )


@pytest.mark.parametrize("method", ["exact", "walks"])
@pytest.mark.parametrize("weight", [2.0, 2e-100, 2e100])
def test_one_edge_alternates_at_any_scale(method, weight):
    graph = Graph.from_edges([0], [1], [weight])
    found = return_probability(graph, [1, 2, 3], gamma=0, method=method)
    assert_allclose(found.value, [0, 1, 0], atol=1e-12)
    each = node_return_probabilities(graph, [1, 2, 3, 4], gamma=0, method=method)
    assert_allclose(each.value, [[0, 1, 0, 1]] * 2, atol=1e-12)


@pytest.mark.parametrize("method", ["exact", "walks"])
@pytest.mark.parametrize("gamma", [0, 1])
def test_isolated_nodes_keep_their_walker(method, gamma):
    edgeless = Graph.from_edges([], [], num_nodes=3)
    assert (return_probability(edgeless, range(5), gamma=gamma, method=method).value == 1).all()
    for graph in (edgeless, Graph.from_edges([0], [1], num_nodes=3)):
        found = node_return_probabilities(graph, range(5), gamma=gamma, method=method)
        assert_allclose(found.value[2], 1)


def test_kept_loops_count():
    graph = Graph.from_edges([0, 0, 1], [0, 1, 2], [3.0, 1.0, 2.0], self_loops="keep")
    expected = dense_diagonals(graph, range(7), 0.5)
    assert_allclose(node_return_probabilities(graph, range(7), gamma=0.5).value, expected)
    sampled = node_return_probabilities(graph, range(7), gamma=0.5, method="walks", walks=20_000)
    assert_allclose(sampled.value[:, :3], expected[:, :3])
    assert_allclose(sampled.value, expected, atol=0.01)


@pytest.mark.parametrize("columns", [1, 31, 32, 33, 300])
def test_the_memory_limit_changes_nothing(columns):
    graph = mesh(17)
    found = node_return_probabilities(graph, range(1, 7), memory=columns * 16 * graph.num_nodes)
    assert_allclose(found.value, dense_diagonals(graph, range(1, 7), 1), atol=1e-12)


def test_float32_blocks_are_close():
    graph = random_graph(300, 2000, seed=0, weighted=True)
    found = node_return_probabilities(graph, range(1, 9), gamma=0, dtype=np.float32)
    assert_allclose(found.value, dense_diagonals(graph, range(1, 9), 0), rtol=1e-5, atol=1e-9)


def test_a_costly_job_walks_unless_exact_is_forced(monkeypatch):
    graph = mesh(12)
    for name in ("CHEAP_COST", "AFFORDABLE_COST", "ADDITIONS_PER_MOVE"):
        monkeypatch.setattr(probabilities, name, 0)
    for function in BOTH:
        assert function(graph, [2, 6]).method == "walks"
        assert function(graph, [2, 6], method="exact").method == "exact"
    short = return_probability(graph, [0, 1, 2])
    assert short.method == "exact"
    assert_allclose(short.value, dense_diagonals(graph, [0, 1, 2], 1).mean(0))


@pytest.mark.parametrize("function", BOTH)
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"steps": []}, ValueError, "empty"),
        ({"steps": [-1]}, ValueError, "step"),
        ({"steps": range(10**12)}, ValueError, "10,000"),
        ({"steps": [1.5]}, TypeError, "whole"),
        ({"gamma": -1}, ValueError, "gamma"),
        ({"method": "fast"}, ValueError, "method"),
        ({"seed": -1}, ValueError, "seed"),
        ({"threads": 0}, ValueError, "threads"),
        ({"graph": np.eye(2)}, TypeError, "Graph"),
    ],
)
def test_bad_arguments_are_named(function, options, error, words):
    with pytest.raises(error, match=words):
        function(**{"graph": star(3), "steps": [2], **options})


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (return_probability, {"rtol": 0}),
        (return_probability, {"budget": float("inf")}),
        (return_probability, {"budget": 5, "method": "walks"}),
        (node_return_probabilities, {"walks": 1}),
        (node_return_probabilities, {"memory": 8}),
        (node_return_probabilities, {"dtype": np.float16}),
    ],
)
def test_bad_allowances_are_named(function, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        function(star(3), [4], **options)
