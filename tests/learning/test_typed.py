"""Models tell a graph's relations apart, and read the values on its edges."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from gfnn_fast.features.bank import fill_bank
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.labels import Labels
from gfnn_fast.features.source import Channel, Hop
from gfnn_fast.graph.steps import Step, steps_of
from gfnn_fast.learning import NodeClassifier, NodeRegressor
from gfnn_fast.learning.explaining.explanation import _sample
from tests.learning import cases
from tests.learning.cases import BY, CITES, IN, accuracy, links

COLUMNS = ["rating", "when", "way"]


def quick(data, **options):
    return NodeClassifier("quick", **options).fit(data)


def merged(data):
    return replace(data, graph=gf.Graph.from_scipy(data.graph.to_scipy()))


def with_relations(data, matrices):
    return replace(data, graph=gf.Graph.from_scipy(matrices))


def matrices_of(graph):
    return {relation: graph.to_scipy(relation) for relation in graph.relations}


def channels_of(model):
    return {name for one in model.report["candidates"] for name in one["channels"]}


@pytest.fixture(scope="module")
def trained():
    data = cases.authors()
    return data, quick(data)


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("name", ["quick", "auto"])
def test_a_noisy_relation_does_not_drown_the_others(name, features):
    data = cases.authors(features=features)
    assert accuracy(cases.brief(name).fit(data), data) > 0.97
    assert accuracy(cases.brief(name).fit(merged(data)), merged(data)) < 0.9


def test_features_travel_along_paths_without_any_label():
    data = cases.authors()
    model = quick(data, use_labels=False)
    assert not any(name.startswith("labels") for name in channels_of(model))
    assert accuracy(model, data) > 0.95  # An author's own two papers would give about 45%.


def test_values_are_learned_along_paths():
    data = cases.authors(features=False)
    data = replace(
        data, labels=np.where(data.labelled, 1.5 * data.labels**2, np.nan), class_names=()
    )
    assert cases.held_out_score(NodeRegressor("quick"), data, "r2") > 0.9


def test_the_number_of_paths_is_bounded_and_the_telling_ones_are_among_them():
    data = cases.authors(noise=150)
    model = quick(data)
    assert accuracy(model, data) > 0.97
    assert sum(" along " in name for name in channels_of(model)) <= 36
    assert {*list(model.report["relations"])[:2]} == {"paper:by:author", "paper:in:venue"}


@pytest.mark.parametrize("told_by", ["labels", "shared ends", "features", "presence"])
def test_one_small_relation_is_found_among_many_larger_ones(told_by):
    rng, n = np.random.default_rng(0), 900
    labels, nodes = np.arange(n) % 2, np.arange(n).repeat(4)
    matrices = {
        ("user", f"r{number}", "user"): links(*rng.integers(n, size=(2, 5 * n)), (n, n))
        for number in range(60)
    }
    alike = labels[nodes] + 2 * rng.integers(n // 2, size=nodes.size)
    far, ends = {
        "labels": ("user", (nodes, alike)),
        "shared ends": ("thing", (nodes, alike % 100)),
        "features": ("thing", (np.arange(n), np.arange(n))),
        "presence": ("thing", (np.flatnonzero(labels),) * 2),
    }[told_by]
    graph = gf.Graph.from_scipy(matrices | {("user", "tells", far): links(*ends, (n, n))})
    x, every = np.zeros((graph.num_nodes, 1)), np.full(graph.num_nodes, -1)
    every[:n] = labels
    if told_by == "features":
        x[n:, 0] = labels + 0.1 * rng.standard_normal(n)
    model = quick(data := gf.Dataset(graph, x, every))
    assert accuracy(model, data) > 0.95
    assert next(iter(model.report["relations"])) == f"user:tells:{far}"


def test_the_order_in_which_an_undirected_edge_is_listed_changes_nothing():
    rng, n = np.random.default_rng(0), 900
    labels, nodes = np.arange(n) % 3, np.arange(n).repeat(3)
    ends = np.sort([nodes, labels[nodes] + 3 * rng.integers(n // 3, size=nodes.size)], axis=0)
    noise = links(*rng.integers(n, size=(2, 30 * n)), (n, n))
    graph = gf.Graph.from_scipy({CITES: links(*ends, (n, n)), ("author", "meets", "author"): noise})
    # The training nodes come first, so nearly all their edges leave them, unlike the test nodes'.
    data = gf.Dataset(
        graph, np.empty((n, 0)), labels, [gf.Split(*np.split(np.arange(n), [200, 300]))]
    )
    assert accuracy(quick(data), data) > 0.95


def test_a_direction_that_clearly_matters_is_followed_even_in_an_undirected_graph():
    rng, n = np.random.default_rng(0), 900
    labels, nodes = np.arange(n) % 3, np.arange(n).repeat(4)
    targets = (labels[nodes] + 1) % 3 + 3 * rng.integers(n // 3, size=nodes.size)
    graph = gf.Graph.from_scipy({CITES: links(nodes, targets, (n, n))})
    model = quick(gf.Dataset(graph, np.empty((n, 0)), labels))
    assert "labels along author ~cites author" in channels_of(model)


def test_a_reversed_twin_adds_no_path(trained):
    data, model = trained
    twins = {(t, f"rev_{name}", s): m.T for (s, name, t), m in matrices_of(data.graph).items()}
    twinned = quick(with_relations(data, matrices_of(data.graph) | twins))
    assert len(channels_of(twinned)) == len(channels_of(model))


@pytest.mark.parametrize(
    "path",
    [
        ["author", "paper", "author"],
        ["author", "paper", "venue", "paper", "author"],
        ["author", "cites", "author", "~cites", "author"],
    ],
)
def test_a_path_that_returns_brings_no_node_its_own_label(path):
    data = cases.authors(60)
    graph, nodes = data.graph, data.graph.nodes_of("author")
    steps, signal = steps_of(graph.types, path), np.eye(3, dtype=np.float32)[data.labels[nodes]]
    known = KnownLabels.on(graph, nodes, sp.csr_array(signal))
    channel = Channel(Labels.fit(np.zeros(3, np.float32), 1.0), Hop.of_path(steps))
    found = fill_bank(cases.scene(graph, known=known), [channel], nodes)[channel]
    walk = np.eye(60)
    for step in steps:
        matrix = graph.to_scipy(step.relation).toarray()
        matrix = matrix if step.is_against else matrix.T
        walk = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1) @ walk
    assert walk.diagonal().min() > 0
    walk *= known.folds[:, None] != known.folds
    expected = walk @ signal / (walk.sum(axis=1, keepdims=True) + 0.3)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_saved_model_predicts_a_new_graph_in_any_order(trained, tmp_path):
    trained[1].save(tmp_path / "m")
    model, new = NodeClassifier.load(tmp_path / "m"), cases.authors(300, seed=5)
    expected = model.predict_proba(new, known=new.splits[0].train)
    assert np.array_equal(expected, trained[1].predict_proba(new, known=new.splits[0].train))
    assert accuracy(model, new) > 0.95
    order = np.random.default_rng(0).permutation(new.graph.num_nodes)
    moved = gf.Dataset(new.graph.subgraph(order), new.features[order], new.labels[order])
    known = np.isin(order, new.splits[0].train)
    np.testing.assert_allclose(model.predict_proba(moved, known=known), expected[order], atol=1e-4)


def likes_and_hates():
    """One relation stays within a class and the other leaves it, so merged they say nothing."""
    rng, n = np.random.default_rng(0), 900
    labels, nodes = np.arange(n) % 2, np.arange(n).repeat(10)
    alike = labels[nodes] + 2 * rng.integers(n // 2, size=nodes.size)
    pairs = {"likes": (nodes, alike), "hates": (nodes, alike ^ 1)}
    graph = gf.Graph.from_scipy({("a", k, "a"): links(*v, (n, n)) for k, v in pairs.items()})
    return gf.Dataset(graph, labels[:, None] + rng.standard_normal((n, 1)), labels)


def test_inductive_training_follows_the_paths_among_its_own_nodes():
    data = replace(likes_and_hates(), inductive=True)
    assert accuracy(quick(data, use_labels=False), data) > 0.95


def test_inductive_training_sees_the_types_that_have_no_labels():
    data = replace(cases.authors(), inductive=True)
    assert accuracy(quick(data, use_labels=False), data) > 0.9


def test_the_table_of_predictions_has_the_labelled_type(trained):
    data, model = trained
    assert {*model.predictions(data)["side"].to_pylist()} == {"author"}
    assert len(model.predictions(data)) == 600
    assert len(model.predictions(data, ids=["paper:3"])) == 1


def test_another_graph_with_the_same_row_numbers_is_another_graph(trained):
    other = cases.authors(seed=7)
    other = gf.Dataset(other.graph, other.features, other.labels, draws_split=False)
    same = replace(trained[0], splits=(), draws_split=False)
    assert (trained[1].labels_found(other), trained[1].labels_found(same)) == (600, 200)


def test_a_graph_without_the_relations_is_refused(trained):
    data, model = trained
    with pytest.raises(ValueError, match=r"reads the relations .*paper:by:author"):
        model.predict(merged(data))
    renamed = {(s, name.upper(), t): m for (s, name, t), m in matrices_of(data.graph).items()}
    with pytest.raises(ValueError, match="paper:BY:author"):
        model.predict(with_relations(data, renamed))


def test_a_relation_without_edges_is_no_error(trained):
    data, model = trained
    emptied = with_relations(data, matrices_of(data.graph) | {CITES: sp.csr_array((600, 600))})
    assert accuracy(model, emptied) > 0.9
    emptied = with_relations(data, matrices_of(data.graph) | {IN: sp.csr_array((1200, 12))})
    with pytest.warns(UserWarning, match="'paper:in:venue', which have no edge here"):
        model.predict(emptied)


def test_the_report_and_the_explanation_name_the_relations_that_matter(trained):
    data, model = trained
    author = data.graph.node_ids[data.splits[0].test[0]]
    tables = [model.explain(data, id).relations.to_pydict() for id in (None, author)]
    for found in (
        model.report["relations"],
        *(dict(zip(*[*t.values()][:2], strict=True)) for t in tables),
    ):
        least = min(found[":".join(BY)], found[":".join(IN)])
        assert least > 5 * found.get(":".join(CITES), 0)
    assert "paper:in:venue" in str(model.explain(data))
    assert quick(merged(data)).explain(merged(data)).relations is None


def test_the_data_is_explained_by_nodes_of_the_labelled_type(trained):
    data, model = trained
    scene = cases.scene(data.graph, data.features)
    nodes = _sample(model.fitted.model, scene, np.zeros(data.graph.num_nodes, bool))
    assert data.graph.types.names_among(nodes) == {"author"}


def test_a_two_sided_graph_has_paths_too():
    data = cases.authors(features=False)
    matrix = data.graph.to_scipy(BY).T @ data.graph.to_scipy(IN)
    graph = gf.Graph.from_scipy(matrix, bipartite=True)
    data = gf.Dataset(graph, np.empty((612, 0)), np.append(np.arange(600) % 3, [-1] * 12))
    path = (Step(graph.relations[0]), Step(graph.relations[0], True))
    assert f"labels {Hop.of_path(path)}" in channels_of(model := quick(data))
    assert accuracy(model, data) == 1
    turned = gf.Graph.from_scipy(matrix, bipartite=True, directed=True).reverse().undirected()
    assert turned.relations == (("right", "to", "left"),)
    assert accuracy(model, replace(data, graph=turned)) == 1


@pytest.mark.parametrize("make", [likes_and_hates, cases.ratings])
def test_inspect_sees_help_that_the_merged_graph_hides(make):
    data = make()
    assert gf.diagnostics.diagnose(data).evidence.leads["all together"].size > 0.5
    assert gf.diagnostics.diagnose(merged(data)).evidence.leads["all together"].size < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_inspect_finds_no_help_in_many_relations_of_noise(seed):
    data = cases.authors(noise=40, seed=seed)
    random = np.random.default_rng(seed + 9).integers(3, size=len(data.labels))
    data = replace(data, labels=np.where(data.labelled, random, -1))
    assert not gf.diagnostics.diagnose(data).evidence.helps


@pytest.mark.parametrize("directed", [False, True])
def test_a_saved_model_computes_the_edges_values_again_at_a_later_date(directed, tmp_path):
    data = cases.ratings(directed=directed)
    quick(data).save(tmp_path / "m")
    model = NodeClassifier.load(tmp_path / "m")
    edges, nodes = cases.rating_tables(seed=1)
    expected = model.predict_proba(gf.read_tables(edges, nodes[["id"]], like=model.reading))
    assert np.mean(expected.argmax(axis=1) == nodes.label) > 0.98
    later = edges.assign(when=edges.when + pd.Timedelta(days=3000)).sample(frac=1, random_state=0)
    found = model.predict_proba(gf.read_tables(later, nodes[["id"]], like=model.reading))
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert model.explain(data).columns["column"][0].as_py() == "rating"


@pytest.mark.parametrize("column", ["when", "way"])
def test_dates_and_categories_are_evidence_about_the_first_end_too(column):
    edges, nodes = cases.rating_tables()
    grouped = edges.assign(way=edges.way == "gift").groupby("source")[column]
    figures = (grouped.max() if column == "when" else grouped.mean()).reindex(nodes.id)
    nodes["label"] = (figures > figures.median()).to_numpy().astype(int)
    data = gf.read_tables(edges, nodes, edge_columns=COLUMNS)
    assert accuracy(quick(data), data) > 0.95


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_unit_of_a_column_changes_nothing(scale):
    edges, nodes = cases.rating_tables(300)
    tables = edges, edges.assign(rating=scale * edges.rating)
    first, second = (gf.read_tables(one, nodes, edge_columns=["rating"]) for one in tables)
    assert np.array_equal(quick(first).predict(first), quick(second).predict(second))


def test_a_missing_or_changed_column_is_refused():
    edges, nodes = cases.rating_tables(300)
    model = quick(gf.read_tables(edges, nodes, edge_columns=["rating"]))
    with pytest.raises(ValueError, match=r"'rating', which this graph lacks.*edge_columns="):
        model.predict(gf.read_tables(edges, nodes))
    words = edges.assign(rating=np.where(edges.rating < 0, "bad", "good"))
    with pytest.raises(ValueError, match="held numbers in training, and holds categories"):
        model.predict(gf.read_tables(words, nodes, edge_columns=["rating"]))


def test_the_neighbour_who_gave_the_telling_rating_is_named():
    data, (edges, _) = cases.ratings(directed=True), cases.rating_tables()
    model, test = quick(data), data.splits[0].test
    for node in test[data.labels[test] == 1][:3].tolist():
        (rater,) = edges.query("target == @node and rating == -9").source
        assert model.explain(data, node).neighbours["id"][0].as_py() == rater


def shops(seed=0, relations=2, unit=1.0, **options):
    """All relations join the same users and shops. Only the last one's codes and tips tell."""
    rng, n = np.random.default_rng(seed), 400
    users, labels = np.arange(n).repeat(3), np.arange(n) % 2
    pairs = pd.DataFrame(
        {"user": users, "shop": rng.integers(13, size=3 * n) + np.arange(3 * n) % 3 * 13}
    )
    tables = {}
    for number in range(relations):
        told = labels[users] if number == relations - 1 else rng.integers(2, size=3 * n)
        codes = [f"c{code}" for code in told + 2 * rng.integers(16, size=3 * n)]
        tips = unit * (100 + 10 * told + rng.random(3 * n))
        tables["user", f"r{number:02}", "shop"] = pairs.assign(code=codes, tip=tips)
    nodes = {
        "user": pd.DataFrame({"user": range(n), "age": rng.random(n), "label": labels}),
        "shop": pd.DataFrame({"shop": range(40), "size": rng.random(40)}),
    }
    return gf.read_tables(tables, nodes, **options)


