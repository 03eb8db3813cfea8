"""The layout of each part of a table: its format, its sheet, and its columns."""

from collections.abc import Callable
from dataclasses import replace

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.table import Row, Table, is_unnamed, key
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.formats.tables import edge_pieces, sheet_names
from gfnn_fast.io.infer import preview as previews
from gfnn_fast.io.infer.folders import choices_of_parts
from gfnn_fast.io.infer.header import Header, cleaned
from gfnn_fast.io.infer.names import sheets_for
from gfnn_fast.io.infer.preview import HEAD_BYTES, Preview, holds_any
from gfnn_fast.io.infer.request import Request
from gfnn_fast.io.infer.shapes import of_array
from gfnn_fast.io.infer.signatures import recognise
from gfnn_fast.io.inputs import Files, Input, Source
from gfnn_fast.schema import Layout, Options
from gfnn_fast.schema.tables import ARRAY, FRAME, JSON, PARQUET, TEXT, WORKBOOK


def format_of(source: Source, is_text: bool = False) -> str:
    if source.is_file:
        return recognise(source.path, is_text)
    return FRAME if isinstance(source.content, Table) else ARRAY


def preview_of(files: Files, source: Source, kind: str, role: str, request: Request) -> Preview:
    """For text or a workbook, whose first rows may be anything."""
    skip = (request.options.skip_rows or 0) if role == "edges" else 0
    if kind == TEXT:
        preview = previews.of_text(source, request.options, skip)
    else:
        layout = Layout(WORKBOOK, sheet=_sheet(files, source, role, request))
        preview = previews.of_sheet(files, source, layout, skip)
    if not preview.rows:
        raise DataError(f"{source.name} has no rows")
    return preview


def typed_layout(files: Files, source: Source, kind: str) -> Layout:
    """For a table that names its own columns."""
    if kind not in (FRAME, PARQUET, JSON):
        raise DataError(f"{source.name} is in the format {kind}, which is no table")
    table = first_rows(files, source, Layout(kind))
    return Layout(kind, names=tuple(table.names), headed=table.headed)


def first_rows(files: Files, source: Source, layout: Layout) -> Table:
    return next(edge_pieces(files, source, layout, HEAD_BYTES)).parse()


def of_nodes(
    files: Files, given: Input, request: Request, knows: Callable[[Row], bool], nodes: int
) -> Layout:
    """The layout of the first part of a table about nodes."""
    source = given.sources[0]
    if (kind := format_of(source)) not in (TEXT, WORKBOOK):
        return typed_layout(files, source, kind)
    preview = preview_of(files, source, kind, given.role, request)
    header = Header(files, preview, False, request.named_columns(False), knows, nodes)
    return header.layout(request.options.node_header)


def require_one_format(given: Input, request: Request) -> None:
    """Only text, Parquet, arrays and frames come in parts."""
    kinds = (format_of(source, "format" in request.given) for source in given.sources)
    first = next(kinds) if given.sources[1:] else ""
    for source, kind in zip(given.sources[1:], kinds, strict=False):
        if kind != first or kind not in (TEXT, PARQUET, ARRAY, FRAME):
            raise unlike(given, source, f"is in the format {kind}", request.options)


def of_parts(files: Files, given: Input, first: Layout, request: Request) -> tuple[Layout, ...]:
    """The layouts of all parts, which must be like the first."""
    later = (_of_later_part(files, given, source, first, request) for source in given.sources[1:])
    return (first, *later)


def described(given: Input, layout: Layout) -> list[str]:
    """The layout in words, for the record."""
    source = given.name + (f", sheet {layout.sheet!r}" if layout.format == WORKBOOK else "")
    lines = [f"{source}: {len(given.sources):,} parts"] if given.sources[1:] else []
    if layout.format == TEXT:
        lines.append(f"{source}: cells are separated by {layout.delimiter!r}")
    if layout.format in (TEXT, WORKBOOK):
        lines.append(
            f"{source}: {f'headed {listed(layout.names)}' if layout.headed else 'no header'}"
        )
        if (above := layout.skipped - layout.headed) > 0:
            lines.append(f"{source}: skipped {above:,} lines above the table")
    return lines


