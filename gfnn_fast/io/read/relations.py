"""Joining the tables of several relations, so that each type of node has one set of ids."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.graph.types import Relation, types_in, written
from gfnn_fast.io.cells.column import Array
from gfnn_fast.io.cells.ids import chained, find, is_new
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.links import Links, Pairs, Side, entries_of, renumbered
from gfnn_fast.schema import Schema
from gfnn_fast.schema.tables import MATLAB

_FORMATS_FROM_ONE = ("Matrix Market", MATLAB)


def joined(files: Files, tables: dict[Relation, Links], schema: Schema) -> Links:
    """The ends of every table become positions among all ids of their types."""
    own: dict[str, list[Side]] = {name: [] for name in schema.sides or types_in([*tables])}
    for (source, _, target), links in tables.items():
        own[source].append(links.sides[0])
        own[target].append(links.sides[-1])
    sides = {name: _united(name, each, schema) for name, each in own.items()}

    for relation, links in tables.items():
        _refuse_turned(relation, links, own)

    edges = {}
    notes = [one for name in own for one in _on_strangers(name, own[name], sides[name], files)]
    for relation, links in tables.items():
        ends = zip((links.sides[0], links.sides[-1]), relation[::2], strict=True)
        places = [_places(side, sides[name]) for side, name in ends]
        edges[relation] = replace(links, edges=renumbered(_pairs(links), *places))
        notes += links.notes
        notes += [f"{links.source}: left out what it says about the nodes"] * bool(links.parts)
    rooms = [links.room for links in tables.values() if links.room]
    return Links(
        files.edges.name,
        edges,
        [side if schema.sides else side._replace(name="") for side in sides.values()],
        notes=tuple(notes),
        room=min(rooms, key=lambda room: room.memory, default=None),
        first_rows=max(links.first_rows for links in tables.values()),
    )


def _united(name: str, each: list[Side], schema: Schema) -> Side:
    """A matrix has a row for every node of its type, so no other table can add any."""
    matrices = [side for side in each if side.is_numbered]
    lists = [side for side in each if not side.is_numbered]
    ids = chained(*(side.ids for side in lists or matrices[:1])).sort()
    ids = ids.filter(is_new(ids))
    source = " with ".join(dict.fromkeys(side.source for side in each))
    if len({len(side.ids) for side in matrices}) > 1:
        sizes = ", ".join(f"{len(side.ids):,} in {side.source}" for side in matrices)
        raise DataError(f"the matrices differ in their number of {name!r} nodes: {sizes}")
    if matrices and lists:
        ids = _as_rows(name, ids, matrices[0], schema)
    column = next((side.column for side in lists if not side.column.isdecimal()), "")
    return Side(name, ids, source, column, not lists)


def _places(side: Side, whole: Side) -> NDArray[np.int32] | None:
    """The position of each id among all of its type, or None if that is the one it has."""
    if side.is_numbered or side.ids.equals(whole.ids):
        return None
    if side.ids.type == whole.ids.type == pa.int64():  # This needs no hash table.
        return np.searchsorted(np.asarray(whole.ids), np.asarray(side.ids)).astype(np.int32)
    return find(side.ids, whole.ids).astype(np.int32)


def _as_rows(name: str, ids: Array, matrix: Side, schema: Schema) -> Array:
    """The numbers of the matrix's rows, counted so that these ids are among them."""
    size = len(matrix.ids)
    if not (fitting := first_rows_for(ids, size, schema)):
        raise DataError(
            f"{matrix.source} is a matrix for {size:,} nodes of the type {name!r}, and that type's "
            f"ids in the other tables ({listed(ids[-3:].to_pylist())}) are not its row numbers; "
            "give it as a list of edges with those ids"
        )
    return pa.array(np.arange(size) + first_of(fitting, f"the type {name!r}", schema))


def first_rows_for(ids: Array, size: int, schema: Schema) -> list[int]:
    """The first numbers with which these ids are among so many rows."""
    if len(ids) and ids.type != pa.int64():
        return []
    values, said = np.asarray(ids), schema.options.count_from
    possible = (first for first in (0, 1) if said in (None, first))
    return [n for n in possible if not len(ids) or (n <= values.min() and values.max() < size + n)]


def first_of(fitting: list[int], source: str, schema: Schema) -> int:
    """A matrix's rows count from 0, unless the users of its format may count them from 1."""
    formats = [one.format for one in (schema, *schema.of_relations)]
    if fitting[1:] and (doubtful := [one for one in formats if one in _FORMATS_FROM_ONE]):
        problem = f"{source} may count the {doubtful[0]} file's rows from 0 or from 1"
        raise Doubt(problem, either("count_from", 0, 1))
    return fitting[0]


def _refuse_turned(relation: Relation, links: Links, own: dict[str, list[Side]]) -> None:
    """Words that other tables have only for the other end's type show that the ends are swapped.

    Numbers show nothing, as types share those by chance.
    """
    if relation[0] == relation[2]:
        return

    def share(side: Side, name: str) -> float:
        others = [one.ids for one in own[name] if one.source != side.source]
        words = [ids for ids in others if ids.type == side.ids.type != pa.int64()]
        if not (words and len(side.ids)):
            return 0.0
        return float(np.mean(find(side.ids, chained(*words).unique()) >= 0))

    ends = [*zip(links.sides, relation[::2], relation[::-2], strict=True)]
    for side, name, other in ends:
        if share(side, other) > 0.5 and not any(share(*end[:2]) for end in ends):
            raise DataError(
                f"{links.source} has {listed(side.ids[:3].to_pylist())} as ids of the type "
                f"{name!r}, and other tables have such ids for {other!r}; name its relation "
                f"{written(relation[::-1])}, or head its columns by their types"
            )


def _on_strangers(name: str, each: list[Side], whole: Side, files: Files) -> list[str]:
    """A table that shares no id of a type with the others may spell the ids otherwise."""
    lists = list({side.source: side for side in each if len(side.ids)}.values())
    has_table = any(
        one.node_type in ("", name) and one.role == "nodes" for one in files.about_nodes
    )
    if has_table or len(lists) < 2 or any(side.is_numbered for side in each):
        return []  # The node table or the matrix shows whether all are ids.
    places = [_places(side, whole) for side in lists]
    uses = np.zeros(len(whole.ids), np.int32)
    for one in places:
        uses[one] += 1  # With None, that is all of them.
    for side in (one for one, own in zip(lists, places, strict=True) if uses[own].max() == 1):
        problem = f"{side.source} shares no id of the type {name!r} with the other tables"
        others = [one for one in lists if one is not side]
        if all(side.ids.type != one.ids.type for one in others):
            own, other = (listed(one.ids[:3].to_pylist()) for one in (side, others[0]))
            advice = "spell the ids alike, or give a node table that lists them all"
            raise DataError(f"{problem}: it has {own}, and they have {other}; {advice}")
        return [problem]
    return []


def _pairs(links: Links) -> Pairs:
    """The mirror image in a symmetric matrix is no repeat, to be counted or summed."""
    pairs = matrix = links.edges
    if not isinstance(pairs, Pairs):
        if matrix.shape[0] != matrix.shape[1]:
            raise DataError(
                f"{links.source} joins nodes of one type, so it must be square, not {matrix.shape}"
            )
        is_symmetric = not (matrix != matrix.T).nnz
        pairs = entries_of(sp.triu(matrix) if is_symmetric else matrix)
        pairs = pairs._replace(is_two_way=is_symmetric)
    is_unweighted = links.room is None and pairs.weights is not None and (pairs.weights == 1).all()
    return pairs._replace(weights=None) if is_unweighted else pairs
