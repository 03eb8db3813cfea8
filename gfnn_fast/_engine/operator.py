"""The sparse operator that every filter, moment, walk and Lanczos step is a polynomial of."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._engine.accuracy import GainTooHighError, affordable_degree
from gfnn_fast._engine.bounds import Bounds
from gfnn_fast._engine.cpu import HopVectors, Prepared
from gfnn_fast._engine.edges import Edges
from gfnn_fast._engine.expansion import Expansion, expand
from gfnn_fast._engine.layouts import Layout, choose_layout
from gfnn_fast._engine.precision import FLOAT64, working_type
from gfnn_fast._engine.probing import measured_bounds
from gfnn_fast._support.files import temporary_folder
from gfnn_fast._support.scratch import blocks, scratch_array
from gfnn_fast.filters import Filter
from gfnn_fast.graph.adjacency import Adjacency, Direction, as_csr, entry_rows
from gfnn_fast.graph.parts import induced

Floats: TypeAlias = NDArray[np.float64]
Nodes: TypeAlias = NDArray[np.int32] | slice

ALL_NODES = slice(None)
_SAFE_EXTREME = 1e100  # Dividing a signal by a scale within this cannot overflow float64.


class Scales(NamedTuple):
    """An operator's three vectors, for some of its nodes. A scale of None is 1 everywhere."""

    diagonal: Floats
    row: Floats | None
    column: Floats | None


