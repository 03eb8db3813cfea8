"""A sparse matrix, with the plans that have been built for it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._support.files import require_disk, temporary_folder
from gfnn_fast._support.scratch import is_mapped, spooled
from gfnn_fast.graph import renumbering
from gfnn_fast.graph.adjacency import (
    TRANSPOSING_BYTES_PER_ENTRY,
    Adjacency,
    Direction,
    threads_for_pass,
    transposed,
)
from gfnn_fast.graph.renumbering import Renumbering

# Enough for every layout that one graph gets in one precision.
_PLANS_KEPT = 6


class Edges:
    """The matrix A of an operator. All Laplacians of a graph have one, and so share its plans.

    `opposite` is its transpose if that is at hand, and `own` itself if the matrix is symmetric.
    """

    def __init__(self, own: Direction, opposite: Direction | None) -> None:
        self._own, self._opposite = own, opposite
        self.adjacency: Adjacency = own.adjacency
        self.row_sums, self.is_symmetric = own.degrees.values, opposite is own
        self.nodes, self.entries = self.row_sums.size, self.adjacency.indices.size
        self.sources = self.nodes  # The number of columns.
        self.has_stored_plan = own.stored is not None
        self._order: NDArray[np.int32] | None = None
        self._plans: dict[tuple[bool, int, int, bool], _native.Plan] = {}

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self.adjacency, self.row_sums) if each is not None)

    def transposed(self) -> "Edges":
        return self if self.is_symmetric else self._transpose

    @cached_property
    def _transpose(self) -> "Edges":
        return Edges(self._opposite or Direction.of(transposed(self.adjacency)), self._own)

    @cached_property
    def is_local(self) -> bool:
        return renumbering.is_local(self.adjacency.indices)

    @cached_property
    def is_mapped(self) -> bool:
        return is_mapped(self.adjacency.indptr)

    def community_order(self, threads: int | None) -> NDArray[np.int32]:
        """The nodes in the order of every renumbered plan."""
        if self._order is None and self._own.stored:
            self._order = self._own.stored().order
        elif self._order is None:
            self._order = renumbering.community_order(self._own, self._opposite, threads)
        return self._order

    def source_order(self, threads: int | None) -> NDArray[np.int32]:
        """The same for the columns."""
        return self.community_order(threads)

    def _source_positions(self, threads: int | None) -> NDArray[np.int32] | None:
        """The inverse of `source_order`, unless the plan can take that of the rows."""
        return None

    def _ordering_bytes(self) -> int:
        return _native.ordering_bytes(self.nodes)

    def plan(self, layout: Layout, threads: int | None) -> _native.Plan:
        key = self._key(layout)
        plan = self._plans.get(key)
        if plan is None:
            if layout.mapped or self._is_stored(layout):
                plan = _native.Plan.adopt(*self._in_files(layout, threads))
            else:
                plan = _native.Plan(
                    graph=self.adjacency,
                    row_sums=self.row_sums,
                    order=self.community_order(threads) if layout.renumbered else None,
                    zone_nodes=layout.zone_nodes,
                    item_bytes=layout.item_bytes,
                    threads=threads_for_pass(self.entries, threads),
                    columns=self.sources,
                    source_positions=self._source_positions(threads) if layout.renumbered else None,
                )
            # The cache is replaced whole and never locked, so threads and forks can always use it.
            self._plans = dict([*self._plans.items(), (key, plan)][-_PLANS_KEPT:])
        return plan

    def _is_stored(self, layout: Layout) -> bool:
        """Whether the graph's file holds this very plan. It keeps weights in float32."""
        is_in_rows = layout.renumbered and not layout.zone_nodes
        return self.has_stored_plan and is_in_rows and self.weight_bytes(layout) in (0, 4)

    def _in_files(self, layout: Layout, threads: int | None) -> Renumbering:
        """The stored plan, with whatever it lacks made anew in scratch files."""
        own, folder = self._own, temporary_folder()
        if own.stored and self._is_stored(layout):
            return own.stored()
        require_disk([(folder, self.entries * (self.weight_bytes(layout) + 4 * (not own.stored)))])
        if own.stored:
            order, positions, indptr, indices, _ = own.stored()
        else:
            rows = renumbering.renumbered_rows(own, self.community_order(threads))
            order, positions, indptr = (spooled(folder, each.dtype, [each]) for each in rows)
            self._order, rows = order, (order, positions, indptr)  # This frees their memory.
            parts = renumbering.renumbered_entries(own, *rows, np.int32, threads)
            indices = spooled(folder, np.int32, parts)
        shares = None
        if self.adjacency.weights is not None:
            dtype = np.dtype(f"f{layout.item_bytes}")
            parts = renumbering.renumbered_entries(own, order, positions, indptr, dtype, threads)
            shares = spooled(folder, dtype, parts)
        return Renumbering(order, positions, indptr, indices, shares)

    def has_plan(self, layout: Layout) -> bool:
        return self._key(layout) in self._plans

    def plan_bytes(self, layout: Layout) -> int:
        """An upper bound on the memory that a plan takes while it is built and used."""
        if layout.mapped or self._is_stored(layout):
            return 0
        ordering = self._ordering_bytes() if layout.renumbered else 0
        return ordering + _native.Plan.bytes(
            self.adjacency, layout.renumbered, layout.zone_nodes, layout.item_bytes, self.sources
        )

    def writing_bytes(self, layout: Layout) -> int:
        """The memory that writing a plan to files takes. It is free again before the first hop."""
        is_written = layout.mapped and not self._is_stored(layout)
        return renumbering.BYTES_PER_NODE * self.nodes if is_written else 0

    def weight_bytes(self, layout: Layout) -> int:
        return 0 if self.adjacency.weights is None else layout.item_bytes

    def _key(self, layout: Layout) -> tuple[bool, int, int, bool]:
        """A plan serves panels of any width, and of any type unless it stores weights."""
        return layout.renumbered, layout.zone_nodes, self.weight_bytes(layout), layout.mapped


class TwoSidedEdges(Edges):
    """A matrix whose rows are other nodes than its columns. Each side has an order of its own."""

    def __init__(self, own: Direction, opposite: Direction | None, sources: int) -> None:
        super().__init__(own, opposite)
        self.sources = sources
        self._orders: tuple[NDArray[np.int32], NDArray[np.int32]] | None = None

    @cached_property
    def _transpose(self) -> Edges:
        return TwoSidedEdges(self._by_source(), self._own, self.nodes)

    def _by_source(self) -> Direction:
        return self._opposite or Direction.of(transposed(self.adjacency, self.sources))

    @cached_property
    def is_mapped(self) -> bool:
        """False, since only a square matrix has plans in files."""
        return False

    def community_order(self, threads: int | None) -> NDArray[np.int32]:
        return self._both_orders(threads)[0]

    def source_order(self, threads: int | None) -> NDArray[np.int32]:
        return self._both_orders(threads)[1]

    def _both_orders(self, threads: int | None) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        if self._orders is None:
            by_source = self._by_source().adjacency
            self._orders = renumbering.two_sided_orders(self.adjacency, by_source, threads)
        return self._orders

    def _source_positions(self, threads: int | None) -> NDArray[np.int32]:
        positions = np.empty(self.sources, np.int32)
        positions[self.source_order(threads)] = np.arange(self.sources, dtype=np.int32)
        return positions

    def _ordering_bytes(self) -> int:
        turning = 0 if self._opposite else TRANSPOSING_BYTES_PER_ENTRY * self.entries
        return turning + renumbering.two_sided_bytes(self.nodes + self.sources, self.entries)
