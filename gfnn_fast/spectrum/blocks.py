"""Products with tall blocks of columns, on our own threads. See cpp/blocks/.

A block is stored by rows, and may be some of the columns of a wider array.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gfnn_fast import _native
from gfnn_fast._engine.operator import Floats
from gfnn_fast._support.resources import threads_for

Csr: TypeAlias = "sp.csr_array[np.float64]"
COLUMN_STEP = _native.SPARSE_COLUMN_STEP
_LINE_BYTES = 64


def new_block(rows: int, columns: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Uninitialised. It starts on a cache line, or each vector load would straddle two."""
    size = rows * columns * np.dtype(dtype).itemsize
    memory = np.empty(size + _LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(rows, columns)


def cross(left: Floats, right: Floats, most_threads: int | None) -> Floats:
    """left.T @ right."""
    return _native.cross(left, right, threads_for(left.size * right.shape[1], most_threads))


def column_lengths(block: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", block, block)))


def combine(
    block: Floats, combinations: Floats, out: Floats, most_threads: int | None, adds: bool = False
) -> None:
    """out = block @ combinations, where out may be some of the block's columns; or out += that."""
    threads = threads_for(block.size * out.shape[1], most_threads)
    _native.combine(block, np.ascontiguousarray(combinations), out, float(adds), threads)


class SparseMatrix:
    """A matrix of any shape and signs, for blocks whose width is a multiple of `COLUMN_STEP`."""

    def __init__(self, matrix: Csr, dtype: DTypeLike, most_threads: int | None) -> None:
        self.shape, self._dtype = matrix.shape, dtype
        self._native = _native.SparseMatrix(
            matrix.indptr.astype(np.int64, copy=False),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(dtype, copy=False),
            columns=matrix.shape[1],
        )
        self._threads = threads_for(matrix.nnz * COLUMN_STEP, most_threads)

    def multiply(
        self,
        x: NDArray[Any],
        out: NDArray[Any],
        scale: float = 1.0,
        plus: Sequence[tuple[ArrayLike, NDArray[Any]]] = (),
    ) -> None:
        """out = scale * M @ x, plus each block times its factor, or its factor for each column.

        `out` may be one of those blocks, but not x.
        """
        addends = [(np.full(x.shape[1], factor, self._dtype), block) for factor, block in plus]
        self._native.multiply(x, out, scale, addends, self._threads)
