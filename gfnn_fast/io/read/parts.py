"""The tables and arrays about the nodes, each with the ids of its rows if it has any."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from gfnn_fast._support.text import unescaped
from gfnn_fast.io.cells.column import Array, Cells
from gfnn_fast.io.cells.ids import by_value, find, ids_of, is_on_side, on_side, read_ids
from gfnn_fast.io.cells.lists import places_of
from gfnn_fast.io.cells.table import Table, stacked
from gfnn_fast.io.files.arrays import read_rows
from gfnn_fast.io.formats.array_ids import read_ids_beside
from gfnn_fast.io.formats.contents import Part, array_part
from gfnn_fast.io.formats.tables import whole_table
from gfnn_fast.io.inputs import Files, Input, Source, kept
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.links import Side
from gfnn_fast.schema import Layout, Schema, TableSchema
from gfnn_fast.schema.tables import ARCHIVE, ARRAY


def parts_of(files: Files, schema: Schema) -> list[Part]:
    """One for each of the schema's `tables`. While `infer` is at work, those are the first few."""
    own, sides = own_parts(files, schema), links_of(files, schema).sides

    def read(number: int, how: TableSchema) -> Part:
        if number < len(own):
            return prepared(own[number], how)
        part = opened(files, files.about_nodes[number - len(own)], how.layouts)
        return _identified(prepared(part, how), how, sides)

    every = enumerate(schema.tables)
    return [kept(files.steps, ("part", n), partial(read, n, how)) for n, how in every]


def own_parts(files: Files, schema: Schema) -> list[Part]:
    """What the graph's own file holds, unless the user gave features or labels in its place."""
    replaced = {given.role for given in files.about_nodes} - {"nodes"}
    return [part for part in links_of(files, schema).parts if part.role not in replaced]


def opened(files: Files, given: Input, layouts: tuple[Layout, ...]) -> Part:
    if layouts[0].format in (ARRAY, ARCHIVE):
        return kept(files.contents, (given.name, given.role), partial(_array, files, given))
    tables = [
        _with_keys(whole_table(files, source, layout), source)
        for source, layout in zip(given.sources, layouts, strict=True)
    ]
    return Part(given.role, given.name, stacked(given.name, [*filter(len, tables)] or tables))


def prepared(part: Part, how: TableSchema) -> Part:
    """The part with its decimal marks, and with a column for each place of its vectors."""
    if part.table is None:
        return part
    columns: dict[str, Cells] = {}
    for name, cells in part.table.with_marks(how.decimal).columns.items():
        columns |= (
            places_of(name, cells, how.vectors[name]) if name in how.vectors else {name: cells}
        )
    return replace(part, table=replace(part.table, columns=columns))


def _identified(part: Part, how: TableSchema, sides: list[Side]) -> Part:
    if part.ids is not None and how.side and not is_on_side(how.side, part.ids).all():
        return replace(part, ids=on_side(how.side, part.ids))  # These lie beside an array.
    if part.table is None or not how.id_column:
        return part
    side = part.table.text(how.side_column) if how.side_column else how.side
    ids = column_ids(part.table, how.id_column, how.is_escaped)
    if how.is_side_by_id:
        is_held = np.array([find(ids, one.ids) >= 0 for one in sides])
        problem, remedy = "is in no edge, so its side is unknown", "give the table a column 'side'"
        part.table.refuse(how.id_column, ~is_held.any(axis=0), problem, remedy)
        side = pa.array([one.name for one in sides]).take(is_held.argmax(axis=0))
    return replace(part, ids=_distinct(part.table, how.id_column, on_side(side, ids)))


def column_ids(table: Table, name: str, is_escaped: bool = False) -> Array:
    ids = pa.chunked_array(by_value(read_ids(table, name))).combine_chunks()
    return pa.array(map(unescaped, ids.to_pylist()), pa.string()) if is_escaped else ids


def node_names(table: Table, name: str) -> Array:
    return _distinct(table, name, column_ids(table, name))


def _distinct(table: Table, name: str, ids: Array) -> Array:
    ids = pa.chunked_array(ids).combine_chunks()
    repeats = find(ids, ids) != np.arange(len(ids))
    table.refuse(name, repeats, "is listed twice", "keep one row for each node")
    return ids


def _array(files: Files, given: Input) -> Part:
    (source,) = given.sources
    if not source.is_file:
        return array_part(given.role, given.name, source.content)
    array = read_rows(source.path, files.budget.memory)
    part = array_part(given.role, given.name, array)
    ids = read_ids_beside(source.path, array)
    return part if ids is None else replace(part, ids=ids_of(ids))


def _with_keys(table: Table, source: Source) -> Table:
    keys = {name: Cells(pa.repeat(value, len(table))) for name, value in source.keys}
    return replace(table, columns=keys | table.columns)
