"""Products with tall blocks, in every instruction set, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from gfnn_fast import _native
from gfnn_fast.spectrum.blocks import SparseMatrix, combine, cross, new_block

SETS = st.sampled_from(_native.instruction_sets())
HEIGHTS = st.sampled_from([0, 1, 7, 31, 33, 1025, 2500])


@given(name=SETS, rows=HEIGHTS, left=st.integers(0, 41), right=st.integers(0, 41))
def test_dense_products_of_any_shape(name, rows, left, right):
    rng = np.random.default_rng(rows)
    whole, factors = rng.normal(size=(rows, 90)), rng.normal(size=(left, right))
    a, b = whole[:, 1 : 1 + left], whole[:, 45 : 45 + right]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GFNN_INSTRUCTION_SET", name)
        np.testing.assert_allclose(cross(a, b, None), a.T @ b, atol=1e-11)
        np.testing.assert_array_equal(_native.cross(a, b, 3), _native.cross(a, b, 1))

        expected = whole.copy()
        expected[:, 45 : 45 + right] += a @ factors
        combine(a, factors, b, None, adds=True)
        expected[:, :right] = a @ factors
        combine(a, factors, whole[:, :right], None)  # This overwrites a.
        np.testing.assert_allclose(whole, expected, atol=1e-12)


@given(
    name=SETS,
    rows=HEIGHTS,
    width=st.sampled_from([8, 16, 24, 32, 40, 88]),
    dtype=st.sampled_from([np.float32, np.float64]),
    density=st.sampled_from([0, 0.01, 0.3]),
)
def test_sparse_products_of_any_shape(name, rows, width, dtype, density):
    rng = np.random.default_rng(width)
    cells = rng.normal(size=(rows, 70)) * (rng.random((rows, 70)) < density)
    x, factors = rng.normal(size=(70, 99)).astype(dtype)[:, 3 : 3 + width], rng.normal(size=width)
    out, other = rng.normal(size=(2, rows, width)).astype(dtype)
    expected = -2 * cells @ x + 3 * out + factors * other
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GFNN_INSTRUCTION_SET", name)
        matrix = SparseMatrix(sp.csr_array(cells), dtype, None)
        matrix.multiply(x, out, -2, plus=[(3, out), (factors, other)])
    np.testing.assert_allclose(out, expected, atol=200 * np.finfo(dtype).eps)


def test_a_new_block_starts_on_a_cache_line():
    assert all(new_block(rows, 3).ctypes.data % 64 == 0 for rows in range(1, 20))


EYE, BLOCK = SparseMatrix(sp.eye_array(9, format="csr"), np.float64, 1), np.ones((9, 8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cross(BLOCK, BLOCK[:8], 1), "differ in height"),
        (lambda: cross(BLOCK.T, BLOCK.T, 1), "stored by rows"),
        (lambda: cross(BLOCK[::-1], BLOCK, 1), "stored by rows"),
        (lambda: cross(BLOCK.astype("f4"), BLOCK, 1), "dtype"),
        (lambda: combine(BLOCK, BLOCK, BLOCK, 1), "do not make a product"),
        (lambda: combine(BLOCK, BLOCK[:8], np.broadcast_to(BLOCK[0], (9, 8)), 1), "read-only"),
        (lambda: EYE.multiply(BLOCK[:, :7], BLOCK[:, :7].copy()), "shape"),
        (lambda: EYE.multiply(BLOCK[:8], BLOCK.copy()), "shape"),
        (lambda: EYE.multiply(BLOCK, BLOCK.copy(), plus=[(1, BLOCK[:8])]), "shape"),
        (lambda: EYE.multiply(BLOCK, BLOCK.astype("f4")), "dtype"),
        (lambda: _native.SparseMatrix(np.arange(2), np.int32([1]), np.ones(1), 1), "out of range"),
    ],
)
def test_blocks_that_do_not_fit_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
