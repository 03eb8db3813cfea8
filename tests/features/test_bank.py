import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, dijkstra

from gfnn_fast import Graph, filters
from gfnn_fast.features import labels
from gfnn_fast.features.bank import cut_out, fill_bank, neighbourhood
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.labels import Labels, exposure
from gfnn_fast.features.source import Channel, Hop
from gfnn_fast.features.structure import Degrees, Roles
from gfnn_fast.features.workspace import Workspace
from gfnn_fast.graph.parts import patch
from tests.learning import cases
from tests.oracles import exact_filter, random_graph

SEEDS = st.integers(0, 2**32 - 1)
NORMS, GAMMAS = st.sampled_from(["rw", "sym"]), st.sampled_from([0.0, 1.0])


@given(SEEDS, NORMS, GAMMAS, st.sampled_from([2, 60]), st.sampled_from([1, 128]))
@settings(max_examples=25)
def test_channels_match_the_oracle_and_no_node_sees_its_own_fold(seed, norm, gamma, classes, step):
    rng, graph = np.random.default_rng(seed), random_graph(30, 60, seed, weighted=True)
    x, rows = rng.uniform(-3, 3, (30, 3)), rng.integers(0, 30, 20)
    signal = np.eye(classes, dtype=np.float32)[rng.integers(0, classes, 15)]
    known = KnownLabels(np.sort(rng.permutation(30)[:15]), sp.csr_array(signal), np.arange(15) % 4)
    hop, source = Hop(filters.ppr(0.2), norm, gamma), Labels.fit(signal.mean(axis=0), share=0.5)
    channels = [Channel(one, hop) for one in (cases.as_given(3), Degrees(), source)]
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(labels, "_COLUMNS_AT_ONCE", step)
        bank = fill_bank(scene := cases.scene(graph, x, known), channels, rows)

    matrix, fold = exact_filter(graph, np.eye(30), hop.filter, norm, gamma), np.full(30, -1)
    fold[known.positions] = known.folds
    visible = (matrix * (fold[:, None] != fold))[:, known.positions]
    counts = visible.sum(axis=1, keepdims=True)
    expected = (
        matrix @ x,
        matrix @ np.log1p(graph.degrees)[:, None],
        visible @ (signal - signal.mean(axis=0)) @ source.sketch / (counts + 0.15),
    )
    for channel, values in zip(channels, expected, strict=True):
        np.testing.assert_allclose(bank[channel], values[rows], atol=2e-5)
    np.testing.assert_allclose(exposure(scene, hop, rows), counts[rows, 0], atol=2e-5)
    np.testing.assert_allclose(source.sketch.T @ source.sketch, np.eye(min(classes, 48)), atol=1e-5)


def test_roles_match_a_dense_computation():
    graph, diffusion = random_graph(30, 90, 0), filters.ppr(0.2)
    adjacency, channel = graph.to_scipy().toarray(), Channel(Roles(), Hop(diffusion, "sym"))
    held = adjacency @ (1 / graph.degrees)
    gathered = exact_filter(graph, np.ones(30), diffusion, "sym", 1.0)
    expected = np.log([1 + held / graph.degrees, held + 1e-3, gathered + 1e-3]).T
    found = fill_bank(cases.scene(graph), [channel], np.arange(30))[channel]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@given(SEEDS, st.integers(0, 6))
@settings(max_examples=40)
def test_a_neighbourhood_is_the_ball_until_that_holds_half_of_the_edges(seed, hops):
    graph, nodes = random_graph(80, 110, seed), np.array([5, 2, 5])
    distances = dijkstra(graph.to_scipy(), indices=nodes, min_only=True)
    large = graph.degrees[distances < hops].sum() > graph.num_edges
    expected = np.arange(80) if large else np.flatnonzero(distances <= hops)
    assert np.array_equal(neighbourhood(graph, nodes, hops), expected)


@given(SEEDS, st.integers(0, 3), NORMS, GAMMAS)
@settings(max_examples=30)
def test_a_cut_out_filters_its_centre_as_the_whole_graph_does(seed, hops, norm, gamma):
    graph, response = random_graph(80, 110, seed, weighted=True), filters.high_pass(hops)
    x, near = np.random.default_rng(seed).standard_normal(80), neighbourhood(graph, [0], hops)
    part = exact_filter(cut_out(graph, near), x[near], response, norm, gamma)
    assert part[0] == pytest.approx(exact_filter(graph, x, response, norm, gamma)[0], abs=1e-9)


def test_a_patch_hangs_together_and_moves_on_when_it_can_grow_no_more():
    ring = Graph.from_edges(np.arange(1000), (np.arange(1000) + 1) % 1000)
    nodes = patch(ring.adjacency, np.array([7, 500]), 100)
    assert len(nodes) == 100
    assert connected_components(ring.subgraph(nodes).to_scipy())[0] == 1
    pairs = Graph.from_edges(np.arange(0, 100, 2), np.arange(1, 100, 2))
    assert patch(pairs.adjacency, np.array([4, 9, 20]), 50).tolist() == [4, 5, 8, 9, 20, 21]


def test_a_workspace_maps_what_passes_its_memory_and_refuses_what_passes_the_disk(monkeypatch):
    workspace = Workspace(memory=4 * 4000)  # Arrays get a quarter.
    held = workspace.empty(100, 10)
    assert not isinstance(held, np.memmap)
    assert isinstance(workspace.empty(1, 1), np.memmap)
    del held
    assert not isinstance(workspace.empty(100, 10), np.memmap)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(ValueError, match="TMPDIR"):
        workspace.empty(100, 11)


def test_a_workspace_shares_its_threads_out_and_keeps_the_order():
    workspace, both = Workspace(threads=4), threading.Barrier(2, timeout=30)
    assert list(workspace.map(lambda _: (both.wait(), workspace.threads)[1], "ab")) == [2, 2]
    assert list(workspace.map(lambda n: n * n, range(100))) == [n * n for n in range(100)]
    with pytest.raises(ZeroDivisionError):
        workspace.each(lambda n: 1 / (n - 50), range(100))
    tight = Workspace(memory=10**6, threads=4)
    assert set(tight.map(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}


def test_the_sources_and_the_solved_learners_load_no_torch():
    names = [f"features.{one}" for one in ("bank", "columns", "labels", "structure")]
    names += [f"learning.learners.{one}" for one in ("linear", "kernel", "sparse", "trees")]
    code = "".join(f"import gfnn_fast.{name}\n" for name in names)
    code += "import sys; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
