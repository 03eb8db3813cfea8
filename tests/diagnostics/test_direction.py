import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from gfnn_fast import Graph, diagnostics
from gfnn_fast.datasets import load_dataset
from gfnn_fast.diagnostics import DirectionScores, Score, diagnose
from gfnn_fast.diagnostics.direction import find_direction
from tests.diagnostics.planted import (
    block_model,
    class_features,
    oriented_at_random,
    planted_direction,
    random_arrows,
)

KNOWN = np.arange(600)
WAYS = ["incoming", "outgoing", "both"]


def direction_of(graph, features, labels, known=KNOWN):
    return diagnose(graph, features, labels, known, threads=1).direction


def above(values, quantile=0.5):
    return (values > np.quantile(values, quantile)).astype(int)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("carrier", ["features", "degrees", "weights"])
def test_the_planted_way_is_found(way, carrier):
    graph, x, values = planted_direction(way, carrier)
    assert direction_of(graph, x, above(values)).kind == way
    if carrier != "features":
        assert direction_of(graph, None, above(values)).kind == way


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("task", ["rare", "multi-label", "regression"])
def test_the_planted_way_is_found_for_every_task(way, task):
    graph, x, values = planted_direction(way, "features", nodes=3000, seed=1)
    labels = {
        "rare": above(values, 0.96),
        "multi-label": np.column_stack([above(values), above(x[:, 1]), above(-values, 0.7)]),
        "regression": values,
    }[task]
    assert direction_of(graph, x, labels, np.arange(2000)).kind == way


def test_neighbours_labels_show_a_cycle_of_classes():
    rng = np.random.default_rng(0)
    sources = rng.integers(900, size=4000)
    targets = 4 * rng.integers(225, size=4000) + (sources + 1) % 4
    graph = Graph.from_edges(sources, targets, num_nodes=900, directed=True)
    found = direction_of(graph, None, np.arange(900) % 4)
    assert found.kind == "both"
    # Without directions, a class has the same neighbours as the one two steps on.
    assert found.scores.undirected.accuracy < 0.6 < 0.95 < found.scores.both.accuracy


def test_neighbours_labels_show_one_way():
    """Each node points at hubs of its own class, and is pointed at by anyone."""
    rng = np.random.default_rng(0)
    followers = np.arange(900).repeat(3)
    hubs = 3 * rng.integers(10, size=followers.size) + followers % 3
    # The other edges leave a few nodes only, so they do not blur the rest's outgoing edges.
    noise = [rng.integers(30, 90, size=9000), rng.integers(900, size=9000)]
    graph = Graph.from_edges(*np.hstack([[followers, hubs], noise]), directed=True)
    assert direction_of(graph, None, np.arange(900) % 3).kind == "outgoing"
    assert direction_of(graph.reverse(), None, np.arange(900) % 3).kind == "incoming"


@pytest.mark.parametrize("homophily", [0.9, 1 / 3, 0])
def test_random_directions_do_not_help(homophily):
    for seed in range(4):
        graph, labels = block_model(homophily, seed=seed)
        x = class_features(labels, 0.25, seed=seed) if seed % 2 else None
        assert direction_of(oriented_at_random(graph, seed), x, labels).kind == "no-help"


def test_more_columns_do_not_pass_for_direction():
    """Any split of the neighbours tells more of their spread than their one mean does."""
    graph = random_arrows(3000, degree=2)
    both_ways = graph.undirected()
    x = np.random.default_rng(1).standard_normal((3000, 2))
    spread = both_ways.to_scipy() @ x[:, 0] ** 2 / np.maximum(both_ways.degrees, 1)
    found = direction_of(graph, x, above(spread), np.arange(3000))
    lead, stderr = found.scores.both.lead(found.scores.undirected)
    assert lead > 3 * stderr
    assert found.kind == "no-help"


