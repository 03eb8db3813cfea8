"""Nothing that a model may not see reaches it, before saving or after loading."""

from dataclasses import replace

import numpy as np
import pytest

import gfnn_fast as gf
from gfnn_fast.learning import MODELS, NodeClassifier
from tests.learning import cases
from tests.learning.cases import quick

KINDS = [cases.blocks, cases.words, cases.multi_label]


def reloaded(model, path):
    model.save(path)
    return NodeClassifier.load(path)


def relabelled(data, nodes):
    labels = data.labels.copy()
    labels[nodes] = 1 - labels[nodes] if data.multi_label else (labels[nodes] + 1) % 3
    return replace(data, labels=labels)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("make", KINDS)
def test_test_labels_change_no_prediction(make, model, tmp_path):
    data = make()
    changed = relabelled(data, data.splits[0].test)
    expected = quick(model).fit(data).predict_proba(data)
    fitted = quick(model).fit(changed)
    assert np.array_equal(fitted.predict_proba(changed), expected)
    assert np.array_equal(reloaded(fitted, tmp_path / "m").predict_proba(changed), expected)


@pytest.mark.parametrize("model", MODELS)
def test_prediction_reads_no_label_of_the_data(model, tmp_path):
    data = cases.blocks(signal=0)
    fitted = quick(model, 8).fit(data)
    expected = fitted.predict_proba(data)
    for other in (relabelled(data, slice(None)), cases.unlabelled(data)):
        assert np.array_equal(fitted.predict_proba(other), expected)
        assert np.array_equal(reloaded(fitted, tmp_path / "m").predict_proba(other), expected)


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
        trained.append(quick(model).fit(data))
        trained.append(reloaded(trained[-1], tmp_path / "m"))
    probe = cases.blocks(seed=5)
    first, *others = (one.predict_proba(probe) for one in trained)
    assert all(np.array_equal(first, other) for other in others)


def test_transductive_training_does_see_the_test_nodes_features():
    data = cases.blocks()
    features = data.features.copy()
    features[data.splits[0].test] += 1
    first, second = (quick("sgc").fit(one) for one in (data, replace(data, features=features)))
    assert not np.array_equal(first.predict_proba(data), second.predict_proba(data))
