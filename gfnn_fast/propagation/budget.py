"""Fitting a job into its memory, or refusing it before it starts.

Each panel is one pass over the edges, so the widest panels that fit come first. To make room for
them, the results may wait in strip files, and the plan of a mapped graph may lie in a file too.
None of this changes a bit of the result, so the machine's free memory may call for it. Doing
without a tiled plan changes the order of the sums, so only the caller's `memory` may ask for that.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gfnn_fast._engine.layouts import Layout
from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.resources import (
    ALWAYS_FREE,
    SHARE_OF_FREE,
    NotEnoughMemoryError,
    available_memory,
    format_size,
    over_bound,
)
from gfnn_fast.propagation.destinations import Target, is_on_disk
from gfnn_fast.propagation.job import Job

_STRIPS_TO_CONVERT = 3  # Making a strip dense and of the kernel's type takes up to three copies.
_WIDEST_INDEX_BYTES = 8


class Schedule(NamedTuple):
    layout: Layout
    stages_results: bool  # Whether those that go to disk pass through strip files.
    bytes: int  # The working memory, with the plan.


def choose_schedule(job: Job, targets: Sequence[Target]) -> Schedule:
    """The fastest schedule that fits."""
    memory, demand = job.request.memory, _Demand(job, targets)
    layout, edges = job.prepared.layout, job.prepared.edges
    in_files = [layout.in_files()] if edges.is_mapped else []
    same_bits = [layout] if layout.zone_nodes else [layout, *in_files]
    has_plan_in_rows = (layout.renumbered or edges.has_stored_plan) and not layout.zone_nodes
    if memory is not None and in_files and has_plan_in_rows:
        same_bits = in_files  # Then nothing is left in memory to burden the next call's bound.
    options = demand.schedules(same_bits)
    if memory is not None:
        options = _within_bound(options, demand.schedules([*in_files, layout.plain()]), memory)
    fastest = next(options)
    if fastest.bytes + demand.held_bytes <= ALWAYS_FREE:
        return fastest

    def new_bytes(option: Schedule) -> int:
        is_built = edges.has_plan(option.layout)
        return option.bytes - (edges.plan_bytes(option.layout) if is_built else 0)

    available, candidates = available_memory(), [fastest, *options]
    share = SHARE_OF_FREE if memory is None else 1.0
    for option in candidates:
        if new_bytes(option) <= share * (available - demand.held_bytes):
            return option
    needed = min(map(new_bytes, candidates)) / share + demand.held_bytes
    advice = "write the results to disk with out=PATH" if demand.held_bytes else "free some"
    if fastest.layout.renumbered:
        advice += ", or set memory= to what is free, so that the job may do without its plan"
    raise NotEnoughMemoryError(
        f"this job needs at least {format_size(needed)} of memory, but {format_size(available)} "
        f"is available; {advice}"
    )


def _within_bound(
    planned: Iterator[Schedule], others: Iterator[Schedule], memory: int
) -> Iterator[Schedule]:
    """Decide by the caller's bound alone whether to keep the plan; give the schedules that fit."""
    both = [list(planned), list(others)]
    fitting = [[each for each in options if each.bytes <= memory] for options in both]
    if not any(fitting):
        raise over_bound(min(each.bytes for options in both for each in options), memory)
    # Wide panels are worth more than a plan. On a tie, `max` keeps the first, which has the plan.
    return iter(max(filter(None, fitting), key=lambda options: options[0].layout.row_bytes))


class _Demand:
    """What a job holds in Python. The engine knows what the native code allocates."""

    def __init__(self, job: Job, targets: Sequence[Target]) -> None:
        self._job, x = job, job.features
        # Results that are returned in memory are outside the caller's bound.
        self.held_bytes = job.result_bytes([each is None for each in targets])
        # Without strip files, the results on disk pass through memory whole.
        self._disk_bytes = job.result_bytes(list(map(is_on_disk, targets)))

        self._strips = 0
        if job.nodes is not None or not job.kernel_can_use(x):
            self._strips += _STRIPS_TO_CONVERT

        self._fixed_bytes = job.part_bytes
        if job.rows is not None:
            self._fixed_bytes += 3 * job.rows.nbytes  # As given, in the ball, and in the plan.
        if job.nodes is not None:
            self._fixed_bytes += job.nodes.nbytes
        if is_sparse(x):
            # It is copied into columns and, unless it can go there directly, into rows before.
            copies = 1 if job.nodes is None and x.format in ("csr", "csc", "coo") else 2
            index_bytes = x.indices.itemsize if hasattr(x, "indices") else _WIDEST_INDEX_BYTES
            self._fixed_bytes += copies * x.nnz * (x.data.itemsize + index_bytes)

    def schedules(self, layouts: list[Layout]) -> Iterator[Schedule]:
        """The schedules with these plans, from the widest panels to the narrowest."""
        prepared = self._job.prepared
        edges, one_row = prepared.edges, self._job.row_bytes
        while layouts:
            for layout in layouts:
                strips = self._strips * edges.sources * layout.row_bytes
                working = edges.plan_bytes(layout) + prepared.working_bytes(layout) + strips
                size = self._fixed_bytes + max(working, edges.writing_bytes(layout))
                yield Schedule(layout, False, size + self._disk_bytes)
                if self._disk_bytes:
                    # Results are copied out once the panels' room is free, by a row at the least.
                    yield Schedule(layout, True, size + one_row)
            layouts = [narrower for layout in layouts if (narrower := layout.narrower())]
