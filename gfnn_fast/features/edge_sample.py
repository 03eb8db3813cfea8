"""An even sample of the values on some edges, and what a model may store about them.

A value belongs to both ends of its edge. None is stored unless several nodes at each end have it.
"""

from typing import NamedTuple

import numpy as np

from gfnn_fast.features.scaling import ColumnScaling
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.edge_table import EdgeColumn
from gfnn_fast.graph.steps import relation_rows
from gfnn_fast.graph.types import Relation
from gfnn_fast.schema import LEAST_NODES

_MOST_EDGES = 1 << 18
_MIDDLE = 0.1, 0.9  # Where few nodes have the median, the mean within these quantiles stands in.


class EdgeSample(NamedTuple):
    """It has no empty cell."""

    sources: Array
    targets: Array
    values: Array

    @classmethod
    def of(
        cls,
        graph: Graph,
        relation: Relation | None,
        column: EdgeColumn | None,
        memory: int | None = None,
    ) -> "EdgeSample":
        """From one relation or from all. Without a `column`, the values are the weights."""
        table = graph.types.table
        if column is None:
            rows = relation_rows(graph, relation, memory)[1] if relation else graph.outgoing
            indptr, indices, weights = rows.adjacency
            chosen = np.arange(0, indices.size, indices.size // _MOST_EDGES + 1)
            values = np.ones(chosen.size) if weights is None else weights[chosen]
            return cls(np.searchsorted(indptr, chosen, "right") - 1, indices[chosen], values)
        assert table is not None
        span = table.rows_of(graph.relations.index(relation) if relation else None)
        chosen = np.arange(span.start, span.stop, (span.stop - span.start) // _MOST_EDGES + 1)
        chosen = chosen[~np.isnan(column.values[chosen])]
        return cls(table.sources[chosen], table.targets[chosen], column.measured(chosen))

    def are_common(self, groups: Array, count: int) -> Array:
        """For each of `count` groups of the edges, whether enough nodes have it.

        An end at which all of the edges have only one or two nodes, such as one shop, is no secret.
        """
        having, needed = [], []
        for nodes in self.sources, self.targets:
            pairs = np.unique(nodes.astype(np.int64) * count + groups)
            having.append(np.bincount(pairs % count, minlength=count))
            needed.append(LEAST_NODES if np.unique(nodes).size >= LEAST_NODES else 1)
        is_enough = (having[0] >= needed[0]) & (having[1] >= needed[1])
        return np.asarray(is_enough & (np.maximum(*having) >= LEAST_NODES))

    def scale(self) -> tuple[float, float]:
        """The median, and the usual distance from it, as for a column of the nodes."""
        if not self.are_common(np.zeros(self.values.size, int), 1)[0]:
            return 0.0, 1.0
        scaling = ColumnScaling.fit(self.values[:, None], np.arange(self.values.size))
        usual = float(scaling.shift[0] if scaling.width else np.median(self.values))
        is_usual = self.values == usual
        others_are_common, usual_is_common = self.are_common(is_usual, 2)
        if is_usual.any() and not usual_is_common:
            middle = self.values.clip(*np.quantile(self.values, _MIDDLE))
            return float(middle.mean()), float(middle.std()) or 1.0
        has_unit = scaling.width and others_are_common
        return usual, float(1 / scaling.factor[0]) if has_unit else abs(usual) or 1.0

    def common_categories(self, names: tuple[str, ...], most: int) -> tuple[str, ...]:
        """Those of the most edges first."""
        codes = self.values.astype(int)
        sizes = np.bincount(codes, minlength=len(names))
        common = np.flatnonzero(self.are_common(codes, len(names))).tolist()
        common.sort(key=lambda code: (-sizes[code], names[code]))
        return tuple(names[code] for code in common[:most])
