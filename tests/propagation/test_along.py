"""Paths along relations, and their gradients, against products of dense float64 matrices."""

import gc
import re
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from gfnn_fast import Graph, NotEnoughMemoryError, _native, propagate_along
from gfnn_fast._engine import rectangular, relations
from gfnn_fast._support.resources import parse_size
from gfnn_fast.graph.steps import Step
from gfnn_fast.propagation import job
from tests.oracles import random_graph
from tests.typed_graphs import BY, CITES, RELATIONS, oracle, random_paths, typed_graph

GRAPH, MATRICES = typed_graph({"paper": 300, "author": 170, "venue": 9}, seed=0)
PATH, STEPS = ["author", "by", "paper", "paper"], (Step(BY, True), Step(CITES))
X = np.random.default_rng(0).standard_normal((170, 5))
EXPECTED = oracle(MATRICES, STEPS) @ X
TOLERANCE = {np.float32: 2e-6, np.float64: 1e-13}

counts = st.fixed_dictionaries(
    dict.fromkeys(["paper", "author", "venue"], st.sampled_from([0, 1, 2, 13, 60]))
)
seeds = st.integers(0, 2**32 - 1)


def assert_close(found, expected, dtype=np.float64):
    assert found.dtype == dtype
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE[dtype])


@pytest.fixture
def products(monkeypatch):
    """The lanes, the rows in and the rows out of each call of the kernel."""
    calls, apply = [], _native.apply

    def counted(lanes, x, outputs, *rest):
        calls.append((len(lanes), len(x), len(outputs[0])))
        return apply(lanes, x, outputs, *rest)

    monkeypatch.setattr(_native, "apply", counted)
    return calls


@settings(derandomize=True, deadline=None)
@given(counts, seeds, st.booleans(), st.sampled_from(list(TOLERANCE)), st.sampled_from([0, 3, 150]))
def test_any_paths_on_shuffled_nodes(counts, seed, weighted, dtype, columns):
    rng = np.random.default_rng(seed)
    graph, matrices = typed_graph(counts, seed, weighted, shuffled=True)
    paths = random_paths(rng, 4)
    x = rng.standard_normal((graph.num_nodes, columns)).astype(dtype)
    for path, found in zip(paths, propagate_along(graph, x, paths), strict=True):
        own = x[graph.nodes_of(path[0].start)]
        assert_close(found, oracle(matrices, path) @ own, dtype)
        np.testing.assert_array_equal(propagate_along(graph, own, path), found)


@settings(derandomize=True, deadline=None)
@given(seeds, st.sampled_from([0, 1, 5, 400]), st.sampled_from([0, 30, 300, 10**6]), st.booleans())
def test_any_rows_however_many_steps_are_cut_down(seed, count, most_entries, is_sparse):
    rng = np.random.default_rng(seed)
    paths = [path for path in random_paths(rng, 12) if path[-1].end == "paper"]
    x, rows = rng.standard_normal((GRAPH.num_nodes, 3)), rng.integers(300, size=count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "_FEW_ENTRIES", most_entries)
        results = propagate_along(GRAPH, sp.coo_array(x) if is_sparse else x, paths, rows=rows)
    for path, found in zip(paths, results, strict=True):
        assert_close(found, (oracle(MATRICES, path) @ x[GRAPH.nodes_of(path[0].start)])[rows])


