"""What the edges at a node carry: their count, and their values' sum, mean, least and greatest.

A filter averages over the edges, and so hides all of these.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.directions import Along
from gfnn_fast.features.scaling import ColumnScaling, inverse
from gfnn_fast.features.source import Scene, Signal
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.edge_table import EdgeColumn
from gfnn_fast.graph.steps import relation_rows
from gfnn_fast.graph.types import Relation
from gfnn_fast.schema import LEAST_NODES

End: TypeAlias = Literal["in", "out"]

_SAMPLE_EDGES = 1 << 18
_MOST_CATEGORIES = 32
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


def summaries(scene: Scene, relation: Relation | None, ends: tuple[End, ...]) -> list[EdgeSummary]:
    """A fitted source for each of the edges' columns that has something to say there."""
    table, found = scene.graph.types.table, list[EdgeSummary]()
    for column in table.columns if table else ():
        nodes, values = _sample(scene, EdgeCounts(relation, ends, column.name))
        if column.categories and values.size:
            named = _common_categories(column, nodes, values.astype(int))
            found.append(EdgeCategories(relation, ends, column.name, named))
        elif values.size:
            scale = _usual_and_unit(nodes, values)
            found.append(EdgeNumbers(relation, ends, column.name, *scale, column.kind == "dates"))
    return found


def weight_summary(
    scene: Scene, relation: Relation | None, ends: tuple[End, ...]
) -> list[EdgeSummary]:
    """The weights as one more column, if there are any."""
    if scene.graph.weights is None:
        return []
    scale = _usual_and_unit(*_sample(scene, EdgeCounts(relation, ends, None)))
    return [EdgeNumbers(relation, ends, None, *scale)]


def _sample(scene: Scene, edges: EdgeSummary) -> Carried:
    table = scene.graph.types.table
    rows = table.sources.size if table and edges.column else scene.graph.indices.size
    if table and edges.relation:
        rows = int(np.diff(table.starts)[scene.graph.relations.index(edges.relation)])
    step = rows // _SAMPLE_EDGES + 1
    parts = [
        (nodes[::step].copy(), values[::step].copy()) for nodes, values in edges.carried(scene)
    ]
    return Carried(*map(np.concatenate, zip((np.empty(0, int), np.empty(0)), *parts, strict=True)))


def _usual_and_unit(nodes: Array, values: Array) -> tuple[float, float]:
    """The median, and the usual distance from it, as for a column of the nodes.

    A model stores both, so values that only one or two nodes have give neither.
    """
    if np.unique(nodes).size < LEAST_NODES:
        return 0.0, 1.0
    scaling = ColumnScaling.fit(values[:, None], np.arange(values.size))
    if scaling.width:
        return float(scaling.shift[0]), float(1 / scaling.factor[0])
    usual = float(np.median(values))
    return usual, abs(usual) or 1.0


def _common_categories(column: EdgeColumn, nodes: Array, codes: Array) -> tuple[str, ...]:
    """Those that the most nodes have. A model stores none that only one or two of them have."""
    count = len(column.categories)
    having = np.bincount(np.unique(nodes.astype(np.int64) * count + codes) % count)
    common = np.flatnonzero(having >= LEAST_NODES).tolist()
    common.sort(key=lambda code: (-having[code], column.categories[code]))
    return tuple(column.categories[code] for code in common[:_MOST_CATEGORIES])


def _column(graph: Graph, name: str) -> EdgeColumn | None:
    return graph.types.table.column(name) if graph.types.table else None


def _cells(
    graph: Graph, relation: Relation | None, end: End, column: EdgeColumn
) -> Iterator[Carried]:
    """A date becomes its age, so that a later graph looks like that of training."""
    table = graph.types.table
    assert table is not None
    rows = table.rows_of(graph.relations.index(relation)) if relation else slice(None)
    nodes, cells = (table.targets if end == "in" else table.sources)[rows], column.values[rows]
    for part in blocks(cells.size):
        values = cells[part] if column.latest is None else column.latest - cells[part]
        is_filled = ~np.isnan(values)
        yield Carried(nodes[part][is_filled], values[is_filled])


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
