"""About how much memory it takes to read a file whole, judged before it is read."""

from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from gfnn_fast.datasets.arrays import map_npy
from gfnn_fast.datasets.files import COMPRESSED, reading
from gfnn_fast.datasets.formats.signatures import TEXT

# These come from the peaks of edge lists: 48 bytes an edge from text, and 25 from an array.
_COPIES_OF_TEXT, _BYTES_PER_LINE = 2, 20
_BYTES_PER_CELL = 13
_BYTES_PER_PARQUET_CELL = 20
_SAMPLE_BYTES = 1 << 20


def reading_bytes(path: Path, kind: str) -> int:
    """It is 0 for a file that is mapped, and for a format that gives no quick clue."""
    if kind == "NumPy array":
        return _BYTES_PER_CELL * map_npy(path).size
    if kind == "Parquet":
        with reading(path, pa.ArrowException):
            about = pyarrow.parquet.read_metadata(path)
        return int(_BYTES_PER_PARQUET_CELL * about.num_rows * about.num_columns)
    if kind not in (TEXT, "Matrix Market"):
        return 0
    inflate = COMPRESSED.get(path.suffix.lower(), nullcontext)
    with reading(path), open(path, "rb") as raw, inflate(raw) as file:
        sample = file.read(_SAMPLE_BYTES)
        times = path.stat().st_size / max(raw.tell(), 1)
    return int(times * (_COPIES_OF_TEXT * len(sample) + _BYTES_PER_LINE * sample.count(b"\n")))
