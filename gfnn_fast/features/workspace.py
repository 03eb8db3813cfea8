"""Sharing the threads, and a bound on memory, between the filters and the work around them."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.files import temporary_folder
from gfnn_fast._support.resources import ALWAYS_FREE, available_memory, thread_count
from gfnn_fast._support.scratch import is_mapped, scratch_array
from gfnn_fast.graph import Graph

Array = NDArray[Any]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Learning holds a few numbers for each node beside a filter, which needs a few narrow panels.
_HELD_BYTES_PER_NODE, _FILTER_BYTES_PER_NODE = 32, 64
LEAST_BYTES_PER_NODE = _HELD_BYTES_PER_NODE + _FILTER_BYTES_PER_NODE

_ARRAYS_SHARE_OF_BOUND, _ARRAYS_SHARE_OF_FREE = 1 / 4, 1 / 2
_BYTES_PER_THREAD = 1 << 29  # Under a bound, a further thread must have this much to work in.
_AHEAD = 4
_SPARSE_BYTES_PER_ENTRY = 24  # A filter copies sparse features twice.

_worker = threading.local()


class Workspace:
    """Hands out float32 arrays in memory while their share lasts, and mapped ones after that.

    It also says how many `threads` work may take, and on which `device` networks run.
    """

    def __init__(
        self, memory: int | None = None, threads: int | None = None, device: str = "cpu"
    ) -> None:
        self.memory, self._threads, self.device = memory, thread_count(threads), device
        self._held = 0
        if memory is None:
            self._share = _ARRAYS_SHARE_OF_FREE * available_memory()
        else:
            self._share = _ARRAYS_SHARE_OF_BOUND * memory

    @property
    def threads(self) -> int:
        """The threads of `map` share them out among themselves."""
        return int(getattr(_worker, "threads", self._threads))

    def empty(self, rows: int, columns: int) -> Array:
        size = 4 * rows * columns
        if self._held + size > self._share:
            return scratch_array(temporary_folder(), (rows, columns), np.float32)
        array = np.empty((rows, columns), np.float32)
        self._held += size
        weakref.finalize(array, self._release, size)
        return array

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """The results in order, from several threads. Few are held at a time.

        BLAS keeps to one thread during a fit, since the idle threads of NumPy's, SciPy's and
        torch's pools would hold up each other and the filters. So work is shared out here.
        """
        items, whole = list(items), self.threads
        threads = min(whole, len(items))
        if self.memory is not None:
            threads = min(threads, self.memory // _BYTES_PER_THREAD)
        if threads < 2:
            yield from map(work, items)
            return
        share = partial(setattr, _worker, "threads", whole // threads)
        pool, running = ThreadPoolExecutor(threads, initializer=share), deque[Future[_Result]]()
        try:
            for item in items:
                running.append(pool.submit(work, item))
                if len(running) > _AHEAD * threads:
                    yield running.popleft().result()
            yield from (one.result() for one in running)
        finally:
            pool.shutdown(cancel_futures=True)

    def each(self, work: Callable[[_Item], None], items: Iterable[_Item]) -> None:
        deque(self.map(work, items), maxlen=0)

    def _release(self, size: int) -> None:
        self._held -= size

    def for_filter(self, graph: Graph, x: Any) -> int | None:
        """What the arrays leave of the bound, but no less than filtering x on this graph needs."""
        if self.memory is None:
            return None
        least = ALWAYS_FREE + _FILTER_BYTES_PER_NODE * graph.num_nodes
        least += _SPARSE_BYTES_PER_ENTRY * x.nnz if is_sparse(x) else 0
        if graph.weights is not None and not is_mapped(graph.weights):
            least += graph.weights.nbytes  # Its plan holds a copy.
        return max(self.memory - self._held - _HELD_BYTES_PER_NODE * graph.num_nodes, least)
