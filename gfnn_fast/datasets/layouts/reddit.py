"""The layouts that keep the graph as a SciPy matrix: DGL's Reddit, FastGCN and GraphSAINT."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast.data import Dataset, Split
from gfnn_fast.data.splits import PARTS
from gfnn_fast.datasets.arrays import Npz, map_npy, read_sparse
from gfnn_fast.datasets.assembly import graph_of_matrix
from gfnn_fast.datasets.files import read_json, reading, require
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.graph import Graph


def _matrix_reader(name: str) -> Callable[[Path, str, Reader], Graph]:
    return lambda folder, _, reader: graph_of_matrix(
        reader, folder / name, read_sparse(Npz(folder / name))
    )


dgl_graph = _matrix_reader("reddit_graph.npz")
fastgcn_graph = _matrix_reader("reddit_adj.npz")
saint_graph = _matrix_reader("adj_full.npz")


def dgl(folder: Path, stem: str, reader: Reader) -> Dataset:
    archive = Npz(folder / "reddit_data.npz")
    graph = dgl_graph(folder, stem, reader)
    with reading(archive.path):
        role = archive["node_types"]
        features = archive["feature"].astype(np.float32, copy=False)
        split = Split(role == 1, role == 2, role == 3)
        return Dataset(graph, features, archive["label"], [split], inductive=True)


def fastgcn(folder: Path, stem: str, reader: Reader) -> Dataset:
    archive = Npz(folder / "reddit.npz")
    graph = fastgcn_graph(folder, stem, reader)
    with reading(archive.path):
        split = Split(*(archive[f"{part}_index"] for part in PARTS))
        labels = np.full(graph.num_nodes, -1.0)
        for part in PARTS:
            labels[getattr(split, part)] = archive[f"y_{part}"]
        features = archive["feats"].astype(np.float32, copy=False)
        return Dataset(graph, features, labels, [split], inductive=True)


def saint(folder: Path, stem: str, reader: Reader) -> Dataset:
    require(*(folder / name for name in ("feats.npy", "class_map.json", "role.json")))
    graph = saint_graph(folder, stem, reader)
    with reading(folder / "class_map.json"):
        classes = read_json(folder / "class_map.json")
        labels = scatter_labels([int(key) for key in classes], [*classes.values()], graph.num_nodes)
    with reading(folder / "role.json"):
        role = read_json(folder / "role.json")
        split = Split(role["tr"], role["va"], role["te"])
    return Dataset(graph, read_features(folder / "feats.npy"), labels, [split], inductive=True)


def read_features(path: Path) -> NDArray[np.float32]:
    with reading(path):
        return np.array(map_npy(path), np.float32)


def scatter_labels(positions: list[int], values: list[Any], num_nodes: int) -> NDArray[Any]:
    """Labels for every node, from a class or a row of 0 and 1 for some of them."""
    if min(positions, default=0) < 0:
        raise ValueError(f"it labels the negative position {min(positions)}")
    given = np.array(values, np.float32)
    labels = np.full((num_nodes, *given.shape[1:]), -1, np.float32)
    labels[positions] = given
    return labels
