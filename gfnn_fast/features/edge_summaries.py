"""What the edges at a node carry: their count, and their values' sum, mean, least and greatest.

A filter averages over the edges, and so hides all of these.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast._support.text import listed
from gfnn_fast.features.directions import Along
from gfnn_fast.features.edge_sample import EdgeSample
from gfnn_fast.features.scaling import inverse
from gfnn_fast.features.source import Scene, Signal
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.edge_table import EdgeColumn
from gfnn_fast.graph.steps import relation_rows
from gfnn_fast.graph.types import Relation, written

End: TypeAlias = Literal["in", "out"]

_MOST_CATEGORIES = 32
# New values are unlike those of training if there are so many, and their size is off by this
# factor or under this share of them has a known category.
_FEWEST_TELLING, _MOST_DRIFT, _LEAST_KNOWN_SHARE = 20, 20, 0.1
_LARGEST = 1e30  # Sums of scaled values must stay within float32.


class Carried(NamedTuple):
    """A block of edges, as the node that each is at and the value that it carries."""

    nodes: Array
    values: Array


@dataclass(frozen=True, eq=False)
class EdgeSummary(Signal):
    """It is about the edges of one `relation`, or of all, that enter or leave a node, or do either.

    Without a `column` it reads the graph's cleaned edges and their weights. With one it reads the
    rows as they were listed, so that each payment counts and not only each payee.
    """

    relation: Relation | None
    ends: tuple[End, ...]
    column: str | None

    reads_edges = has_own_edges = True
    reach = 1  # A cut-out keeps the degrees of its outermost nodes, but not their single edges.

    @property
    def name(self) -> str:  # type: ignore[override]
        edges = " ".join(self.relation) if self.relation else "edges"
        return f"{self.column or self.noun} of {edges} {' and '.join(self.ends)}"

    @property
    def noun(self) -> str:
        return "weights"

    @property
    def kind(self) -> str:
        """That of the column in training."""
        return "numbers"

    @property
    def spread(self) -> float:
        return 0.3

    @property
    def relations(self) -> tuple[Relation, ...]:
        return (self.relation,) if self.relation else ()

    def signal(self, scene: Scene, along: Along) -> Array:
        result = scene.workspace.empty(scene.graph.num_nodes, self.width)
        result[:] = 0
        self.write(scene, result)
        return result

    @abstractmethod
    def write(self, scene: Scene, out: Array) -> None:
        """Fill in the rows of the nodes that have such edges."""

    def mismatch(self, sample: EdgeSample, column: EdgeColumn | None) -> str:
        """How some new values are clearly unlike those of training, or ""."""
        return ""

    def caution(self, graph: Graph) -> str:
        """What the user should know about these edges in new data, or ""."""
        column = _column(graph, self.column) if self.column else None
        sample = EdgeSample.of(graph, self.relation, column)
        what = f"the column {self.column!r}" if self.column else "the weights"
        what += f" of {written(self.relation)!r}" if self.relation else " of the edges"
        if self.column and not sample.values.size:
            return f"the model reads {what}, which is empty here"
        problem = self.mismatch(sample, column) if sample.values.size >= _FEWEST_TELLING else ""
        return problem and f"in {what}, {problem}"

    def carried(self, scene: Scene) -> Iterator[Carried]:
        """A graph that lacks the relation or the column has none of these edges."""
        graph = scene.graph
        if self.relation is None or self.relation in graph.relations:
            for end in self.ends:
                if self.column is None:
                    yield from _weights(graph, self.relation, end, scene.workspace.memory)
                elif column := _column(graph, self.column):
                    yield from _cells(graph, self.relation, end, column)


@dataclass(frozen=True, eq=False)
class EdgeCounts(EdgeSummary):
    """Whether a node has any such edge, and the logarithm of their number."""

    @property
    def noun(self) -> str:
        return "count"

    @property
    def spread(self) -> float:
        return 0.1

    @property
    def width(self) -> int:
        return 2

    def write(self, scene: Scene, out: Array) -> None:
        counts = np.zeros(len(out))
        for nodes, _ in self.carried(scene):
            np.add.at(counts, nodes, 1.0)
        out[:, 0], out[:, 1] = counts > 0, np.log1p(counts)


@dataclass(frozen=True, eq=False)
class EdgeNumbers(EdgeSummary):
    """The count, sum, mean, least and greatest of numbers, or of the ages of dates.

    Values are measured from `usual` in steps of `unit`, so that cents and millions give the same
    columns. The inverse hyperbolic sine then tames their tails, whatever their sign.
    """

    usual: float
    unit: float
    are_dates: bool = False

    @property
    def usual_weight(self) -> float | None:
        return self.usual if self.column is None else None

    @property
    def kind(self) -> str:
        return "dates" if self.are_dates else "numbers"

    def mismatch(self, sample: EdgeSample, column: EdgeColumn | None) -> str:
        """Ages grow with a graph, so they may have any size."""
        usual, unit = sample.scale()
        now, before = abs(usual) + unit, abs(self.usual) + self.unit
        if self.are_dates or max(now / before, before / now) <= _MOST_DRIFT:
            return ""
        return f"values are about {now:.2g}, and were {before:.2g} in training; check their unit"

    @property
    def width(self) -> int:
        return 5

    def write(self, scene: Scene, out: Array) -> None:
        counts, sums = np.zeros((2, len(out)))
        least, greatest = (np.full(len(out), start, np.float32) for start in (np.inf, -np.inf))
        for nodes, values in self.carried(scene):
            with np.errstate(over="ignore"):
                scaled = ((values - self.usual) / self.unit).clip(-_LARGEST, _LARGEST)
            np.add.at(counts, nodes, 1.0)
            np.add.at(sums, nodes, scaled)
            np.minimum.at(least, nodes, scaled := scaled.astype(np.float32))
            np.maximum.at(greatest, nodes, scaled)
        size = abs(self.usual) + self.unit
        for part in blocks(len(out)):
            count, total = counts[part], sums[part]
            whole = total * (self.unit / size) + count * (self.usual / size)
            figures = np.arcsinh(
                np.vstack([whole, total * inverse(count), least[part], greatest[part]])
            )
            out[part, 0], out[part, 1:] = np.log1p(count), np.where(count > 0, figures, 0).T


@dataclass(frozen=True, eq=False)
class EdgeCategories(EdgeSummary):
    """For each of `categories` and for all others together, its count of edges and its share."""

    categories: tuple[str, ...]

    @property
    def kind(self) -> str:
        return "categories"

    def mismatch(self, sample: EdgeSample, column: EdgeColumn | None) -> str:
        assert column is not None
        is_known = np.isin(column.categories, self.categories)[sample.values.astype(int)]
        # A full list of categories may have been a small part of those in training too.
        is_whole = 0 < len(self.categories) < _MOST_CATEGORIES
        if is_whole and is_known.mean() < _LEAST_KNOWN_SHARE:
            return f"hardly a cell has a category of training, such as {listed(self.categories, 3)}"
        return ""

    @property
    def width(self) -> int:
        return 2 * (len(self.categories) + 1)

    def write(self, scene: Scene, out: Array) -> None:
        column = _column(scene.graph, self.column or "")
        if column is None or not column.categories:
            return
        place = {name: number for number, name in enumerate(self.categories)}
        places = np.array([place.get(name, len(place)) for name in column.categories])
        cells = out.reshape(-1)
        for nodes, codes in self.carried(scene):
            np.add.at(
                cells, nodes * np.int64(self.width) + places[codes.astype(int)], np.float32(1)
            )
        for part in blocks(len(out)):
            counts, shares = np.split(out[part], 2, axis=1)
            shares[:] = counts * inverse(counts.sum(axis=1, keepdims=True))
            np.log1p(counts, out=counts)


def summaries(
    scene: Scene, relation: Relation | None, ways: Sequence[tuple[End, ...]]
) -> list[EdgeSummary]:
    """For each column that these edges have, a fitted source for each of the `ways`."""
    table, found = scene.graph.types.table, list[EdgeSummary]()
    for column in table.columns if table else ():
        sample, name = EdgeSample.of(scene.graph, relation, column), column.name
        if sample.values.size and column.categories:
            named = sample.common_categories(column.categories, _MOST_CATEGORIES)
            found += [EdgeCategories(relation, ends, name, named) for ends in ways]
        elif sample.values.size:
            fitted = *sample.scale(), column.kind == "dates"
            found += [EdgeNumbers(relation, ends, name, *fitted) for ends in ways]
    return found


def weight_summary(
    scene: Scene, relation: Relation | None, ways: Sequence[tuple[End, ...]]
) -> list[EdgeSummary]:
    """The weights as one more column, unless all are 1."""
    if scene.graph.weights is None:
        return []
    sample = EdgeSample.of(scene.graph, relation, None, scene.workspace.memory)
    if relation and (sample.values == 1).all():
        return []
    return [EdgeNumbers(relation, ends, None, *sample.scale()) for ends in ways]


def _column(graph: Graph, name: str) -> EdgeColumn | None:
    return graph.types.table.column(name) if graph.types.table else None


def _cells(
    graph: Graph, relation: Relation | None, end: End, column: EdgeColumn
) -> Iterator[Carried]:
    table = graph.types.table
    assert table is not None
    span = table.rows_of(graph.relations.index(relation) if relation else None)
    for part in blocks(span.stop - span.start):
        rows = slice(span.start + part.start, span.start + part.stop)
        nodes, values = (
            (table.targets if end == "in" else table.sources)[rows],
            column.measured(rows),
        )
        is_filled = ~np.isnan(values)
        yield Carried(nodes[is_filled], values[is_filled])


def _weights(
    graph: Graph, relation: Relation | None, end: End, memory: int | None
) -> Iterator[Carried]:
    members, rows = None, graph.incoming if end == "in" else graph.outgoing
    if relation:
        members = graph.nodes_of(relation[2 if end == "in" else 0])
        rows = relation_rows(graph, relation, memory)[end == "out"]
    indptr, indices, weights = rows.adjacency
    for part in blocks(indices.size):
        first, last = np.searchsorted(indptr, [part.start, part.stop - 1], "right") - 1
        counts = np.diff(indptr[first : last + 2].clip(part.start, part.stop))
        nodes = np.arange(first, last + 1).repeat(counts)
        values = np.ones(nodes.size) if weights is None else weights[part]
        yield Carried(nodes if members is None else members[nodes], values)
