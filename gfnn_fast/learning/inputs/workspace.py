"""Float32 work arrays that move to disk when memory runs short."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.files import temporary_folder
from gfnn_fast._support.resources import available_memory, parse_size
from gfnn_fast._support.scratch import scratch_array

Array = NDArray[Any]


class Workspace:
    """Hands out arrays in memory until `memory` is spent, and memory-mapped ones after that.

    The default is half of the memory that is free. A mapped file goes with its array.
    """

    def __init__(self, memory: int | str | None = None) -> None:
        self._left = available_memory() // 2 if memory is None else parse_size(memory)
        self.mapped_bytes = 0

    def empty(self, rows: int, columns: int) -> Array:
        size = 4 * rows * columns
        if size <= self._left:
            self._left -= size
            return np.empty((rows, columns), np.float32)
        self.mapped_bytes += size
        return scratch_array(temporary_folder(), (rows, columns), np.float32)
