"""Applying filters to the columns of a matrix, wherever that matrix lives.

`propagate` checks its arguments into a `Request` and picks a route: `arrays.py` for NumPy and
SciPy, `tensors.py` for torch, or `dask_arrays.py`. Every route ends in the engine's `Operator`.
"""

import sys
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from gfnn_fast._engine.laplacian import Norm
from gfnn_fast._support.progress import Progress
from gfnn_fast.filters import Filter
from gfnn_fast.graph import Graph
from gfnn_fast.propagation.arrays import filter_array
from gfnn_fast.propagation.destinations import Destination
from gfnn_fast.propagation.request import checked_request

__all__ = ["propagate"]


def propagate(
    graph: Graph,
    x: Any,
    filters: Filter | Sequence[Filter],
    norm: Norm = "rw",
    gamma: float = 1.0,
    *,
    rows: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    out: Destination | Sequence[Destination] | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Return h(Laplacian) @ x for a filter h, or a list of results for a list, sharing its hops.

    x: a row for each node; dense, memory-mapped or SciPy sparse. A torch tensor gives a tensor on
        its device, and a Dask array a lazy one.
    norm: "rw" for (D + gamma)^-1 (D - A), "sym" for its symmetric form, "none" for D - A.
    rows: positions of the rows to return. Each hop skips the nodes too far from them to matter.
    dtype: the result's type: float16, float32 or float64. By default it is float64 if x is, else
        float32. Sums are in float32 or better, and a result that overflows is refused.
    out: an array to fill or a `.npy` path to write, or one for each filter of a list. A path's
        result comes back memory-mapped.
    memory: a bound such as "2GB" on the working memory, which leaves out the graph, x, and results
        held in memory. By default it follows from what the machine or container has free.
    threads: the most to use. By default it follows from the CPU affinity and the container's quota.
    progress: True for a bar, or a function that takes the fraction done.
    """
    several = isinstance(filters, (list, tuple))
    request = checked_request(graph, filters, norm, gamma, rows, memory, threads, dtype)
    count = len(request.filters)
    destinations: Any = [None] * count
    if out is not None:
        destinations = out if several else [out]
        if not isinstance(destinations, (list, tuple)) or len(destinations) != count:
            raise ValueError(f"out must be a list with one entry for each of the {count} filters")
    if count == 0:
        return []

    is_tensor, is_lazy = _is_instance(x, "torch", "Tensor"), _is_instance(x, "dask.array", "Array")
    if out is not None and (is_tensor or is_lazy):
        raise ValueError("out is for NumPy and SciPy features; store the result yourself")
    results: list[Any]
    if is_tensor:
        from gfnn_fast.propagation.tensors import filter_tensor

        results = filter_tensor(request, x, progress)
    elif is_lazy:
        from gfnn_fast.propagation.dask_arrays import filter_lazily

        results = filter_lazily(request, x)
    else:
        results = filter_array(request, x, destinations, progress)
    return results if several else results[0]


def _is_instance(x: object, module: str, name: str) -> bool:
    """Imports nothing: a library's arrays exist only once the program has imported it."""
    return module in sys.modules and isinstance(x, getattr(sys.modules[module], name, ()))
