"""Nothing that a model may not see reaches it, before saving or after loading."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from gfnn_fast.learning import MODELS
from tests.learning import cases
from tests.learning.cases import brief, with_every_candidate

KINDS = [cases.blocks, cases.words, cases.multi_label, cases.values]


def reloaded(model, path):
    model.save(path)
    return type(model).load(path)


def rows(model, data, nodes=None, known=None):
    return model.raw_prediction(data, nodes, known).rows


def relabelled(data, nodes):
    labels = data.labels.copy()
    labels[nodes] = (
        1 - labels[nodes] if data.multi_label else (labels[nodes] + 1) % (data.num_classes or 3)
    )
    return replace(data, labels=labels)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("make", KINDS)
def test_test_labels_change_no_prediction(make, model, tmp_path):
    data = make()
    changed = relabelled(data, data.splits[0].test)
    expected = rows(cases.estimator(data, model, epochs=4).fit(data), data)
    fitted = cases.estimator(data, model, epochs=4).fit(changed)
    assert np.array_equal(rows(fitted, changed), expected)
    assert np.array_equal(rows(reloaded(fitted, tmp_path / "m"), changed), expected)


def with_split(data, train, val):
    order = np.random.default_rng(0).permutation(data.graph.num_nodes)
    return replace(data, splits=[gf.Split(*np.split(order, [train, train + val]))])


def rare():
    data = cases.blocks(1200)
    return gf.Dataset(data.graph, data.features, data.features[:, 0] > 1.8, data.splits)


def wide():
    data = cases.words()
    return replace(data, features=sp.hstack([data.features, sp.csr_array((240, 1 << 18))]))


PATHS = {
    "classes": lambda: cases.blocks(1200, signal=0),
    "many labels": cases.multi_label,
    "values": lambda: cases.values(1200),
    "mines": cases.mines,
    "no features": lambda: replace(cases.blocks(1200), features=np.empty((1200, 0))),
    "few labels": lambda: with_split(cases.blocks(1200), 90, 30),
    "rare": rare,
    "wide": wide,
    "words": lambda: cases.words(600),
    "directed": lambda: cases.one_way(cases.blocks(1200, signal=0)),
    "directed values": lambda: cases.one_way(cases.values(1200)),
    "directed words": lambda: cases.one_way(cases.words(600)),
    "typed": cases.authors,
    "typed without features": lambda: cases.authors(features=False),
    "edge columns": cases.ratings,
}


@pytest.fixture(scope="module", params=PATHS)
def everything(request):
    data = PATHS[request.param]()
    return data, with_every_candidate(data)


def check_blind_to_test_labels(data, model):
    other = with_every_candidate(relabelled(data, data.splits[0].test))
    assert other.report == model.report
    for ours, theirs in zip(other.fitted.model.blends, model.fitted.model.blends, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))
    assert np.array_equal(rows(other, data), rows(model, data))


def test_no_candidate_blend_or_threshold_is_fitted_to_test_labels(everything):
    check_blind_to_test_labels(*everything)


@pytest.mark.parametrize("path", ["values", "no features"])
@pytest.mark.parametrize("inductive", [False, True])
def test_nor_are_they_when_validation_nodes_are_held_out(path, inductive):
    data = replace(with_split(PATHS[path](), 700, 0), inductive=inductive)
    check_blind_to_test_labels(data, with_every_candidate(data))


def test_only_the_training_labels_are_an_input(everything):
    data, model = everything
    split, expected = data.splits[0], rows(model, data)
    assert np.array_equal(rows(model, relabelled(data, np.append(split.val, split.test))), expected)
    assert not np.allclose(rows(model, relabelled(data, split.train)), expected)


def test_no_node_sees_its_own_label(everything):
    data, model = everything
    known = data.labelled
    expected = rows(model, data, known=known)
    for node in np.flatnonzero(known)[[3, 17]]:
        changed = rows(model, relabelled(data, [node]), known=known)
        assert np.array_equal(changed[node], expected[node])
        assert not np.array_equal(changed, expected)


def test_scoring_shows_the_model_no_label_of_the_scored_nodes(everything):
    data, model = everything
    train, val = data.splits[0].train, data.splits[0].val
    scored, others = train[:60], train[60:]
    without = replace(data, splits=[gf.Split(others, val, scored)])
    assert model.score(data, scored) == model.score(without, scored)


@pytest.mark.parametrize("model", MODELS)
def test_without_use_labels_prediction_reads_none(model):
    data = cases.blocks(signal=0)
    fitted = brief(model, 8, use_labels=False).fit(data)
    for other in (relabelled(data, slice(None)), cases.unlabelled(data)):
        assert np.array_equal(fitted.predict_proba(other), fitted.predict_proba(data))


def test_a_split_of_ones_own_keeps_its_test_labels_out():
    data = cases.blocks(signal=0)
    own = gf.Split(data.splits[0].test, data.splits[0].val, data.splits[0].train)
    fitted = brief("auto", 20).fit(data, own)
    assert fitted.labels_found(data) == len(own.train)
    assert np.array_equal(rows(fitted, relabelled(data, own.test)), rows(fitted, data))


@pytest.mark.parametrize("model", MODELS)
def test_inductive_training_sees_nothing_of_the_test_nodes(model, tmp_path):
    """The test nodes hang on the training nodes, and the validation nodes are a graph apart."""
    trained = []
    for seed in (1, 2):
        rng = np.random.default_rng(seed)
        data = cases.side_by_side(cases.blocks(), cases.blocks(60, seed=9))
        train, test, val = np.split(np.arange(300), [160, 240])
        sources, targets = data.graph.to_scipy().nonzero()
        kept = ~np.isin(sources, test) & ~np.isin(targets, test)
        sources = np.concatenate([sources[kept], rng.choice(test, 300)])
        targets = np.concatenate([targets[kept], rng.integers(0, 240, 300)])
        features = data.features.copy()
        features[test] = 100 * rng.standard_normal((80, 6))
        graph = gf.Graph.from_edges(sources, targets, num_nodes=300)
        data = gf.Dataset(graph, features, data.labels, [gf.Split(train, val, test)], (), True)
        trained.append(brief(model).fit(data))
        trained.append(reloaded(trained[-1], tmp_path / "m"))
    probe = cases.blocks(seed=5)
    first, *others = (one.predict_proba(probe) for one in trained)
    assert all(np.array_equal(first, other) for other in others)


def test_transductive_training_does_see_the_test_nodes_features():
    data = cases.blocks()
    features = data.features.copy()
    features[data.splits[0].test] += 1
    first, second = (brief("sgc").fit(one) for one in (data, replace(data, features=features)))
    assert not np.array_equal(first.predict_proba(data), second.predict_proba(data))
