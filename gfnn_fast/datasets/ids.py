"""Node ids: integers where the text is exactly an integer's, and otherwise the text itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.datasets.files import DataError
from gfnn_fast.datasets.table import Cells, Table, folded, listed, matches

_SAVETXT = r"-?\d\.\d{15,}e[+-]\d+"
_CELLS_PER_SLICE = 1 << 18
_SLOTS_PER_ID = 4  # a look-up array is used only while it is this small beside the ids


@dataclass(frozen=True, eq=False)
class Ids:
    """A column of ids. `numbers` is set if all are integers: "7" and "7.0" are, "007" is not."""

    cells: Cells
    numbers: NDArray[np.signedinteger] | None

    @classmethod
    def of(cls, ids: Any) -> "Ids":
        """From a graph's ids, which are integers or strings."""
        ids = np.asarray(ids)
        if ids.dtype.kind in "iu":
            return cls(pa.array(ids), ids.astype(np.int64, copy=False))
        return cls(pa.array(ids, pa.string()), None)

    @classmethod
    def read(cls, table: Table, name: str) -> "Ids":
        cells = table.columns[name]
        numbers = whole_numbers(cells)
        if numbers is None:
            if pa.types.is_floating(cells.type):
                bad = ~_is_exact(np.asarray(cells))
                raise table.fault(name, bad, "is no exact id; store ids as integers or text")
            if (empty := np.asarray(pc.equal(table.text(name), ""))).any():
                raise table.fault(name, empty, "is an empty id; fill it in or delete the row")
            if (broken := np.asarray(pc.match_substring(table.text(name), "\n"))).any():
                raise table.fault(name, broken, "is an id with a line break; is a quote left open?")
            if is_total(table, name) and whole_numbers(cells[:-1]) is not None:
                raise total_row(table)
        return cls(cells, numbers)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def text(self) -> Cells:
        return pc.cast(self.cells, pa.string())

    def values(self) -> NDArray[Any]:
        """The ids as a graph keeps them."""
        return np.asarray(self.text, object) if self.numbers is None else _wide(self.numbers)

    def positions_of(self, wanted: "Ids") -> NDArray[np.int32]:
        """The first position of each wanted id among these, or -1."""
        if self.numbers is None or wanted.numbers is None:
            found = pc.index_in(wanted.text, self.text)
        else:
            found = pc.index_in(pa.array(_wide(wanted.numbers)), pa.array(_wide(self.numbers)))
        return np.asarray(found.fill_null(-1), np.int32)

    def repeats(self) -> NDArray[np.bool_]:
        return np.asarray(self.positions_of(self) != np.arange(len(self)))

    def oddities(self) -> list[str]:
        """Notes on distinct ids that may be slips. Ids are compared as typed, so none is mended."""
        if self.numbers is not None:
            return []
        notes, text, plain = [], self.text, Ids(folded(self.text), None)
        first = plain.positions_of(plain)
        if (alike := np.flatnonzero(first != np.arange(len(self)))).size:
            notes.append(
                f"kept apart {alike.size:,} ids that differ from another only in case or Unicode "
                f"form, such as {text[first[alike[0]]].as_py()!a} and {text[alike[0]].as_py()!a}"
            )
        words = text.filter(~matches(text, r"-?\d+"))
        if 0 < 4 * len(words) < len(self):
            notes.append(f"most ids are integers, but not {listed(words.to_pylist())}")
        return notes


def is_total(table: Table, name: str) -> bool:
    """Whether the column ends as a spreadsheet's row of sums starts."""
    return bool(matches(table.text(name)[-1:], r"(?i)(grand )?(totals?|sum):?").any())


def total_row(table: Table) -> DataError:
    return DataError(f"{table.path} ends in a row of totals, which is no node; delete that row")


def whole_numbers(cells: Cells) -> NDArray[np.signedinteger] | None:
    """The column as integers, if nothing that tells two cells apart is lost."""
    if cells.null_count:
        return None
    if pa.types.is_floating(cells.type):
        values = np.asarray(cells)
        return values.astype(np.int64) if _is_exact(values).all() else None
    if pa.types.is_string(cells.type) and len(cells) and "." in cells[0].as_py():
        if matches(cells, _SAVETXT).all():
            return whole_numbers(pc.cast(cells, pa.float64()))
        if not matches(cells, r"-?\d+\.0+").all():
            return None
        cells = pc.replace_substring_regex(cells, r"\.0+$", "")
    # In slices and in 32 bits while they suffice: fresh memory is much of a long column's cost.
    numbers: NDArray[np.signedinteger] = np.empty(len(cells), np.int32)
    for start in range(0, len(cells), _CELLS_PER_SLICE):
        part = cells[start : start + _CELLS_PER_SLICE]
        try:
            values = np.asarray(pc.cast(part, pa.int64()))
        except pa.ArrowInvalid:
            return None
        if pa.types.is_string(cells.type) and not _is_plainly_written(part):
            return None
        if values.min() < -(2**31) or values.max() >= 2**31:
            numbers = _wide(numbers)
        numbers[start : start + len(part)] = values
    return numbers


def _wide(numbers: NDArray[np.signedinteger]) -> NDArray[np.int64]:
    return numbers.astype(np.int64, copy=False)


def _is_plainly_written(cells: Cells) -> bool:
    """Arrow also reads 007, 0x7 and -0, which all sort before "1"."""
    odd = cells.filter(pc.less(cells, "1"))
    return bool(pc.cast(pc.cast(odd, pa.int64()), pa.string()).equals(odd))


def _is_exact(values: NDArray[Any]) -> NDArray[np.bool_]:
    limit = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return np.asarray((values == np.round(values)) & (np.abs(values) < limit))


def number_nodes(*columns: Ids) -> tuple[Ids, list[NDArray[np.int32]]]:
    """The distinct ids in rising order, and each column as positions among them."""
    numbers = [column.numbers for column in columns if column.numbers is not None]
    if len(numbers) < len(columns):
        columns = tuple(Ids(column.text, None) for column in columns)
        distinct = pc.unique(pa.chunked_array([pc.unique(column.cells) for column in columns]))
        nodes = Ids(distinct.sort(), None)
        return nodes, [nodes.positions_of(column) for column in columns]
    highest = max(int(column.max(initial=0)) for column in numbers)
    lowest = min(int(column.min(initial=0)) for column in numbers)
    if lowest < 0 or highest > _SLOTS_PER_ID * sum(map(len, numbers)):
        distinct = pc.unique(pa.chunked_array(list(map(_wide, numbers))))
        nodes = Ids.of(np.sort(np.asarray(distinct)))
        return nodes, [nodes.positions_of(column) for column in columns]
    used = np.zeros(highest + 1, bool)
    for column in numbers:
        used[column] = True
    if used.all():
        return Ids.of(np.arange(used.size)), [
            column.astype(np.int32, copy=False) for column in numbers
        ]
    position = np.cumsum(used, dtype=np.int32) - 1
    return Ids.of(np.flatnonzero(used)), [position[column] for column in numbers]
