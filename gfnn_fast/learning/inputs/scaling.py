"""Feature scaling, fitted on the training rows alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.features import check_finite, is_sparse, row_blocks
from gfnn_fast.data import Features
from gfnn_fast.learning.inputs.workspace import Array, Workspace

_SPARSE_KINDS = ("unit_sum", "unit_length", "sparse_columns")
KINDS = (*_SPARSE_KINDS, "standard", "robust")

_WIDE_CELLS = 1 << 25  # Sparse features with more cells than this may be too wide to make dense.
_CELLS_PER_ENTRY = 100
_ODD_SCALE = 5  # A column whose entries are this many times the usual is no count of a word.

_SAMPLE_CELLS = 1 << 23
_FLAT = 1e-5  # a filtered column that varies less than this holds only rounding error
_ROUNDING = 1e-14  # and so does a float64 column that varies by this share of its size
# Rows of unit sum lie about 0.1 from their mean in the graphs that the paper's recipe was made for.
# Below half of that, weight decay outweighs what tells them apart, and a network barely learns.
_LEAST_ROW_SPREAD = 0.05
_LONG_DOCUMENT = 100  # With more words than this, a row of unit sum is shorter than 0.1 itself.
_KNEE = 2.0  # robust scaling is about linear within this many spreads, and logarithmic beyond


@dataclass(frozen=True)
class Affine:
    """(x - shift) * factor for each column. A column that training saw constant has factor 0."""

    shift: Array
    factor: Array

    def apply_in_place(self, x: Array) -> None:
        for block in row_blocks(*x.shape):
            x[block] -= self.shift
            x[block] *= self.factor


def fit_channel(x: Array, source: str, kind: str) -> Affine:
    """The scaling of a filtered channel, from its training rows and the input scaling's kind."""
    mean, deviation = _moments(x, np.arange(len(x)))
    shift, factor = mean, _inverse(deviation, _FLAT)
    if source == "votes":  # They are outputs already.
        shift, factor = 0 * mean, np.ones_like(mean)
    elif source in ("labels", "twins"):  # zero must go on meaning that no label is in reach
        shift, factor = 0 * mean, _inverse(np.hypot(mean, deviation), _FLAT)
    elif source == "features" and kind.startswith("unit_"):
        shift, factor = mean * (kind == "unit_length"), np.ones_like(mean)
        if kind == "unit_sum" and _FLAT < (spread := np.linalg.norm(deviation)) < _LEAST_ROW_SPREAD:
            shift, factor = mean, factor / spread
    return Affine(shift.astype(np.float32), factor.astype(np.float32))


@dataclass(frozen=True)
class InputScaling:
    """What is done to the features before any filter.

    The `unit_` kinds scale rows, and the others columns. The kinds that keep features sparse leave
    out any column whose factor is 0, as the unused ones of wide features are.
    """

    kind: str
    columns: Affine

    @classmethod
    def fit(cls, kind: str, features: Features, rows: Array, seen: Array) -> "InputScaling":
        """`rows` are the training nodes, and `seen` all nodes whose features training may see."""
        width = features.shape[1]
        if kind.startswith("unit_") or not width:
            used = np.ones(width, bool)
            if is_wide_and_sparse(features):
                used = np.isin(np.arange(width), sp.csr_array(features[seen]).indices)
            return cls(kind, Affine(np.zeros(width), used.astype(np.float64)))
        if kind == "sparse_columns":
            return cls(kind, _fit_sparse_columns(_sparse_rows(features, rows)))
        centre, spread = _moments(features, rows)
        if kind == "robust":
            sample = dense_rows(features, _sample(rows, width))
            low, centre, high = np.quantile(sample, [0.16, 0.5, 0.84], axis=0)
            spread = np.where(high > low, (high - low) / 2, spread)
        return cls(kind, Affine(centre, _inverse(spread, _ROUNDING * np.abs(centre))))

    @property
    def width(self) -> int:
        """The number of columns after scaling."""
        factor = self.columns.factor
        return int(np.count_nonzero(factor)) if self.kind in _SPARSE_KINDS else len(factor)

    def apply(self, features: Features, rows: Array, workspace: Workspace) -> Features:
        """The scaled float32 features of `rows`."""
        if self.kind in _SPARSE_KINDS:
            return self._apply_sparsely(_sparse_rows(features, rows))
        scaled = workspace.empty(len(rows), features.shape[1])
        for block in row_blocks(*scaled.shape):
            x = (dense_rows(features, rows[block]) - self.columns.shift) * self.columns.factor
            scaled[block] = _KNEE * np.arcsinh(x / _KNEE) if self.kind == "robust" else x
        return scaled

    def _apply_sparsely(self, x: Any) -> Features:
        shift, factor = self.columns.shift, self.columns.factor
        if self.kind == "sparse_columns":
            ones = sp.csr_array(np.ones((x.shape[0], 1)))
            x = x - ones @ sp.csr_array(shift[None])
            x.data = _KNEE * np.arcsinh(x.data * factor[x.indices] / _KNEE)
        else:
            order = 1 if self.kind == "unit_sum" else 2
            norms = abs(x).power(order).sum(axis=1) ** (1 / order)
            x.data *= np.repeat(_inverse(norms, 0), np.diff(x.indptr))
        used: Features = x if factor.all() else x[:, np.flatnonzero(factor)]
        return used.astype(np.float32)


