"""Arrays in scratch files. The system pages them in and out, so they count against no bound.

A scratch file has no name, so it goes with its array, even if the process is killed.
"""

import math
import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gfnn_fast._support.files import require_disk, temporary_folder
from gfnn_fast._support.resources import ALWAYS_FREE, available_memory

_BLOCK_ITEMS = 1 << 16  # A few temporaries of this many numbers fit the cache.
_SHARE_OF_BOUND, _SHARE_OF_FREE = 1 / 8, 1 / 2  # The most that one input array keeps in memory.


def is_mapped(array: object) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def map_whole(file: BinaryIO | Path) -> NDArray[np.uint8]:
    """The bytes of a file that is about to be read from end to end."""
    content = np.memmap(file, np.uint8, "r")
    if isinstance(content.base, mmap.mmap):
        with suppress(AttributeError, OSError):  # With this advice Linux reads in larger pieces.
            content.base.madvise(mmap.MADV_HUGEPAGE)
    return content


def blocks(size: int, step: int = _BLOCK_ITEMS) -> Iterator[slice]:
    """The places from 0 to `size`, a few at a time."""
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def scratch_array(folder: Path, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that can be overwritten."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size == 0:
        return np.zeros(shape, dtype)
    require_disk([(folder, size)])
    with tempfile.TemporaryFile(dir=folder) as file:
        file.truncate(size)
        # Writing to a mapped file on a full disk kills the process, so the room is claimed now.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        return np.memmap(file, dtype, "r+", shape=shape)


def is_too_large(size: int, memory: int | None) -> bool:
    """Whether an input array of this many bytes belongs on disk, under a bound or under none."""
    if memory is not None:
        return size > max(_SHARE_OF_BOUND * memory, _BLOCK_ITEMS)
    return size > ALWAYS_FREE and size > _SHARE_OF_FREE * available_memory()


def zeros_within(memory: int | None, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array for input, in memory if it is small enough and else in a scratch file."""
    if is_too_large(math.prod(shape) * np.dtype(dtype).itemsize, memory):
        return scratch_array(temporary_folder(), shape, dtype)
    return np.zeros(shape, dtype)


class Spool:
    """A flat array that is written from front to back, and whose length is not known before."""

    def __init__(self, folder: Path, dtype: DTypeLike) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._dtype, self.size = dtype, 0

    def append(self, block: NDArray[Any]) -> None:
        self._file.write(np.ascontiguousarray(block, self._dtype).reshape(-1).data)
        self.size += block.size

    def finish(self) -> NDArray[Any]:
        with self._file as file:
            file.flush()
            return np.memmap(file, self._dtype, "r+") if self.size else np.empty(0, self._dtype)


def spooled(folder: Path, dtype: DTypeLike, parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """The parts end to end, as one flat array."""
    spool = Spool(folder, dtype)
    for part in parts:
        spool.append(part)
    return spool.finish()


def collected(parts: Iterable[NDArray[Any]], dtype: DTypeLike, in_file: bool) -> NDArray[Any]:
    """The parts end to end, in memory or in a scratch file."""
    if in_file:
        return spooled(temporary_folder(), dtype, parts)
    return np.concatenate([np.empty(0, dtype), *parts], dtype=dtype)
