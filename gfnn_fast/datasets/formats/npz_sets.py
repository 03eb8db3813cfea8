"""Single npz files: the heterophilous sets and gnn-benchmark."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast.data import Dataset, Split
from gfnn_fast.datasets.arrays import Npz, dense_labels, read_sparse
from gfnn_fast.datasets.assembly import graph_of_matrix, graph_of_pairs
from gfnn_fast.datasets.files import DataError, blaming
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.graph import Graph


def is_dataset(archive: Npz) -> bool:
    return "node_labels" in archive or _prefix(archive, "adj") is not None


def graph(path: Path, stem: str, reader: Reader) -> Graph:
    archive = Npz(path)
    if "node_labels" in archive:
        edges = archive["edges"]
        if edges.ndim != 2 or edges.shape[1] != 2:
            raise DataError(f"{archive.path}: 'edges' must have two columns, not {edges.shape}")
        return graph_of_pairs(
            reader, archive.path, edges[:, 0], edges[:, 1], len(archive["node_labels"])
        )
    matrix = read_sparse(archive, str(_prefix(archive, "adj")))
    return graph_of_matrix(reader, path, matrix, _names(archive, "node_names"))


def dataset(path: Path, name: str, reader: Reader) -> Dataset:
    archive, whole = Npz(path), graph(path, name, reader)
    with blaming(archive.path):
        if "node_labels" in archive:
            masks = (np.atleast_2d(archive[f"{part}_masks"]) for part in ("train", "val", "test"))
            splits = [Split(*(m != 0 for m in parts)) for parts in zip(*masks, strict=True)]
            features = archive["node_features"].astype(np.float32, copy=False)
            return Dataset(whole, features, archive["node_labels"], splits, name=name)
        if prefix := _prefix(archive, "attr"):
            features = read_sparse(archive, prefix).astype(np.float32, copy=False)
        elif "attr_matrix" in archive:
            features = archive["attr_matrix"].astype(np.float32, copy=False)
        else:
            features = np.empty((whole.num_nodes, 0), np.float32)
        if prefix := _prefix(archive, "labels"):
            labels = dense_labels(path, read_sparse(archive, prefix))
        else:
            labels = archive["labels"] if "labels" in archive else np.full(whole.num_nodes, -1)
        names = _names(archive, "class_names")
        classes = () if names is None else [*names]
        return Dataset(whole, features, labels, (), classes, draws_split=reader.draws_split)


def _prefix(archive: Npz, matrix: str) -> str | None:
    spellings = (f"{matrix}_", f"{matrix}_matrix.")
    return next((prefix for prefix in spellings if f"{prefix}indptr" in archive), None)


def _names(archive: Npz, key: str) -> NDArray[Any] | None:
    """Optional names, skipped where they are pickled or cannot tell things apart."""
    if key not in archive or archive.is_pickled(key):
        return None
    names = archive[key]
    if names.ndim != 1 or np.unique(names).size < names.size:
        return None
    return names if names.dtype.kind in "iu" else names.astype(str).astype(object)
