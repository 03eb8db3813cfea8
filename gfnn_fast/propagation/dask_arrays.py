"""Filtering Dask arrays. Columns are independent through every hop, so each block is one task."""

import dataclasses
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from gfnn_fast._engine.layouts import PANEL_COLUMNS
from gfnn_fast._support.features import as_features, check_finite
from gfnn_fast.graph import Graph, file
from gfnn_fast.propagation.arrays import filter_array
from gfnn_fast.propagation.request import Request

_BLOCK_BYTES = 1 << 28  # Of the blocks that are made where the user's do not hold whole columns.


def filter_lazily(request: Request, x: Any) -> list[Any]:
    shape, dtype = request.result_shape(x.shape), request.result_type(as_features(x._meta).dtype)
    request.operator().expand(request.filters)  # Refuses an impossible filter now, not on a worker.
    matrix = x if x.ndim == 2 else x[:, None]
    if matrix.numblocks[0] > 1:
        panels = max(1, _BLOCK_BYTES // (len(x) * dtype.itemsize * PANEL_COLUMNS))
        matrix = matrix.rechunk((-1, panels * PANEL_COLUMNS))
    # A task of its own, so each worker receives the graph once and builds its plan once. Dask
    # supplies the parallelism, so a task takes one thread unless told otherwise.
    single = dataclasses.replace(request, threads=request.threads or 1)
    shared = dask.delayed(SharedRequest(single), traverse=False)
    widths = matrix.chunks[1]
    tasks = [
        dask.delayed(_filter_block)(shared, block, int(first))
        for block, first in zip(matrix.to_delayed()[0], np.cumsum((0, *widths)), strict=False)
    ]
    results = [
        da.hstack(
            [
                da.from_delayed(task[place], (shape[0], width), dtype)
                for task, width in zip(tasks, widths, strict=True)
            ]
        )
        for place in range(len(request.filters))
    ]
    return results if x.ndim == 2 else [result[:, 0] for result in results]


class SharedRequest:
    """A request on its way to the workers. A graph that lies in a file travels as its path."""

    def __init__(self, request: Request) -> None:
        origin = request.graph.contents.origin
        self._origin = origin if origin and file.is_unchanged(origin) else None
        self._fields: dict[str, Any] = vars(request).copy()

    def __getstate__(self) -> dict[str, Any]:
        fields = self._fields | {"graph": None} if self._origin else self._fields
        return {"_origin": self._origin, "_fields": fields}

    def opened(self) -> Request:
        """A worker maps the file for its first task. The scheduler never does."""
        if self._fields["graph"] is None and self._origin:
            self._fields["graph"] = _reopened(self._origin)
        return Request(**self._fields)


def _reopened(origin: file.Origin) -> Graph:
    graph = Graph.open(origin.path) if origin.path.is_file() else None
    if graph is None or not file.is_unchanged(origin):
        raise OSError(
            f"a worker finds another file or none at {origin.path}; put the graph file where all "
            "workers see it under one path, or pass copy.copy(graph), which is sent to them whole"
        )
    return graph.reverse() if origin.is_reversed else graph


def _filter_block(shared: SharedRequest, block: Any, first_column: int) -> list[NDArray[Any]]:
    request = shared.opened()
    if isinstance(block, np.ndarray):
        check_finite(block, first_column=first_column)
    return filter_array(request, block, [None] * len(request.filters), False)
