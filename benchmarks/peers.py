"""Other libraries' sparse-times-dense products, each in its best set-up."""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch

# The mkl wheel, which exists for x86 only, puts its library where the loader does not look.
MKL = next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"), None)
if MKL:
    os.environ.setdefault("MKL_RT", str(MKL))


def mkl_product(matrix, x):
    # Imported late: the import starts OpenMP threads, and a process forked after that hangs.
    from sparse_dot_mkl import dot_product_mkl

    return dot_product_mkl(matrix, x)


def propagation_matrix(adjacency, dtype=np.float32, symmetric=False):
    """(A + I) with rows, or rows and columns, normalised; scaled in place, which is quickest."""
    matrix = sp.csr_array(adjacency + sp.eye_array(adjacency.shape[0], dtype=dtype), dtype=dtype)
    scale = (matrix @ np.ones(matrix.shape[0], dtype)) ** (-0.5 if symmetric else -1)
    matrix.data *= np.repeat(scale, np.diff(matrix.indptr))
    if symmetric:
        matrix.data *= scale[matrix.indices]
    return matrix


def torch_csr(matrix):
    arrays = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings(action="ignore"):
        return torch.sparse_csr_tensor(*arrays, matrix.shape)


# Each takes a SciPy matrix and returns its product with an array.
PRODUCTS = {
    **({"MKL": mkl_product} if MKL else {}),
    "torch @": lambda matrix, x: (torch_csr(matrix) @ torch.from_numpy(x)).numpy(),
    "torch mm": lambda m, x: torch.sparse.mm(torch_csr(m), torch.from_numpy(x), "sum").numpy(),
    "SciPy": lambda matrix, x: matrix @ x,
}


def hops(product, matrix, x, count=2):
    for _ in range(count):
        x = product(matrix, x)
    return x
