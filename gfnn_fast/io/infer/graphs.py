"""How the file of the edges is laid out."""

import re
from dataclasses import replace
from functools import partial

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.table import Row, numbered
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.files.limits import require_fit
from gfnn_fast.io.formats import networks
from gfnn_fast.io.formats.neighbours import COLON
from gfnn_fast.io.formats.sizes import reading_bytes
from gfnn_fast.io.formats.text import MARK, NETWORKX_BANNER
from gfnn_fast.io.infer import declared, layouts, names, shapes
from gfnn_fast.io.infer.header import Header
from gfnn_fast.io.infer.preview import Preview, head_lines, holds_any
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.infer.signatures import NEIGHBOURS
from gfnn_fast.io.inputs import Files, Source
from gfnn_fast.schema import Layout, Options, Schema, TableSchema
from gfnn_fast.schema.options import COLUMN_OPTIONS, IN_COMMAND
from gfnn_fast.schema.tables import ARRAY, FRAME, JSON, MATLAB, PARQUET, TEXT, WORKBOOK

_NAMED_FORMATS = {"adjacency-list": NEIGHBOURS, "sif": "SIF"}
_ARRANGEMENTS = {"matrix": "adjacency matrix", "edge-index": "edge index"}
_KONECT_SIDES = {"bip": True, "sym": False, "asym": False}
_KONECT_WEIGHTS = r"positive|(multi)?(weighted|posweighted|signed)"  # Their third column is one.
_SAMPLE_ROWS = 200


def layout(schema: Schema, files: Files, request: Request) -> Schema:
    source, options = files.edges.sources[0], schema.options
    kind = layouts.format_of(source, "format" in request.given)
    kind = _NAMED_FORMATS.get(options.format or "", kind) if source.is_file else kind
    layouts.require_one_format(files.edges, request)
    _require_fit(files, kind)
    if kind in (TEXT, WORKBOOK):
        schema = _of_text(schema, files, kind, request)
    elif kind in (PARQUET, FRAME):
        schema = _of_typed(schema, files, kind, request)
    else:
        schema = _with_layout(replace(schema, format=kind), _of_format(files, kind, request))
    first = schema.edges.layouts[0]
    if files.edges.sources[1:] and not networks.is_list(first):
        raise layouts.unlike(files.edges, files.edges.sources[1], "is a further file", options)
    edges = replace(schema.edges, layouts=layouts.of_parts(files, files.edges, first, request))
    return replace(schema, edges=edges, files=tuple(layouts.described(files.edges, first)))


def _of_text(schema: Schema, files: Files, kind: str, request: Request) -> Schema:
    """Text or a workbook, whose first rows may be anything."""
    preview = layouts.preview_of(files, files.edges.sources[0], kind, "edges", request)
    if preview.uneven and preview.uneven[0].end == preview.uneven[0].above + 1:
        raise preview.doubt(preview.uneven[0], is_edges=True)
    schema, rows = _as_konect_says(schema, preview), [line.cells for line in preview.rows]
    if grid := _as_grid(schema, shapes.Grid(files, preview.layout, rows, preview), request):
        return grid
    knows = partial(_is_in_node_tables, files, request)
    header = Header(files, preview, True, request.named_columns(True), knows)
    return _with_layout(schema, header.layout(schema.options.header))


def _of_typed(schema: Schema, files: Files, kind: str, request: Request) -> Schema:
    source = files.edges.sources[0]
    request.refuse_unused(source.name, "names its own columns", "header")
    found = layouts.typed_layout(files, source, kind)
    first = layouts.first_rows(files, source, found)
    schema, rows = _as_axes_say(schema, source, first.axes, request), first[: len(found.names) + 2]
    grid = _as_grid(schema, shapes.Grid(files, found, rows[:_SAMPLE_ROWS].rows()), request)
    return grid or _with_layout(schema, found)


def _as_grid(schema: Schema, grid: shapes.Grid, request: Request) -> Schema | None:
    """The schema of a matrix or an edge index, unless something has shown that it is a list."""
    has_columns = request.given.keys() & {*COLUMN_OPTIONS}
    is_list = has_columns or schema.format != "edge list" or grid.files.edges.sources[1:]
    if (is_list and not schema.options.format) or not (edges := grid.schema(schema.options)):
        return None
    arrangement = edges.layouts[0].arrangement
    return replace(schema, format=_ARRANGEMENTS[arrangement], edges=edges).choosing(
        format=arrangement
    )


