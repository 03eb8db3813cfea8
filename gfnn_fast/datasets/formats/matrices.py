"""Graphs stored as arrays: our own graph file, Matrix Market, and NumPy's two formats."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.io
import scipy.sparse as sp

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.arrays import Npz, map_npy, read_sparse
from gfnn_fast.datasets.assembly import graph_of_file, graph_of_pairs
from gfnn_fast.datasets.files import DataError, check_declared, read_bytes, reading
from gfnn_fast.datasets.formats import grids
from gfnn_fast.datasets.formats import npz_sets as published
from gfnn_fast.datasets.formats.network import Network, from_matrix
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.nodes import Part
from gfnn_fast.datasets.tables.table import Table
from gfnn_fast.graph import Graph


def saved_graph(path: Path, reader: Reader) -> Network:
    """A saved graph is clean already, and keeps whatever loops it was saved with."""
    graph = graph_of_file(reader, path)
    reader.found(had_weights=graph.weights is not None)
    return _finished(path, graph, reader)


def _finished(path: Path, graph: Graph, reader: Reader, *parts: Part) -> Network:
    unused = ["source_column", "target_column", "weight_column", "header", "format"]
    unused += ["bipartite"] if reader.options.bipartite else []
    reader.refuse_unused(path, "is no edge list", *unused)
    return Network(graph, parts)


def matrix_market(path: Path, reader: Reader) -> Network:
    text = read_bytes(path).removeprefix(b"\xef\xbb\xbf").strip() + b"\n"
    text = re.sub(rb"\A%+", b"%%", text)  # The Network Repository starts its files with one mark.
    with reading(path):
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(text))
        if entries > len(text):
            raise ValueError(f"it declares {entries:,} entries in {len(text):,} bytes")
        check_declared(path, max(rows, columns), "nodes", entries)
        matrix = sp.coo_array(scipy.io.mmread(io.BytesIO(text)))
    return from_matrix(path, matrix, reader)


def npy(path: Path, reader: Reader) -> Network:
    return grids.from_array(str(path), map_npy(path), reader)


def npz(path: Path, reader: Reader) -> Network:
    """A published data set's graph, a sparse matrix, or `edges` beside arrays about the nodes."""
    archive = Npz(path)
    if published.is_dataset(archive):
        return _finished(path, published.graph(path, "", reader), reader)
    if "shape" in archive:
        return from_matrix(path, read_sparse(archive), reader)
    name = next((name for name in archive if name in ("edges", "edge_index")), None)
    if name is None:
        raise DataError(
            f"{path} holds {listed(list(archive)) or 'nothing'}, which is no known layout; "
            "save an adjacency matrix with scipy.sparse.save_npz, or call the pairs 'edges'"
        )
    others: dict[str, Any] = {key: archive[key] for key in archive if key != name}
    pairs = archive[name].T if name == "edge_index" else archive[name]
    sizes = {array.shape for array in others.values()}
    if pairs.ndim != 2 or pairs.shape[1] != 2 or len(sizes) > 1 or (len(pairs),) in sizes:
        raise DataError(
            f"{path} must hold pairs of nodes, and beside them only lists with an item for each "
            f"node, but it holds {listed(list(archive))}; save the arrays in files of their own"
        )
    with reading(path):
        columns = {key: pa.array(array) for key, array in others.items()}
    table = Table(str(path), columns, is_array=True)
    graph = graph_of_pairs(
        reader, path, pairs[:, 0], pairs[:, 1], len(table) or _counted_nodes(path, pairs)
    )
    return _finished(path, graph, reader, *([Part("nodes", str(path), table)] if columns else []))


def _counted_nodes(path: Path, pairs: Any) -> int:
    with reading(path):
        count = int(np.max(pairs)) + 1
    check_declared(path, count, "nodes", len(pairs))
    return count
