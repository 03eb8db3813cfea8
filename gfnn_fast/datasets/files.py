"""Reading files that may be missing, cut short or lying about their size."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TextIO

from gfnn_fast._support.files import NotEnoughDiskError
from gfnn_fast._support.resources import format_size, parse_size
from gfnn_fast._support.text import printable

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# While an archive is open, its own size bounds how far the compressed files in it may inflate.
ARCHIVE_BYTES = ContextVar("archive_bytes", default=sys.maxsize)

_FREE_BYTES = 256 << 20
_INFLATION = 200
_FREE_COUNT = 1 << 22
_COUNT_PER_ENTRY = 16
_BLOCK = 16 << 20
_MOST_LINES_IN_A_CELL = 10_000
_DAMAGE = (
    ValueError, LookupError, OverflowError, RecursionError, EOFError, NotImplementedError, OSError,
    zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, pickle.UnpicklingError,
)  # fmt: skip


class DataError(ValueError):
    """A fault or a doubt in a data file. The message names the file and the way forward."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def require(*paths: Path) -> None:
    if missing := [path for path in paths if not path.is_file()]:
        names = ", ".join(path.name for path in missing)
        raise DataError(f"missing from {missing[0].parent}: {names}")


@contextmanager
def blaming(source: object, problem: str = "", *others: type[Exception]) -> Iterator[None]:
    """Put the name of `source` on whatever its contents make a library raise.

    `others` are that library's own errors. A lack of memory, a fault of the system and a mistake
    in the code say nothing about the file, so they pass through.
    """
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *others)
    try:
        yield
    except (DataError, MemoryError, NotEnoughDiskError):
        raise
    except damage as error:
        if isinstance(error, OSError) and error.errno:
            raise
        cause = f"no entry {error}" if isinstance(error, KeyError) else error
        raise DataError(f"{source}{problem}: {cause}") from error


@contextmanager
def reading(path: Path, *others: type[Exception]) -> Iterator[None]:
    require(path)
    with blaming(path, " is truncated, damaged or in another format", *others):
        yield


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


def read_blocks(path: Path, block_bytes: int = _BLOCK) -> Iterator[bytes]:
    """The inflated contents of a compressed file, in blocks that end with a line."""
    size = 0
    with reading(path), COMPRESSED[path.suffix.lower()](path) as file:
        while block := file.read(block_bytes) + file.readline(_BLOCK):
            size += len(block)
            check_inflation(path, size)
            yield block


def read_bytes(path: Path) -> bytes:
    """The contents, inflated where the suffix says that they are compressed."""
    require(path)
    return b"".join(read_blocks(path)) if path.suffix.lower() in COMPRESSED else path.read_bytes()


def read_text(path: Path, encoding: str) -> bytes:
    """The text as UTF-8, without a byte-order mark, and with each line ending in a line feed."""
    content = read_bytes(path)
    if not (encoding == "utf-8" and content.isascii()):  # That would make two idle copies.
        with _decoding(path, encoding):
            content = content.decode(encoding).removeprefix("\ufeff").encode()
    _refuse_zero_bytes(path, content)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content if content.endswith(b"\n") else content + b"\n"


def read_text_blocks(path: Path, encoding: str, size: int) -> Iterator[tuple[bytes, float]]:
    """`read_text` in blocks of whole lines, each with the share of the file that has been read."""
    inflated, inflate = 0, COMPRESSED.get(path.suffix.lower(), nullcontext)
    with (
        reading(path),
        _decoding(path, encoding),
        open(path, "rb") as raw,
        inflate(raw) as binary,
        io.TextIOWrapper(binary, encoding) as file,
    ):
        while text := file.read(size):
            text += file.readline(_BLOCK)
            text += _rest_of_cell(file) if text.count('"') % 2 else ""
            if not text.endswith("\n") and file.read(1):
                raise DataError(
                    f"{path} has a line of over {_BLOCK:,} letters; is it an edge list?"
                )
            block = (text if inflated else text.removeprefix("\ufeff")).encode()
            check_inflation(path, inflated := inflated + len(block))
            _refuse_zero_bytes(path, block)
            yield (
                block if block.endswith(b"\n") else block + b"\n",
                raw.tell() / path.stat().st_size,
            )


def _rest_of_cell(file: TextIO) -> str:
    """After an odd number of quotes a line may end within a cell, so read on to the next quote."""
    lines: list[str] = []
    while len(lines) < _MOST_LINES_IN_A_CELL and (line := file.readline(_BLOCK)):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding} text ({error}); "
            "name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None
    except LookupError:
        raise DataError(f"{encoding!r} is no known text encoding") from None


def _refuse_zero_bytes(path: Path, content: bytes) -> None:
    if b"\0" in content:
        raise DataError(f"{path} holds zero bytes; if it is text at all, try --encoding utf-16")


def plain_name(path: Path) -> Path:
    """The lower-case file name without a compression suffix."""
    name = Path(path.name.lower())
    return name.with_suffix("") if name.suffix in COMPRESSED else name


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        document = json.loads(read_bytes(path))
        if not isinstance(document, dict):
            raise ValueError("it holds no JSON object")
        return document
