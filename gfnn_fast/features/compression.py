"""Two ways to make a wide matrix narrow: its leading directions, and its most telling columns."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.features import is_sparse
from gfnn_fast.features.workspace import Array

_ITERATIONS = 2
_NEGLIGIBLE = 1e-6  # Beside the largest, a smaller variance is the rounding error of float32.
_CUTS = np.array([-2.0, -1.0, 0.0, 1.0, 2.0], np.float32) + np.float32(0.01)


def leading_directions(x: Any, count: int) -> Array:
    """Up to `count` orthonormal columns that span about the leading principal components of x.

    This is randomised subspace iteration (Halko, Martinsson and Tropp, 2011). The column means are
    taken off inside each product, so that a sparse x stays sparse. The leading one comes first.
    """
    basis = np.random.default_rng(0).random((x.shape[1], count), np.float32) - np.float32(0.5)
    for _ in range(_ITERATIONS):
        scores = x @ basis
        scores -= scores.mean(axis=0)
        basis = x.T @ scores
        wide = basis.astype(np.float64)  # The eigenvalues are the squares of the variances.
        values, vectors = np.linalg.eigh(wide.T @ wide)
        kept = np.flatnonzero(values > _NEGLIGIBLE**2 * values.max(initial=0))[::-1]
        basis = basis @ (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
    return np.asarray(basis)


def tellingness(x: Any, signal: Array) -> Array:
    """How much each column alone says about the signal, in units of what chance would give.

    A column is judged by the variance that its best cut explains, as a tree judges a split. The
    cuts suit columns whose usual entry is about 1.
    """
    rows, centred, best = x.shape[0], signal - signal.mean(axis=0), np.zeros(x.shape[1])
    if not x.shape[1]:
        return best
    for cut in _CUTS[(x.min() <= _CUTS) & (x.max() > _CUTS)]:
        # The side of the cut that lacks 0 is as sparse as x.
        beyond = x > cut if cut > 0 else x < cut
        beyond = sp.csr_array(beyond, dtype=x.dtype) if is_sparse(x) else beyond.astype(x.dtype)
        sizes, sums = beyond.sum(axis=0), beyond.T @ centred
        best = np.maximum(best, np.vecdot(sums, sums) / (sizes * (1 - sizes / rows) + 1))
    return best / (float(np.square(centred).sum()) / rows or 1.0)


def highest(scores: Array, count: int) -> Array:
    """The ascending places of the `count` highest scores."""
    return np.sort(np.argsort(-scores, kind="stable")[:count])
