"""Eigenpairs beside other solvers at the same residual bound, and the cost of larger jobs."""

import functools

import numpy as np
import pyamg
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg, splu
from threadpoolctl import threadpool_limits

import gfnn_fast as gf
from benchmarks.graphs import load_graph, nearest_neighbours
from benchmarks.memory import footprint
from benchmarks.peers import propagation_matrix
from benchmarks.released import RELEASE, released

K, TOL = 64, 1e-6
OVER_THE_RELEASE = 1.8
EMBEDDING = 16
INVERSE_TOL = 1e-2  # The loosest power of ten on the inverse that keeps the residuals within TOL.
SHIFT = 1e-10  # It makes the Laplacian invertible, and is below most wanted values.


@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("reddit-paper", 4.5),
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
        rounds=3,
    )


def test_against_the_release(race):
    graph = load_graph("reddit-paper")
    graph = graph.subgraph(graph.degrees > 0)
    call = f"gf.eigenpairs(graph, {K}, norm='sym', tol={TOL}).values"
    with released(graph, setup=call) as evaluate:
        race(
            f"{K} eigenpairs, reddit-paper",
            lambda: gf.eigenpairs(graph, K, norm="sym", tol=TOL).values,
            {RELEASE: lambda: evaluate(call)},
            check=functools.partial(np.testing.assert_allclose, rtol=0, atol=TOL),
            floor=OVER_THE_RELEASE,
            rounds=3,
        )


def shift_invert(shifted, null):
    """SuperLU in its mode for symmetric matrices, which is faster than what eigsh picks itself."""
    symmetric = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
    factors = splu(shifted.T, permc_spec="MMD_AT_PLUS_A", **symmetric)
    inverse = LinearOperator(shifted.shape, factors.solve, dtype=shifted.dtype)
    start = np.random.default_rng(0).normal(size=null.size)
    return eigsh(shifted, EMBEDDING, sigma=0, OPinv=inverse, tol=INVERSE_TOL, v0=start)


def lobpcg_with_pyamg(shifted, null):
    multigrid = pyamg.smoothed_aggregation_solver(shifted, B=null[:, None]).aspreconditioner()
    start = np.random.default_rng(0).normal(size=(null.size, EMBEDDING))
    start[:, 0] = null
    return lobpcg(shifted, start, M=multigrid, tol=TOL, maxiter=500, largest=False)


@pytest.mark.parametrize(
    ("shape", "nodes", "floor"),
    [
        ("swiss-roll", 100_000, 2),
        ("line", 50_000, 2),
        ("swiss-roll", 1_000_000, 1),
        ("line", 500_000, 1),
    ],
)
def test_nearest_neighbours(race, shape, nodes, floor):
    """Every side has one thread, since SuperLU and PyAMG can use no more."""
    graph = nearest_neighbours(shape, nodes)
    identity = sp.eye_array(graph.num_nodes)
    laplacian = identity - propagation_matrix(graph.to_scipy(), np.float64, symmetric=True)
    shifted, null = sp.csr_array(laplacian + SHIFT * identity), np.sqrt(graph.degrees + 1)
    solvers = {"shift-invert": shift_invert, "LOBPCG with PyAMG": lobpcg_with_pyamg}

    def check(spectrum, theirs):
        for values, vectors in (spectrum.values + SHIFT, spectrum.vectors), theirs:
            assert np.linalg.norm(shifted @ vectors - vectors * values, axis=0).max() <= TOL
        # The values of any subspace lie above the true ones, so lower ones are truer.
        assert (spectrum.values + SHIFT <= 1.01 * np.sort(theirs[0])).all()

    with threadpool_limits(1):
        race(
            f"{EMBEDDING} eigenpairs, {shape} of {graph.num_nodes:,}",
            lambda: gf.eigenpairs(graph, EMBEDDING, norm="sym", tol=TOL, threads=1),
            {name: functools.partial(solver, shifted, null) for name, solver in solvers.items()},
            check=check,
            floor=floor,
            rounds=3,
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
def test_time_and_memory(name, arguments, tmp_path, note):
    load_graph(name).save(tmp_path / "g.graph")
    used = footprint(
        "import time, gfnn_fast as gf\n"
        f"graph, start = gf.Graph.open({str(tmp_path / 'g.graph')!r}), time.perf_counter()\n"
        f"spectrum = gf.eigenpairs(graph, {arguments})\n"
        "print(time.perf_counter() - start, spectrum.residuals.max())"
    )
    seconds, residual = map(float, used.output.split())
    note(f"eigenpairs({name}, {arguments})", f"{seconds:.1f} s, {used.resident / 1e9:.2f} GB")
    assert residual <= TOL
