import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfnn_fast import Graph
from gfnn_fast.datasets import load_dataset
from gfnn_fast.diagnostics import label_frequency, label_smoothness, rayleigh_quotients
from gfnn_fast.diagnostics import labels as module
from tests.diagnostics.planted import block_model
from tests.graphs import cycle, path
from tests.oracles import dense_laplacian, random_graph


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cora", 0.229),
        ("heterophilous/texas.npz", 1.294),
        ("heterophilous/wisconsin.npz", 1.173),
        ("heterophilous/actor.npz", 0.997),
        ("heterophilous/minesweeper.npz", 0.991),
        ("heterophilous/tolokers.npz", 0.907),
    ],
)
def test_known_values(data_dir, name, expected):
    data = load_dataset(data_dir / name)
    assert label_frequency(data.graph, data.labels) == pytest.approx(expected, abs=5e-4)


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 1000), st.booleans(), st.booleans(), st.sampled_from([0.0, 1.0, 2.5]))
def test_quotients_match_their_definitions(seed, weighted, multi_label, gamma):
    graph, rng = random_graph(60, 90, seed, weighted), np.random.default_rng(seed)
    labels = rng.integers(2, size=(60, 4)) if multi_label else rng.permutation(60) % 4
    members = labels if multi_label else np.eye(4)[labels]
    laplacian, degrees = dense_laplacian(graph, "none"), graph.degrees
    cuts = (members * (laplacian @ members)).sum(0)
    centred = members - degrees @ members / degrees.sum()
    assert label_frequency(graph, labels) == pytest.approx(
        cuts.sum() / (degrees @ centred**2).sum()
    )
    volumes = np.where(degrees + gamma > 0, degrees + gamma, 1) @ members
    expected = dict(enumerate(cuts / volumes))
    assert rayleigh_quotients(graph, labels, gamma=gamma) == pytest.approx(expected)


def test_the_extremes():
    assert label_frequency(cycle(8), np.arange(8) % 2) == 2
    assert label_frequency(Graph.from_edges([0, 2], [1, 3]), [7, 7, 10**12, 10**12]) == 0


def test_partial_labels_estimate_the_whole_and_hide_the_rest():
    graph, labels = block_model(0.7, nodes=6000)
    mask = np.random.default_rng(0).random(6000) < 0.3
    found = label_frequency(graph, labels, mask)
    assert found == pytest.approx(label_frequency(graph, labels), abs=0.04)
    assert found == label_frequency(graph, np.where(mask, labels, -1))
    assert found == label_frequency(graph, np.where(mask, labels, np.nan), np.flatnonzero(mask))
    whole = rayleigh_quotients(graph, labels)
    assert rayleigh_quotients(graph, labels, mask) == pytest.approx(whole, abs=0.04)


def test_a_class_without_a_visible_edge_has_no_quotient():
    assert np.isnan(rayleigh_quotients(path(4), [0, 0, -1, 1])[1])


@pytest.mark.parametrize("most_work", [0, 10**9], ids=["normal limit", "shuffles"])
@pytest.mark.parametrize("multi_label", [False, True])
def test_the_shuffled_value_matches_real_shuffles(monkeypatch, most_work, multi_label):
    monkeypatch.setattr(module, "MOST_SHUFFLED_WORK", most_work)
    graph, rng = random_graph(400, 3000, seed=0, weighted=True), np.random.default_rng(1)
    labels = rng.random((400, 3)) < 0.3 if multi_label else rng.choice(3, 400, p=[0.6, 0.3, 0.1])
    draws = [label_frequency(graph, rng.permutation(labels)) for _ in range(300)]
    found = label_smoothness(graph, labels)
    assert (found.frequency, found.edges) == (label_frequency(graph, labels), graph.num_edges)
    assert found.shuffled == pytest.approx(np.mean(draws), abs=0.3 * np.std(draws))
    assert found.shuffled_std == pytest.approx(np.std(draws), rel=0.2)


@pytest.mark.parametrize(
    ("labels", "known", "error", "words"),
    [
        ([0, 0, 0, 0], None, ValueError, "fewer than two classes"),
        ([0, -1, 1, -1], None, ValueError, "label more nodes"),
        ([-1, -1, -1, -1], None, ValueError, "label more nodes"),
        ([0, 1], None, ValueError, "4 nodes"),
        ([0, 1, -2, 1], None, ValueError, "node 2"),
        ([[0, 1], [1, -1], [0, 0], [1, 1]], None, ValueError, "node 1"),
        (list("abab"), None, TypeError, "class numbers"),
        ([0, 1, 0, 1], [0, -1], ValueError, "known"),
        ([0, 1, 0, 1], [True], ValueError, "known"),
    ],
)
def test_bad_labels_are_named(labels, known, error, words):
    with pytest.raises(error, match=words):
        label_frequency(path(4), labels, known)
