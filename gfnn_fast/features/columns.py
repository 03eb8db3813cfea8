"""The sources that come from the user's features."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.features import row_blocks
from gfnn_fast.data import Features
from gfnn_fast.features.compression import leading_directions
from gfnn_fast.features.directions import Along
from gfnn_fast.features.scaling import (
    FAR_KNEE,
    NEAR_KNEE,
    Affine,
    ColumnScaling,
    dense,
    moments,
    row_lengths,
    to_unit_rows,
)
from gfnn_fast.features.source import Scene, Signal
from gfnn_fast.features.workspace import Array, Workspace

# The paper's weight decay suits this many training rows, if they lie at least this far from their
# mean. More rows call for less decay, which has the same effect as a wider spread.
PAPER_ROWS, _LEAST_SPREAD, _FAINTEST_SPREAD = 140, 0.05, 1e-4

_SAMPLE_CELLS = 1 << 22
_ROWS_PER_COMPONENT = 2  # As many components as rows would span those rows, and give them away.


@dataclass(frozen=True, eq=False)
class Columns(Signal):
    """The scaled columns, compressed to `basis` if they have one, less `centre` and times `gain`.

    Without a basis or a centre, sparse columns stay sparse.
    """

    columns: ColumnScaling
    basis: Array | None = None
    centre: Array | None = None
    gain: float = 1.0

    name = "columns"
    knee: ClassVar[float] = NEAR_KNEE
    row_norm: ClassVar[int | None] = None  # The norm in which each row gets a length of 1.

    @classmethod
    def fit(cls, columns: ColumnScaling, features: Features, rows: Array, width: int) -> Self:
        """Centred on a sample of the rows, and compressed if there are over `width` columns."""
        sample = cls(columns).sample(features, rows)
        count = min(width, max(sample.shape[0] // _ROWS_PER_COMPONENT, 1))
        basis = None if columns.width <= width else leading_directions(sample, count)
        if basis is not None:
            # The components are turned at random, so that all vary alike. Adam takes steps of one
            # size in every column, which would make the faintest as loud as the first.
            draws = np.random.default_rng(0).standard_normal((basis.shape[1],) * 2, np.float32)
            basis = basis @ np.linalg.qr(draws).Q
        mean = np.asarray(sample.mean(axis=0), np.float32)
        return cls(columns, basis, mean if basis is None else mean @ basis)

    def sample(self, features: Features, rows: Array) -> Any:
        """Evenly spaced rows, as they are before compression."""
        step = len(rows) * self.columns.cells // _SAMPLE_CELLS + 1
        return self._stacked(features, rows[::step])

    @property
    def width(self) -> int:
        return self.columns.width if self.basis is None else self.basis.shape[1]

    def signal(self, scene: Scene, along: Along) -> Any:
        features, rows = scene.features, scene.rows
        if self.columns.is_sparse and self.basis is None and self.centre is None:
            return self._stacked(features, rows) * np.float32(self.gain)
        result = scene.workspace.empty(len(rows), self.width)

        def write(part: slice) -> None:
            x = self._scaled(features, rows[part])
            x = dense(x) if self.basis is None else x @ self.basis
            x -= 0 if self.centre is None else self.centre
            np.multiply(x, self.gain, out=result[part])

        scene.workspace.each(write, self.columns.blocks(features, len(rows), self.width))
        return result

    def _scaled(self, features: Features, rows: Array) -> Any:
        x = self.columns.apply(features, rows, self.knee)
        if self.row_norm:
            to_unit_rows(x, self.row_norm)
        return x

    def _stacked(self, features: Features, rows: Array) -> Any:
        parts = [self._scaled(features, rows[p]) for p in self.columns.blocks(features, len(rows))]
        return sp.vstack(parts, "csr") if self.columns.is_sparse else np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Directions(Columns):
    """Where a row points, before the filter and again after it. `Lengths` has the rest of it."""

    name = "directions"
    row_norm = 2

    def finish(self, x: Array) -> None:
        for block in row_blocks(*x.shape):
            to_unit_rows(x[block])

    def scaling(self, x: Array) -> Affine:
        return Affine.as_a_whole(x, self.spread)


@dataclass(frozen=True, eq=False)
class Standardised(Columns):
    """The gfNN paper's recipe for most features: each column is standardised after filtering."""

    name = "features"
    knee = FAR_KNEE

    def scaling(self, x: Array) -> Affine:
        return Affine.by_column(x) if self.basis is None else Affine.as_a_whole(x, self.width**0.5)


@dataclass(frozen=True, eq=False)
class Words(Columns):
    """The gfNN paper's recipe for a bag of words: each row gets a sum of 1 before filtering."""

    name = "features"
    knee = FAR_KNEE
    row_norm = 1

    def scaling(self, x: Array) -> Affine:
        """Rows that smoothing leaves too alike for the paper's decay are spread out."""
        mean, deviations = moments(x)
        wanted = min(_LEAST_SPREAD * (len(x) / PAPER_ROWS) ** 0.75, 1.0)
        stretch = max(wanted / max(float(np.linalg.norm(deviations)), _FAINTEST_SPREAD), 1.0)
        # As the rows are stretched, their mean shrinks by as much.
        return Affine(mean * (1 - stretch**-2), np.full_like(mean, stretch))


@dataclass(frozen=True, eq=False)
class Lengths(Signal):
    """The sum of a row and the logarithm of its length, which scaling and compression lose.

    `standard` centres the two before filtering. Then and afterwards, they get the spread `size`.
    """

    columns: ColumnScaling
    standard: Affine
    size: float

    name = "lengths"

    @classmethod
    def fit(cls, columns: ColumnScaling, features: Features, rows: Array, size: float) -> Self:
        sample = rows[:: len(rows) * columns.cells // (_SAMPLE_CELLS // 8) + 1]
        found = _measured(columns, features, sample, Workspace(threads=1))
        return cls(columns, Affine.by_column(found, size / 2**0.5), size)

    @property
    def width(self) -> int:
        return 2

    def signal(self, scene: Scene, along: Along) -> Array:
        result = _measured(self.columns, scene.features, scene.rows, scene.workspace)
        self.standard.apply_in_place(result)
        return result

    @property
    def spread(self) -> float:
        return self.size


def _measured(
    columns: ColumnScaling, features: Features, rows: Array, workspace: Workspace
) -> Array:
    result, every = np.empty((len(rows), 2), np.float32), columns.widened(features.shape[1])

    def write(part: slice) -> None:
        x = every.apply(features, rows[part], FAR_KNEE)
        result[part] = np.column_stack([x.sum(axis=1), np.log1p(row_lengths(x))])

    workspace.each(write, every.blocks(features, len(rows)))
    return result