def _of_later_part(
    files: Files, given: Input, source: Source, first: Layout, request: Request
) -> Layout:
    if first.format == TEXT:
        return _of_later_text(files, given, source, first, request)
    if first.format == ARRAY:
        return of_array(source, request.options)
    layout = typed_layout(files, source, first.format)
    if not _are_alike(given, layout.names, first.names):
        raise unlike(given, source, f"has the columns {listed(layout.names)}", request.options)
    return layout


def _are_alike(given: Input, *headers: tuple[str, ...]) -> bool:
    """Some parts of a node table may lack a column, such as the label. An index does not count."""
    first, second = ({name for name in one if not is_unnamed(name)} for one in headers)
    is_within = given.role == "nodes" and len(first & second) == min(len(first), len(second)) > 1
    return first == second or is_within


def _of_later_text(
    files: Files, given: Input, source: Source, first: Layout, request: Request
) -> Layout:
    """It may repeat the header, in any order, or have none."""
    options = request.options
    preview = previews.of_text(source, options, 0, first.delimiter)
    layout = replace(first, skipped=preview.layout.skipped)
    for line in [*preview.rows[:1], *preview.titles[-1:], *preview.comments[-1:]]:
        if first.headed and _are_alike(given, names := cleaned(line.cells), first.names):
            return replace(layout, names=names, skipped=line.end)
    if not preview.rows and not preview.titles:
        return layout
    row = (preview.titles or preview.rows)[0]
    if len(row.cells) != len(first.names) or preview.titles:
        raise unlike(given, source, f"starts with {listed(row.cells)}", options)
    if (is_header := options.part_headers) is None:

        def knows(words: Row) -> bool:
            return holds_any(files, given.sources[0], first, words)

        verdict = Header(files, preview, given.role == "edges", [], knows).is_header(0)
        if verdict or (verdict is None and first.headed):
            # The ends may be called otherwise in each part, but features are known by their names.
            sure = [True] if given.role == "edges" else []
            choices = either("part_headers", *(sure if verdict else [True, False]))
            raise unlike(given, source, f"starts with {listed(row.cells)}", options, choices)
    return replace(layout, skipped=row.end if is_header else row.above)


def unlike(
    given: Input,
    source: Source,
    difference: str,
    options: Options,
    more: list[dict[str, object]] | None = None,
) -> Doubt:
    choices = choices_of_parts([one.path for one in given.sources if one.is_file], options)
    if given.role == "nodes" and len(given.sources) == 2:
        choices = [*either("bipartite", True), *choices]
    problem = f"{source.name} {difference}, and so is no further part of {given.sources[0].name}"
    return Doubt(
        problem, [*(more or ()), *choices], "make the parts alike, or name the files one by one"
    )


def _sheet(files: Files, source: Source, role: str, request: Request) -> str:
    """The sheet that the user named, or the only one with cells, or the one named for its job."""
    sheets, given = sheet_names(files.contents, source.path), request.options.sheet or []
    wanted = [name for name in given if name in sheets]
    # With the edges in the same workbook, the first name is theirs alone.
    is_second = role != "edges" and source.name == files.edges.name and len(sheets) > 1
    if wanted[is_second:]:
        return wanted[0] if role == "edges" else wanted[-1]
    problem = f"{source.name} has the sheets {listed(sheets)}, and one of them must hold the {role}"
    if role == "edges" and "sheet" in request.given:
        raise DataError(f"{problem}, but none is called {listed(given)}")
    usual = [name for name in sheets if request.relation and key(name) == key(request.relation[1])]
    usual = usual or sheets_for(role, sheets) or sheets
    if len(usual) == 1:
        return usual[0]
    before = given or ([_sheet(files, source, "edges", request)] if is_second else [])
    raise Doubt(
        problem, either("sheet", *([*before, name] for name in sheets if name not in before))
    )
