"""The network in a file of any format that is no list of edges."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast.graph import Graph
from gfnn_fast.io.formats import gml, markup, matlab, matrices, networkx_text, node_link, pajek
from gfnn_fast.io.formats.contents import Network, from_records
from gfnn_fast.io.formats.records import Records
from gfnn_fast.io.formats.tables import whole_table
from gfnn_fast.io.inputs import Files, kept
from gfnn_fast.schema import Layout, Schema
from gfnn_fast.schema.tables import ARCHIVE, ARRAY, GRAPH_FILE, JSON, MATLAB

RECORDS: dict[str, Callable[[Path, Layout], Records]] = {
    "GraphML": markup.graphml,
    "GEXF": markup.gexf,
    "GML": gml.gml,
    "Pajek": pajek.pajek,
    "SIF": networkx_text.sif,
    "NetworkX edge list": networkx_text.networkx_edges,
}
_ARRAYS: dict[str, Callable[[Path], Network]] = {
    "Matrix Market": matrices.matrix_market,
    ARCHIVE: matrices.npz,
    ARRAY: matrices.npy,
}


def is_list(layout: Layout) -> bool:
    """Whether the file is read as a table with a row for each edge."""
    return layout.arrangement in ("edge-list", "edge-index", "adjacency-list")


def network(files: Files, schema: Schema) -> Network:
    edges, is_two_sided = schema.edges, bool(schema.options.bipartite)
    key = files.edges.name, "network", edges.layouts, is_two_sided, schema.options.decimal
    return kept(files.contents, key, partial(_network, files, schema, is_two_sided))


def saved_graph(contents: dict[Any, Any], path: Path) -> Graph:
    return kept(contents, (path, GRAPH_FILE), partial(Graph.open, path))


def json_document(files: Files) -> node_link.Document:
    source = files.edges.sources[0]
    return kept(files.contents, source.name, partial(node_link.read_document, source.path))


def matlab_variables(files: Files) -> dict[str, Any]:
    source = files.edges.sources[0]
    return kept(files.contents, source.name, partial(matlab.variables, source.path))


def _network(files: Files, schema: Schema, is_two_sided: bool) -> Network:
    (source,), (layout,) = files.edges.sources, schema.edges.layouts
    if layout.format == GRAPH_FILE:
        return Network(saved_graph(files.contents, source.path))
    if layout.format == ARRAY and not source.is_file:
        return Network(
            sp.coo_array(source.content, dtype=np.result_type(source.content.dtype, "d"))
        )
    if layout.format in _ARRAYS:
        return _ARRAYS[layout.format](source.path)
    if layout.format in RECORDS:
        records = RECORDS[layout.format](source.path, layout)
        return from_records(source.name, records)
    if layout.format == JSON:
        return from_records(source.name, node_link.records(json_document(files), layout))
    if layout.format == MATLAB:
        return matlab.network(source.name, matlab_variables(files), layout, is_two_sided)
    table = whole_table(files, source, layout).with_marks(schema.edges.decimal)
    return matrices.from_table(table, schema.edges.name_column, is_two_sided)
