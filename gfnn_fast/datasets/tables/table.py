"""A table of cells as they were typed, and the way to its columns by name."""

import fnmatch
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.tables.names import key

Cells: TypeAlias = Any  # One column, as an Arrow array.
Row: TypeAlias = list[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of trimmed strings, or of numbers where the source stores numbers."""

    source: str  # What messages call it.
    columns: dict[str, Cells]  # Without a header, they are named "1", "2" and so on.
    headed: bool | None = True  # None until it is known whether the first row is a header.
    decimal: str | None = None  # The decimal mark if it is settled; "?" if even "." is doubtful.
    index: str | None = None  # The column of ids, such as a DataFrame's index, if it is known.
    titles: Sequence[Row] = ()  # The rows of another length above the table.
    comments: Sequence[Row] = ()  # The comments above the table, without their marks.
    empty_rows: int = 0  # How many rows of empty cells were skipped within the table.
    rows_before: int = 0  # How many of its file's rows came in earlier blocks.
    coded: frozenset[str] = frozenset()  # The columns that a DataFrame declares as categories.
    is_array: bool = False  # Whether it was stored as an array, whose rows count from 0.
    side_rows: dict[str, Any] = field(default_factory=dict)  # Masks, for the columns of one side.

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @cached_property
    def names(self) -> list[str]:
        return list(self.columns)

    def text(self, name: str) -> Cells:
        """The column as strings, in which an empty cell is ""."""
        return pc.cast(self.columns[name], pa.string()).fill_null("")

    def applies(self, name: str) -> NDArray[np.bool_]:
        """The mask of rows that the column is about."""
        return self.side_rows[name] if name in self.side_rows else np.ones(len(self), bool)

    def rows(self, start: int, stop: int) -> list[Row]:
        columns = (cells[start:stop].to_pylist() for cells in self.columns.values())
        return [list(map(str, row)) for row in zip(*columns, strict=True)]

    def below(self, count: int, header: Row | None) -> "Table":
        """The table without its first rows, under this header or under none."""
        names = distinct_names(header) if header else self.names
        columns = dict(zip(names, (cells[count:] for cells in self.columns.values()), strict=True))
        return replace(self, columns=columns, headed=bool(header))

    def take(self, rows: NDArray[Any]) -> "Table":
        """The given rows, in which -1 gives empty cells."""
        indices = pa.array(rows, mask=rows < 0)
        return replace(self, columns={name: c.take(indices) for name, c in self.columns.items()})

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            own_name = name.partition(":")[2] if name in self.side_rows else name
            for spelling in {key(name), key(own_name)}:
                names.setdefault(spelling, []).append(name)
        return names

    def headed_by(self, usual_names: Iterable[str]) -> str | None:
        """The column that bears the earliest of these names, in any case or spacing."""
        return next((self._by_key[k][0] for k in map(key, usual_names) if k in self._by_key), None)

    def matching(self, wanted: str) -> list[str]:
        """Columns by name, by number, by name in another case or spacing, or by pattern."""
        if wanted in self.columns:
            return [wanted]
        if re.fullmatch(r"-?[1-9]\d{0,8}", wanted) and abs(number := int(wanted)) <= len(
            self.names
        ):
            return [self.names[number - 1 if number > 0 else number]]
        if alike := self._by_key.get(key(wanted)):
            if len(alike) > 1 and not self.side_rows:
                raise DataError(f"{self.source}: {wanted!r} could be {listed(alike)}; spell it so")
            return alike
        if f"{wanted}[0]" in self.columns:  # A column of lists has become one for each place.
            return [name for name in self.names if name.startswith(f"{wanted}[")]
        if set(wanted) & set("*?["):
            return [name for name in self.names if fnmatch.fnmatch(name.lower(), wanted.lower())]
        parts = [self.matching(part.strip()) for part in wanted.split(",") if "," in wanted]
        return [name for part in parts for name in part] if all(parts) else []

    def select(self, wanted: Iterable[str]) -> list[str]:
        names = []
        for one in wanted:
            if not (found := self.matching(one)):
                known = listed(self.names, 12) if self.headed else f"1 to {len(self.columns)}"
                raise DataError(f"{self.source} has no column {one!r}; its columns are {known}")
            names += found
        return list(dict.fromkeys(names))

    def column(self, wanted: str) -> str:
        if len(names := self.select([wanted])) > 1:
            raise DataError(f"{self.source}: {wanted!r} matches {listed(names)}; name one column")
        return names[0]

    def refuse(self, name: str, bad: Any, problem: str) -> None:
        """If the mask `bad` is true anywhere, raise an error that shows the first such cell."""
        if (rows := np.flatnonzero(np.asarray(bad))).size:
            cell = self.text(name)[int(rows[0])].as_py()
            more = f", like {rows.size - 1:,} more" if rows.size > 1 else ""
            place = (
                f"{self.source}, column {name!r}, data row {self.rows_before + rows[0] + 1:,}{more}"
            )
            raise DataError(f"{place}: {listed([cell])} {problem}")


def common_decimal(tables: Iterable[Table]) -> str | None:
    """The decimal mark of tables that are put together. One never lends its comma to another."""
    marks = {table.decimal for table in tables}
    if len(marks) == 1:
        return marks.pop()
    return None if marks <= {None, "."} else "?"


def numbered(columns: Iterable[Cells]) -> dict[str, Cells]:
    return {str(number): cells for number, cells in enumerate(columns, 1)}


def distinct_names(header: Sequence[str]) -> list[str]:
    """Nameless columns are called as pandas calls them, and repeated names are numbered."""
    seen: Counter[str] = Counter()
    names: dict[str, None] = {}
    for number, cell in enumerate(header):
        name = stem = cell.strip() or f"Unnamed: {number}"
        while name in names:
            seen[stem] += 1
            name = f"{stem} ({seen[stem] + 1})"
        names[name] = None
    return list(names)


def folded(cells: Cells) -> Cells:
    """The cells without differences of letter case or of Unicode form."""
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        distinct = pc.unique(cells)
        forms = [unicodedata.normalize("NFKC", one) for one in distinct.to_pylist()]
        cells = pa.array(forms, pa.string()).take(pc.index_in(cells, distinct))
    return pc.utf8_lower(cells)


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    """The mask of cells that the regular expression matches in full."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"), bool)
