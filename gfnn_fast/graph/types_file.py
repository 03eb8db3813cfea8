"""The part of a graph file that holds the node types, the relations and the table of edges."""

from typing import Any

import numpy as np

from gfnn_fast._support.arguments import one_of
from gfnn_fast._support.scratch import blocks
from gfnn_fast.graph.container import POSITIVE, Container, ContainerWriter
from gfnn_fast.graph.edge_table import EdgeColumn, EdgeTable
from gfnn_fast.graph.types import Types, checked_relation, types_in, written


def write_types(writer: ContainerWriter, types: Types) -> dict[str, Any]:
    """Write the arrays, and return the facts that go with them."""
    facts: dict[str, Any] = {"types": types.names, "relations": types.relations}
    if types.codes is not None:
        writer.add("types", np.int32, [types.codes])
    if (table := types.table) is None:
        return facts
    writer.add("edge starts", np.int64, [table.starts])
    writer.add("edge sources", np.int32, [table.sources])
    writer.add("edge targets", np.int32, [table.targets])
    if table.weights is not None:
        writer.add("edge weights", np.float64, [table.weights])
    for number, column in enumerate(table.columns):
        writer.add(f"edge column {number}", np.float64, [column.values])
    columns = [
        {"name": one.name, "categories": one.categories, "latest": one.latest}
        for one in table.columns
    ]
    return facts | {"edges": {"merge": table.merge, "columns": columns}}


def read_types(container: Container, nodes: int) -> Types:
    facts, codes = container.facts, None
    names = tuple(map(str, facts["types"]))
    relations = tuple(checked_relation(tuple(one)) for one in facts["relations"])
    is_alone = "edges" in facts or len(relations) == 1
    if not (is_alone and names and {*types_in(relations)} <= {*names}):
        raise ValueError("its relations do not match its node types and its edges")
    if names[1:]:
        codes = container.read("types", np.int32, nodes, (0, len(names) - 1))
    table = _read_table(container, nodes, len(relations)) if "edges" in facts else None
    types = Types(names, codes, relations, table)
    _check_ends(types)
    return types


def _read_table(container: Container, nodes: int, relations: int) -> EdgeTable:
    facts, starts = container.facts["edges"], container.read_starts("edge starts", relations)
    one_of(facts["merge"], "merge", (None, "sum", "max", "mean"))
    rows, weights, columns = int(starts[-1]), None, []
    sources = container.read("edge sources", np.int32, rows, (0, nodes - 1))
    targets = container.read("edge targets", np.int32, rows, (0, nodes - 1))
    if "edge weights" in container:
        weights = container.read("edge weights", np.float64, rows, POSITIVE)
    for number, one in enumerate(facts["columns"]):
        values = container.read(f"edge column {number}", np.float64, rows)
        latest = None if one["latest"] is None else float(one["latest"])
        categories = tuple(map(str, one["categories"]))
        columns.append(EdgeColumn(str(one["name"]), values, categories, latest))
    return EdgeTable(starts, sources, targets, weights, facts["merge"], tuple(columns))


def _check_ends(types: Types) -> None:
    """The kernel trusts a relation's ends to be nodes of its two types."""
    table, codes = types.table, types.codes
    if table is None or codes is None:
        return
    for number, relation in enumerate(types.relations):
        for name, every in zip(relation[::2], (table.sources, table.targets), strict=True):
            ends, code = every[table.rows_of(number)], types.names.index(name)
            if any((codes[ends[part]] != code).any() for part in blocks(ends.size)):
                raise ValueError(f"an edge of {written(relation)!r} joins nodes of other types")