@pytest.mark.parametrize("instruction_set", _native.instruction_sets())
@pytest.mark.parametrize("layout", [(False, 0), (True, 0), (False, 50), (True, 7)], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_layout_and_its_transpose(monkeypatch, instruction_set, layout, weighted):
    monkeypatch.setenv("GFNN_INSTRUCTION_SET", instruction_set)
    forced = dict(zip(["renumbered", "zone_nodes"], layout, strict=True))
    chosen = rectangular.choose_layout
    monkeypatch.setattr(
        rectangular, "choose_layout", lambda *a, **k: chosen(*a, **k)._replace(**forced)
    )
    graph, matrices = typed_graph({"paper": 700, "author": 90, "venue": 1}, 1, weighted)
    rng = np.random.default_rng(0)
    for step in (Step(relation, against) for relation in RELATIONS for against in (False, True)):
        operator, dense = relations.mean_operator(graph, step), oracle(matrices, [step])
        for each, matrix in (operator, dense), (operator.transposed, dense.T):
            for dtype, columns in (np.float32, 1), (np.float32, 150), (np.float64, 37):
                x = rng.standard_normal((matrix.shape[1], columns)).astype(dtype)
                (found,) = each.prepare(columns, x.dtype)(x)
                # A transpose adds many rows up, where a step takes their mean.
                scale = dtype(max(matrix.sum(axis=1).max(), 1))
                assert_close(found / scale, matrix @ x / scale, dtype)


@pytest.mark.parametrize("path", [["author", "by", "paper"], ["paper", "by", "author"]])
def test_lanes_change_no_bit(products, path):
    graph, _ = typed_graph({"paper": 2000, "author": 900, "venue": 1}, 0, density=0.03)
    x = np.random.default_rng(0).standard_normal((graph.num_nodes, 128), np.float32)
    expected = propagate_along(graph, x, path, threads=1)
    np.testing.assert_array_equal(propagate_along(graph, x, path, threads=2), expected)
    assert [lanes for lanes, *_ in products] == [1, 2]


def test_plain_and_two_sided_graphs():
    directed = Graph.from_edges([0, 1], [2, 2], [1, 3], directed=True)
    assert propagate_along(directed, [4, 8, 1], ["node", "node"]).tolist() == [0, 0, 7]
    assert propagate_along(directed, [4, 8, 1], ["node", "~to", "node"]).tolist() == [1, 1, 0]
    sides = Graph.from_scipy(np.array([[1, 0, 3], [1, 0, 1]]), bipartite=True)
    assert propagate_along(sides, [4, 8], ["left", "right"]).tolist() == [6, 0, 5]
    assert propagate_along(sides, [4, 1, 8], ["right", "left"]).tolist() == [7, 6]


def test_a_plain_graph_in_a_file(tmp_path):
    random_graph(20_000, 100_000, 0, weighted=True).save(tmp_path / "plain.graph")
    graph = Graph.open(tmp_path / "plain.graph")
    x = np.random.default_rng(0).standard_normal((20_000, 40), np.float32)
    sums = np.where(graph.degrees > 0, graph.degrees, 1)[:, None]
    assert_close(propagate_along(graph, x, ["node"] * 2), graph.to_scipy() @ x / sums, np.float32)


@pytest.mark.parametrize("columns", [32, 33])
def test_a_sum_that_overflows_is_refused(columns):
    graph, x = Graph.from_scipy({BY: np.ones((2, 1))}), np.ones((2, columns), np.float32)
    x[:, -1] = 3e38
    with pytest.raises(ValueError, match="overflow float32"):
        propagate_along(graph, x, ["paper", "author"])


def test_weights_of_any_size():
    weights = np.array([[1e-200, 1e200, 0], [3e-200, 1e200, 1e-30]])
    graph, x = Graph.from_scipy({BY: weights}), np.float32([4, 8])
    assert propagate_along(graph, x, ["paper", "author"]).tolist() == [7, 6, 8]
    transposed = relations.mean_operator(graph, Step(BY)).transposed
    (found,) = transposed.prepare(1, x.dtype)(np.float32([[4], [8], [1]]))
    np.testing.assert_allclose(found[:, 0], [5, 8], rtol=1e-7)


def test_the_ways_to_write_a_path():
    for path in PATH, tuple(PATH), [BY[::-1], CITES], STEPS, ["author", "~by", "paper", "paper"]:
        assert_close(propagate_along(GRAPH, X, path), EXPECTED)
        assert_close(propagate_along(GRAPH, X, [path])[0], EXPECTED)
    first, second = propagate_along(GRAPH, X, [["author", "by", "paper"], PATH])
    assert_close(first, oracle(MATRICES, STEPS[:1]) @ X)
    assert_close(second, EXPECTED)
    assert propagate_along(GRAPH, X, []) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"path": [("author", "paper", "venue")]}, "three types as a list"),
        ({"path": ["author", "paper"]}, "name one between the two types"),
        ({"path": [Step(("author", "is", "venue"))]}, "no relation author:is:venue"),
        ({"x": X[1:]}, "170 nodes of the type 'author' or for each of the 479"),
        ({"path": [PATH, ["venue", "paper"]]}, "start at both 'author' and 'venue'"),
        ({"path": [PATH, [*PATH, "venue"]], "rows": [0]}, "end at both 'paper' and 'venue'"),
        ({"rows": [300]}, "the type 'paper' has 300 nodes"),
        ({"path": [PATH], "out": np.empty((300, 5))}, "each of the 1 paths"),
        ({"out": np.empty((170, 5))}, r"out needs shape \(300, 5\)"),
        ({"x": X * 1e6, "dtype": "float16"}, "overflow float16"),
        ({"x": X * 1e6, "dtype": "float16", "path": [PATH, PATH]}, "overflow float16"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        propagate_along(GRAPH, **{"x": X, "path": PATH} | changes)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("first", [0, 300], ids=["the type's rows", "all rows"])
def test_a_nan_is_named_even_where_no_edge_reads_it(convert, first):
    unread = int(np.argmin(MATRICES[BY].sum(axis=0)))
    assert not MATRICES[BY][:, unread].any()
    x = np.ones((GRAPH.num_nodes if first else 170, 200), np.float32)
    x[first + unread, 150] = np.nan
    with pytest.raises(ValueError, match=f"row {first + unread}, column 150 is NaN"):
        propagate_along(GRAPH, convert(x), PATH)


@pytest.mark.parametrize(
    "convert",
    [np.float16, np.float32, np.int8, np.bool_, np.asfortranarray, sp.csr_array, sp.csc_matrix],
)
def test_kinds_of_array(convert):
    x = convert(X)
    dense = x.toarray() if sp.issparse(x) else x
    dtype = np.float64 if x.dtype == np.float64 else np.float32
    assert_close(propagate_along(GRAPH, x, PATH), oracle(MATRICES, STEPS) @ dense, dtype)
    vector = propagate_along(GRAPH, dense[:, 0], PATH, dtype="float64")
    assert_close(vector, oracle(MATRICES, STEPS) @ dense[:, 0])


@pytest.mark.parametrize("own", [np.arange(170)[::-1] * 3, [f"a{n}" for n in range(170)]])
def test_frames_are_joined_by_id(own):
    graph = Graph.from_scipy(MATRICES, node_ids={"author": own, "paper": np.arange(300) + 7})
    authors, papers = (graph.node_ids[graph.nodes_of(name)] for name in ("author", "paper"))
    whole = pd.DataFrame(X, authors).reindex(graph.node_ids, fill_value=0)
    for frame, index in (
        (pd.DataFrame(X, authors), papers),
        (pd.DataFrame(X, own), np.arange(300) + 7),
        (whole, papers),
    ):
        found = propagate_along(graph, frame.sample(frac=1, random_state=0), PATH)
        assert found.index.tolist() == index.tolist()
        assert_close(found.to_numpy(), EXPECTED)
    mask = pd.Series(np.arange(300) < 2, papers)[::-1]
    found = propagate_along(graph, whole[0], PATH, rows=mask)
    assert found.index.tolist() == ["paper:8", "paper:7"]
    assert_close(found.to_numpy(), EXPECTED[[1, 0], 0])
    with pytest.raises(ValueError, match="the path needs nodes such as 'author:"):
        propagate_along(graph, pd.DataFrame(X, papers[:170]), PATH)
    with pytest.raises(ValueError, match="lacks 1 node"):
        propagate_along(graph, pd.DataFrame(X, own)[1:], PATH)


def test_shared_prefixes_are_computed_once(products):
    paths = [PATH, PATH[:3], [*PATH, "venue"], [*PATH[:3], "venue"], PATH]
    results = propagate_along(GRAPH, X, paths)
    assert len(products) == 4
    assert not np.shares_memory(results[0], results[-1])
    for path, found in zip(paths, results, strict=True):
        np.testing.assert_array_equal(found, propagate_along(GRAPH, X, path))


def test_a_few_rows_cost_little(products):
    rng = np.random.default_rng(0)
    graph = Graph.from_scipy({BY: sp.random_array((50_000, 40_000), density=1e-4, rng=rng)})
    x, path = rng.standard_normal((40_000, 2)), ["author", "paper", "author"]
    found = propagate_along(graph, x, path, rows=[9, 2])
    assert np.max(products) < 500
    assert_close(found, propagate_along(graph, x, path)[[9, 2]])


@pytest.mark.parametrize("memory", [None, "least", "100kB"])
def test_files_and_arrays_under_a_bound(tmp_path, memory):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).standard_normal((170, 150)))
    x, paths = np.load(tmp_path / "x.npy", mmap_mode="r"), [PATH, [*PATH, "venue"], PATH[:3]]
    out = [tmp_path / "papers.npy", str(tmp_path / "venues.npy"), np.empty((300, 150))]
    if memory == "least":
        with pytest.raises(NotEnoughMemoryError) as refusal:
            propagate_along(GRAPH, x, paths, out=out, memory=100)
        memory = parse_size(re.search(r"at least (.*B) of", str(refusal.value))[1])
    shown = []
    results = propagate_along(GRAPH, x, paths, out=out, memory=memory, progress=shown.append)
    assert isinstance(results[0], np.memmap)
    assert results[2] is out[2]
    assert shown == sorted(shown)
    assert shown[-1] == 1
    for found, expected in zip(results, propagate_along(GRAPH, x, paths), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_memory_follows_neither_the_edges_nor_the_length_of_a_metapath():
    """Every paper shares the venue, so the path back to the papers has 2.5 billion edges."""
    graph = Graph.from_scipy({("paper", "in", "venue"): np.ones((50_000, 1))})
    x = np.random.default_rng(0).standard_normal((50_000, 8))
    propagate_along(graph, x, ["paper", "venue"])
    tracemalloc.start()
    found = propagate_along(graph, x, ["paper", *["venue", "paper"] * 10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * x.nbytes
    assert_close(found, np.broadcast_to(x.mean(axis=0), x.shape))


def test_few_of_many_relations_are_kept_and_all_go_with_the_graph():
    edge = sp.coo_array(([1], ([0], [1])), shape=(50_000, 50_000))
    graph = Graph.from_scipy({("user", f"r{n}", "item"): edge for n in range(40)})
    operators = [weakref.ref(relations.mean_operator(graph, Step(one))) for one in graph.relations]
    assert operators[-1]() is relations.mean_operator(graph, Step(graph.relations[-1]))
    assert sum(each() is not None for each in operators) <= 12
    del graph
    gc.collect()
    assert operators[-1]() is None


def test_a_rectangular_operator_has_no_powers():
    prepared = relations.mean_operator(GRAPH, Step(BY)).prepare(1, X.dtype)
    twice = _native.Polynomials([(0, 1, 0)] * 2, [[0, 0, 1]])
    with pytest.raises(ValueError, match="no powers"):
        _native.Recurrence(prepared._native_operator(), twice)


def test_arrays_need_no_torch():
    code = (
        "import sys, gfnn_fast as gf;"
        "gf.propagate_along(gf.Graph.from_edges([0], [1]), [1, 2], ['node', 'node']);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
