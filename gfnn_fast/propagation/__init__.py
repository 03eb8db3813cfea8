"""Applying filters to the columns of a matrix, wherever that matrix lives.

`propagate` checks its arguments into a `Request` and picks a route: `arrays.py` for NumPy and
SciPy, `tensors.py` for torch, or `dask_arrays.py`. Every route ends in the engine's `Operator`.
`along.py` does the same for `propagate_along`.
"""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from gfnn_fast._engine.norms import Norm
from gfnn_fast._support.progress import Progress
from gfnn_fast.filters import Filter
from gfnn_fast.graph import Graph
from gfnn_fast.graph.joining import is_pandas, join
from gfnn_fast.propagation.along import propagate_along
from gfnn_fast.propagation.arrays import filter_array
from gfnn_fast.propagation.destinations import Destination, listed_destinations
from gfnn_fast.propagation.request import checked_request, is_instance

__all__ = ["propagate", "propagate_along"]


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
    """Filter each column of `x` over the graph.

    For a filter with the response h, the result is h(Laplacian) @ x.

    Args:
        graph: The graph. If it is directed, a node gathers along its incoming edges.
        x: A row for each node: dense, memory-mapped or SciPy sparse. A torch tensor gives a tensor
            on its device, and a Dask array gives a lazy one. A pandas Series or frame that is
            indexed by node id is joined by it, and gives one with the same index. NaN and infinity
            are refused.
        filters: A filter from `gfnn_fast.filters`, or a list of them. A list shares its hops.
        norm: The Laplacian, for the adjacency A and the degrees D. "rw" is (D + gamma)^-1 (D - A),
            under which a hop is an average. "sym" is its symmetric form, as in GCN. "none" is D -
            A.
        gamma: The weight of the loop that is added to every node.
        rows: The positions, or a mask, of the rows to return. Each hop skips the nodes that lie too
            far from them to matter.
        dtype: The result's type: float16, float32 or float64. By default it is float64 if `x` is,
            and else float32. Sums are in float32 or better, and a result that overflows is refused.
        out: An array to fill or a `.npy` path to write, or one for each filter of a list. A path's
            result comes back memory-mapped.
        memory: A bound such as "2GB" on the working memory. It leaves out the graph, `x`, and
            results that are held in memory. By default it is 80% of what is free.
        threads: The most threads to use. By default, the smaller of the CPU affinity and the
            container's quota.
        progress: True for a bar on standard error, or a function that takes the fraction done.

    Returns:
        An array with the columns of `x`, or a list with one for each filter of a list.

    Raises:
        NotEnoughMemoryError: If the job cannot fit. The message names the size that it needs.

    Examples:
        >>> path = gf.Graph.from_edges([0, 1], [1, 2])
        >>> gf.propagate(path, [6.0, 0.0, 0.0], gf.filters.low_pass(1))
        array([3., 2., 0.])
    """
    several = isinstance(filters, (list, tuple))
    request = checked_request(graph, filters, norm, gamma, rows, memory, threads, dtype)
    count = len(request.filters)
    destinations = listed_destinations(out, count, several, "filters")
    if count == 0:
        return []

    is_tensor, is_lazy = is_instance(x, "torch", "Tensor"), is_instance(x, "dask.array", "Array")
    if out is not None and (is_tensor or is_lazy):
        raise ValueError("out is for NumPy and SciPy features; store the result yourself")
    results: list[Any]
    if is_tensor:
        from gfnn_fast.propagation.tensors import filter_tensor

        results = filter_tensor(request, x, progress)
    elif is_lazy:
        from gfnn_fast.propagation.dask_arrays import filter_lazily

        results = filter_lazily(request, x)
    elif is_pandas(x) and (joined := join(x, "x", graph.id_index)):
        if out is not None and joined.reorders:
            raise ValueError(
                "out has no index and is filled in the graph's order, which is not that of x; "
                "pass x.loc[graph.node_ids]"
            )
        results = filter_array(request, joined.values(), destinations, progress)
        if out is None:
            results = [joined.labelled(each, request.rows) for each in results]
    else:
        results = filter_array(request, x, destinations, progress)
    return results if several else results[0]
