"""The graph, which is validated once and never changes."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

import itertools
import os
import random
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NoReturn, TypeVar
from weakref import WeakValueDictionary

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from gfnn_fast import _native
from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.resources import parse_size
from gfnn_fast._support.scratch import blocks, collected
from gfnn_fast._support.text import counted
from gfnn_fast.graph import file, typed
from gfnn_fast.graph.adjacency import (
    Adjacency,
    Degrees,
    Direction,
    as_csr,
    both_ways,
    count_edges,
    entry_rows,
    find_flaw,
    threads_for_pass,
)
from gfnn_fast.graph.building import Builder, Cleaning, Merge, SelfLoops
from gfnn_fast.graph.file import Contents
from gfnn_fast.graph.ids import IdIndex, PackedText, checked_ids, split_side_ids, unless_positions
from gfnn_fast.graph.joining import chosen_nodes
from gfnn_fast.graph.on_disk import Room, build_directions
from gfnn_fast.graph.parts import induced
from gfnn_fast.graph.steps import relation_rows, steps_of
from gfnn_fast.graph.types import PLAIN, Relation, Types
from gfnn_fast.schema import Schema

_Item = TypeVar("_Item", bound=np.generic)

_HIGHEST_DEGREE = 1e300  # Leaves room to add and double degrees within float64.

# Programs that release 0.2.0 exported hold serials from 0, which must find no graph.
_serials = itertools.count(1 << 32)
# The system's generator has no state that a seed could reset or a forked worker could share.
_tokens = random.SystemRandom()
_TOKEN_BITS = 63  # Torch stores a whole number as an int64.
living_graphs: WeakValueDictionary[int, Graph] = WeakValueDictionary()
"""Each graph by its `serial` and its `token`, for a torch operator, which takes only numbers."""


class Graph:
    """A graph with positive weights. It is checked once and never changes.

    Its nodes are the positions 0 to n - 1. Build one with `from_edges`, `from_scipy` or `open`, or
    read one with `read_graph`.

    Attributes:
        num_nodes: The number of nodes.
        is_directed: Whether the edges have a direction.
        degrees: The total weight of the edges that enter each node.
        out_degrees: The total weight of the edges that leave each node.
        indptr: Where each node's outgoing edges start in `indices`, as in a CSR matrix.
        indices: The target of each edge.
        weights: The weight of each edge, or None if all are 1.
        node_types: The names of the kinds of node. A plain graph has only "node".
        relations: Each kind of edge, as the type of its sources, its name, and the type of its
            targets. The other attributes describe the edges of all relations together.
        cleaning: How many repeats were merged and how many loops were dropped.
        reading: The record of how a reader made the graph, or None if none did.
    """

    num_nodes: int
    is_directed: bool
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    weights: NDArray[np.float64] | None
    degrees: NDArray[np.float64]
    out_degrees: NDArray[np.float64]
    node_types: tuple[str, ...]
    relations: tuple[Relation, ...]
    cleaning: Cleaning
    reading: Schema | None
    # For the rest of the package. A node gathers along its incoming edges, so `adjacency` and
    # `degree_summary` are those of `incoming`.
    contents: Contents
    types: Types
    incoming: Direction
    outgoing: Direction
    is_symmetric: bool  # Whether it is undirected, or has an equal edge against each of its edges.
    adjacency: Adjacency
    degree_summary: Degrees
    serial: int  # It counts the graphs of this process, so another process has the same ones.
    token: int  # It is random, so no other graph has it in any process.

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
        directed: bool = False,
        self_loops: SelfLoops = "drop",
        merge: Merge = None,
        node_ids: ArrayLike | None = None,
    ) -> Graph:
        """Build a graph from pairs of positions.

        A pair that is repeated counts once. In an undirected graph, so does one that is reversed.

        Args:
            sources: The first end of each edge, as a position from 0.
            targets: The second end of each edge.
            weights: The weight of each edge. By default all are 1. A weight of zero is no edge.
            num_nodes: The number of nodes. By default it is the number of `node_ids`, or else the
                highest position plus one. So give it if the last nodes have no edges.
            directed: Whether each edge runs only from its source to its target.
            self_loops: "drop" leaves out the input's own loops, since `gamma` adds loops when you
                filter. "keep" keeps them.
            merge: How to combine the weights of a repeated pair: "sum", "max" or "mean". Without
                it, different weights are refused. Where there are no weights, "sum" counts the
                repeats.
            node_ids: Your own name for the node at each position, as whole numbers or text.

        Examples:
            >>> graph = gf.Graph.from_edges([0, 1], [1, 2], node_ids=["ada", "bo", "cy", "di"])
            >>> graph
            Graph(4 nodes, 2 edges)
            >>> graph.degrees
            array([1., 2., 1., 0.])
        """
        ids = checked_ids(node_ids, num_nodes)
        nodes = num_nodes if ids is None else ids.size
        builder = Builder(self_loops, merge, ids, directed)
        return assemble(*builder.from_edges(sources, targets, weights, nodes), ids, None, directed)

    @classmethod
    def from_scipy(
        cls,
        matrix: Any,
        symmetrize: bool = False,
        *,
        bipartite: bool = False,
        directed: bool = False,
        self_loops: SelfLoops = "drop",
        merge: Merge = None,
        node_ids: Any = None,
    ) -> Graph:
        """Build a graph from a copy of its adjacency matrix.

        Args:
            matrix: A square SciPy sparse matrix or NumPy array. One that differs from its transpose
                by more than rounding needs `symmetrize` or `directed`. Or a dictionary from each
                relation, such as `("paper", "by", "author")`, to a matrix with a row for each
                source and a column for each target. The nodes then come type by type.
            symmetrize: Whether to take every entry as an undirected edge.
            bipartite: Whether the rows and the columns are two types of node, "left" and "right",
                so that the matrix need not be square. The rows' nodes come first.
            directed: Whether the entry (i, j) is an edge that runs only from i to j.
            self_loops: "drop" leaves out the input's own loops, since `gamma` adds loops when you
                filter. "keep" keeps them.
            merge: How to combine the weights of a repeated pair: "sum", "max" or "mean". Without
                it, different weights are refused. Where there are no weights, "sum" counts the
                repeats.
            node_ids: Your own name for the node at each position, as whole numbers or text. With
                several types, it is the id within the type, and may be a list for each type.

        Examples:
            >>> gf.Graph.from_scipy(np.ones((2, 3)), bipartite=True).nodes_of("right")
            array([2, 3, 4])
            >>> gf.Graph.from_scipy(np.array([[0, 2], [0, 0]]), directed=True)
            Graph(2 nodes, 1 edge, directed, weighted)
        """
        is_typed = isinstance(matrix, Mapping) and not is_sparse(matrix)
        if is_typed or bipartite:
            build = typed.from_matrices if is_typed else typed.from_two_sides
            return from_contents(build(matrix, node_ids, self_loops, merge, directed))
        ids = None if node_ids is None else checked_ids(node_ids, matrix.shape[0])
        builder = Builder(self_loops, merge, ids, directed)
        return assemble(*builder.from_matrix(matrix, symmetrize), ids, None, directed)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Graph:
        """Map a graph file into memory, and check it. The edges stay on disk.

        Args:
            path: A file from `save` or `build_graph`.
        """
        return from_contents(file.read(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph and its ids to one file, which `Graph.open` reads.

        Args:
            path: The file to write, by convention `NAME.graph`.
        """
        file.write(path, self.contents)

    def reverse(self) -> Graph:
        """The graph with every edge turned round. It shares this one's memory."""
        return self if self.is_symmetric else self._reversed

    @cached_property
    def _reversed(self) -> Graph:
        swapped = self.contents._replace(
            incoming=self.outgoing, outgoing=self.incoming, types=self.types.reversed()
        )
        if origin := swapped.origin:
            swapped = swapped._replace(origin=origin._replace(is_reversed=not origin.is_reversed))
        return from_contents(swapped, self.reading and self.reading.reversed())

    def undirected(self, merge: Merge = None, *, memory: str | int | None = None) -> Graph:
        """The graph without directions. Two opposite edges become one.

        Args:
            merge: How to combine the weights of two opposite edges: "sum", "max" or "mean". Without
                it, different weights are refused.
            memory: A bound such as "4GB". A graph that is too large for it, or for the machine, is
                built in scratch files.
        """
        names_nodes = self.is_directed and self.contents.ids is not None  # Ids are slow to decode.
        builder = Builder("keep", merge, self.node_ids if names_nodes else None)
        if not self.is_directed:
            return self
        room = Room.if_needed(self.indices.size, None if memory is None else parse_size(memory))
        parts = (
            entry_rows(self.indptr[rows.start : rows.stop + 1]) + rows.start
            for rows in blocks(self.num_nodes)
        )
        sources = collected(parts, np.int32, room is not None)
        both, _, cleaning = build_directions(
            builder, self.num_nodes, sources, self.indices, self.weights, room
        )
        contents = Contents(both, both, False, cleaning, self.contents.ids, None, self.types)
        return from_contents(contents, self.reading and self.reading.undirected(merge))

    @cached_property
    def num_edges(self) -> int:
        """The number of edges. An undirected pair counts once, and so does a kept loop."""
        return self.indices.size if self.is_directed else count_edges(self.adjacency)

    @cached_property
    def one_way_edges(self) -> int:
        """How many edges have no reverse or, in an undirected graph, were given without one."""
        if not self.is_directed:
            return self.cleaning.made_undirected
        threads = threads_for_pass(self.indices.size)
        return _native.count_one_way(self.adjacency, self.outgoing.adjacency, threads)

    @cached_property
    def components(self) -> NDArray[np.int32]:
        """Each node's connected component, numbered in order of first appearance.

        Directions play no part.
        """
        both_ways = self if self.is_symmetric else self.undirected("max")
        return _frozen(_native.components(both_ways.adjacency))

    @property
    def has_own_ids(self) -> bool:
        """Whether the ids differ from the positions."""
        return self.contents.ids is not None or bool(self.sides)

    @cached_property
    def node_ids(self) -> NDArray[Any]:
        """The user's id of each position: int64, or text in an object array."""
        ids = self.contents.ids
        if ids is None:
            return _frozen(self.types.ids(self.types.ranks(self.num_nodes).astype(np.int64)))
        return _frozen(ids.decoded()) if isinstance(ids, PackedText) else ids

    def index_of(self, ids: Iterable[int | str] | int | str) -> NDArray[np.int64]:
        """The positions of the nodes with these ids.

        Args:
            ids: One id, or a list of them. The number 7 and the text "7" are one id.
        """
        asked = np.asarray(ids, None if hasattr(ids, "dtype") else object)
        are_numbers = (type(one) is int and 0 <= one < 2**63 for one in asked.flat)
        if asked.dtype == object and all(are_numbers):
            asked = asked.astype(np.int64)  # Other objects are looked up among all ids as text.
        if self.has_own_ids or asked.dtype.kind != "i":
            found = self.id_index.find(asked)
        else:  # This spares a large graph an index of all its positions.
            found = np.where(asked < self.num_nodes, asked, -1).astype(np.int64)
        if (missing := found < 0).any():
            hint = f"; its ids are TYPE:ID, such as {self.node_ids[0]!r}" if self.sides else ""
            raise ValueError(
                f"the graph has no node with the id {asked.item(int(np.argmax(missing)))!r} "
                f"({missing.sum():,} of the {found.size:,} ids are unknown){hint}"
            )
        return found

    def nodes_of(self, node_type: str) -> NDArray[np.int64]:
        """The ascending positions of the nodes of one type.

        Args:
            node_type: One of `node_types`.
        """
        return self.types.nodes_of(node_type, self.num_nodes)

    @property
    def sides(self) -> tuple[str, ...]:
        """The names that the ids start with: the node types, if there are several."""
        return self.node_types if self.node_types[1:] else ()

    def sides_and_ids(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each node's type and its own id, as text, in a graph with several types of node."""
        if not self.sides:
            raise ValueError("the graph was not read as a two-sided one; pass bipartite=True")
        return split_side_ids(self.node_ids)

    @cached_property
    def id_index(self) -> IdIndex:
        return IdIndex(self.node_ids)

    def subgraph(self, positions: ArrayLike) -> Graph:
        """The graph among some of the nodes, which keep their ids.

        Args:
            positions: The nodes to keep, in their new order, or a mask.
        """
        kept = chosen_nodes(self, positions, "positions")
        ids = checked_ids(self.node_ids[kept], kept.size)
        part = induced(self.outgoing.adjacency, kept)
        types = self.types.among(kept, self.num_nodes)
        # The rows are in order only if the positions rise, and the weights may now all be 1.
        built = Builder("keep", None).from_rows(part)
        return assemble(*built, ids, self.reading, self.is_directed, types)

    def to_scipy(self, relation: Relation | None = None) -> sp.csr_array[np.float64]:
        """A copy of the adjacency matrix, whose entry (i, j) is the edge from i to j.

        Args:
            relation: One of `relations`, to get only its edges. The rows are then the nodes of its
                first type, and the columns those of its second.
        """
        if relation is None:
            return as_csr(self.outgoing.adjacency)
        (step,) = steps_of(self.types, [relation])
        rows = relation_rows(self, step.relation)[not step.is_against]
        return as_csr(rows.adjacency, self.types.counts(self.num_nodes)[step.end])

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Graph is immutable; build a new one")

    def __reduce__(self) -> tuple[Any, ...]:
        rows, ids = self.outgoing.adjacency, self.contents.ids
        return assemble, (rows, self.cleaning, ids, self.reading, self.is_directed, self.types)

    def __deepcopy__(self, memo: object) -> Graph:
        return self

    def __repr__(self) -> str:
        directed = ", directed" if self.is_directed else ""
        weighted = "" if self.weights is None else ", weighted"
        sizes = f"{counted(self.num_nodes, 'node')}, {counted(self.num_edges, 'edge')}"
        if not self.types.is_plain:
            sizes += f", {counted(len(self.node_types), 'type')}"
            sizes += f", {counted(len(self.relations), 'relation')}"
        return f"Graph({sizes}{directed}{weighted})"


def check_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(
            f"expected a Graph, not {type(graph).__name__}; "
            "build one with Graph.from_scipy, Graph.from_edges or integrations.pyg.graph_from_pyg"
        )


def with_node_ids(graph: Graph, ids: ArrayLike) -> Graph:
    own = unless_positions(checked_ids(ids, graph.num_nodes))
    return from_contents(graph.contents._replace(ids=own))


def with_reading(graph: Graph, reading: Schema) -> Graph:
    return from_contents(graph.contents, reading)


def with_types(graph: Graph, types: Types) -> Graph:
    return from_contents(graph.contents._replace(types=types, origin=None), graph.reading)


def without_weights(graph: Graph) -> Graph:
    """It shares the edges of both directions, which may be mapped."""
    incoming = outgoing = Direction.of(graph.outgoing.adjacency._replace(weights=None))
    if not graph.is_symmetric and find_flaw(outgoing.adjacency) is not None:
        incoming = Direction.of(graph.adjacency._replace(weights=None))
    contents = graph.contents._replace(incoming=incoming, outgoing=outgoing, origin=None)
    return from_contents(contents._replace(types=graph.types.without_weights()))


def assemble(
    rows: Adjacency,
    cleaning: Cleaning,
    ids: NDArray[Any] | PackedText | None,
    reading: Schema | None = None,
    directed: bool = False,
    types: Types = PLAIN,
) -> Graph:
    """The graph of canonical rows of outgoing edges and of checked ids, which it takes over."""
    ids = unless_positions(ids)
    contents = Contents(*both_ways(rows, directed), bool(directed), cleaning, ids, None, types)
    return from_contents(contents, reading)


def from_contents(contents: Contents, reading: Schema | None = None) -> Graph:
    incoming, outgoing = contents.incoming, contents.outgoing
    for direction in contents.directions:
        if direction.degrees.greatest > _HIGHEST_DEGREE:
            node = np.argmax(direction.degrees.values)
            raise ValueError(f"the weights at node {node} sum past 1e300; scale them down")
        for array in (*direction.adjacency, direction.degrees.values, contents.ids):
            if isinstance(array, np.ndarray):
                _frozen(array)
    graph = object.__new__(Graph)
    vars(graph).update(
        num_nodes=incoming.degrees.values.size,
        is_directed=contents.is_directed,
        indptr=outgoing.adjacency.indptr,
        indices=outgoing.adjacency.indices,
        weights=outgoing.adjacency.weights,
        degrees=incoming.degrees.values,
        out_degrees=outgoing.degrees.values,
        node_types=contents.types.names,
        relations=contents.types.relations,
        types=contents.types,
        cleaning=contents.cleaning,
        reading=reading,
        contents=contents,
        incoming=incoming,
        outgoing=outgoing,
        is_symmetric=incoming is outgoing,
        adjacency=incoming.adjacency,
        degree_summary=incoming.degrees,
        serial=next(_serials),
        token=_tokens.getrandbits(_TOKEN_BITS),
    )
    living_graphs[graph.serial] = living_graphs[graph.token] = graph
    return graph


def _frozen(array: NDArray[_Item]) -> NDArray[_Item]:
    array.setflags(write=False)
    return array
