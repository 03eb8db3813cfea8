"""The account of what a job reads and writes, which goes to the logger "gfnn_fast" at level INFO.

The page cache can hide traffic from the disk, so the bytes are counted, not measured.
"""

import logging
import math
from collections.abc import Sequence

from gfnn_fast._support.resources import format_size
from gfnn_fast.propagation.budget import Schedule
from gfnn_fast.propagation.destinations import Target, is_on_disk
from gfnn_fast.propagation.filter_job import FilterJob
from gfnn_fast.propagation.staging import PASSES_OF_A_COPY, Staging, passes_over_features

_LOGGER = logging.getLogger("gfnn_fast")
_INDEX_BYTES, _TILED_INDEX_BYTES = 4, 2


def log_traffic(
    job: FilterJob, schedule: Schedule, staging: Staging, targets: Sequence[Target]
) -> None:
    if not _LOGGER.isEnabledFor(logging.INFO):
        return
    layout, x = schedule.layout, job.features
    if job.visits < job.unpruned_visits:
        saving = 1 - job.visits / job.unpruned_visits
        _LOGGER.info(f"for {job.height:,} rows, the hops skip {saving:.0%} of their edges")
    panels = math.ceil(job.columns / layout.panel_columns)
    index_bytes = _TILED_INDEX_BYTES if layout.zone_nodes else _INDEX_BYTES
    edges = panels * job.visits * (index_bytes + job.prepared.edges.weight_bytes(layout))
    passes = PASSES_OF_A_COPY if staging.copies_features else passes_over_features(job, schedule)
    features = passes * job.prepared.edges.nodes * job.columns * x.dtype.itemsize
    staged = sum(map(is_on_disk, targets)) if schedule.stages_results else 0
    results = job.height * job.row_bytes * (len(targets) + (PASSES_OF_A_COPY - 1) * staged)
    _LOGGER.info(
        f"{min(layout.panel_columns, job.columns)} of {job.columns:,} columns at a time, in "
        f"{format_size(schedule.bytes)} of memory; bytes moved: {format_size(edges)} of edges, "
        f"{format_size(features)} of features, {format_size(results)} of results"
    )
