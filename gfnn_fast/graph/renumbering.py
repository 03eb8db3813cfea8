"""A graph's edges with the nodes renumbered by community, as a file keeps them.

These arrays are a whole plan in rows (cpp/hop/plan.h), so the kernel can run on the mapped file.
They are made a block at a time, and never lie in memory whole.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gfnn_fast import _native
from gfnn_fast._support.scratch import blocks
from gfnn_fast.graph.adjacency import Adjacency, Direction, threads_for_pass

# The most that making one holds: the order, its inverse and the row starts, and a block of entries.
BYTES_PER_NODE = 24

_LEAST_BLOCK_ENTRIES = 1 << 12

# Locality is judged on evenly spaced samples of consecutive entries. A sample is local when it
# reads few groups of neighbouring nodes for its size.
_SAMPLES = 16
_ENTRIES_PER_SAMPLE = 2048
_NODES_PER_GROUP = 16
_MOST_GROUPS_PER_ENTRY = 0.1


class Renumbering(NamedTuple):
    order: NDArray[np.int32]  # The node of each row.
    positions: NDArray[np.int32]  # The row of each node.
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    shares: NDArray[Any] | None  # Each weight over the sum of its row.


def is_local(indices: NDArray[np.int32]) -> bool:
    """Whether rows near each other already read the same sources, or sources near them."""
    if indices.size == 0:
        return True
    groups = entries = 0
    for start in np.linspace(0, indices.size - 1, _SAMPLES).astype(int):
        sources = indices[start : start + _ENTRIES_PER_SAMPLE]
        groups += np.unique(sources // _NODES_PER_GROUP).size
        entries += sources.size
    return groups < _MOST_GROUPS_PER_ENTRY * entries


def community_order(
    own: Direction, opposite: Direction | None, threads: int | None = None
) -> NDArray[np.int32]:
    transpose = None if opposite is None or opposite is own else opposite.adjacency
    entries = own.adjacency.indices.size
    return _native.community_order(own.adjacency, transpose, threads_for_pass(entries, threads))


def two_sided_orders(
    by_row: Adjacency, by_column: Adjacency, threads: int | None = None
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The rows and the columns of a rectangular matrix, by the communities of both together."""
    rows, entries = by_row.indptr.size - 1, by_row.indices.size
    indptr = np.concatenate([by_row.indptr[:-1], by_column.indptr + entries])
    indices = np.concatenate([by_row.indices, by_column.indices])
    indices[:entries] += rows
    threads = threads_for_pass(indices.size, threads)
    order = _native.community_order((indptr, indices, None), None, threads)
    return order[order < rows], order[order >= rows] - np.int32(rows)


def two_sided_bytes(nodes: int, entries: int) -> int:
    """The most that `two_sided_orders` holds, for so many rows and columns together."""
    both_ways = 2 * entries * np.dtype(np.int32).itemsize
    return both_ways + BYTES_PER_NODE * nodes + _native.ordering_bytes(nodes)


def renumbered_rows(
    own: Direction, order: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    """The first three arrays of a `Renumbering`."""
    starts = own.adjacency.indptr
    positions, indptr = np.empty_like(order), np.zeros(order.size + 1, np.int64)
    for rows in blocks(order.size):
        nodes = order[rows]
        positions[nodes] = np.arange(rows.start, rows.stop)
        indptr[1:][rows] = indptr[rows.start] + np.cumsum(starts[1:][nodes] - starts[nodes])
    return order, positions, indptr


def renumbered_entries(
    own: Direction,
    order: NDArray[np.int32],
    positions: NDArray[np.int32],
    indptr: NDArray[np.int64],
    dtype: DTypeLike,
    threads: int | None = None,
) -> Iterator[NDArray[Any]]:
    """Blocks of the indices if `dtype` is int32, and of the shares if it is a float."""
    step = max(order.size // 4, _LEAST_BLOCK_ENTRIES)
    cuts = np.searchsorted(indptr, np.arange(0, indptr[-1], step))
    for begin, end in pairwise([*np.unique(cuts).tolist(), order.size]):
        block = np.empty(indptr[end] - indptr[begin], dtype)
        _native.lay_out(
            own.adjacency,
            own.degrees.values,
            order,
            positions,
            indptr,
            begin,
            end,
            block,
            threads_for_pass(block.size, threads),
        )
        yield block
