"""Filtering NumPy and SciPy arrays on this machine, from the features to their destinations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.features import as_features
from gfnn_fast._support.progress import Progress, reporting
from gfnn_fast.propagation.budget import choose_schedule
from gfnn_fast.propagation.destinations import (
    Destination,
    checked_destinations,
)
from gfnn_fast.propagation.job import Job
from gfnn_fast.propagation.request import Request
from gfnn_fast.propagation.staging import choose_staging, filter_in_stages
from gfnn_fast.propagation.traffic import log_traffic


def filter_array(
    request: Request, x: Any, out: Sequence[Destination | None], progress: Progress
) -> list[NDArray[Any]]:
    features = as_features(x)
    shape = request.result_shape(features.shape)
    job = Job(request, features)
    if job.is_trivial() and not progress and all(each is None for each in out):
        matrices = job.run_at_once()
        return list(matrices) if features.ndim == 2 else [each.reshape(shape) for each in matrices]

    targets = checked_destinations(out, features, shape, job.result_type)
    schedule = choose_schedule(job, targets)
    targets = [np.empty(shape, job.result_type) if each is None else each for each in targets]
    staging = choose_staging(job, schedule, targets)
    log_traffic(job, schedule, staging, targets)
    with reporting(progress, "Filtering") as advance:
        filter_in_stages(job, schedule, staging, targets, shape, advance)
    results: list[Any] = [
        np.load(each, mmap_mode="r") if isinstance(each, Path) else each for each in targets
    ]
    return results
