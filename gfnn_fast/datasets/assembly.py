"""Making the graph that a reader's options ask for: from pairs, a matrix, or a finished graph."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.scratch import is_mapped
from gfnn_fast.datasets.files import DataError, blaming
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.graph import Graph
from gfnn_fast.graph.building import AsymmetryError, Builder
from gfnn_fast.graph.file import Contents
from gfnn_fast.graph.graph import from_contents, without_weights
from gfnn_fast.graph.ids import checked_ids, unless_positions
from gfnn_fast.graph.on_disk import Room, build_on_disk
from gfnn_fast.graph.weights import first_bad_weight


def graph_of_pairs(
    reader: Reader,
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
    weights = None if reader.options.unweighted else weights
    if reader.room and is_mapped(sources):
        with blaming(source):
            return _graph_on_disk(
                reader, reader.room, sources, targets, num_nodes, weights, node_ids
            )
    is_two_way = is_two_way | reader.is_two_way
    if reader.options.directed and np.any(is_two_way):
        back = is_two_way & (sources != targets)
        reader.notes.append(f"{source}: {back.sum():,} undirected edges run both ways")
        sources, targets = np.append(sources, targets[back]), np.append(targets, sources[back])
        weights = None if weights is None else np.append(weights, weights[back])
    with blaming(source):
        return Graph.from_edges(sources, targets, weights, num_nodes, **_rules(reader, node_ids))


def _graph_on_disk(
    reader: Reader,
    room: Room,
    sources: NDArray[Any],
    targets: NDArray[Any],
    num_nodes: int,
    weights: NDArray[Any] | None,
    node_ids: NDArray[Any] | None,
) -> Graph:
    options, ids = reader.options, unless_positions(checked_ids(node_ids, num_nodes))
    directed = bool(options.directed)
    builder = Builder(
        options.self_loops, options.merge, node_ids, directed and not reader.is_two_way
    )
    incoming, outgoing, cleaning = build_on_disk(
        builder, num_nodes, sources, targets, weights, room
    )
    return from_contents(Contents(incoming, outgoing, directed, cleaning, ids))


def graph_of_matrix(reader: Reader, source: object, matrix: Any, node_ids: Any = None) -> Graph:
    """The graph of a sparse adjacency matrix. The entry (i, j) is an edge from i to j."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise DataError(
            f"{source}: an adjacency matrix must be square, not {matrix.shape}; "
            "pass --bipartite if its rows and its columns are two kinds of node"
        )
    check_values(reader, source, matrix)
    with blaming(source):
        # The mirror image in a symmetric matrix is no repeat, to be counted or summed.
        with suppress(AsymmetryError):
            return Graph.from_scipy(matrix, **_rules(reader, node_ids))
        return Graph.from_scipy(matrix, symmetrize=True, **_rules(reader, node_ids))


def ready_made(reader: Reader, source: object, graph: Graph) -> Graph:
    """A graph that is clean already. It keeps its direction unless an option says otherwise."""
    options = reader.options
    with blaming(source):
        if graph.weights is not None and options.unweighted:
            graph = without_weights(graph)
        if options.directed is False:
            return graph.undirected(options.merge, memory=reader.memory)
    if reader.given.get("directed") and not graph.is_directed:
        reader.notes.append(f"{source} is undirected, so every edge runs both ways")
        return from_contents(graph.contents._replace(is_directed=True))
    reader.choose(directed=graph.is_directed or None)
    return graph


def graph_of_file(reader: Reader, path: Path) -> Graph:
    """The graph in a graph file, which cannot give back directions that building it dropped."""
    graph = Graph.open(path)
    if reader.given.get("directed") and not graph.is_directed and graph.one_way_edges:
        raise DataError(
            f"{path} has lost the directions of {graph.one_way_edges:,} edges; "
            "build it again with --directed, or leave out --directed here"
        )
    return ready_made(reader, path, graph)


def check_values(reader: Reader, source: object, matrix: Any) -> None:
    """Make a sparse matrix's values fit to be weights or refuse them, and record if any is."""
    if reader.options.unweighted:
        matrix.data = matrix.data != 0
    if matrix.dtype.kind == "c" or first_bad_weight(matrix.data) is not None:
        raise DataError(
            f"{source}: its values would be weights, which must be real, finite and not "
            "negative; pass --unweighted to take each entry as an edge"
        )
    reader.found(had_weights=bool(((matrix.data != 0) & (matrix.data != 1)).any()))


def _rules(reader: Reader, node_ids: Any) -> dict[str, Any]:
    options = reader.options
    rules = {"self_loops": options.self_loops, "merge": options.merge, "node_ids": node_ids}
    return rules | {"directed": bool(options.directed)}
