"""Filtering torch tensors where they live: on the native kernel, or on their device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gfnn_fast._engine.device import DeviceJob
from gfnn_fast._support.features import overflow_error
from gfnn_fast._support.progress import Progress, reporting
from gfnn_fast.propagation.arrays import filter_array
from gfnn_fast.propagation.request import Request


def filter_tensor(request: Request, x: Tensor, progress: Progress) -> list[Tensor]:
    if x.requires_grad and torch.is_grad_enabled():
        raise ValueError("x requires a gradient: use gfnn_fast.learning.propagate, or x.detach()")
    x = as_floats(x.detach() if x.requires_grad else x, request.dtype)
    if not is_for_native_kernel(x):
        return _filter_on_device(request, x, progress)
    results = filter_array(request, x.numpy(), [None] * len(request.filters), progress)
    return [torch.from_numpy(result) for result in results]


def as_floats(x: Tensor, result_type: np.dtype[Any] | None) -> Tensor:
    """The features in float32 or float64, whichever the sums need."""
    if x.is_complex() or x.layout != torch.strided:
        raise TypeError("a tensor of features must be real and dense; SciPy matrices may be sparse")
    if result_type == np.float64:
        return x.double()
    return x if x.dtype in (torch.float32, torch.float64) else x.float()


def is_for_native_kernel(x: Tensor) -> bool:
    return x.is_cpu


def _filter_on_device(request: Request, x: Tensor, progress: Progress) -> list[Tensor]:
    shape = request.result_shape(tuple(x.shape))
    job = DeviceJob(request.operator(), request.filters, x, request.memory, request.threads)
    matrix = x if x.ndim == 2 else x[:, None]
    with reporting(progress, "Filtering", matrix.shape[1]) as advance:
        results = job(matrix, request.rows, request.checks_finite, advance)
    if request.dtype is not None:
        results = [result.to(getattr(torch, request.dtype.name)) for result in results]
        if request.checks_finite and not all(result.isfinite().all() for result in results):
            raise overflow_error(request.dtype)
    return [result.reshape(shape) for result in results]