@pytest.mark.parametrize(
    ("lead", "stderr", "kind", "words"),
    [
        (0.05, 0.01, "outgoing", "leave a node"),
        (0.02, 0.01, "no-help", "Outgoing edges score best"),
        (0.005, 0.001, "no-help", "No way"),
        (0.05, 0.04, "too-few-labels", "could hide"),
    ],
)
def test_a_lead_is_weighed_against_chance(lead, stderr, kind, words):
    level = Score((), None, np.zeros(100))
    ahead = Score((), None, lead + 10 * stderr * np.tile([1, -1], 50))
    scores = DirectionScores(100, level, level, level, level, outgoing=ahead, both=level)
    found = find_direction(random_arrows(20), scores)
    assert found.kind == kind
    assert words in found.reason


def test_a_loop_does_not_show_a_node_its_own_label():
    matrix = random_arrows().to_scipy() + sp.eye_array(900)
    graph = Graph.from_scipy(matrix, directed=True, self_loops="keep")
    scores = direction_of(graph, None, np.random.default_rng(1).integers(3, size=900)).scores
    assert max(scores.incoming.skill, scores.outgoing.skill, scores.undirected.skill) < 0.03


def test_unknown_labels_are_not_read():
    graph, x, values = planted_direction("incoming", "features")
    labels = above(values)
    first = direction_of(graph, x, labels).scores
    labels[KNOWN.size :] ^= 1
    assert_array_equal(direction_of(graph, x, labels).scores.both.gains, first.both.gains)


def test_the_verdict_does_not_dismiss_a_graph_whose_directions_help():
    graph, x, values = planted_direction("both", "degrees")
    assert diagnose(graph.undirected(), x, above(values), KNOWN).verdict.kind == "no-help"
    assert diagnose(graph, x, above(values), KNOWN).verdict.kind == "directed"


@pytest.mark.parametrize(("weighted", "merge"), [(False, "max"), (True, "sum")])
def test_the_spectrum_is_that_of_the_undirected_view(weighted, merge):
    graph, labels = random_arrows(60, weighted=weighted), np.arange(60) % 2
    directed, undirected = (
        diagnose(each, class_features(labels, 1), labels, np.arange(60))
        for each in (graph, graph.undirected(merge))
    )
    assert undirected.direction is None
    assert directed.labels == undirected.labels
    assert_array_equal(directed.density.moments, undirected.density.moments)
    assert_array_equal(directed.scores.mixed.gains, undirected.scores.mixed.gains)


def test_a_symmetric_graph_has_no_direction_to_follow():
    graph, labels = random_arrows(weighted=True).undirected("sum"), np.arange(900) % 3
    symmetric = Graph.from_scipy(graph.to_scipy(), directed=True)
    found = diagnose(symmetric, None, labels, KNOWN)
    assert (found.direction.kind, found.direction.scores) == ("no-help", None)
    assert_array_equal(found.returns, diagnose(graph, None, labels, KNOWN).returns)
    assert diagnostics.label_frequency(symmetric, labels) == diagnostics.label_frequency(
        graph, labels
    )


def test_without_labels_there_are_only_counts():
    graph = Graph.from_edges([0, 1, 2, 2, 3], [2, 2, 3, 4, 2], num_nodes=6, directed=True)
    found = direction_of(graph, None, np.full(6, -1), np.arange(6))
    assert (found.one_way_edges, found.sources, found.sinks) == (3, 2, 1)
    assert (found.kind, found.scores) == ("too-few-labels", None)


@pytest.mark.parametrize(
    "measure",
    [
        diagnostics.label_frequency,
        diagnostics.label_smoothness,
        diagnostics.rayleigh_quotients,
        diagnostics.label_energy,
        lambda graph, labels: diagnostics.feature_energy(graph, class_features(labels, 1)),
        lambda graph, labels: diagnostics.choose_hops(graph, class_features(labels, 1)),
        lambda graph, labels: diagnostics.spectral_density(graph),
    ],
)
def test_other_measurements_refuse_a_directed_graph(measure):
    with pytest.raises(ValueError, match=r"graph\.undirected\(\)"):
        measure(random_arrows(60), np.arange(60) % 2)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("linqs-cora", "no-help"), ("heterophilous/chameleon_directed.npz", "outgoing")],
)
def test_published_data(data_dir, name, kind):
    data = load_dataset(data_dir / name, directed=True)
    everyone = np.arange(data.graph.num_nodes)
    assert direction_of(data.graph, data.features, data.labels, everyone).kind == kind
