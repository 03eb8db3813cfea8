"""The job of `propagate`: some filters, on the part of the graph that the wanted rows need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._engine.cpu import Prepared
from gfnn_fast._engine.layouts import Layout
from gfnn_fast._engine.operator import Operator
from gfnn_fast.graph.parts import Reach, ball, reach
from gfnn_fast.propagation.job import TRIVIAL_ADDITIONS, Job, Kernel
from gfnn_fast.propagation.request import Request

# A hop skips nodes while those that it needs have at most this share of the entries. Each distance
# costs a sweep of the nodes, so only so many are measured.
_MOST_SHARE_FOR_PRUNING = 0.85
_MOST_PRUNED_HOPS = 16


class FilterJob(Job):
    """Runs on the whole graph or, when few rows are wanted, on the ball around them.

    `nodes` lists the ball's nodes, or is None. `rows` are positions among the nodes that are used.
    Either way, `reach` lets each hop skip the nodes that lie too far from the rows to matter.
    """

    prepared: Prepared

    def __init__(self, request: Request, features: Any) -> None:
        height = request.result_shape(features.shape)[0]
        super().__init__(request, features, [height] * len(request.filters))
        self.height = height
        operator = request.operator()
        expansion = operator.expand(request.filters)
        self.unpruned_visits = operator.edges.entries * sum(expansion.lengths)
        if request.rows is not None:
            operator = self._around(request.rows, operator, expansion.hops)
        self.prepared = operator.prepare(expansion, self.columns, self.given_type, request.threads)
        self.reach = self._reach()
        self.additions = self.prepared.additions * len(request.filters)
        if self.reach is not None:
            self.part_bytes += 2 * self.reach.distances.nbytes  # By node, and in the plan's order.
        if self.nodes is not None:
            self.part_bytes += self.prepared.edges.nbytes

    def kernel(self, layout: Layout) -> Kernel:
        prepared = self.prepared.with_layout(layout, is_bounded=self.request.memory is not None)
        wanted = self.reach and prepared.in_plan_order(self.reach)
        return lambda x, out, report, refuse: prepared(x, out, self.rows, report, refuse, wanted)

    def run_at_once(self) -> Sequence[NDArray[Any]]:
        return self.prepared(self.features, on_non_finite=self.refusal(first_column=0))

    def _reach(self) -> Reach | None:
        edges, hops = self.prepared.edges, min(self.prepared.expansion.hops, _MOST_PRUNED_HOPS)
        if self.rows is None or self.prepared.additions <= TRIVIAL_ADDITIONS:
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
        most_entries = self.most_entries_to_cut(whole.edges.entries)
        if rows.size > most_entries:
            return whole
        near = ball(whole.edges.adjacency, rows, hops, most_entries)
        if near is None:
            return whole
        self.nodes, self.rows = near.nodes, np.searchsorted(near.nodes, rows).astype(np.int32)
        # The outermost nodes need no edges: their errors would take one more hop to reach the rows.
        return whole.restrict(near.nodes, near.is_inner, self.request.threads)
