"""Filtering NumPy and SciPy arrays on this machine, from the features to their destinations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.features import as_features
from gfnn_fast._support.progress import Advance, Progress, reporting
from gfnn_fast.propagation.budget import choose_schedule
from gfnn_fast.propagation.destinations import (
    Destination,
    Target,
    checked_destinations,
)
from gfnn_fast.propagation.filter_job import FilterJob
from gfnn_fast.propagation.job import Job
from gfnn_fast.propagation.request import Request
from gfnn_fast.propagation.staging import choose_staging, filter_in_stages
from gfnn_fast.propagation.traffic import log_traffic


def filter_array(
    request: Request, x: Any, out: Sequence[Destination | None], progress: Progress
) -> list[NDArray[Any]]:
    return run_jobs([FilterJob(request, as_features(x))], out, progress)


def run_jobs(
    jobs: Sequence[Job], out: Sequence[Destination | None], progress: Progress
) -> list[NDArray[Any]]:
    """The results of one job after another. They have the same features and type of result."""
    first = jobs[0]
    if len(jobs) == 1 and first.is_trivial() and not progress and all(one is None for one in out):
        matrices = first.run_at_once()
        return list(matrices) if len(first.shapes[0]) == 2 else [each[:, 0] for each in matrices]

    shapes = [shape for job in jobs for shape in job.shapes]
    targets = iter(checked_destinations(out, first.whole_features, shapes, first.result_type))
    results: list[Any] = []
    with reporting(progress, "Filtering", len(jobs)) as advance:
        for job in jobs:
            results += _run(job, [next(targets) for _ in job.shapes], advance)
    return [np.load(each, mmap_mode="r") if isinstance(each, Path) else each for each in results]


def _run(job: Job, given: list[Target], advance: Advance) -> list[Target]:
    schedule = choose_schedule(job, given)
    targets: list[Target] = [
        np.empty(shape, job.result_type) if each is None else each
        for each, shape in zip(given, job.shapes, strict=True)
    ]
    staging = choose_staging(job, schedule, targets)
    if isinstance(job, FilterJob):
        log_traffic(job, schedule, staging, targets)
    filter_in_stages(job, schedule, staging, targets, advance)
    return targets
