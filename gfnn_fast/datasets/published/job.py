"""What the reader of a published layout is told, and the steps that several of them share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.features import row_blocks
from gfnn_fast._support.scratch import zeros_within
from gfnn_fast.graph import Graph
from gfnn_fast.graph.on_disk import Room
from gfnn_fast.io.files.limits import require_fit
from gfnn_fast.io.inputs import Budget
from gfnn_fast.io.read.assembly import graph_of_matrix, graph_of_pairs
from gfnn_fast.io.read.edges import as_weights
from gfnn_fast.io.read.links import Pairs
from gfnn_fast.schema import Options


@dataclass(frozen=True)
class Job:
    path: Path  # The folder, or the one file.
    stem: str  # The data set's own name in the names of its files.
    options: Options
    budget: Budget
    draws_split: bool
    built: Graph | None = None  # A graph from a graph file, which stands in for the layout's edges.
    notes: list[str] = field(default_factory=list)

    def graph_of_pairs(
        self, source: Path, pairs: Pairs, nodes: int, ids: Any = None, room: Room | None = None
    ) -> Graph:
        return graph_of_pairs(self.options, source, pairs, nodes, ids, room)

    def graph_of_matrix(self, source: Path, matrix: Any, ids: Any = None) -> Graph:
        return graph_of_matrix(self.options, source, as_weights(source, matrix, self.options), ids)

    def require_fit(self, source: Path, size: int) -> None:
        require_fit(source, size, self.budget.memory, "this layout is read whole, so allow more")

    def features(self, stored: NDArray[Any], rows: NDArray[Any] | None = None) -> NDArray[Any]:
        """The rows of an array that may be mapped, as float32, on disk if they are too large."""
        shape = (len(stored if rows is None else rows), *stored.shape[1:])
        features = zeros_within(self.budget.memory, shape, np.float32)
        for block in row_blocks(shape[0], int(np.prod(shape[1:]))):
            features[block] = stored[block if rows is None else rows[block]]
        return features
