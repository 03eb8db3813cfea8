"""From the rows of the edge lists to one table in which each relation's rows lie together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.scratch import blocks, scratch_array
from gfnn_fast.graph.building import Merge
from gfnn_fast.graph.edge_table import EdgeColumn, EdgeTable
from gfnn_fast.graph.on_disk import Room
from gfnn_fast.graph.types import Relation
from gfnn_fast.io.cells.table import key
from gfnn_fast.io.read.links import Pairs
from gfnn_fast.io.read.values import places_among

_MOST_BLOCK_ROWS = 1 << 16
_BYTES_PER_BLOCK_CELL = 128  # With ample room, since a larger block gains nothing.


def relations_in(lists: dict[Relation, Pairs]) -> list[Relation]:
    """A list that has a column of relations gives each of them its own two types."""
    return list(dict.fromkeys(one for each in lists.items() for one in _relations(*each)))


def grouped(
    lists: dict[Relation, Pairs],
    relations: list[Relation],
    merge: Merge,
    room: Room | None,
    both_ways: bool,
) -> EdgeTable:
    """The rows of these relations, by a counting sort. With a `room` they lie in scratch files.

    With `both_ways`, a row that has no direction is followed by its reverse.
    """
    number = {relation: place for place, relation in enumerate(relations)}
    described = _columns(list(lists.values()))
    step = _MOST_BLOCK_ROWS
    if room:
        step = min(step, room.memory // (_BYTES_PER_BLOCK_CELL * (2 + len(described))) + 1)

    def parts(relation: Relation, pairs: Pairs) -> Iterator[tuple[Pairs, NDArray[Any]]]:
        places = np.array([number.get(one, -1) for one in _relations(relation, pairs)])
        for part in blocks(pairs.sources.size, step):
            block = pairs.rows(part)
            block = _with_reverses(block) if both_ways and relation[0] == relation[2] else block
            own = block.relations.values if block.relations else np.zeros(block.sources.size)
            codes = places[own.astype(np.int64)]
            yield (
                (block, codes) if codes.min() >= 0 else (block.rows(codes >= 0), codes[codes >= 0])
            )

    starts = np.zeros(len(relations) + 1, np.int64)
    for _, codes in (one for each in lists.items() for one in parts(*each)):
        starts[1:] += np.bincount(codes, minlength=len(relations))
    table = _empty(np.cumsum(starts), lists, described, room)._replace(merge=merge)
    ends = table.starts[:-1].copy()
    for relation, pairs in lists.items():
        own = {key(one.name): place for place, one in enumerate(pairs.columns)}
        recoded = {
            name: places_among(pairs.columns[place].categories, described[name].categories)
            for name, place in own.items()
        }
        for block, codes in parts(relation, pairs):
            rows = _next_rows(codes, ends)
            table.sources[rows], table.targets[rows] = block[:2]
            if table.weights is not None:
                table.weights[rows] = 1 if block.weights is None else block.weights
            for name, column in zip(described, table.columns, strict=True):
                values: Any = block.columns[own[name]].values if name in own else np.nan
                if column.categories and name in own:
                    values = recoded[name][np.nan_to_num(values, nan=-1).astype(np.int64)]
                column.values[rows] = values
    dated = (EdgeColumn.of_dates(*one[:2]) if one.kind == "dates" else one for one in table.columns)
    return table._replace(columns=tuple(dated))


def _relations(relation: Relation, pairs: Pairs) -> list[Relation]:
    names = pairs.relations.categories if pairs.relations and pairs.sources.size else relation[1:2]
    return [(relation[0], name, relation[2]) for name in names]


def _columns(lists: list[Pairs]) -> dict[str, EdgeColumn]:
    """Each edge column once, with the categories of all lists, by the key of its name."""
    found: dict[str, EdgeColumn] = {}
    for column in (one for pairs in lists for one in pairs.columns):
        first = found.setdefault(key(column.name), column)
        if first.categories != column.categories:
            categories = sorted({*first.categories, *column.categories} - {""})
            found[key(column.name)] = first._replace(categories=tuple(categories))
    return found


def _empty(
    starts: NDArray[np.int64],
    lists: dict[Relation, Pairs],
    described: dict[str, EdgeColumn],
    room: Room | None,
) -> EdgeTable:
    def array(kind: Any) -> NDArray[Any]:
        shape = (int(starts[-1]),)
        return scratch_array(room.folder, shape, kind) if room else np.empty(shape, kind)

    is_weighted = any(pairs.weights is not None for pairs in lists.values())
    columns = tuple(one._replace(values=array(np.float64)) for one in described.values())
    weights = array(np.float64) if is_weighted else None
    return EdgeTable(starts, array(np.int32), array(np.int32), weights, None, columns)


def _with_reverses(block: Pairs) -> Pairs:
    if not (is_doubled := block.is_two_way & (block.sources != block.targets)).any():
        return block
    rows = np.repeat(np.arange(is_doubled.size), 1 + is_doubled)
    block, is_reverse = block.rows(rows), np.append(False, np.diff(rows) == 0)
    ends = np.where(is_reverse, block[1::-1], block[:2])
    return block._replace(sources=ends[0], targets=ends[1])


def _next_rows(codes: NDArray[Any], ends: NDArray[np.int64]) -> Any:
    """The next free row of each code's relation, which moves the `ends` on."""
    counts = np.bincount(codes, minlength=ends.size)
    ends += counts
    if codes.size and counts[codes[0]] == codes.size:
        return slice(ends[codes[0]] - codes.size, ends[codes[0]])
    rows = np.empty(codes.size, np.int64)
    order = np.argsort(codes, kind="stable")
    rows[order] = np.arange(codes.size) + (ends - np.cumsum(counts))[codes[order]]
    return rows
