"""All columns and arrays about the nodes, side by side, with their rows in the nodes' order."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._support.features import is_sparse, row_blocks
from gfnn_fast._support.scratch import zeros_within
from gfnn_fast._support.text import listed
from gfnn_fast.graph import Graph
from gfnn_fast.graph.ids import side_id
from gfnn_fast.io.cells.column import Array, Cells
from gfnn_fast.io.cells.ids import is_on_side
from gfnn_fast.io.cells.table import Table, is_unnamed, key
from gfnn_fast.io.errors import DataError
from gfnn_fast.io.files.limits import BYTES_PER_SPARSE_CELL, require_fit
from gfnn_fast.io.formats.contents import Part
from gfnn_fast.io.inputs import Files, kept
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.join import nodes_of, rows_of
from gfnn_fast.io.read.parts import parts_of
from gfnn_fast.schema import Schema, TableSchema


class Columns(NamedTuple):
    ids: Array
    table: Table  # The node tables and a table of features.
    label_file: Table
    array: Any  # An array of features, which has no columns if none was given.
    widths: dict[str, int]  # How many of those each type has, if they were given by type.
    notes: list[str]

    @property
    def tables(self) -> list[Table]:
        """Those that have columns. The first holds the labels."""
        return [one for one in (self.label_file, self.table) if one.columns] or [self.table]


def columns_of(files: Files, schema: Schema) -> Columns:
    return kept(files.steps, "columns", partial(_columns, files, schema))


def _columns(files: Files, schema: Schema) -> Columns:
    links, parts = links_of(files, schema), parts_of(files, schema)
    ids = nodes_of(links, parts, schema).ids
    count = links.edges.num_nodes if isinstance(links.edges, Graph) else len(ids)
    table = label_file = Table("the data", {})
    if schema.sides and any(part.role == "nodes" for part in parts):
        sides = pc.replace_substring_regex(ids, "(?s):.*", "")
        table = Table.of("", {"side": sides})
    arrays, notes = {}, []
    for number in _by_side(parts, schema):
        part, how = parts[number], schema.tables[number]
        rows, note = rows_of(number, parts, links, ids, schema)
        notes += [*_skipped(part), *filter(None, [note])]
        if part.table is None:
            arrays[how.side] = part.array, rows
            continue
        own = part.table if rows is None else replace(part.table.take(rows), nodes=ids)
        own = replace(own, nodes=ids) if len(how.layouts) > 1 else own
        own = _of_side(own, how, ids) if how.has_own_columns else own
        own = replace(own, index=how.id_column or how.name_column)
        own = _without(own, how.side_column)
        if part.role == "labels":
            label_file = _with_labels(label_file, own)
        else:
            table = _beside(table, own, how.shared)
    # The types' arrays follow their names, so that the order of no dictionary moves a feature.
    arrays = dict(sorted(arrays.items()))
    array = _side_by_side(list(arrays.values()), count, files.budget.memory)
    widths = {name: one.shape[1] for name, (one, _) in arrays.items() if name}
    return Columns(ids, table, label_file, array, widths, notes)


def _by_side(parts: list[Part], schema: Schema) -> list[int]:
    """The numbers of the parts. Within each role they follow the order of the types."""
    roles, sides = [part.role for part in parts], ("", *schema.sides)
    places = [
        (roles.index(role), sides.index(how.side))
        for role, how in zip(roles, schema.tables, strict=True)
    ]
    return sorted(range(len(parts)), key=places.__getitem__)


def _skipped(part: Part) -> list[str]:
    if part.table is None:
        return []
    counts = {"comment or header lines": part.table.comments, "empty rows": part.table.empty_rows}
    return [f"{part.source}: skipped {count:,} {what}" for what, count in counts.items() if count]


def _without(table: Table, name: str) -> Table:
    return replace(table, columns={n: cells for n, cells in table.columns.items() if n != name})


def _of_side(table: Table, how: TableSchema, ids: Array) -> Table:
    """One type's columns are called "TYPE:NAME", but for the labels and the split."""
    applies, columns = is_on_side(how.side, ids), {}
    for name, cells in table.columns.items():
        if name in how.shared or not how.side:
            columns[name] = cells
        elif name not in (how.id_column, how.name_column) and not is_unnamed(name):
            columns[side_id(how.side, name)] = replace(cells, applies=applies)
    return replace(table, columns=columns)


