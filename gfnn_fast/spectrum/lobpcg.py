"""LOBPCG: a block of vectors descends towards the lowest eigenpairs of a Laplacian A.

Knyazev, "Toward the optimal preconditioned eigensolver" (2001), with the orthonormal bases of
Duersch, Shao, Yang and Gu, "A robust and efficient implementation of LOBPCG" (2018). One array
holds four blocks of one width:

    X   the Ritz vectors, after the null vector, which never changes
    P   the last step, orthonormal and orthogonal to X, with zeros for any missing columns
    W   the corrections that the caller suggests
    AW  their products with A, and after a step the residuals of X

A step replaces X with the best vectors in the span of X, P and W.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from gfnn_fast._engine.operator import Floats
from gfnn_fast.spectrum.blocks import SparseMatrix, combine, cross, new_block

# Squared lengths of what is new in a unit correction. Below the first it is rounding error, and is
# dropped. Below the second, the basis would lose its orthogonality in one pass, and gets another.
_NEGLIGIBLE_SQUARE = 1e-13
_HEALTHY_SQUARE = 1e-4


class Lobpcg:
    """It starts from the null vector alone, so the first corrections are the starting block."""

    def __init__(
        self, laplacian: SparseMatrix, null: Floats, width: int, most_threads: int | None
    ) -> None:
        self.laplacian, self.most_threads, self._width = laplacian, most_threads, width
        self._blocks = new_block(null.size, 4 * width)
        self._blocks[:, : 2 * width] = 0
        self._spanning = self._blocks[:, : 3 * width]
        self.vectors, _, self._corrections, self.residuals = np.hsplit(self._blocks, 4)
        self.vectors[:, 0] = null
        self.values = np.zeros(width)
        self.count = 0  # Of the Ritz vectors. Their values rise, and any later columns are zero.
        self._used = np.empty(0, np.intp)  # The columns of X and P, without the null vector.
        self._projected = np.empty((0, 0))  # A, in the basis of those columns.

    def step(self, corrections: NDArray[np.float32]) -> None:
        """The first of the corrections belongs to the null vector, and is ignored."""
        width = self._width
        self._corrections[:] = corrections
        basis, projected = self._project()
        values, rotation = np.linalg.eigh(basis.T @ projected @ basis)

        # P is the part of the other Ritz vectors that spans the old X, together with the new X.
        count = min(width - 1, values.size)
        best, others = rotation[:, :count], rotation[:, count:]
        turn = np.linalg.qr(others[: self.count].T).Q
        self._used = np.r_[1 : 1 + count, width : width + turn.shape[1]]
        self._projected = block_diag(np.diag(values[:count]), turn.T * values[count:] @ turn)
        self.count, self.values[1 : 1 + count] = count, values[:count]

        combinations = np.zeros((3 * width, 2 * width))
        combinations[0, 0] = 1
        combinations[:, self._used] = basis @ np.hstack([best, others @ turn])
        combine(self._spanning, combinations, self._blocks[:, : 2 * width], self.most_threads)
        self.laplacian.multiply(self.vectors, self.residuals, plus=[(-self.values, self.vectors)])

    def _project(self) -> tuple[Floats, Floats]:
        """Combinations of X, P and W that are an orthonormal basis, and A between those blocks."""
        width = self._width
        for is_last in False, True:
            self.laplacian.multiply(self._corrections, self.residuals)
            products = cross(self._spanning, self._blocks[:, 2 * width :], self.most_threads)
            overlaps, couplings = np.hsplit(products, 2)
            new = _new_directions(overlaps, _HEALTHY_SQUARE if is_last else _NEGLIGIBLE_SQUARE)
            if is_last or new.least_square > _HEALTHY_SQUARE:
                break
            padded = np.pad(new.combinations, [(0, 0), (width - new.combinations.shape[1], 0)])
            combine(self._spanning, padded, self._corrections, self.most_threads)
        projected = np.zeros((3 * width, 3 * width))
        projected[np.ix_(self._used, self._used)] = self._projected
        projected[2 * width :], projected[:, 2 * width :] = couplings.T, couplings
        return np.hstack([np.eye(3 * width)[:, self._used], new.combinations]), projected


class _Directions(NamedTuple):
    combinations: Floats  # Of X, P and W.
    least_square: float


def _new_directions(overlaps: Floats, shortest_square: float) -> _Directions:
    """What is new in W, made orthonormal by SVQB, from the products of all three blocks with W."""
    with_old, with_itself = np.split(overlaps, [2 * overlaps.shape[1]])
    squares = with_itself.diagonal()
    scales = np.divide(1, np.sqrt(squares), out=np.zeros(squares.size), where=squares > 0)
    scales[0] = 0
    gram = (with_itself - with_old.T @ with_old) * scales * scales[:, None]
    new_squares, directions = np.linalg.eigh(gram)
    is_kept = new_squares > shortest_square
    new = scales[:, None] * directions[:, is_kept] / np.sqrt(new_squares[is_kept])
    return _Directions(np.vstack([-with_old @ new, new]), new_squares[is_kept].min(initial=1))
