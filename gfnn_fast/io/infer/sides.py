"""Whether the ends of the edges are two kinds of node, and which type a table is about."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from gfnn_fast._support.text import counted, listed
from gfnn_fast.graph import Graph
from gfnn_fast.graph.types import TWO_SIDES
from gfnn_fast.io.cells.column import Array, Mask
from gfnn_fast.io.cells.ids import as_typed, chained, find, on_side
from gfnn_fast.io.cells.table import Table, key
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.formats.contents import Part
from gfnn_fast.io.formats.networks import is_list, network
from gfnn_fast.io.infer import names
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.inputs import Files, Input
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.links import Links, Side
from gfnn_fast.schema import SPLITTING_OPTIONS, Options, Schema, TableSchema, named
from gfnn_fast.schema.options import for_type
from gfnn_fast.schema.tables import GRAPH_FILE

Described: TypeAlias = tuple[Part, TableSchema]

_SAMPLE_ROWS = 100
# In a list of one kind, the last few nodes may be missing from one end by chance. These are how
# many that may be in a small list, and their share in a large one.
_CHANCE_NODES, _CHANCE_SHARE = 2, 0.01


def names_of_sides(schema: Schema, files: Files, request: Request) -> Schema:
    if schema.format == GRAPH_FILE:
        return _of_saved(network(files, schema).edges, schema, files, request)
    if not schema.options.bipartite:
        return schema
    nouns = tuple(map(names.noun, schema.edges.ends)) if schema.edges.layouts[0].headed else ()
    own, known = nouns if len({*filter(None, nouns)}) == 2 else TWO_SIDES, request.end_types
    is_turned = own != TWO_SIDES and any(map(names.names_type, own, known[::-1]))
    if request.relation or not known or is_turned or own == known:
        return replace(schema, sides=known if request.relation else own)
    note = f"the sides {listed(own)} keep their earlier names {listed(known)}"
    return replace(schema, sides=known).noting(note)


def one_kind_or_two(schema: Schema, files: Files, request: Request) -> Schema:
    """Ask if the ends share ids, and either their names or their ranges speak of two kinds."""
    layout, links = schema.edges.layouts[0], links_of(files, schema)
    if not is_list(layout) or schema.options.bipartite is not None:
        return schema
    ids, ends = links.sides[0].ids, schema.edges.ends
    are_numbers = ids.type == pa.int64()
    if layout.headed and names.may_be_two_kinds(ends[0], ends[1], are_numbers):
        both = ids.filter(np.logical_and(*_used_by_each_end(links))).to_pylist()
        problem = both and f"the columns {listed(ends)} both hold {listed(both)}"
    else:
        is_bare = are_numbers and not layout.headed and layout.arrangement != "adjacency-list"
        problem = is_bare and _evidence_of_two_numberings(links)
    if problem:
        problem = f"{links.source}: {problem}, and they may be two kinds of node or one"
        raise Doubt(problem, either("bipartite", True, False))
    return schema.choosing(bipartite=False)


def require_types(files: Files, links: Links) -> None:
    types = links.types
    if unknown := [one for one in files.about_nodes if one.node_type not in ("", *types)]:
        raise DataError(
            f"{unknown[0].name} is given for the node type {unknown[0].node_type!r}, but the "
            f"graph's types are {listed(types, 12)}"
        )


def of_tables(
    given: tuple[Input, ...], inputs: list[Described], sides: list[Side], options: Options
) -> list[Described]:
    """Each input with the type that it is about, and with the columns that are about any type."""
    jobs = [*(options.label or names.LABELS), *names.MASKS, options.splitting_column or "split"]
    tables = [part.table for part, _ in inputs if part.role == "nodes" and part.table is not None]
    if tables[1:]:  # Then a number can only be for a file of labels.
        jobs = [name for name in jobs if not _is_place(name)]
    is_listed = tables[1:] and not given[0].node_type
    owners, found = iter(_of_several(tables, sides, options) if is_listed else []), []
    for one, (part, how) in zip(given, inputs, strict=True):
        how = replace(how, side=one.node_type or next(owners, ""))
        if part.table is not None and not part.table.is_array:
            how = _with_side(part.table, how, sides)
            how = replace(how, shared=tuple(n for job in jobs for n in part.table.matching(job)))
        is_own = part.role == "nodes" or (part.role == "features" and bool(one.node_type))
        found.append((part, replace(how, has_own_columns=is_own)))
    return found


def refuse_places(inputs: list[Described], schema: Schema, request: Request) -> None:
    """Joining moves the types' columns, unless there is one node table that starts with its ids."""
    own = [(part, how) for part, how in inputs if how.has_own_columns and part.table is not None]
    if not own or (not own[1:] and _keeps_places(*own[0])):
        return
    options = ["columns", "ignore", "categories", "vectors"]
    if not any(part.role == "labels" for part, _ in inputs):
        options += ["label", *SPLITTING_OPTIONS]
    named_so = {*schema.edge_columns, *(name for _, how in own for name in how.shared)}
    for option in options:
        wanted = {*np.atleast_1d(request.given.get(option, [])).tolist()} - named_so
        if any(map(_is_place, wanted)):
            problem = "the columns of a table for one type have no numbers"
            raise DataError(f"{problem}; name them by their headers in {named(option)}")


def _keeps_places(part: Part, how: TableSchema) -> bool:
    assert part.table is not None
    return part.role == "nodes" and part.table.names[0] == (how.id_column or how.name_column)


def _is_place(name: str) -> bool:
    return name.lstrip("-").isdecimal()


