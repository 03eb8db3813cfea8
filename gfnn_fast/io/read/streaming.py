"""An edge list, block by block, as pairs of positions among its sorted ids.

A build keeps the pairs in scratch files, and any other read in memory. Nothing else differs.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gfnn_fast._support.files import require_disk
from gfnn_fast._support.resources import format_size, over_bound
from gfnn_fast._support.scratch import Spool
from gfnn_fast.graph.on_disk import BYTES_PER_NODE, LEAST_BYTES, SHARES, Room, disk_bytes
from gfnn_fast.io.cells.column import Array, Mask, matches
from gfnn_fast.io.cells.ids import GAPS, as_typed, find, read_ids
from gfnn_fast.io.cells.numbers import numbers_of
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.formats.sizes import reading_bytes
from gfnn_fast.io.formats.tables import BLOCK_BYTES, Piece, edge_pieces, parsed
from gfnn_fast.io.formats.text import AS_IDS, AS_NUMBERS, AS_TEXT
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.links import Pairs, renumbered
from gfnn_fast.io.read.numbering import Numbering
from gfnn_fast.io.read.values import Values, read_weights
from gfnn_fast.schema import Schema
from gfnn_fast.schema.tables import FRAME

_BLOCKS_IN_MEMORY = 64  # Parsing a block holds about ten times its size, on each of a few threads.
_LEAST_BLOCK_BYTES = 1 << 14
_MOST_SLOTS = 1 << 28
_BYTES_PER_VALUE = 8  # The two ends together take as much.
_GROWTH = 4  # A column that is full grows by this factor.


class Streamed(NamedTuple):
    pairs: Pairs
    id_sets: list[Array]  # The rising ids of each side.
    notes: list[str]
    room: Room | None  # What is left for sorting the pairs, if they lie on disk.
    first_rows: int  # The number of rows after which a trial stopped, or 0 if it read them all.


class Watch(NamedTuple):
    """A check of further columns in each block, by which `infer` sees every row."""

    columns: list[str]
    check: Callable[[Table], None]


def stream(files: Files, schema: Schema, watch: Watch | None = None) -> Streamed:
    options, room, values = schema.options, _room_for(files, schema), Values(schema)
    sides = [Numbering(_slots(files, room)) for _ in range(2 if options.bipartite else 1)]
    numberings = [*sides, *values.numberings.values()]
    kinds = [np.int32, np.int32, np.float64, bool, *(np.float64 for _ in values.columns)]
    columns = [_Column(room, kind) for kind in kinds]
    comments = empty_rows = 0
    reported, done = 0.0, 1.0
    for table, done in _blocks(files, schema, values, room, watch):
        for column, block in zip(columns, _numbered(table, schema, sides, values), strict=True):
            column.append(block)
        comments, empty_rows = comments + table.comments, empty_rows + table.empty_rows
        if room:
            _check_room(room, numberings, schema, 0 if reported else int(len(table) / done), done)
            room.advance(SHARES.reading * (done - reported) / files.budget.tables)
        reported = done
        if columns[0].size >= (files.budget.most_rows or np.inf):
            break
    pa.default_memory_pool().release_unused()
    room = room and room._replace(memory=room.memory - sum(one.text_bytes for one in numberings))
    id_sets, positions = zip(
        *(s.finish(_gaps(schema), options.ids_as_typed) for s in sides), strict=True
    )
    sources, targets, weights, marks, *others = (column.finish() for column in columns)
    is_two_way = marks if schema.edges.type_column else schema.edges.is_two_way
    listed = Pairs(sources, targets, weights if options.weight_column else None, is_two_way)
    pairs = renumbered(values.attached(listed, others), positions[0], positions[-1])
    counts = {"comment or header lines": comments, "empty rows": empty_rows}
    if schema.edges.layouts[0].arrangement != "adjacency-list":
        counts["rows that lack an end"] = sources.size - pairs.sources.size
    notes = [f"{files.edges.name}: skipped {n:,} {what}" for what, n in counts.items() if n]
    return Streamed(pairs, list(id_sets), notes, room, 0 if done >= 1 else sources.size)


def _blocks(
    files: Files, schema: Schema, values: Values, room: Room | None, watch: Watch | None
) -> Iterator[tuple[Table, float]]:
    """The blocks of every part, each with the share of all parts that has been read."""
    edges, weight = schema.edges, schema.options.weight_column
    numbers = [*filter(None, [weight]), *(watch.columns if watch else ())]
    wanted = {name: AS_TEXT if name in edges.decimal else AS_NUMBERS for name in numbers}
    for one in values.columns:
        is_plain = (one.kind == "numbers" or one.per_day) and one.column not in edges.decimal
        wanted[one.column] = AS_NUMBERS if is_plain else AS_TEXT
    wanted |= dict.fromkeys(edges.ends, AS_IDS) | {edges.type_column: AS_TEXT}
    share = room.memory // _BLOCKS_IN_MEMORY if room else BLOCK_BYTES
    size = min(max(share, _LEAST_BLOCK_BYTES), BLOCK_BYTES)
    sizes, before = _sizes(files), 0

    def converted(piece: Piece) -> Table:
        table = piece.parse().with_marks(edges.decimal)
        for name in edges.ends:
            as_typed(table.columns[name])
        if weight:
            numbers_of(table.columns[weight])
        return table

    for source, layout, own_size in zip(files.edges.sources, edges.layouts, sizes, strict=True):
        rows = 0
        for table, done in parsed(edge_pieces(files, source, layout, size, wanted), converted):
            table, rows = replace(table, rows_before=rows), rows + len(table)
            if watch:
                watch.check(table)
            yield table, (before + done * own_size) / sum(sizes)
        before += own_size


def _numbered(
    table: Table, schema: Schema, sides: list[Numbering], values: Values
) -> list[NDArray[Any]]:
    """A block's sources, targets, weights, marks of no direction, and values. Some may be empty."""
    (source, target), weight = schema.edges.ends, schema.options.weight_column
    is_edge = _is_edge(table, schema) if weight or values.columns else True
    mark, nothing = schema.edges.type_column, np.empty(0)
    return [
        sides[0].number(read_ids(table, source)),
        sides[-1].number(read_ids(table, target)),
        read_weights(table, weight, schema, is_edge) if weight else nothing,
        matches(table.text(mark), "(?i:undirected|mutual)") if mark else nothing,
        *values.of_block(table, is_edge),
    ]


