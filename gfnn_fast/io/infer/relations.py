"""How the edges are read: from one table, or from a table for each relation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gfnn_fast._support.text import listed
from gfnn_fast.graph import Graph
from gfnn_fast.graph.types import TO, Relation, types_in, written
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.errors import DataError, Doubt
from gfnn_fast.io.formats.contents import Listed
from gfnn_fast.io.formats.networks import is_list, network
from gfnn_fast.io.infer import declared, edge_columns, edge_values, graphs, ids, names, sides
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.inputs import Files
from gfnn_fast.io.read.edges import links_of
from gfnn_fast.io.read.links import Pairs
from gfnn_fast.schema import Options, Schema, named
from gfnn_fast.schema.options import COLUMN_OPTIONS

_RULES_OF_A_TABLE = (
    graphs.layout,
    edge_columns.jobs,
    declared.contents,
    sides.names_of_sides,
    edge_columns.unnamed_columns,
    ids.of_edges,
    sides.one_kind_or_two,
)
# The answer to one table's question about these would cost other tables some rows.
_LAYOUT_OPTIONS = ("format", "header", "skip_rows")


def edges(schema: Schema, files: Files, request: Request) -> Schema:
    if files.relations:
        schema = _of_tables(schema, files, request)
    else:
        schema = _with_relations(_of_table(schema, files, request), files, request)
    if not schema.edge_columns:
        request.refuse_unused(files.edges.name, "has no further such column", "edge_columns")
    return schema


def _of_tables(schema: Schema, files: Files, request: Request) -> Schema:
    request.refuse_unused("a table for each relation", "names its node types", "bipartite")
    tables = list(files.relations.values())
    # The tables that name their own columns take no notice of `header`.
    given = {name: value for name, value in request.given.items() if name != "header"}
    requests = [
        replace(request, given=given, relation=one).with_options(bipartite=one[0] != one[2])
        for one in files.relations
    ]
    requests = _with_own_columns(tables, _with_own_layouts(tables, requests))
    requests = list(map(_with_earlier_weights, requests))
    types = types_in([*files.relations])
    each = [
        _of_relation(*one, types, request.options) for one in zip(tables, requests, strict=True)
    ]
    kinds = _kinds(each, tables, request)
    for place, one in enumerate(each):  # A blank column takes the kind that other tables show.
        if any(kinds[edge_values.spelled_as(n, kinds)] != k for n, k in one.edge_columns.items()):
            own = replace(requests[place], edge_kinds=kinds)
            del tables[place].steps["links"]  # They were read with the other kind.
            each[place] = _of_relation(tables[place], own, types, request.options)
    earlier = [name for name in (request.earlier or schema).sides if name in types]
    schema = replace(
        edge_values.recorded(schema, kinds),
        format="typed graph",
        sides=tuple(dict.fromkeys([*earlier, *types])) if types[1:] else (),
        of_relations=tuple(each),
        had_weights=any(one.had_weights for one in each),
        weight_columns=_weight_columns(files.relations, each),
        unused_edge_columns=_distinct(one.unused_edge_columns for one in each),
        files=_distinct(one.files for one in each),
    )
    schema = schema.choosing(bipartite=None, unweighted=not schema.had_weights)
    pairs = zip(files.relations, each, strict=True)
    return schema.noting(*(f"{written(key)}: {note}" for key, one in pairs for note in one.notes))


def _of_table(schema: Schema, files: Files, request: Request) -> Schema:
    for rule in _RULES_OF_A_TABLE:
        schema = rule(schema, files, request)
    return schema


def _with_relations(schema: Schema, files: Files, request: Request) -> Schema:
    """An earlier choice of relations does not apply to a graph that names none."""
    found = links_of(files, schema).edges
    has_names = isinstance(found, Graph) and {one[1] for one in found.relations} != {TO}
    if has_names or (isinstance(found, Pairs) and found.relations):
        return schema
    request.refuse_unused(files.edges.name, "names no relations", "relation")
    return schema.choosing(relation=None)


def _of_relation(files: Files, request: Request, types: tuple[str, ...], whole: Options) -> Schema:
    assert request.relation is not None
    try:
        schema = _of_table(request.schema("edge list"), files, request)
    except Doubt as doubt:
        raise Doubt(
            doubt.problem, _for_all_tables(doubt, whole), doubt.remedy or "mend the file"
        ) from None
    _check_headers(files.edges.name, schema.edges.ends, request.relation, types)
    _require_earlier_weights(files.edges.name, schema, request)
    weights = schema.options.weight_column
    return schema.noting(f"the weights are in column {weights!r}") if weights else schema


def _weight_columns(relations: Iterable[Relation], each: list[Schema]) -> dict[str, str]:
    """A matrix has no entry, as it can neither lose a column of weights nor gain one."""
    return {
        written(relation): "" if one.options.unweighted else one.options.weight_column or ""
        for relation, one in zip(relations, each, strict=True)
        if one.options.unweighted or one.options.weight_column
    }


def _earlier_weights(request: Request) -> str | None:
    """The column of the relation's weights in an earlier reading: "" for none, None if unknown."""
    assert request.relation is not None
    columns = request.earlier.weight_columns if request.earlier else {}
    return columns.get(written(request.relation))


def _with_earlier_weights(request: Request) -> Request:
    """A relation that had no weights gets none now, unless the user says so."""
    is_said = request.given.keys() & {"weight_column", "unweighted"}
    if is_said or _earlier_weights(request) != "":
        return request
    return request.with_options(weight_column=None, unweighted=True)


def _require_earlier_weights(source: str, schema: Schema, request: Request) -> None:
    column = _earlier_weights(request)
    if column and schema.options.unweighted and not request.options.unweighted:
        raise Doubt(
            f"{source} lacks the weights that its relation had before, in the column {column!r}",
            [{"unweighted": True}],
            f"add that column, or name another with {named('weight_column')}",
        )


