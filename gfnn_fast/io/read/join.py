"""Which nodes a graph has and in what order, and each node's row in every table or array."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.column import Array, folded
from gfnn_fast.io.cells.ids import chained, find, is_on_side, on_side
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.formats.contents import Part
from gfnn_fast.io.read.links import Links, Side
from gfnn_fast.io.read.parts import node_names
from gfnn_fast.schema import Schema, TableSchema
from gfnn_fast.schema.options import for_type
from gfnn_fast.schema.tables import GRAPH_FILE

_FOR_PREDICTION = (
    "a prediction reads the neighbours' features too, so give the rows of those nodes as well, "
    "and choose the nodes to predict afterwards"
)


class Nodes(NamedTuple):
    ids: Array  # In a graph of several types, each has its type's name in front.
    # For each type, the position of each id that the edges name, or -1. None changes no position.
    places: list[NDArray[np.int32] | None]
    counts: list[int]
    notes: list[str]


def nodes_of(links: Links, parts: Sequence[Part], schema: Schema) -> Nodes:
    """The nodes come type by type."""
    described = list(zip(parts, schema.tables, strict=True))
    first = max((how.first_row for how in schema.tables if links.is_numbered(how.side)), default=0)
    if links.nodes is not None:
        fitting = (
            one for one in described if links.is_numbered() and len(one[0]) == len(links.nodes)
        )
        named = (_names(part, how) for part, how in fitting if how.name_column)
        counted = pa.array(np.asarray(links.nodes) + first) if first else links.nodes
        return Nodes(next(named, counted), [None], [len(counted)], [])
    id_sets: list[Array] = []
    every, notes = [], []
    for side in links.sides:
        about = [(part, how) for part, how in described if _is_about(side.name, part, how)]
        own = about[0][1].first_row if about else first
        if own and side.is_numbered:  # A type without a table counts as the others do.
            side = side._replace(ids=pa.array(np.asarray(side.ids) + own))
        ids, places, note = _side_nodes(side, about, schema)
        places = np.where(places < 0, -1, places + sum(map(len, id_sets))).astype(np.int32)
        is_same = np.array_equal(places, np.arange(places.size, dtype=np.int32))
        every.append(None if is_same else places)
        id_sets.append(ids)
        notes += [note] if note else []
    if not any(counts := list(map(len, id_sets))):
        raise DataError(f"{links.source} has no edges")
    return Nodes(chained(*id_sets), every, counts, notes)


def rows_of(
    number: int, parts: Sequence[Part], links: Links, nodes: Array, schema: Schema
) -> tuple[NDArray[Any] | None, str]:
    """Each node's row in one of the parts, or -1, and a note. None says that they are in order."""
    part, how, choice = parts[number], schema.tables[number], schema.options.unknown_nodes
    ids = part.ids if part.ids is not None else _implied_ids(number, parts, links, nodes, schema)
    if ids is None or ids.equals(nodes):
        return None, ""
    positions, note = find(ids, nodes), ""
    if (unknown := positions < 0).any():
        examples = f"{unknown.sum():,} unknown nodes ({_examples(ids, unknown)})"
        if choice != "drop" or unknown.all():
            remedy = "add them to the graph, or check which column holds the ids"
            raise Doubt(f"{part.source} names {examples}", either("unknown_nodes", "drop"), remedy)
        note = f"{part.source}: dropped the rows of {examples}"
    rows = np.full(len(nodes), -1)
    rows[positions[~unknown]] = np.flatnonzero(~unknown)
    lacking = (rows < 0) & is_on_side(how.side, nodes)
    if lacking.any() and part.role != "labels" and choice != "add":
        problem = f"{part.source} lacks {lacking.sum():,} nodes ({_examples(nodes, lacking)})"
        raise _lack(problem, ["add"], schema)
    return rows, note


def _is_about(side: str, part: Part, how: TableSchema) -> bool:
    if not side or how.side:
        return how.side == side
    return part.ids is not None and bool(is_on_side(side, part.ids).any())


