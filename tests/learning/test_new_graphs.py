"""A trained model on a few nodes, and on reordered, grown and unrelated graphs."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from gfnn_fast.learning import MODELS, NodeClassifier
from tests.learning import cases
from tests.learning.cases import accuracy, quick


def ring(n=900):
    """Runs of equal labels on a weighted ring with chords, so that neighbourhoods are small."""
    rng = np.random.default_rng(0)
    nodes, labels = np.arange(n), np.arange(n) // 15 % 3
    sources = np.concatenate([nodes, nodes[::3]])
    targets = np.concatenate([nodes + 1, nodes[::3] + 2]) % n
    graph = gf.Graph.from_edges(sources, targets, rng.uniform(0.5, 2, sources.size))
    return gf.Dataset(graph, rng.standard_normal((n, 4)) + 0.3 * np.eye(4)[labels], labels)


@pytest.fixture(scope="module")
def spreading():
    """Features too weak to match the labels of neighbours, and a model that uses those labels."""
    data = cases.named(cases.blocks(600, signal=0.7))
    model = quick("auto", 40).fit(data)
    assert model.labels_found(data) == model.report["stored_labels"] == 300
    return data, model


@pytest.mark.parametrize("model", MODELS)
def test_a_few_nodes_read_only_their_neighbourhood(model, tmp_path):
    data, nodes = ring(), [40, 3, 41, 40]
    fitted = quick(model, use_labels=False).fit(data)
    mapped = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float64, (900, 4))
    mapped[:], mapped[150:800] = data.features, np.nan
    few = fitted.predict_proba(replace(data, features=mapped), nodes)
    np.testing.assert_allclose(few, fitted.predict_proba(data)[nodes], atol=1e-5)
    assert fitted.predict_proba(data, []).shape == (0, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "auto", "epochs": 10},
        {"model": "gcn", "layers": 3, "filter": "low:2"},
        {"model": "sgc", "filter": "heat:1", "norm": "none"},
    ],
)
def test_a_few_nodes_get_the_rows_of_the_whole_prediction(options):
    data = ring()
    fitted, nodes = quick(**options).fit(data), np.arange(100, 110)
    assert fitted.labels_found(data) == (540 if options["model"] == "auto" else 0)
    whole = fitted.predict_proba(data)
    np.testing.assert_allclose(fitted.predict_proba(data, nodes), whole[nodes], atol=1e-5)


def test_labels_follow_ids_when_the_nodes_are_reordered(spreading):
    data, model = spreading
    order = np.random.default_rng(0).permutation(600)
    moved = gf.Dataset(data.graph.subgraph(order), data.features[order], np.full(600, -1))
    assert model.labels_found(moved) == 300
    expected = model.predict_proba(data)[order]
    np.testing.assert_allclose(model.predict_proba(moved), expected, atol=1e-5)


def test_a_grown_graph_keeps_the_labels_and_its_new_nodes_are_classified(spreading):
    data, model = spreading
    grown = cases.named(cases.side_by_side(data, cases.blocks(300, signal=0.7, seed=1)))
    assert model.labels_found(grown) == 300
    old = np.arange(600)
    np.testing.assert_allclose(
        model.predict_proba(grown, old), model.predict_proba(data), atol=1e-5
    )
    assert accuracy(model, grown, np.arange(600, 900)) > 0.8


def test_a_shrunken_graph_keeps_the_labels_that_remain(spreading):
    data, model = spreading
    part = gf.Dataset(data.graph.subgraph(range(400)), data.features[:400], data.labels[:400])
    assert model.labels_found(part) == np.sum(data.splits[0].train < 400)


@pytest.mark.parametrize("prefix", ["n", "other"])
def test_an_unrelated_graph_gets_no_labels_even_with_the_same_ids(spreading, prefix):
    _, model = spreading
    other = cases.named(cases.blocks(600, signal=0.7, seed=1), prefix)
    assert model.labels_found(other) == 0
    assert accuracy(model, other, np.arange(600)) > 0.8


def test_both_edges_and_features_must_bear_the_ids_out(spreading):
    data, model = spreading
    other = cases.named(cases.blocks(600, seed=1))
    assert model.labels_found(replace(data, graph=other.graph)) == 0
    assert model.labels_found(replace(data, features=other.features)) == 0


def test_number_ids_match_the_same_ids_as_text(tmp_path):
    data = cases.blocks(signal=0)
    quick("auto", 20).fit(data).save(tmp_path / "m")
    model = NodeClassifier.load(tmp_path / "m")
    matrix = sp.block_diag([sp.csr_array((1, 1)), data.graph.to_scipy()])
    graph = gf.Graph.from_scipy(matrix, node_ids=["new", *map(str, range(240))])
    grown = gf.Dataset(graph, np.vstack([np.zeros(6), data.features]), np.full(241, -1))
    assert model.labels_found(grown) == 120
    assert accuracy(model, data) > 0.8  # the features are pure noise


def test_without_use_labels_none_is_stored():
    data = cases.blocks(signal=0)
    assert quick("auto", 20, use_labels=False).fit(data).report["stored_labels"] == 0
