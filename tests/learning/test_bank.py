import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import dijkstra

from gfnn_fast import filters
from gfnn_fast.learning.inputs.bank import Channel, Signals, cut_out, fill_bank, neighbourhood
from gfnn_fast.learning.inputs.known_labels import KnownLabels
from gfnn_fast.learning.inputs.scaling import InputScaling, fit_channel, is_bag_of_words
from gfnn_fast.learning.inputs.structure import labels_of_twins
from gfnn_fast.learning.inputs.workspace import Workspace
from gfnn_fast.learning.objectives import Classes, Values
from gfnn_fast.learning.settings import Settings
from gfnn_fast.learning.training.blending import blend_weights
from tests.oracles import exact_filter, random_graph

SEEDS = st.integers(0, 2**32 - 1)
TWO = Classes(("a", "b"))


@given(SEEDS, st.sampled_from(["rw", "sym"]), st.sampled_from([0.0, 1.0]))
@settings(max_examples=20, deadline=None)
def test_channels_match_the_oracle_and_no_node_sees_its_own_fold(seed, norm, gamma):
    rng, graph = np.random.default_rng(seed), random_graph(30, 60, seed, weighted=True)
    x, rows = rng.standard_normal((30, 3), np.float32), rng.integers(0, 30, 20)
    signal = np.eye(2)[rng.integers(0, 2, 15)]
    known = KnownLabels(np.sort(rng.permutation(30)[:15]), signal, np.arange(15) % 4)
    response = filters.ppr(0.2)
    channels = [Channel(response, norm, gamma, one) for one in ("features", "degree", "labels")]
    bank = fill_bank(Signals(graph, x, known, TWO, Workspace()), channels, rows)

    matrix = exact_filter(graph, np.eye(30), response, norm, gamma)
    fold = np.full(30, -1)
    fold[known.positions] = known.folds
    visible = matrix * (fold[:, None] != fold)
    expected = (
        matrix @ x,
        matrix @ np.log1p(graph.degrees)[:, None],
        visible[:, known.positions] @ signal,
    )
    for channel, values in zip(channels, expected, strict=True):
        np.testing.assert_allclose(bank[channel], values[rows], atol=2e-5)


@given(SEEDS, st.integers(0, 6))
@settings(max_examples=40, deadline=None)
def test_a_neighbourhood_is_the_ball_until_that_holds_half_of_the_edges(seed, hops):
    graph, nodes = random_graph(80, 110, seed), np.array([5, 2, 5])
    distances = dijkstra(graph.to_scipy(), indices=nodes, min_only=True)
    large = graph.degrees[distances < hops].sum() > graph.num_edges
    expected = np.arange(80) if large else np.flatnonzero(distances <= hops)
    assert np.array_equal(neighbourhood(graph, nodes, hops), expected)


@given(SEEDS, st.integers(0, 3), st.sampled_from(["rw", "sym"]), st.sampled_from([0.0, 1.0]))
@settings(max_examples=30, deadline=None)
def test_a_cut_out_filters_its_centre_as_the_whole_graph_does(seed, hops, norm, gamma):
    graph, response = random_graph(80, 110, seed, weighted=True), filters.high_pass(hops)
    x, near = np.random.default_rng(seed).standard_normal(80), neighbourhood(graph, [0], hops)
    part = exact_filter(cut_out(graph, near), x[near], response, norm, gamma)
    assert part[0] == pytest.approx(exact_filter(graph, x, response, norm, gamma)[0], abs=1e-9)


def test_a_workspace_maps_what_passes_its_memory_and_refuses_what_passes_the_disk(monkeypatch):
    workspace = Workspace(memory=4 * 4000)  # Arrays get a quarter.
    assert not isinstance(workspace.empty(100, 10), np.memmap)
    assert isinstance(workspace.empty(1, 1), np.memmap)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(ValueError, match="TMPDIR"):
        workspace.empty(100, 10)


