"""The known labels as a source, and their spreading over the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.features import row_blocks
from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.scaling import Affine
from gfnn_fast.features.source import Hop, Scene, Source
from gfnn_fast.features.workspace import Array

FAINTEST = 1e-7  # A spread label that is weaker than this is the filter's rounding error.

_COLUMNS_AT_ONCE = 128
_MOST_COLUMNS = 48
_DOUBT = 0.3  # A mean is halved where labels lie this thick, as a share of their usual thickness.


@dataclass(frozen=True, eq=False)
class Labels(Source):
    """How the mean of the labels nearby differs from `prior`, their mean in training.

    It shrinks to 0 where few labels are in reach. `share` is the share of the nodes whose labels
    training knew. Many classes are mixed into fewer columns by `sketch`, a random projection, so
    that the cost of a learner does not grow with their square.
    """

    prior: Array
    share: float
    sketch: Array

    name = "labels"
    reads_labels = reads_edges = True

    @property
    def spread(self) -> float:
        return 0.4

    @classmethod
    def fit(cls, prior: Array, share: float, width: int = _MOST_COLUMNS) -> "Labels":
        if len(prior) <= width:
            return cls(prior, share, np.eye(len(prior), dtype=np.float32))
        draws = np.random.default_rng(0).standard_normal((len(prior), width), np.float32)
        return cls(prior, share, np.linalg.qr(draws).Q)

    @property
    def width(self) -> int:
        return int(self.sketch.shape[1])

    def fill(self, scene: Scene, hops: Sequence[Hop], nodes: Array, out: Sequence[Array]) -> None:
        assert scene.labels is not None
        found, prior = (
            spread(scene, scene.labels.signal, hops, nodes, self.sketch),
            self.prior @ self.sketch,
        )
        for x, (sums, counts) in zip(out, found, strict=True):
            for part in row_blocks(*x.shape):
                x[part] = (sums[part] - counts[part] * prior) / (counts[part] + _DOUBT * self.share)

    def scaling(self, x: Array) -> Affine:
        return Affine.as_a_whole(x, self.spread)


def spread(
    scene: Scene, values: Any, hops: Sequence[Hop], nodes: Array, sketch: Array | None = None
) -> list[tuple[Array, Array]]:
    """For each filter, the sums of the known nodes' `values` that reach `nodes`, and their count.

    With a `sketch`, the values are first multiplied by it. A node with a known label gets nothing
    from its own fold. So each column is filtered once for each fold among the nodes, with that
    fold left out.
    """
    known, workspace = scene.labels, scene.workspace
    assert known is not None
    shown, numbers = known.showings(nodes)
    counted = sp.hstack([sp.csr_array(values), sp.csr_array(np.ones((len(known), 1), bool))], "csr")
    mixing: Any = sp.eye_array(values.shape[1]) if sketch is None else sketch
    mixing = sp.csc_array(sp.block_diag([mixing, sp.eye_array(1)]), dtype=np.float32)
    copies, results = shown.shape[1], [workspace.empty(len(nodes), mixing.shape[1]) for _ in hops]
    for part in blocks(mixing.shape[1], max(_COLUMNS_AT_ONCE // copies, 1)):
        width, columns = part.stop - part.start, mixing[:, part].toarray()
        x = workspace.empty(scene.graph.num_nodes, copies * width)
        x[:] = 0
        for some in row_blocks(len(known), x.shape[1]):
            seeds = shown[some, :, None] * (counted[some] @ columns)[:, None]
            x[known.positions[some]] = seeds.reshape(len(seeds), -1)
        filtered = [workspace.empty(len(nodes), x.shape[1]) for _ in hops]
        scene.filter(x, hops, nodes, filtered)
        for (result, every), some in product(
            zip(results, filtered, strict=True), row_blocks(len(nodes), width)
        ):
            by_copy = every[some].reshape(-1, copies, width)
            result[some, part] = by_copy[np.arange(len(by_copy)), numbers[some]]
    return [(one[:, :-1], np.maximum(one[:, -1:], 0)) for one in results]


def mean_of_labels(scene: Scene, values: Any, hop: Hop, nodes: Array) -> Array:
    """The mean of the known nodes' `values` under one filter. It is 0 where none is in reach."""
    ((sums, counts),) = spread(scene, values, [hop], nodes)
    return np.asarray(np.divide(sums, counts + np.float32(FAINTEST), out=sums))


def exposure(scene: Scene, hop: Hop, nodes: Array) -> Array:
    """How much of the labels that it may see reaches each node. It is 0 where none does."""
    assert scene.labels is not None
    ((_, counts),) = spread(scene, np.empty((len(scene.labels), 0), np.float32), [hop], nodes)
    return counts[:, 0]
