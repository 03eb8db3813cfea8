"""A file of named arrays that can be mapped in place, each with a checksum (docs/formats.md).

The table of contents comes last, so an array can be written before its length is known.
"""

import json
import struct
import sys
import zlib
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

MAGIC = b"gfnngraf"
# The magic, the version, and the CRC-32 and the length of the table.
HEADER = struct.Struct("<8sIIQ")

POSITIVE = 5e-324, sys.float_info.max  # The range of a weight.

_ALIGNMENT = 64
_PIECE_BYTES = 1 << 20  # A piece stays in the cache from its checksum to its next use.


class ContainerWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._arrays = file, dict[str, Any]()
        file.write(bytes(HEADER.size))

    def add(self, name: str, dtype: DTypeLike, blocks: Iterable[NDArray[Any]]) -> None:
        """Write the blocks one after another, as one flat array."""
        padding = bytes(-self._file.tell() % _ALIGNMENT)
        self._file.write(padding)
        start, checksum = self._file.tell(), zlib.crc32(padding)
        for block in blocks:
            for piece in _pieces(np.ascontiguousarray(block, dtype)):
                checksum = zlib.crc32(piece.data, checksum)
                self._file.write(piece.data)
        self._arrays[name] = {"start": start, "end": self._file.tell(), "crc32": checksum}

    def finish(self, version: int, facts: dict[str, Any]) -> None:
        table = json.dumps({"facts": facts, "arrays": self._arrays}).encode()
        self._file.write(table)
        self._file.seek(0)
        self._file.write(HEADER.pack(MAGIC, version, zlib.crc32(table), len(table)))


class Container:
    """The mapped bytes of a file. Any damage raises ValueError, or KeyError for a missing name."""

    def __init__(self, content: NDArray[np.uint8]) -> None:
        _, _, self.checksum, length = HEADER.unpack(content[: HEADER.size].tobytes())
        self._body, table = np.split(content, [max(content.size - length, HEADER.size)])
        if table.size != length or zlib.crc32(table.data) != self.checksum:
            raise ValueError("it is cut short, or the checksum of its table is wrong")
        stored = json.loads(table.tobytes())
        self.facts: dict[str, Any] = stored["facts"]
        self._arrays = stored["arrays"]
        # An array's checksum starts where the array before it ends, so that no byte escapes.
        ends = [HEADER.size, *(place["end"] for place in self._arrays.values())]
        self._padded_starts = dict(zip(self._arrays, ends, strict=False))
        if ends[-1] != self._body.size:
            raise ValueError("its length does not match its table")

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def read(
        self, name: str, dtype: DTypeLike, size: int, within: tuple[float, float] | None = None
    ) -> NDArray[Any]:
        """An array of `size` values, after one pass that checks its checksum and their range."""
        place = self._arrays[name]
        array: NDArray[Any] = self._body[place["start"] : place["end"]].view(dtype)
        if array.size != size or not array.flags.aligned:
            raise ValueError(f"the array {name!r} has the wrong length or place")
        checksum = zlib.crc32(self._body[self._padded_starts[name] : place["start"]].data)
        for piece in _pieces(array):
            checksum = zlib.crc32(piece.data, checksum)
            if within and not within[0] <= piece.min() <= piece.max() <= within[1]:
                raise ValueError(f"a value of the array {name!r} is out of range")
        if checksum != place["crc32"]:
            raise ValueError(f"the checksum of the array {name!r} is wrong")
        return array

    def read_starts(self, name: str, parts: int) -> NDArray[np.int64]:
        """Where each part of another array starts, and where the last one ends."""
        starts = self.read(name, np.int64, parts + 1)
        if starts[0] != 0 or (starts[1:] < starts[:-1]).any():
            raise ValueError(f"the array {name!r} does not rise from 0")
        return starts


def _pieces(array: NDArray[Any]) -> Iterable[NDArray[Any]]:
    step = _PIECE_BYTES // array.itemsize
    return (array[start : start + step] for start in range(0, array.size, step))
