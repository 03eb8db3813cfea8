"""Whether a grid of cells is an edge list, a 2 x m edge index or an adjacency matrix."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.formats.network import Network, from_matrix
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables import names
from gfnn_fast.datasets.tables.edges import MOST_BARE_COLUMNS
from gfnn_fast.datasets.tables.ids import ids_from_text
from gfnn_fast.datasets.tables.numbers import MISSING, is_number, require_numbers
from gfnn_fast.datasets.tables.table import Row, Table, numbered
from gfnn_fast.graph.ids import IdIndex

_KONECT_SIDES = {"bip": True, "sym": False, "asym": False}
_KONECT_WEIGHTS = r"positive|(multi)?(weighted|posweighted|signed)"  # Their third column is one.
_SAMPLE_ROWS = 20


class _Grid(NamedTuple):
    """The numbers of a table, without the names along its top and down its left side."""

    body: Table
    row_names: Row | None
    column_names: Row | None


def network(table: Table, reader: Reader) -> Network:
    is_list = follow_konect(table, reader) or len(table.columns) < 3
    is_list |= bool(reader.given.keys() & {"source_column", "target_column", "weight_column"})
    chosen = reader.options.format or ("edge-list" if is_list else None)
    if chosen == "edge-list" or not len(table):
        return Network(table)
    if chosen == "edge-index":
        return _edge_index(table, reader)
    if chosen == "matrix":
        return _matrix(_grid(table), reader)
    width = len(table.columns)
    is_two_long_rows = len(table) == 2 and not table.headed and width > MOST_BARE_COLUMNS
    if is_two_long_rows and all(cell.isdecimal() for row in table.rows(0, 2) for cell in row):
        return _edge_index(table, reader)
    if abs(len(table) - width) > 1 or not _is_square(grid := _grid(table)):
        return Network(table)
    if _shows_adjacency(grid):
        return _matrix(grid, reader)
    if len(grid.body) > MOST_BARE_COLUMNS:
        raise DataError(
            f"{table.source} is a square of numbers that starts {listed(table.rows(0, 1)[0])}; "
            "pass --format matrix for an adjacency matrix, or --source-column and --target-column"
        )
    return Network(table)


def from_array(source: str, array: NDArray[Any], reader: Reader) -> Network:
    """An array of m x 2 or 2 x m ends, or a square matrix."""
    if (ends := ends_in(source, array, reader)) is None:
        return from_matrix(source, sp.coo_array(array.astype(np.float64, copy=False)), reader)
    return Network(ends_table(source, ends))


def ends_in(source: str, array: NDArray[Any], reader: Reader) -> NDArray[Any] | None:
    """A view of the array as 2 x m ends, or None if it is a matrix."""
    chosen = reader.options.format
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise DataError(f"{source} must be a grid of numbers, not {array.shape} of {array.dtype}")
    if chosen == "matrix" or 2 not in array.shape:
        is_shown = min(array.shape) > MOST_BARE_COLUMNS or _is_adjacency(array)
        if chosen != "matrix" and (chosen or not is_shown):
            raise DataError(
                f"{source} must hold the ends of m edges as m x 2 or 2 x m numbers, not "
                f"{array.shape}; pass --format matrix if it is an adjacency matrix"
            )
        return None
    if array.shape == (2, 2) and chosen is None and array[0, 1] != array[1, 0]:
        raise DataError(
            f"{source} is {array.tolist()}, in which the rows or the columns may be the edges; "
            "pass --format edge-list or --format edge-index"
        )
    return array if array.shape[1] != 2 or chosen == "edge-index" else array.T


def ends_table(source: str, ends: NDArray[Any]) -> Table:
    native = ends.dtype.newbyteorder("=")
    return Table(source, numbered(pa.array(np.array(end, native)) for end in ends), headed=False)


def follow_konect(table: Table, reader: Reader) -> bool:
    """KONECT's files start with a comment such as "% bip unweighted"."""
    words = " ".join(table.comments[0]).split() if table.comments else []
    if len(words) != 2 or words[0] not in _KONECT_SIDES:
        return False
    reader.found(format="KONECT edge list")
    reader.is_two_way = words[0] == "sym"
    if reader.options.bipartite is None:
        reader.choose(bipartite=_KONECT_SIDES[words[0]])
    if reader.options.weight_column is None and words[1] == "unweighted":
        reader.choose(unweighted=True)
    elif (
        reader.options.weight_column is None
        and re.fullmatch(_KONECT_WEIGHTS, words[1])
        and table.names[2:]
    ):
        reader.choose(weight_column="3")
    return True


