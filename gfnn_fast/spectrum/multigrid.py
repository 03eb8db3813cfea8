"""An approximate inverse of a connected graph's Laplacian, from ever coarser copies of the graph.

A few sweeps of averaging remove the rough part of an error. What is left is smooth, so a graph with
far fewer nodes can describe it, and the same is done there. This is smoothed aggregation: Vanek,
Mandel and Brezina, "Algebraic multigrid by smoothed aggregation for second and fourth order
elliptic problems" (1996). Its results only steer a search, so float32 is precise enough.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._engine.operator import Floats
from gfnn_fast.spectrum.blocks import Csr, SparseMatrix, new_block

Rough: TypeAlias = NDArray[np.float32]

# The steps of the sweeps before and after a coarser level. They are the inverse roots of a
# Chebyshev polynomial of the fourth kind: Lottes, "Optimal polynomial smoothers for multigrid
# V-cycles" (2023).
_SWEEPS = 3
_STEPS = [1 / math.sin(math.pi * root / (2 * _SWEEPS + 1)) ** 2 for root in range(1, _SWEEPS + 1)]
# The one sweep that smooths the interpolation. It is the usual 4/3 over the spectral radius, for a
# radius of about 0.9.
_INTERPOLATION_STEP = 1.5
# A node takes no smaller share of an aggregate's value, or weak edges would fill the coarse graphs.
_LEAST_SHARE = 0.02
# Coarsening is given up where it keeps more than this share of the nodes, or where the coarser
# matrix would take more than this many products for each entry of the finest, as hubs make it.
_MOST_SHARE_KEPT = 0.7
_MOST_PRODUCTS_PER_ENTRY = 40


class _Level(NamedTuple):
    """For a Laplacian A with the divisors D, it solves D^-1 A x = b. The spectrum ends within 1."""

    averaging: SparseMatrix  # D^-1 A.
    interpolation: SparseMatrix  # From the next coarser level.
    restriction: SparseMatrix  # The residual of this level becomes b of the next.


class CoarseningError(Exception):
    """The graph has no useful coarser copy."""


class Multigrid:
    """`laplacian` has a spectrum within 2, and maps the positive vector `null` to zero.

    No row is divided by less than `least_divisor`. A node that is all but cut off would otherwise
    drown all others in each result.
    """

    def __init__(
        self,
        laplacian: Csr,
        null: Floats,
        coarsest_nodes: int,
        least_divisor: float,
        most_threads: int | None,
    ) -> None:
        self._levels: list[_Level] = []
        self._rooms: dict[int, list[list[Rough]]] = {}
        most_products = _MOST_PRODUCTS_PER_ENTRY * laplacian.nnz
        divisors = np.maximum(_row_sizes(laplacian, null), least_divisor)
        self._finest_factors = 1 / divisors[:, None]
        while null.size > coarsest_nodes:
            averaging = _scaled_rows(laplacian, 1 / divisors)
            interpolation, null = _interpolation(laplacian, averaging, null)
            if _products(laplacian, interpolation) > most_products:
                raise CoarseningError
            restriction = sp.csr_array(interpolation.T)
            laplacian = restriction @ (laplacian @ interpolation)
            restriction.data *= divisors[restriction.indices]
            divisors = np.maximum(_row_sizes(laplacian, null), least_divisor)
            matrices = averaging, interpolation, _scaled_rows(restriction, 1 / divisors)
            self._levels.append(
                _Level(*(SparseMatrix(m, np.float32, most_threads) for m in matrices))
            )
        # The null vector's eigenvalue is moved below zero, so that it comes first.
        self._values, self._vectors = np.linalg.eigh(laplacian.toarray() - np.outer(null, null))
        self._coarsest_divisors = divisors[:, None]

    def starting_block(self, width: int, rng: np.random.Generator) -> Rough:
        """The lowest vectors of the coarsest level, or random ones past those, on the finest."""
        vectors = np.zeros((len(self._vectors), width), np.float32)
        count = min(width, len(vectors))
        vectors[:, :count] = self._vectors[:, :count]
        for level, (_, finer, spare) in zip(
            self._levels[::-1], self._room(width)[-2::-1], strict=True
        ):
            level.interpolation.multiply(vectors, finer)
            # A level of n nodes has only n vectors. The first that has room for more draws them.
            drawn = min(width, len(finer)) - count
            finer[:, count : count + drawn] = rng.standard_normal((len(finer), drawn))
            for step in _STEPS:
                level.averaging.multiply(finer, spare, -step, plus=[(1, finer)])
                finer, spare = spare, finer
            vectors, count = finer, count + drawn
        return vectors

    def solve(self, residuals: Floats, least_value: float) -> Rough:
        """About A^-1 @ residuals, as if no eigenvalue were below `least_value`.

        It is symmetric and positive definite. The next call of this width overwrites the result.
        """
        room = self._room(residuals.shape[1])
        np.multiply(residuals, self._finest_factors, out=room[0][0], casting="same_kind")
        return self._cycle(0, room, least_value)

    def _cycle(self, depth: int, room: list[list[Rough]], least_value: float) -> Rough:
        """One V-cycle from this level down. The level's first block holds b."""
        b, x, spare = room[depth]
        if depth == len(self._levels):
            parts = self._vectors.T @ (self._coarsest_divisors * b)
            x[:] = self._vectors @ (parts / np.maximum(self._values, least_value)[:, None])
            return x
        averaging, interpolation, restriction = self._levels[depth]
        # From x = 0, the first two sweeps need one product between them.
        first, second, *later = _STEPS
        averaging.multiply(b, x, -first * second, plus=[(first + second, b)])
        for step in later:
            averaging.multiply(x, spare, -step, plus=[(1, x), (step, b)])
            x, spare = spare, x
        averaging.multiply(x, spare, -1, plus=[(1, b)])
        restriction.multiply(spare, room[depth + 1][0])
        interpolation.multiply(self._cycle(depth + 1, room, least_value), x, plus=[(1, x)])
        for step in _STEPS:
            averaging.multiply(x, spare, -step, plus=[(1, x), (step, b)])
            x, spare = spare, x
        return x

    def _room(self, width: int) -> list[list[Rough]]:
        """Three blocks for each level. They are kept, since fresh memory is slow to touch."""
        if width not in self._rooms:
            sizes = [level.averaging.shape[0] for level in self._levels] + [len(self._vectors)]
            self._rooms = {
                width: [[new_block(n, width, np.float32) for _ in range(3)] for n in sizes]
            }
        return self._rooms[width]


