"""Learning on directed graphs, and from the sizes of weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from gfnn_fast import filters
from gfnn_fast.cli import main
from gfnn_fast.features.bank import fill_bank
from gfnn_fast.features.directions import ALONG
from gfnn_fast.features.edge_weights import row_lengths_of
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.labels import spread
from gfnn_fast.features.source import Channel, Hop
from gfnn_fast.features.structure import Degrees
from gfnn_fast.learning import MODELS, NodeClassifier, NodeRegressor
from tests.learning import cases
from tests.learning.cases import accuracy, brief
from tests.oracles import directed_laplacian

ON_THE_GRAPH = [model for model in MODELS if model not in ("mlp", "logreg")]


def arrows(n, edges, seed, weighted=False):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(3, 1, edges) if weighted else None
    ends = rng.integers(0, n, (2, edges))
    return gf.Graph.from_edges(*ends, weights, n, directed=True, merge="max")


def told_by_sources(n=600):
    """A node's class is the sign of a feature of the one node that points at it."""
    rng = np.random.default_rng(0)
    sources, features = rng.permutation(n), rng.standard_normal((n, 2))
    graph = gf.Graph.from_edges(sources, np.arange(n), directed=True)
    return gf.Dataset(graph, features, features[sources, 0] > 0)


def undirected(data):
    return replace(data, graph=data.graph.undirected("sum"))


def reverse(data):
    return replace(data, graph=data.graph.reverse())


def with_weights(data, weights):
    matrix = data.graph.to_scipy()
    matrix.data[:] = weights
    return replace(data, graph=gf.Graph.from_scipy(matrix, directed=data.graph.is_directed))


@pytest.mark.parametrize("along", ALONG)
@pytest.mark.parametrize(("norm", "gamma"), [("rw", 0.0), ("sym", 0.0), ("sym", 1.0)])
def test_channels_match_a_dense_computation(along, norm, gamma):
    rng, graph, rows = np.random.default_rng(0), arrows(30, 110, 0, weighted=True), np.arange(30)
    given = graph.to_scipy().toarray()
    matrix = {
        "in": given,
        "out": given.T,
        "sum": given + given.T,
        "max": np.maximum(given, given.T),
    }[along]
    x = rng.standard_normal((30, 3), np.float32)
    signal = np.eye(2, dtype=np.float32)[rng.integers(0, 2, 15)]
    known = KnownLabels(np.arange(0, 30, 2), sp.csr_array(signal), np.arange(15) % 4)
    scene, two_hops = cases.scene(graph, x, known), Hop(filters.low_pass(2), norm, gamma, along)
    channels = [Channel(one, two_hops) for one in (cases.as_given(3), Degrees())]
    ((sums, _),) = spread(scene, signal, [two_hops], rows)
    found = *fill_bank(scene, channels, rows).values(), sums

    hop = np.eye(30) - directed_laplacian(sp.csr_array(matrix), norm, gamma).toarray()
    is_visible = known.folds_of(rows)[:, None] != known.folds
    expected = (
        hop @ hop @ x,
        hop @ hop @ np.log1p(matrix.sum(axis=0))[:, None],
        ((hop @ hop)[:, known.positions] * is_visible) @ signal,
    )
    for ours, values in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, values, atol=2e-5)
    lengths = row_lengths_of(scene.edges(along), 5)
    np.testing.assert_allclose(lengths, np.linalg.norm(matrix, axis=0) / 5)


def test_auto_learns_from_either_direction_what_the_undirected_graph_blurs():
    data = told_by_sources()
    along, against, blurred = (
        accuracy(brief("auto", 30).fit(one), one) for one in (data, reverse(data), undirected(data))
    )
    assert min(along, against) > 0.93
    assert blurred < 0.85


def test_so_it_does_from_wide_sparse_features():
    data = reverse(told_by_sources())
    signs = sp.csr_array(np.eye(2)[(data.features[:, 0] > 0).astype(int)])
    data = replace(data, features=sp.hstack([signs, sp.csr_array((600, 1 << 16))]))
    model = brief("auto", 30, use_labels=False).fit(data)
    assert accuracy(model, data) > 0.95


@pytest.mark.parametrize("model", ["gfnn-low", "sgc", "gcn"])
def test_a_named_model_gathers_along_incoming_edges(model):
    data, options = told_by_sources(), {"filter": "low:1", "gamma": 0}
    options |= {"layers": 1, "learning_rate": 0.1} if model == "gcn" else {}
    along, against = (
        accuracy(brief(model, 40, **options).fit(one), one) for one in (data, reverse(data))
    )
    assert along > 0.85
    assert against < 0.65


def test_the_residual_network_hops_both_ways():
    data = told_by_sources(1200)
    for one in (data, reverse(data)):
        report = brief("auto", 12).fit(one).report
        scores = {each["name"]: each["val_score"] for each in report["candidates"]}
        assert scores["residual"] > 0.85


