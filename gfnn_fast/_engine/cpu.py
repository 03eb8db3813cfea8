"""A job on the native kernel, with everything decided."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._engine.expansion import Expansion
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._support.caches import cache_sizes
from gfnn_fast._support.features import refuse_non_finite
from gfnn_fast._support.progress import Report, within
from gfnn_fast._support.resources import threads_for
from gfnn_fast.graph.parts import Reach

if TYPE_CHECKING:
    from gfnn_fast._engine.operator import Operator

_ADDITIONS_PER_ROW = 8  # What finishing and moving a row cost, beside an addition for each edge.

OnNonFinite: TypeAlias = Callable[[NDArray[Any]], NoReturn] | None
"""Raises for an input that is not finite or that overflowed. None lets such values pass through."""


class HopVectors(NamedTuple):
    """An operator as S (diag(diagonal) + diag(sum_scale) A) S^-1, for S = diag(panel_scale).

    Panels hold the signal divided by S, so that a hop never scales its sources.
    """

    diagonal: NDArray[np.float64]
    sum_scale: NDArray[np.float64]
    panel_scale: NDArray[np.float64] | None


class Prepared:
    """Applies filters to aligned matrices of floats, in panels of the type `dtype`.

    `Operator.prepare` makes one. Nothing large is allocated before the first call. Threads may
    share it.
    """

    def __init__(
        self,
        operator: "Operator",
        expansion: Expansion,
        dtype: np.dtype[Any],
        layout: Layout,
        columns: int,
        most_threads: int | None,
    ) -> None:
        self.edges, self.expansion = operator.edges, expansion
        self.dtype, self.layout = dtype, layout
        self._operator, self._columns, self._most_threads = operator, columns, most_threads
        per_hop = (self.edges.entries + _ADDITIONS_PER_ROW * self.edges.nodes) * columns
        self.additions = per_hop * max(expansion.hops, 1)
        self.threads = threads_for(self.additions, most_threads)
        # A recurrence owns its panels. Each call takes an idle set, or makes one, and puts it back.
        self._idle: list[list[_native.Recurrence]] = []

    def __call__(
        self,
        x: NDArray[Any],
        out: Sequence[NDArray[Any]] | None = None,
        rows: NDArray[np.int32] | None = None,
        report: Report = None,
        on_non_finite: OnNonFinite = refuse_non_finite,
        reach: Reach | None = None,
    ) -> Sequence[NDArray[Any]]:
        """A result for each filter, with all rows or with `rows`.

        With their `reach`, as `in_plan_order` gives it, each hop skips the nodes that lie too far
        from the rows to matter. That changes no bit of a result.
        """
        distances, radius = (reach.distances, len(reach.entries)) if reach else (None, 0)
        checks_finite = on_non_finite is not None
        if out is None:
            shape = (len(x) if rows is None else rows.size, x.shape[1])
            out = [np.empty(shape, self.dtype) for _ in range(self.expansion.outputs)]
        try:
            recurrences = self._idle.pop()
        except IndexError:
            recurrences = self.recurrences()
        for index, (members, _) in enumerate(self.expansion.groups):
            outputs = [out[place] for place in members]
            part = within(report, index, len(recurrences))
            finite = recurrences[index].apply(
                x, outputs, rows, distances, radius, checks_finite, self.threads, part
            )
            if on_non_finite is not None and not finite:
                on_non_finite(x)
        self._idle.append(recurrences)
        return out

    def add_dots(
        self,
        x: NDArray[Any],
        orders: Sequence[int],
        totals: NDArray[np.float64],
        of_rows: bool,
        report: Report = None,
    ) -> None:
        """Add dot products of the recurrence's terms t, which start from x, to `totals`.

        The order m multiplies the cells of t[floor(m / 2)] and t[ceil(m / 2)]. `totals` has a row
        for each of the rising `orders`, with the products' sum for each row or column of x.
        """
        ((_, polynomials),) = self.expansion.groups
        if not self._native_operator().add_dots(
            polynomials.native,
            x,
            orders=orders,
            of_rows=of_rows,
            totals=totals,
            threads=self.threads,
            report=report,
        ):
            refuse_non_finite(x)

    def recurrences(self) -> list[_native.Recurrence]:
        """A new native recurrence for each group of filters."""
        operator = self._native_operator()
        return [
            _native.Recurrence(operator, group.polynomials.native)
            for group in self.expansion.groups
        ]

    def with_layout(self, layout: Layout) -> "Prepared":
        return Prepared(
            self._operator, self.expansion, self.dtype, layout, self._columns, self._most_threads
        )

    def working_bytes(self, layout: Layout) -> int:
        """The most that a call holds under this layout, beside its plan."""
        nodes, tiled = self.edges.nodes, layout.zone_nodes > 0
        panels = sum(
            _native.Recurrence.bytes(group.polynomials.native, nodes, tiled, layout.row_bytes)
            for group in self.expansion.groups
        )
        vectors = 0 if layout.mapped else self._operator.hop_vector_count
        return panels + vectors * np.dtype(np.float64).itemsize * nodes

    def in_plan_order(self, reach: Reach) -> Reach:
        if not self.layout.renumbered:
            return reach
        order = self.edges.community_order(self._most_threads)
        return reach._replace(distances=reach.distances[order])

    def _native_operator(self) -> _native.Operator:
        layout, edges = self.layout, self.edges
        plan = edges.plan(layout, self._most_threads)
        nodes = edges.community_order(self._most_threads) if layout.renumbered else None
        vectors = self._operator.hop_vectors(nodes, layout.mapped)
        return _native.Operator(
            plan,
            *vectors,
            item_bytes=layout.item_bytes,
            row_bytes=layout.row_bytes,
            cache_bytes=cache_sizes().own,
        )
