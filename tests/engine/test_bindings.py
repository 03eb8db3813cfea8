"""The native core refuses arrays that it would misread."""

import numpy as np
import pytest

from gfnn_fast import _native
from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._engine.precision import FLOAT32
from gfnn_fast.filters import low_pass
from tests.oracles import random_graph

GRAPH = random_graph(10, 20, 0, weighted=True)
INDPTR, INDICES, WEIGHTS = GRAPH.adjacency
X = np.ones((10, 3), np.float32)
PLAN = {
    "graph": GRAPH.adjacency,
    "row_sums": GRAPH.degrees,
    "order": None,
    "zone_nodes": 0,
    "item_bytes": 4,
    "threads": 1,
}


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"graph": (INDPTR.astype(np.int32), INDICES, WEIGHTS)}, TypeError),
        ({"graph": (INDPTR, INDICES[::-1], WEIGHTS)}, TypeError),
        ({"graph": (INDPTR, INDICES[:-1], WEIGHTS)}, ValueError),
        ({"graph": (INDPTR, INDICES, WEIGHTS[:-1])}, ValueError),
        ({"graph": (INDPTR[:0], INDICES, WEIGHTS)}, ValueError),
        ({"row_sums": GRAPH.degrees[:-1]}, ValueError),
        ({"order": np.arange(1, 11, dtype=np.int32)}, ValueError),
        ({"zone_nodes": 2**16 + 1}, ValueError),
        ({"item_bytes": 2}, ValueError),
    ],
)
def test_a_plan_checks_its_arguments(changes, error):
    _native.Plan(**PLAN)
    with pytest.raises(error):
        _native.Plan(**PLAN | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": X.astype(np.int32)}, "dtype"),
        ({"distances": np.zeros(9, np.uint8)}, "shape"),
        ({"x": X.astype(">f4")}, "dtype"),
        ({"x": X[:9]}, "shape"),
        ({"x": X[:, 0]}, "shape"),
        ({"x": np.frombuffer(bytes(121), np.float32, offset=1).reshape(10, 3)}, "aligned"),
        ({"outputs": [X[:, :2].copy()]}, "shape"),
        ({"outputs": [np.broadcast_to(X[0], X.shape)]}, "read-only"),
        ({"outputs": []}, "one output"),
        ({"rows": np.full(10, -1, np.int32)}, "out of range"),
    ],
)
def test_a_recurrence_checks_its_arguments(changes, message):
    (recurrence,) = laplacian(GRAPH).prepare([low_pass(1)], 3, FLOAT32).recurrences()
    call = {"x": X, "outputs": [X.copy()], "rows": None, "checks_finite": True, "threads": 1}
    call |= {"distances": None, "radius": 0}
    assert _native.apply([recurrence], **call, report=None)
    with pytest.raises(ValueError, match=message):
        _native.apply([recurrence], **call | changes, report=None)


def test_lanes_are_separate_and_alike():
    (one,), (other,) = (
        laplacian(GRAPH).prepare([low_pass(hops)], 3, FLOAT32).recurrences() for hops in (1, 2)
    )
    for lanes in [], [None], [one, one], [one, other], [one, None]:
        with pytest.raises(ValueError, match="recurrence"):
            _native.apply(lanes, X, [X.copy()], None, None, 0, True, 2, None)


@pytest.mark.parametrize(("orders", "height"), [([0, 3], 2), ([1, 0], 2), ([-1], 1), ([0], 2)])
def test_dots_check_their_orders_and_totals(orders, height):
    prepared = laplacian(GRAPH).prepare([low_pass(1)], 3, FLOAT32)
    with pytest.raises(ValueError, match=r"orders must|wrong shape"):
        prepared.add_dots(X, orders, np.zeros((height, 3)), of_rows=False)


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("GFNN_INSTRUCTION_SET", "mmx")
    with pytest.raises(ValueError, match=r"one of 'baseline', .*not 'mmx'"):
        laplacian(GRAPH).prepare([low_pass(1)], 3, FLOAT32)(X)
