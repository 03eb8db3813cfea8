"""Reading a large edge list a block at a time: text, Parquet or .npy, in one file or in parts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gfnn_fast._support.scratch import blocks
from gfnn_fast._support.text import listed
from gfnn_fast.datasets.arrays import map_npy
from gfnn_fast.datasets.files import DataError, check_inflation, read_text_blocks, reading
from gfnn_fast.datasets.formats import frames, grids
from gfnn_fast.datasets.formats.signatures import TEXT
from gfnn_fast.datasets.formats.sizes import reading_bytes
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables import names
from gfnn_fast.datasets.tables.header import refuse_repeats
from gfnn_fast.datasets.tables.numbers import decimal_mark, is_number
from gfnn_fast.datasets.tables.table import Table, distinct_names
from gfnn_fast.datasets.tables.text import Dialect, has_doubled_colons, read_delimited, read_further

STREAMED = (TEXT, "Parquet", "NumPy array")

# Parsing a block holds about ten times its size. The first must also show the file's dialect.
_BLOCK_SHARE_OF_MEMORY = 1 / 64
_LEAST_BLOCK_BYTES, _MOST_BLOCK_BYTES = 1 << 14, 1 << 24
_BYTES_PER_ROW = 16  # Of an array, for sizing its blocks.

Blocks: TypeAlias = Iterator[tuple[Table, float]]  # Each with the share of its file that is read.


class EdgeStream:
    """The blocks of some files of one kind. `first` is as the whole file's table would be."""

    def __init__(self, paths: Sequence[Path], kind: str, memory: int, reader: Reader) -> None:
        self._reader, self._kind, self.done = reader, kind, 0.0
        self._dialect: Dialect | None = None
        self._is_doubled = False  # Whether "::" parts the cells, as in MovieLens.
        self._decimal_marks: set[str] = set()  # Those that the weights have been read with.
        share = int(_BLOCK_SHARE_OF_MEMORY * memory)
        self._block_bytes = min(max(share, _LEAST_BLOCK_BYTES), _MOST_BLOCK_BYTES)
        self._tables = self._of_all(paths)
        if (first := next(self._tables, None)) is None:
            raise DataError(f"{paths[0]} has no edges")
        self.first = first

    def like(self, first: Table) -> Iterator[Table]:
        """The further blocks, under the header that `first` has been found to have."""
        source, header, rows_before = first.source, first.names, len(first)
        self._check_decimal_marks(first)
        for table in filter(len, self._tables):
            if table.source != source:
                source, rows_before = table.source, 0
                if self._kind == TEXT:
                    table, header = _below_header(table, first)
                elif _own_names(table) != _own_names(first):
                    raise _unlike(source, table.names, first)
            table = replace(table, rows_before=rows_before)
            rows_before += len(table)
            if len(table):
                table = _named(table, header, first) if self._kind == TEXT else table
                self._check_decimal_marks(table)
                yield table

    def _check_decimal_marks(self, table: Table) -> None:
        """Each block's weights are read on their own, so a later 1,5 casts doubt on a 1.250."""
        options = self._reader.options
        if self._kind != TEXT or options.decimal or not options.weight_column:
            return
        cells = table.columns[options.weight_column]
        with_commas = cells.filter(pc.match_substring(cells, ","))
        if len(with_commas) and decimal_mark([with_commas]) == ",":
            self._decimal_marks.add(",")
        elif table.decimal != "," and pc.any(pc.match_substring(cells, ".")).as_py():
            self._decimal_marks.add(".")
        if len(self._decimal_marks) > 1:
            raise DataError(
                f"{table.source}: some weights have a decimal comma, and others far from them a "
                "point; pass --decimal . or ,"
            )

    def _of_all(self, paths: Sequence[Path]) -> Iterator[Table]:
        read = {TEXT: self._text, "Parquet": self._parquet, "NumPy array": self._array}[self._kind]
        sizes = [path.stat().st_size for path in paths]
        before, total = 0, sum(sizes)
        for path, size in zip(paths, sizes, strict=True):
            for table, share in read(path):
                self.done = (before + share * size) / total
                yield table
            before += size

    def _text(self, path: Path) -> Blocks:
        options, lines = self._reader.options, 0
        for content, share in read_text_blocks(path, options.encoding, self._block_bytes):
            self._is_doubled |= self._dialect is None and has_doubled_colons(content)
            content = content.replace(b"::", b"\t") if self._is_doubled else content
            if self._dialect is None:
                self._dialect = Dialect.of(str(path), content, options)
                yield read_delimited(str(path), content, self._reader), share
            else:
                yield read_further(str(path), content, self._dialect, lines, options), share
            lines += content.count(b"\n")

    def _parquet(self, path: Path) -> Blocks:
        rows = inflated = 0
        with (
            reading(path, pa.ArrowException),
            pyarrow.parquet.ParquetFile(
                path, buffer_size=self._block_bytes, pre_buffer=False
            ) as file,
        ):
            row_bytes = reading_bytes(path, "Parquet") / max(file.metadata.num_rows, 1)
            size = int(self._block_bytes / max(row_bytes, _BYTES_PER_ROW)) + 1
            for batch in file.iter_batches(size, use_threads=False):
                rows, inflated = rows + batch.num_rows, inflated + batch.nbytes
                check_inflation(path, inflated)
                table = frames.from_frame(pa.table(batch), str(path), self._reader)
                yield table, rows / file.metadata.num_rows

    def _array(self, path: Path) -> Blocks:
        ends = grids.ends_in(str(path), map_npy(path), self._reader)
        if ends is None:
            raise DataError(f"{path} is too large for a dense matrix; save its edges as m x 2 ends")
        for part in blocks(ends.shape[1], self._block_bytes // _BYTES_PER_ROW):
            yield grids.ends_table(str(path), ends[:, part]), part.stop / ends.shape[1]


def _below_header(table: Table, first: Table) -> tuple[Table, list[str]]:
    """A later part's rows and their names. It may repeat the header, in any order, or have none."""
    row = table.rows(0, 1)[0]
    header = distinct_names([row[0].lstrip("#% "), *row[1:]])[: len(first.names)]
    if first.headed and sorted(header) == sorted(first.names):
        return table.below(1, None), header
    if first.headed and table.comments and sorted(table.comments[-1]) == sorted(first.names):
        return table, table.comments[-1]
    has_numbers = any(is_number(cell) for one in first.rows(0, 1) for cell in one)
    if (has_numbers or names.heads_edges(row)) and not any(map(is_number, row)):
        raise _unlike(table.source, row, first)
    return table, first.names


def _named(table: Table, header: list[str], first: Table) -> Table:
    """A further block of text, with the header and the decimal mark of the first."""
    # The first block has lost any columns at its right edge that were empty there.
    columns = dict(zip(header, table.columns.values(), strict=False))
    others = {name: table.columns[name] for name in table.names[len(header) :]}
    columns |= {n: cells for n, cells in others.items() if pc.max(pc.binary_length(cells)).as_py()}
    decimal = first.decimal if table.decimal in (None, "?") else table.decimal
    table = replace(table, columns=columns, headed=first.headed, decimal=decimal)
    if first.headed:
        refuse_repeats(table, header)
    return table


def _own_names(table: Table) -> set[str]:
    """Pandas stores an index only with those parts in which it has gaps."""
    return {name for name in table.names if not names.is_unnamed(name)}


def _unlike(source: str, columns: list[str], first: Table) -> DataError:
    return DataError(
        f"{source} has the columns {listed(columns)}, unlike {first.source}; "
        "the parts of an edge list must be alike, so move other files out of their folder"
    )
