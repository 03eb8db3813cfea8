"""A job on the native kernel, with everything decided."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._engine.edges import Edges
from gfnn_fast._engine.expansion import Expansion
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._support.caches import cache_sizes
from gfnn_fast._support.features import refuse_non_finite
from gfnn_fast._support.progress import Report, within
from gfnn_fast._support.resources import ALWAYS_FREE, available_memory, threads_for
from gfnn_fast.graph.parts import Reach

_ADDITIONS_PER_ROW = 8  # What finishing and moving a row cost, beside an addition for each edge.
_LEAST_COLUMNS = 16  # A hop on fewer columns takes nearly as long.
# A call starts threads of its own. That, and passing panels between cores, costs this many times
# what `threads_for` allows for.
_CALLS_START_COST = 16

# Threads that share a small panel spend their time passing it between their caches. So each thread
# takes whole panels, as a lane of its own, while one fills at most this many of a core's caches.
_MOST_CACHES_IN_A_LANE = 4
_MOST_ADDITIONS_IN_A_LANE = 1 << 32  # For one panel. Ctrl-C waits for the panels under way.
_BUSY_SHARE = 3 / 4  # Of the lanes' time. With panels left over, the other lanes stand idle.
_LANES_SHARE_OF_FREE_MEMORY = 1 / 8

OnNonFinite: TypeAlias = Callable[[NDArray[Any]], NoReturn] | None
"""Raises for an input that is not finite or that overflowed. None lets such values pass through."""


class HopVectors(NamedTuple):
    """An operator as S (diag(diagonal) + diag(sum_scale) A) S^-1, for S = diag(panel_scale).

    Panels hold the signal divided by S, so that a hop never scales its sources. A rectangular
    operator has no diagonal, and lacks the S on the left.
    """

    diagonal: NDArray[np.float64] | None
    sum_scale: NDArray[np.float64]
    panel_scale: NDArray[np.float64] | None


class HopOperator(Protocol):
    """What a job needs of a square operator, or of a rectangular one."""

    edges: Edges

    def hop_vectors_for(self, layout: Layout, threads: int | None) -> HopVectors: ...
    def hop_vector_bytes(self) -> int: ...


class Prepared:
    """Applies filters to aligned matrices of floats, in panels of the type `dtype`.

    `Operator.prepare` makes one. Nothing large is allocated before the first call. Threads may
    share it. Unless it `is_bounded` to `working_bytes`, a small job may hold that for each thread.
    """

    def __init__(
        self,
        operator: HopOperator,
        expansion: Expansion,
        dtype: np.dtype[Any],
        layout: Layout,
        columns: int,
        most_threads: int | None,
        is_bounded: bool = False,
    ) -> None:
        self.edges, self.expansion = operator.edges, expansion
        self.dtype, self.layout = dtype, layout
        self._operator, self._columns, self._most_threads = operator, columns, most_threads
        mean_side = (self.edges.nodes + self.edges.sources) // 2
        per_hop = self.edges.entries + _ADDITIONS_PER_ROW * mean_side
        self._per_column, self._is_bounded = per_hop * max(expansion.hops, 1), is_bounded
        self.additions = self._per_column * columns
        work = self._per_column * max(columns, _LEAST_COLUMNS)
        self.threads = threads_for(work // _CALLS_START_COST, most_threads)
        # A recurrence owns its panels. Each call takes an idle set, or makes one, and puts it back.
        # A set has the lanes of each group of filters.
        self._idle: list[list[tuple[_native.Recurrence, ...]]] = []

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
            shape = (self.edges.nodes if rows is None else rows.size, x.shape[1])
            out = [np.empty(shape, self.dtype) for _ in range(self.expansion.outputs)]
        try:
            recurrences = self._idle.pop()
        except IndexError:
            # Another thread may replace the graph's plan meanwhile, and all lanes must share one.
            operator = self._native_operator()
            lanes = [self._recurrences(operator) for _ in range(self._lane_count(x.shape[1]))]
            recurrences = list(zip(*lanes, strict=True))
        for index, (members, _) in enumerate(self.expansion.groups):
            outputs = [out[place] for place in members]
            part = within(report, index, len(recurrences))
            finite = _native.apply(
                recurrences[index], x, outputs, rows, distances, radius, checks_finite,
                self.threads, part,
            )  # fmt: skip
            if on_non_finite is not None and not finite:
                on_non_finite(x)
        self._idle.append(recurrences)
        return out

    def _lane_count(self, columns: int) -> int:
        """One for each thread, or 1 where the threads share each panel. It changes no bit."""
        layout, threads = self.layout, self.threads
        if threads == 1 or self._is_bounded:
            return 1
        panels = math.ceil(columns / layout.panel_columns)
        is_even = panels >= _BUSY_SHARE * threads * math.ceil(panels / threads)
        is_small = (
            self.edges.sources * layout.row_bytes <= _MOST_CACHES_IN_A_LANE * cache_sizes().own
            and self._per_column * layout.panel_columns <= _MOST_ADDITIONS_IN_A_LANE
        )
        if not (is_even and is_small):
            return 1
        size = threads * self.working_bytes(layout)
        fits = size <= ALWAYS_FREE or size <= _LANES_SHARE_OF_FREE_MEMORY * available_memory()
        return threads if fits else 1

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
        return self._recurrences(self._native_operator())

    def _recurrences(self, operator: _native.Operator) -> list[_native.Recurrence]:
        return [
            _native.Recurrence(operator, group.polynomials.native)
            for group in self.expansion.groups
        ]

    def with_layout(self, layout: Layout, is_bounded: bool = False) -> "Prepared":
        job = self._operator, self.expansion, self.dtype
        return Prepared(*job, layout, self._columns, self._most_threads, is_bounded)

    def working_bytes(self, layout: Layout) -> int:
        """The most that a call holds under this layout, beside its plan."""
        vectors = 0 if layout.mapped else self._operator.hop_vector_bytes()
        return self.panel_bytes(layout) + vectors

    def panel_bytes(self, layout: Layout) -> int:
        shape = self.edges.nodes, self.edges.sources, layout.zone_nodes > 0
        return sum(
            _native.Recurrence.bytes(group.polynomials.native, *shape, layout.row_bytes)
            for group in self.expansion.groups
        )

    def in_plan_order(self, reach: Reach) -> Reach:
        if not self.layout.renumbered:
            return reach
        order = self.edges.community_order(self._most_threads)
        return reach._replace(distances=reach.distances[order])

    def _native_operator(self) -> _native.Operator:
        layout, edges = self.layout, self.edges
        plan = edges.plan(layout, self._most_threads)
        vectors = self._operator.hop_vectors_for(layout, self._most_threads)
        return _native.Operator(
            plan,
            *vectors,
            item_bytes=layout.item_bytes,
            row_bytes=layout.row_bytes,
            cache_bytes=cache_sizes().own,
        )