def _edge_index(table: Table, reader: Reader) -> Network:
    if len(table) != 2:
        raise DataError(f"{table.source} has {len(table):,} rows, but an edge index has two")
    reader.found(format="edge index")
    reader.choose(format="edge-index")
    return Network(Table(table.source, numbered(map(pa.array, table.rows(0, 2))), headed=False))


def _grid(table: Table) -> _Grid:
    top = table.names if table.headed else table.rows(0, 1)[0]
    has_top = bool(table.headed) or _is_top_row(table, top)
    body = table.below(1, None) if has_top and not table.headed else table
    left = _left(body)
    has_corner = has_top and (not top[0] or names.is_index(top[0]) or len(top) == len(body) + 1)
    if not has_corner and top[0] != table.index and all(map(_is_entry, left)):
        return _Grid(body, None, top if has_top else None)
    numbers = {name: body.columns[name] for name in body.names[1:]}
    return _Grid(replace(body, columns=numbers), left, top[1:] if has_top else None)


def _is_top_row(table: Table, row: Row) -> bool:
    """Whether the first row holds names. If those are numbers, the shape or the corner shows it."""
    is_as_left = len(table) == len(row) and row[1:] == _left(table)[1:] and not is_number(row[0])
    return (
        not row[0] or not all(map(_is_entry, row[1:])) or len(table) == len(row) + 1 or is_as_left
    )


def _left(table: Table) -> Row:
    cells: Row = table.text(table.names[0]).to_pylist()
    return cells


def _is_entry(cell: str) -> bool:
    return is_number(cell) or cell.lower() in (*MISSING, "true", "false")


def _is_square(grid: _Grid) -> bool:
    cells = (cell for row in grid.body.rows(0, _SAMPLE_ROWS) for cell in row)
    is_edge_header = (
        grid.column_names and not grid.row_names and names.named_ends(grid.column_names)
    )
    size = len(grid.body)
    is_square = size == len(grid.body.columns) >= 3
    return (
        is_square
        and all(map(_is_entry, cells))
        and not (is_edge_header and size <= MOST_BARE_COLUMNS)
    )


def _shows_adjacency(grid: _Grid) -> bool:
    if grid.row_names and grid.column_names:
        return sorted(grid.row_names) == sorted(grid.column_names)
    return _is_adjacency(_values(grid.body))


def _is_adjacency(values: NDArray[Any]) -> bool:
    """Whether a square of numbers has a mark of an adjacency matrix that a list would lack."""
    if values.shape[0] != values.shape[1]:
        return False
    is_hollow = len(values) > MOST_BARE_COLUMNS and not values.diagonal().any()
    return bool(is_hollow or np.isin(values, (0, 1)).all() or np.allclose(values, values.T))


def _values(body: Table) -> NDArray[np.float64]:
    """An empty cell is no edge."""
    columns = [require_numbers(body, name, "a matrix holds numbers") for name in body.names]
    return np.nan_to_num(np.column_stack(columns), copy=False)


def _matrix(grid: _Grid, reader: Reader) -> Network:
    source, values = grid.body.source, _values(grid.body)
    rows, columns = (ids_from_text(each) if each else None for each in grid[1:])
    reader.found(format="adjacency matrix")
    reader.choose(format="matrix")
    if titles := grid.body.titles:
        if any(is_number(cell) for row in titles for cell in row):
            raise DataError(f"{source}: the row {listed(titles[0])} is not as long as the others")
        reader.notes.append(f"{source}: skipped {len(titles):,} title rows above the table")
    if reader.options.bipartite:
        return from_matrix(source, sp.coo_array(values), reader, rows, columns)
    if (
        columns is not None
        and columns.dtype == object
        and grid.row_names == [str(n + 1) for n in range(len(values))]
    ):
        rows = None  # R numbers the rows that have no names.
    if rows is not None and columns is not None:
        order = IdIndex(columns).find(rows)
        if rows.size != columns.size or (order < 0).any():
            raise DataError(
                f"{source} has other names down its side ({listed(rows.tolist(), 3)}) than along "
                f"its top ({listed(columns.tolist(), 3)}); pass --bipartite if they are two kinds"
            )
        values = values[:, order]
    return from_matrix(source, sp.coo_array(values), reader, columns if rows is None else rows)
