"""The labels that a model is shown, to spread them over the graph as a signal."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from gfnn_fast.graph import Graph
from gfnn_fast.learning.inputs.workspace import Array

FOLDS = 16


@dataclass(frozen=True)
class KnownLabels:
    """A row of `signal` for each of the ascending `positions`.

    A node is never shown the labels of its own fold, and so never its own. `strength` scales sums
    of labels down where they lie thicker than they did in training.
    """

    positions: Array
    signal: Array
    folds: Array
    strength: float = 1.0

    @classmethod
    def on(cls, graph: Graph, positions: Array, signal: Array) -> "KnownLabels":
        """A node's fold follows from its id, so the order of the nodes changes no prediction."""
        order = np.argsort(positions)
        ids = graph.node_ids[positions[order]].tolist()
        folds = np.array([zlib.crc32(str(one).encode()) % FOLDS for one in ids], np.int64)
        return cls(positions[order], signal[order], folds)

    def __len__(self) -> int:
        return len(self.positions)

    def folds_of(self, nodes: Array) -> Array:
        """Each node's fold, or -1 if its label is not known."""
        places = np.searchsorted(self.positions, nodes).clip(max=len(self) - 1)
        return np.where(self.positions[places] == nodes, self.folds[places], -1)

    def without(self, nodes: Array) -> "KnownLabels":
        return self._where(~np.isin(self.positions, nodes))

    def among(self, nodes: Array) -> "KnownLabels | None":
        """The labels on the subgraph of the ascending positions `nodes`, if it has any."""
        inside = self._where(np.isin(self.positions, nodes))
        return replace(inside, positions=np.searchsorted(nodes, inside.positions)) or None

    def _where(self, kept: Array) -> "KnownLabels":
        return KnownLabels(self.positions[kept], self.signal[kept], self.folds[kept], self.strength)
