"""Parts of a graph: the ball around some nodes, the edges among them, and components."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast.graph.adjacency import Adjacency, as_csr, entry_rows, threads_for_pass

BALL_BYTES_PER_ENTRY = 64  # The most that finding a ball and cutting it out hold, for each entry.
_NODES_PER_SEED = 256


class Ball(NamedTuple):
    """The nodes within some hops of a centre."""

    nodes: NDArray[np.int32]  # Ascending.
    is_inner: NDArray[np.bool_]  # Whether a node is nearer than the last hop.


class Reach(NamedTuple):
    """How far each node lies from a centre, for the first few hops."""

    distances: NDArray[np.uint8]  # Only those below the length of `entries` are sure.
    entries: list[int]  # Item k counts the entries of the nodes within k hops.


def reach(
    adjacency: Adjacency,
    centre: NDArray[np.integer],
    hops: int,
    most_entries: int,
    threads: int | None = None,
) -> Reach:
    """The distances below `hops`, as far as the nodes within them have at most `most_entries`."""
    distances = np.full(adjacency.indptr.size - 1, _native.FAR, np.uint8)
    distances[centre] = 0
    threads = threads_for_pass(adjacency.indices.size, threads)
    return Reach(
        distances, _native.measure_distances(adjacency, distances, hops, most_entries, threads)
    )


def ball(
    adjacency: Adjacency, centre: NDArray[np.integer], hops: int, most_entries: int
) -> Ball | None:
    """A breadth-first search, which gives up once the inner nodes have more than `most_entries`."""
    indptr, indices, _ = adjacency
    nodes = frontier = _distinct(np.asarray(centre, np.int32))
    entries = 0
    for _ in range(hops):
        starts = indptr[frontier]
        lengths = indptr[frontier + 1] - starts
        entries += int(lengths.sum())
        if entries > most_entries:
            return None
        reached = _distinct(indices[_ranges(starts, lengths)])
        frontier = np.setdiff1d(reached, nodes, assume_unique=True)
        if not frontier.size:
            break
        nodes = np.sort(np.concatenate([nodes, frontier]))
    is_inner = np.ones(nodes.size, bool)
    is_inner[np.searchsorted(nodes, frontier)] = False
    return Ball(nodes, is_inner)


def patch(adjacency: Adjacency, seeds: NDArray[np.integer], count: int) -> NDArray[np.int32]:
    """The ascending positions of up to `count` nodes that lie together: a snowball sample.

    It grows from the first few seeds, and from further ones whenever it can grow no more.
    """
    indptr, indices, _ = adjacency
    rng, nodes = np.random.default_rng(0), np.empty(0, np.int32)
    frontier, waiting = nodes, np.asarray(seeds, np.int32)
    while nodes.size < count and (frontier.size or waiting.size):
        if not frontier.size:
            taken = max(count // _NODES_PER_SEED, nodes.size // 2, 1)
            reached, waiting = waiting[:taken], waiting[taken:]
        else:
            lengths = np.minimum(indptr[frontier + 1] - indptr[frontier], count)
            reached = indices[_ranges(indptr[frontier], lengths)]
        frontier = np.setdiff1d(_distinct(reached), nodes, assume_unique=True)
        frontier = rng.permutation(frontier)[: count - nodes.size]
        nodes = np.sort(np.concatenate([nodes, frontier]))
    return nodes


def edges_of(
    adjacency: Adjacency, nodes: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each entry in the nodes' rows: its node's place in `nodes`, and its own in `indices`."""
    starts = adjacency.indptr[nodes]
    lengths = adjacency.indptr[nodes + 1] - starts
    return np.repeat(np.arange(len(nodes)), lengths), _ranges(starts, lengths)


def rows_of(adjacency: Adjacency, rows: NDArray[np.integer]) -> tuple[Adjacency, NDArray[np.int32]]:
    """These rows among only the columns that they read, and those columns in ascending order."""
    indptr, indices, weights = adjacency
    starts = indptr[rows]
    lengths = indptr[1:][rows] - starts
    entries = _ranges(starts, lengths)
    columns, places = np.unique(indices[entries], return_inverse=True)
    values = None if weights is None else weights[entries]
    return Adjacency(np.append(0, lengths.cumsum()), places.astype(np.int32), values), columns


def induced(
    adjacency: Adjacency,
    nodes: NDArray[np.integer],
    keeps_row: NDArray[np.bool_] | None = None,
    threads: int | None = None,
) -> Adjacency:
    """The edges among distinct nodes, renumbered in their order.

    The result is canonical if the nodes ascend and all rows are kept. Where `keeps_row` is false,
    the row is left empty without being read.
    """
    chosen = np.ascontiguousarray(nodes, np.int32)
    entries = adjacency.indices.size * chosen.size // adjacency.indptr.size  # On average.
    return Adjacency(
        *_native.induced(adjacency, chosen, keeps_row, threads_for_pass(entries, threads))
    )


def strong_components(adjacency: Adjacency) -> NDArray[np.int32]:
    """A number for each node, which it shares with those that it can reach and be reached from."""
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(as_csr(adjacency), connection="strong")[1], np.int32)


def within_parts(adjacency: Adjacency, parts: NDArray[np.int32]) -> Adjacency:
    """The edges whose two ends have the same number in `parts`."""
    indptr, indices, weights = adjacency
    is_kept = parts[entry_rows(indptr)] == parts[indices]
    starts = np.concatenate([[0], np.cumsum(is_kept)])[indptr]
    return Adjacency(starts, indices[is_kept], None if weights is None else weights[is_kept])


class Components:
    """The nodes of each connected component, from the component number of each node."""

    def __init__(self, labels: NDArray[np.int32]) -> None:
        self.sizes = np.bincount(labels)
        self._members = np.argsort(labels, kind="stable").astype(np.int32)
        self._starts = np.cumsum(self.sizes) - self.sizes

    def nodes(self, component: int) -> NDArray[np.int32]:
        """Ascending."""
        return self._members[self._starts[component] :][: self.sizes[component]]

    def of_size(self, size: int) -> NDArray[np.int32]:
        """A row of nodes for each component of this size."""
        return self._members[self._starts[self.sizes == size, None] + np.arange(size)]

    def ranks(self) -> NDArray[np.int32]:
        """Each node's place among the nodes of its component."""
        ranks = np.empty_like(self._members)
        ranks[self._members] = np.arange(ranks.size) - np.repeat(self._starts, self.sizes)
        return ranks


def _ranges(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The numbers from each start on, as many as its length, in one array."""
    firsts = np.cumsum(lengths) - lengths  # Where each range begins in the result.
    shifts: NDArray[np.int64] = np.repeat(starts - firsts, lengths)
    return shifts + np.arange(shifts.size)


def _distinct(values: NDArray[np.int32]) -> NDArray[np.int32]:
    # Sorting is several times faster than the hash table in numpy.unique.
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
