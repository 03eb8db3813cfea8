"""The edges of any input, and the nodes that they name, before any table is joined to them."""

from typing import Any

import numpy as np
import pyarrow as pa

from gfnn_fast.graph import Graph
from gfnn_fast.graph.edge_table import EdgeColumn
from gfnn_fast.graph.types import TO
from gfnn_fast.graph.weights import first_bad_weight
from gfnn_fast.io.cells.ids import own_ids
from gfnn_fast.io.errors import Doubt, either
from gfnn_fast.io.formats.contents import Listed, Network
from gfnn_fast.io.formats.networks import is_list, network
from gfnn_fast.io.inputs import Files, kept
from gfnn_fast.io.read.links import Links, Pairs, Side, entries_of
from gfnn_fast.io.read.relations import joined
from gfnn_fast.io.read.streaming import Watch, stream
from gfnn_fast.io.read.values import Values, read_weights
from gfnn_fast.schema import Options, Schema


def links_of(files: Files, schema: Schema, watch: Watch | None = None) -> Links:
    def read() -> Links:
        source = files.edges.name
        if files.relations:
            each = map(links_of, files.relations.values(), schema.of_relations)
            return joined(files, dict(zip(files.relations, each, strict=True)), schema)
        if not is_list(schema.edges.layouts[0]):
            return _of_network(files, network(files, schema), schema)
        pairs, id_sets, notes, room, first_rows = stream(files, schema, watch)
        ends = zip(schema.sides or [""], id_sets, schema.edges.ends, strict=False)
        sides = [Side(name, ids, source, column) for name, ids, column in ends]
        return Links(source, pairs, sides, notes=(*notes,), room=room, first_rows=first_rows)

    return kept(files.steps, "links", read)


def as_weights(source: object, matrix: Any, options: Options) -> Any:
    """A sparse matrix whose values are fit to be weights."""
    if options.unweighted:
        matrix = matrix.copy()
        matrix.data = matrix.data != 0
    if matrix.dtype.kind == "c" or first_bad_weight(matrix.data) is not None:
        problem = "its values would be weights, which must be real, finite and not negative"
        raise Doubt(f"{source}: {problem}", either("unweighted", True))
    return matrix


def _of_network(files: Files, found: Network, schema: Schema) -> Links:
    source, edges, options = files.edges.name, found.edges, schema.options
    if isinstance(edges, Graph):
        # A large graph's ids are decoded only if something is to be joined to them.
        ids = pa.array(edges.node_ids if files.about_nodes else [])
        sides = [Side(name, own_ids(name, ids), source) for name in schema.sides or [""]]
        return Links(source, edges, sides, ids)
    if isinstance(edges, Listed):
        size, edges = edges.nodes, _pairs(edges, schema)
    else:
        size, edges = edges.shape[0], as_weights(source, edges, options)
    ids = pa.array(np.arange(size)) if found.ids is None else found.ids
    side = Side("", ids, source, is_numbered=found.ids is None and not isinstance(edges, Pairs))
    if not schema.sides:
        return Links(source, edges, [side], ids, found.parts, found.notes)
    others = pa.array(np.arange(edges.shape[1])) if found.column_ids is None else found.column_ids
    sides = [
        side._replace(name=n, ids=own) for n, own in zip(schema.sides, (ids, others), strict=True)
    ]
    return Links(source, entries_of(edges), sides, notes=found.notes)


def _pairs(edges: Listed, schema: Schema) -> Pairs:
    """These formats leave out the attribute `weight` where it is 1."""
    table, weights = edges.attributes.with_marks(schema.edges.decimal), None
    if name := schema.options.weight_column:
        is_given = np.asarray(table.columns[name].plain.is_valid())
        is_given = is_given | ("weight" not in name.lower())
        weights = np.where(is_given, read_weights(table, name, schema, is_given), 1)
    # These are copies, since renumbering writes over them and the next trial reads the file's own.
    sources, targets = np.array(edges.ends.T, order="C")
    pairs = Pairs(sources, targets, weights, np.full(len(sources), edges.is_two_way))
    if edges.relations is not None:
        names, codes = np.unique(
            np.where(edges.relations == "", TO, edges.relations), return_inverse=True
        )
        pairs = pairs._replace(relations=EdgeColumn("", codes.astype(float), tuple(names.tolist())))
    values = Values(schema)
    return values.attached(pairs, [np.array(one, np.float64) for one in values.of_block(table)])
