"""Whether a grid of cells is an edge list, a 2 x m edge index or an adjacency matrix."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.io.cells.numbers import MISSING, is_number
from gfnn_fast.io.cells.table import Row, Table, distinct_names
from gfnn_fast.io.errors import DataError, Doubt, either
from gfnn_fast.io.files.arrays import map_npy
from gfnn_fast.io.formats.matrices import matrix_values
from gfnn_fast.io.formats.tables import whole_table
from gfnn_fast.io.infer import names
from gfnn_fast.io.infer.cells import decimal_marks
from gfnn_fast.io.infer.preview import Preview
from gfnn_fast.io.inputs import Files, Source
from gfnn_fast.schema import Layout, Options, TableSchema
from gfnn_fast.schema.tables import ARRAY

MOST_BARE_COLUMNS = 4  # An edge list without a header has two ends, a weight and a time.

_SAMPLE_ROWS = 20


def of_array(source: Source, options: Options) -> Layout:
    if not source.is_file:
        return _of_matrix_in_memory(source)
    array, chosen = map_npy(source.path), options.format
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise DataError(
            f"{source.name} must be a grid of numbers, not {array.shape} of {array.dtype}"
        )
    if chosen == "matrix" or 2 not in array.shape:
        is_shown = min(array.shape) > MOST_BARE_COLUMNS or _is_adjacency(array)
        if chosen != "matrix" and (chosen or not is_shown):
            problem = f"{source.name} has the shape {array.shape}, and not m x 2 or 2 x m ends"
            raise Doubt(problem, either("format", "matrix"), "save only the ends of the edges")
        return Layout(ARRAY, "matrix")
    if array.shape == (2, 2) and chosen is None and array[0, 1] != array[1, 0]:
        problem = f"{source.name} is {array.tolist()}, whose rows or columns may be the edges"
        raise Doubt(problem, either("format", "edge-list", "edge-index"))
    if options.bipartite and chosen is None and _are_flags(array):
        problem = f"{source.name} holds nothing above 1, and may be a matrix or list the ends"
        raise Doubt(problem, either("format", "matrix", "edge-list"))
    is_index = array.shape[1] != 2 or (chosen == "edge-index" and array.shape[0] == 2)
    return Layout(ARRAY, "edge-index" if is_index else "edge-list", ("1", "2"))


def _of_matrix_in_memory(source: Source) -> Layout:
    array = source.content
    if array.ndim != 2 or array.dtype.kind not in "biufc":
        raise DataError(f"{source.name} must be a matrix, not {array.shape} of {array.dtype}")
    if isinstance(array, np.ndarray) and 2 in array.shape and not _are_flags(array):
        raise DataError(
            f"{source.name} has the shape {array.shape}, and may be a matrix or list the ends of "
            "the edges; pass a matrix as a sparse one, and a list as a DataFrame"
        )
    return Layout(ARRAY, "matrix")


def _are_flags(array: NDArray[Any]) -> bool:
    """Whether it holds nothing above 1, as hardly any list of edges does."""
    return bool(array.max(initial=0) <= 1)


class Grid(NamedTuple):
    """A table that holds edges, with its first rows. Only text and a workbook have a preview."""

    files: Files
    layout: Layout
    rows: list[Row]
    preview: Preview | None = None

    def schema(self, options: Options) -> TableSchema | None:
        """That of an edge index or a matrix, or None for an edge list."""
        width, layout = len(self.layout.names), self.layout
        may_be_one = options.format or (width > 2 and len(self.rows) <= width + 1)
        if options.format == "edge-list" or not (self.rows and may_be_one):
            return None
        count = self.preview.count(self.files) if self.preview else len(self._table(layout))
        is_index = count == 2 and not layout.headed and width > MOST_BARE_COLUMNS
        is_index = is_index and not options.format and _are_all(self.rows, str.isdecimal)
        if is_index or options.format == "edge-index":
            return TableSchema((replace(layout, arrangement="edge-index"),))
        return self._matrix(count, options) if options.format or abs(count - width) <= 1 else None

    def _matrix(self, count: int, options: Options) -> TableSchema | None:
        layout, preview = replace(self.layout, arrangement="matrix"), self.preview
        if preview and _is_top_row(self.rows, count):
            top = distinct_names(self.rows[0])
            layout = replace(layout, names=top, headed=True, skipped=preview.rows[0].end)
        marks = decimal_marks(table := self._table(layout), layout, options)
        name_column = _column_of_names(table, options)
        if not (options.format or _is_matrix(table.with_marks(marks), name_column)):
            return None
        for title in preview.titles if preview else ():
            if preview and any(map(is_number, title.cells)):
                raise preview.doubt(title, is_edges=True)
        return TableSchema((layout,), marks, name_column=name_column)

    def _table(self, layout: Layout) -> Table:
        return whole_table(self.files, self.files.edges.sources[0], layout)


def _is_top_row(rows: list[Row], count: int) -> bool:
    """Whether the first row holds names. If those are numbers, the shape or the corner shows it."""
    top, left = rows[0], [row[0] for row in rows]
    is_as_left = count == len(top) and top[1 : len(left)] == left[1:] and not is_number(top[0])
    return not top[0] or not _are_all([top[1:]], _is_entry) or count == len(top) + 1 or is_as_left


def _column_of_names(table: Table, options: Options) -> str:
    """The first column, if it names the rows: it has words, or a header, or is one too many."""
    first, is_extra = table.names[0], len(table.names) == len(table) + 1
    if table.headed:
        is_shown = is_extra or names.is_index(first) or first == table.index
    else:
        is_shown = is_extra and len(table) > MOST_BARE_COLUMNS and not options.bipartite
    return first if is_shown or not _are_all([table.text(first).to_pylist()], _is_entry) else ""


def _is_matrix(table: Table, name_column: str) -> bool:
    """Whether the table is a square of numbers, with a mark of a matrix that a list would lack."""
    columns, size = [name for name in table.names if name != name_column], len(table)
    sample = [row[bool(name_column) :] for row in table[:_SAMPLE_ROWS].rows()]
    if not (size == len(columns) >= 3 and _are_all(sample, _is_entry)):
        return False
    if size <= MOST_BARE_COLUMNS and not name_column and table.headed and names.named_ends(columns):
        return False
    if table.headed and name_column:
        is_shown = sorted(table.text(name_column).to_pylist()) == sorted(columns)
    else:
        is_shown = _is_adjacency(matrix_values(table, columns))
    if not is_shown and size > MOST_BARE_COLUMNS:
        problem = f"{table.source} is a square of numbers that starts {listed(sample[0])}"
        raise Doubt(problem, either("format", "matrix", "edge-list"))
    return is_shown


def _is_adjacency(values: NDArray[Any]) -> bool:
    if values.shape[0] != values.shape[1]:
        return False
    is_hollow = len(values) > MOST_BARE_COLUMNS and not values.diagonal().any()
    return bool(is_hollow or np.isin(values, (0, 1)).all() or np.allclose(values, values.T))


def _is_entry(cell: str) -> bool:
    return is_number(cell) or cell.lower() in (*MISSING, "true", "false")


def _are_all(rows: list[Row], test: Any) -> bool:
    return all(test(cell) for row in rows for cell in row)
