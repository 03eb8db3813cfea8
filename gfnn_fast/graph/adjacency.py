"""The arrays behind a graph.

A graph's adjacency is canonical, which is the only form that the native code trusts: a CSR
matrix whose rows rise strictly and whose weights are positive and finite. An entry is one stored
value, so an undirected edge between two nodes has two.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._support.arguments import in_range
from gfnn_fast._support.resources import threads_for

if TYPE_CHECKING:
    from gfnn_fast.graph.renumbering import Renumbering

MAX_NODES = 2**31 - 1
TRANSPOSING_BYTES_PER_ENTRY = 32  # The most that `transposed` holds.
_ADDITIONS_PER_ENTRY = 8  # What sorting or hashing an entry costs, in the kernel's additions.


class Adjacency(NamedTuple):
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    weights: NDArray[np.float64] | None  # None when all are 1.


class Degrees(NamedTuple):
    """The row sums, with a summary of those above zero. Without edges, that is 1, 1 and 0."""

    values: NDArray[np.float64]
    least: float
    greatest: float
    total: float
    isolated: int  # How many are zero.


class Direction(NamedTuple):
    """A graph's edges, listed by their targets or by their sources."""

    adjacency: Adjacency
    degrees: Degrees
    # Gives the renumbered edges that a graph file holds. The first call checks them.
    stored: "Callable[[], Renumbering] | None" = None

    @classmethod
    def of(cls, adjacency: Adjacency, threads: int | None = None) -> "Direction":
        sums = _native.degrees(adjacency, threads_for_pass(adjacency.indices.size, threads))
        return cls(adjacency, Degrees(*sums))


def threads_for_pass(entries: int, most: int | None = None) -> int:
    """The threads for one native pass over this many entries."""
    return threads_for(_ADDITIONS_PER_ENTRY * entries, most)


def find_flaw(adjacency: Adjacency) -> tuple[int, int] | None:
    """The row and column of an entry that is out of order or has no equal mirror image."""
    return _native.find_flaw(adjacency, threads_for_pass(adjacency.indices.size))


def transposed(adjacency: Adjacency, columns: int | None = None) -> Adjacency:
    """The transpose of a matrix, which by default is square."""
    indptr, indices, weights = adjacency
    rows = indptr.size - 1
    columns = rows if columns is None else columns
    (starts, sources, values), *_ = _native.from_pairs(
        max(rows, columns),
        indices,
        entry_rows(indptr),
        weights,
        mirror=False,
        rules=_native.CleaningRules(keep_loops=True, merge=_native.Merge.refuse, rounding=0),
        threads=threads_for_pass(indices.size),
    )
    return Adjacency(starts[: columns + 1], sources, values)


def both_ways(rows: Adjacency, directed: bool) -> tuple[Direction, Direction]:
    """The incoming and the outgoing edges, from the latter. If symmetric, they are one object."""
    outgoing = Direction.of(rows)
    is_one_way = directed and find_flaw(rows) is not None
    return Direction.of(transposed(rows)) if is_one_way else outgoing, outgoing


def are_transposes(first: Adjacency, second: Adjacency) -> bool:
    """It is false, too, if a row of either is out of order."""
    return _native.are_transposes(first, second, threads_for_pass(first.indices.size))


def count_edges(adjacency: Adjacency) -> int:
    """The undirected edges of a symmetric adjacency."""
    return (adjacency.indices.size + _native.count_loops(adjacency)) // 2


def entry_rows(indptr: NDArray[np.int64]) -> NDArray[np.int32]:
    """The row of each entry."""
    return np.arange(indptr.size - 1, dtype=np.int32).repeat(indptr[1:] - indptr[:-1])


def as_csr(adjacency: Adjacency, columns: int | None = None) -> "sp.csr_array[np.float64]":
    """A copy as a SciPy matrix, by default square, with 32-bit indices where they suffice."""
    indptr, indices, weights = adjacency
    index_type = np.int32 if indices.size < 2**31 else np.int64
    values = np.ones(indices.size) if weights is None else weights.copy()
    arrays: Any = values, indices.astype(index_type), indptr.astype(index_type)
    rows = indptr.size - 1
    return sp.csr_array(arrays, shape=(rows, rows if columns is None else columns))


def checked_rows(
    indptr: NDArray[Any], indices: NDArray[Any], nodes: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """CSR index arrays that are safe to follow."""
    starts = np.ascontiguousarray(indptr, np.int64)
    if starts.shape != (nodes + 1,) or starts[0] != 0 or starts[-1] > indices.size:
        raise ValueError(f"indptr must have {nodes + 1:,} entries, from 0 to the entry count")
    if (falls := starts[1:] < starts[:-1]).any():
        raise ValueError(f"indptr falls after row {int(np.argmax(falls))}")
    return starts, in_range(indices[: starts[-1]], "indices", nodes)
