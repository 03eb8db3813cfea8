"""The arrays and paths that `propagate` writes its results to."""

import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.files import check_writable
from gfnn_fast._support.scratch import is_mapped

Destination: TypeAlias = NDArray[Any] | str | os.PathLike[str]
Target: TypeAlias = NDArray[Any] | Path | None  # A checked destination. None asks for a new array.


def is_on_disk(target: Target) -> bool:
    return isinstance(target, Path) or is_mapped(target)


def as_matrix(array: Any) -> NDArray[Any]:
    """A view with two axes."""
    return np.asarray(array) if array.ndim == 2 else np.asarray(array)[:, None]


def listed_destinations(out: Any, count: int, several: bool, noun: str) -> list[Destination | None]:
    """The argument `out`, with an entry for each of the filters or paths that `noun` names."""
    if out is None:
        return [None] * count
    destinations = out if several else [out]
    if not isinstance(destinations, (list, tuple)) or len(destinations) != count:
        raise ValueError(f"out must be a list with one entry for each of the {count} {noun}")
    return list(destinations)


def checked_destinations(
    given: Sequence[Destination | None],
    x: Any,
    shapes: Sequence[tuple[int, ...]],
    dtype: np.dtype[Any],
) -> list[Target]:
    """Each is None, a path that can be written, or an array that aliases neither x nor another."""
    checked = [_checked(out, shape, dtype) for out, shape in zip(given, shapes, strict=True)]
    source = x.data if is_sparse(x) else x
    if any(_overlap(source, out) for out in checked):
        raise ValueError("out overlaps the features; give it memory or a file of its own")
    if any(itertools.starmap(_overlap, itertools.combinations(checked, 2))):
        raise ValueError("two entries of out overlap; give each result its own array or path")
    return checked


def write_npy(
    file: BinaryIO, blocks: Iterable[NDArray[Any]], shape: tuple[int, ...], dtype: np.dtype[Any]
) -> None:
    """Write an array that arrives in blocks of rows."""
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for block in blocks:
        file.write(block.data)
    # A full disk must show now, before any result of the same call gets its name.
    file.flush()


def _checked(out: Destination | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Target:
    if out is None:
        return None
    if isinstance(out, str | os.PathLike):
        return check_writable(out)
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array or a path, not {type(out).__name__}")
    if out.shape != shape or out.dtype != dtype:
        raise ValueError(
            f"out needs shape {shape} and dtype {dtype}, not {out.shape} and {out.dtype}"
        )
    repeats = any(n > 1 and step == 0 for n, step in zip(shape, out.strides, strict=True))
    if not out.flags.writeable or (repeats and out.size):
        raise ValueError("out is read-only or a broadcast view")
    return out


def _overlap(first: object, second: object) -> bool:
    if first is None or second is None:
        return False
    (file, mapping), (other_file, other_mapping) = _backing(first), _backing(second)
    if (
        file is not None
        and file == other_file
        and (mapping is None or mapping is not other_mapping)
    ):
        # Two maps of one file have different addresses, so compare their places in the file.
        spans = [_span(mapping), _span(other_mapping)]
        return max(start for start, _ in spans) < min(end for _, end in spans)
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.shares_memory(first, second)
    return False


def _backing(item: Any) -> tuple[Path | None, "np.memmap[Any, Any] | None"]:
    """The file behind a path or an array, and the array that maps it."""
    if isinstance(item, Path):
        return item, None
    while isinstance(getattr(item, "base", None), np.ndarray):
        item = item.base
    if isinstance(item, np.memmap) and item.filename is not None:
        return Path(item.filename).resolve(), item
    return None, None


def _span(mapping: "np.memmap[Any, Any] | None") -> tuple[float, float]:
    return (0, np.inf) if mapping is None else (mapping.offset, mapping.offset + mapping.nbytes)
