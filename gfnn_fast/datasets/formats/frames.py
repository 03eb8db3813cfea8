"""Parquet files and the DataFrames of pandas, Polars and Arrow, as a `Table`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError, blaming, check_declared, check_inflation, reading
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.edges import SIDES_ADVICE
from gfnn_fast.datasets.tables.names import may_be_two_kinds
from gfnn_fast.datasets.tables.table import Cells, Table, distinct_names

_UNNAMED_INDEX = "__index_level_0__"  # This is what Arrow calls it in a Parquet file.


def from_frame(frame: Any, source: str, reader: Reader) -> Table:
    """No library is imported for this: pandas is known by its methods, and the rest speak Arrow."""
    if hasattr(type(frame), "to_frame"):  # It is a series.
        frame = frame.to_frame()
    if hasattr(frame, "reset_index"):
        return _from_pandas(frame, source, reader)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"expected a path or a DataFrame as {source}, not {type(frame).__name__}")
    with blaming(source, " has a column of a type that Arrow lacks", pa.ArrowException):
        table = pa.table(frame)
    return _table(source, table.column_names, table.columns, _stored_index(table), reader)


def ask_about_axes(frame: Any, reader: Reader) -> None:
    """A cross table of users by items looks like an adjacency matrix, but for its axes' names."""
    axes = [str(axis.name) for axis in getattr(frame, "axes", ()) if axis.name is not None]
    if (
        len(axes) == 2
        and reader.options.bipartite is None
        and may_be_two_kinds(axes[0], axes[1], True)
    ):
        raise DataError(f"the edges frame has the axes {listed(axes)}. {SIDES_ADVICE}")
    if len(axes) == 2 and reader.options.format is None:
        reader.choose(format="matrix")


def read_parquet(path: Path, reader: Reader) -> Table:
    with reading(path, pa.ArrowException), pyarrow.parquet.ParquetFile(path) as file:
        groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
        chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
        sizes = (max(8 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)
        check_inflation(path, sum(sizes))
        # A text that is stored once may be used in every row, so it is measured before copying.
        texts = [field.name for field in file.schema_arrow if "string" in str(field.type)[:12]]
        table = pyarrow.parquet.ParquetFile(path, read_dictionary=texts).read(use_threads=False)
        coded = (c for name in texts for c in table[name].chunks if pa.types.is_dictionary(c.type))
        lengths = (pc.binary_length(c.dictionary).take(c.indices).sum().as_py() or 0 for c in coded)
        check_inflation(path, sum(lengths))
        table = table.cast(file.schema_arrow)
    return from_frame(table, str(path), reader)


def _from_pandas(frame: Any, source: str, reader: Reader) -> Table:
    """An index becomes the first columns, unless it is the default one, which numbers the rows."""
    index, named = frame.index, [(str(name), series) for name, series in frame.items()]
    is_default = type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
    levels = [] if is_default and index.name is None else range(index.nlevels)
    keys = [
        (
            _UNNAMED_INDEX if index.names[n] is None else str(index.names[n]),
            index.get_level_values(n),
        )
        for n in levels
    ]
    # A column that was kept beside the index made from it says nothing new.
    kept = dict(named)
    keys = [(n, key) for n, key in keys if n not in kept or not np.array_equal(key, kept[n])]
    names, columns = [name for name, _ in keys + named], [_cells(one) for _, one in keys + named]
    is_numbered = not keys and list(frame.columns) == list(range(len(named)))  # As from NumPy.
    table = _table(source, names, columns, names[0] if len(keys) == 1 else None, reader)
    return replace(table, headed=not is_numbered)


def _cells(series: Any) -> Cells:
    try:
        cells = pa.array(series, from_pandas=True)
        if not isinstance(getattr(cells, "dictionary", cells).type, pa.BaseExtensionType):
            return cells
    except (pa.ArrowException, OverflowError):
        pass
    # The column mixes numbers and text, or holds such things as intervals and UUIDs.
    return pa.array(series.astype("string"), from_pandas=True)


def _stored_index(table: pa.Table) -> Any:
    """The index of the pandas frame that a table was made from: a column's name, or its values."""
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return stored[0] if len(stored) == 1 else None


def _table(
    source: str, names: list[str], columns: list[Cells], index: Any, reader: Reader
) -> Table:
    if isinstance(index, dict):  # Pandas stores an index that counts evenly as its bounds alone.
        counted, size = range(index["start"], index["stop"], index["step"]), len(columns[0])
        is_ids = len(counted) == size and (index["name"] is not None or counted != range(size))
        index = str(index["name"] or _UNNAMED_INDEX) if is_ids else None
        if index:
            names, columns = [*names, index], [*columns, pa.array(counted)]
    plain: dict[str, Cells] = {}
    named = dict(zip(distinct_names(names), columns, strict=True))
    coded = frozenset(name for name, cells in named.items() if pa.types.is_dictionary(cells.type))
    for name, cells in named.items():
        with blaming(source, f", column {name!r}", pa.ArrowException):
            plain |= _plain_columns(name, cells)
    return Table(
        source,
        plain,
        decimal=reader.options.decimal,
        coded=coded,
        index=index if index in plain else None,
    )


def _plain_columns(name: str, cells: Cells) -> dict[str, Cells]:
    """The column as numbers or as trimmed strings. Lists of numbers give one for each place."""
    if pa.types.is_dictionary(cells.type):
        kind = cells.type.value_type if _holds_numbers(cells.type.value_type) else pa.string()
        cells = cells.cast(pa.dictionary(cells.type.index_type, kind)).cast(kind)
    if pa.types.is_duration(cells.type):
        cells = pc.divide(cells.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    if _holds_numbers(cells.type):
        return {name: cells.cast(pa.float32()) if cells.type == pa.float16() else cells}
    if not pa.types.is_nested(cells.type):
        return {name: pc.utf8_trim_whitespace(cells.cast(pa.string()))}
    if _holds_numbers(getattr(cells.type, "value_type", pa.null())):
        lengths = pc.unique(pc.list_value_length(cells).drop_null()).to_pylist()
        if len(lengths) == 1 and lengths[0]:
            check_declared(name, lengths[0] * len(cells), "cells", len(pc.list_flatten(cells)))
            return {f"{name}[{n}]": pc.list_element(cells, n) for n in range(lengths[0])}
    return {name: pa.array([None if c is None else str(c) for c in cells.to_pylist()], pa.string())}


def _holds_numbers(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
