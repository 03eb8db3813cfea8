"""The columns that the edges keep, and whether each holds numbers, dates or categories."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gfnn_fast._support.text import listed
from gfnn_fast.graph import Graph
from gfnn_fast.io.cells.column import Cells
from gfnn_fast.io.cells.dates import UNIX_UNITS, are_unix_times
from gfnn_fast.io.cells.numbers import numbers_of
from gfnn_fast.io.cells.table import Table, key
from gfnn_fast.io.errors import DataError
from gfnn_fast.io.infer import categories, cells, names
from gfnn_fast.io.infer.request import Request
from gfnn_fast.schema import EdgeValues, Schema, named


def chosen(table: Table, request: Request, spared: Collection[str | None]) -> dict[str, str]:
    """The table's columns that the edges keep, by their names in the graph.

    A pattern passes over the `spared` columns, which have another job.
    """
    found = {}
    for wanted in request.options.edge_columns or ():
        if request.is_inherited("edge_columns"):
            refuse_place(table, wanted, "edge_columns")
            found[wanted] = table.column(wanted)
        else:
            is_pattern = wanted not in table.columns and {*wanted} & {*"*?["}
            columns = (one for one in table.select([wanted]) if not (is_pattern and one in spared))
            found |= {spelled_as(name, _earlier(request)): name for name in columns}
    return found


def described(table: Table, kept: dict[str, str], request: Request) -> tuple[EdgeValues, ...]:
    """A column keeps the kind that it had in an earlier reading."""
    said = request.options.categories or ()
    declared = {name for one in said for name in called(one, [*kept.values()])}
    declared |= {*categories.declared(table, [*kept.values()])}
    found = []
    for name, column in kept.items():
        own = table.columns[column]
        kind = _earlier(request).get(name) or ("categories" if column in declared else "")
        values, unreadable = numbers_of(own)
        is_blank = bool(np.isnan(values).all() and not unreadable.any())
        one = EdgeValues(name, column, kind or _kind(column, own), is_blank=is_blank)
        if one.kind == "dates" and not (per_day := _per_day(own)):
            one = replace(one, day_first=cells.day_first(own, request.options))
        elif one.kind == "dates":
            one = replace(one, per_day=per_day)
        found.append(one)
    return tuple(found)


def recorded(schema: Schema, kinds: dict[str, str]) -> Schema:
    return replace(schema, edge_columns=kinds).choosing(edge_columns=[*kinds] or None)


def of_saved(graph: Graph, source: str, schema: Schema, request: Request) -> Schema:
    """A graph file gives all of its columns, unless some are named."""
    kinds = {one.name: one.kind for one in graph.types.table.columns} if graph.types.table else {}
    found = []
    for wanted in request.options.edge_columns or ["*"] * bool(kinds):
        found += called(wanted, [*kinds])
        if not called(wanted, [*kinds]):
            raise DataError(
                f"{source} has no edge column {wanted!r}, but {listed([*kinds]) or 'none'}; "
                f"build it again with {named('edge_columns')}"
            )
    for name, kind in _earlier(request).items():
        if name in found and kinds[name] != kind:
            raise DataError(
                f"{source} has {kinds[name]} in the edge column {name!r}, which had {kind} "
                f"before; build it again with {named('like')}"
            )
    return recorded(schema, {name: kinds[name] for name in found})


def called(wanted: str, columns: Sequence[str]) -> list[str]:
    """The columns with this name or pattern. A number only fits a column that has no header."""
    if re.fullmatch(r"-?\d+", wanted):
        return [wanted] if wanted in columns else []
    return Table.of("the edges", dict.fromkeys(columns)).matching(wanted)


def spelled_as(name: str, others: Collection[str]) -> str:
    return next((one for one in others if key(one) == key(name)), name)


def refuse_place(table: Table, wanted: str, option: str) -> None:
    """A column's place in an earlier file says nothing about a file that has a header."""
    if table.headed and wanted.isdecimal() and wanted not in table.names:
        raise DataError(
            f"{table.source} has a header, and the earlier file had none; "
            f"name the column again with {named(option)}"
        )


def _earlier(request: Request) -> dict[str, str]:
    return (request.earlier.edge_columns if request.earlier else {}) | request.edge_kinds


def _kind(name: str, own: Cells) -> str:
    if cells.holds_dates(own) or (names.is_time(name) and _per_day(own)):
        return "dates"
    found = numbers_of(own)
    is_text = found.unreadable.any() and categories.are_words(own, np.ones(len(own), bool), found)
    return "categories" if is_text else "numbers"


def _per_day(own: Cells) -> int:
    """The unit with which the column's numbers are all Unix times, or 0."""
    values = numbers_of(own).values
    if not (values := values[~np.isnan(values)]).size:
        return 0
    return next((per_day for per_day in UNIX_UNITS if are_unix_times(values, per_day).all()), 0)