def test_only_sparse_counts_are_a_bag_of_words():
    rows, one_hot = np.arange(50), np.eye(10)[np.arange(50) % 10]
    assert is_bag_of_words(one_hot, rows)
    assert not is_bag_of_words(-one_hot, rows)
    assert not is_bag_of_words(1 - one_hot, rows)
    assert not is_bag_of_words(np.column_stack([one_hot, 30_000 + rows]), rows)
    assert not is_bag_of_words(np.column_stack([one_hot, (30_000 + rows) * (rows > 7)]), rows)


def test_scaling_by_hand():
    x, rows = np.array([[3.0, 4.0], [0.0, 0.0], [5.0, 4.0]]), np.arange(3)

    def scaled(kind, fitted_on):
        result = InputScaling.fit(kind, x, fitted_on, rows).apply(x, rows, Workspace())
        return sp.csr_array(result).toarray()

    np.testing.assert_allclose(scaled("unit_sum", rows)[:2], [[3 / 7, 4 / 7], [0, 0]], 1e-6)
    np.testing.assert_allclose(scaled("unit_length", rows)[:2], [[0.6, 0.8], [0, 0]], 1e-6)
    np.testing.assert_allclose(scaled("standard", rows[::2]), [[-1, 0], [-4, 0], [1, 0]])


@pytest.mark.parametrize(
    ("apart", "expected"),
    [(0.1, [[0.6, 0.4], [0.4, 0.6]]), (0.01, np.array([[1, -1], [-1, 1]]) / 2**0.5), (1e-7, 0.5)],
    ids=["distinct", "faint", "rounding"],
)
def test_only_faint_rows_of_unit_sum_are_spread_out(apart, expected):
    x = (0.5 + apart * np.array([[1, -1], [-1, 1]])).astype(np.float32)
    fit_channel(x, "features", "unit_sum").apply_in_place(x)
    np.testing.assert_allclose(x, expected, 1e-5)


def test_robust_scaling_is_not_flattened_by_an_outlier():
    x, rows = np.append(np.linspace(-1, 1, 99), 1e12)[:, None], np.arange(100)
    scaled = InputScaling.fit("robust", x, rows, rows).apply(x, rows, Workspace())
    assert scaled[:99].std() > 0.5
    assert scaled[99] < 100


def test_blending_shares_between_members_that_complete_each_other():
    first, second = np.array([[0.99, 0.01], [0.3, 0.7]]), np.array([[0.3, 0.7], [0.99, 0.01]])
    wrong = np.array([[0.1, 0.9], [0.1, 0.9]])
    assert blend_weights([wrong, first, second], np.zeros(2, int), TWO) == [0, 0.5, 0.5]


@pytest.mark.parametrize(("rows", "size"), [(140, 32), (4800, 32), (4801, 64), (10**7, 1024)])
def test_the_default_batch_grows_with_the_training_set(rows, size):
    assert Settings().rows_per_step(rows) == size
    assert Settings(batch_size=5).rows_per_step(rows) == 5


@given(SEEDS)
@settings(max_examples=10, deadline=None)
def test_means_of_labels_match_a_dense_computation(seed):
    rng, graph = np.random.default_rng(seed), random_graph(30, 90, seed, weighted=True)
    known = KnownLabels.on(graph, rng.permutation(30)[:20], rng.standard_normal((20, 1)))
    rows, adjacency = np.arange(30), graph.to_scipy().toarray()
    is_visible = known.folds_of(rows)[:, None] != known.folds

    def mean(weights, floor):
        weights = weights[:, known.positions] * is_visible
        return weights @ known.signal / (weights.sum(1, keepdims=True) + floor)

    channel = Channel(filters.low_pass(2), "rw", 1.0, "votes")
    bank = fill_bank(
        Signals(graph, np.empty((30, 0)), known, Values(("v",)), Workspace()), [channel], rows
    )
    expected = mean(exact_filter(graph, np.eye(30), channel.filter, "rw", 1.0), 1e-7)
    np.testing.assert_allclose(bank[channel], expected, atol=1e-4)
    unit = adjacency / np.linalg.norm(adjacency, axis=1, keepdims=True).clip(1e-9)
    np.testing.assert_allclose(
        labels_of_twins(graph, known, rows), mean((unit @ unit.T) ** 4, 1e-3), atol=1e-9
    )
