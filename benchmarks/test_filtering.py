"""Two hops beside MKL, AOCL, torch, SciPy and a release, and the heat filter beside PyGSP."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from benchmarks.conftest import medians
from benchmarks.graphs import FILTERED, features, load_graph
from benchmarks.peers import BLOCK_COLUMNS, MKL_IN_BLOCKS, PRODUCTS, hopper, propagation_matrix
from benchmarks.released import RELEASE, released
from gfnn_fast import filters
from gfnn_fast.datasets import standins

# The floors over MKL when warm, and over the fastest of PLAIN_PEERS when warm and when cold.
FLOORS = {
    "reddit-paper": (3.7, 3, 2),
    "reddit-full": (4.5, 3, 2.5),
    "reddit-flat": (2.5, 1.6, 1.3),
    "products": (2.7, 1.8, 1),
    "tolokers": (3, 2, 1),
    "cnr-2000": (1, 1, 1),
}
PLAIN_PEERS = "MKL", "torch @", "torch mm", "SciPy"
OVER_BLOCKS_ON_TOLOKERS = 1.7
OVER_THE_RELEASE = 1.2
MOST_TIMES_UNDIRECTED = 1.15
LONG_JOB = 1e9  # Entries times columns.
SHORT_RACE = 2e8  # A job of fewer entries times columns is repeated until it has as many.
TWO_HOPS = filters.low_pass(2)


def close(ours, theirs):
    assert np.linalg.norm(ours - theirs) < 1e-5 * np.linalg.norm(theirs)


def warm_peers(graph, x):
    """Each peer that suits the job, with its matrix and its handle ready."""
    matrix = propagation_matrix(graph.reverse().to_scipy().astype(x.dtype), x.dtype)
    left_out = {MKL_IN_BLOCKS} if x.shape[1] <= BLOCK_COLUMNS else set()
    if matrix.nnz * x.shape[1] > LONG_JOB:
        left_out |= {"SciPy", "torch @"}  # The first has one thread, and the second calls MKL.
    chosen = [peer for peer in PRODUCTS if peer not in left_out]
    return {peer: functools.partial(hopper(peer, matrix, x.shape[1]), x) for peer in chosen}


def race_warm(race, name, graph, x, **floors):
    ours = functools.partial(gf.propagate, graph, x, TWO_HOPS)
    race(name, ours, warm_peers(graph, x), check=close, **floors)


@pytest.mark.parametrize("name", FILTERED)
def test_warm(race, name):
    source, columns = FILTERED[name]
    graph, (over_mkl, over_plain, _) = load_graph(source), FLOORS[name]
    floors = {"MKL": over_mkl, PLAIN_PEERS: over_plain}
    if name == "tolokers":
        floors[MKL_IN_BLOCKS] = OVER_BLOCKS_ON_TOLOKERS
    race_warm(race, f"{name}, warm", graph, features(graph, columns), floor=1, floors=floors)


@pytest.mark.parametrize("name", FILTERED)
def test_cold(race, name):
    """Each side starts from a SciPy matrix. The peers are the two fastest plain ones."""
    source, columns = FILTERED[name]
    graph = load_graph(source)
    adjacency, x = graph.to_scipy().astype(np.float32), features(graph, columns)

    def theirs(peer):
        return hopper(peer, propagation_matrix(adjacency), columns)(x)

    chosen = [peer for peer in ("MKL", "torch mm") if peer in PRODUCTS]
    race(
        f"{name}, cold",
        lambda: gf.propagate(gf.Graph.from_scipy(adjacency), x, TWO_HOPS),
        {peer: functools.partial(theirs, peer) for peer in chosen},
        check=close,
        floor=FLOORS[name][2],
        rounds=3,
    )


@pytest.mark.parametrize("name", FILTERED)
def test_against_the_release(race, name, tmp_path):
    """The release's first call builds its plan, so it is part of the set-up."""
    source, columns = FILTERED[name]
    graph = load_graph(source)
    x, sample = features(graph, columns), slice(None, None, 1000)
    np.save(tmp_path / "x.npy", x)
    call = f"gf.propagate(graph, x, filters.low_pass(2))[{sample}]"
    with released(graph, f"x = np.load({str(tmp_path / 'x.npy')!r}); {call}") as evaluate:
        race(
            f"{name}, warm",
            lambda: gf.propagate(graph, x, TWO_HOPS)[sample].copy(),
            {RELEASE: lambda: evaluate(call)},
            check=close,
            floor=OVER_THE_RELEASE if source in standins.SHAPES else None,
        )
    (tmp_path / "x.npy").unlink()


@pytest.mark.parametrize("name", ["reddit-paper", "tolokers"])
@pytest.mark.parametrize("variant", ["weighted", "float64"])
def test_variant(race, name, variant):
    graph = load_graph(FILTERED[name][0])
    if variant == "weighted":
        upper = sp.triu(graph.to_scipy())
        weights = np.random.default_rng(0).uniform(0.5, 2, upper.nnz)
        graph = gf.Graph.from_edges(upper.row, upper.col, weights, graph.num_nodes)
    x = features(graph, 128, np.float64 if variant == "float64" else np.float32)
    race_warm(race, f"{name}, {variant}", graph, x, floor=1, rounds=3)


@pytest.mark.parametrize("columns", [1, 4, 16, 64])
@pytest.mark.parametrize("name", ["1,000 nodes", "cora", "tolokers", "cnr-2000", "reddit-paper"])
def test_narrow(race, name, columns):
    if name == "1,000 nodes":
        graph = standins.graph(standins.Shape(1000, 5000, classes=4))[0]
    else:
        graph = load_graph(FILTERED[name][0] if name in FILTERED else name)
    x = features(graph, columns)
    calls = max(1, int(SHORT_RACE / graph.indices.size / max(columns, 8)))

    def repeated(function):
        for _ in range(calls):
            result = function()
        return result

    race(
        f"{name}, width {columns}, {calls} calls",
        lambda: repeated(lambda: gf.propagate(graph, x, TWO_HOPS)),
        {peer: functools.partial(repeated, one) for peer, one in warm_peers(graph, x).items()},
        check=close,
        floors={PLAIN_PEERS: 1},
        rounds=3,
    )


def oriented(name, times):
    """A graph of the stand-in's kind with `times` its edges, each in a random direction."""
    shape = standins.SHAPES[name]
    pairs = sp.triu(standins.graph(replace(shape, edges=times * shape.edges))[0].to_scipy())
    is_turned = np.random.default_rng(0).random(pairs.nnz) < 0.5
    ends = np.where(is_turned, [pairs.col, pairs.row], [pairs.row, pairs.col])
    return gf.Graph.from_edges(*ends, num_nodes=shape.nodes, directed=True)


@pytest.mark.parametrize("name", ["reddit-paper", "cnr-2000"])
def test_directed(race, note, name):
    """The stand-in has as many entries as its undirected twin, and the web graph about half."""
    source, columns = FILTERED[name][0], 128
    plain = load_graph(source)
    graph = oriented(name, 2) if name in standins.SHAPES else load_graph(source, directed=True)
    x = features(graph, columns)
    race_warm(race, f"{name}, directed", graph, x, floor=1, rounds=3)
    calls = [functools.partial(gf.propagate, one, x, TWO_HOPS) for one in (graph, plain)]
    directed, undirected = medians(dict(enumerate(calls)), rounds=11).values()
    times = directed / undirected
    ratio = times * plain.indices.size / graph.indices.size
    note(f"{name}, directed over undirected", f"{times:.2f}, or {ratio:.2f} for each entry")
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
