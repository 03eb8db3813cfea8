"""The second step: from files and their schema to a graph or a data set. Nothing here guesses.

1. `edges` streams an edge list, with `numbering` for its ids, or takes a format's own network.
   `values` reads what else the rows hold, and `relations` joins the tables of several relations.
2. `parts` opens the tables and arrays about the nodes, and `join` matches their rows with nodes.
3. `assembly` builds the graph, with the table of edges that `grouping` makes.
4. `labels`, `splits` and `encoder` turn the columns into a data set.

Where the rows hold something that the schema does not provide for, a `Doubt` is raised.
"""

from dataclasses import replace
from pathlib import Path

from gfnn_fast.data import Dataset
from gfnn_fast.data.labels import labelled
from gfnn_fast.graph import Graph
from gfnn_fast.io.errors import blaming
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.assembly import graph_of_links, with_schema
from gfnn_fast.io.read.columns import columns_of
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.encoder import Encoder
from gfnn_fast.io.read.join import nodes_of
from gfnn_fast.io.read.labels import read_labels
from gfnn_fast.io.read.parts import parts_of
from gfnn_fast.io.read.splits import read_splits
from gfnn_fast.schema import Schema


def read_graph(files: Files, schema: Schema) -> Graph:
    return with_schema(*_graph(files, schema), files.budget.memory)


def read_dataset(files: Files, schema: Schema) -> Dataset:
    columns, encoding = columns_of(files, schema), schema.encoding
    assert encoding is not None
    labels = read_labels(columns, schema)
    splits, notes = read_splits(columns, labels, schema)
    if schema.labels and (unlabelled := int((~labelled(labels)).sum())):
        notes.append(f"{unlabelled:,} nodes are unlabelled")
    encoder = Encoder(columns.table, columns.array, schema, files.budget.memory)
    features = encoder.encoded(encoding, notes, is_own=schema.has_own_encoding)
    graph, schema = _graph(files, schema)
    named = files.about_nodes[0] if files.about_nodes else files.edges
    with blaming((files.about_nodes or [files.edges])[-1].name):
        data = Dataset(
            graph,
            features,
            labels,
            splits,
            schema.class_names if schema.labels else (),
            encoding=encoding if encoding.columns else None,
            name=Path((named if named.role == "nodes" else files.edges).name).name,
            table=encoder if columns.table.columns else None,
            task=schema.options.task if schema.labels else None,
            draws_split=schema.draws_split,
        )
    return with_record(data, schema.noting(*columns.notes, *notes), files.budget.memory)


def with_record(data: Dataset, schema: Schema, memory: int | None) -> Dataset:
    """The data set, with the schema on its graph."""
    schema = replace(schema.noting(*data.notes), class_names=tuple(data.class_names))
    inductive = data.inductive if schema.options.inductive is None else schema.options.inductive
    graph = with_schema(data.graph, schema, memory)
    return replace(data, graph=graph, inductive=inductive, notes=schema.notes)


def _graph(files: Files, schema: Schema) -> tuple[Graph, Schema]:
    links = links_of(files, schema)
    nodes = nodes_of(links, parts_of(files, schema), schema)
    graph, dropped = graph_of_links(links, nodes, schema, files.budget.memory)
    schema = schema.noting(*links.notes, *nodes.notes)
    if dropped:
        schema = schema.noting(f"dropped {dropped:,} edges to unknown nodes")
    return graph, schema
