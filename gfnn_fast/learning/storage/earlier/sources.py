"""The sources of earlier formats that today's do not stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.features import row_blocks
from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.directions import Along
from gfnn_fast.features.labels import FAINTEST, spread
from gfnn_fast.features.scaling import Affine, checked_rows, dense, inverse
from gfnn_fast.features.source import Hop, Scene, Signal, Source
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph.adjacency import as_csr
from gfnn_fast.learning.objectives import ManyLabels, Objective

SPARSE_KINDS = ("unit_sum", "unit_length", "sparse_columns")
KINDS = (*SPARSE_KINDS, "standard", "robust")

_KNEE = 2.0
_LOG_RANGE = np.log(16)  # The scale of weights stays logarithmic this far below the usual one.
_VOTE_FLOOR = 0.01
_SHARPNESS, _FAINT, _SHORTEST_ROW = 4, 1e-3, 1e-150
_MOST_SHARED_DEGREE, _PATHS_PER_BLOCK = 1024, 1 << 22


@dataclass(frozen=True, eq=False)
class ScaledFeatures(Signal):
    """The `unit_` kinds scale rows, and the others columns.

    The kinds that keep features sparse leave out any column whose factor is 0.
    """

    kind: str
    columns: Affine

    name = "features"

    @property
    def width(self) -> int:
        factor = self.columns.factor
        return int(np.count_nonzero(factor)) if self.kind in SPARSE_KINDS else len(factor)

    def signal(self, scene: Scene, along: Along) -> Any:
        features, rows = scene.features, scene.rows
        if self.kind in SPARSE_KINDS:
            parts = row_blocks(len(rows), features.size // features.shape[0])
            each = [sp.csr_array(checked_rows(features, rows[part])) for part in parts]
            return self._sparsely(sp.vstack(each, "csr").astype(np.float64))
        scaled = scene.workspace.empty(len(rows), features.shape[1])
        for part in row_blocks(*scaled.shape):
            x = dense(checked_rows(features, rows[part])).astype(np.float64)
            x = (x - self.columns.shift) * self.columns.factor
            scaled[part] = _KNEE * np.arcsinh(x / _KNEE) if self.kind == "robust" else x
        return scaled

    def _sparsely(self, x: Any) -> Any:
        shift, factor = self.columns.shift, self.columns.factor
        x.sum_duplicates()
        if self.kind == "sparse_columns":
            x = x - sp.csr_array(np.ones((x.shape[0], 1))) @ sp.csr_array(shift[None])
            x.data = _KNEE * np.arcsinh(x.data * factor[x.indices] / _KNEE)
        else:
            order = 1 if self.kind == "unit_sum" else 2
            norms = abs(x).power(order).sum(axis=1) ** (1 / order)
            x.data *= np.repeat(inverse(norms), np.diff(x.indptr))
        return (x if factor.all() else x[:, np.flatnonzero(factor)]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _OfLabels(Source):
    objective: Objective

    reads_labels = reads_edges = True

    @property
    def width(self) -> int:
        return self.objective.width


@dataclass(frozen=True, eq=False)
class LabelSums(_OfLabels):
    """Sums of the known labels nearby."""

    name = "labels"

    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        known = scene.labels
        assert known is not None
        for x, (sums, _) in zip(out, spread(scene, known.signal, hops, nodes), strict=True):
            x[:] = sums


@dataclass(frozen=True, eq=False)
class Votes(_OfLabels):
    """The outputs that expect the mean of the labels nearby. With none in reach they are 0."""

    name = "votes"

    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        assert scene.labels is not None
        found = spread(scene, scene.labels.signal, hops, nodes)
        for x, (sums, counts) in zip(out, found, strict=True):
            x[:] = sums / (counts + FAINTEST)
            if isinstance(self.objective, ManyLabels):
                x[:] = self.objective.from_means(x) * (counts > 0)
            elif self.objective.is_exclusive:
                votes = np.maximum(sums, 0) + FAINTEST
                x[:] = np.log(
                    (votes / votes.mean(1, keepdims=True) + _VOTE_FLOOR) / (1 + _VOTE_FLOOR)
                )


@dataclass(frozen=True, eq=False)
class Twins(_OfLabels):
    """The mean label of the nodes that have nearly the same neighbours, by their cosine.

    Its filter only says how far it looks.
    """

    name = "twins"

    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        graph, known = scene.edges(hops[0].along), scene.labels
        assert known is not None
        adjacency, counts = as_csr(graph.adjacency), np.diff(graph.indptr)
        adjacency.data /= adjacency.data.max(initial=1)
        lengths = np.sqrt(adjacency.power(2).sum(axis=1))
        unit = sp.csr_array(sp.diags_array(1 / np.maximum(lengths, _SHORTEST_ROW)) @ adjacency)
        unit = unit[:, np.flatnonzero(counts <= _MOST_SHARED_DEGREE)]
        labelled, folds = unit[known.positions].T.tocsr(), known.folds_of(nodes)
        signal = np.column_stack([dense(known.signal), np.ones(len(known))])
        paths = int(np.square(counts[counts <= _MOST_SHARED_DEGREE]).sum())
        for part in blocks(len(nodes), len(nodes) // (paths // _PATHS_PER_BLOCK + 1) + 1):
            likeness = (unit[nodes[part]] @ labelled).tocoo()
            is_other_fold = folds[part][likeness.row] != known.folds[likeness.col]
            likeness.data = likeness.data**_SHARPNESS * is_other_fold
            sums = likeness @ signal
            out[0][part] = sums[:, :-1] / (sums[:, -1:] + _FAINT)


@dataclass(frozen=True, eq=False)
class Weights(Signal):
    """The logarithms of a node's count of edges, and of their total, mean and largest weight."""

    unit: float

    name = "weights"
    reads_edges = True
    reach = 1

    @property
    def usual_weight(self) -> float:
        return self.unit

    @property
    def width(self) -> int:
        return 4

    def signal(self, scene: Scene, along: Along) -> Array:
        graph = scene.edges(along)
        indptr, _, weights = graph.adjacency
        statistics = np.zeros((graph.num_nodes, self.width), np.float32)
        for block in row_blocks(*statistics.shape):
            bounds = indptr[block.start : block.stop + 1]
            linked = np.flatnonzero(np.diff(bounds))
            counts, totals = np.diff(bounds)[linked], graph.degrees[block][linked]
            largest = np.ones(len(linked))
            if weights is not None:
                largest = np.maximum.reduceat(weights[: bounds[-1]], bounds[linked])
            sizes = np.log([totals, totals / counts, largest]) - np.log(self.unit) + _LOG_RANGE
            statistics[block][linked] = np.column_stack([np.log1p(counts), *np.logaddexp(0, sizes)])
        return statistics
