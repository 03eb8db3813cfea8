"""Cora, Citeseer and Pubmed as Yang, Cohen and Salakhutdinov publish them."""

from itertools import chain

import numpy as np
import scipy.sparse as sp

from gfnn_fast.data import Dataset, Split
from gfnn_fast.datasets.published.job import Job
from gfnn_fast.datasets.published.pickles import read_pickle
from gfnn_fast.graph import Graph
from gfnn_fast.io.errors import DataError, reading, require
from gfnn_fast.io.files.content import read_bytes
from gfnn_fast.io.files.limits import check_declared
from gfnn_fast.io.read.links import Pairs

PARTS = ("allx", "ally", "tx", "ty", "y", "test.index", "graph")
_VALIDATION_NODES = 500


def graph(job: Job) -> Graph:
    path = job.path / f"ind.{job.stem}.graph"
    neighbours = read_pickle(path)
    with reading(path):
        if not isinstance(neighbours, dict) or {*map(type, neighbours.values())} - {list}:
            raise ValueError("it holds no lists of neighbours")
        nodes = np.fromiter(neighbours, np.int64)
        counts = [len(row) for row in neighbours.values()]
        if sum(counts) > path.stat().st_size:
            raise ValueError("it repeats one neighbour list by reference")
        targets = np.fromiter(chain.from_iterable(neighbours.values()), np.int64)
        num_nodes = int(max(nodes.max(), targets.max(initial=0))) + 1
    check_declared(path, num_nodes, "nodes", targets.size)
    return job.graph_of_pairs(path, Pairs(np.repeat(nodes, counts), targets), num_nodes)


def dataset(job: Job) -> Dataset:
    paths = {part: job.path / f"ind.{job.stem}.{part}" for part in PARTS}
    require(*paths.values())
    whole = graph(job)
    allx, ally, tx, ty, y = (read_pickle(paths[part]) for part in PARTS[:5])
    with reading(paths["test.index"]):
        test = np.array(read_bytes(paths["test.index"]).decode("utf-8-sig").split(), np.int64)
        if test.size != tx.shape[0] or test.min() < allx.shape[0] or test.max() >= whole.num_nodes:
            raise ValueError(f"it must list the node of each of tx's {tx.shape[0]:,} rows")
    if (ally.shape[0], ty.shape[0]) != (allx.shape[0], tx.shape[0]):
        raise DataError(f"{job.path}: ally and ty must have as many rows as allx and tx")

    # Stored row i belongs to node owners[i]. Nodes that own no row keep zeros and label -1.
    owners = np.concatenate([np.arange(allx.shape[0]), test])
    rows = sp.vstack([sp.coo_array(allx), sp.coo_array(tx)]).tocoo()
    shape = (whole.num_nodes, rows.shape[1])
    features = sp.csr_array((rows.data.astype(np.float32), (owners[rows.row], rows.col)), shape)
    one_hot = np.vstack([ally, ty])
    labels = np.full(whole.num_nodes, -1)
    labels[owners] = np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), -1)
    val = np.arange(len(y), min(len(y) + _VALIDATION_NODES, len(ally)))
    absent = whole.num_nodes - owners.size
    return Dataset(
        whole,
        features,
        labels,
        [Split(np.arange(len(y)), val, np.sort(test))],
        [str(number) for number in range(one_hot.shape[1])],
        notes=[f"{absent:,} nodes have no features or label and are in no split"] * bool(absent),
    )