def _for_all_tables(doubt: Doubt, whole: Options) -> Iterator[dict[str, Any]]:
    """One table's choices as those of the `whole` call, which has other tables' edge columns too.

    A layout that the first rows did not ask for would reach all tables, so it is no choice.
    """
    for choice in _without_sides(doubt.choices):
        if "edge_columns" in choice:
            choice["edge_columns"] = [
                *_distinct([whole.edge_columns or (), choice["edge_columns"]])
            ]
        if not choice.get("skip_rows") and choice.get("format") in (None, "matrix"):
            yield choice


def _without_sides(choices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{name: one[name] for name in one if name != "bipartite"} for one in choices]


def _check_headers(
    source: str, ends: tuple[str, ...], relation: Relation, types: tuple[str, ...]
) -> None:
    """A column that is headed as another type shows that the tables are mixed up."""
    for column, own in zip(ends, relation[::2], strict=False):
        others = [one for one in types if names.names_type(column, one)]
        if others and own not in others:
            raise DataError(
                f"{source} is the table of {written(relation)}, but the column for {own!r} is "
                f"headed {column!r}; name the relation by its own types, or head it {own}_id"
            )


def _with_own_layouts(tables: list[Files], requests: list[Request]) -> list[Request]:
    """An option about the layout is for the tables that raise its question, or else for all."""
    doubts = list(map(_first_doubt, tables, requests))
    asked = [{name for choice in one.choices for name in choice} for one in doubts]
    for option in _LAYOUT_OPTIONS:
        askers = [doubt for doubt, own in zip(doubts, asked, strict=True) if option in own]
        if askers[1:] and getattr(requests[0].options, option) is None:
            problem = ", and ".join(one.problem for one in askers) + "; one answer serves them all"
            remedy = "head each table's ends by their types, if the tables differ in this"
            raise Doubt(problem, _without_sides(askers[0].choices), remedy)
    answered = set[str]().union(*asked) & {*_LAYOUT_OPTIONS}
    return [
        request.with_options(**dict.fromkeys(answered - own))
        for request, own in zip(requests, asked, strict=True)
    ]


def _first_doubt(files: Files, request: Request) -> Doubt:
    """What the first rows leave open without options about their layout or their columns."""
    request = request.with_options(**dict.fromkeys([*_LAYOUT_OPTIONS, *COLUMN_OPTIONS]))
    try:
        edge_columns.jobs(
            graphs.layout(request.schema("edge list"), files, request), files, request
        )
    except Doubt as doubt:
        return doubt
    except DataError:
        pass  # It comes again once the table is read, unless an option mends it.
    return Doubt("", [])


def _with_own_columns(tables: list[Files], requests: list[Request]) -> list[Request]:
    """Each table gets the options that name one of its columns."""
    headers = [_header(*one) for one in zip(tables, requests, strict=True)]
    own: list[dict[str, Any]] = [dict.fromkeys(COLUMN_OPTIONS) for _ in tables]
    for option in COLUMN_OPTIONS:
        value = getattr(requests[0].options, option)
        for wanted in [value] if isinstance(value, str) else value or ():
            holders = _holders(headers, wanted)
            if not holders and not _may_be_absent(option, requests[0]):
                known = listed(_distinct(one.names for one in headers), 12)
                raise DataError(
                    f"no relation's table has the column {wanted!r}, which {named(option)} names; "
                    f"their columns are {known}"
                )
            for one in (own[number] for number in holders):
                one[option] = value if isinstance(value, str) else [*(one[option] or ()), wanted]
    return [request.with_options(**one) for request, one in zip(requests, own, strict=True)]


def _header(files: Files, request: Request) -> Table:
    """A table with the names of the columns, of which a matrix has none."""
    plain = replace(request, given=request.with_options(**dict.fromkeys(COLUMN_OPTIONS)).given)
    schema = graphs.layout(request.schema("edge list"), files, plain)
    if is_list(layout := schema.edges.layouts[0]):
        return Table.of(files.edges.name, dict.fromkeys(layout.names), headed=layout.headed)
    found = network(files, schema).edges
    return found.attributes if isinstance(found, Listed) else Table(files.edges.name, {})


def _holders(headers: list[Table], wanted: str) -> list[int]:
    """A number is for the tables without a header, if one of those has so many columns."""
    found = [number for number, one in enumerate(headers) if one.matching(wanted)]
    return [number for number in found if not headers[number].headed] or found


def _may_be_absent(option: str, request: Request) -> bool:
    """The ends of an earlier reading yield to other names."""
    is_idle = option == "weight_column" and request.options.unweighted
    return request.is_inherited(option) and (is_idle or option in COLUMN_OPTIONS[:2])


def _kinds(each: list[Schema], tables: list[Files], request: Request) -> dict[str, str]:
    """The kind of each edge column, which goes by its spelling in the first table that has it."""
    kinds: dict[str, str] = {}
    shown: dict[str, str] = {}
    for schema, files in zip(each, tables, strict=True):
        blank = {one.name for one in schema.edges.values if one.is_blank}
        for name, kind in schema.edge_columns.items():
            kinds.setdefault(spelling := edge_values.spelled_as(name, kinds), kind)
            if name not in blank and (before := shown.setdefault(spelling, kind)) != kind:
                problem = f"has {kind} in the column {name!r}, where another table has {before}"
                choice = {"categories": [*(request.options.categories or ()), name]}
                raise Doubt(f"{files.edges.name} {problem}", [choice], "rename one of them")
    return kinds | shown


def _distinct(each: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one for some in each for one in some))
