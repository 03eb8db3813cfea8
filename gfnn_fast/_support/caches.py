"""The sizes of the processor's caches, to which the engine fits its layouts."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

from gfnn_fast._support.resources import parse_size, system_text

# Always the first core's, so that a machine with two kinds of core gives one answer.
_DESCRIPTIONS = Path("/sys/devices/system/cpu/cpu0/cache")
_VARIABLE = "GFNN_CACHE_SIZES"
_LEAST_BYTES = 1 << 12


class Caches(NamedTuple):
    own: int  # Bytes of the second level, which is usually one core's alone.
    shared: int  # Bytes of the last level.


# For a system that does not say. Few processors of the last ten years have much less.
_TYPICAL = Caches(own=1 << 20, shared=16 << 20)


@functools.cache
def cache_sizes() -> Caches:
    """Those that the environment variable GFNN_CACHE_SIZES names, or else those that Linux does."""
    if given := os.environ.get(_VARIABLE):
        return _parsed(given)
    sizes = {}
    for folder in _DESCRIPTIONS.glob("index*"):
        level, size = (system_text(folder / name).strip() for name in ("level", "size"))
        if level.isdecimal() and size.removesuffix("K").isdecimal():
            sizes[int(level)] = 1024 * int(size.removesuffix("K"))
    if sizes.get(2, 0) < _LEAST_BYTES:
        return _TYPICAL
    return Caches(own=sizes[2], shared=max(sizes.values()))


def _parsed(text: str) -> Caches:
    try:
        own, shared = map(parse_size, text.split(","))
    except (ValueError, OverflowError):
        own = shared = 0
    if not _LEAST_BYTES <= own <= shared < 2**63:
        raise ValueError(
            f"{_VARIABLE} must give the second-level cache and then the last, such as "
            f"'512KiB,16MiB', not {text!r}"
        )
    return Caches(own, shared)
