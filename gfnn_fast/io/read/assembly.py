"""Making the graph that the options ask for: from pairs, a matrix, or a finished graph."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.graph import Graph
from gfnn_fast.graph.building import AsymmetryError, Builder, ConflictError
from gfnn_fast.graph.file import Contents
from gfnn_fast.graph.graph import assemble, from_contents, with_reading, without_weights
from gfnn_fast.graph.ids import PackedText, split_side_ids, unless_positions
from gfnn_fast.graph.on_disk import BYTES_PER_NODE, LEAST_BYTES, Room, build_on_disk
from gfnn_fast.graph.typed import from_table
from gfnn_fast.graph.types import TO, Relation, Types, written
from gfnn_fast.io.cells.column import Array
from gfnn_fast.io.errors import DataError, Doubt, blaming, either
from gfnn_fast.io.read.grouping import grouped, relations_in
from gfnn_fast.io.read.join import Nodes
from gfnn_fast.io.read.links import Links, Pairs, renumbered
from gfnn_fast.schema import Options, Schema


def graph_of_links(
    links: Links, nodes: Nodes, schema: Schema, memory: int | None
) -> tuple[Graph, int]:
    """The graph, and the number of edges that were dropped since an end is no node."""
    source, edges, options = links.source, links.edges, schema.options
    if isinstance(edges, Graph):
        return ready_made(options, source, _as_chosen(edges, source, schema, memory), memory), 0
    if not isinstance(edges, Pairs | dict):
        return graph_of_matrix(options, source, edges, np.array(nodes.ids)), 0
    places = dict(zip(links.types, nodes.places, strict=True))
    lists = {
        relation: renumbered(one.edges, places[relation[0]], places[relation[2]])
        for relation, one in links.tables.items()
    }
    counts = dict(zip(links.types, nodes.counts, strict=True))
    types = Types.in_turn(counts, _chosen(source, relations_in(lists), options))
    # Ids such as "paper:7" are Arrow's until the graph takes their bytes, which spares much memory.
    ids = nodes.ids if schema.sides else np.array(nodes.ids)
    room = _beside_typed_ids(links.room, len(ids)) if links.room and schema.sides else links.room
    contents = _of_lists(options, source, lists, types, ids, room)
    with blaming(source):
        graph = from_contents(contents._replace(ids=_packed(ids)) if schema.sides else contents)
    rows = sum(one.edges.sources.size for one in links.tables.values())
    return graph, rows - sum(pairs.sources.size for pairs in lists.values())


def _beside_typed_ids(room: Room, nodes: int) -> Room:
    """A node of a typed graph takes twice the memory, as it also has its id as text."""
    pa.default_memory_pool().release_unused()
    room.require_memory(LEAST_BYTES + 2 * BYTES_PER_NODE * nodes, f"a graph of {nodes:,} nodes")
    return room._replace(memory=room.memory - BYTES_PER_NODE * nodes)


def _of_lists(
    options: Options,
    source: object,
    lists: dict[Relation, Pairs],
    types: Types,
    ids: Any,
    room: Room | None,
) -> Contents:
    """One relation that has no name and no values needs no table, as the adjacency says it all."""
    (relation, first), *others = lists.items()
    is_bare = not (others or first.relations or first.columns) and relation[1] == TO
    is_mixed = options.directed and np.any(first.is_two_way) and not np.all(first.is_two_way)
    if is_bare and not (is_mixed and room):  # A build adds reverses to a table, a block at a time.
        graph = graph_of_pairs(options, source, first, len(ids), ids, room)
        return graph.contents._replace(types=types)
    group = partial(grouped, lists, list(types.relations), options.merge, room)
    has_two_way = any(np.any(pairs.is_two_way) for pairs in lists.values())
    # Without directions a reverse would count as a repeat, so only the table gets those rows.
    once = group(both_ways=False) if has_two_way and not options.directed else None
    tabled, directed = types._replace(table=group(both_ways=has_two_way)), bool(options.directed)
    with _building(source, options):
        contents = from_table(tabled, len(ids), ids, options.self_loops, directed, room, once)
    return contents._replace(types=types) if is_bare else contents


def _packed(ids: Array) -> PackedText:
    _, starts, letters = ids.buffers()
    places = np.frombuffer(starts, np.int32)[ids.offset :][: len(ids) + 1].astype(np.int64)
    return PackedText(places - places[0], np.frombuffer(letters, np.uint8)[places[0] : places[-1]])


def _chosen(source: object, relations: Sequence[Relation], options: Options) -> list[Relation]:
    """The relations that the user has named, or else all."""
    names = {one: {one[1], written(one)} for one in relations}
    wanted = options.relation or ()
    if unknown := [name for name in wanted if not any(name in one for one in names.values())]:
        known = listed(list(dict.fromkeys(one[1] for one in relations)), 12)
        raise DataError(f"{source} has no relation {listed(unknown)}, but {known}")
    return [one for one in relations if not wanted or names[one] & {*wanted}]


def _as_chosen(graph: Graph, source: object, schema: Schema, memory: int | None) -> Graph:
    """A saved graph with the schema's types, relations and edge columns."""
    types, table = graph.types, graph.types.table
    if schema.sides and not graph.sides:  # A file of release 0.2.0 has its sides only in its ids.
        codes = (split_side_ids(graph.node_ids)[0] == schema.sides[1]).astype(np.int32)
        types = Types(schema.sides, codes, ((schema.sides[0], TO, schema.sides[1]),))
    if table and len(table.columns) > len(schema.edge_columns):
        table = table._replace(columns=tuple(filter(None, map(table.column, schema.edge_columns))))
        types = types._replace(table=table)
    relations = _chosen(source, types.relations, schema.options)
    if table is None or len(relations) == len(types.relations):
        changed = graph.contents._replace(types=types, origin=None)
        return graph if types is graph.types else from_contents(changed)
    room = Room.if_needed(table.sources.size, memory)
    every = Pairs(table.sources, table.targets, table.weights, columns=table.columns)
    lists = {one: every.rows(table.rows_of(types.relations.index(one))) for one in relations}
    types = types._replace(relations=tuple(relations), table=None)
    options = replace(
        schema.options, merge=table.merge, directed=graph.is_directed, self_loops="keep"
    )
    return from_contents(_of_lists(options, source, lists, types, graph.node_ids, room))


