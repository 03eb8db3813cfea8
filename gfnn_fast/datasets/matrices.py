"""Sparse matrices on disk, and the rules that turn a file's pairs into a graph."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.io
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast.datasets.files import DataError, Npz, check_declared, read_bytes, reading
from gfnn_fast.graph import Graph

SelfLoops = Literal["drop", "keep"]
Merge = Literal["sum", "max", "mean"]


@dataclass(frozen=True)
class Rules:
    """The user's choices about loops, repeats and weights, which every reader honours."""

    self_loops: SelfLoops = "drop"
    merge: Merge | None = None
    unweighted: bool = False

    def __post_init__(self) -> None:
        if self.self_loops not in ("drop", "keep"):
            raise ValueError(f"self_loops must be 'drop' or 'keep', not {self.self_loops!r}")
        if self.merge not in (None, "sum", "max", "mean"):
            raise ValueError(f"merge must be 'sum', 'max' or 'mean', not {self.merge!r}")

    def graph(
        self,
        path: Path,
        sources: NDArray[Any],
        targets: NDArray[Any],
        num_nodes: int,
        weights: NDArray[Any] | None = None,
        node_ids: NDArray[Any] | None = None,
    ) -> Graph:
        if node_ids is not None and np.array_equal(node_ids, np.arange(num_nodes)):
            node_ids = None
        try:
            return Graph.from_edges(
                sources,
                targets,
                None if self.unweighted else weights,
                num_nodes,
                self_loops=self.self_loops,
                merge=self.merge,
                node_ids=node_ids,
            )
        except (ValueError, TypeError) as error:
            hint = "" if weights is None or self.unweighted else " (--unweighted ignores weights)"
            raise DataError(f"{path}: {error}{hint}") from error

    def matrix_graph(self, path: Path, matrix: Any, node_ids: NDArray[Any] | None = None) -> Graph:
        """The graph of an adjacency matrix, in which an entry on either side is an edge."""
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise DataError(f"{path}: an adjacency matrix must be square, not {matrix.shape}")
        matrix = matrix.tocoo(copy=False)
        rows, columns, weights, size = matrix.row, matrix.col, matrix.data, matrix.shape[0]
        del matrix
        if not weights.all():  # a stored zero is no edge, even when weights are ignored
            stored = weights != 0
            rows, columns, weights = rows[stored], columns[stored], weights[stored]
        if weights.dtype.kind != "c" and (weights == 1).all() and self.merge != "sum":
            weights = None
        return self.graph(path, rows, columns, size, weights, node_ids)


def read_sparse(archive: Npz, prefix: str = "") -> Any:
    """A matrix that `scipy.sparse.save_npz` wrote, or CSR arrays whose keys share a prefix."""
    with reading(archive.path):
        kind = str(archive["format"].astype(str)) if not prefix and "format" in archive else "csr"
        if kind not in ("csr", "csc", "coo"):
            raise DataError(f"{archive.path} is in SciPy's {kind} format; save it as CSR or COO")
        shape, values = tuple(archive[f"{prefix}shape"].tolist()), archive[f"{prefix}data"]
        for count, what in zip(shape, ("rows", "columns"), strict=True):
            check_declared(archive.path, count, what, values.size)
        if kind == "coo":
            return sp.coo_array((values, (archive["row"], archive["col"])), shape)
        arrays = (values, archive[f"{prefix}indices"], archive[f"{prefix}indptr"])
        matrix = (sp.csr_array if kind == "csr" else sp.csc_array)(arrays, shape)
        matrix.check_format(full_check=True)
        return matrix


def read_matrix_market(path: Path, rules: Rules) -> Any:
    text = read_bytes(path).removeprefix(b"\xef\xbb\xbf").strip() + b"\n"
    with reading(path):
        rows, columns, entries, layout, _, symmetry = scipy.io.mminfo(io.BytesIO(text))
        if entries > len(text):
            raise ValueError(f"it declares {entries:,} entries in {len(text):,} bytes")
        check_declared(path, max(rows, columns), "nodes", entries)
        matrix = sp.coo_array(scipy.io.mmread(io.BytesIO(text), spmatrix=False))
    if layout == "coordinate" and symmetry == "symmetric" and rules.merge == "sum":
        lower = matrix.row >= matrix.col  # the mirrored entries are no repeats to be added
        matrix = sp.coo_array(
            (matrix.data[lower], (matrix.row[lower], matrix.col[lower])), matrix.shape
        )
    return matrix