@pytest.mark.parametrize("turned", [False, True])
def test_errors_are_corrected_from_whichever_end_shares_them(turned):
    """The nodes that point at one leader share its value, and no feature tells it."""
    rng, nodes = np.random.default_rng(0), np.arange(40, 600)
    graph = gf.Graph.from_edges(nodes, nodes % 40, directed=True)
    values = rng.standard_normal(40)[np.arange(600) % 40]
    data = gf.Dataset(graph.reverse() if turned else graph, rng.standard_normal((600, 2)), values)
    report = NodeRegressor("quick").fit(data).report
    assert (
        next(one for one in report["candidates"] if one["name"] == "corrected")["val_score"] > 0.8
    )


def heaviest_edges(directed, scale=1.0):
    """400 senders each share a weight of 400 among four like hubs. The class says how evenly."""
    nodes, hubs = np.arange(400), np.arange(4)
    uneven = np.where(nodes[:, None] // 2 % 4 == hubs, 310, 30)
    weights = np.where(nodes[:, None] % 2, uneven, 100).ravel() * scale
    graph = gf.Graph.from_edges(
        nodes.repeat(4), np.tile(400 + hubs, 400), weights, directed=directed
    )
    return gf.Dataset(graph, np.empty((404, 0)), np.append(nodes % 2, [-1] * 4))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_auto_sees_the_largest_weight_whatever_its_unit(directed, scale):
    data = heaviest_edges(directed, scale)
    model = brief("auto", 20, use_labels=False).fit(data)
    assert accuracy(model, data) == 1
    assert model.fitted.model.usual_weight == pytest.approx(100 * scale)


def test_a_model_that_reads_sizes_refuses_a_graph_without_weights():
    data = heaviest_edges(True)
    model = brief("auto", 20).fit(data)
    with pytest.raises(ValueError, match=r"(?s)weights of about 100.*unweighted="):
        model.predict(with_weights(data, 1))
    edges = pd.DataFrame(np.column_stack(data.graph.to_scipy().nonzero()), columns=["from", "to"])
    usual = model.raw_prediction(cases.unlabelled(with_weights(data, 100)), None).rows
    nodes = pd.DataFrame({"id": range(404)})
    for given in (edges, pd.concat([edges, edges[:9]])):  # Counts do not stand in for weights.
        asked = gf.read_tables(given, nodes, like=model.reading, unweighted=True, merge="sum")
        assert np.array_equal(model.raw_prediction(asked, None).rows, usual)


def test_counts_of_repeated_edges_may_all_be_1():
    data = heaviest_edges(True)
    edges = pd.DataFrame(np.column_stack(data.graph.to_scipy().nonzero()), columns=["from", "to"])
    nodes = pd.DataFrame({"id": range(404), "label": np.arange(404) % 2})
    repeated = edges.loc[edges.index.repeat(data.graph.weights.astype(int) // 30)]
    model = brief("auto", 20).fit(gf.read_tables(repeated, nodes, directed=True, merge="sum"))
    assert model.fitted.model.usual_weight == 3
    assert len(model.predict(gf.read_tables(edges, nodes, like=model.reading))) == 404


def test_weights_of_1_are_taken_as_they_are_if_they_were_usual():
    data = told_by_sources()
    counted = with_weights(data, 1 + (np.arange(data.graph.num_edges) % 10 == 0))
    assert accuracy(brief("auto", 30).fit(counted), data) > 0.9


@pytest.mark.parametrize("model", MODELS)
def test_a_symmetric_graph_gives_one_model_however_it_is_read(model):
    data = cases.blocks()
    same = replace(data, graph=gf.Graph.from_scipy(data.graph.to_scipy(), directed=True))
    expected = brief(model).fit(data).predict_proba(data)
    fitted = brief(model).fit(same)
    assert all(np.array_equal(fitted.predict_proba(one), expected) for one in (data, same))


@pytest.mark.parametrize("model", MODELS)
def test_a_few_nodes_get_the_rows_of_the_whole_prediction(model):
    data, nodes = replace(cases.blocks(900), graph=arrows(900, 1500, 0, True)), [40, 3, 41, 40]
    fitted = brief(model).fit(data)
    whole = fitted.predict_proba(data)
    np.testing.assert_allclose(fitted.predict_proba(data, nodes), whole[nodes], atol=1e-5)


@pytest.mark.parametrize("make", [lambda: cases.blocks(1200), lambda: cases.values(1200)])
def test_every_candidate_survives_saving_and_another_order_of_the_nodes(make, tmp_path):
    data = cases.one_way(make())
    model = cases.with_every_candidate(data)
    assert {"outgoing neighbours", "residual", "forest", "boosting"} <= set(model.report["chosen"])
    expected = model.raw_prediction(data, None).rows
    model.save(tmp_path / "m")
    loaded = type(model).load(tmp_path / "m")
    assert np.array_equal(loaded.raw_prediction(data, None).rows, expected)
    np.testing.assert_allclose(
        loaded.raw_prediction(data, [7, 2]).rows, expected[[7, 2]], 1e-5, 1e-5
    )

    order = np.random.default_rng(0).permutation(1200)
    split = gf.Split(np.argsort(order)[data.splits[0].train], [], [])
    moved = gf.Dataset(
        data.graph.subgraph(order), data.features[order], data.labels[order], [split]
    )
    np.testing.assert_allclose(loaded.raw_prediction(moved, None).rows, expected[order], 1e-4, 1e-4)


@pytest.mark.parametrize("width", [0, 6])
def test_inductive_training_sees_no_edge_of_a_test_node(width):
    """The validation nodes are a graph apart, and the test nodes hang on the training nodes."""
    data = cases.one_way(cases.side_by_side(cases.blocks(), cases.blocks(60, seed=9)))
    train, test, val = np.split(np.arange(300), [160, 240])
    data = gf.Dataset(
        data.graph, data.features[:, :width], data.labels, [gf.Split(train, val, test)], (), True
    )
    edges = data.graph.to_scipy().tocoo()
    touches_test = np.isin(edges.coords, test).any(axis=0)
    changed = with_weights(data, edges.data * np.where(touches_test, 1000, 1))
    first, second = (brief("auto").fit(one).predict_proba(data) for one in (data, changed))
    assert np.array_equal(first, second)


@pytest.mark.parametrize("model", ON_THE_GRAPH)
def test_the_other_kind_of_graph_is_refused(model, tmp_path):
    data = told_by_sources()
    plain = replace(data, graph=data.graph.undirected())
    doubled = replace(data, graph=gf.Graph.from_scipy(plain.graph.to_scipy(), directed=True))
    brief(model).fit(data).save(tmp_path / "m")
    loaded = NodeClassifier.load(tmp_path / "m")
    for other in (plain, doubled):
        with pytest.raises(ValueError, match="directed="):
            loaded.predict(other)
    pair = gf.Graph.from_edges([0, 1], [1, 0], directed=True)
    assert len(loaded.predict(gf.Dataset(pair, data.features[:2], [0, 1], draws_split=False))) == 2
    with pytest.raises(ValueError, match=r"graph.undirected\(\)"):
        brief(model).fit(plain).predict(data)


@pytest.mark.parametrize("step", ["reverse", "sum", "max"])
def test_a_model_repeats_what_was_done_to_its_graph_after_reading(step, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(0, 60, (600, 2)), columns=["source", "target"])
    edges.to_csv("edges.csv", index=False)
    nodes = pd.DataFrame(rng.standard_normal((60, 2)), columns=["x", "y"])
    nodes.to_csv("nodes.csv", index_label="id")
    read = gf.read_tables("edges.csv", "nodes.csv", label="y", directed=True, merge="sum")
    graph = read.graph.reverse() if step == "reverse" else read.graph.undirected(step)
    data = replace(read, graph=graph)
    model = NodeRegressor("sgc", epochs=5).fit(data)
    model.save("m")
    assert not main(["predict", "m", "--edges", "edges.csv", "--nodes", "nodes.csv", "-o", "o.csv"])
    np.testing.assert_allclose(pd.read_csv("o.csv").prediction, model.predict(data), atol=1e-5)
    with pytest.raises(ValueError, match=r"use graph\.(reverse|undirected)"):
        model.predict(read)


def test_a_model_of_the_features_alone_takes_either():
    data = told_by_sources()
    model = brief("mlp").fit(data)
    assert np.array_equal(model.predict_proba(undirected(data)), model.predict_proba(data))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("edges", ["edges.csv", "directed.graph"])
def test_the_command_reads_with_the_direction_of_training(directed, edges, tmp_path, monkeypatch):
    """The model is trained on a graph that no reader made, so it has no record to go by."""
    monkeypatch.chdir(tmp_path)
    data = told_by_sources()
    data.graph.save("directed.graph")
    pairs = np.column_stack(data.graph.to_scipy().nonzero())
    cases.write_csv("edges.csv", [["source", "target"], *pairs])
    cases.write_csv(
        "nodes.csv", [["id", "a", "b"], *([n, *x] for n, x in enumerate(data.features))]
    )
    graph = data.graph if directed else data.graph.undirected()
    x = data.features.astype(np.float32)  # That is what a table gives, and trees can tell.
    data = gf.Dataset(graph, x, data.labels + 0.5)
    model = NodeRegressor(epochs=10).fit(data)
    model.save("m")
    files = ["--edges", edges, "--nodes", "nodes.csv"]
    assert not main(["predict", "m", *files, "-o", "out.csv", "--threads", "1"])
    expected = model.raw_prediction(replace(data, labels=np.full(600, np.nan)), None).rows[:, 0]
    np.testing.assert_allclose(pd.read_csv("out.csv").prediction, expected, atol=1e-4)