class Operator:
    """The matrix M = diag(diagonal) - R^-1 A C^-1, for the edges A.

    R and C are diagonal: an edge's weight is divided by its row's scale and by its column's.
    `scales_of` gives the vectors for any nodes. It is a function so that a job on a small part of a
    large graph never makes them whole. `extremes` holds a number e for the rows and one for the
    columns, such that their scales lie between 1 / e and e. An operator never changes.
    """

    def __init__(
        self,
        edges: Edges,
        scales_of: Callable[[Nodes], Scales],
        bounds: Bounds,
        extremes: tuple[float, float],
    ) -> None:
        self.edges, self.scales_of, self.bounds, self.extremes = edges, scales_of, bounds, extremes
        self._hop_vectors: dict[tuple[bool, bool], HopVectors] = {}
        self._measured_bounds: dict[int, Bounds] = {}

    @cached_property
    def transposed(self) -> "Operator":
        """It keeps the bounds, so a filter of it is exactly the transpose of that filter of M."""
        scales_of = self.scales_of

        def swapped(nodes: Nodes) -> Scales:
            diagonal, row, column = scales_of(nodes)
            return Scales(diagonal, row=column, column=row)

        return Operator(self.edges.transposed(), swapped, self.bounds, self.extremes[::-1])

    def restrict(
        self,
        nodes: NDArray[np.int32],
        keeps_row: NDArray[np.bool_] | None = None,
        threads: int | None = None,
    ) -> "Operator":
        """The rows and columns of these distinct nodes, which keep their scales.

        Where `keeps_row` is false, the row loses its edges. Its values are then wrong from the
        first hop on, and that error needs one more hop for each edge that it crosses.
        """
        part = Direction.of(induced(self.edges.adjacency, nodes, keeps_row, threads), threads)
        edges = Edges(part, part if self.edges.is_symmetric and keeps_row is None else None)
        scales_of = self.scales_of
        return Operator(edges, lambda chosen: scales_of(nodes[chosen]), self.bounds, self.extremes)

    def on(self, adjacency: Adjacency) -> "Operator":
        """The operator with only these of its edges. Every node keeps its scales."""
        edges = Edges(Direction.of(adjacency), None)
        return Operator(edges, self.scales_of, self.bounds, self.extremes)

    def expand(self, filters: Sequence[Filter]) -> Expansion:
        """The recurrences that compute the filters on this operator."""
        try:
            return expand(filters, self.bounds)
        except GainTooHighError:
            hops = affordable_degree(max(each.degree(self.bounds.upper) for each in filters))
        if hops not in self._measured_bounds:
            self._measured_bounds[hops] = measured_bounds(self, hops)
        return expand(filters, self._measured_bounds[hops])

    def prepare(
        self,
        filters: Sequence[Filter] | Expansion,
        columns: int,
        dtype: np.dtype[Any],
        threads: int | None = None,
        calls: int = 1,
    ) -> Prepared:
        """Decide once how to apply the filters to features of this width and type.

        `threads` is a cap. Many `calls` can repay a plan that one would not.
        """
        expansion = filters if isinstance(filters, Expansion) else self.expand(filters)
        working = self.working_type(expansion, dtype)
        layout = choose_layout(self.edges, working.itemsize, columns, calls * expansion.hops)
        return Prepared(self, expansion, working, layout, columns, threads)

    def working_type(self, expansion: Expansion, features: np.dtype[Any]) -> np.dtype[Any]:
        return working_type(features, expansion.is_steep, scale_extreme=self.extremes[1])

    def hop_vectors_for(self, layout: Layout, threads: int | None) -> HopVectors:
        order = self.edges.community_order(threads) if layout.renumbered else None
        return self.hop_vectors(order, layout.mapped)

    def hop_vector_bytes(self) -> int:
        return self.hop_vector_count * FLOAT64.itemsize * self.edges.nodes

    def hop_vectors(self, order: NDArray[np.int32] | None, mapped: bool = False) -> HopVectors:
        """M in the form that a hop applies, for the nodes as numbered or in the community order."""
        key = order is not None, mapped
        if key not in self._hop_vectors:
            if mapped and order is not None:
                self._hop_vectors[key] = self._vectors_in_files(order)
            else:
                self._hop_vectors[key] = self._vectors_of(ALL_NODES if order is None else order)
        return self._hop_vectors[key]

    def _vectors_in_files(self, order: NDArray[np.int32]) -> HopVectors:
        shape = self.hop_vector_count, order.size
        vectors = scratch_array(temporary_folder(), shape, FLOAT64)
        for rows in blocks(order.size):
            vectors[:, rows] = [each for each in self._vectors_of(order[rows]) if each is not None]
        return HopVectors(vectors[0], vectors[1], vectors[2] if len(vectors) > 2 else None)

    def _vectors_of(self, nodes: Nodes) -> HopVectors:
        """Diagonal matrices commute, so M = C (diag(diagonal) - (R C)^-1 A) C^-1.

        The outer C and its inverse cancel between hops, and are applied only to a panel's way in
        and out. Inside, a row's sum of neighbours has one factor, and its sources have none.
        """
        diagonal, row, column = self.scales_of(nodes)
        sum_scale: Any = -1.0
        if self.edges.adjacency.weights is not None:
            sum_scale = -self.edges.row_sums[nodes]  # A plan stores weights as shares of this.
        for scale in row, column:
            if scale is not None:
                sum_scale /= scale
        if not isinstance(sum_scale, np.ndarray):
            sum_scale = np.full(diagonal.size, sum_scale)
        if column is not None and column.size and self.extremes[1] > _SAFE_EXTREME:
            column = column / self._middle_column_scale
        return HopVectors(diagonal, sum_scale, panel_scale=column)

    @cached_property
    def _middle_column_scale(self) -> float:
        """Any multiple of C serves as well. One that is centred on 1 stays within float64."""
        column: Any = self.scales_of(ALL_NODES).column
        return float(np.sqrt(column.min()) * np.sqrt(column.max()))

    @property
    def hop_vector_count(self) -> int:
        return 2 if self.scales_of(slice(0)).column is None else 3

    def cells(self) -> tuple[Floats, NDArray[np.int32], Floats]:
        """M's diagonal term, and the row and the value that it gives each entry of the edges."""
        indptr, columns, weights = self.edges.adjacency
        diagonal, row_scale, column_scale = self.scales_of(ALL_NODES)
        rows = entry_rows(indptr)
        values = np.full(columns.size, -1.0) if weights is None else -weights
        if row_scale is not None:
            values /= row_scale[rows]
        if column_scale is not None:
            values /= column_scale[columns]
        return diagonal, rows, values

    def to_scipy(self) -> "sp.csr_array[np.float64]":
        diagonal, _, values = self.cells()
        off_diagonal = as_csr(self.edges.adjacency._replace(weights=values))
        return sp.csr_array(off_diagonal + sp.diags_array(diagonal))

    def dense_blocks(self, size: int) -> Floats:
        """M as a stack of dense squares, when it has no edge outside those along its diagonal."""
        diagonal, rows, values = self.cells()
        stacked = np.zeros((diagonal.size, size))
        stacked[rows, self.edges.adjacency.indices % size] = values
        stacked.reshape(-1, size * size)[:, :: size + 1] += diagonal.reshape(-1, size)
        return stacked.reshape(-1, size, size)
