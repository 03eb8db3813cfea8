"""Passing data that is larger than memory through strip files.

1. Features that would be read from the disk again for each panel are copied into strips.
2. Each strip goes through the kernel, into a strip file for each result that must not be in memory.
3. Each such result is copied from its strips to its destination, a block of rows at a time.
"""

import math
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gfnn_fast._engine.precision import STORED_TYPES
from gfnn_fast._support.files import NotEnoughDiskError, atomic_file, require_disk, temporary_folder
from gfnn_fast._support.progress import Advance
from gfnn_fast._support.resources import ALWAYS_FREE, available_memory
from gfnn_fast._support.scratch import blocks, is_mapped
from gfnn_fast.propagation.budget import Schedule
from gfnn_fast.propagation.destinations import Target, as_matrix, is_on_disk, write_npy
from gfnn_fast.propagation.job import Job, Sink
from gfnn_fast.propagation.strip_file import StripFile

_SHARE_OF_A_COPY = 0.15  # Of the progress bar, for the first step and for the last.
_BLOCK_BYTES = 1 << 20  # A block of rows stays in the cache while its strips are copied.
PASSES_OF_A_COPY = 3  # Features are read, written as strips, and read again.


class Staging(NamedTuple):
    folder: Path  # Of the strip files.
    copies_features: bool


def choose_staging(job: Job, schedule: Schedule, targets: Sequence[Target]) -> Staging:
    """Decide whether to copy the features, and refuse a job whose files have no room."""
    paths = [target for target in targets if isinstance(target, Path)]
    # The system's temporary folder may live in memory, so strip files go beside the results.
    folder = paths[0].parent if paths else temporary_folder()
    pairs = zip(targets, job.heights, strict=True)
    files = [(one.parent, rows * job.row_bytes) for one, rows in pairs if isinstance(one, Path)]
    beside = [size for parent, size in files if parent == folder]
    elsewhere = [(parent, size) for parent, size in files if parent != folder]
    strips = job.result_bytes(list(map(is_on_disk, targets))) if schedule.stages_results else 0
    # Each result's strips are gone once it is written, and the features' before the first is.
    written = max(beside, default=0) if schedule.stages_results else sum(beside)
    if strips or paths:
        require_disk([(folder, strips + written), *elsewhere])
    if _is_worth_copying(job, schedule):
        with suppress(NotEnoughDiskError):  # Without room for a copy, the job is only slower.
            require_disk([(folder, strips + job.features.size * _strip_type(job).itemsize)])
            return Staging(folder, copies_features=True)
    return Staging(folder, copies_features=False)


def passes_over_features(job: Job, schedule: Schedule) -> int:
    """In a row-major file, each panel's columns touch every page."""
    x = job.features
    is_row_major_file = is_mapped(x) and not x.flags.f_contiguous and job.nodes is None
    return math.ceil(job.columns / schedule.layout.panel_columns) if is_row_major_file else 1


def _is_worth_copying(job: Job, schedule: Schedule) -> bool:
    """A file that fits the free memory beside the job comes from the disk only once anyway."""
    if passes_over_features(job, schedule) <= PASSES_OF_A_COPY:
        return False
    needed = job.features.nbytes + job.prepared.edges.nbytes + schedule.bytes
    return bool(needed > ALWAYS_FREE and needed > available_memory())


def _strip_type(job: Job) -> np.dtype[Any]:
    return job.features.dtype if job.features.dtype in STORED_TYPES else job.prepared.dtype


def filter_in_stages(
    job: Job,
    schedule: Schedule,
    staging: Staging,
    targets: Sequence[Target],
    advance: Advance,
) -> None:
    def strip_file(rows: int, dtype: np.dtype[Any]) -> StripFile:
        return StripFile(staging.folder, (rows, job.columns), dtype, schedule.layout.panel_columns)

    def sink_for(target: Target, shape: tuple[int, ...]) -> Sink:
        if schedule.stages_results and is_on_disk(target):
            return strip_file(shape[0], job.result_type)
        return as_matrix(np.empty(shape, job.result_type) if isinstance(target, Path) else target)

    sinks, source, left = list(map(sink_for, targets, job.shapes)), job.features, 1.0
    if staging.copies_features:
        source, left = strip_file(len(job.features), _strip_type(job)), 1 - _SHARE_OF_A_COPY
        for rows in blocks(len(job.features), _BLOCK_BYTES // job.features[0].nbytes + 1):
            source.write_rows(rows, job.features[rows])
            advance(_SHARE_OF_A_COPY * (rows.stop - rows.start) / len(job.features))
    copying_out = _SHARE_OF_A_COPY if schedule.stages_results else 0.0
    job.run(schedule.layout, source, sinks, advance, left - copying_out)
    del source

    # Files get their names together, when the stack closes after the last one is complete.
    with ExitStack() as files:
        block_rows = max(1, min(_BLOCK_BYTES, schedule.bytes // 2) // max(job.row_bytes, 1))
        for target, sink, shape in zip(targets, sinks, job.shapes, strict=True):
            _copy_out(sink, target, shape, block_rows, files)
            advance(copying_out / len(targets))


def _copy_out(
    sink: Sink, target: Target, shape: tuple[int, ...], block_rows: int, files: ExitStack
) -> None:
    parts = sink.row_blocks(block_rows) if isinstance(sink, StripFile) else [sink]
    if isinstance(target, Path):
        write_npy(files.enter_context(atomic_file(target)), parts, shape, sink.dtype)
    elif isinstance(sink, StripFile):
        for rows, block in zip(blocks(shape[0], block_rows), parts, strict=True):
            as_matrix(target)[rows] = block
    if isinstance(sink, StripFile):
        sink.close()
