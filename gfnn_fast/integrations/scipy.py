"""The Laplacian, or any filter of it, as a SciPy `LinearOperator` on the native kernel."""

import dataclasses
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from gfnn_fast import filters
from gfnn_fast._engine.cpu import Prepared
from gfnn_fast._engine.norms import Norm
from gfnn_fast._engine.precision import FLOAT64
from gfnn_fast._support.features import as_features, is_sparse
from gfnn_fast.graph import Graph
from gfnn_fast.propagation.request import Request, checked_request

_EXPECTED_CALLS = 100  # An iterative solver makes many products, which repay the best plan.


def laplacian_operator(
    graph: Graph, norm: Norm = "rw", gamma: float = 1.0, filter: filters.Filter | None = None
) -> "LinearOperator[np.float64]":
    """The Laplacian, or a filter of it, as a `LinearOperator` with float64 products.

    Args:
        graph: The graph.
        norm: "rw", "sym" or "none". Solvers for symmetric matrices, such as `eigsh` and `cg`, need
            one of the last two.
        gamma: The weight of the loop that is added to every node.
        filter: The filter to apply in place of the Laplacian itself.
    """
    request = checked_request(graph, [filter or filters.high_pass(1)], norm, gamma)
    forward, backward = _Product(request), _Product(dataclasses.replace(request, transposed=True))
    products: Any = {"matmat": forward, "rmatvec": backward, "rmatmat": backward}
    return LinearOperator((graph.num_nodes,) * 2, forward, dtype=np.float64, **products)


class _Product:
    """Keeps the call that it prepared for the last width, since a solver repeats one width."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._by_width: dict[int, Prepared] = {}

    def __call__(self, x: Any) -> Any:
        if np.iscomplexobj(x):
            return self(x.real) + 1j * self(x.imag)
        x = as_features(x)
        dense = np.require(x.toarray() if is_sparse(x) else x, FLOAT64, ["ALIGNED", "ENSUREARRAY"])
        matrix = dense if dense.ndim == 2 else dense[:, None]
        width, request = matrix.shape[1], self._request
        prepared = self._by_width.get(width)
        if prepared is None:
            prepared = request.operator().prepare(
                request.filters, width, FLOAT64, calls=_EXPECTED_CALLS
            )
            self._by_width = {width: prepared}
        return prepared(matrix)[0].reshape(dense.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Product, (self._request,)
