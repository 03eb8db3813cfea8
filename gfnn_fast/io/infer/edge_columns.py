"""The job of each column of an edge list: an end, the weight, the relation, a value, or none."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow.compute as pc

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.column import holds_numbers, matches
from gfnn_fast.io.cells.numbers import is_number, numbers_of
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.errors import DataError
from gfnn_fast.io.formats.networks import is_list
from gfnn_fast.io.formats.tables import without_padding
from gfnn_fast.io.infer import edge_values, names
from gfnn_fast.io.infer.cells import decimal_marks
from gfnn_fast.io.infer.ends import Pair, Sample
from gfnn_fast.io.infer.layouts import first_rows
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.streaming import Watch
from gfnn_fast.schema import Schema, named

_ONE = r"1(\.0*)?|"  # A weight that makes no difference.
_CLEARLY_MORE = 1.25  # Whole weights share some numbers with the ids by chance.
_MOST_WEIGHTS = 3  # So many columns are offered as the weights.


def jobs(schema: Schema, files: Files, request: Request) -> Schema:
    if not is_list(layout := schema.edges.layouts[0]):
        return schema
    table = first_rows(files, files.edges.sources[0], layout)
    if len(table.columns) < 2:
        raise DataError(
            f"{table.source} has one column, but an edge list needs two, separated by commas, "
            f"semicolons, tabs, bars or spaces, or as {named('delimiter')} says"
        )
    table = without_padding(table) if table.names[2:] else table
    ends = _ends(table, schema, request)
    relation = _named_column(table, "relation_column", schema, request)
    if relation in ends:
        raise DataError(f"{table.source}: column {relation!r} cannot be an end and the relation")
    schema = replace(schema, edges=replace(schema.edges, ends=ends))
    schema = with_values(schema.choosing(relation_column=relation), table, request)
    if table.headed:  # A place in this file says nothing about the next.
        schema = schema.choosing(source_column=ends[0], target_column=ends[1])
    others = tuple(name for name in table.names if name not in used(schema))
    edges = replace(schema.edges, type_column=_type(table, others, schema, bool(request.relation)))
    schema = replace(schema, edges=edges, unused_edge_columns=others)
    return noting_unused(schema, "the edge list's columns", others)


def unnamed_columns(schema: Schema, files: Files, request: Request) -> Schema:
    """Read the edges, and ask about a column without a name as soon as it may be a weight."""
    first = schema.edges.layouts[0]
    is_open = not (schema.options.weight_column or request.options.unweighted)
    is_plain = first.arrangement == "edge-list" and schema.format == "edge list"
    unused = (name for name in first.names if name not in used(schema))
    unnamed = [name for name in unused if is_open and is_plain and name.isdecimal()]
    ask = partial(_ask_about_weights, schema, request.options.edge_columns or [], unnamed)
    links_of(files, schema, Watch(unnamed, ask))
    return schema


def with_values(schema: Schema, table: Table, request: Request) -> Schema:
    """The schema with the weights and the other values that the edges keep."""
    ends = schema.edges.ends
    kept = edge_values.chosen(table, request, [*ends, schema.options.relation_column])
    if both := [name for name in kept.values() if name in ends]:
        raise DataError(f"{table.source}: {both[0]!r} is an end of the edges, and no value")
    weight = None if schema.options.unweighted else _weight_column(table, kept, schema, request)
    schema = replace(schema, had_weights=bool(weight))
    schema = schema.choosing(weight_column=weight, unweighted=not weight)
    numbers = [*filter(None, [weight]), *kept.values()]
    marks = (
        decimal_marks(table, schema.edges.layouts[0], schema.options, numbers) if numbers else {}
    )
    values = edge_values.described(table.with_marks(marks), kept, request)
    schema = replace(schema, edges=replace(schema.edges, decimal=marks, values=values))
    return edge_values.recorded(schema, {one.name: one.kind for one in values})


def noting_unused(schema: Schema, what: str, others: Sequence[str]) -> Schema:
    note = f"left out {what} {listed(others)}, which {named('edge_columns')} would keep"
    return schema.noting(note) if others else schema


def _ends(table: Table, schema: Schema, request: Request) -> Pair:
    options = "source_column", "target_column", "relation_column"
    source, target, relation = (_named_column(table, one, schema, request) for one in options)
    likely = [*table.names[:2], *chain(*names.named_ends(table.names))]
    kept = edge_values.chosen(table, request, likely)
    weight = _weight_column(table, kept, schema, request)
    taken = [name for name in (weight, relation, *kept.values()) if name]
    if len({*table.names} - {*taken}) < 2:  # One of the edge columns is an end.
        taken = [name for name in (weight, relation) if name]
    is_said = not request.relation and request.given.keys() & options[:2]
    types = request.end_types if table.headed and not is_said else ()
    return Sample(table, schema.options).ends([source, target], taken, types)


def used(schema: Schema) -> list[str | None]:
    options, edges = schema.options, schema.edges
    values = (one.column for one in edges.values)
    return [*edges.ends, options.weight_column, options.relation_column, *values]


def _weight_column(
    table: Table, kept: dict[str, str], schema: Schema, request: Request
) -> str | None:
    """A column that the edges keep as a value is no weight, unless the user says that too."""
    usual = table.headed_by(names.WEIGHTS)
    said = _named_column(table, "weight_column", schema, request)
    return said or (None if usual in kept.values() else usual)


def _named_column(table: Table, option: str, schema: Schema, request: Request) -> str | None:
    """The column that an option names. An earlier reading's ends yield to other names."""
    if not (wanted := getattr(schema.options, option)):
        return None
    if request.is_inherited(option):
        is_weight = option == "weight_column" and not schema.options.unweighted
        if not (table.matching(wanted) or is_weight or option == "relation_column"):
            return None
        edge_values.refuse_place(table, wanted, option)
    return table.column(wanted)


