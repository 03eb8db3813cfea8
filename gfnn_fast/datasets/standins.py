"""Seeded stand-ins for graphs too large to ship: the same size, skew and homophily, no real data.

The model is a degree-corrected block model with log-normal degrees. Node ids are shuffled, so they
carry no locality. Results on a stand-in are timings, never accuracies of the real data set.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gfnn_fast.data import Dataset, Split
from gfnn_fast.data.splits import stratified_split
from gfnn_fast.graph import Graph


@dataclass(frozen=True)
class Shape:
    """The sizes of a stand-in.

    Args:
        nodes: The number of nodes.
        edges: The exact number of undirected edges.
        features: The number of features.
        classes: The number of classes, each of which is a community.
        homophily: The share of the edges that lie inside a class.
        spread: The standard deviation of the logarithm of the degrees.
        inductive: Whether training sees only the subgraph of the training nodes.
    """

    nodes: int
    edges: int
    features: int = 602
    classes: int = 41
    homophily: float = 0.78
    spread: float = 1.0
    inductive: bool = False

    def __post_init__(self) -> None:
        if min(self.nodes, self.classes) < 1 or min(self.edges, self.features) < 0:
            raise ValueError(f"{self} needs a node, a class and no negative size")
        if not 0 <= self.homophily <= 1:
            raise ValueError(f"homophily must be from 0 to 1, not {self.homophily}")

    def scaled(self, factor: float) -> "Shape":
        """`factor` times as many nodes, with the same mean degree."""
        return replace(self, nodes=round(self.nodes * factor), edges=round(self.edges * factor))


SHAPES = {
    "reddit-paper": Shape(232_965, 11_606_919, 602, 41, 0.78, 1.0, inductive=True),
    "reddit-full": Shape(232_965, 57_307_946, 602, 41, 0.76, 1.15, inductive=True),
    "reddit-flat": Shape(232_965, 11_606_919, 602, 41, 0.04, 1.0, inductive=True),
    "reddit-x10": Shape(2_329_650, 116_069_190, 602, 41, 0.78, 1.0, inductive=True),
    "products": Shape(2_449_029, 61_859_140, 100, 47, 0.81, 1.1),
    "arxiv": Shape(169_343, 1_157_799, 128, 40, 0.65, 1.1),
}

_NOTE = "synthetic stand-in (seed {}): its scores say nothing about the real data set"
_DRAWS_PER_ROUND = 20_000_000
_MAX_SPARE_ROUNDS = 200
_CHUNK = 1 << 20

_PPI_PARTS = ((20, 44_906), (2, 6_514), (2, 5_524))  # graphs and nodes of train, val and test
_PPI = Shape(56_944, 818_716, features=50, classes=12, homophily=0.6, spread=0.9)
_PPI_LABELS = 121
_PPI_TRAITS = 16


def graph(shape: str | Shape, seed: int = 0) -> tuple[Graph, NDArray[np.int64]]:
    """The graph of a stand-in, and each node's class.

    Args:
        shape: A `Shape`, or a name such as "reddit-paper".
        seed: The seed of all draws.
    """
    shape = _lookup(shape)
    sources, targets, labels = _edges(shape, np.random.default_rng(seed))
    return Graph.from_edges(sources, targets, num_nodes=shape.nodes), labels


def features(shape: str | Shape, labels: NDArray[np.int64], seed: int = 0) -> NDArray[np.float32]:
    """Float32 features: a weak class mean under unit Gaussian noise."""
    shape = _lookup(shape)
    rng = np.random.default_rng(seed + 1)
    means = 0.05 * rng.standard_normal((shape.classes, shape.features), np.float32)
    x = rng.standard_normal((labels.size, shape.features), np.float32)
    step = _CHUNK // max(shape.features, 1) + 1
    for start in range(0, labels.size, step):
        x[start : start + step] += means[labels[start : start + step]]
    return x


def dataset(shape: str | Shape, seed: int = 0) -> Dataset:
    """The graph with features and a split in Reddit's shares: 66%, 10% and 24%.

    Args:
        shape: A `Shape`, or a name such as "reddit-paper".
        seed: The seed of all draws.
    """
    whole, labels = graph(shape, seed)
    return Dataset(
        whole,
        features(shape, labels, seed),
        labels,
        [stratified_split(labels, 0.66, 0.10, seed)],
        inductive=_lookup(shape).inductive,
        name=shape if isinstance(shape, str) else "stand-in",
        synthetic=True,
        notes=[_NOTE.format(seed)],
    )


def ppi_shape(seed: int = 0) -> Dataset:
    """24 separate graphs with PPI's sizes and 121 labels a node; 20 train, 2 validate, 2 test.

    Features and labels are both functions of hidden traits, which a node largely shares with its
    block. The features are noisy, so averaging over neighbours helps.
    """
    rng = np.random.default_rng(seed)
    sizes = np.concatenate(
        [rng.multinomial(nodes, rng.dirichlet(np.full(count, 20))) for count, nodes in _PPI_PARTS]
    )
    starts = np.concatenate([[0], np.cumsum(sizes)])
    pairs, blocks = [], []
    for start, size, edges in zip(
        starts, sizes, np.diff(starts * _PPI.edges // _PPI.nodes), strict=False
    ):
        sources, targets, block = _edges(replace(_PPI, nodes=int(size), edges=int(edges)), rng)
        pairs.append(np.stack([sources, targets]) + start)
        blocks.append(block)
    traits = rng.standard_normal((_PPI.classes, _PPI_TRAITS))[np.concatenate(blocks)]
    traits += 0.5 * rng.standard_normal(traits.shape)
    traits /= np.sqrt(_PPI_TRAITS)
    x = traits @ rng.standard_normal((_PPI_TRAITS, _PPI.features))
    x += 3 * rng.standard_normal(x.shape)
    scores = traits @ rng.standard_normal((_PPI_TRAITS, _PPI_LABELS))
    ends = np.cumsum([nodes for _, nodes in _PPI_PARTS])
    sources, targets = np.concatenate(pairs, axis=1)
    return Dataset(
        Graph.from_edges(sources, targets, num_nodes=_PPI.nodes),
        x.astype(np.float32),
        scores > rng.uniform(0, 1.2, _PPI_LABELS),
        [Split(*np.split(np.arange(_PPI.nodes), ends[:2]))],
        inductive=True,
        name="ppi-shape",
        synthetic=True,
        notes=[_NOTE.format(seed)],
    )


def _lookup(shape: str | Shape) -> Shape:
    if isinstance(shape, str) and shape not in SHAPES:
        raise ValueError(f"no stand-in is called {shape!r}; choose from {', '.join(SHAPES)}")
    return SHAPES[shape] if isinstance(shape, str) else shape


def _edges(
    shape: Shape, rng: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    n = shape.nodes
    share = rng.lognormal(0, 0.7, shape.classes)
    block = np.sort(rng.choice(shape.classes, n, p=share / share.sum()))
    # Node i owns [mass[i], mass[i + 1]) and block b owns [bounds[b], bounds[b + 1]).
    mass = np.concatenate([[0], np.cumsum(rng.lognormal(0, shape.spread, n))])
    bounds = mass[np.searchsorted(block, np.arange(shape.classes + 1))]
    node_id = rng.permutation(n)

    def owner(points: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.asarray(np.searchsorted(mass, points, side="right").clip(1, n) - 1)

    def draw(points: NDArray[np.float64], inside: bool) -> NDArray[np.int64]:
        """An edge from the owner of each point, as the key smaller id * n + larger id."""
        u = owner(points)
        low, high = (bounds[block[u]], bounds[block[u] + 1]) if inside else (0, mass[-1])
        v = owner(rng.uniform(low, high, u.size))
        keep = (u != v) & ((block[u] == block[v]) == inside)
        u, v = node_id[u[keep]], node_id[v[keep]]
        return np.asarray(np.minimum(u, v) * n + np.maximum(u, v))

    def pairs(count: int, inside: bool) -> NDArray[np.int64]:
        keys = np.empty(0, np.int64)
        for _ in range(count // _DRAWS_PER_ROUND + _MAX_SPARE_ROUNDS):
            if keys.size >= count:
                return np.delete(keys, rng.choice(keys.size, keys.size - count, replace=False))
            size = min(int((count - keys.size) * 1.3) + 1000, _DRAWS_PER_ROUND)
            points = np.sort(rng.uniform(0, mass[-1], size))
            chunks = np.split(points, range(_CHUNK, size, _CHUNK))
            keys = np.concatenate([keys, *(draw(chunk, inside) for chunk in chunks)])
            keys.sort()
            keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])[: keys.size]]
        raise ValueError(f"{shape} is too dense; ask for fewer edges or more nodes")

    within = int(shape.edges * shape.homophily)
    keys = np.concatenate([pairs(within, True), pairs(shape.edges - within, False)])
    labels = np.empty(n, np.int64)
    labels[node_id] = block
    return (keys // n).astype(np.int32), (keys % n).astype(np.int32), labels