def _beside(table: Table, other: Table, shared: tuple[str, ...]) -> Table:
    """A name that is taken gets its file's name in front.

    The first table's id column stays, as `index`, so that columns keep their numbers in the file.
    """
    if not table.columns:
        return other
    columns, taken = dict(table.columns), {key(name): name for name in table.columns}
    for name, cells in _without(other, other.index).columns.items():
        if name in shared and key(name) in taken:
            columns[taken[key(name)]] = _merged(columns[taken[key(name)]], cells)
        else:
            columns[f"{Path(other.source).name}:{name}" if key(name) in taken else name] = cells
    source = " with ".join(filter(None, [table.source, other.source]))
    nodes = other.nodes if table.nodes is None else table.nodes
    return Table(source, columns, table.headed or other.headed, table.index, nodes=nodes)


def _with_labels(table: Table, other: Table) -> Table:
    """The label files of several types make one, so they must have the same columns."""
    names = [[name for name in one.names if name != one.index] for one in (table, other)]
    if table.columns and {*map(key, names[0])} != {*map(key, names[1])}:
        raise DataError(
            f"{table.source} has the labels {listed(names[0])}, and {other.source} has "
            f"{listed(names[1])}; head them alike, or give the labels of one type"
        )
    return replace(_beside(table, other, (*other.names,)), is_array=other.is_array)


def _merged(first: Cells, second: Cells) -> Cells:
    """One column from those of two types, of which each is empty for the other type."""
    is_alike = first.plain.type == second.plain.type
    arrays = (first.plain, second.plain) if is_alike else (first.text, second.text)
    decimal = first.decimal if first.decimal == second.decimal else "?"
    return Cells(pc.if_else(pc.equal(first.text, ""), arrays[1], arrays[0]), decimal)


def _side_by_side(arrays: list[tuple[Any, Any]], count: int, memory: int | None) -> Any:
    """The features, mapped if they are large or their rows are in order.

    Each array comes with the row of each node. A node that has none there gets zeros.
    """
    if not arrays:
        return np.empty((count, 0), np.float32)
    if len(arrays) == 1 and arrays[0][1] is None:
        return arrays[0][0]
    arrays = [(array, np.arange(count) if rows is None else rows) for array, rows in arrays]
    kind = np.result_type(*(array.dtype for array, _ in arrays))
    if any(is_sparse(array) for array, _ in arrays):
        size = sum(BYTES_PER_SPARSE_CELL * one.size for one, _ in arrays if not is_sparse(one))
        advice = "allow more, or pass each array as a sparse matrix"
        require_fit("a dense feature array beside a sparse one", size, memory, advice)
        kind = np.result_type(kind, np.float32) if arrays[1:] else kind
        return sp.hstack([_sparse_rows(*one, kind) for one in arrays], "csr")
    ordered = zeros_within(memory, (count, sum(array.shape[1] for array, _ in arrays)), kind)
    start = 0
    for array, rows in arrays:
        nodes, own = np.flatnonzero(rows >= 0), slice(start, start := start + array.shape[1])
        for block in row_blocks(nodes.size, array.shape[1]):
            ordered[nodes[block], own] = array[rows[nodes[block]]]
    return ordered


def _sparse_rows(array: Any, rows: NDArray[Any], kind: Any) -> Any:
    taken = sp.csr_array(array.astype(kind, copy=False))[rows[rows >= 0]]
    starts = taken.indptr[np.append(0, np.cumsum(rows >= 0))]
    return sp.csr_array((taken.data, taken.indices, starts), (rows.size, array.shape[1]))
