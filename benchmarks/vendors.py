"""Intel's MKL and AMD's AOCL-Sparse through their C interfaces, with handles that are kept.

Each product tells its library what calls will come and lets it optimise the matrix, once. The
numbers are those of the libraries' headers, mkl_spblas.h and aoclsparse_types.h.
"""

import ctypes
import functools
import sysconfig
import weakref
from pathlib import Path

import numpy as np

# The wheels exist for x86 only, and put their libraries where the loader does not look.
MKL = next(Path(sysconfig.get_path("data"), "lib").glob("libmkl_rt.so*"), None)
# This library of AMD's wheel loads AOCL-Sparse with all that it needs, and so has its functions.
AOCL = next(Path(sysconfig.get_path("platlib")).glob("aoclda.libs/libaocl-da*.so"), None)

EXPECTED_CALLS = 1000
ZERO_BASED = 0
MKL_AS_IT_IS, MKL_ROW_MAJOR = 10, 101
AOCL_AS_IT_IS, AOCL_ROW_MAJOR = 111, 0


class MklDescription(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("type", "mode", "diagonal")]


MKL_GENERAL = MklDescription(type=20)


@functools.cache
def _library(path):
    # Loaded late: loading starts OpenMP threads, and a process forked after that hangs.
    return ctypes.CDLL(str(path))


def _call(path, name, *arguments):
    pointers = [each.ctypes if isinstance(each, np.ndarray) else each for each in arguments]
    if status := getattr(_library(path), name)(*pointers):
        raise RuntimeError(f"{name} failed with status {status}")


def _parts(matrix):
    """The letter of the functions for this type, 1 and 0 in that type, and the CSR arrays."""
    letter, number = ("s", ctypes.c_float) if matrix.dtype == "f4" else ("d", ctypes.c_double)
    indptr, indices = (np.asarray(each, np.int32) for each in (matrix.indptr, matrix.indices))
    return letter, number(1), number(0), indptr, indices, matrix.data


def mkl_product(matrix, columns):
    """A function that multiplies contiguous arrays of this many columns by the matrix."""
    letter, one, zero, indptr, indices, values = _parts(matrix)
    call, handle = functools.partial(_call, MKL), ctypes.c_void_p()
    arrays = indptr[:-1], indptr[1:], indices, values
    create = f"mkl_sparse_{letter}_create_csr"
    call(create, ctypes.byref(handle), ZERO_BASED, *matrix.shape, *arrays)
    hint = handle, MKL_AS_IT_IS, MKL_GENERAL
    if columns == 1:
        call("mkl_sparse_set_mv_hint", *hint, EXPECTED_CALLS)
    else:
        call("mkl_sparse_set_mm_hint", *hint, MKL_ROW_MAJOR, columns, EXPECTED_CALLS)
    call("mkl_sparse_optimize", handle)

    def product(x):
        out = np.empty((matrix.shape[0], *x.shape[1:]), x.dtype)
        left = MKL_AS_IT_IS, one, handle, MKL_GENERAL
        if columns == 1:
            call(f"mkl_sparse_{letter}_mv", *left, x, zero, out)
        else:
            width = x.shape[1]
            call(f"mkl_sparse_{letter}_mm", *left, MKL_ROW_MAJOR, x, width, width, zero, out, width)
        return out

    # The handle points into the arrays, so they are held until it is destroyed.
    weakref.finalize(product, lambda _: call("mkl_sparse_destroy", handle), arrays)
    return product


def aocl_product(matrix, columns):
    """The same for AOCL-Sparse."""
    letter, one, zero, *arrays = _parts(matrix)
    call, handle, general = functools.partial(_call, AOCL), ctypes.c_void_p(), ctypes.c_void_p()
    create = f"aoclsparse_create_{letter}csr"
    call(create, ctypes.byref(handle), ZERO_BASED, *matrix.shape, matrix.nnz, *arrays)
    call("aoclsparse_create_mat_descr", ctypes.byref(general))
    hint = "aoclsparse_set_mv_hint" if columns == 1 else "aoclsparse_set_mm_hint"
    call(hint, handle, AOCL_AS_IT_IS, general, EXPECTED_CALLS)
    call("aoclsparse_optimize", handle)

    def product(x):
        # The library reads the output even when its factor is 0.
        out = np.zeros((matrix.shape[0], *x.shape[1:]), x.dtype)
        if columns == 1:
            left = AOCL_AS_IT_IS, ctypes.byref(one), handle, general
            call(f"aoclsparse_{letter}mv", *left, x, ctypes.byref(zero), out)
        else:
            left, width = (AOCL_AS_IT_IS, one, handle, general, AOCL_ROW_MAJOR), x.shape[1]
            call(f"aoclsparse_{letter}csrmm", *left, x, width, width, zero, out, width)
        return out

    weakref.finalize(product, lambda _: call("aoclsparse_destroy", ctypes.byref(handle)), arrays)
    return product
