"""`--memory` bounds a command's whole process, whereas `memory=` bounds one step's own work."""

import ctypes
import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from gfnn_fast._support.resources import (
    ALWAYS_FREE,
    NotEnoughMemoryError,
    anonymous_memory,
    format_size,
    over_bound,
    parse_size,
)

_M_MMAP_THRESHOLD = -3  # From <malloc.h>. A larger block goes back to the system when it is freed.
_LARGEST_KEPT_BLOCK = 1 << 20
_TIGHT_BOUND = 2 * 10**9  # Under a wider bound, kept blocks matter less than the time they save.

MemoryOption = Annotated[
    str | None, typer.Option(help="Bound on the memory that is not mapped from files, such as 4GB.")
]


class Bound:
    """Gives each step of a command what the program and the data in memory leave of the bound.

    The program is charged at most half of it, so that a small bound is still of use for the steps.
    """

    def __init__(self, memory: str | None) -> None:
        self._bound = None if memory is None else parse_size(memory)
        if self._bound is not None and self._bound < _TIGHT_BOUND:
            _return_freed_memory()
        importlib.import_module("gfnn_fast.datasets")  # The readers are part of the program.
        self._program = _held() + ALWAYS_FREE  # The addition is for threads and small buffers.

    @contextmanager
    def step(self, least: int = 0) -> Iterator[int | None]:
        """The memory for a step that is known to need `least`."""
        if self._bound is None:
            yield None
            return
        data = max(_held() + ALWAYS_FREE - self._program, 0)
        left = self._bound - min(self._program, self._bound // 2) - data
        left = max(left, min(self._bound, ALWAYS_FREE))
        try:
            if least > max(left, ALWAYS_FREE):
                raise over_bound(least, left)
            yield left
        except NotEnoughMemoryError as error:
            if error.enough is None:
                raise
            # From twice the program's size on, it is charged in full, and the bound holds.
            others = max(error.enough + data + ALWAYS_FREE, self._program)
            enough = format_size(others + self._program).replace(" ", "")
            raise NotEnoughMemoryError(
                f"{error}. With the rest of the process, --memory {enough} will do for this step"
            ) from None


def _return_freed_memory() -> None:
    """Glibc keeps freed blocks of up to 32 MB for later, which would count against the bound."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)


def _held() -> int:
    """It is rounded up, so that runs which differ a little give their steps the same memory."""
    return ALWAYS_FREE * math.ceil(anonymous_memory() / ALWAYS_FREE)
