"""The undirected graph, which is validated once and never changes."""

import itertools
import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NoReturn, TypeVar
from weakref import WeakValueDictionary

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from gfnn_fast import _native
from gfnn_fast._support.arguments import node_positions
from gfnn_fast.graph import file
from gfnn_fast.graph.adjacency import Adjacency, Degrees, as_csr, count_edges, degrees_of
from gfnn_fast.graph.building import Builder, Cleaning, Merge, SelfLoops
from gfnn_fast.graph.ids import IdIndex, checked_ids, split_side_ids
from gfnn_fast.graph.parts import induced
from gfnn_fast.reading import Reading

_Item = TypeVar("_Item", bound=np.generic)

_HIGHEST_DEGREE = 1e300  # Leaves room to add and double degrees within float64.

_serials = itertools.count()
living_graphs: "WeakValueDictionary[int, Graph]" = WeakValueDictionary()
"""Each graph by its `serial`, for a torch operator, which can be handed only numbers."""


class Graph:
    """An undirected graph with positive weights. Its nodes are the positions 0 to n - 1.

    Build one with `from_edges`, `from_scipy` or `open`. `indptr`, `indices` and `weights` are its
    symmetric adjacency matrix as read-only CSR arrays; `weights` is None when all are 1.
    `reading` records how a reader made the graph, and is None if none did.
    """

    num_nodes: int
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    weights: NDArray[np.float64] | None
    degrees: NDArray[np.float64]
    cleaning: Cleaning
    reading: Reading | None
    # For the rest of the package.
    adjacency: Adjacency
    degree_summary: Degrees
    serial: int
    _ids: NDArray[Any] | None

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("build a graph with Graph.from_edges, Graph.from_scipy or Graph.open")

    @classmethod
    def from_edges(
        cls,
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike | None = None,
        num_nodes: int | None = None,
        *,
        self_loops: SelfLoops = "drop",
        merge: Merge = None,
        node_ids: ArrayLike | None = None,
    ) -> "Graph":
        """Build a graph from undirected pairs of positions.

        A pair that is repeated or reversed counts once, and a weight of zero is no edge. Repeats
        with different weights are refused unless `merge` is "sum", "max" or "mean". Without
        weights, "sum" counts the repeats. `node_ids` names the node at each position, with whole
        numbers or text.
        """
        ids = checked_ids(node_ids, num_nodes)
        nodes = num_nodes if ids is None else ids.size
        built = Builder(self_loops, merge, ids).from_edges(sources, targets, weights, nodes)
        return assemble(*built, ids)

    @classmethod
    def from_scipy(
        cls,
        matrix: Any,
        symmetrize: bool = False,
        *,
        self_loops: SelfLoops = "drop",
        merge: Merge = None,
        node_ids: ArrayLike | None = None,
    ) -> "Graph":
        """Build a graph from a copy of a square matrix.

        A matrix that differs from its transpose by more than rounding is refused unless
        `symmetrize` is set, which reads each entry as a pair of `from_edges`.
        """
        ids = None if node_ids is None else checked_ids(node_ids, matrix.shape[0])
        return assemble(*Builder(self_loops, merge, ids).from_matrix(matrix, symmetrize), ids)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Graph":
        """Map a file written by `save` into memory, and check it."""
        arrays, ids = file.read(path)
        return assemble(arrays, Cleaning(), checked_ids(ids, arrays.indptr.size - 1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph and its ids to one versioned file, by convention `NAME.graph`."""
        file.write(path, self.adjacency, self._ids)

    @cached_property
    def num_edges(self) -> int:
        """Each pair counts once, and so does a kept loop."""
        return count_edges(self.adjacency)

    @cached_property
    def components(self) -> NDArray[np.int32]:
        """Each node's connected component, numbered in order of first appearance."""
        return _frozen(_native.components(self.adjacency))

    @property
    def has_own_ids(self) -> bool:
        """Whether the ids differ from the positions."""
        return self._ids is not None

    @cached_property
    def node_ids(self) -> NDArray[Any]:
        """The user's id of each position: int64, or text in an object array."""
        return _frozen(np.arange(self.num_nodes)) if self._ids is None else self._ids

    def index_of(self, ids: Iterable[int | str] | int | str) -> NDArray[np.int64]:
        """The positions of the nodes with these ids. The number 7 and the text "7" are one id."""
        asked = np.asarray(ids, None if hasattr(ids, "dtype") else object)
        found = self.id_index.find(asked)
        if (missing := found < 0).any():
            raise ValueError(
                f"the graph has no node with the id {asked.item(int(np.argmax(missing)))!r} "
                f"({missing.sum():,} of the {found.size:,} ids are unknown)"
            )
        return found

    def sides_and_ids(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each node's side and its own id, as text, in a graph read with `bipartite=True`."""
        if not (self.reading and self.reading.sides):
            raise ValueError("the graph was not read as a two-sided one; pass bipartite=True")
        return split_side_ids(self.node_ids)

    @cached_property
    def id_index(self) -> IdIndex:
        return IdIndex(self.node_ids)

    def subgraph(self, positions: ArrayLike) -> "Graph":
        """The graph among these nodes, which take this order and keep their ids."""
        kept = node_positions(positions, "positions", self.num_nodes)
        ids = checked_ids(self.node_ids[kept], kept.size)
        part = induced(self.adjacency, kept)
        # The rows are in order only if the positions rise, and the weights may now all be 1.
        return assemble(*Builder("keep", None).from_rows(part), ids, self.reading)

    def to_scipy(self) -> "sp.csr_array[np.float64]":
        """A copy of the symmetric adjacency matrix."""
        return as_csr(self.adjacency)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Graph is immutable; build a new one")

    def __reduce__(self) -> tuple[Any, ...]:
        return assemble, (self.adjacency, self.cleaning, self._ids, self.reading)

    def __deepcopy__(self, memo: object) -> "Graph":
        return self

    def __repr__(self) -> str:
        weighted = "" if self.weights is None else ", weighted"
        return f"Graph({self.num_nodes:,} nodes, {self.num_edges:,} edges{weighted})"


def check_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(
            f"expected a Graph, not {type(graph).__name__}; "
            "build one with Graph.from_scipy or Graph.from_edges"
        )


def with_node_ids(graph: Graph, ids: ArrayLike) -> Graph:
    return assemble(graph.adjacency, graph.cleaning, checked_ids(ids, graph.num_nodes))


def with_reading(graph: Graph, reading: Reading) -> Graph:
    return assemble(graph.adjacency, graph.cleaning, graph._ids, reading)


def assemble(
    adjacency: Adjacency,
    cleaning: Cleaning,
    ids: NDArray[Any] | None,
    reading: Reading | None = None,
) -> Graph:
    """The graph of a canonical adjacency and checked ids, which it takes over."""
    degrees = degrees_of(adjacency)
    if degrees.greatest > _HIGHEST_DEGREE:
        raise ValueError(
            f"the weights at node {np.argmax(degrees.values)} sum past 1e300; scale them down"
        )
    if ids is not None and ids.dtype != object and np.array_equal(ids, np.arange(ids.size)):
        ids = None
    for array in (*adjacency, degrees.values, ids):
        if array is not None:
            _frozen(array)
    graph = object.__new__(Graph)
    vars(graph).update(
        num_nodes=degrees.values.size,
        indptr=adjacency.indptr,
        indices=adjacency.indices,
        weights=adjacency.weights,
        degrees=degrees.values,
        cleaning=cleaning,
        reading=reading,
        adjacency=adjacency,
        degree_summary=degrees,
        serial=next(_serials),
        _ids=ids,
    )
    living_graphs[graph.serial] = graph
    return graph


def _frozen(array: NDArray[_Item]) -> NDArray[_Item]:
    array.setflags(write=False)
    return array
