"""What the native Lanczos accepts: its arrays, and SciPy's LAPACK with either width of integer."""

import ctypes

import numpy as np
import pytest
from scipy.linalg import cython_lapack

import gfnn_fast as gf
from gfnn_fast import _native
from gfnn_fast._engine.laplacian import laplacian
from tests.oracles import exact_eigenpairs, random_graph

GRAPH = random_graph(600, 3000, 0)
CAPSULES = cython_lapack.__pyx_capi__


def python_function(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


name_of = python_function("PyCapsule_GetName", ctypes.c_char_p, ctypes.py_object)
address_of = python_function(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)
new_capsule = python_function(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)


SIGNATURE = name_of(CAPSULES["dsyevd"])


@pytest.fixture
def replace(monkeypatch):
    """Gives dsyevd another signature, and passes its arguments through `spy` on each call."""
    kept = []  # A capsule owns neither its function nor its name.

    def replace(signature, spy):
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * SIGNATURE.count(b"*"))
        real = prototype(address_of(CAPSULES["dsyevd"], SIGNATURE))
        mock = prototype(lambda *arguments: spy(arguments) or real(*arguments))
        kept.extend([mock, signature])
        monkeypatch.setitem(CAPSULES, "dsyevd", new_capsule(mock, signature, None))

    return replace


def test_integers_of_64_bits(replace):
    # On a little-endian machine, the real routine finds its 32 bits at the same address.
    seen = set()
    replace(
        SIGNATURE.replace(b"int *", b"int64_t *"),
        lambda arguments: seen.update(
            ctypes.c_int64.from_address(arguments[place]).value for place in (2, 4, 7, 9)
        ),
    )
    values = gf.eigenpairs(GRAPH, 4).values
    np.testing.assert_allclose(values, exact_eigenpairs(GRAPH)[0][:4], atol=1e-8)
    assert 0 < min(seen) <= max(seen) < 2**20


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"int *", b"short *"),
        (b"int *)", b"long *)"),
        (b"_d *", b"_s *"),
        (b")", b", size_t)"),
        (b"void", b"int"),
    ],
)
def test_any_other_signature_is_refused(replace, old, new):
    calls = []
    signature = SIGNATURE.replace(b"int64_t", b"int").replace(old, new)
    replace(signature, calls.append)
    with pytest.raises(RuntimeError, match="SciPy gives dsyevd the unknown signature"):
        gf.eigenpairs(GRAPH, 4)
    assert not calls


def recurrence(dtype=np.float64, outputs=1):
    filters = [gf.filters.high_pass(1)] * outputs
    return laplacian(GRAPH, "sym").prepare(filters, 8, np.dtype(dtype)).recurrences()[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"basis": np.zeros((599, 40))}, "a row for each node"),
        ({"basis": np.zeros((600, 27))}, "too few columns"),
        ({"basis": np.zeros((600, 600))}, "more rows than columns"),
        ({"basis": np.zeros(600)}, "must be a matrix"),
        ({"basis": np.zeros((600, 40), np.float32)}, "incompatible"),
        ({"basis": np.zeros((600, 40), order="F")}, "incompatible"),
        ({"locked": -1}, "out of range"),
        ({"wanted": 0}, "out of range"),
        ({"paused": [1.0]}, "another search"),
        ({"rough_polynomial": recurrence(np.float32, outputs=2)}, "one output"),
        ({"polynomial": recurrence(outputs=2)}, "one output"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(changes, message):
    arguments = {
        "polynomial": recurrence(),
        "rough_polynomial": None,
        "longest_rough_product": 0,
        "basis": np.zeros((600, 28)),
        "locked": 0,
        "wanted": 4,
        "block_width": 8,
        "tolerance": 1e-6,
        "floor": -1.0,
        "max_steps": 5,
        "pause_after": 5,
        "paused": [],
        "seed": 0,
        "threads": 1,
        "report": None,
    }
    assert _native.lanczos(**arguments).steps == 5
    with pytest.raises((TypeError, ValueError), match=message):
        _native.lanczos(**arguments | changes)
