"""An edge list that arrives in blocks, as positions among its sorted ids, in scratch files.

Ids are numbered as they first appear, since their order is known only at the end. The stored
numbers are then replaced by positions, in place.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._support.files import require_disk
from gfnn_fast._support.resources import NotEnoughMemoryError, format_size, over_bound
from gfnn_fast._support.scratch import Spool, blocks
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.ids import Ids
from gfnn_fast.datasets.tables.table import Table
from gfnn_fast.graph.on_disk import BYTES_PER_NODE, LEAST_BYTES, SHARES, disk_bytes

# The two columns of ids, as `read_ids` gives them, and the weights.
Block: TypeAlias = tuple[list[Any], NDArray[np.float64] | None]

# A text id is a Python string, in a dictionary at first, and is copied for the checks and the file.
_BYTES_PER_TEXT_ID, _BYTES_PER_LETTER = 256, 4


class Further(Protocol):
    """The blocks of an edge list that follow its first."""

    done: float  # The share of the files that has been read.

    def like(self, first: Table) -> Iterator[Table]:
        """Each block, with the column names that the first one has been given."""


def spooled_edges(
    every_block: Iterable[Block], files: Further, reader: Reader
) -> tuple[list[Ids], list[NDArray[np.int32]], NDArray[np.float64] | None]:
    """The rising ids of each side, the sources and the targets among them, and the weights."""
    room = reader.room
    assert room is not None
    sides = [_Numbering() for _ in range(2 if reader.options.bipartite else 1)]
    ends = [Spool(room.folder, np.int32), Spool(room.folder, np.int32)]
    weights, reported = Spool(room.folder, np.float64), 0.0
    for number, (columns, values) in enumerate(every_block):
        if number == 0:
            pairs = int(len(columns[0]) / files.done)
            has_weights = values is not None or reader.options.merge == "sum"
            spooled = pairs * (8 if values is None else 16)
            require_disk([(room.folder, spooled + disk_bytes(pairs, has_weights))])
        for spool, side, column in zip(ends, (sides[0], sides[-1]), columns, strict=True):
            spool.append(side.number(column))
        if values is not None:
            weights.append(values)
        if (needed := LEAST_BYTES + sum(side.bytes for side in sides)) > room.memory:
            raise _too_many_ids(sum(map(len, sides)), needed, room.memory, files.done)
        room.advance(SHARES.reading * (files.done - reported))
        reported = files.done

    pa.default_memory_pool().release_unused()
    reader.room = room._replace(memory=room.memory - sum(side.text_bytes for side in sides))
    id_sets, positions = zip(*(side.finish() for side in sides), strict=True)
    arrays = [spool.finish() for spool in ends]
    for array, position in zip(arrays, (positions[0], positions[-1]), strict=True):
        for part in blocks(array.size):
            array[part] = position[array[part]]
    stored = weights.finish()
    return list(id_sets), arrays, stored if stored.size else None


def _too_many_ids(count: int, needed: int, memory: int, done: float) -> NotEnoughMemoryError:
    """The rest of the list is not read, so the amount that is sure to do is a generous one."""
    job, most = f"numbering the {count:,} ids in {done:.0%} of the list", int(needed / done)
    advice = f"if new ids keep coming as fast, the whole list needs {format_size(most)}"
    error = over_bound(needed, memory, job, advice if done < 1 else "")
    error.enough = most
    return error


class _Numbering:
    """Numbers ids from 0 as they first appear. Once one of them is text, all are."""

    def __init__(self) -> None:
        self._numbers = _native.IdTable()
        self._texts: dict[str, int] | None = None
        self.text_bytes = 0

    def __len__(self) -> int:
        return len(self._numbers if self._texts is None else self._texts)

    @property
    def bytes(self) -> int:
        """The most that these ids make any step of the build hold."""
        return BYTES_PER_NODE * len(self) + self.text_bytes

    def number(self, column: Any) -> NDArray[np.int32]:
        if self._texts is None:
            if isinstance(column, np.ndarray):
                return self._numbers.number(column.astype(np.int64, copy=False))
            self._texts = {}
            self._number_texts(map(str, self._numbers.ids().tolist()))
            self._numbers = _native.IdTable()
        cells = pc.cast(pa.array(column) if isinstance(column, np.ndarray) else column, pa.string())
        distinct = pc.unique(cells)
        return self._number_texts(distinct.to_pylist()).take(
            np.asarray(pc.index_in(cells, distinct))
        )

    def _number_texts(self, distinct: Iterable[str]) -> NDArray[np.int32]:
        assert self._texts is not None
        numbers = []
        for text in distinct:
            if (number := self._texts.get(text)) is None:
                number = self._texts[text] = len(self._texts)
                self.text_bytes += _BYTES_PER_TEXT_ID + _BYTES_PER_LETTER * len(text)
            numbers.append(number)
        return np.array(numbers, np.int32)

    def finish(self) -> tuple[Ids, NDArray[np.int32]]:
        """The ids in rising order, and the position among them of each number."""
        ids = self._numbers.ids() if self._texts is None else np.array(list(self._texts), object)
        self._numbers, self._texts = _native.IdTable(), None  # This frees their memory.
        order, positions = np.argsort(ids), np.empty(ids.size, np.int32)
        positions[order] = np.arange(ids.size, dtype=np.int32)
        return ids[order], positions
