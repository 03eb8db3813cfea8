"""NumPy's and SciPy's files, whose sizes are checked first and whose pickles are never run."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast.datasets.files import DataError, check_declared, check_inflation, reading

_LABELS_PER_ENTRY = 64  # A label takes one byte, so this many count as one declared entry.


def map_npy(path: Path) -> NDArray[Any]:
    """The array, memory-mapped read-only; NumPy checks the header against the file's size."""
    with reading(path):
        return np.lib.format.open_memmap(path, mode="r")


class Npz:
    """The arrays of an npz file, each read on request and never unpickled."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), zipfile.ZipFile(path) as archive:
            self._members = {m.filename.removesuffix(".npy"): m for m in archive.infolist()}
        check_inflation(path, sum(member.file_size for member in self._members.values()))

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def is_pickled(self, key: str) -> bool:
        with self._open(key) as file:
            return _npy_header(file)[1].hasobject

    def __getitem__(self, key: str) -> NDArray[Any]:
        with self._open(key) as file:
            shape, dtype = _npy_header(file)
            if dtype.hasobject:
                raise DataError(f"{self.path}: '{key}' is a pickle; save it as a plain array")
            if math.prod(shape) * max(dtype.itemsize, 1) > self._members[key].file_size:
                raise ValueError(f"'{key}' declares the shape {shape} but holds less")
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)

    @contextmanager
    def _open(self, key: str) -> Iterator[IO[bytes]]:
        with (
            reading(self.path),
            zipfile.ZipFile(self.path) as archive,
            archive.open(self._members[key]) as file,
        ):
            yield file


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    first_version = np.lib.format.read_magic(file) == (1, 0)
    npy = np.lib.format
    shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        file
    )
    return shape, dtype


def read_sparse(archive: Npz, prefix: str = "") -> Any:
    """A matrix that `scipy.sparse.save_npz` wrote, or CSR arrays whose keys share a prefix."""
    with reading(archive.path):
        kind = str(archive["format"].astype(str)) if not prefix and "format" in archive else "csr"
        if kind not in ("csr", "csc", "coo"):
            raise DataError(f"{archive.path} is in SciPy's {kind} format; save it as CSR or COO")
        shape, values = tuple(archive[f"{prefix}shape"].tolist()), archive[f"{prefix}data"]
        for count, what in zip(shape, ("rows", "columns"), strict=True):
            check_declared(archive.path, count, what, values.size)
        if kind == "coo":
            return sp.coo_array((values, (archive["row"], archive["col"])), shape)
        arrays = (values, archive[f"{prefix}indices"], archive[f"{prefix}indptr"])
        matrix = (sp.csr_array if kind == "csr" else sp.csc_array)(arrays, shape)
        matrix.check_format(full_check=True)
        return matrix


def read_rows(path: Path) -> Any:
    """A .npy file, mapped; or from an npz a sparse matrix, its only array, or eigenvectors."""
    array: Any
    if path.suffix.lower() == ".npy":
        array = map_npy(path)
    elif "shape" in (archive := Npz(path)) and "data" in archive:
        array = sp.csr_array(read_sparse(archive))
    else:
        names = [name for name in archive if name in ("vectors", "features")] or list(archive)
        if len(names) != 1:
            raise DataError(f"{path} holds {', '.join(archive)}; save one array, as .npy")
        array = archive[names[0]]
    if array.ndim not in (1, 2):
        raise DataError(f"{path} must have a row for each node, but its shape is {array.shape}")
    return array.reshape(-1, 1) if array.ndim == 1 else array


def dense_labels(path: Path, matrix: Any) -> NDArray[Any]:
    """From a sparse matrix of nodes by labels: classes if no node has two, else rows of 0 and 1."""
    check_declared(path, math.prod(matrix.shape) // _LABELS_PER_ENTRY, "label blocks", matrix.nnz)
    if matrix.shape[1] == 1:
        return np.asarray(matrix.toarray())
    flags = (matrix != 0).toarray()
    if flags.sum(axis=1).max(initial=0) > 1:
        return np.asarray(flags, np.int8)
    return np.where(flags.any(axis=1), flags.argmax(axis=1), -1)
