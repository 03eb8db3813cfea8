"""Giving ids numbers as they stream by, and their positions once all have been seen."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast.graph.on_disk import BYTES_PER_NODE
from gfnn_fast.io.cells.column import Array
from gfnn_fast.io.cells.ids import by_value, chained, find, is_new

# In the graph a text id is a Python string, and it is copied for the checks and for the file.
_BYTES_PER_TEXT_ID, _BYTES_PER_LETTER = 256, 4


class Numbering:
    """An integer from 0 to below `slots` is its own number, which spares most lists any look-up.

    Other ids are numbered in hash tables, as they first appear. The numbers of integers follow the
    slots, and those of texts count down from -1.
    """

    def __init__(self, slots: int) -> None:
        self._is_used = np.zeros(slots, bool)
        self._integers, self._texts = _native.IdTable(), _native.TextTable()
        self._used_end = 0

    def __len__(self) -> int:
        in_slots = int(np.count_nonzero(self._is_used[: self._used_end]))
        return in_slots + len(self._integers) + len(self._texts)

    @property
    def text_bytes(self) -> int:
        return _BYTES_PER_TEXT_ID * len(self._texts) + _BYTES_PER_LETTER * self._texts.letters()

    @property
    def bytes(self) -> int:
        """The most that these ids make any step of a build hold."""
        return BYTES_PER_NODE * len(self) + self.text_bytes

    def number(self, ids: Array) -> NDArray[np.int32]:
        if ids.type != pa.int64():
            return ~self._number_texts(pa.chunked_array(ids).combine_chunks())
        values, slots = np.asarray(ids), self._is_used.size
        # Seen as unsigned, a negative id is huge.
        if (highest := int(values.view(np.uint64).max(initial=0))) < slots:
            self._is_used[values] = True
            self._used_end = max(self._used_end, highest + 1)
            return values.astype(np.int32)
        is_large = values.view(np.uint64) >= slots
        numbers = np.empty(values.size, np.int32)
        numbers[~is_large] = self.number(pa.array(values[~is_large]))
        numbers[is_large] = slots + self._integers.number(values[is_large])
        return numbers

    def finish(self, gaps: tuple[str, ...], as_typed: bool) -> tuple[Array, NDArray[Any] | None]:
        """The ids in rising order, and by each number its id's position, or -1 for one of `gaps`.

        There are no positions if the numbers are those already.
        """
        used, large = np.flatnonzero(self._is_used[: self._used_end]), self._integers.ids()
        if used.size == self._used_end == len(self):
            return pa.array(used), None
        starts, letters = self._texts.texts()
        buffers = pa.py_buffer(starts), pa.py_buffer(letters)
        texts = pa.LargeStringArray.from_buffers(starts.size - 1, *buffers).cast(pa.string())
        size = self._is_used.size + large.size if large.size else self._used_end
        numbers = np.concatenate([used, size - large.size + np.arange(large.size)])
        numbers = np.concatenate([numbers, ~np.arange(len(texts))])
        self._integers, self._texts = _native.IdTable(), _native.TextTable()  # This frees them.
        ids = chained(pa.array(used), pa.array(large), texts)
        is_id = (
            find(ids, pa.array(gaps, pa.string())) < 0 if len(texts) else np.ones(len(ids), bool)
        )
        numbers, spelled = numbers[is_id], ids.filter(is_id)
        ids = by_value(spelled)
        if as_typed and len(ids.unique()) < len(spelled.unique()):
            ids = spelled
        ids = ids.take(order := np.asarray(pc.sort_indices(ids)))
        is_first = is_new(ids)
        positions = np.full(size + len(texts), -1, np.int32)
        positions[numbers[order]] = np.cumsum(is_first) - 1
        return ids.filter(is_first), positions

    def _number_texts(self, texts: Array) -> NDArray[np.int32]:
        _, starts, letters = texts.buffers()
        if not len(texts):
            return np.empty(0, np.int32)
        own_starts = np.frombuffer(starts, np.int32)[texts.offset :][: len(texts) + 1]
        return self._texts.number(own_starts, np.frombuffer(letters or b"", np.uint8))
