import os
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gfnn_fast import Graph
from gfnn_fast.datasets import load_dataset
from gfnn_fast.walks import kernels, node_return_probabilities, return_probability
from tests.graphs import star
from tests.oracles import random_graph
from tests.walks.cases import HARD_GRAPHS, dense_diagonals, mesh

STEPS = [3, 4, 8]


@pytest.fixture(params=[*HARD_GRAPHS, "cora"])
def hard_graph(request):
    if request.param == "cora":
        return load_dataset(request.getfixturevalue("data_dir") / "cora").graph
    return HARD_GRAPHS[request.param]()


def test_intervals_for_the_trace_cover_95_percent(hard_graph):
    exact = return_probability(hard_graph, STEPS, method="exact").value
    runs = [
        return_probability(hard_graph, STEPS, method="walks", seed=seed, threads=1)
        for seed in range(200)
    ]
    assert all(run.stopped == "rtol" and (run.stderr <= 0.02 * run.value).all() for run in runs)
    scores = np.array([(run.value - exact) / run.stderr for run in runs])
    coverage = (np.abs(scores) <= 1.96).mean(0)
    assert ((coverage >= 0.9) & (coverage <= 0.99)).all(), coverage
    assert (np.abs(scores.mean(0)) < 0.25).all()


def test_intervals_for_nodes_cover_95_percent(hard_graph):
    exact = node_return_probabilities(hard_graph, STEPS, method="exact").value
    linked = hard_graph.degrees > 0
    runs = [
        node_return_probabilities(hard_graph, STEPS, method="walks", seed=seed, threads=1)
        for seed in range(8)
    ]
    covered = [(np.abs(run.value - exact) <= 1.96 * run.stderr)[linked] for run in runs]
    coverage = np.concatenate(covered).mean(0)
    assert ((coverage >= 0.92) & (coverage <= 0.99)).all(), coverage
    assert_allclose(np.mean([run.value for run in runs], (0, 1)), exact.mean(0), rtol=0.02)


@pytest.mark.parametrize("gamma", [0, 0.25, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_walks_agree_with_dense_powers_at_any_gamma(gamma, weighted):
    graph = random_graph(120, 400, seed=3, weighted=weighted)
    found = return_probability(graph, range(9), gamma=gamma, method="walks", rtol=0.01)
    exact = dense_diagonals(graph, range(9), gamma).mean(0)
    assert (np.abs(found.value - exact) <= 4 * found.stderr + 1e-12).all()
    assert (found.stderr <= 0.01 * found.value).all()


def test_a_value_near_one_over_n_is_within_reach():
    bits = 15
    corners = np.repeat(np.arange(1 << bits), bits)
    cube = Graph.from_edges(corners, corners ^ np.tile(1 << np.arange(bits), 1 << bits))
    ones = np.bitwise_count(np.arange(1 << bits))
    exact = ((1 - 2 * ones / (bits + 1)) ** 20).mean()
    found = return_probability(cube, 20)
    assert exact < 3 / cube.num_nodes
    assert found.stopped == "rtol"
    assert found.moves < 2e7
    assert abs(found.value[0] - exact) <= 4 * found.stderr[0] <= 0.08 * found.value[0]


def test_a_few_tiny_components_are_not_missed():
    giant = random_graph(20_000, 300_000, seed=0).to_scipy().tocoo()
    pairs = 20_000 + 2 * np.arange(3)
    graph = Graph.from_edges(np.append(giant.row, pairs), np.append(giant.col, pairs + 1))
    found = return_probability(graph, 12, method="walks")
    # Each of the four components has one eigenvalue 1, and the rest have died away.
    assert_allclose(found.value * graph.num_nodes, 4, rtol=0.06)


def test_the_budget_ends_a_hopeless_tolerance():
    found = return_probability(mesh(20), [6], method="walks", rtol=1e-6, budget=500_000)
    assert (found.stopped, found.converged, found.method) == ("budget", False, "walks")
    assert 400_000 < found.moves <= 500_000
    assert abs(found.value - return_probability(mesh(20), [6]).value) < 4 * found.stderr


def test_odd_steps_on_a_bipartite_graph_are_exactly_zero():
    found = return_probability(mesh(10), [3, 4, 5], gamma=0, method="walks")
    assert found.stopped == "rtol"
    assert found.value[[0, 2]].tolist() == found.stderr[[0, 2]].tolist() == [0, 0]


@pytest.mark.parametrize("function", [return_probability, node_return_probabilities])
def test_only_the_seed_changes_the_bits(function):
    graph = random_graph(2000, 8000, seed=4, weighted=True)

    def run(threads, seed=5):
        return function(graph, STEPS, method="walks", seed=seed, threads=threads)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(run, [1, 2, 5])
    for other in others:
        assert_array_equal([other.value, other.stderr], [first.value, first.stderr])
    assert (run(1, seed=6).value != first.value).any()


def test_a_huge_star_takes_linear_memory():
    leaves = 300_000
    graph = star(leaves)
    tracemalloc.start()
    found = return_probability(graph, [2, 4, 6], gamma=0)
    each = node_return_probabilities(graph, [2, 4], gamma=0, walks=64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * leaves
    assert_allclose(found.value, 2 / (leaves + 1), rtol=0.06)
    assert_allclose(each.value[0], 1, rtol=1e-3)
    # All leaves together see 64² finds on average, so their mean has a standard error of 1 / 64.
    assert_allclose(each.value[1:].mean(0), 1 / leaves, rtol=4 / 64)


def test_progress_reaches_one():
    seen = []
    node_return_probabilities(mesh(30), [6], method="walks", progress=seen.append)
    assert len(seen) > 2
    assert seen == sorted(seen)
    assert seen[-1] == 1


def run_python(source, **options):
    command = [sys.executable, "-c", source]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=120, **options
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_numba_loads_late_and_survives_a_fork():
    run_python("""
import os, sys
import gfnn_fast.diagnostics
from gfnn_fast import Graph
from gfnn_fast.walks import return_probability
graph = Graph.from_edges([0, 1, 2, 2], [1, 2, 0, 3])
return_probability(graph, 4)
assert "numba" not in sys.modules
walk = lambda: return_probability(graph, 4, method="walks", threads=2).value[0]
first = walk()
if os.fork() == 0:
    os._exit(int(walk() != first))
assert os.wait()[1] == 0
""")


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    shutil.copy(kernels.__file__, tmp_path / "kernels.py")
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even the superuser
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    source = """
import kernels, numpy as np
sums = np.empty(2)
kernels.running_sums(np.array([0, 2]), np.ones(2), sums)
print(sums.tolist(), kernels.running_sums.stats.cache_path)
"""
    assert run_python(source, cwd=tmp_path, env=os.environ | folders).stdout == "[1.0, 2.0] None\n"
