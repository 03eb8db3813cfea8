"""A table of cells as they were typed, and the way to its columns by name."""

import fnmatch
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.datasets.files import DataError

Cells: TypeAlias = Any  # one column, as an Arrow array


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns. Those of a text file are trimmed strings; Parquet keeps its number types.

    Without a header the columns are named "1", "2" and so on. `headed` is None where the first row
    could be either; it is then still among the data, and `with_header` takes it out. `decimal` is
    the decimal mark if the user or the file settles it, and "?" if the file makes "." doubtful.
    """

    path: Path
    columns: dict[str, Cells]
    headed: bool | None = True
    decimal: str | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def text(self, name: str) -> Cells:
        """The column as strings, in which an empty cell is ""."""
        return pc.cast(self.columns[name], pa.string()).fill_null("")

    def first_row(self) -> list[str]:
        return [str(cells[0].as_py()) for cells in self.columns.values()]

    def with_header(self) -> "Table":
        rest = (cells[1:] for cells in self.columns.values())
        columns = dict(zip(distinct_names(self.first_row()), rest, strict=True))
        return replace(self, columns=columns, headed=True)

    def take(self, rows: NDArray[Any]) -> "Table":
        """The given rows, in which -1 gives empty cells."""
        indices = pa.array(rows, mask=rows < 0)
        return replace(self, columns={name: c.take(indices) for name, c in self.columns.items()})

    def without(self, names: Iterable[str | None]) -> "Table":
        gone = set(names)
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in gone})

    def headed_by(self, keys: Iterable[str]) -> str | None:
        """The column that bears the earliest of these usual names."""
        names = {key(name): name for name in reversed(self.columns)}
        return next((names[one] for one in keys if one in names), None)

    def matching(self, wanted: str) -> list[str]:
        """Columns by name, by number, by name in another case or spacing, or by pattern."""
        if wanted in self.columns:
            return [wanted]
        if re.fullmatch(r"-?[1-9]\d{0,8}", wanted) and abs(int(wanted)) <= len(self.columns):
            return [self.names[int(wanted) - (int(wanted) > 0)]]
        if alike := [name for name in self.columns if key(name) == key(wanted)]:
            if len(alike) > 1:
                raise DataError(f"{self.path}: {wanted!r} could be {listed(alike)}; spell it so")
            return alike
        return [name for name in self.columns if fnmatch.fnmatch(name.lower(), wanted.lower())]

    def select(self, wanted: Sequence[str]) -> list[str]:
        names = []
        for one in wanted:
            found = self.matching(one)
            if not found and "," in one:
                found = self.select([part.strip() for part in one.split(",")])
            if not found:
                known = listed(self.names, 12) if self.headed else f"1 to {len(self.columns)}"
                raise DataError(f"{self.path} has no column {one!r}; its columns are {known}")
            names += found
        return list(dict.fromkeys(names))

    def column(self, wanted: str) -> str:
        names = self.select([wanted])
        if len(names) > 1:
            raise DataError(f"{self.path}: {wanted!r} matches {listed(names)}; name one column")
        return names[0]

    def fault(self, name: str, bad: Any, problem: str) -> DataError:
        """An error that shows the first of the cells where the mask `bad` is true."""
        rows = np.flatnonzero(np.asarray(bad))
        cell = self.text(name)[int(rows[0])].as_py()
        more = f", like {rows.size - 1:,} more" if rows.size > 1 else ""
        return DataError(
            f"{self.path}, column {name!r}, data row {rows[0] + 1:,}{more}: {cell[:60]!r} {problem}"
        )


def key(name: str) -> str:
    """A column name without its case, spaces and joining marks."""
    return re.sub(r"[\s_.:#-]", "", unicodedata.normalize("NFKC", name)).casefold()


def folded(cells: Cells) -> Cells:
    """The cells without differences of letter case or of Unicode form."""
    plain = pc.all(pc.string_is_ascii(cells), min_count=0).as_py()
    if not plain:
        distinct = pc.unique(cells)
        forms = [unicodedata.normalize("NFKC", one) for one in distinct.to_pylist()]
        cells = pa.array(forms, pa.string()).take(pc.index_in(cells, distinct))
    return pc.utf8_lower(cells)


def distinct_names(header: Sequence[str]) -> list[str]:
    """Nameless columns are called as pandas calls them, and repeated names are numbered."""
    seen: Counter[str] = Counter()
    names = []
    for number, cell in enumerate(header):
        name = cell.strip() or f"Unnamed: {number}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def is_unnamed(name: str) -> bool:
    return name.startswith(("Unnamed: ", "__index_level_"))


def listed(items: Sequence[Any], limit: int = 6) -> str:
    shown = ", ".join(repr(item)[:60] for item in items[:limit])
    return shown + f" and {len(items) - limit:,} more" * (len(items) > limit)


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    """The mask of cells that the regular expression matches in full."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"), bool)
