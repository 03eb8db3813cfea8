"""Limits on how far a file may inflate, on the sizes that it may declare, and on memory."""

import os
import sys
from contextvars import ContextVar
from pathlib import Path

from gfnn_fast._support.resources import (
    ALWAYS_FREE,
    format_size,
    over_bound,
    parse_size,
    require_memory,
)
from gfnn_fast.io.errors import DataError

# While an archive is open, its own size bounds how far the compressed files in it may inflate.
ARCHIVE_BYTES = ContextVar("archive_bytes", default=sys.maxsize)
BYTES_PER_SPARSE_CELL = 32  # At the peak of making a dense array sparse.
MAX_COLUMNS = 100_000

_FREE_BYTES = 256 << 20
_INFLATION = 200
_FREE_COUNT = 1 << 22
_COUNT_PER_ENTRY = 16


def check_inflation(path: Path, inflated: int) -> None:
    chosen = os.environ.get("GFNN_MAX_INFLATED")
    size = min(path.stat().st_size, ARCHIVE_BYTES.get())
    limit = parse_size(chosen) if chosen else max(_FREE_BYTES, _INFLATION * size)
    if inflated > limit:
        raise DataError(
            f"{path} inflates past the limit of {format_size(limit)}; "
            "if you trust it, set GFNN_MAX_INFLATED to a larger size, such as 20GB"
        )


def check_declared(path: Path | str, count: int, what: str, entries: int) -> None:
    """Refuse a count that the file only declares and that its `entries` cannot account for."""
    limit = _FREE_COUNT + _COUNT_PER_ENTRY * entries
    if not 0 <= count <= limit:
        raise DataError(
            f"{path} declares {count:,} {what} but holds {entries:,} entries, for which the limit "
            f"is {limit:,}; correct the declared size"
        )


def require_fit(source: object, size: int, memory: int | None, advice: str) -> None:
    """Refuse to read a file whole if that would pass the user's bound or the free memory."""
    if memory is not None and size > max(memory, ALWAYS_FREE):
        raise over_bound(size, memory, f"reading {source}", advice)
    require_memory(size, f"reading {source}", advice)