def _row_sizes(laplacian: Csr, null: Floats) -> Floats:
    """By Gershgorin's theorem, dividing the rows by these brings the spectrum within 1."""
    sums: Floats = np.asarray(_with_values(laplacian, np.abs(laplacian.data)) @ null)
    return sums / null


def _interpolation(laplacian: Csr, averaging: Csr, null: Floats) -> tuple[Csr, Floats]:
    """From aggregates of nodes to the nodes, and the null vector of the aggregates."""
    # Scaled by the null vector on both sides, the entries are the weights of the edges again.
    weights = _scaled_rows(laplacian, null).data * null[laplacian.indices]
    pattern = laplacian.indptr.astype(np.int64), laplacian.indices.astype(np.int32, copy=False)
    labels, count = _native.aggregates((*pattern, weights))
    if count > _MOST_SHARE_KEPT * null.size:
        raise CoarseningError
    coarse_null = np.sqrt(np.bincount(labels, null**2))
    starts = np.arange(null.size + 1, dtype=np.int32)
    copying = sp.csr_array((null / coarse_null[labels], labels, starts), (null.size, count))
    smoothed = sp.csr_array(copying - _INTERPOLATION_STEP * (averaging @ copying))
    # A node's shares of the aggregates add up to 1, and do so again once the smallest are dropped.
    shares = _scaled_rows(smoothed, 1 / null).data * coarse_null[smoothed.indices]
    smoothed.data[np.abs(shares) < _LEAST_SHARE] = 0
    smoothed.eliminate_zeros()
    return _scaled_rows(smoothed, null / (smoothed @ coarse_null)), coarse_null


def _products(laplacian: Csr, interpolation: Csr) -> float:
    """About how many it takes to make the coarser matrix."""
    lengths = np.diff(interpolation.indptr).astype(np.float64)
    return float(
        np.vdot(lengths, np.asarray(_with_values(laplacian, np.ones(laplacian.nnz)) @ lengths))
    )


def _scaled_rows(matrix: Csr, factors: Floats) -> Csr:
    return _with_values(matrix, matrix.data * factors.repeat(np.diff(matrix.indptr)))


def _with_values(matrix: Csr, values: Floats) -> Csr:
    return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