def _type(table: Table, others: tuple[str, ...], schema: Schema, is_named: bool) -> str:
    """Gephi marks an edge without a direction in the column "Type".

    A table of edges keeps their directions in any graph, and a relation that `is_named` has one.
    """
    name, options = table.headed_by(["type"]) or "", schema.options
    is_needed = options.directed or options.relation_column or options.edge_columns or is_named
    is_free = name in others or name in (one.column for one in schema.edges.values)
    return name if is_free and is_needed and not options.bipartite else ""


def _ask_about_weights(schema: Schema, said: list[str], unnamed: list[str], table: Table) -> None:
    """The column may also be an end, if it makes a clearly better pair with another."""
    if not (varying := [name for name in unnamed if _varies(table, name)]):
        return
    sample, (source, target) = Sample(table, schema.options), schema.edges.ends
    columns = [source, target, *varying]
    rivals = [] if schema.options.source_column else sample.likely_pairs(columns)
    rivals = [pair for pair in rivals if _is_better(sample, pair, (source, target))]
    choices: list[dict[str, Any]] = []
    for pair in ((source, target), *rivals):
        numbers = [name for name in columns if name not in pair and sample.are_numbers(name)]
        choices += sample.choices(pair, {"unweighted": True}, bool(rivals))
        for name in [one for one in numbers if not _is_signed(table, one)][:_MOST_WEIGHTS]:
            choices += sample.choices(pair, {"weight_column": table.reference(name)}, bool(rivals))
        kept = [*said, *(str(table.reference(name)) for name in columns if name not in pair)]
        choices += sample.choices(pair, {"edge_columns": kept}, bool(rivals))
        choices += sample.with_relations(pair, columns) if rivals else []
    is_shown = ~matches(table.text(varying[0]), _ONE)
    remedy = f"name other ends with {named('source_column')} and {named('target_column')}"
    table.refuse(varying[0], is_shown, "has no header, and may be a weight", remedy, choices)


def _is_better(sample: Sample, pair: Pair, usual: Pair) -> bool:
    """Whether it shares more ids, or the usual target has few, as the relation of a triple does."""
    if pair[0] == usual[0] and sample.merit(*pair) > _CLEARLY_MORE * sample.merit(*usual):
        return True
    return sample.shared(*pair) > _CLEARLY_MORE * sample.shared(*usual)


def _is_signed(table: Table, name: str) -> bool:
    return bool((numbers_of(table.columns[name]).values < 0).any())


def _varies(table: Table, name: str) -> bool:
    """Whether the column has numbers other than 1."""
    cells = table.columns[name]
    if holds_numbers(cells.plain.type):
        return bool(pc.any(pc.not_equal(cells.plain, 1)).as_py())
    others = cells.text.filter(~matches(cells.text, _ONE))
    return len(others) > 0 and is_number(others[0].as_py())
