"""The operator whose rows are other nodes than its columns. It runs on the same hop."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._engine.cpu import HopVectors, Prepared
from gfnn_fast._engine.edges import Edges, TwoSidedEdges
from gfnn_fast._engine.expansion import Expansion
from gfnn_fast._engine.layouts import Layout, choose_layout
from gfnn_fast._engine.polynomials import Polynomials, Step
from gfnn_fast._engine.precision import FLOAT64, fits_float32, result_type
from gfnn_fast.graph.adjacency import Adjacency, Degrees, Direction
from gfnn_fast.graph.parts import rows_of

_PRODUCT = Expansion.of(Polynomials.last_term([Step(identity=0.0, slope=1.0)]))


class RectangularOperator:
    """The matrix M = R^-1 A C^-1, for the edges A and the diagonal matrices R and C.

    It has no powers, so a job is one product. A scale of None is 1 everywhere, and one of zero
    belongs to a node without edges. An operator never changes.
    """

    def __init__(
        self, edges: Edges, row: Degrees | None = None, column: Degrees | None = None
    ) -> None:
        self.edges, self._row, self._column = edges, row, column
        self._hop_vectors: dict[bool, HopVectors] = {}

    @cached_property
    def transposed(self) -> "RectangularOperator":
        edges, scales = self.edges.transposed(), self._row
        if scales is None or fits_float32(max(scales.greatest, 1 / scales.least)):
            return RectangularOperator(edges, self._column, scales)
        # A panel could not hold the features divided by such scales, so the weights are divided.
        indptr, indices, weights = edges.adjacency
        assert weights is not None  # Counts of edges are never so large.
        shares = np.maximum(weights / scales.values[indices], np.finfo(FLOAT64).tiny)
        own = Direction.of(Adjacency(indptr, indices, shares))
        return RectangularOperator(TwoSidedEdges(own, None, edges.sources), self._column)

    def entries_in(self, rows: NDArray[np.int32]) -> int:
        indptr = self.edges.adjacency.indptr
        return int((indptr[1:][rows] - indptr[rows]).sum())

    def restrict(self, rows: NDArray[np.int32]) -> tuple["RectangularOperator", NDArray[np.int32]]:
        """These rows among only the columns that they read, and those columns."""
        part, columns = rows_of(self.edges.adjacency, rows)
        edges = TwoSidedEdges(Direction.of(part), None, columns.size)
        row, column = _among(self._row, rows), _among(self._column, columns)
        return RectangularOperator(edges, row, column), columns

    def prepare(self, columns: int, dtype: np.dtype[Any], threads: int | None = None) -> Prepared:
        """Decide once how to multiply features of this width and type. `threads` is a cap."""
        working = result_type(dtype)
        layout = choose_layout(self.edges, working.itemsize, columns, hops=1, is_product=True)
        return Prepared(self, _PRODUCT, working, layout, columns, threads)

    def hop_vectors_for(self, layout: Layout, threads: int | None) -> HopVectors:
        if layout.renumbered not in self._hop_vectors:
            edges = self.edges
            # A plan stores weights as shares of their row's sum.
            sum_scale = np.ones(edges.nodes) if edges.adjacency.weights is None else edges.row_sums
            if self._row is not None:
                sum_scale = sum_scale / _divisors(self._row)
            panel_scale = None if self._column is None else _divisors(self._column)
            if layout.renumbered:
                sum_scale = sum_scale[edges.community_order(threads)]
                if panel_scale is not None:
                    panel_scale = panel_scale[edges.source_order(threads)]
            self._hop_vectors[layout.renumbered] = HopVectors(None, sum_scale, panel_scale)
        return self._hop_vectors[layout.renumbered]

    def hop_vector_bytes(self) -> int:
        scaled_columns = 0 if self._column is None else self.edges.sources
        return FLOAT64.itemsize * (self.edges.nodes + scaled_columns)


def _among(scales: Degrees | None, nodes: NDArray[np.int32]) -> Degrees | None:
    """Some of the scales, whose extremes still lie within those of all."""
    return None if scales is None else scales._replace(values=scales.values[nodes])


def _divisors(scales: Degrees) -> NDArray[np.float64]:
    return np.where(scales.values > 0, scales.values, 1.0) if scales.isolated else scales.values