def _side_nodes(
    side: Side, about: list[tuple[Part, TableSchema]], schema: Schema
) -> tuple[Array, NDArray[Any], str]:
    """A side's nodes, the position among them of each id that the edges name, and a note.

    The first part lists them, unless it may be about only some of them.
    """
    source, named = side.source, on_side(side.name, side.ids)
    if not about:
        return named, np.arange(len(named)), ""
    part, how = about[0]
    if part.ids is not None and (part.role == "labels" or (side.name and not how.has_own_columns)):
        return _with_further(source, side, [part for part, _ in about if part.ids is not None])
    if part.ids is None:
        ids = (
            _names(part, how) if how.name_column else pa.array(np.arange(len(part)) + how.first_row)
        )
        note = f"the edges' ids are row numbers of {part.source}, counted from {how.first_row}"
        return on_side(side.name, ids), np.asarray(side.ids) - how.first_row, note
    own = part.ids.filter(is_on_side(side.name, part.ids))
    unknown, choice = (places := find(named, own)) < 0, schema.options.unknown_nodes
    if not unknown.any():
        return own, places, ""
    examples = f"{unknown.sum():,} nodes that {part.source} lacks ({_examples(named, unknown)})"
    if (find(*(folded(ids.cast(pa.string())) for ids in (named, own))) >= 0).all() and not choice:
        remedy = "it has them in another letter case or Unicode form, so spell them alike"
        raise DataError(f"{source} names {examples}; {remedy}")
    if choice is None or unknown.all():
        raise _lack(f"{source} names {examples}", ["drop", "add"], schema)
    if choice == "drop":
        return own, places, f"dropped {examples}"
    places[unknown] = len(own) + np.arange(unknown.sum())
    return chained(own, named.filter(unknown)), places, f"added {examples}"


def _with_further(source: str, side: Side, parts: list[Part]) -> tuple[Array, NDArray[Any], str]:
    """The edges' nodes, and those that only these parts name."""
    ids = named = on_side(side.name, side.ids)
    for part in parts:
        assert part.ids is not None
        own = part.ids.filter(is_on_side(side.name, part.ids))
        is_new = find(own, ids) < 0
        if is_new.all() or (own.type != named.type and named.type == pa.int64()):
            raise DataError(
                f"{part.source} has {_examples(own, is_new)}, which are unlike the ids in {source};"
                " mend those rows, or give a table that lists all nodes"
            )
        ids = chained(ids, own.filter(is_new))
    ids, further = ids if side.name else ids.sort(), len(ids) - len(named)
    return ids, find(named, ids), f"kept {further:,} nodes that no edge names" if further else ""


def _implied_ids(
    number: int, parts: Sequence[Part], links: Links, nodes: Array, schema: Schema
) -> Array | None:
    """Rows without ids follow the node table if they are as many, and else the nodes' order."""
    part, side = parts[number], schema.tables[number].side
    tables = {
        how.side: other.ids
        for other, how in reversed(list(zip(parts, schema.tables, strict=True))[:number])
        if other.ids is not None
        and len(other) == len(part)
        and side in ("", how.side)
        and (links.nodes is None or (other.role == "nodes" and how.id_column))
    }
    if len(tables) == 1:
        return next(iter(tables.values()))
    own = nodes.filter(is_on_side(side, nodes)) if side else nodes
    if len(part) != len(own):
        advice = "add an id column, or give each node one row, in order"
        if schema.format == GRAPH_FILE and len(part) > len(own):
            advice += ". To keep nodes without edges, pass this file to the build too"
        if schema.sides and not side:
            advice += f". For one type of node, give it as in {for_type(schema.sides[0])}"
        count = f"{len(own):,} nodes" + (f" of the side {side!r}" if side else "")
        raise DataError(
            f"{part.source} has {len(part):,} rows and no id column, but there are {count}; "
            + advice
        )
    return own if side else None


def _names(part: Part, how: TableSchema) -> Array:
    assert part.table is not None
    return node_names(part.table, how.name_column)


def _lack(problem: str, choices: list[str], schema: Schema) -> Doubt:
    """Empty rows would spoil a prediction, so files that are read for one get no such advice."""
    if schema.encoding and schema.encoding.width and not schema.has_own_encoding:
        return Doubt(problem, [], _FOR_PREDICTION)
    remedy = "add their rows, or check which column holds the ids"
    # One of several relations may be a matrix, whose rows were counted from 0.
    counted = either("count_from", 1) if schema.of_relations else []
    return Doubt(problem, [*either("unknown_nodes", *choices), *counted], remedy)


def _examples(ids: Array, mask: NDArray[np.bool_]) -> str:
    return listed(np.asarray(ids.filter(mask)).tolist())
