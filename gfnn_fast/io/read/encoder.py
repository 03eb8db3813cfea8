"""Turning a node table into a feature matrix, under an encoding that is chosen already."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.scratch import zeros_within
from gfnn_fast._support.text import listed
from gfnn_fast.data import Features
from gfnn_fast.io.cells.column import Array, folded
from gfnn_fast.io.cells.dates import read_days
from gfnn_fast.io.cells.lists import tokens_of
from gfnn_fast.io.cells.numbers import one_spelling, read_numbers
from gfnn_fast.io.cells.table import Table
from gfnn_fast.io.errors import DataError
from gfnn_fast.io.files.limits import BYTES_PER_SPARSE_CELL, require_fit
from gfnn_fast.schema import LEAST_NODES, Column, Encoding, Schema, named

_FILE_NAME = re.compile(r"^[^:]+\.\w+:")
# A column is refused if training leads one to expect this many known texts, and under this share of
# them are there.
_TELLING_CELLS, _LEAST_KNOWN_SHARE = 20, 0.1
_MOST_DENSE_CATEGORIES = 1024
_COLUMNS_AT_ONCE = 32  # Rows are written in whole cache lines.
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Encoder:
    """It stays with its `Dataset`, for a model that was trained under another encoding."""

    table: Table
    array: Any  # The features that were given as an array, with no columns if there were none.
    schema: Schema  # It says how this table writes its dates and its lists.
    memory: int | None = None  # The user's bound.

    def encoded(
        self, encoding: Encoding, notes: list[str] | None = None, is_own: bool = False
    ) -> Features:
        """The encoded columns, and then those of the array. `is_own` if they gave the encoding."""
        array, notes = self.array, [] if notes is None else notes
        if encoding.array_width and array.shape[1] != encoding.array_width:
            raise DataError(
                f"the model needs an array of {encoding.array_width:,} columns as "
                f"{named('features')}, and the data's has {array.shape[1]:,}"
            )
        if encoding.array_width and not encoding.columns:
            unchanged: Features = array
            return unchanged
        if array.shape[1] and not encoding.array_width:
            notes.append("left out the feature array, which the earlier reading did not have")
        gaps: dict[str, int] = {}
        names = column_names(self.table, encoding)
        blocks = (
            self._categories(name, column, notes, is_own)
            if column.is_text
            else self._numbers(name, column, gaps)
            for column, name in zip(encoding.columns, names, strict=True)
        )
        features = self._side_by_side(blocks, encoding)
        if gaps:
            count = sum(gaps.values())
            notes.append(
                f"filled {count:,} empty cells with their column's mean: {listed([*gaps])}"
            )
        return features

    def _side_by_side(self, blocks: Iterator[Any], encoding: Encoding) -> Features:
        array = self.array if encoding.array_width else np.empty((self.array.shape[0], 0), "f")
        kind = np.result_type(np.float32, array.dtype)
        if is_sparse(array) or _is_mostly_zeros(encoding):
            advice = "allow more, or pass the array as a sparse matrix"
            size = 0 if is_sparse(array) else BYTES_PER_SPARSE_CELL * array.size
            require_fit("the feature array beside sparse columns", size, self.memory, advice)
            parts = map(sp.coo_array, [*blocks, array.astype(kind, copy=False)])
            return sp.csr_array(sp.hstack(list(parts)))
        shape = (len(array), encoding.width)
        encoded = zeros_within(self.memory, shape, kind) if array.size else np.empty(shape, kind)
        dense, start = (block.toarray() if is_sparse(block) else block for block in blocks), 0
        while some := list(islice(dense, _COLUMNS_AT_ONCE)):
            together = np.concatenate([block.T for block in some]).T
            encoded[:, start : start + together.shape[1]] = together
            start += together.shape[1]
        encoded[:, start:] = array
        return encoded

    def _categories(self, name: str, column: Column, notes: list[str], is_own: bool) -> Any:
        separator = column.separator and self.schema.separators.get(name, column.separator)
        cells, rows = tokens_of(self.table.columns[name], separator)
        distinct = pc.unique(cells := folded(cells))
        texts, numbers = distinct.to_pylist(), np.asarray(pc.index_in(cells, distinct))
        place = {one: number for number, one in enumerate(column.categories) if one}
        place = {one_spelling(one): number for one, number in place.items()} | place
        found = [place[one] if one in place else place.get(one_spelling(one), -1) for one in texts]
        places, shape = np.array(found, np.int64)[numbers], (len(self.table), column.width)
        block = _ones(rows[places >= 0], places[places >= 0], shape).minimum(1)
        if not is_own:
            self._check_known(name, column, int((places >= 0).sum()), cells.filter(places < 0))
        if column.shared:
            # Feature hashing (Weinberger et al. 2009). With two hashes, few texts look alike.
            keys = map(one_spelling, texts) if column.hashes_values else texts
            hashes = np.array([zlib.crc32(key.encode()) for key in keys], np.int64)
            for slots in (hashes, hashes // column.shared):
                own = len(column.categories) + slots[numbers[places < 0]] % column.shared
                block += _ones(rows[places < 0], own, shape)
        elif (places < 0).any() and any(column.categories):
            notes.append(_note_on_unseen(name, column, cells.filter(places < 0)))
        return block

    def _check_known(self, name: str, column: Column, seen: int, unseen: Array) -> None:
        """Refuse a column that has other texts than in training, as a recoded one has."""
        withheld = (LEAST_NODES - 1) * column.categories.count("")
        expected = (seen + len(unseen) - withheld) * (column.named_share if column.shared else 1)
        known = list(filter(None, column.categories))
        if known and expected >= _TELLING_CELLS and seen < _LEAST_KNOWN_SHARE * expected:
            raise DataError(
                f"{self.table.source}: {len(unseen):,} of the {seen + len(unseen):,} cells of "
                f"{name!r} were not seen in training, such as "
                f"{listed(unseen.unique().to_pylist(), 3)}, where it saw {listed(known, 3)}; write "
                "them as in training, empty the column to predict without it, or train again"
            )

    def _numbers(self, name: str, column: Column, gaps: dict[str, int]) -> NDArray[np.float32]:
        """The empty cells are counted into `gaps`. Those of a column's other types are none."""
        order = self.schema.day_first.get(name, column.day_first)
        applies = self.table.columns[name].applies
        values = feature_values(self.table, name, column.dates, order)
        block, is_gap = np.zeros((len(values), column.width), np.float32, "F"), np.isnan(values)
        np.subtract(values, column.offset, out=block[:, 0], casting="same_kind")
        if is_gap.any():
            block[is_gap, 0] = column.fill - column.offset
            is_gap = is_gap if applies is None else is_gap & applies
            block[:, 1:] = is_gap[:, None]
            gaps |= {name: int(is_gap.sum())} if is_gap.any() else {}
        return block


