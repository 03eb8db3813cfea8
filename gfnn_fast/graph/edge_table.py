"""The edges as they were listed, with their relations and their values.

A graph's adjacency merges its relations and its repeats. This table keeps them apart, in memory
that follows the number of rows, however many relations there are.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.scratch import blocks, collected
from gfnn_fast.graph.building import Merge

_SAMPLE_ROWS = 1 << 20
_BULK, _DAYS_OF_A_YEAR = (0.1, 0.9), 366  # The first are quantiles of the distinct dates.


class EdgeColumn(NamedTuple):
    """A float64 for each row, or NaN where it has none.

    With `categories`, the values are places among those. With `latest` they are dates, as days
    since 1970, and that is the present from which their ages count.
    """

    name: str
    values: NDArray[np.float64]
    categories: tuple[str, ...] = ()
    latest: float | None = None

    @classmethod
    def of_dates(cls, name: str, days: NDArray[np.float64]) -> "EdgeColumn":
        """The present is the latest date, apart from far ones such as 9999-12-31."""
        sample = np.unique(days[:: days.size // _SAMPLE_ROWS + 1])
        if not (sample := sample[~np.isnan(sample)]).size:
            return cls(name, days, latest=0.0)
        low, high = np.quantile(sample, _BULK, method="lower")
        later, far = sample[sample >= high], max(high - low, _DAYS_OF_A_YEAR)
        limit = later[np.argmax(np.diff(later, append=np.inf) > far)] + far
        parts = (days[part] for part in blocks(days.size))
        return cls(name, days, latest=max(float(x[x <= limit].max(initial=high)) for x in parts))

    def measured(self, rows: slice | NDArray[np.integer]) -> NDArray[np.float64]:
        """A date becomes its age, so that a later graph looks like an earlier one."""
        return self.values[rows] if self.latest is None else self.latest - self.values[rows]

    @property
    def kind(self) -> str:
        return "categories" if self.categories else "numbers" if self.latest is None else "dates"


class EdgeTable(NamedTuple):
    """Relation r has the rows from `starts[r]` up to `starts[r + 1]`. Ends are node positions.

    A pair may be repeated, and `merge` says how its weights then combine.
    """

    starts: NDArray[np.int64]
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    weights: NDArray[np.float64] | None = None
    merge: Merge = None
    columns: tuple[EdgeColumn, ...] = ()

    @property
    def arrays(self) -> list[NDArray[Any]]:
        """Those with a value for each row."""
        weights = [] if self.weights is None else [self.weights]
        return [self.sources, self.targets, *weights, *(one.values for one in self.columns)]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def rows_of(self, relation: int | None) -> slice:
        """Those of one relation, or of all."""
        if relation is None:
            return slice(0, self.sources.size)
        return slice(int(self.starts[relation]), int(self.starts[relation + 1]))

    def column(self, name: str) -> EdgeColumn | None:
        return next((one for one in self.columns if one.name == name), None)

    def where(self, is_kept: NDArray[np.bool_], in_files: bool = False) -> "EdgeTable":
        """The rows that the mask keeps, in memory or in scratch files."""

        def kept(array: NDArray[Any]) -> NDArray[Any]:
            parts: Iterable[Any] = (array[part][is_kept[part]] for part in blocks(array.size))
            return collected(parts, array.dtype, in_files)

        counts = [np.count_nonzero(is_kept[self.rows_of(n)]) for n in range(self.starts.size - 1)]
        return EdgeTable(
            np.cumsum(np.array([0, *counts], np.int64)),
            kept(self.sources),
            kept(self.targets),
            None if self.weights is None else kept(self.weights),
            self.merge,
            tuple(one._replace(values=kept(one.values)) for one in self.columns),
        )

    def among(self, nodes: NDArray[np.integer], num_nodes: int) -> "EdgeTable":
        """The rows between these distinct nodes, which are renumbered in their order."""
        places = np.full(num_nodes, -1, np.int32)
        places[nodes] = np.arange(nodes.size)
        is_inside = places >= 0
        part = self.where(is_inside[self.sources] & is_inside[self.targets])
        return part._replace(sources=places[part.sources], targets=places[part.targets])