def _with_layout(schema: Schema, found: Layout) -> Schema:
    return replace(schema, edges=replace(schema.edges, layouts=(found,)))


def _of_format(files: Files, kind: str, request: Request) -> Layout:
    source, options = files.edges.sources[0], request.options
    if kind == ARRAY:
        return shapes.of_array(source, options)
    if kind == NEIGHBOURS:
        return _of_neighbours(source, options)
    if kind == JSON:
        return declared.of_json(networks.json_document(files), options)
    if kind == MATLAB:
        return declared.of_matlab(source, networks.matlab_variables(files), request)
    return Layout(kind, "", encoding=options.encoding, comments=options.comments)


def _of_neighbours(source: Source, options: Options) -> Layout:
    """The delimiter is the mark that most lines have. Where it ties, a space only pads it."""
    lines = head_lines(source, options, options.skip_rows or 0)
    rests = [re.sub(COLON, "", line).strip() for line in lines if not re.match(MARK, line)]
    most = max("\t;, ", key=lambda mark: sum(mark in rest for rest in rests))
    is_banner = re.match(NETWORKX_BANNER, "".join(lines[:2])) is not None
    found = Layout(TEXT, "adjacency-list", numbered(2), skipped=options.skip_rows or int(is_banner))
    found = replace(found, encoding=options.encoding, delimiter=options.delimiter or most)
    return replace(found, quotes=options.quotes, comments=options.comments)


def _as_konect_says(schema: Schema, preview: Preview) -> Schema:
    """KONECT's files start with a comment such as "% bip unweighted"."""
    words = preview.comments[0].text.split() if preview.comments else []
    if len(words) != 2 or words[0] not in _KONECT_SIDES:
        return schema
    schema = replace(
        schema, format="KONECT edge list", edges=TableSchema(is_two_way=words[0] == "sym")
    )
    if schema.options.bipartite is None:
        schema = schema.choosing(bipartite=_KONECT_SIDES[words[0]])
    if schema.options.weight_column is not None:
        return schema
    if re.fullmatch(_KONECT_WEIGHTS, words[1]) and preview.layout.names[2:]:
        return schema.choosing(weight_column="3")
    return schema.choosing(unweighted=True) if words[1] == "unweighted" else schema


def _as_axes_say(schema: Schema, source: Source, axes: tuple[str, ...], request: Request) -> Schema:
    """A cross table of users by items looks like an adjacency matrix, but for its axes' names."""
    if len(axes) != 2:
        return schema
    if any(map(names.names_type, axes, request.end_types[::-1])):
        types = listed(request.end_types)
        raise DataError(f"{source.name} has the axes {listed(axes)} for {types}; transpose it")
    if schema.options.bipartite is None and names.may_be_two_kinds(*axes, numbers=True):
        problem = f"{source.name} has the axes {listed(axes)}, which may be two kinds of node"
        raise Doubt(problem, either("bipartite", True, False))
    return schema.choosing(format=schema.options.format or "matrix")


def _is_in_node_tables(files: Files, request: Request, words: Row) -> bool:
    """Whether a table about the nodes has one of these words below its first row."""
    for role, source in ((one.role, each) for one in files.about_nodes for each in one.sources):
        found = Layout(kind := layouts.format_of(source))
        if kind in (TEXT, WORKBOOK):
            preview = layouts.preview_of(files, source, kind, role, request)
            found = replace(preview.layout, skipped=preview.rows[0].end)
        if kind in (TEXT, WORKBOOK, PARQUET, FRAME) and holds_any(files, source, found, words):
            return True
    return False


def _require_fit(files: Files, kind: str) -> None:
    """A build streams a list, whatever its size. Anything else must fit the memory."""
    budget, is_streamed = files.budget, kind in (TEXT, PARQUET, ARRAY)
    if not files.edges.sources[0].is_file or budget.most_rows or (budget.room and is_streamed):
        return
    size = sum(reading_bytes(one.path, kind) for one in files.edges.sources if one.is_file)
    name = files.edges.name
    call = (
        f"gfnn build {name} -o NAME.graph"
        if IN_COMMAND.get()
        else f"build_graph({name!r}, 'NAME.graph')"
    )
    advice = "" if is_streamed else "save it as a plain edge list, and "
    advice += f"make a graph file of it first, with the same options for reading its edges: {call}"
    require_fit(name, size, budget.memory, advice)
