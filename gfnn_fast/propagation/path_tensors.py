"""Paths on torch tensors, with gradients.

A path is linear, so its derivative is itself, and its gradient is the transposes of its steps in
the opposite order. Each rule applies the same function again, so they nest to any order.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from gfnn_fast._engine.relations import type_counts
from gfnn_fast._support.progress import Progress
from gfnn_fast.graph.steps import Step
from gfnn_fast.propagation.path_job import follow_array
from gfnn_fast.propagation.request import PathRequest
from gfnn_fast.propagation.tensors import as_floats


# A compiled graph breaks here instead of tracing into NumPy.
@torch._disable_dynamo  # type: ignore[attr-defined]
def follow_tensor(request: PathRequest, x: Tensor, progress: Progress = False) -> list[Tensor]:
    """A tensor on another device is copied to the CPU, and its results are copied back."""
    if x.is_meta:
        raise ValueError("x is on the device 'meta', and has no values to propagate")
    floats = as_floats(x, request.dtype).cpu()
    results = _Follow.apply(floats, request, progress)  # type: ignore[no-untyped-call]
    return [each.to(x.device) for each in results]


class _Follow(torch.autograd.Function):
    @staticmethod
    def forward(x: Tensor, request: PathRequest, progress: Progress) -> tuple[Tensor, ...]:
        results = follow_array(request, x.numpy(force=True), [None] * len(request.paths), progress)
        return tuple(map(torch.from_numpy, results))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, PathRequest, Progress], output: Any) -> None:
        x, request, _ = inputs
        ctx.request, ctx.height, ctx.dtype = replace(request, checks_finite=False), len(x), x.dtype
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, None, None]:
        total = None
        for path, gradient in zip(ctx.request.paths, gradients, strict=True):
            if gradient is not None:
                term = _pulled_back(ctx.request, path, gradient.to(ctx.dtype), ctx.height)
                total = term if total is None else total + term
        return total, None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> tuple[Tensor, ...]:
        return tuple(follow_tensor(ctx.request, tangents[0]))

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int, None, None], *inputs: Any
    ) -> tuple[tuple[Tensor, ...], tuple[int, ...]]:
        """Columns are independent, so the batch becomes more columns."""
        x, request, progress = inputs
        batched = x.movedim(in_dims[0], -1)
        results = follow_tensor(request, batched.flatten(1), progress)
        shaped = tuple(each.reshape(len(each), *batched.shape[1:]) for each in results)
        return shaped, (batched.ndim - 1,) * len(results)


def _pulled_back(
    request: PathRequest, path: tuple[Step, ...], gradient: Tensor, height: int
) -> Tensor:
    """One path's share of the gradient of features with so many rows."""
    graph = request.graph
    if request.rows is not None:
        gradient = _spread(gradient, request.rows, type_counts(graph)[path[-1].end])
    steps = tuple(step.reversed() for step in reversed(path))
    back = replace(request, paths=[steps], rows=None, dtype=None, transposed=not request.transposed)
    (term,) = follow_tensor(back, gradient)
    return term if len(term) == height else _spread(term, graph.nodes_of(path[0].start), height)


def _spread(values: Tensor, rows: Any, height: int) -> Tensor:
    """The transpose of choosing these rows."""
    zeros = values.new_zeros(height, *values.shape[1:])
    return zeros.index_add(0, torch.tensor(rows, dtype=torch.int64), values)
