"""`propagate_along`: means along the relations of a graph with several types of node."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gfnn_fast._engine.relations import type_counts
from gfnn_fast._support.arguments import node_positions
from gfnn_fast._support.progress import Progress
from gfnn_fast.graph import Graph, check_graph
from gfnn_fast.graph.joining import TypeIds, is_pandas, is_pandas_mask, join, masked_nodes
from gfnn_fast.graph.steps import Step, is_list_of_paths, steps_of
from gfnn_fast.propagation.destinations import Destination, listed_destinations
from gfnn_fast.propagation.path_job import follow_array
from gfnn_fast.propagation.request import PathRequest, checked_limits, is_instance


def propagate_along(
    graph: Graph,
    x: Any,
    path: Sequence[Any],
    *,
    rows: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    out: Destination | Sequence[Destination] | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> Any:
    """Carry each column of `x` along a path of relations.

    Each step gives each node that it reaches the weighted mean of its neighbours in one relation,
    or zeros if it has none. The product of the steps is never formed.

    Args:
        graph: The graph. A plain one has the single type "node".
        x: A row for each node of the path's first type, in the order of `graph.nodes_of`, or a row
            for each node of the graph: dense, memory-mapped or SciPy sparse. A torch tensor gives a
            tensor on its device, through which gradients flow; the work is done on the CPU. A
            pandas Series or frame that is indexed by id, with or without "TYPE:", is joined by it,
            and gives one that is indexed by the last type's ids. NaN and infinity are refused.
        path: Node types, such as `["venue", "paper", "author"]`. A relation's name may stand
            between two of them, as in `["paper", "cites", "paper"]`, and "~cites" goes against it.
            Or a tuple for each step, such as `[("paper", "by", "author")]`. A list of paths gives a
            list of results, and the steps with which several start are taken once.
        rows: The positions among the last type's nodes, or a mask of them, of the rows to return.
            If they are few, each step computes only what they need.
        dtype: The result's type: float16, float32 or float64. By default it is float64 if `x` is,
            and else float32. Sums are in float32 or better, and a result that overflows is refused.
        out: An array to fill or a `.npy` path to write, or one for each path of a list. A file's
            result comes back memory-mapped.
        memory: A bound such as "2GB" on the working memory. It leaves out the graph and its sorted
            relations, `x`, and results that are held in memory. By default it is 80% of what is
            free.
        threads: The most threads to use. By default, the smaller of the CPU affinity and the
            container's quota.
        progress: True for a bar on standard error, or a function that takes the fraction done.

    Returns:
        An array with a row for each node of the last type and the columns of `x`, or a list with
        one for each path of a list.

    Raises:
        NotEnoughMemoryError: If the job cannot fit. The message names the size that it needs.

    Examples:
        >>> graph = gf.Graph.from_scipy({("paper", "by", "author"): np.array([[1, 1], [0, 1]])})
        >>> gf.propagate_along(graph, [2.0, 4.0], ["paper", "author"])
        array([2., 3.])
        >>> gf.propagate_along(graph, [2.0, 4.0], ["paper", "author", "paper"])
        array([2.5, 3. ])
    """
    check_graph(graph)
    several = is_list_of_paths(path)
    paths = [steps_of(graph.types, each) for each in (path if several else [path])]
    limits = checked_limits(memory, threads, dtype)
    destinations = listed_destinations(out, len(paths), several, "paths")
    if not paths:
        return []
    request = PathRequest(
        graph, paths, None if rows is None else _rows(graph, paths, rows), *limits
    )

    results: list[Any]
    if is_instance(x, "torch", "Tensor"):
        from gfnn_fast.propagation.path_tensors import follow_tensor

        if out is not None:
            raise ValueError("out is for NumPy and SciPy features; store the result yourself")
        results = follow_tensor(request, x, progress)
    elif is_pandas(x):
        results = _follow_table(request, x, destinations, progress)
    else:
        results = follow_array(request, x, destinations, progress)
    return results if several else results[0]


def _rows(graph: Graph, paths: list[tuple[Step, ...]], rows: Any) -> NDArray[np.int32]:
    end, *others = dict.fromkeys(path[-1].end for path in paths)
    if others:
        raise ValueError(
            f"rows count the nodes of one type, but the paths end at both {end!r} and "
            f"{others[0]!r}; make a call for each"
        )
    if is_pandas_mask(rows):
        rows = masked_nodes(rows, "rows", TypeIds.of(graph, end).index_for(rows, "rows", graph))
    return node_positions(rows, "rows", type_counts(graph)[end], f"the type {end!r}")


def _follow_table(
    request: PathRequest, x: Any, out: Sequence[Destination | None], progress: Progress
) -> list[Any]:
    graph, nodes, has_own_ids = request.graph, request.graph.id_index, False
    start, *others = {path[0].start for path in request.paths}
    is_whole = len(x) == graph.num_nodes != type_counts(graph)[start]
    if not (others or is_whole):
        ids = TypeIds.of(graph, start)
        nodes = ids.index_for(x, "x", graph)
        has_own_ids = nodes is ids.own
    joined = join(x, "x", nodes)
    results = follow_array(request, joined.values() if joined else x, out, progress)
    if not joined or any(each is not None for each in out):
        return results

    def labelled(result: NDArray[Any], path: tuple[Step, ...]) -> Any:
        ends = TypeIds.of(graph, path[-1].end)
        index = (ends.own if has_own_ids else ends.whole).ids
        table = joined.indexed(result, index if request.rows is None else index[request.rows])
        return table.rename_axis("id")  # Without a name, whole numbers could pass for positions.

    return list(map(labelled, results, request.paths))
