"""One act of reading: the options that it follows, and the record that it keeps."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.resources import (
    ALWAYS_FREE,
    available_memory,
    over_bound,
    parse_size,
    require_memory,
)
from gfnn_fast._support.scratch import is_mapped
from gfnn_fast.data import Dataset
from gfnn_fast.datasets.files import DataError, blaming
from gfnn_fast.graph import Graph
from gfnn_fast.graph.building import AsymmetryError, Builder
from gfnn_fast.graph.file import Contents
from gfnn_fast.graph.graph import from_contents, unless_positions, with_reading, without_weights
from gfnn_fast.graph.ids import checked_ids
from gfnn_fast.graph.on_disk import Room, build_on_disk
from gfnn_fast.graph.weights import first_bad_weight
from gfnn_fast.reading import Encoding, Options, Reading, flag


class Reader:
    """Every step of reading takes this object, and tells it what it chose and what it skipped.

    `like` is an earlier record, whose choices hold unless an option says otherwise, or a model's
    encoding. `given` holds only the options that the user passed this time. `memory` is the
    user's bound. `room` is set once the edges are to be sorted through the disk.
    """

    def __init__(
        self,
        like: Reading | Encoding | None = None,
        memory: str | int | None = None,
        **options: Any,
    ) -> None:
        self.memory = None if memory is None else parse_size(memory)
        self.room: Room | None = None
        self.edges_file: Path | None = None  # A graph file that stands in for a layout's own edges.
        if not isinstance(like, Reading | Encoding | None):
            raise TypeError(f"like must be a Reading, such as data.reading, not {type(like)}")
        if isinstance(like, Encoding) and like.reading:
            like = replace(like.reading, encoding=like)
        options = {name: value for name, value in options.items() if value is not None}
        self.given = Options(**options).given()
        self.earlier = like if isinstance(like, Reading) else None
        self.encoding = like.encoding if isinstance(like, Reading) else like
        if "weight_column" in options:
            options.setdefault("unweighted", False)
        elif options.get("unweighted"):
            options["weight_column"] = None
        self.options = replace(self.earlier.options if self.earlier else Options(), **options)
        chosen = "weight_column" in self.given or "unweighted" in self.given
        self.record = Reading("edge list", weights_were_chosen=chosen)
        self.is_two_way = False  # Whether the file declares that none of its edges has a direction.
        self.files: list[str] = []
        self.notes: list[str] = []

    def choose(self, **options: Any) -> None:
        """Record what the evidence showed, as the options that would have said so."""
        self.options = replace(self.options, **options)

    def found(self, **facts: Any) -> None:
        """Set fields of the record."""
        self.record = replace(self.record, **facts)

    def is_inherited(self, option: str) -> bool:
        """Whether an option's value comes from the earlier reading."""
        earlier = self.earlier and getattr(self.earlier.options, option)
        return bool(earlier) and option not in self.given

    @property
    def draws_split(self) -> bool:
        """Files that are read like others are for prediction, which can use all of their labels."""
        return self.earlier is None

    @property
    def earlier_classes(self) -> tuple[str, ...]:
        is_same_label = self.earlier and self.earlier.options.label in (None, self.options.label)
        return self.earlier.class_names if self.earlier and is_same_label else ()

    def named_columns(self, of_edges: bool) -> list[str]:
        """Every column of the edge list, or of the other tables, that is known by name."""
        options = self.options
        named = [options.source_column, options.target_column, options.weight_column]
        if not of_edges:
            lists = options.label, options.id_column, options.columns, options.ignore
            named = [options.split_column, *(name for each in lists for name in each or ())]
            named += [column.name for column in self.encoding.columns] if self.encoding else []
        return [name for name in named if name]

    def refuse_unused(self, source: object, reason: str, *names: str) -> None:
        """Refuse those of these options that the user passed, rather than ignore them."""
        if unused := [flag(name) for name in names if name in self.given]:
            raise DataError(f"{source} {reason}, so {', '.join(unused)} does not apply")

    def graph(
        self,
        source: object,
        sources: NDArray[Any],
        targets: NDArray[Any],
        num_nodes: int,
        weights: NDArray[Any] | None = None,
        node_ids: NDArray[Any] | None = None,
        is_two_way: NDArray[np.bool_] | bool = False,
    ) -> Graph:
        """The graph of these pairs, under the options for direction, loops, repeats and weights.

        `is_two_way` marks the pairs that the file declares to have no direction. In a directed
        graph, each of them is an edge both ways.
        """
        weights = None if self.options.unweighted else weights
        if self.room and is_mapped(sources):
            with blaming(source):
                return self._graph_on_disk(
                    self.room, sources, targets, num_nodes, weights, node_ids
                )
        is_two_way = is_two_way | self.is_two_way
        if self.options.directed and np.any(is_two_way):
            back = is_two_way & (sources != targets)
            self.notes.append(f"{source}: {back.sum():,} undirected edges run both ways")
            sources, targets = np.append(sources, targets[back]), np.append(targets, sources[back])
            weights = None if weights is None else np.append(weights, weights[back])
        with blaming(source):
            return Graph.from_edges(sources, targets, weights, num_nodes, **self._rules(node_ids))

    def _graph_on_disk(
        self,
        room: Room,
        sources: NDArray[Any],
        targets: NDArray[Any],
        num_nodes: int,
        weights: NDArray[Any] | None,
        node_ids: NDArray[Any] | None,
    ) -> Graph:
        options, ids = self.options, unless_positions(checked_ids(node_ids, num_nodes))
        directed = bool(options.directed)
        builder = Builder(
            options.self_loops, options.merge, node_ids, directed and not self.is_two_way
        )
        incoming, outgoing, cleaning = build_on_disk(
            builder, num_nodes, sources, targets, weights, room
        )
        return from_contents(Contents(incoming, outgoing, directed, cleaning, ids))

    def fits(self, size: int) -> bool:
        """Whether reading may take this many bytes of memory."""
        bound = size if self.memory is None else self.memory
        return size <= ALWAYS_FREE or size <= min(bound, available_memory())

    def require_fit(self, source: object, size: int, advice: str) -> None:
        if self.memory is not None and size > max(self.memory, ALWAYS_FREE):
            raise over_bound(size, self.memory, f"reading {source}", advice)
        require_memory(size, f"reading {source}", advice)

    def matrix_graph(self, source: object, matrix: Any, node_ids: Any = None) -> Graph:
        """The graph of a sparse adjacency matrix. The entry (i, j) is an edge from i to j."""
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise DataError(
                f"{source}: an adjacency matrix must be square, not {matrix.shape}; "
                "pass --bipartite if its rows and its columns are two kinds of node"
            )
        self.check_values(source, matrix)
        with blaming(source):
            # The mirror image in a symmetric matrix is no repeat, to be counted or summed.
            with suppress(AsymmetryError):
                return Graph.from_scipy(matrix, **self._rules(node_ids))
            return Graph.from_scipy(matrix, symmetrize=True, **self._rules(node_ids))

    def ready_made(self, source: object, graph: Graph) -> Graph:
        """A graph that is clean already. It keeps its direction unless an option says otherwise."""
        options = self.options
        with blaming(source):
            if graph.weights is not None and options.unweighted:
                graph = without_weights(graph)
            if options.directed is False:
                return graph.undirected(options.merge, memory=self.memory)
        if options.directed and not graph.is_directed:
            self.notes.append(f"{source} is undirected, so every edge runs both ways")
            return from_contents(graph.contents._replace(is_directed=True))
        if graph.is_directed:
            self.choose(directed=True)
        return graph

    def check_values(self, source: object, matrix: Any) -> None:
        """Make a sparse matrix's values fit to be weights or refuse them, and record if any is."""
        if self.options.unweighted:
            matrix.data = matrix.data != 0
        if matrix.dtype.kind == "c" or first_bad_weight(matrix.data) is not None:
            raise DataError(
                f"{source}: its values would be weights, which must be real, finite and not "
                "negative; pass --unweighted to take each entry as an edge"
            )
        self.found(had_weights=bool(((matrix.data != 0) & (matrix.data != 1)).any()))

    def _rules(self, node_ids: Any) -> dict[str, Any]:
        options = self.options
        rules = {"self_loops": options.self_loops, "merge": options.merge, "node_ids": node_ids}
        return rules | {"directed": bool(options.directed)}

    def finish_graph(self, graph: Graph) -> Graph:
        """The graph, carrying the record."""
        self.found(options=self.options, one_way_edges=graph.one_way_edges)
        self.found(direction="directed" if graph.is_directed else "undirected")
        self.found(files=tuple(self.files), notes=tuple(self.notes))
        graph = with_reading(graph, self.record)
        return graph.reverse() if self.earlier and self.earlier.direction == "reversed" else graph

    def finish(self, data: Dataset, name: str) -> Dataset:
        """The data set, with the record on its graph."""
        self.notes += data.notes
        self.found(class_names=tuple(data.class_names))
        inductive = data.inductive if self.options.inductive is None else self.options.inductive
        graph = self.finish_graph(data.graph)
        return replace(data, graph=graph, inductive=inductive, name=name, notes=self.notes)
