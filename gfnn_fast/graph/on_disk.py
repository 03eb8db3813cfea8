"""Building a graph whose edges do not fit in memory, by a distribution sort through the disk.

1. One pass counts each node's edges, which cuts the nodes into ranges whose edges fit in memory.
2. A second pass copies each pair to the shelves of its two ends' ranges, in a scratch file.
3. Each shelf is sorted and cleaned as a small graph is, and its rows are appended to the result.

The same native code does the cleaning, so the result equals that of `Graph.from_edges`.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._support.arguments import in_range, whole_number, whole_numbers
from gfnn_fast._support.files import require_disk, temporary_folder
from gfnn_fast._support.progress import Advance
from gfnn_fast._support.resources import (
    ALWAYS_FREE,
    SHARE_OF_FREE,
    available_memory,
    over_bound,
    require_memory,
)
from gfnn_fast._support.scratch import Spool, blocks, is_too_large, scratch_array, spooled
from gfnn_fast.graph.adjacency import MAX_NODES, Adjacency, Direction, both_ways, count_edges
from gfnn_fast.graph.building import Builder, Cleaning

# The most that any step holds for each node: its id, and a hash table, a count or an ordering.
BYTES_PER_NODE = 64
LEAST_BYTES = 1 << 18  # For the blocks of even the smallest job.

# What sorting a shelf holds for each row, and for each entry without and with a weight.
_SHELF_BYTES_PER_ROW = 32
_SHELF_BYTES_PER_ENTRY = 24, 64
_LARGEST_SHELF_BYTES = 1 << 30  # A larger shelf is sorted no faster.
# A pair is on two shelves, and becomes two entries of the result and two of its plan.
_DISK_BYTES_PER_PAIR = 24, 56
_DISK_BYTES_PER_NODE = 56
_BYTES_PER_PAIR_IN_MEMORY = 24  # What building takes without the disk.
_PAIRS_PER_BLOCK = 1 << 18
_BYTES_PER_BLOCK_PAIR = 128  # With ample room, since a larger block gains nothing.


class Room(NamedTuple):
    """What a build may use, and who is told of its progress, in shares of the whole build."""

    memory: int
    folder: Path
    advance: Advance = lambda amount: None

    @classmethod
    def within(cls, memory: int | None, folder: Path | None = None) -> "Room":
        """By default it follows the free memory, and scratch files go to the temporary folder."""
        bound = int(SHARE_OF_FREE * available_memory()) if memory is None else memory
        return cls(bound, folder or temporary_folder())

    @classmethod
    def if_needed(cls, pairs: int, memory: int | None) -> "Room | None":
        """A room, unless so many pairs can be sorted in memory."""
        size = _BYTES_PER_PAIR_IN_MEMORY * pairs
        return cls.within(memory) if size > ALWAYS_FREE and is_too_large(size, memory) else None

    def require_memory(self, needed: int, job: str) -> None:
        if needed > self.memory:
            raise over_bound(needed, self.memory, job)

    def require_nodes(self, nodes: int) -> None:
        needed, job = LEAST_BYTES + BYTES_PER_NODE * nodes, f"a graph of {nodes:,} nodes"
        self.require_memory(needed, job)
        require_memory(needed, job, "free some")


class Shares(NamedTuple):
    """Of a build's time, for its progress bar."""

    reading: float = 0.35
    counting: float = 0.1
    shelving: float = 0.1
    sorting: float = 0.25  # The rest is for writing the file.


SHARES = Shares()


def disk_bytes(pairs: int, weighted: bool) -> int:
    """The most that scratch files and the graph file take at once, apart from the nodes' part."""
    return pairs * _DISK_BYTES_PER_PAIR[weighted]


def build_directions(
    builder: Builder,
    nodes: int,
    sources: NDArray[Any],
    targets: NDArray[Any],
    weights: NDArray[np.float64] | None,
    room: Room | None,
) -> tuple[Direction, Direction, Cleaning]:
    """The incoming and the outgoing edges, in memory or, with a `room`, in scratch files."""
    if room is not None:
        return build_on_disk(builder, nodes, sources, targets, weights, room)
    rows, cleaning = builder.from_edges(sources, targets, weights, nodes)
    return *both_ways(rows, builder.directed), cleaning


