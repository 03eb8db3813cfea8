"""Single npz files: the heterophilous sets and gnn-benchmark."""

from pathlib import Path

import numpy as np

from gfnn_fast.data import Dataset, Split
from gfnn_fast.datasets.published.job import Job
from gfnn_fast.graph import Graph
from gfnn_fast.io.files.arrays import Npz, dense_labels, read_sparse
from gfnn_fast.io.formats import matrices
from gfnn_fast.io.formats.contents import Listed
from gfnn_fast.io.formats.matrices import sparse_prefix, stored_names
from gfnn_fast.io.read.links import Pairs


def is_dataset(path: Path) -> bool:
    return "node_labels" in (archive := Npz(path)) or sparse_prefix(archive, "adj") is not None


def graph(job: Job) -> Graph:
    edges, ids, *_ = matrices.npz(job.path)
    if isinstance(edges, Listed):
        return job.graph_of_pairs(job.path, Pairs(*edges.ends.T), edges.nodes)
    return job.graph_of_matrix(job.path, edges, None if ids is None else np.array(ids))


def dataset(job: Job) -> Dataset:
    archive, whole = Npz(job.path), graph(job)
    if "node_labels" in archive:
        masks = (np.atleast_2d(archive[f"{part}_masks"]) for part in ("train", "val", "test"))
        splits = [Split(*(m != 0 for m in parts)) for parts in zip(*masks, strict=True)]
        features = archive["node_features"].astype(np.float32, copy=False)
        return Dataset(whole, features, archive["node_labels"], splits)
    if prefix := sparse_prefix(archive, "attr"):
        features = read_sparse(archive, prefix).astype(np.float32, copy=False)
    elif "attr_matrix" in archive:
        features = archive["attr_matrix"].astype(np.float32, copy=False)
    else:
        features = np.empty((whole.num_nodes, 0), np.float32)
    if prefix := sparse_prefix(archive, "labels"):
        labels = dense_labels(job.path, read_sparse(archive, prefix))
    else:
        labels = archive["labels"] if "labels" in archive else np.full(whole.num_nodes, -1)
    names = stored_names(archive, "class_names")
    classes = () if names is None else [*names]
    return Dataset(whole, features, labels, (), classes, draws_split=job.draws_split)
