"""A sparse matrix, with the plans that have been built for it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._engine.layouts import Layout, is_local
from gfnn_fast.graph.adjacency import Adjacency, Direction, threads_for_pass, transposed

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
        self._order: NDArray[np.int32] | None = None
        self._plans: dict[tuple[bool, int, int], _native.Plan] = {}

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
        return is_local(self.adjacency.indices)

    def community_order(self, threads: int | None) -> NDArray[np.int32]:
        """The nodes in the order of every renumbered plan."""
        if self._order is None:
            opposite = None if self.is_symmetric else self._opposite
            self._order = _native.community_order(
                self.adjacency,
                opposite.adjacency if opposite else None,
                threads_for_pass(self.entries, threads),
            )
        return self._order

    def plan(self, layout: Layout, threads: int | None) -> _native.Plan:
        key = self._key(layout)
        plan = self._plans.get(key)
        if plan is None:
            order = self.community_order(threads) if layout.renumbered else None
            threads = threads_for_pass(self.entries, threads)
            plan = _native.Plan(
                graph=self.adjacency,
                row_sums=self.row_sums,
                order=order,
                zone_nodes=layout.zone_nodes,
                item_bytes=layout.item_bytes,
                threads=threads,
            )
            # The cache is replaced whole and never locked, so threads and forks can always use it.
            self._plans = dict([*self._plans.items(), (key, plan)][-_PLANS_KEPT:])
        return plan

    def has_plan(self, layout: Layout) -> bool:
        return self._key(layout) in self._plans

    def plan_bytes(self, layout: Layout) -> int:
        """An upper bound on the memory that a plan takes while it is built and used."""
        ordering = _native.ordering_bytes(self.nodes) if layout.renumbered else 0
        return ordering + _native.Plan.bytes(
            self.adjacency, layout.renumbered, layout.zone_nodes, layout.item_bytes
        )

    def _key(self, layout: Layout) -> tuple[bool, int, int]:
        """A plan serves panels of any width, and of any type unless it stores weights."""
        weight_bytes = 0 if self.adjacency.weights is None else layout.item_bytes
        return layout.renumbered, layout.zone_nodes, weight_bytes