def build_on_disk(
    builder: Builder,
    nodes: int,
    sources: NDArray[Any],
    targets: NDArray[Any],
    weights: NDArray[np.float64] | None,
    room: Room,
) -> tuple[Direction, Direction, Cleaning]:
    """The incoming and the outgoing edges, in scratch files. The weights have been checked."""
    room.require_nodes(whole_number(nodes, "the number of nodes", most=MAX_NODES))
    has_weights = weights is not None or builder.merge == "sum"
    require_disk(
        [(room.folder, disk_bytes(sources.size, has_weights) + _DISK_BYTES_PER_NODE * nodes)]
    )
    listed = _Listed(nodes, sources, targets, weights, room)
    first_rows, first_places = _ranges(listed, has_weights, room)
    shelves, ends = _shelved(listed, first_rows, first_places, room)

    sides = [_Rows(room.folder, has_weights) for _ in range(1 + builder.directed)]
    loops = one_way = 0
    is_symmetric = True
    for (first, last), start, end in zip(pairwise(first_rows), first_places, ends, strict=False):
        pairs: Any = tuple(None if each is None else each[start:end] for each in shelves)
        rows, cleaning = builder.from_part(nodes, pairs, slice(first, last))
        sides[0].append(rows)
        loops, one_way = loops + cleaning.loops_dropped, one_way + cleaning.made_undirected
        if builder.directed:
            incoming, _ = builder.from_part(nodes, pairs, slice(first, last), incoming=True)
            sides[1].append(incoming)
            is_symmetric = is_symmetric and _are_equal(rows, incoming)
            del incoming
        del rows  # The next shelf needs its memory.
        room.advance(SHARES.sorting * (last - first) / max(nodes, 1))
    directions = [side.finish() for side in sides]
    outgoing = directions[0]
    edges = outgoing.adjacency.indices.size if builder.directed else count_edges(outgoing.adjacency)
    given = sources.size if weights is None else int(np.count_nonzero(weights))
    cleaning = Cleaning(given - loops - edges, loops, one_way)
    return outgoing if is_symmetric else directions[1], outgoing, cleaning


def _are_equal(*adjacencies: Any) -> bool:
    return all(map(np.array_equal, *adjacencies))


class _Listed(NamedTuple):
    """The pairs as they were given, in arrays of any numeric type and stride."""

    nodes: int
    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[np.float64] | None
    room: Room

    def in_blocks(self, share: float) -> "Iterator[_native.Pairs]":
        """Checked pairs. Going through all of them advances the build by `share`."""
        step = min(_PAIRS_PER_BLOCK, self.room.memory // _BYTES_PER_BLOCK_PAIR)
        for part in blocks(self.sources.size, step):
            name = f"[{part.start}:]"
            sources, targets = (
                in_range(whole_numbers(ends[part], title + name), title + name, self.nodes)
                for ends, title in ((self.sources, "sources"), (self.targets, "targets"))
            )
            yield sources, targets, None if self.weights is None else self.weights[part]
            self.room.advance(share * sources.size / self.sources.size)


def _ranges(
    listed: _Listed, has_weights: bool, room: Room
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row of each range and the first place of its shelf. Each list ends with a total."""
    per_entry = _SHELF_BYTES_PER_ENTRY[has_weights]
    costs = np.zeros(listed.nodes + 1, np.int64)
    for sources, targets, _ in listed.in_blocks(SHARES.counting):
        np.add.at(costs[1:], sources, per_entry)
        np.add.at(costs[1:], targets, per_entry)
    costs[1:] += _SHELF_BYTES_PER_ROW
    # The other half of the memory is for what the caller holds for each node.
    heaviest = int(costs.max())
    room.require_memory(2 * heaviest, f"a node that has {heaviest // per_entry - 1:,} listed edges")
    allowance = max(min(room.memory // 2, _LARGEST_SHELF_BYTES), heaviest)
    np.cumsum(costs, out=costs)
    bounds = [0]
    while len(bounds) == 1 or bounds[-1] < listed.nodes:
        bounds.append(int(np.searchsorted(costs, costs[bounds[-1]] + allowance, "right")) - 1)
    first_rows = np.array(bounds)
    return first_rows, (costs[first_rows] - _SHELF_BYTES_PER_ROW * first_rows) // per_entry


def _shelved(
    listed: _Listed, first_rows: NDArray[np.int64], first_places: NDArray[np.int64], room: Room
) -> "tuple[_native.Pairs, NDArray[np.int64]]":
    """The shelves, and the end of the pairs on each. A pair within one range is there only once."""
    shape, next_places = (int(first_places[-1]),), first_places[:-1].copy()
    shelves = (
        scratch_array(room.folder, shape, np.int32),
        scratch_array(room.folder, shape, np.int32),
        None if listed.weights is None else scratch_array(room.folder, shape, np.float64),
    )
    for pairs in listed.in_blocks(SHARES.shelving):
        _native.shelve(pairs, first_rows, next_places, shelves)
    return shelves, next_places


class _Rows:
    """An adjacency that grows in scratch files, a range of rows at a time."""

    def __init__(self, folder: Path, has_weights: bool) -> None:
        self._indptr, self._indices = Spool(folder, np.int64), Spool(folder, np.int32)
        self._weights = Spool(folder, np.float64) if has_weights else None
        self._folder, self._are_all_one = folder, True
        self._indptr.append(np.zeros(1))

    def append(self, rows: Adjacency) -> None:
        self._indptr.append(rows.indptr[1:] + self._indices.size)
        self._indices.append(rows.indices)
        self._are_all_one &= rows.weights is None
        if self._weights is not None:
            self._weights.append(
                np.ones(rows.indices.size) if rows.weights is None else rows.weights
            )

    def finish(self) -> Direction:
        weights = None if self._weights is None else self._weights.finish()
        arrays = (
            self._indptr.finish(),
            self._indices.finish(),
            None if self._are_all_one else weights,
        )
        adjacency, degrees, _ = Direction.of(Adjacency(*arrays))
        values = spooled(self._folder, np.float64, [degrees.values])
        return Direction(adjacency, degrees._replace(values=values))
