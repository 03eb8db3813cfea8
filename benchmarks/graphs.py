"""The graphs that benchmarks run on."""

import os
from pathlib import Path

import numpy as np
import platformdirs
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import make_swiss_roll

import gfnn_fast as gf
from gfnn_fast.datasets import standins

CACHE = Path(
    os.environ.get("GFNN_BENCHMARK_CACHE")
    or platformdirs.user_cache_path("gfnn-fast") / "benchmarks"
)
# The graphs on which filtering is timed: the name for `load_graph`, and the width of the features.
FILTERED = {
    "reddit-paper": ("reddit-paper", 602),
    "reddit-full": ("reddit-full", 602),
    "reddit-flat": ("reddit-flat", 602),
    "products": ("products", 100),
    "tolokers": ("heterophilous/tolokers.npz", 602),
    "cnr-2000": ("npz/cnr-2000.npz", 256),
}


def standin_path(name):
    """The stand-in's graph file, generated on first use."""
    path = CACHE / f"{name}.graph"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        standins.graph(name)[0].save(path)
    return path


def load_graph(name, **options):
    """A stand-in by name, or a published graph by its path under GFNN_TEST_DATA."""
    if name in standins.SHAPES:
        return gf.Graph.from_scipy(gf.Graph.open(standin_path(name)).to_scipy())
    path = Path(os.environ.get("GFNN_TEST_DATA", "GFNN_TEST_DATA")) / name
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return gf.read_graph(path, **options)


def features(graph, columns, dtype=np.float32):
    return np.random.default_rng(0).standard_normal((graph.num_nodes, columns), dtype)


def nearest_neighbours(shape, nodes, neighbours=10):
    """The largest component of the graph that joins random points to their nearest neighbours."""
    rng = np.random.default_rng(0)
    if shape == "swiss-roll":
        points = make_swiss_roll(nodes, random_state=0)[0]
    else:
        # The points stray from the line by about their spacing, and come in no order.
        points = np.column_stack([rng.permutation(nodes), np.zeros(nodes)])
        points += rng.standard_normal(points.shape)
    nearest = KDTree(points).query(points, neighbours + 1, workers=-1)[1][:, 1:]
    graph = gf.Graph.from_edges(np.arange(nodes).repeat(neighbours), nearest.ravel())
    return graph.subgraph(graph.components == np.bincount(graph.components).argmax())
