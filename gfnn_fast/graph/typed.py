"""Building a graph from a table of edges or from matrices, with types and relations."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.scratch import blocks, scratch_array
from gfnn_fast.graph.building import Builder, Merge, SelfLoops, checked_size
from gfnn_fast.graph.edge_table import EdgeTable
from gfnn_fast.graph.file import Contents
from gfnn_fast.graph.ids import checked_ids, unless_positions
from gfnn_fast.graph.on_disk import Room, build_directions
from gfnn_fast.graph.types import TO, TWO_SIDES, Types, checked_relation, written


def from_table(
    types: Types,
    nodes: int,
    ids: NDArray[Any] | None,
    self_loops: SelfLoops,
    directed: bool,
    room: Room | None = None,
    listed: EdgeTable | None = None,
) -> Contents:
    """The graph of all rows of `types.table`, whose ends must have their relation's types.

    Each relation is cleaned as a directed graph is. A pair that several of them share gets their
    greatest weight, unless the table has a rule to merge by. With a `room`, it is built on disk.
    Where the table also has the reverses of some rows, the adjacency comes from those `listed`.
    """
    table = types.table
    assert table is not None
    merge: Merge = table.merge
    if table.weights is not None and merge is None and len(types.relations) > 1:
        merge, strict = "max", Builder(self_loops, None, ids, directed=True)
        for rows in map(table.rows_of, range(len(types.relations))):
            ends = table.sources[rows], table.targets[rows]
            quiet = room and Room(room.memory, room.folder)  # This is no part of the progress.
            build_directions(strict, nodes, *ends, table.weights[rows], quiet)  # It may refuse.
    builder = Builder(self_loops, merge, ids, directed)
    listed = listed or table
    incoming, outgoing, cleaning = build_directions(
        builder, nodes, listed.sources, listed.targets, listed.weights, room
    )
    types = types._replace(table=_only_edges(table, self_loops, room))
    return Contents(incoming, outgoing, directed, cleaning, unless_positions(ids), None, types)


def _only_edges(table: EdgeTable, self_loops: SelfLoops, room: Room | None) -> EdgeTable:
    """The table without the rows that the adjacency leaves out: loops, and weights of zero."""
    shape = table.sources.shape
    is_edge = scratch_array(room.folder, shape, bool) if room else np.empty(shape, bool)
    for part in blocks(is_edge.size):
        is_edge[part] = (table.sources[part] != table.targets[part]) | (self_loops == "keep")
        if table.weights is not None:
            is_edge[part] &= table.weights[part] > 0
    return table if is_edge.all() else table.where(is_edge, room is not None)


def from_matrices(
    matrices: Mapping[Any, Any],
    own_ids: Any,
    self_loops: SelfLoops,
    merge: Merge,
    directed: bool,
    known_counts: Mapping[str, int] | None = None,
) -> Contents:
    """From a matrix for each relation, with a row for each source and a column for each target.

    The types in `known_counts` come first, and need not be part of any relation.
    """
    if not matrices:
        raise ValueError("give a matrix for at least one relation")
    cells = {checked_relation(key): _cells(matrix) for key, matrix in matrices.items()}
    counts = dict(known_counts or {})
    for relation, matrix in cells.items():
        for name, size in zip(relation[::2], matrix.shape, strict=True):
            if counts.setdefault(name, size) != size:
                raise ValueError(
                    f"the matrix of {written(relation)} has the shape {matrix.shape}, but there "
                    f"are {counts[name]:,} nodes of the type {name!r}"
                )
    nodes = checked_size(sum(counts.values()), 2 * sum(one.nnz for one in cells.values()))
    first = dict(zip(counts, np.cumsum([0, *counts.values()]).tolist(), strict=False))
    weights = np.concatenate([one.data for one in cells.values()])
    if weights.dtype.kind not in "biuf":
        raise TypeError(f"weights must be real numbers, not {weights.dtype}")
    table = EdgeTable(
        np.cumsum([0, *(one.nnz for one in cells.values())], dtype=np.int64),
        np.concatenate([one.row + first[r[0]] for r, one in cells.items()], dtype=np.int32),
        np.concatenate([one.col + first[r[2]] for r, one in cells.items()], dtype=np.int32),
        None if (weights == 1).all() else weights.astype(np.float64, copy=False),
        merge,
    )
    types = Types.in_turn(counts, list(cells), table)
    return from_table(types, nodes, _typed_ids(types, own_ids, nodes), self_loops, directed)


def from_two_sides(
    matrix: Any, own_ids: Any, self_loops: SelfLoops, merge: Merge, directed: bool
) -> Contents:
    """The adjacency holds the one relation, so its table is let go."""
    relation = TWO_SIDES[0], TO, TWO_SIDES[1]
    contents = from_matrices({relation: matrix}, own_ids, self_loops, merge, directed)
    cleaning = replace(contents.cleaning, made_undirected=0)  # A matrix of sides has no mirror.
    return contents._replace(cleaning=cleaning, types=contents.types._replace(table=None))


def _cells(matrix: Any) -> Any:
    if not (is_sparse(matrix) or hasattr(matrix, "__array_interface__")):
        raise TypeError(f"expected a SciPy sparse matrix, not {type(matrix).__name__}")
    if matrix.ndim != 2:
        raise ValueError(f"a relation's matrix needs two axes, but the shape is {matrix.shape}")
    return sp.coo_array(matrix)


def _typed_ids(types: Types, own_ids: Any, nodes: int) -> NDArray[Any] | None:
    """`own_ids` has an id for each node, or a list for each type. Types may share ids."""
    if own_ids is None:
        return None
    counts = types.counts(nodes)
    if not isinstance(own_ids, Mapping):
        if len(own_ids) != nodes:
            raise ValueError(f"node_ids needs one id for each of the {nodes:,} nodes")
        cuts = np.cumsum(list(counts.values()))[:-1]
        own_ids = dict(zip(counts, np.split(np.array(own_ids, object), cuts), strict=True))
    if unknown := [name for name in own_ids if name not in counts]:
        raise ValueError(f"node_ids names the type {unknown[0]!r}, which no relation has")
    each: Any = [checked_ids(own_ids.get(name, np.arange(n)), n) for name, n in counts.items()]
    return types.ids(np.concatenate(each))
