"""The one check of a feature matrix: real numbers, a row for each node, and finite values."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

_CELLS_PER_BLOCK = 1 << 20


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """A matrix's rows in blocks that are small enough for a float64 temporary."""
    step = max(1, _CELLS_PER_BLOCK // max(columns, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def is_sparse(x: object) -> bool:
    return sp.issparse(x)


def as_features(x: Any) -> Any:
    """A NumPy array or SciPy sparse matrix of real numbers, without a copy where x is one."""
    features: Any
    if type(x) is np.ndarray or isinstance(x, np.memmap):
        features = x
    elif is_sparse(x):
        # These two formats keep their cells in Python containers, not in an array.
        features = sp.csr_array(x) if x.format in ("dok", "lil") else x
    elif np.ma.is_masked(x):
        raise ValueError("the features have masked cells; fill them in first")
    else:
        features = np.asarray(x)
    if features.dtype.kind not in "biuf":
        raise TypeError(f"the features must be real numbers, not {features.dtype}")
    return features


def check_shape(shape: tuple[int, ...], num_nodes: int) -> None:
    if len(shape) not in (1, 2) or shape[0] != num_nodes:
        hint = "; transpose them" if shape[1:] == (num_nodes,) else ""
        raise ValueError(
            f"the features need one or two axes and a row for each of the {num_nodes:,} nodes, "
            f"but their shape is {tuple(shape)}{hint}"
        )


def feature_matrix(x: Any, num_nodes: int) -> Any:
    """The features with two axes: dense, mapped or CSR. Their values are not read."""
    features = as_features(x)
    check_shape(features.shape, num_nodes)
    if features.ndim == 1:
        features = features.reshape(-1, 1)
    return sp.csr_array(features) if is_sparse(features) else features


def check_finite(block: Any, rows: NDArray[Any] | None = None, first_column: int = 0) -> None:
    """Name the first NaN or infinity in a matrix that is these rows and columns of the input."""
    found = _first_bad_sparse_cell(block) if is_sparse(block) else _first_bad_dense_cell(block)
    if found is not None:
        row, column, value = found
        raise ValueError(
            f"the feature in row {row if rows is None else rows[row]}, column "
            f"{first_column + column} is {'NaN' if np.isnan(value) else 'infinite'}; "
            "features must be finite, so fill it in"
        )


def refuse_non_finite(
    block: Any, rows: NDArray[Any] | None = None, first_column: int = 0
) -> NoReturn:
    """Explain why filtering this block gave a NaN or an infinity."""
    check_finite(block, rows, first_column)
    raise overflow_error(block.dtype)


def overflow_error(dtype: object) -> ValueError:
    return ValueError(
        f"the filtered values overflow {dtype}; scale the features down, use a wider type, or "
        "choose a lower degree"
    )


def _first_bad_dense_cell(block: NDArray[Any]) -> tuple[int, int, float] | None:
    for part in row_blocks(*block.shape):
        finite = np.isfinite(block[part])
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            return part.start + row, column, block[part][row, column]
    return None


def _first_bad_sparse_cell(block: Any) -> tuple[int, int, float] | None:
    if np.isfinite(block.data).all():
        return None
    cells = sp.coo_array(block)
    first = np.argmin(np.isfinite(cells.data))
    return cells.row[first], cells.col[first], cells.data[first]
