"""Two hops beside SciPy, torch and MKL, and the heat filter beside PyGSP."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from benchmarks.conftest import timed
from benchmarks.graphs import load_graph
from benchmarks.peers import PRODUCTS, hops, propagation_matrix
from gfnn_fast import filters
from gfnn_fast.datasets import standins

# Graph, columns, and the floors when warm and when cold.
TABLE = {
    "reddit-paper": ("reddit-paper", 602, 3, 2),
    "reddit-full": ("reddit-full", 602, 3, 2.5),
    "reddit-flat": ("reddit-flat", 602, 1.6, 1.3),
    "products": ("products", 100, 1.8, 1),
    "tolokers": ("heterophilous/tolokers.npz", 602, 2, 1),
    "cnr-2000": ("npz/cnr-2000.npz", 256, 1, 0),
}
MOST_TIMES_UNDIRECTED = 1.15
LONG_JOB = 2e9  # Entries times columns.
FASTEST_WARM = {}  # A long job's cold row races only the winner of its warm row.


def features(graph, columns, dtype=np.float32):
    return np.random.default_rng(0).standard_normal((graph.num_nodes, columns), dtype)


def close(ours, theirs):
    assert np.linalg.norm(ours - theirs) < 1e-5 * np.linalg.norm(theirs)


def race_two_hops(race, name, graph, x, floor, cold=False, rival=None):
    adjacency = graph.to_scipy().astype(x.dtype)
    matrix = None if cold else propagation_matrix(adjacency, x.dtype)

    def ours():
        return gf.propagate(
            gf.Graph.from_scipy(adjacency) if cold else graph, x, filters.low_pass(2)
        )

    def theirs(product):
        return hops(product, propagation_matrix(adjacency, x.dtype) if cold else matrix, x)

    peers = {peer: functools.partial(theirs, product) for peer, product in PRODUCTS.items()}
    long = adjacency.nnz * x.shape[1] > LONG_JOB
    if long and name != "reddit-paper warm":
        del peers["SciPy"]  # It has one thread, and shows in the headline row.
    if long and rival:
        peers = {rival: peers[rival]}
    return race(name, ours, peers, check=close, floor=floor, rounds=3 if long else 5)


@pytest.mark.parametrize("start", ["warm", "cold"])
@pytest.mark.parametrize("name", TABLE)
def test_two_hops(race, name, start):
    source, columns, warm, cold = TABLE[name]
    graph, floor = load_graph(source), cold if start == "cold" else warm
    x, rival = features(graph, columns), FASTEST_WARM.get(name)
    FASTEST_WARM[name] = race_two_hops(
        race, f"{name} {start}", graph, x, floor, start == "cold", rival
    )


@pytest.mark.parametrize("name", ["reddit-paper", "tolokers"])
@pytest.mark.parametrize("variant", ["weighted", "float64", "1", "16", "64"])
def test_variant(race, name, variant):
    graph = load_graph(TABLE[name][0])
    if variant == "weighted":
        upper = sp.triu(graph.to_scipy())
        weights = np.random.default_rng(0).uniform(0.5, 2, upper.nnz)
        graph = gf.Graph.from_edges(upper.row, upper.col, weights, graph.num_nodes)
    columns = int(variant) if variant.isdecimal() else 602
    x = features(graph, columns, np.float64 if variant == "float64" else np.float32)
    race_two_hops(race, f"{name}, {'width ' * variant.isdecimal()}{variant}", graph, x, floor=1)


def oriented(name, times):
    """A graph of the stand-in's kind with `times` its edges, each in a random direction."""
    shape = standins.SHAPES[name]
    pairs = sp.triu(standins.graph(replace(shape, edges=times * shape.edges))[0].to_scipy())
    is_turned = np.random.default_rng(0).random(pairs.nnz) < 0.5
    ends = np.where(is_turned, [pairs.col, pairs.row], [pairs.row, pairs.col])
    return gf.Graph.from_edges(*ends, num_nodes=shape.nodes, directed=True)


@pytest.mark.parametrize("name", ["reddit-paper", "cnr-2000"])
def test_directed(race, name, capsys):
    """The stand-in has as many entries as its undirected twin, and the web graph about half."""
    source, columns, *_ = TABLE[name]
    plain = load_graph(source)
    graph = oriented(name, 2) if name in standins.SHAPES else load_graph(source, directed=True)
    x = features(graph, columns)
    matrix = propagation_matrix(graph.reverse().to_scipy().astype(x.dtype))
    peers = {peer: functools.partial(hops, PRODUCTS[peer], matrix, x) for peer in PRODUCTS}
    del peers["SciPy"]

    def ours(graph):
        return gf.propagate(graph, x, filters.low_pass(2))

    race(f"{name}, directed", lambda: ours(graph), peers, check=close, floor=1, rounds=3)
    ours(plain)
    rounds = [[timed(functools.partial(ours, g))[0] for g in (graph, plain)] for _ in range(9)]
    times = np.median([first / second for first, second in rounds])
    ratio = times * plain.indices.size / graph.indices.size
    with capsys.disabled():
        print(f"\n{name}: directed takes {times:.2f} times as long, {ratio:.2f} for each entry")
    # Each row has a cost of its own, so the cost of an entry is compared at equal row lengths.
    assert (ratio if name in standins.SHAPES else times) <= MOST_TIMES_UNDIRECTED


def test_heat(race):
    import pygsp

    graph, heat = load_graph("reddit-paper"), filters.heat(5, tol=1e-6)
    x, connected = features(graph, 16, np.float64), graph.degrees > 0
    peer_graph = pygsp.graphs.Graph(sp.csr_matrix(graph.to_scipy()), lap_type="normalized")
    peer_graph.estimate_lmax("bounds")
    peer = pygsp.filters.Filter(peer_graph, heat)
    race(
        f"heat(5), degree {heat.degree()}, reddit-paper",
        lambda: gf.propagate(graph, x, heat, "sym", gamma=0),
        {"PyGSP": lambda: peer.filter(x[:, :, None], order=heat.degree())},
        check=lambda ours, theirs: close(ours[connected], theirs[connected]),
        floor=15,
        rounds=1,
    )
