"""The few things that a graph format leaves open, since it declares the rest itself."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from gfnn_fast._support.text import listed
from gfnn_fast.graph import Graph
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.formats import networks
from gfnn_fast.io.formats.contents import Listed
from gfnn_fast.io.formats.node_link import Document
from gfnn_fast.io.infer import edge_columns, edge_values
from gfnn_fast.io.infer.request import Request, for_saved
from gfnn_fast.io.inputs import Files, Source
from gfnn_fast.schema import Layout, Options, Schema
from gfnn_fast.schema.tables import JSON, MATLAB

# The usual names of the matrix, of the features and of the labels.
_MATLAB_NAMES = (
    ("a", "adj", "adjacency", "network", "w"),
    ("features", "feature", "attributes", "attrb", "feat", "fea", "x"),
    ("labels", "label", "group", "gnd", "class", "y"),
)


def contents(schema: Schema, files: Files, request: Request) -> Schema:
    """The weights, the values and the relations of a file that is no list of edges."""
    if networks.is_list(schema.edges.layouts[0]):
        return schema
    source, (edges, *_) = files.edges.name, networks.network(files, schema)
    unused = ["source_column", "target_column", "header"]
    unused += [] if isinstance(edges, Listed) else ["weight_column", "relation_column"]
    unused += [] if isinstance(edges, Listed | Graph) else ["edge_columns"]
    request.refuse_unused(source, "is no edge list", *unused)
    if request.relation and isinstance(edges, Graph | Listed):
        _require_one_relation(source, edges, request)
    if isinstance(edges, Graph):
        schema = edge_values.of_saved(edges, source, schema, request)
        return for_saved(edges, source, schema, request)
    if not isinstance(edges, Listed):
        if wanted := request.options.edge_columns:
            raise DataError(f"{source} is a matrix, which lacks the edge columns {listed(wanted)}")
        is_weighted = bool(((edges.data != 0) & (edges.data != 1)).any())
        return replace(schema, had_weights=is_weighted and not schema.options.unweighted)
    if request.given.get("bipartite"):
        request.refuse_unused(source, "has an id of its own for each node", "bipartite")
    relation = schema.options.relation_column
    if edges.relations is not None:
        request.refuse_unused(source, "names its own relations", "relation_column")
        relation = None
    schema = schema.choosing(
        bipartite=None, relation_column=relation and edges.attributes.column(relation)
    )
    schema = edge_columns.with_values(schema, edges.attributes, request)
    others = [n for n in edges.attributes.names if n not in (*edge_columns.used(schema), "id")]
    return edge_columns.noting_unused(schema, "the edges' attributes", others)


def of_json(document: Document, options: Options, is_networkx_1: bool = False) -> Layout:
    """NetworkX 1 and D3 give a link's ends as places in the list of nodes, and others as ids."""
    ends, attribute = document.ends, _id_attribute(document)
    place = {node: number for number, node in enumerate(document.ids(attribute))}
    are_places = all(type(end) is int and 0 <= end < len(document.nodes) for end in ends)
    if not (are_places and {*ends} <= place.keys()):
        return Layout(JSON, "places" if are_places else "ids", (attribute,))
    by_id = [place[end] for end in ends]
    if options.link_ends or not document.has_links or by_id == ends:
        return Layout(JSON, options.link_ends or "ids", (attribute,))
    # NetworkX writes the links node by node, so that the right reading has rising sources. Links
    # that rise as they stand may also be ids that somebody has sorted.
    as_places, as_ids = ((np.diff(each[::2]) >= 0).all() for each in (ends, by_id))
    if as_places == as_ids or (as_places and not is_networkx_1):
        problem = f"the ends of its links, such as {ends[:2]}, may be ids or places in the list"
        raise Doubt(f"{document.path}: {problem}", either("link_ends", "ids", "places"))
    return Layout(JSON, "places" if as_places else "ids", (attribute,))


def of_matlab(source: Source, arrays: dict[str, Any], request: Request) -> Layout:
    """The matrix is the one that is named, or the only one with a usual name or a fitting shape."""
    grids = [name for name, array in arrays.items() if min(array.shape) > 1]
    fitting = [n for n in grids if len({*arrays[n].shape}) == 1 or request.options.bipartite]
    chosen = [name for name in request.options.sheet or () if name in arrays][:1]
    if not chosen and "sheet" not in request.given:
        chosen = _with_usual_name(fitting, 0) or fitting
    if len(chosen) != 1:
        held = ", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "no matrix"
        problem = f"{source.name} holds {held}, and one must be the adjacency matrix"
        raise Doubt(problem, either("sheet", *(fitting or grids)), "save it as a square matrix")
    roles = ([*_with_usual_name({*arrays} - {*chosen}, role), ""][0] for role in (1, 2))
    return Layout(MATLAB, "", tuple(roles), sheet=chosen[0])


def _with_usual_name(variables: Iterable[str], role: int) -> list[str]:
    return sorted(name for name in variables if name.lower() in _MATLAB_NAMES[role])


def _id_attribute(document: Document) -> str:
    """Nodes without an "id" may have another attribute whose texts the links name."""
    wanted = {end for end in document.ends if isinstance(end, str)}
    others = [] if not wanted or "id" in next(iter(document.nodes), {"id"}) else document.nodes[0]
    return next((name for name in others if wanted <= {*map(str, document.ids(name))}), "id")


def _require_one_relation(source: str, edges: Graph | Listed, request: Request) -> None:
    """A file that lists its own nodes can only be a relation among nodes of one type."""
    if isinstance(edges, Graph) or request.options.bipartite:
        raise DataError(f"{source} holds a whole graph; give an edge list or a matrix instead")