def _fit_sparse_columns(x: Any) -> Affine:
    """Standardise the columns that are mostly filled. Give the others' entries a typical size of 1.

    Centring those would fill them, and by their deviation a rare entry would become huge.
    """
    count, width = x.shape
    entries = np.bincount(x.indices, minlength=width)
    shift = np.where(2 * entries > count, x.sum(axis=0) / count, 0)
    of_entries = np.bincount(x.indices, (x.data - shift[x.indices]) ** 2, width)
    squares = of_entries + (count - entries) * shift**2
    spread = np.sqrt(squares / np.where(shift, count, np.maximum(entries, 1)))
    return Affine(shift, _inverse(spread, _ROUNDING * np.abs(shift)))


def is_wide_and_sparse(features: Features) -> bool:
    """Whether filtered copies, which are dense, would be out of all proportion to the entries."""
    cells = features.shape[0] * features.shape[1]
    return is_sparse(features) and cells > max(_WIDE_CELLS, _CELLS_PER_ENTRY * features.size)


def is_bag_of_words(features: Features, rows: Array) -> bool:
    """Whether the columns are counts on one scale: not negative, and mostly zero.

    Most of the mass must lie in such columns. Beside one-hot categories, a column of incomes
    would otherwise swallow each row's sum.
    """
    sample = dense_rows(features, _sample(rows, features.shape[1]))
    if not sample.any():
        return False
    entries, mass = np.count_nonzero(sample, axis=0), sample.sum(axis=0)
    size, filled = mass / np.maximum(entries, 1), entries / len(sample)
    is_word = (filled < 0.9) & (size <= _ODD_SCALE * np.median(size[entries > 0]))
    return bool(sample.min() >= 0 and filled.mean() < 0.5 and mass[is_word].sum() > mass.sum() / 2)


def has_long_documents(features: Features, rows: Array) -> bool:
    sample = dense_rows(features, _sample(rows, features.shape[1]))
    return bool(np.median(np.count_nonzero(sample, axis=1)) > _LONG_DOCUMENT)


def dense_rows(features: Features, rows: Array) -> Array:
    """Float64 rows. A mapped file is not checked when it is opened, so it is checked here."""
    part = features[rows]
    x = np.asarray(part if isinstance(part, np.ndarray) else part.toarray(), np.float64)
    check_finite(x, rows)
    return x


def _sample(rows: Array, width: int) -> Array:
    return rows[:: len(rows) * width // _SAMPLE_CELLS + 1]


def _moments(features: Features, rows: Array) -> tuple[Array, Array]:
    # Sums are taken about the first row, so a large offset costs no digits.
    origin = dense_rows(features, rows[:1])[0]
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    for block in row_blocks(len(rows), len(origin)):
        x = dense_rows(features, rows[block]) - origin
        total += x.sum(axis=0)
        squares += np.einsum("ij,ij->j", x, x)
    mean = total / len(rows)
    return origin + mean, np.sqrt(np.maximum(squares / len(rows) - mean**2, 0))


def _inverse(spread: Array, least: Array | float) -> Array:
    return np.asarray(np.divide(1, spread, out=np.zeros_like(spread), where=spread > least))


def _sparse_rows(features: Features, rows: Array) -> Any:
    """Float64 rows, as a new CSR matrix."""
    if isinstance(features, np.ndarray):
        parts = row_blocks(len(rows), features.shape[1])
        return sp.vstack([sp.csr_array(dense_rows(features, rows[part])) for part in parts], "csr")
    x = sp.csr_array(features[rows].astype(np.float64))
    x.sum_duplicates()
    return x
