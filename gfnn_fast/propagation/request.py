"""The checked arguments of one call to `propagate` or to `propagate_along`."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gfnn_fast._engine.laplacian import check_laplacian, laplacian
from gfnn_fast._engine.norms import Norm
from gfnn_fast._engine.operator import Operator
from gfnn_fast._engine.precision import STORED_TYPES, result_type
from gfnn_fast._support.features import check_shape
from gfnn_fast._support.resources import parse_size, thread_count
from gfnn_fast.filters import Filter
from gfnn_fast.graph import Graph
from gfnn_fast.graph.joining import chosen_nodes
from gfnn_fast.graph.steps import Step


@dataclass
class Request:
    """Everything about a call but its features and destinations.

    A request names its operator instead of holding it, so that it can be sent to another process.
    """

    graph: Graph
    filters: list[Filter]
    norm: Norm
    gamma: float
    rows: NDArray[np.int32] | None = None
    memory: int | None = None
    threads: int | None = None
    dtype: np.dtype[Any] | None = None  # Of the results. By default it follows the features.
    # A backward pass sets these two. Its gradients may overflow on purpose, as under GradScaler.
    transposed: bool = False
    checks_finite: bool = True

    def operator(self) -> Operator:
        operator = laplacian(self.graph, self.norm, self.gamma)
        return operator.transposed if self.transposed else operator

    def result_type(self, features: np.dtype[Any]) -> np.dtype[Any]:
        return result_type(features) if self.dtype is None else self.dtype

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of each result for features of this shape, which is checked."""
        check_shape(shape, self.graph.num_nodes)
        return shape if self.rows is None else (self.rows.size, *shape[1:])


@dataclass
class PathRequest:
    """The same for paths. `rows` count among the nodes of the type at which they all end."""

    graph: Graph
    paths: list[tuple[Step, ...]]
    rows: NDArray[np.int32] | None = None
    memory: int | None = None
    threads: int | None = None
    dtype: np.dtype[Any] | None = None
    # In a backward pass, each step applies the transpose of the step in the other direction.
    transposed: bool = False
    checks_finite: bool = True

    def result_type(self, features: np.dtype[Any]) -> np.dtype[Any]:
        return result_type(features) if self.dtype is None else self.dtype


def checked_limits(
    memory: str | int | None, threads: int | None, dtype: DTypeLike | None
) -> tuple[int | None, int | None, np.dtype[Any] | None]:
    return (
        None if memory is None else parse_size(memory),
        None if threads is None else thread_count(threads),
        None if dtype is None else _checked_type(dtype),
    )


def checked_request(
    graph: Graph,
    filters: Any,
    norm: Any,
    gamma: float,
    rows: ArrayLike | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    dtype: DTypeLike | None = None,
) -> Request:
    chosen = list(filters) if isinstance(filters, (list, tuple)) else [filters]
    for each in chosen:
        if not isinstance(each, Filter):
            raise TypeError(
                f"expected a filter such as filters.low_pass(2), or a list, not {filters!r}; "
                "filters.parse makes one from text"
            )
    check_laplacian(graph, norm, gamma)
    wanted = None if rows is None else chosen_nodes(graph, rows, "rows")
    return Request(graph, chosen, norm, gamma, wanted, *checked_limits(memory, threads, dtype))


def _checked_type(given: Any) -> np.dtype[Any]:
    """A type of NumPy or of torch, or its name."""
    with suppress(TypeError):
        is_torch = str(given).startswith("torch.")
        dtype: np.dtype[Any] = np.dtype(str(given).removeprefix("torch.") if is_torch else given)
        if dtype in STORED_TYPES:
            return dtype
    raise ValueError(f"dtype must be float16, float32 or float64, not {given!r}")


def is_instance(x: object, module: str, name: str) -> bool:
    """Imports nothing: a library's arrays exist only once the program has imported it."""
    return module in sys.modules and isinstance(x, getattr(sys.modules[module], name, ()))
