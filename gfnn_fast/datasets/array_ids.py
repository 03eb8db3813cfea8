"""The ids of an array's rows: `NAME.ids.csv`, and the seal `NAME.ids.json` that ties them to it.

An array that is saved again under the same name may have its rows in another order, and the ids
beside it would then join it wrongly. So the seal holds a fingerprint of the array and of the ids.
Ids without a seal were put there by the user or by an earlier release, and are taken as they are.
"""

import csv
import hashlib
import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.files import atomic_path, check_writable
from gfnn_fast._support.text import escaped, unescaped
from gfnn_fast.datasets.files import DataError, read_bytes, read_json, reading
from gfnn_fast.datasets.tables.ids import Ids, ids_from_text
from gfnn_fast.graph import Graph
from gfnn_fast.graph.ids import side_id

_ARRAY_SUFFIXES = (".npy", ".npz", ".zarr")
_STRETCHES, _CELLS_PER_STRETCH = 16, 1 << 20  # The rows behind a fingerprint.
_TWO_SIDED = ["side", "id"]


def id_columns(graph: Graph) -> dict[str, Ids]:
    """The columns that say which node a row of an output is about."""
    if graph.reading and graph.reading.sides:
        return dict(zip(_TWO_SIDED, graph.sides_and_ids(), strict=True))
    return {"id": graph.node_ids}


def paths_beside(array_path: Path) -> tuple[Path, Path]:
    return array_path.with_suffix(".ids.csv"), array_path.with_suffix(".ids.json")


def read_ids_beside(array_path: Path, array: Any) -> Ids | None:
    path, seal_path = paths_beside(array_path)
    if not path.is_file():
        return None
    if seal := _seal(array_path):
        if seal["suffix"] != array_path.suffix and array_path.with_suffix(seal["suffix"]).exists():
            return None  # They belong to another array of the same name.
        if seal["array"] != _fingerprint(array):
            raise DataError(
                f"{array_path} has changed since {path.name} was written for it; delete "
                f"{seal_path.name} if its rows are still in that order, or else {path.name} too"
            )
    header, *rows = _rows(path)
    cells = [[unescaped(cell) for cell in row] for row in rows]
    ids = [side_id(*row[:2]) if header[:2] == _TWO_SIDED else row[0] for row in cells]
    if len(set(ids)) != len(ids) or len(ids) != array.shape[0]:
        raise DataError(f"{path} must list one id for each of the rows of {array_path.name}")
    return ids_from_text(ids)


def check_ids_writable(array_path: Path) -> None:
    """Refuse an array whose ids would replace those of another array, or a user's own file."""
    path, seal_path = paths_beside(array_path)
    if seal_path.exists():
        _stored_seal(check_writable(seal_path))
    if not path.exists():
        return
    check_writable(path)
    seal = _seal(array_path)
    owners = [seal["suffix"]] if seal else _ARRAY_SUFFIXES
    for twin in (array_path.with_suffix(suffix) for suffix in owners):
        if twin != array_path and twin.exists():
            raise DataError(f"{array_path} would share {path.name} with {twin.name}; rename it")
    if not seal and not (array_path.exists() and _rows(path)[0] == ["id"]):
        raise DataError(f"{array_path} needs the name {path.name} for its ids, which is taken")


def write_ids_beside(array_path: Path, array: Any, graph: Graph) -> Path | None:
    """Write the ids if they are not the positions, or if earlier ones must not be left standing."""
    path, seal_path = paths_beside(array_path)
    if not graph.has_own_ids and not path.exists():
        return None
    columns, text = id_columns(graph), io.StringIO()
    rows = zip(*(ids.tolist() for ids in columns.values()), strict=True)
    csv.writer(text).writerows([list(columns), *(map(escaped, row) for row in rows)])
    content = text.getvalue().encode()
    seal = {"suffix": array_path.suffix, "array": _fingerprint(array), "ids": _digest(content)}
    with atomic_path(seal_path) as new_seal, atomic_path(path) as new_ids:
        new_seal.write_text(json.dumps(seal), "ascii")
        new_ids.write_bytes(content)
    return path


def _rows(path: Path) -> Sequence[list[str]]:
    """The format is fixed, so that any text can be an id: UTF-8, commas, and a header."""
    with reading(path, csv.Error):
        text = io.StringIO(read_bytes(path).decode("utf-8-sig"), newline="")
        return [row for row in csv.reader(text, strict=True) if row] or [[]]


def _seal(array_path: Path) -> dict[str, str] | None:
    """The seal, unless there is none or the user has since put other ids in the file."""
    path, seal_path = paths_beside(array_path)
    seal = _stored_seal(seal_path) if seal_path.exists() else None
    return seal if seal and seal["ids"] == _digest(path.read_bytes()) else None


def _stored_seal(seal_path: Path) -> dict[str, str]:
    seal = read_json(seal_path)
    if seal.keys() != {"suffix", "array", "ids"} or seal["suffix"] not in _ARRAY_SUFFIXES:
        raise DataError(f"{seal_path} is not the seal of an array's ids; give it another name")
    return seal


def _digest(content: bytes) -> str:
    # Line ends are left out, since version control may change them.
    return hashlib.sha256(content.replace(b"\r", b"")).hexdigest()


def _fingerprint(array: Any) -> str:
    """A digest of some stretches of rows, so that a huge array is not read whole for it."""
    count, step = array.shape[0], _CELLS_PER_STRETCH // max(math.prod(array.shape[1:]), 1) + 1
    digest = hashlib.sha256(str(count).encode())
    for start in np.linspace(
        0, max(count - step, 0), min(count // step + 1, _STRETCHES), dtype=int
    ):
        rows = array[int(start) : int(start) + step]
        digest.update((rows.data if is_sparse(rows) else np.asarray(rows)).tobytes())
    return digest.hexdigest()
