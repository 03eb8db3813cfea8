"""What a graph's file holds, and the ways there from a matrix and from lists of nodes and edges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.arrays import dense_labels
from gfnn_fast.datasets.assembly import check_values, graph_of_matrix, graph_of_pairs
from gfnn_fast.datasets.files import DataError, check_declared
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.edges import UNNAMED_SIDES, EdgeList, Side, edge_weights
from gfnn_fast.datasets.tables.ids import Ids, ids_from_text
from gfnn_fast.datasets.tables.names import WEIGHTS
from gfnn_fast.datasets.tables.nodes import Part
from gfnn_fast.datasets.tables.spooling import Further
from gfnn_fast.datasets.tables.table import Table, numbered
from gfnn_fast.graph import Graph

Attributes = dict[Any, Any]

TWO_WAY = object()  # No attribute of a file can have this name.

_END_OPTIONS = ("source_column", "target_column", "header")


@dataclass(frozen=True, eq=False)
class Network:
    """`links` is a table whose columns are yet to be chosen, an edge list, or a finished graph."""

    links: Table | EdgeList | Graph
    parts: Sequence[Part] = ()  # What the same file says about the nodes.
    is_numbered: bool = False  # Whether the ids are only a matrix's row numbers.
    further: Further | None = None  # The rest of a table that is only a list's first block.


def from_matrix(
    source: object,
    matrix: Any,
    reader: Reader,
    row_ids: Ids | None = None,
    column_ids: Ids | None = None,
    parts: Sequence[Part] = (),
) -> Network:
    """With `bipartite`, the rows are one side and the columns the other."""
    reader.refuse_unused(source, "is no edge list", *_END_OPTIONS, "weight_column")
    if not reader.options.bipartite:
        return Network(graph_of_matrix(reader, source, matrix, row_ids), parts, row_ids is None)
    if parts:
        raise DataError(f"{source} describes one kind of node, so --bipartite does not apply")
    entries = sp.coo_array(matrix)
    check_values(reader, source, entries)
    entries.eliminate_zeros()
    sides = [
        Side(name, np.arange(size) if ids is None else ids)
        for name, size, ids in zip(UNNAMED_SIDES, entries.shape, (row_ids, column_ids), strict=True)
    ]
    return Network(EdgeList(str(source), sides, entries.row, entries.col, entries.data))


def from_records(
    path: Path,
    nodes: dict[Any, Attributes],
    edges: Iterable[tuple[Any, Any, Attributes]],
    reader: Reader,
) -> Network:
    """From each node's attributes by its id, and each edge's ends and attributes.

    An edge that the file declares to have no direction has the attribute `TWO_WAY`.
    """
    reader.refuse_unused(path, "is no edge list", *_END_OPTIONS, "sheet")
    if reader.given.get("bipartite"):
        raise DataError(f"{path} has an id of its own for each node, so leave --bipartite out")
    if not nodes:
        raise DataError(f"{path} has no nodes")
    position, edges = {node: place for place, node in enumerate(nodes)}, list(edges)
    ends = np.array([(position[u], position[v]) for u, v, _ in edges], np.int64).reshape(-1, 2)
    is_two_way = np.array([attributes.pop(TWO_WAY, False) for *_, attributes in edges], bool)
    about_edges = _table(path, [attributes for *_, attributes in edges])
    if usual := about_edges.headed_by(WEIGHTS):  # These formats leave out a weight of 1.
        about_edges.columns[usual] = about_edges.columns[usual].fill_null("1")
    weights = edge_weights(about_edges, reader)
    if unused := [
        name for name in about_edges.names if name not in (reader.options.weight_column, "id")
    ]:
        reader.notes.append(f"left out the edges' attributes {listed(unused)}")
    ids = ids_from_text(list(map(str, nodes)))
    graph = graph_of_pairs(
        reader, path, ends[:, 0], ends[:, 1], len(nodes), weights, ids, is_two_way
    )
    about_nodes = _table(path, list(nodes.values()))
    parts = [Part("nodes", str(path), about_nodes, ids=graph.node_ids)]
    return Network(graph, parts if about_nodes.columns else ())


def _table(path: Path, records: list[Attributes]) -> Table:
    """A column for each attribute. Nested ones, which say how to draw a node, are left aside."""
    cells: dict[str, dict[int, str]] = {}
    for row, record in enumerate(records):
        for name, value in record.items():
            if value is not None and not isinstance(value, dict):
                cells.setdefault(str(name), {})[row] = str(value).strip()
    check_declared(
        path, len(cells) * len(records), "attribute cells", sum(map(len, cells.values()))
    )
    rows = range(len(records))
    columns = {name: pa.array(map(own.get, rows), pa.string()) for name, own in cells.items()}
    return Table(str(path), columns, decimal=".")


def array_part(role: str, path: Path, array: Any) -> Part:
    """Features stay an array. Labels become a table, to be read as any other labels are."""
    if role == "features":
        return Part(role, str(path), array=array)
    dense = dense_labels(path, array) if sp.issparse(array) else array
    native = dense.dtype.newbyteorder("=") if dense.dtype.kind != "b" else np.int8
    columns = (pa.array(np.array(cells, native)) for cells in np.atleast_2d(dense.T))
    return Part(role, str(path), Table(str(path), numbered(columns), False, is_array=True))
