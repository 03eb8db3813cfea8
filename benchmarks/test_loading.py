"""Loading a long edge list beside pandas, and the full Reddit graph in DGL's layout."""

import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp

from benchmarks.memory import peak_memory
from gfnn_fast.datasets import read_graph, standins

LINES, NODES = 10_000_000, 1_000_000


def test_edge_list_of_ten_million_lines(race, tmp_path):
    path = tmp_path / "edges.csv"
    ends = np.random.default_rng(0).integers(NODES, size=(2, LINES))
    pyarrow.csv.write_csv(pa.table(dict(zip(("source", "target"), ends, strict=True))), path)

    def one_direction():
        """The least that a user could do: ids taken as positions, and no mirroring."""
        sources, targets = pd.read_csv(path).to_numpy().T
        size = max(sources.max(), targets.max()) + 1
        return sp.csr_array((np.ones(LINES, np.float32), (sources, targets)), (size, size))

    def undirected():
        matrix = one_direction()
        return matrix + matrix.T

    def check(graph, matrix):
        upper = sp.triu(matrix + matrix.T, 1).astype(bool)
        upper = upper.tocsr()[graph.node_ids][:, graph.node_ids]
        assert graph.num_edges == upper.nnz
        assert (sp.triu(graph.to_scipy()).astype(bool) != upper).nnz == 0

    peers = {"pandas + SciPy": one_direction, "pandas + SciPy, mirrored": undirected}
    race("edge list, 10M lines", lambda: read_graph(path), peers, check=check, floor=1.2)


def write_dgl_reddit(folder, shape):
    """Compressed, with 64-bit values, so that the reader has the most to do."""
    data = standins.dataset(shape)
    graph, split = data.graph, data.splits[0]
    roles = np.ones(graph.num_nodes, np.int32)
    roles[split.val], roles[split.test] = 2, 3
    arrays = {"feature": data.features.astype(np.float64), "label": data.labels}
    np.savez(folder / "reddit_data.npz", node_types=roles, **arrays)
    del data, arrays
    rows = np.repeat(np.arange(graph.num_nodes, dtype=np.int32), np.diff(graph.indptr))
    matrix = sp.coo_matrix((np.ones(rows.size, np.int64), (rows, graph.indices)))
    sp.save_npz(folder / "reddit_graph.npz", matrix)


def test_reddit_full_in_dgl_layout(tmp_path, note):
    shape = standins.SHAPES["reddit-full"]
    write_dgl_reddit(tmp_path, shape)
    start = time.perf_counter()
    peak = peak_memory(
        "from gfnn_fast.datasets import load_dataset\n"
        f"data = load_dataset({str(tmp_path)!r})\n"
        f"assert data.graph.num_edges == {shape.edges}\n"
        f"assert data.features.shape == {(shape.nodes, shape.features)}\n"
    )
    seconds = time.perf_counter() - start
    note("reddit-full in DGL's layout", f"{seconds:.1f} s, {peak / 1e9:.2f} GB")
    assert seconds < 30
    assert peak < 5e9
