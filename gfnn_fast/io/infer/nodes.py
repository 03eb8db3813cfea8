"""How each table or array about the nodes is joined to them."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from gfnn_fast.io.cells.column import Array
from gfnn_fast.io.cells.ids import chained, find, ids_of
from gfnn_fast.io.cells.table import Row, Table
from gfnn_fast.io.errors import DataError
from gfnn_fast.io.files.limits import require_fit
from gfnn_fast.io.formats.contents import Part
from gfnn_fast.io.formats.sizes import reading_bytes
from gfnn_fast.io.infer import cells, ids, layouts, rows, sides
from gfnn_fast.io.infer.id_column import BY_ROW, IdSearch
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.inputs import Files, Input
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.join import nodes_of
from gfnn_fast.io.read.parts import column_ids, opened, own_parts, parts_of, prepared
from gfnn_fast.schema import Layout, Schema, TableSchema, named
from gfnn_fast.schema.tables import ARCHIVE, ARRAY


def tables(schema: Schema, files: Files, request: Request) -> Schema:
    """Each table in turn is held against the nodes that the edges and the earlier tables give."""
    own = (_of_cells(part, Layout(""), request) for part in own_parts(files, schema))
    schema, chosen = replace(schema, tables=tuple(own)), list[str]()
    links, owners = links_of(files, schema), list[str]()
    sides.require_types(files, links)
    inputs = [_opened(files, given, schema, request) for given in files.about_nodes]
    if schema.sides:
        inputs = sides.of_tables(files.about_nodes, inputs, links.sides, schema.options)
    for given, (part, how) in zip(files.about_nodes, inputs, strict=True):
        if part.table is not None and not part.table.is_array:
            is_first = not any(one.endswith(f":{how.side}") for one in owners)
            owners.append(f"{given.role}:{how.side}")
            wanted = _wanted(part.table, owners, request)
            known = _known(how, schema, files)
            search = IdSearch(part.table, *known, tuple(chosen), is_first, schema.options)
            how = _with_ids(part, how, wanted, search)
            chosen.append(how.id_column if how.id_column and part.table.headed else wanted)
        described = layouts.described(given, how.layouts[0])
        schema = replace(schema, tables=(*schema.tables, how), files=(*schema.files, *described))
        schema = rows.with_first_row(schema, files)
    joined = zip(parts_of(files, schema), schema.tables, strict=True)
    sides.refuse_places(list(joined), schema, request)
    if not any(chosen):
        return schema
    return replace(schema, id_owners=tuple(owners) if schema.sides else ()).choosing(
        id_column=chosen
    )


def _opened(
    files: Files, given: Input, schema: Schema, request: Request
) -> tuple[Part, TableSchema]:
    layouts.require_one_format(given, request)
    if (kind := layouts.format_of(given.sources[0])) in (ARRAY, ARCHIVE):
        if given.role == "nodes" or given.sources[1:]:
            advice = f"pass one array as {named('features')} or {named('label_file')}"
            raise DataError(f"{given.name} is no table; {advice}")
        return opened(files, given, (Layout(kind),)), TableSchema((Layout(kind),))
    size = sum(reading_bytes(one.path, kind) for one in given.sources if one.is_file)
    advice = "allow more, or save its numbers as a .npy array, which is mapped"
    require_fit(given.name, size, files.budget.memory, advice)
    known = chained(*(side.ids for side in links_of(files, schema).sides))
    first = layouts.of_nodes(files, given, request, partial(_holds_any, known), len(known))
    every = layouts.of_parts(files, given, first, request)
    if not len(part := opened(files, given, every)):
        raise DataError(f"{given.name} has a header but no rows")
    how = replace(_of_cells(part, first, request), layouts=every)
    return prepared(part, how), how


def _holds_any(known: Array, cells: Row) -> bool:
    wanted = ids_of(cells)
    is_possible = known.type == pa.string() or wanted.type == pa.int64()
    return bool(cells and is_possible and (find(known, wanted) >= 0).any())


def _of_cells(part: Part, layout: Layout, request: Request) -> TableSchema:
    if part.table is None:
        return TableSchema()
    marks = cells.decimal_marks(part.table, layout, request.options)
    return TableSchema(decimal=marks, vectors=cells.vectors(part.table, request))


def _known(how: TableSchema, schema: Schema, files: Files) -> tuple[Array, str]:
    """The ids that the next table should hold, and what their column is called elsewhere."""
    links = links_of(files, schema)
    if schema.sides:
        column = next((side.column for side in links.sides if side.name == how.side), "")
        return sides.expected_ids(how, links.sides), column
    if not schema.tables:
        return links.sides[0].ids, links.sides[0].column
    column = next(filter(None, (one.id_column for one in schema.tables)), links.sides[0].column)
    return nodes_of(links, parts_of(files, schema), schema).ids, column


def _wanted(table: Table, owners: list[str], request: Request) -> str:
    """The column named for the newest table, or else the first one named, if the table has it."""
    given, place = request.options.id_column or [""], len(owners) - 1
    if request.earlier and request.earlier.id_owners and request.is_inherited("id_column"):
        # The types' tables may come in another order than they did.
        by_owner = dict(zip(request.earlier.id_owners, given, strict=False))
        given, place = [by_owner.get(owners[-1], "")], 0
    wanted = given[place] if place < len(given) else given[0]
    is_firm = place < len(given) and not request.is_inherited("id_column")
    return wanted if is_firm or wanted == BY_ROW or (wanted and table.matching(wanted)) else ""


def _with_ids(part: Part, how: TableSchema, wanted: str, search: IdSearch) -> TableSchema:
    table = search.table
    is_one_column_of_values = part.role != "nodes" and len(table.columns) == 1
    if is_one_column_of_values or (wanted == BY_ROW and not table.matching(BY_ROW)):
        return how
    name, are_names = (table.column(wanted), False) if wanted else search.column(how.side_column)
    if not name:
        return how
    ids.of_table(table, name, own := column_ids(table, name), search.known, search.options)
    if are_names:
        return replace(how, name_column=name)
    # Our own CSV files put an apostrophe in front of an id that a spreadsheet would run.
    return replace(
        how, id_column=name, is_escaped=_has_apostrophes(own) > _has_apostrophes(search.known)
    )


def _has_apostrophes(texts: Array) -> int:
    return int(pc.sum(pc.starts_with(texts, "'")).as_py() or 0) if texts.type == pa.string() else 0
