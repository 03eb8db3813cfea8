"""Eigenpairs beside SciPy's `eigsh` at the same residual bound, and the cost of larger jobs."""

import numpy as np
import pytest
from scipy.sparse.linalg import eigsh

import gfnn_fast as gf
from benchmarks.graphs import load_graph
from benchmarks.memory import footprint
from benchmarks.peers import propagation_matrix

K, TOL = 64, 1e-6


@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("reddit-paper", 3),
        ("matrix-market/delaunay_n13.mtx", 1),
        ("heterophilous/tolokers.npz", 1),
        ("pubmed-partial", 1),
    ],
)
def test_lowest_pairs(race, name, floor):
    whole = load_graph(name)
    graph = whole.subgraph(whole.degrees > 0)
    matrix = propagation_matrix(graph.to_scipy(), np.float64, symmetric=True)

    def check(spectrum, theirs):
        for values, vectors in (1 - spectrum.values, spectrum.vectors), theirs:
            assert np.linalg.norm(matrix @ vectors - vectors * values, axis=0).max() <= TOL
            np.testing.assert_allclose(vectors.T @ vectors, np.eye(K), atol=1e-8)
        # Both hold K true pairs, so where a value of ours is lower, eigsh has skipped a copy.
        assert (spectrum.values <= np.sort(1 - theirs[0]) + TOL).all()

    # ARPACK bounds a residual by tol times its eigenvalue, and these are at most 1.
    start = np.random.default_rng(0).normal(size=graph.num_nodes)
    race(
        f"{K} eigenpairs, {name}",
        lambda: gf.eigenpairs(graph, K, norm="sym", tol=TOL),
        {"eigsh": lambda: eigsh(matrix, K, which="LA", tol=TOL, v0=start)},
        check=check,
        floor=floor,
        rounds=1 if graph.num_nodes > 10**5 else 5,
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("reddit-paper", "256"),
        ("reddit-paper", "64, 'high'"),
        ("npz/cnr-2000.npz", "64"),
        ("snap/email-Enron.txt.gz", "64, skip_null=True"),
    ],
)
def test_time_and_memory(name, arguments, tmp_path, capsys):
    load_graph(name).save(tmp_path / "g.graph")
    used = footprint(
        "import time, gfnn_fast as gf\n"
        f"graph, start = gf.Graph.open({str(tmp_path / 'g.graph')!r}), time.perf_counter()\n"
        f"spectrum = gf.eigenpairs(graph, {arguments})\n"
        "print(time.perf_counter() - start, spectrum.residuals.max())"
    )
    seconds, residual = map(float, used.output.split())
    with capsys.disabled():
        print(f"\neigenpairs({name}, {arguments}): {seconds:.1f} s, {used.resident / 1e9:.2f} GB")
    assert residual <= TOL