@pytest.mark.parametrize("relations", [2, 30])
def test_the_relation_whose_values_tell_is_found_among_others_with_the_same_pairs(relations):
    data = shops(relations=relations, edge_columns=["code"])
    model = quick(data)
    assert accuracy(model, data) > 0.97
    assert next(iter(model.report["relations"])) == f"user:r{relations - 1:02}:shop"


def test_no_trial_of_an_explanation_changes_the_type_of_a_node():
    data = shops(edge_columns=["tip"])
    found = cases.with_every_candidate(data).explain(data).columns.to_pydict()
    importance = dict(zip(found["column"], found["importance"], strict=True))
    assert importance["side"] == 0
    assert importance["tip"] > 5 * max(importance["user:age"], importance["shop:size"])


@pytest.mark.parametrize("options", [{"edge_columns": ["tip"]}, {"weight_column": "tip"}])
def test_values_in_another_unit_get_a_warning(options):
    model = quick(shops(**options))
    with pytest.warns(UserWarning, match="of 'user:r01:shop', values are about .* their unit"):
        model.predict(shops(unit=100, **options))


def test_an_emptied_or_recoded_column_gets_a_warning():
    edges, nodes = cases.rating_tables(300)
    edges["rating"] = np.where(edges.rating < -5, "bad", "fair")
    model = quick(gf.read_tables(edges, nodes, edge_columns=["rating"]))
    for cells, message in (("", "which is empty here"), ("poor", "hardly a cell has a category")):
        with pytest.warns(UserWarning, match=message):
            model.predict(gf.read_tables(edges.assign(rating=cells), nodes, like=model.reading))


def test_the_name_of_a_relation_with_two_edges_is_not_stored(tmp_path):
    edges, nodes = cases.rating_tables(300)
    edges.loc[:1, "way"] = "secret"
    quick(gf.read_tables(edges, nodes, relation_column="way")).save(tmp_path / "m")
    assert b"cash" in (stored := (tmp_path / "m").read_bytes())
    assert b"secret" not in stored


def test_a_relation_that_lost_its_weights_is_refused():
    edges, nodes = cases.rating_tables(300)
    edges = edges.drop_duplicates(["source", "target"]).assign(weight=lambda x: x.rating + 10)
    tables = {("a", "pays", "a"): edges[::2], ("a", "rates", "a"): edges[1::2]}
    model = quick(gf.read_tables(tables, {"a": nodes}))
    tables["a", "rates", "a"] = edges[1::2].drop(columns="weight")
    with pytest.raises(ValueError, match="column 'weight' of 'a:rates:a'"):
        model.predict(gf.read_tables(tables, {"a": nodes}))
    assert len(model.predict(gf.read_tables(tables, {"a": nodes}, unweighted=True))) == 300
