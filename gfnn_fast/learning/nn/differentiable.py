"""Graph filters on torch tensors, with gradients.

A filter is linear, so its derivative is itself and its gradient is the same filter of the
transposed Laplacian. The work is done by the operator in `custom_operator.py`. Compiled code calls
that directly, and eager code wraps it in the rules that `torch.func` needs.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, overload

import torch
from torch import Tensor

from gfnn_fast._engine.norms import Norm
from gfnn_fast.filters import Filter
from gfnn_fast.graph import Graph, check_graph
from gfnn_fast.learning.nn.custom_operator import filter_now, run_operator
from gfnn_fast.propagation.request import Request, checked_request


@overload
def propagate(
    graph: Graph, x: Tensor, filter: Filter, *, norm: Norm = "rw", gamma: float = 1.0
) -> Tensor: ...
@overload
def propagate(
    graph: Graph, x: Tensor, filter: Sequence[Filter], *, norm: Norm = "rw", gamma: float = 1.0
) -> list[Tensor]: ...
def propagate(
    graph: Graph,
    x: Tensor,
    filter: Filter | Sequence[Filter],
    *,
    norm: Norm = "rw",
    gamma: float = 1.0,
) -> Tensor | list[Tensor]:
    """Filter a tensor, so that gradients of any order flow back to it.

    Args:
        graph: The graph. Its weights get no gradient.
        x: A dense floating-point tensor with a row for each node. The result has its type and
            device.
        filter: A filter, or a list of filters, which share their hops.
        norm: The Laplacian: "rw", "sym" or "none", as for `gfnn_fast.propagate`.
        gamma: The weight of the loop that is added to every node.

    Examples:
        >>> import torch
        >>> x = torch.ones(2, requires_grad=True)
        >>> smooth = gf.learning.propagate(gf.Graph.from_edges([0], [1]), x, gf.filters.low_pass(1))
        >>> smooth[0].backward()
        >>> x.grad
        tensor([0.5000, 0.5000])
    """
    check_graph(graph)
    if not isinstance(x, Tensor) or x.layout != torch.strided or not x.is_floating_point():
        raise TypeError(
            "x must be a dense floating-point tensor; gfnn_fast.propagate takes other arrays"
        )
    # Torch 2.5 cannot compile a union of types.
    bank = [filter] if isinstance(filter, (Filter, str)) else list(filter)
    if not bank:
        return []
    if torch.compiler.is_compiling() and _can_be_compiled(bank):
        results = run_operator(x, Request(graph, bank, norm, gamma))
    else:
        results = list(_apply(x, checked_request(graph, bank, norm, gamma)))
    return results[0] if isinstance(filter, Filter) else results


def propagate_plainly(graph: Graph, x: Tensor, filter: Filter, norm: Norm, gamma: float) -> Tensor:
    """`propagate` with first derivatives only, for our own training.

    A registered operator's first call imports torch's compiler, which takes longer than many a fit.
    """
    request = dataclasses.replace(
        checked_request(graph, [filter], norm, gamma), checks_finite=False
    )
    result: Tensor = _Plain.apply(x, request)  # type: ignore[no-untyped-call]
    return result


class _Plain(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, request: Request) -> Tensor:
        ctx.request = request
        return filter_now(x, request)[0]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return filter_now(gradients[0], dataclasses.replace(ctx.request, transposed=True))[0], None


def _can_be_compiled(bank: list[Filter]) -> bool:
    """The compiler can neither name a user's function nor apply `torch.func` to our operator."""
    is_transformed = torch._C._are_functorch_transforms_active()
    return not is_transformed and all(each.is_repeatable for each in bank)


# A compiled graph breaks here instead of tracing into NumPy. This is `torch.compiler.disable`
# without the second that importing the compiler would add to every program.
@torch._disable_dynamo  # type: ignore[attr-defined]
def _apply(x: Tensor, request: Request) -> tuple[Tensor, ...]:
    results: tuple[Tensor, ...] = _Propagate.apply(x, request)  # type: ignore[no-untyped-call]
    return results


class _Propagate(torch.autograd.Function):
    """Each rule applies the function again, so `torch.func`'s transforms can be nested."""

    @staticmethod
    def forward(x: Tensor, request: Request) -> tuple[Tensor, ...]:
        return tuple(run_operator(x, request))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Request], output: Any) -> None:
        ctx.request = dataclasses.replace(inputs[1], checks_finite=False)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, None]:
        request, total = ctx.request, None
        for each, gradient in zip(request.filters, gradients, strict=True):
            if gradient is not None:
                back = dataclasses.replace(
                    request, filters=[each], transposed=not request.transposed
                )
                (term,) = _apply(gradient, back)
                total = term if total is None else total + term
        return total, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> tuple[Tensor, ...]:
        return _apply(tangents[0], ctx.request)

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int, None], *inputs: Any
    ) -> tuple[tuple[Tensor, ...], tuple[int, ...]]:
        """Columns are filtered independently, so the batch becomes more columns."""
        x, request = inputs
        batched = x.movedim(in_dims[0], -1)
        request.result_shape(tuple(batched.shape[:-1]))
        results = _apply(batched.flatten(1), request)
        last = batched.ndim - 1
        return tuple(each.reshape(batched.shape) for each in results), (last,) * len(results)