def _is_edge(table: Table, schema: Schema) -> Mask | bool:
    """A row that lacks an end is none, and so needs no weight."""
    if not (gaps := _gaps(schema)):
        return True
    sources, targets = (as_typed(table.columns[name]) for name in schema.edges.ends)
    return np.asarray((find(sources, pa.array(gaps)) < 0) & (find(targets, pa.array(gaps)) < 0))


def _gaps(schema: Schema) -> tuple[str, ...]:
    """The cells that stand for no node."""
    options = schema.options
    if options.missing_ends and not options.ids_as_typed:
        return GAPS
    is_allowed = options.missing_ends or schema.edges.layouts[0].arrangement == "adjacency-list"
    return ("",) if is_allowed else ()


def _sizes(files: Files) -> list[int]:
    sources = files.edges.sources
    return [max(one.path.stat().st_size if one.is_file else len(one.content), 1) for one in sources]


def _slots(files: Files, room: Room | None) -> int:
    """Their memory follows the size of the input, so that one large id costs nothing."""
    return min(
        2 * sum(_sizes(files)), room.memory // BYTES_PER_NODE if room else _MOST_SLOTS, _MOST_SLOTS
    )


def _room_for(files: Files, schema: Schema) -> Room | None:
    """A build takes the disk unless the list fits the memory with ease."""
    room, layouts = files.budget.room, schema.edges.layouts
    if room is None or layouts[0].format == FRAME:
        return None
    size = sum(reading_bytes(source.path, layouts[0].format) for source in files.edges.sources)
    return room if 2 * size * files.budget.tables > room.memory else None


def _check_room(
    room: Room, sides: list[Numbering], schema: Schema, pairs: int, done: float
) -> None:
    """`pairs` is the estimate of their number that the first block gives, and later 0."""
    is_weighted = bool(schema.options.weight_column)
    sorting = disk_bytes(pairs, is_weighted or schema.options.merge == "sum")
    values = len(schema.edges.values) + bool(schema.options.relation_column)
    # A table of edges is there three times: as it is listed, by relation, and in the graph file.
    listed = pairs * _BYTES_PER_VALUE * (1 + is_weighted + values) * (3 if values else 1)
    require_disk([(room.folder, listed + sorting)] if pairs else [])
    if (needed := LEAST_BYTES + sum(side.bytes for side in sides)) > room.memory:
        # The rest of the list is not read, so the amount that is sure to do is a generous one.
        most = int(needed / done)
        job = f"numbering the {sum(map(len, sides)):,} ids in {done:.0%} of the list"
        advice = f"if new ids keep coming as fast, the whole list needs {format_size(most)}"
        error = over_bound(needed, room.memory, job, advice if done < 1 else "")
        error.enough = most
        raise error


class _Column:
    """An array that grows at its end, in a scratch file if there is a room.

    One large array gets huge pages, and its unused end takes no memory. Many small ones would not.
    """

    def __init__(self, room: Room | None, kind: Any) -> None:
        self._spool = Spool(room.folder, kind) if room else None
        self._array, self.size = np.empty(0, kind), 0

    def append(self, block: NDArray[Any]) -> None:
        start, self.size = self.size, self.size + block.size
        if self._spool:
            self._spool.append(block)
            return
        if self.size > self._array.size:
            old, self._array = self._array, np.empty(_GROWTH * self.size, self._array.dtype)
            self._array[:start] = old[:start]
        self._array[start : self.size] = block

    def finish(self) -> NDArray[Any]:
        return self._spool.finish() if self._spool else self._array[: self.size]
