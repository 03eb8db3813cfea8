"""The layouts that keep the graph as NetworkX's node-link JSON: GraphSAGE and DGL's PPI."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast.data import Dataset, Split
from gfnn_fast.datasets.published.job import Job
from gfnn_fast.datasets.published.reddit import scatter_labels
from gfnn_fast.graph import Graph
from gfnn_fast.io.cells.ids import ids_of
from gfnn_fast.io.errors import DataError, reading, require
from gfnn_fast.io.files.arrays import map_npy
from gfnn_fast.io.files.content import read_json
from gfnn_fast.io.formats.node_link import positions, read_document
from gfnn_fast.io.infer.declared import of_json
from gfnn_fast.io.read.links import Pairs

_PPI_PARTS = ("train", "valid", "test")
_BYTES_PER_LETTER = 12  # What a JSON file of links takes once Python has parsed it.


def _read(path: Path, job: Job) -> tuple[list[dict[str, Any]], list[Any], NDArray[Any], bool]:
    """The nodes, their ids, the links as pairs of positions, and whether those run both ways."""
    require(path)
    job.require_fit(path, _BYTES_PER_LETTER * path.stat().st_size)
    document = read_document(path)
    layout = of_json(document, job.options, is_networkx_1=True)
    pairs = np.array(positions(document, layout), np.int64).reshape(-1, 2)
    return document.nodes, document.ids("id"), pairs, document.is_two_way


def _sage_parts(job: Job) -> tuple[Graph, list[dict[str, Any]]]:
    """The graph and its nodes. Reddit's id map has some that its graph file lacks."""
    path, id_path = job.path / f"{job.stem}-G.json", job.path / f"{job.stem}-id_map.json"
    nodes, ids, links, is_two_way = _read(path, job)
    known = set(map(str, ids))
    if lone := [
        key for key in (read_json(id_path) if id_path.exists() else ()) if key not in known
    ]:
        job.notes.append(f"kept {len(lone):,} nodes that only {id_path.name} names")
    node_ids = np.array(ids_of([*ids, *lone]))
    graph = job.graph_of_pairs(
        path, Pairs(links[:, 0], links[:, 1], None, is_two_way), node_ids.size, node_ids
    )
    return graph, [*nodes, *({"id": key} for key in lone)]


def sage_graph(job: Job) -> Graph:
    return _sage_parts(job)[0]


def sage(job: Job) -> Dataset:
    names = ("G.json", "id_map.json", "class_map.json", "feats.npy")
    _, id_path, class_path, feature_path = paths = [
        job.path / f"{job.stem}-{name}" for name in names
    ]
    require(*paths)
    graph, nodes = _sage_parts(job)
    keys = list(map(str, graph.node_ids.tolist()))
    with reading(id_path):
        row_of = read_json(id_path)
        rows = np.array([row_of[key] for key in keys], np.uint64)
        features = job.features(map_npy(feature_path), rows)
    with reading(class_path):
        classes = read_json(class_path)
        known = [number for number, key in enumerate(keys) if key in classes]
        labels = scatter_labels(known, [classes[keys[number]] for number in known], len(keys))
    flagged = np.array(["val" in node and "test" in node for node in nodes])
    val, test = (np.array([bool(node.get(flag)) for node in nodes]) for flag in ("val", "test"))
    splits = [Split(flagged & ~val & ~test, val & ~test, test)] * bool(flagged.any())
    return Dataset(graph, features, labels, splits, inductive=True)


def _ppi_parts(job: Job) -> tuple[Graph, list[int]]:
    """The union of the three parts, whose node ids each start at 0, and their sizes."""
    sizes: list[int] = []
    pairs = []
    for part in _PPI_PARTS:
        path = job.path / f"{part}_graph.json"
        _, ids, links, is_two_way = _read(path, job)
        if ids != list(range(len(ids))):
            raise DataError(f"{path}: DGL's PPI layout lists its nodes in order from 0")
        pairs.append(links + sum(sizes))
        sizes.append(len(ids))
    links = np.concatenate(pairs)
    return job.graph_of_pairs(
        job.path, Pairs(links[:, 0], links[:, 1], None, is_two_way), sum(sizes)
    ), sizes


def ppi_graph(job: Job) -> Graph:
    return _ppi_parts(job)[0]


def ppi(job: Job) -> Dataset:
    names = ("graph.json", "feats.npy", "labels.npy")
    require(*(job.path / f"{part}_{name}" for part in _PPI_PARTS for name in names))
    graph, sizes = _ppi_parts(job)

    def stacked(name: str) -> NDArray[np.float32]:
        arrays = [map_npy(job.path / f"{part}_{name}") for part in _PPI_PARTS]
        for part, array, size in zip(_PPI_PARTS, arrays, sizes, strict=True):
            if array.shape != (size, *arrays[0].shape[1:]):
                raise DataError(f"{job.path / part}_{name} is {array.shape}, for {size:,} nodes")
        return np.concatenate(arrays, dtype=np.float32)

    split = Split(*np.split(np.arange(graph.num_nodes), np.cumsum(sizes)[:2]))
    return Dataset(graph, stacked("feats.npy"), stacked("labels.npy"), [split], inductive=True)