def expected_ids(how: TableSchema, sides: list[Side]) -> Array:
    """The ids that a table holds, as it spells them."""
    if how.side or how.side_column or how.is_side_by_id:
        return chained(*(side.ids for side in sides if how.side in ("", side.name))).unique()
    return chained(*(on_side(side.name, side.ids) for side in sides))


def _of_several(tables: list[Table], sides: list[Side], options: Options) -> list[str]:
    """Two node tables follow the edges' columns, unless their names or their ids say otherwise."""
    owners = [_named_for(table, sides) for table in tables]
    if twice := [name for name in owners if name and owners.count(name) > 1]:
        raise DataError(f"two node tables are named for the side {twice[0]!r}; rename one")
    free = [side for side in sides if side.name not in owners]
    unnamed = [table for table, owner in zip(tables, owners, strict=True) if not owner]
    if unnamed and (len(tables) != len(sides) or (sides[2:] and unnamed[1:])):
        raise _of_unknown_type(unnamed[0], sides)
    orders = permutations(free) if unnamed[1:] and not options.unknown_nodes else ()
    fitting = (order for order in orders if all(map(_holds_all, unnamed, order)))
    rest = iter(next(fitting, free))
    return [owner or next(rest).name for owner in owners]


def _holds_all(table: Table, side: Side) -> bool:
    return bool((find(side.ids, _likely_ids(table)) >= 0).all())


def _with_side(table: Table, how: TableSchema, sides: list[Side]) -> TableSchema:
    """A column may name each row's type, or the ids may show it, or the table be named for one."""
    called = {how.side} if how.side else {side.name for side in sides}
    for name in (one for one in table.names if not how.side or key(one) == "side"):
        texts = {*table.columns[name][:_SAMPLE_ROWS].text.unique().to_pylist()}
        if texts <= called and (
            key(name) == "side" or 1 < len(table.text(name).unique()) <= len(called)
        ):
            return replace(how, side_column=name)
    if how.side or _holds(ids := _likely_ids(table), expected_ids(how, sides), 0):
        return how  # Without a side, its ids are spelled as the graph's are, such as "user:7".
    every = chained(*(side.ids for side in sides))
    are_apart = len(every.unique()) == len(every)
    held = [side for side in sides if are_apart and _holds(ids, side.ids, 0)]
    is_of_several = len(held) > 1 and all(_holds(ids, side.ids) for side in held)
    if not is_of_several and (owner := _named_for(table, sides)):
        return replace(how, side=owner)
    if held:
        return replace(how, is_side_by_id=True) if held[1:] else replace(how, side=held[0].name)
    raise _of_unknown_type(table, sides)


def _of_unknown_type(table: Table, sides: list[Side]) -> DataError:
    first = sides[0].name
    return DataError(
        f"{table.source} may be about the side {' or '.join(repr(one.name) for one in sides)}; "
        f"give it for its type, as in {for_type(first)}, head its ids as in {first}_id, or give it "
        "a column 'side'"
    )


def _likely_ids(table: Table) -> Array:
    return as_typed(table.columns[table.headed_by(["id"]) or _first_id_column(table)])


def _first_id_column(table: Table) -> str:
    return next((name for name in table.names if not names.is_index(name)), table.names[0])


def _holds(column: Array, ids: Array, share: float = 0.5) -> bool:
    """Whether the column has more than this share of the ids."""
    return bool(np.count_nonzero(find(ids, column) >= 0) > share * len(ids))


def _named_for(table: Table, sides: list[Side]) -> str:
    """The type that the table's first column, or else its file, is named for, or ""."""
    stem = Path(table.source).name.partition(".")[0].lower()
    mentions = [names.noun(_first_id_column(table)), stem, stem.removesuffix("s")]
    return next((side.name for one in mentions for side in sides if side.name == one), "")


def _of_saved(graph: Graph, schema: Schema, files: Files, request: Request) -> Schema:
    """A file of release 0.2.0 does not name its sides, but its ids start with them."""
    sides = graph.sides
    if schema.options.bipartite and not sides and graph.node_ids.dtype == object:
        sides = tuple(dict.fromkeys(one.partition(":")[0] for one in graph.node_ids))
        sides = sides if len(sides) == 2 and all(":" in one for one in graph.node_ids) else ()
    if request.given.get("bipartite", bool(sides)) != bool(sides) or sides[2:]:
        reason = f"has {counted(len(sides) or 1, 'kind')} of node"
        request.refuse_unused(files.edges.name, reason, "bipartite")
    schema = replace(schema, sides=sides)
    return schema.choosing(bipartite=True) if len(sides) == 2 else schema


def _used_by_each_end(links: Links) -> Mask:
    is_used = np.zeros((2, len(links.sides[0].ids)), bool)
    is_used[0, links.edges.sources] = is_used[1, links.edges.targets] = True
    return is_used


def _evidence_of_two_numberings(links: Links) -> str:
    """Users 1 to 900 and items 1 to 1,600 start alike and end far apart. It is "" without that."""
    (sources, targets, *_), ids = links.edges, np.asarray(links.sides[0].ids)
    if not sources.size or sources.min() != targets.min():
        return ""
    start, lasts = int(ids[0]), [int(ids[end.max()]) for end in (sources, targets)]
    surplus = max(lasts) - min(lasts) - int(_CHANCE_SHARE * (max(lasts) - start))
    if surplus <= 0 or min(lasts) == start:
        return ""
    gaps = sum(lasts) - 2 * (start - 1) - int(_used_by_each_end(links).sum())
    # Two kinds of node are often numbered alike within a row, and one kind seldom has loops.
    if surplus <= gaps + (0 if (sources == targets).any() else _CHANCE_NODES):
        return ""
    return f"its ends run from {start} to {lasts[0]} and from {start} to {lasts[1]}"