def graph_of_pairs(
    options: Options,
    source: object,
    pairs: Pairs,
    nodes: int,
    ids: NDArray[Any] | None = None,
    room: Room | None = None,
) -> Graph:
    """`ids` are distinct. With a `room`, the pairs are sorted through the disk."""
    sources, targets, weights, is_two_way, *_ = pairs
    # A graph in which every edge runs both ways is built as an undirected one.
    is_one_way = bool(options.directed) and not (sources.size and np.all(is_two_way))
    if is_one_way and np.any(is_two_way):
        back = is_two_way & (sources != targets)
        sources, targets = np.append(sources, targets[back]), np.append(targets, sources[back])
        weights = None if weights is None else np.append(weights, weights[back])
    builder = Builder(options.self_loops, options.merge, ids, is_one_way)
    with _building(source, options):
        if room is None:
            built = builder.from_edges(sources, targets, weights, nodes)
            return assemble(*built, ids, None, bool(options.directed))
        incoming, outgoing, cleaning = build_on_disk(
            builder, nodes, sources, targets, weights, room
        )
        own_ids = unless_positions(ids)
        return from_contents(
            Contents(incoming, outgoing, bool(options.directed), cleaning, own_ids)
        )


def graph_of_matrix(options: Options, source: object, matrix: Any, ids: Any = None) -> Graph:
    """From a sparse matrix of weights, whose entry (i, j) is an edge from i to j."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        problem = f"an adjacency matrix must be square, not {matrix.shape}"
        raise Doubt(f"{source}: {problem}", either("bipartite", True))
    builder = Builder(options.self_loops, options.merge, ids, bool(options.directed))
    with _building(source, options):
        # The mirror image in a symmetric matrix is no repeat, to be counted or summed.
        with suppress(AsymmetryError):
            return assemble(*builder.from_matrix(matrix, False), ids, None, builder.directed)
        return assemble(*builder.from_matrix(matrix, symmetrize=True), ids)


def ready_made(options: Options, source: object, graph: Graph, memory: int | None) -> Graph:
    """A graph that is clean already, and keeps whatever loops it has."""
    with _building(source, options):
        if graph.weights is not None and options.unweighted:
            graph = without_weights(graph)
        if not options.directed:
            return graph.undirected(options.merge, memory=memory)
    return graph if graph.is_directed else from_contents(graph.contents._replace(is_directed=True))


def with_schema(graph: Graph, schema: Schema, memory: int | None) -> Graph:
    """The graph with its record, after any `reverse` or `undirected` that the schema repeats."""
    as_read = "directed" if graph.is_directed else "undirected"
    record = replace(schema, direction=as_read, opposites=None, one_way_edges=graph.one_way_edges)
    graph = with_reading(graph, record)
    if schema.direction == "undirected":
        return graph.undirected(schema.opposites, memory=memory)
    return graph.reverse() if schema.direction == "reversed" else graph


@contextmanager
def _building(source: object, options: Options) -> Iterator[None]:
    with blaming(source):
        try:
            yield
        except ConflictError as error:
            problem = str(error).rpartition("; ")[0]
            choices = either("merge", "sum", "max", "mean")
            if options.directed is None:  # The two weights may be those of the two directions.
                choices.append({"directed": True})
            raise Doubt(f"{source}: {problem}", choices) from None
