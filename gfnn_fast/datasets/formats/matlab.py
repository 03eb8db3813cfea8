"""MATLAB's .mat files up to version 7.2, through SciPy: a matrix, and arrays about its rows."""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.io
import scipy.sparse as sp

from gfnn_fast._support.text import listed
from gfnn_fast.datasets.files import DataError, check_declared, check_inflation, reading
from gfnn_fast.datasets.formats.network import Network, array_part, from_matrix
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.nodes import Part
from gfnn_fast.datasets.tables.table import Table
from gfnn_fast.datasets.tables.text import MAX_COLUMNS

_USUAL_NAMES = {
    "matrix": ("a", "adj", "adjacency", "network", "w"),
    "features": ("features", "feature", "attributes", "attrb", "feat", "fea", "x"),
    "labels": ("labels", "label", "group", "gnd", "class", "y"),
}
_NO_NUMBERS = ("cell", "char", "struct", "object", "function", "opaque")
_HEADER_BYTES, _COMPRESSED = 128, 15  # From MathWorks' "MAT-File Format".
_BLOCK = 1 << 14


def read(path: Path, reader: Reader) -> Network:
    arrays = _variables(path)
    name = _matrix_name(path, arrays, reader)
    reader.choose(sheet=[name])
    matrix, parts, columns, unused = sp.coo_array(arrays.pop(name)), {}, {}, []
    size = matrix.shape[0]
    for name, array in arrays.items():
        array = array.T if array.shape == (1, size) else array
        role = next((r for r in ("features", "labels") if name.lower() in _USUAL_NAMES[r]), None)
        if array.shape[0] != size or reader.options.bipartite or role in parts:
            unused.append(name)
        elif role:
            parts[role] = array_part(
                role, path, array if isinstance(array, np.ndarray) else sp.csr_array(array)
            )
        elif sp.issparse(array) or array.shape[1] >= min(size, MAX_COLUMNS):
            unused.append(name)
        else:
            for number, cells in enumerate(np.asarray(array, np.float64).T, 1):
                columns[f"{name}[{number}]" if array.shape[1] > 1 else name] = pa.array(cells)
    if unused:
        reader.notes.append(f"left out the variables {listed(unused)}")
    table = [Part("nodes", str(path), Table(str(path), columns, is_array=True))] if columns else []
    return from_matrix(path, matrix, reader, parts=[*table, *parts.values()])


def _variables(path: Path) -> dict[str, Any]:
    """The matrices of real numbers. SuiteSparse keeps its own in the structure "Problem"."""
    with reading(path, scipy.io.matlab.MatReadError, TypeError):
        _check_size(path)
        wanted = [
            name
            for name, shape, kind in scipy.io.whosmat(path, appendmat=False)
            if kind not in _NO_NUMBERS or (name, shape) == ("Problem", (1, 1))
        ]
        found = scipy.io.loadmat(path, appendmat=False, variable_names=wanted)
        if "Problem" in found and "A" in (found["Problem"].dtype.names or ()):
            found["A"] = found["Problem"]["A"].item()
        arrays = {
            name: array
            for name, array in found.items()
            if getattr(array, "ndim", 0) == 2 and array.dtype.kind in "biuf"
        }
        for array in (one for one in arrays.values() if not isinstance(one, np.ndarray)):
            check_declared(path, max(array.shape), "rows", array.nnz)
            array.tocsc().check_format(full_check=True)
    return arrays


def _check_size(path: Path) -> None:
    """Inflate each compressed variable without keeping it, since SciPy sets no limit."""
    size = 0
    with open(path, "rb") as file:
        header = file.read(_HEADER_BYTES)
        tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
        while header.startswith(b"MATLAB") and len(start := file.read(tag.size)) == tag.size:
            kind, length = tag.unpack(start)
            if (end := file.tell() + length) > path.stat().st_size:
                raise ValueError("a variable runs past its end")
            inflater = zlib.decompressobj()
            while kind == _COMPRESSED and file.tell() < end:
                size += len(inflater.decompress(file.read(min(_BLOCK, end - file.tell()))))
                check_inflation(path, size)
            file.seek(end)


def _matrix_name(path: Path, arrays: dict[str, Any], reader: Reader) -> str:
    if wanted := [name for name in reader.options.sheet or () if name in arrays]:
        return wanted[0]
    fitting = [
        name
        for name, array in arrays.items()
        if min(array.shape) > 1 and (array.shape[0] == array.shape[1] or reader.options.bipartite)
    ]
    usual = [name for name in fitting if name.lower() in _USUAL_NAMES["matrix"]]
    if len(usual or fitting) == 1 and "sheet" not in reader.given:
        return (usual or fitting)[0]
    shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "no matrix"
    raise DataError(f"{path} holds {shapes}; name the adjacency matrix with --sheet")
