"""Checks of plain arguments, with errors that name them."""

import math
import numbers
from collections.abc import Collection
from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def option(help: str, metavar: str | None = None, default: Any = None) -> Any:
    """A dataclass field that is a keyword in Python and, with this help, a flag of a command."""
    return field(default=default, metadata={"help": help, "metavar": metavar})


def whole_number(value: object, name: str, least: int = 0, most: float = math.inf) -> int:
    if type(value) is int and least <= value <= most:
        return value  # Asking an abstract class takes longer than a small graph's hop.
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        limits = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {limits}, not {int(value):,}")
    return int(value)


def real_number(value: object, name: str, *, positive: bool = False) -> float:
    """A finite number that is not negative or, with `positive`, is above zero."""
    if isinstance(value, bool) or not isinstance(value, (float, int, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number) or number < 0 or (positive and number == 0):
        rule = "above 0" if positive else "at least 0"
        raise ValueError(f"{name} must be finite and {rule}, not {number}")
    return number


def one_of(value: object, name: str, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def whole_numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """A flat integer array. Floats pass when they are whole, as table readers often make them."""
    array = np.asarray(values)
    if array.dtype.kind not in "iuf":
        raise TypeError(
            f"{name} must hold node positions, which are whole numbers, not {array.dtype}; "
            "Graph.index_of and read_graph turn ids into positions"
        )
    if array.ndim != 1:
        raise ValueError(f"{name} must be a flat list, but its shape is {array.shape}")
    if array.dtype.kind != "f":
        return array
    # Beyond this a float may already be a rounded neighbour of the position that was meant.
    exact = (array == np.round(array)) & (np.abs(array) < 2.0 ** (np.finfo(array.dtype).nmant + 1))
    if not exact.all():
        first = int(np.argmin(exact))
        raise ValueError(f"{name}[{first}] is {array[first]}, which is no exact whole number")
    return array.astype(np.int64)


def node_positions(
    values: ArrayLike, name: str, num_nodes: int, whole: str = "the graph"
) -> NDArray[np.int32]:
    """Positions from 0 to `num_nodes` - 1, given as such or as a mask of all nodes."""
    array = np.asarray(values)
    if array.dtype == bool:
        if array.shape != (num_nodes,):
            raise ValueError(f"the mask {name} needs shape ({num_nodes},), not {array.shape}")
        array = np.flatnonzero(array)
    return in_range(whole_numbers(array, name), name, num_nodes, whole)


def in_range(
    positions: NDArray[Any], name: str, num_nodes: int, whole: str = "the graph"
) -> NDArray[np.int32]:
    if positions.size and not _are_below(positions, num_nodes):
        first = int(np.argmax((positions < 0) | (positions >= num_nodes)))
        raise ValueError(
            f"{name}[{first}] is {positions[first]}, but {whole} has {num_nodes:,} nodes, "
            "numbered from 0"
        )
    return np.ascontiguousarray(positions, np.int32)


def _are_below(positions: NDArray[Any], limit: int) -> bool:
    """Whether all lie from 0 to `limit` - 1."""
    if positions.dtype == np.int64:  # Seen as unsigned, a negative is huge, so one pass will do.
        return int(np.maximum.reduce(positions.view(np.uint64))) < limit
    return bool(positions.min() >= 0 and positions.max() < limit)
