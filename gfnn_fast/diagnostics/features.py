"""Narrow stand-ins for a feature matrix of any width, made in one pass over its rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

CELLS_PER_BLOCK = 1 << 20
SAMPLE_ROWS = 4096
POWER_ITERATIONS = 3


def checked_features(features: Any, num_nodes: int) -> Any:
    """The features as a matrix, dense, mapped or CSR. Values are checked as they are read."""
    x: Any = sp.csr_array(features) if _is_sparse(features) else np.asarray(features)
    if x.dtype.kind not in "biuf":
        raise TypeError(f"features must be real numbers, not {x.dtype}")
    if x.ndim not in (1, 2) or x.shape[0] != num_nodes:
        raise ValueError(
            f"features must have a row for each of the {num_nodes:,} nodes, "
            f"but their shape is {x.shape}"
        )
    return x if x.ndim == 2 else x.reshape(-1, 1)


def sketch_matrix(width: int, columns: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Random signs that keep energy in expectation; the identity where it is no wider."""
    if width <= columns:
        return np.eye(width, dtype=np.float32)
    signs = 2 * rng.integers(2, size=(width, columns), dtype=np.int8) - 1
    return signs * np.float32(columns**-0.5)


def project(x: Any, weights: NDArray[Any], centre: bool) -> NDArray[Any]:
    """`x @ weights`. With `centre` it may be shifted by a constant row, which saves digits."""
    dtype = np.result_type(x.dtype, np.float32)
    weights = weights.astype(dtype, copy=False)
    if _is_sparse(x):
        _check_finite(x, np.arange(x.shape[0]))
        return np.asarray(x @ weights)
    result = np.empty((x.shape[0], weights.shape[1]), dtype)
    origin = x[:1].astype(dtype) * centre if np.isfinite(x[:1]).all() else dtype.type(0)
    step = max(1, CELLS_PER_BLOCK // max(1, x.shape[1]))
    for start in range(0, x.shape[0], step):
        block = x[start : start + step]
        _check_finite(block, np.arange(start, start + len(block)))
        np.matmul(block - origin, weights, out=result[start : start + step])
    return result


def reduce_features(
    x: Any, components: int, sketch_columns: int, rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Put the columns on one scale; return their principal components and a random sketch.

    The components keep what a classifier can use, and the sketch keeps the balance of signal and
    noise. A narrow matrix is standardised and kept whole. A wide one is scaled by each column's
    range, since standardising would blow rare words up.
    """
    rows, width = x.shape
    if width <= components:
        values = project(x, np.eye(width), centre=True)
        values /= _nonzero(np.abs(values).max(0))
        values -= values.mean(0, dtype=np.float64)
        values /= _nonzero(values.std(0, dtype=np.float64))
        return values.astype(np.float32), values @ sketch_matrix(width, sketch_columns, rng)

    chosen = np.sort(rng.choice(rows, min(rows, SAMPLE_ROWS), replace=False))
    _check_finite(x[chosen], chosen)
    sample = x[chosen].astype(np.float64)
    spread = sample.max(0) - sample.min(0)
    spread = spread.toarray().ravel() if _is_sparse(spread) else spread
    varied = np.flatnonzero(spread)
    sample, scale = sample[:, varied], 1 / spread[varied, None]
    components = min(components, varied.size)
    mean = sample.mean(0)
    basis = rng.standard_normal((varied.size, components))
    for _ in range(POWER_ITERATIONS):
        scores = sample @ (scale * basis) - mean @ (scale * basis)
        gradient = sample.T @ scores - np.outer(mean, scores.sum(0))
        basis = np.linalg.qr(scale * gradient).Q
    directions = np.hstack([basis, sketch_matrix(varied.size, sketch_columns, rng)])
    weights = np.zeros((width, directions.shape[1]), np.result_type(x.dtype, np.float32))
    weights[varied] = scale * directions
    values = project(x, weights, centre=True)
    values -= values[chosen].mean(0)
    return values[:, :components].astype(np.float32, copy=False), values[:, components:]


def _is_sparse(x: Any) -> bool:
    return sp.issparse(x)


def _nonzero(scales: NDArray[Any]) -> NDArray[Any]:
    return np.where(scales > 0, scales, 1)


def _check_finite(block: Any, rows: NDArray[np.intp]) -> None:
    if np.isfinite(block.data if _is_sparse(block) else block).all():
        return
    cells = sp.coo_array(block if _is_sparse(block) else np.where(np.isfinite(block), 0, np.nan))
    first = np.argmin(np.isfinite(cells.data))
    raise ValueError(
        f"the feature in row {rows[cells.row[first]]}, column {cells.col[first]} is NaN or "
        "infinite; fill it in"
    )
