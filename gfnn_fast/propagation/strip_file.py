"""A matrix on disk in strips of columns.

Filtering takes a few columns at a time, and in a row-major file those touch every page. Copying the
features into strips, and the results out of strips, costs one pass each instead of one a strip.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.scratch import blocks, scratch_array


class StripFile:
    """Each strip of `width` columns is a row-major matrix, which the kernel uses where it lies."""

    def __init__(self, folder: Path, shape: tuple[int, int], dtype: np.dtype[Any], width: int):
        self.shape, self.dtype, self._width = shape, dtype, width
        self._cells = scratch_array(folder, (shape[0] * shape[1],), dtype)

    def close(self) -> None:
        """Give the disk's room back."""
        self._cells = np.empty(0, self.dtype)

    def strip(self, columns: slice) -> NDArray[Any]:
        rows = self.shape[0]
        cells = np.asarray(self._cells[columns.start * rows : columns.stop * rows])
        return cells.reshape(rows, columns.stop - columns.start)

    def write_rows(self, rows: slice, cells: NDArray[Any]) -> None:
        for columns in blocks(self.shape[1], self._width):
            self.strip(columns)[rows] = cells[:, columns]

    def row_blocks(self, height: int) -> Iterator[NDArray[Any]]:
        """The matrix from top to bottom. Each block overwrites the one before."""
        buffer = np.empty((min(height, self.shape[0]), self.shape[1]), self.dtype)
        for rows in blocks(self.shape[0], height):
            block = buffer[: rows.stop - rows.start]
            for columns in blocks(self.shape[1], self._width):
                block[:, columns] = self.strip(columns)[rows]
            yield block
