"""One step along a relation and one against it, beside MKL, torch and SciPy."""

import functools
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from benchmarks.peers import PRODUCTS, hopper
from benchmarks.test_filtering import close

COLUMNS = 128
FLOOR = 2
PEERS = [peer for peer in PRODUCTS if peer != "AOCL"]
RELATION = "source", "to", "target"


def drawn(sources, targets, edges, skew=0.0, groups=1, weighted=False):
    """A relation in no helpful order.

    The node of rank r is drawn in proportion to r^-skew. With several `groups`, four edges in five
    stay within one.
    """
    rng = np.random.default_rng(0)
    own = rng.integers(groups, size=edges)
    other = np.where(rng.random(edges) < 0.8, own, rng.integers(groups, size=edges))

    def ends(count, group):
        ranks = (count // groups * rng.random(edges) ** (1 / (1 - skew))).astype(int)
        return rng.permutation(count)[ranks * groups + group]

    cells = rng.uniform(1, 5, edges), (ends(sources, own), ends(targets, other))
    matrix = sp.csr_array(cells, shape=(sources, targets))
    return matrix if weighted else matrix.sign()


def gowalla():
    path = Path(os.environ.get("GFNN_TEST_DATA", ""), "gowalla")
    if not path.is_dir():
        pytest.skip("GFNN_TEST_DATA has no gowalla")
    return sp.csr_array(sp.load_npz(path / "train.npz") + sp.load_npz(path / "test.npz"))


# A step along a tall relation has many more rows out than in, and one against it is wide.
RELATIONS = {
    "tall": lambda: drawn(20_000, 400_000, 4_000_000),
    "even": lambda: drawn(100_000, 60_000, 4_000_000),
    "skewed": lambda: drawn(200_000, 100_000, 4_000_000, skew=0.6),
    "communities": lambda: drawn(200_000, 100_000, 4_000_000, skew=0.3, groups=100),
    "weighted": lambda: drawn(70_000, 10_000, 5_000_000, skew=0.5, weighted=True),
    "short rows": lambda: drawn(700_000, 1_000_000, 3_000_000, skew=0.3, groups=1000),
    "gowalla": gowalla,
}


def means(matrix):
    sums = matrix.sum(axis=1)
    return sp.csr_array(sp.diags_array(1 / np.where(sums > 0, sums, 1)) @ matrix, dtype=np.float32)


@pytest.mark.parametrize("direction", ["along", "against"])
@pytest.mark.parametrize("name", RELATIONS)
def test_one_step(race, name, direction):
    relation = RELATIONS[name]()
    graph, is_along = gf.Graph.from_scipy({RELATION: relation}), direction == "along"
    matrix = means(relation.T if is_along else relation).sorted_indices()
    x = np.random.default_rng(0).standard_normal((matrix.shape[1], COLUMNS), np.float32)
    ours = functools.partial(gf.propagate_along, graph, x, RELATION if is_along else RELATION[::-1])
    peers = {peer: functools.partial(hopper(peer, matrix, COLUMNS, count=1), x) for peer in PEERS}
    race(f"{name}, {direction}", ours, peers, check=close, floor=FLOOR, rounds=9)
