"""Whether ids that are row numbers count from 0 or from 1."""

from dataclasses import replace

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.column import Array
from gfnn_fast.io.cells.ids import own_ids
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.formats.contents import Part
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.links import Links, Side
from gfnn_fast.io.read.parts import parts_of
from gfnn_fast.io.read.relations import first_of, first_rows_for
from gfnn_fast.schema import Schema


def with_first_row(schema: Schema, files: Files) -> Schema:
    """Decide whether the row numbers that join the newest table to the graph start at 0 or 1.

    Either the table's ids are the rows of a matrix, or the edges' ids are the rows of the table.
    """
    links = links_of(files, schema)
    *parts, part = parts_of(files, schema)
    *earlier, how = schema.tables
    sides = {side.name: side for side in links.sides}
    before = [other for other, own in zip(parts, earlier, strict=True) if own.side == how.side]
    if part.ids is not None:
        is_open = links.is_numbered(how.side) and all(other.ids is None for other in before)
        first = _of_matrix(part.ids, part.source, links, schema) if is_open else 0
    else:
        is_open = not before and how.side in sides and links.nodes is None
        first = _of_edges(part, sides[how.side], schema) if is_open else 0
    return replace(schema, tables=(*earlier, replace(how, first_row=first)))


def _of_edges(part: Part, side: Side, schema: Schema) -> int:
    size, table, ids, source = len(part), part.table, side.ids, side.source
    if side.is_numbered and size != len(ids):
        problem = f"{source} is a matrix for {len(ids):,} such nodes"
        raise DataError(f"{part.source} has {size:,} rows and no ids, but {problem}")
    if side.is_numbered:
        return 0
    if not (fitting := first_rows_for(ids, size, schema)):
        raise DataError(
            f"{part.source} has {size:,} rows and no ids, and the {len(ids):,} ids in {source} "
            f"({listed(ids[-3:].to_pylist())}) are not its row numbers; "
            "give a node table with an id for each row"
        )
    if table is None or table.is_array or not len(ids):
        return fitting[0]
    if table.empty_rows and ids[-1].as_py() < size - 1:
        raise DataError(
            f"{part.source} has no ids, and {table.empty_rows:,} empty rows that may or may not be "
            "nodes; delete them, or write NA in their cells"
        )
    if fitting[1:]:
        problem = f"{source} names rows {ids[0]} to {ids[-1]} of the {size:,} in {part.source}"
        raise Doubt(f"{problem}, which may count from 0 or from 1", either("count_from", 0, 1))
    return fitting[0]


def _of_matrix(ids: Array, source: str, links: Links, schema: Schema) -> int:
    numbered = (side for side in links.sides if side.is_numbered)
    each = (first_rows_for(own_ids(side.name, ids), len(side.ids), schema) for side in numbered)
    fitting = sorted({0, 1}.intersection(*each))
    return first_of(fitting, source, schema) if fitting else schema.options.count_from or 0
