"""One request on one array: the part of the graph that it needs, and the feeding of the kernel.

The kernel reads and writes dense arrays of floats in place, and converts them as it packs a panel.
Anything else, such as a sparse matrix, goes through it in strips, each of which has the columns of
one panel.
"""

from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._engine.cpu import OnNonFinite
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._engine.operator import Operator
from gfnn_fast._engine.precision import FLOAT64, STORED_TYPES
from gfnn_fast._support.features import check_finite, is_sparse, overflow_error
from gfnn_fast._support.progress import Advance, portion
from gfnn_fast._support.scratch import blocks
from gfnn_fast.graph.parts import BALL_BYTES_PER_ENTRY, Reach, ball, reach
from gfnn_fast.propagation.request import Request
from gfnn_fast.propagation.strip_file import StripFile

Sink: TypeAlias = NDArray[Any] | StripFile

# Cutting out the ball around some rows pays while it has at most this share of the entries. A ball
# of a few entries is always cut out.
_MOST_SHARE_FOR_BALL = 1 / 16
_FEW_ENTRIES = 1 << 12
# A hop skips nodes while those that it needs have at most this share of the entries. Each distance
# costs a sweep of the nodes, so only so many are measured.
_MOST_SHARE_FOR_PRUNING = 0.85
_MOST_PRUNED_HOPS = 16
_TRIVIAL_ADDITIONS = 1 << 22  # A job of this size needs a few megabytes at most.


class Job:
    """Runs on the whole graph or, when few rows are wanted, on the ball around them.

    `nodes` lists the ball's nodes, or is None. `rows` are positions among the nodes that are used.
    Either way, `reach` lets each hop skip the nodes that lie too far from the rows to matter.
    """

    def __init__(self, request: Request, features: Any) -> None:
        self.request = request
        self.features = features if features.ndim == 2 else features.reshape(-1, 1)
        self.columns: int = self.features.shape[1]
        self.height = request.graph.num_nodes if request.rows is None else request.rows.size
        self.result_type = request.result_type(features.dtype)
        self.row_bytes = self.columns * self.result_type.itemsize  # Of a result.
        self.result_bytes = self.height * self.row_bytes
        self.rows = request.rows
        self.nodes: NDArray[np.int32] | None = None

        operator = request.operator()
        expansion = operator.expand(request.filters)
        self.unpruned_visits = operator.edges.entries * sum(expansion.lengths)
        if request.rows is not None:
            operator = self._around(request.rows, operator, expansion.hops)
        given = FLOAT64 if self.result_type == FLOAT64 else features.dtype
        self.prepared = operator.prepare(expansion, self.columns, given, request.threads)
        self.reach = self._reach()

    def _reach(self) -> Reach | None:
        edges, hops = self.prepared.edges, min(self.prepared.expansion.hops, _MOST_PRUNED_HOPS)
        if self.rows is None or self.prepared.additions <= _TRIVIAL_ADDITIONS:
            return None
        most_entries = int(_MOST_SHARE_FOR_PRUNING * edges.entries)
        found = reach(edges.adjacency, self.rows, hops, most_entries, self.request.threads)
        return found if found.entries else None

    @property
    def visits(self) -> int:
        """The entries that all hops on one panel read."""
        whole, pruned = self.prepared.edges.entries, self.reach.entries if self.reach else []
        return sum(
            sum(pruned[:hops]) + whole * max(hops - len(pruned), 0)
            for hops in self.prepared.expansion.lengths
        )

    def _around(self, rows: NDArray[np.int32], whole: Operator, hops: int) -> Operator:
        most_entries = max(int(whole.edges.entries * _MOST_SHARE_FOR_BALL), _FEW_ENTRIES)
        if self.request.memory is not None:
            most_entries = min(most_entries, self.request.memory // BALL_BYTES_PER_ENTRY)
        if rows.size > most_entries:
            return whole
        near = ball(whole.edges.adjacency, rows, hops, most_entries)
        if near is None:
            return whole
        self.nodes, self.rows = near.nodes, np.searchsorted(near.nodes, rows).astype(np.int32)
        # The outermost nodes need no edges: their errors would take one more hop to reach the rows.
        return whole.restrict(near.nodes, near.is_inner, self.request.threads)

    def is_trivial(self) -> bool:
        """Whether the job is one small call of the kernel, which needs no budget."""
        return (
            self.request.rows is None
            and self.request.memory is None
            and self.prepared.additions * len(self.request.filters) <= _TRIVIAL_ADDITIONS
            and self.prepared.dtype == self.result_type
            and self.kernel_can_use(self.features)
        )

    def run_at_once(self) -> Sequence[NDArray[Any]]:
        return self.prepared(self.features, on_non_finite=self._refusal(first_column=0))

    def run(
        self, layout: Layout, source: Any, sinks: Sequence[Sink], advance: Advance, amount: float
    ) -> None:
        """Filter the features, or a `StripFile` of them, into a sink for each filter."""
        if self.columns == 0 or self.height == 0:
            return
        prepared = self.prepared.with_layout(layout, is_bounded=self.request.memory is not None)
        in_place = self.nodes is None and all(map(self.kernel_can_use, [source, *sinks]))
        width = self.columns if in_place else layout.panel_columns
        wanted = self.reach and prepared.in_plan_order(self.reach)
        if is_sparse(source):
            used = source if self.nodes is None else sp.csr_array(source)[self.nodes]
            source = sp.csc_array(used)
        for part in blocks(self.columns, width):
            strip = self._read(source, part)
            places = [_columns(sink, part) for sink in sinks]
            outputs = [each if each.flags.aligned else np.empty_like(each) for each in places]
            with portion(advance, amount * strip.shape[1] / self.columns) as report:
                prepared(strip, outputs, self.rows, report, self._refusal(part.start), wanted)
            for place, output in zip(places, outputs, strict=True):
                if output is not place:
                    place[:] = output
            del strip, outputs  # The next strip needs their memory.

    @staticmethod
    def kernel_can_use(array: Any) -> bool:
        """Whether the kernel can read or write the array as it stands."""
        return isinstance(array, np.ndarray) and array.dtype in STORED_TYPES and array.flags.aligned

    def _read(self, source: Any, part: slice) -> NDArray[Any]:
        dtype = self.prepared.dtype
        if is_sparse(source):
            return np.asarray(source[:, part].astype(dtype).toarray(order="C"))
        cells = _columns(source, part) if self.nodes is None else source[self.nodes, part]
        return cells if self.kernel_can_use(cells) else np.require(cells, dtype, "A")

    def _refusal(self, first_column: int) -> OnNonFinite:
        """Names a bad cell of a strip by its place in the whole of the features."""

        # Unquoted, the annotation would be built anew in each call, which a tiny job would feel.
        def refuse(strip: "NDArray[Any]") -> NoReturn:
            check_finite(strip, self.nodes, first_column)
            raise overflow_error(self.result_type)

        return refuse if self.request.checks_finite else None


def _columns(matrix: NDArray[Any] | StripFile, part: slice) -> NDArray[Any]:
    return matrix.strip(part) if isinstance(matrix, StripFile) else matrix[:, part]
