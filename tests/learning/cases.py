"""Small data sets whose best model is known by construction."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from gfnn_fast import Dataset, Graph, Split, read_tables
from gfnn_fast.features.columns import Columns
from gfnn_fast.features.scaling import ColumnScaling
from gfnn_fast.features.source import Scene
from gfnn_fast.features.workspace import Workspace
from gfnn_fast.learning import NodeClassifier, NodeRegressor
from gfnn_fast.learning.blending import Evidence


def blocks(n=240, classes=3, signal=0.6, inside=0.9, seed=0, width=6, degree=8):
    """Noisy class means as features; the share `inside` of the edges stays in a class."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) % classes
    sources = rng.integers(0, n, n * degree // 2)
    step = np.where(rng.random(sources.size) < inside, 0, rng.integers(1, classes, sources.size))
    members = np.argsort(labels, kind="stable").reshape(classes, -1)
    wanted = (labels[sources] + step) % classes
    targets = members[wanted, rng.integers(0, n // classes, sources.size)]
    features = signal * np.eye(classes, width)[labels] + rng.standard_normal((n, width))
    split = Split(*np.split(rng.permutation(n), [n // 2, 3 * n // 4]))
    return Dataset(Graph.from_edges(sources, targets, num_nodes=n), features, labels, [split])


def words(n=240, vocabulary=120, seed=0):
    """Sparse word counts, in which each class favours a third of the vocabulary."""
    data = blocks(n, seed=seed)
    favoured = np.arange(vocabulary) % 3 == data.labels[:, None]
    counts = np.random.default_rng(seed).poisson(np.where(favoured, 0.12, 0.04))
    return replace(data, features=sp.csr_array(counts))


def multi_label(seed=0):
    data = blocks(classes=4, signal=1.0, seed=seed)
    labels = np.column_stack([data.labels % 2, data.labels // 2, data.labels == 0])
    return Dataset(data.graph, data.features, labels, data.splits, ["odd", "high", "first"])


def values(n=600, seed=0):
    """Prices on a ring with chords: partly a feature's doing, and partly the region's."""
    rng, nodes = np.random.default_rng(seed), np.arange(n)
    graph = Graph.from_edges(np.tile(nodes, 2), np.concatenate([nodes + 1, nodes + 3]) % n)
    features = rng.standard_normal((n, 3))
    prices = 5000 + 100 * features[:, 0] + 150 * np.sin(nodes / 12) + rng.standard_normal(n)
    return Dataset(
        graph, features, prices, [Split(*np.split(rng.permutation(n), [n // 2, 3 * n // 4]))]
    )


def mines(side=36, seed=0):
    """Minesweeper: half of the cells show how many of their eight neighbours are mines."""
    rng, near = (
        np.random.default_rng(seed),
        sp.diags_array([1.0] * 3, offsets=[-1, 0, 1], shape=(side, side)),
    )
    graph = Graph.from_scipy(sp.kron(near, near, "csr"))
    is_mine = rng.random(side**2) < 0.2
    shown = np.where(rng.random(side**2) < 0.5, 1 + np.minimum(graph.to_scipy() @ is_mine, 5), 0)
    return Dataset(graph, np.eye(7)[shown.astype(int)], is_mine)


def stripes(n, columns=4, seed=0):
    """Stripes in the first column, which the sign of the second flips. The graph says nothing."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n, columns))
    graph = Graph.from_edges(*rng.integers(n, size=(2, 2 * n)), num_nodes=n)
    return Dataset(graph, x, (np.floor(4 * x[:, 0]) % 2 == 0) ^ (x[:, 1] > 0))


BY, IN, CITES = ("paper", "by", "author"), ("paper", "in", "venue"), ("author", "cites", "author")


def links(rows, columns, shape):
    return sp.csr_array((np.ones(len(rows)), (rows, columns)), shape).sign()


def authors(n=600, seed=0, features=True, noise=1):
    """An author's class is that of the venues of their papers, which also sets the papers' columns.

    So many relations of random edges among the authors drown that in the merged graph.
    """
    rng, papers, venues = np.random.default_rng(seed), 2 * n, 12
    labels, writers = np.arange(n) % 3, np.arange(papers) // 2
    places = labels[writers] + 3 * rng.integers(venues // 3, size=papers)
    matrices = {
        BY: links(np.arange(papers), writers, (papers, n)),
        IN: links(np.arange(papers), places, (papers, venues)),
    }
    for number in range(noise):
        relation = ("author", f"meets {number}", "author") if number else CITES
        matrices[relation] = links(*rng.integers(n, size=(2, 12 * n // noise + n)), (n, n))
    graph = Graph.from_scipy(matrices)
    of_papers = 0.3 * np.eye(3, 4)[places % 3] + rng.standard_normal((papers, 4))
    x = sp.block_diag([of_papers, rng.standard_normal((n, 2)), np.empty((venues, 0))]).toarray()
    nodes, every = graph.nodes_of("author"), np.full(graph.num_nodes, -1)
    every[nodes] = labels
    split = Split(*np.split(rng.permutation(nodes), [n // 3, 2 * n // 3]))
    return Dataset(graph, x if features else x[:, :0], every, [split])


def rating_tables(n=800, seed=0, start="2020-01-01"):
    """Cheats are the people who have had a rating below -5. The other columns say nothing."""
    rng, rows = np.random.default_rng(seed), 8 * n
    ages = rng.uniform(0, 400, rows)
    edges = pd.DataFrame(
        {
            "source": (raters := rng.integers(n, size=rows)),
            "target": (raters + rng.integers(1, n, rows)) % n,
            "rating": rng.integers(-5, 11, rows),
            "when": pd.Timestamp(start) + pd.to_timedelta(400 - ages, "D"),
            "way": rng.choice(["card", "cash", "gift"], rows),
        }
    )
    is_cheat = rng.random(n) < 0.3
    edges.loc[edges.drop_duplicates("target").query("@is_cheat[target]").index, "rating"] = -9
    is_cheat &= np.isin(np.arange(n), edges.target)
    return edges, pd.DataFrame({"id": range(n), "label": is_cheat.astype(int)})


def ratings(**options):
    return read_tables(*rating_tables(), edge_columns=["rating", "when", "way"], **options)


def scene(graph, x=None, known=None, memory=None):
    x = np.empty((graph.num_nodes, 0)) if x is None else x
    return Scene(graph, x, np.arange(graph.num_nodes), known, Workspace(memory, 1))


def as_given(width):
    """A source that leaves small features as they are."""
    return Columns(ColumnScaling(np.arange(width), np.zeros(width), np.ones(width), width))


def estimator(data, *arguments, **options):
    return (NodeRegressor if data.task == "regression" else NodeClassifier)(*arguments, **options)


def with_every_candidate(data):
    """A model in whose blends every candidate has a weight, so that every path is in use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Evidence, "calibrated", lambda *_: ((1.0, 0.0), 1.0))
        patch.setattr(
            Evidence, "blended", lambda _, each, *__: np.append(np.ones(len(each)) / len(each), 0)
        )
        return estimator(data, epochs=3).fit(data)


def one_way(data):
    """The data with a weight and a direction for each edge. A few edges keep both directions."""
    rng, matrix = np.random.default_rng(0), data.graph.to_scipy()
    matrix.data = rng.lognormal(3, 1, matrix.nnz) * (rng.random(matrix.nnz) < 0.6)
    return replace(data, graph=Graph.from_scipy(matrix, directed=True))


def named(data, prefix="n"):
    ids = [f"{prefix}{node}" for node in range(data.graph.num_nodes)]
    return replace(data, graph=Graph.from_scipy(data.graph.to_scipy(), node_ids=ids))


def side_by_side(first, second, **changes):
    """Both graphs with no edge between them, and the first one's split."""
    graph = Graph.from_scipy(sp.block_diag([first.graph.to_scipy(), second.graph.to_scipy()]))
    features = np.concatenate([first.features, second.features])
    labels = np.concatenate([first.labels, second.labels])
    return replace(first, graph=graph, features=features, labels=labels, **changes)


def unlabelled(data):
    return Dataset(data.graph, data.features, np.full(data.graph.num_nodes, -1))


def brief(model, epochs=4, kind=NodeClassifier, **options):
    return kind(model, epochs=epochs, **options)


def held_out_score(model, data, name="accuracy"):
    return model.fit(data).score(data, data.splits[0].test)[name]


def accuracy(model, data, nodes=None):
    nodes = data.splits[0].test if nodes is None else nodes
    return np.mean(model.predict(data, nodes) == data.labels[nodes])


def write_tables(folder, data, ids=None, names=("red", "green", "blue")):
    """Write edges.csv and nodes.csv, and return the command-line options that read them."""
    ids = ids or [f"user{node}" for node in range(data.graph.num_nodes)]
    pairs = zip(*sp.triu(data.graph.to_scipy()).nonzero(), strict=True)
    write_csv(folder / "edges.csv", [["source", "target"], *([ids[u], ids[v]] for u, v in pairs)])
    nodes = (
        [node, f"{x[0]:.3f}", f"{x[1]:.3f}", "north" if x[2] > 0.3 else "south", names[label]]
        for node, x, label in zip(ids, data.features, data.labels, strict=True)
    )
    write_csv(folder / "nodes.csv", [["id", "age", "score", "region", "team"], *nodes])
    return ["--edges", str(folder / "edges.csv"), "--nodes", str(folder / "nodes.csv")]


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))
