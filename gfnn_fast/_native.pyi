"""The native core (cpp/bindings.cpp). It trusts its arguments: callers validate them first."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Csr: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64] | None]
# The matrix, repeats merged, loops dropped, one-way edges, and a pair whose weights conflict.
Built: TypeAlias = tuple[Csr, int, int, int, tuple[int, int] | None]
Report: TypeAlias = Callable[[float], None] | None

class Merge(Enum):
    refuse = 0
    sum = 1
    max = 2
    mean = 3

class Norm(Enum):
    rw = 0
    sym = 1
    none = 2

class Outcome(Enum):
    finite = 0
    bad_input = 1
    overflow = 2

def from_pairs(
    nodes: int,
    sources: NDArray[np.int32],
    targets: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    mirror: bool,
    keep_loops: bool,
    merge: Merge,
    threads: int,
    /,
) -> Built: ...
def from_rows(rows: Csr, keep_loops: bool, merge: Merge, threads: int, /) -> Built: ...
def find_flaw(graph: Csr, threads: int, /) -> tuple[int, int] | None: ...
def count_loops(graph: Csr, /) -> int: ...
def degrees(graph: Csr, threads: int, /) -> NDArray[np.float64]: ...
def components(graph: Csr, /) -> NDArray[np.int32]: ...
def instruction_sets() -> list[str]: ...

class Plan:
    def __init__(
        self,
        graph: Csr,
        degrees: NDArray[np.float64],
        renumber: bool,
        block_nodes: int,
        item_bytes: int,
        threads: int,
        /,
    ) -> None: ...
    @property
    def positions(self) -> NDArray[np.int32]: ...

class Recurrence:
    def __init__(
        self,
        plan: Plan,
        norm: Norm,
        gamma: float,
        steps: Sequence[tuple[float, float, float]],
        coefficients: Sequence[Sequence[float]],
        instruction_set: str,
        item_bytes: int,
        row_bytes: int,
        /,
    ) -> None: ...
    def apply(
        self,
        x: NDArray[Any],
        outputs: Sequence[NDArray[Any]],
        rows: NDArray[np.int32] | None,
        threads: int,
        report: Report,
        /,
    ) -> Outcome: ...

def lanczos(
    polynomial: Recurrence,
    basis: NDArray[np.float64],
    locked: int,
    wanted: int,
    block: int,
    tolerance: float,
    floor: float,
    max_steps: int,
    seed: int,
    threads: int,
    report: Report,
) -> tuple[list[float], int, bool]: ...
