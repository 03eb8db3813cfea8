"""Hops by other libraries' sparse-times-dense products, each in its best set-up."""

import warnings

import numpy as np
import scipy.sparse as sp
import torch

from benchmarks import vendors

# The threads of OpenMP and BLAS spin for 0.2 s after a call, and would slow whoever runs next.
SETTLE_SECONDS = 0.25
BLOCK_COLUMNS = 32
MKL_IN_BLOCKS = f"MKL by {BLOCK_COLUMNS}"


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


class SymmetricProduct(torch.autograd.Function):
    """The matrix is its own transpose, so the backward pass is one more forward product."""

    @staticmethod
    def forward(ctx, x, product):
        ctx.product = product
        return product(x)

    @staticmethod
    def backward(ctx, gradient):
        return ctx.product(gradient.contiguous()), None


def _torch_product(matrix, *reduction):
    tensor = torch_csr(matrix)
    return lambda x: torch.sparse.mm(tensor, torch.from_numpy(x), *reduction).numpy()


# Each takes a SciPy matrix and a width, and returns the product with an array of that width.
PRODUCTS = {
    **({"MKL": vendors.mkl_product, MKL_IN_BLOCKS: vendors.mkl_product} if vendors.MKL else {}),
    **({"AOCL": vendors.aocl_product} if vendors.AOCL else {}),
    "torch @": lambda matrix, _: _torch_product(matrix),
    "torch mm": lambda matrix, _: _torch_product(matrix, "sum"),
    "SciPy": lambda matrix, _: matrix.dot,
}


def hopper(peer, matrix, columns, count=2):
    """A function that takes `count` hops with the peer's product. All set-up is done here."""
    step = min(BLOCK_COLUMNS, columns) if peer == MKL_IN_BLOCKS else columns
    product = PRODUCTS[peer](matrix, step)

    def hops(x):
        for _ in range(count):
            x = product(x)
        return x

    def in_blocks(x):
        out = np.empty((matrix.shape[0], columns), x.dtype)
        for start in range(0, columns, step):
            out[:, start : start + step] = hops(np.ascontiguousarray(x[:, start : start + step]))
        return out

    return hops if step == columns else in_blocks
