"""The layouts that keep the graph as NetworkX's node-link JSON: GraphSAGE and DGL's PPI."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast.data import Dataset, Split
from gfnn_fast.datasets.arrays import map_npy
from gfnn_fast.datasets.assembly import graph_of_pairs
from gfnn_fast.datasets.files import DataError, read_json, reading, require
from gfnn_fast.datasets.formats.network import TWO_WAY
from gfnn_fast.datasets.formats.node_link import read_document
from gfnn_fast.datasets.layouts.reddit import read_features, scatter_labels
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.ids import ids_from_text
from gfnn_fast.graph import Graph

_PPI_PARTS = ("train", "valid", "test")


def _read(path: Path, reader: Reader) -> tuple[list[dict[str, Any]], list[Any], NDArray[Any], bool]:
    """The nodes, their ids, the links as pairs of positions, and whether those run both ways."""
    nodes, links, pairs = read_document(path, reader)
    return nodes, [node["id"] for node in nodes], pairs, any(one[TWO_WAY] for one in links[:1])


def _sage_parts(folder: Path, stem: str, reader: Reader) -> tuple[Graph, list[dict[str, Any]]]:
    """The graph and its nodes. Reddit's id map has some that its graph file lacks."""
    path, id_path = folder / f"{stem}-G.json", folder / f"{stem}-id_map.json"
    nodes, ids, links, is_two_way = _read(path, reader)
    known = set(map(str, ids))
    if lone := [
        key for key in (read_json(id_path) if id_path.exists() else ()) if key not in known
    ]:
        reader.notes.append(f"kept {len(lone):,} nodes that only {id_path.name} names")
    node_ids = ids_from_text([*map(str, ids), *lone])
    graph = graph_of_pairs(
        reader, path, links[:, 0], links[:, 1], node_ids.size, None, node_ids, is_two_way
    )
    return graph, [*nodes, *({"id": key} for key in lone)]


def sage_graph(folder: Path, stem: str, reader: Reader) -> Graph:
    return _sage_parts(folder, stem, reader)[0]


def sage(folder: Path, stem: str, reader: Reader) -> Dataset:
    names = ("G.json", "id_map.json", "class_map.json", "feats.npy")
    _, id_path, class_path, feature_path = paths = [folder / f"{stem}-{name}" for name in names]
    require(*paths)
    graph, nodes = _sage_parts(folder, stem, reader)
    keys = [str(node["id"]) for node in nodes]
    with reading(id_path):
        row_of = read_json(id_path)
        rows = np.array([row_of[key] for key in keys], np.uint64)
        features = read_features(feature_path)[rows]
    with reading(class_path):
        classes = read_json(class_path)
        known = [number for number, key in enumerate(keys) if key in classes]
        labels = scatter_labels(known, [classes[keys[number]] for number in known], len(keys))
    flagged = np.array(["val" in node and "test" in node for node in nodes])
    val, test = (np.array([bool(node.get(flag)) for node in nodes]) for flag in ("val", "test"))
    splits = [Split(flagged & ~val & ~test, val & ~test, test)] * bool(flagged.any())
    return Dataset(graph, features, labels, splits, inductive=True, name=stem)


def _ppi_parts(folder: Path, reader: Reader) -> tuple[Graph, list[int]]:
    """The union of the three parts, whose node ids each start at 0, and their sizes."""
    sizes: list[int] = []
    pairs = []
    for part in _PPI_PARTS:
        path = folder / f"{part}_graph.json"
        _, ids, links, is_two_way = _read(path, reader)
        if ids != list(range(len(ids))):
            raise DataError(f"{path}: DGL's PPI layout lists its nodes in order from 0")
        pairs.append(links + sum(sizes))
        sizes.append(len(ids))
    links = np.concatenate(pairs)
    return graph_of_pairs(
        reader, folder, links[:, 0], links[:, 1], sum(sizes), is_two_way=is_two_way
    ), sizes


def ppi_graph(folder: Path, stem: str, reader: Reader) -> Graph:
    return _ppi_parts(folder, reader)[0]


def ppi(folder: Path, stem: str, reader: Reader) -> Dataset:
    names = ("graph.json", "feats.npy", "labels.npy")
    require(*(folder / f"{part}_{name}" for part in _PPI_PARTS for name in names))
    graph, sizes = _ppi_parts(folder, reader)

    def stacked(name: str) -> NDArray[np.float32]:
        arrays = [map_npy(folder / f"{part}_{name}") for part in _PPI_PARTS]
        for part, array, size in zip(_PPI_PARTS, arrays, sizes, strict=True):
            if array.shape != (size, *arrays[0].shape[1:]):
                raise DataError(f"{folder / part}_{name} is {array.shape}, for {size:,} nodes")
        return np.concatenate(arrays, dtype=np.float32)

    split = Split(*np.split(np.arange(graph.num_nodes), np.cumsum(sizes)[:2]))
    return Dataset(graph, stacked("feats.npy"), stacked("labels.npy"), [split], inductive=True)