def _is_mostly_zeros(encoding: Encoding) -> bool:
    """It is so with tokens or very many categories, unless a dense array is wider than they are."""
    texts = [column for column in encoding.columns if column.is_text]
    width, has_tokens = sum(one.width for one in texts), any(one.separator for one in texts)
    return (has_tokens or width > _MOST_DENSE_CATEGORIES) and width > encoding.array_width


def column_names(table: Table, encoding: Encoding) -> list[str]:
    """The table's name for each column of the encoding."""
    wanted = [column.name for column in encoding.columns]
    # A name that two tables share has a file's name in front, and the file may be another now.
    by_suffix = {_FILE_NAME.sub("", name): name for name in table.names if _FILE_NAME.match(name)}
    names = [
        name
        if name in table.columns
        else table.headed_by([name]) or by_suffix.get(_FILE_NAME.sub("", name), "")
        for name in wanted
    ]
    if absent := [one for one, name in zip(wanted, names, strict=True) if not name]:
        raise DataError(f"{table.source} lacks columns that the model needs: {listed(absent)}")
    return names


def feature_values(
    table: Table, name: str, are_dates: bool, day_first: bool | None, choices: Any = ()
) -> NDArray[np.float64]:
    """A column as numbers that float32 can hold, with NaN for its gaps."""
    values, unreadable = (
        read_days(table, name, day_first) if are_dates else read_numbers(table, name)
    )
    if not max(values.max(initial=0), -values.min(initial=0)) <= _LARGEST:
        problem = "is no date" if are_dates else "is no finite number"
        table.refuse(name, unreadable | np.isinf(values), problem, "mend it", choices)
        table.refuse(
            name, np.abs(values) > _LARGEST, "is too large for float32", "mend it", choices
        )
    return values


def _ones(rows: NDArray[Any], places: NDArray[Any], shape: tuple[int, int]) -> Any:
    return sp.csr_array((np.ones(rows.size, np.float32), (rows, places)), shape)


def _note_on_unseen(name: str, column: Column, unseen: Array) -> str:
    texts = listed(unseen.unique().to_pylist())
    note = f"read {len(unseen):,} cells of {name!r} as empty, since training did not see {texts}"
    return f"{note} in {LEAST_NODES} or more rows" if "" in column.categories else note
