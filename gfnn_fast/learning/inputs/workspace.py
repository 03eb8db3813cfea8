"""Sharing a bound on memory between work arrays, which can move to disk, and the filters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.files import temporary_folder
from gfnn_fast._support.resources import ALWAYS_FREE, available_memory
from gfnn_fast._support.scratch import is_mapped, scratch_array
from gfnn_fast.graph import Graph

Array = NDArray[Any]

# Learning holds a few numbers for each node beside a filter, which needs a few narrow panels.
_HELD_BYTES_PER_NODE, _FILTER_BYTES_PER_NODE = 32, 64
LEAST_BYTES_PER_NODE = _HELD_BYTES_PER_NODE + _FILTER_BYTES_PER_NODE

_ARRAYS_SHARE_OF_BOUND, _ARRAYS_SHARE_OF_FREE = 1 / 4, 1 / 2
_SPARSE_BYTES_PER_ENTRY = 24  # A filter copies sparse features twice.


class Workspace:
    """Hands out float32 arrays in memory until their share is spent, and mapped ones after that."""

    def __init__(self, memory: int | None = None) -> None:
        self._memory, self._held = memory, 0
        if memory is None:
            self._share = _ARRAYS_SHARE_OF_FREE * available_memory()
        else:
            self._share = _ARRAYS_SHARE_OF_BOUND * memory

    def empty(self, rows: int, columns: int) -> Array:
        size = 4 * rows * columns
        if self._held + size <= self._share:
            self._held += size
            return np.empty((rows, columns), np.float32)
        return scratch_array(temporary_folder(), (rows, columns), np.float32)

    def for_filter(self, graph: Graph, x: Any, also_held: int = 0) -> int | None:
        """What the arrays leave of the bound, but no less than filtering x on this graph needs."""
        if self._memory is None:
            return None
        least = ALWAYS_FREE + _FILTER_BYTES_PER_NODE * graph.num_nodes
        least += _SPARSE_BYTES_PER_ENTRY * x.nnz if is_sparse(x) else 0
        if graph.weights is not None and not is_mapped(graph.weights):
            least += graph.weights.nbytes  # Its plan holds a copy.
        held = self._held + also_held + _HELD_BYTES_PER_NODE * graph.num_nodes
        return max(self._memory - held, least)
