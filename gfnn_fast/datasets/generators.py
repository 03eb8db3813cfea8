"""The paper's two synthetic data sets, seeded."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from gfnn_fast.data import Dataset
from gfnn_fast.data.splits import stratified_split
from gfnn_fast.graph import Graph

SYNTHETIC = "synthetic data, generated with seed {}"

# With so few training nodes one draw would decide the score, so runs go through several.
_SPLITS = 10


def two_circles(
    num_nodes: int = 4000,
    *,
    neighbours: int = 5,
    noise: float = 0.1,
    ratio: float = 0.8,
    train: float = 0.02,
    val: float = 0.02,
    seed: int = 0,
) -> Dataset:
    """Points on two circles, each joined to its nearest neighbours. The circle is the class.

    The features are the coordinates. The paper states neither the noise nor the ratio. With the
    defaults, the best possible accuracy is about 84%.

    Args:
        num_nodes: The number of points.
        neighbours: How many nearest points each is joined to.
        noise: The standard deviation of the Gaussian noise on the coordinates.
        ratio: The radius of the inner circle. That of the outer is 1.
        train: The share of the nodes that train, in each of ten splits.
        val: The share of the nodes that validate.
        seed: The seed of all draws.
    """
    if not 0 < neighbours < num_nodes:
        raise ValueError(f"neighbours must be from 1 to {num_nodes - 1}, not {neighbours}")
    rng = np.random.default_rng(seed)
    labels = rng.permutation(num_nodes) % 2
    angle = rng.uniform(0, 2 * np.pi, num_nodes)
    points = np.where(labels, ratio, 1.0)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    points += rng.normal(0, noise, points.shape)
    nearest = np.asarray(KDTree(points).query(points, neighbours + 1)[1])[:, 1:]
    graph = Graph.from_edges(np.arange(num_nodes).repeat(neighbours), nearest.ravel())
    return _synthetic("two-circles", graph, points, labels, ("outer", "inner"), train, val, seed)


def ba_high(
    num_nodes: int = 200,
    *,
    attachments: int = 10,
    width: int = 50,
    shift: float = 0.5,
    train: float = 0.05,
    val: float = 0.05,
    seed: int = 0,
) -> Dataset:
    """The labels and features of `independent_set` on a Barabási-Albert graph.

    Args:
        num_nodes: The number of nodes.
        attachments: How many earlier nodes each new one is joined to.
        width: The number of features.
        shift: Each feature is N(+shift, 1) inside the set, and N(-shift, 1) outside it.
        train: The share of the nodes that train, in each of ten splits.
        val: The share of the nodes that validate.
        seed: The seed of all draws.
    """
    graph = barabasi_albert(num_nodes, attachments, seed)
    return independent_set(
        graph, width=width, shift=shift, train=train, val=val, seed=seed, name="ba-high"
    )


def independent_set(
    graph: Graph,
    *,
    width: int = 50,
    shift: float = 0.5,
    train: float = 0.05,
    val: float = 0.05,
    seed: int = 0,
    name: str = "independent-set",
) -> Dataset:
    """High-frequency labels on any graph: class 1 is a random maximal independent set.

    Args:
        graph: The graph.
        width: The number of features.
        shift: Each feature is N(+shift, 1) inside the set, and N(-shift, 1) outside it.
        train: The share of the nodes that train, in each of ten splits.
        val: The share of the nodes that validate.
        seed: The seed of all draws.
        name: The name of the data set.
    """
    rng = np.random.default_rng([seed, 1])
    labels = np.zeros(graph.num_nodes, np.int64)
    blocked = np.zeros(graph.num_nodes, bool)
    indptr, indices = graph.indptr, graph.indices
    for node in rng.permutation(graph.num_nodes):
        if not blocked[node]:
            labels[node] = 1
            blocked[indices[indptr[node] : indptr[node + 1]]] = True
    features = rng.normal(shift * (2 * labels - 1)[:, None], 1, (graph.num_nodes, width))
    return _synthetic(name, graph, features, labels, ("rest", "independent"), train, val, seed)


def barabasi_albert(num_nodes: int, attachments: int, seed: int = 0) -> Graph:
    """Each new node joins `attachments` distinct earlier ones, drawn in proportion to degree."""
    if not 0 < attachments < num_nodes:
        raise ValueError(f"attachments must be from 1 to {num_nodes - 1}, not {attachments}")
    rng = np.random.default_rng(seed)
    # A node occurs in `ends` once for each of its edges, so a uniform draw is a draw by degree.
    ends = np.empty((num_nodes - attachments, 2, attachments), np.int64)
    ends[:, 0] = np.arange(attachments, num_nodes)[:, None]
    ends[0, 1] = np.arange(attachments)
    for step in range(1, len(ends)):
        chosen: set[int] = set()
        while len(chosen) < attachments:
            chosen.update(rng.choice(ends[:step].ravel(), attachments - len(chosen)).tolist())
        ends[step, 1] = sorted(chosen)
    return Graph.from_edges(ends[:, 0].ravel(), ends[:, 1].ravel())


def _synthetic(
    name: str,
    graph: Graph,
    features: NDArray[np.float64],
    labels: NDArray[np.int64],
    class_names: tuple[str, str],
    train: float,
    val: float,
    seed: int,
) -> Dataset:
    return Dataset(
        graph,
        features.astype(np.float32),
        labels,
        [stratified_split(labels, train, val, seed * _SPLITS + i) for i in range(_SPLITS)],
        class_names,
        name=name,
        synthetic=True,
        notes=[SYNTHETIC.format(seed)],
    )
