"""The native core; see cpp/bindings/. It checks types and shapes, but trusts a graph's indices."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Csr: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64] | None]
# The matrix, repeats merged, loops dropped, one-way edges, and a pair whose weights conflict.
Built: TypeAlias = tuple[Csr, int, int, int, tuple[int, int] | None]
Pairs: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64] | None]
Report: TypeAlias = Callable[[float], None] | None

# cpp/bindings/blocks.cpp

SPARSE_COLUMN_STEP: int

def cross(
    left: NDArray[np.float64], right: NDArray[np.float64], threads: int
) -> NDArray[np.float64]: ...
def combine(
    block: NDArray[np.float64],
    combinations: NDArray[np.float64],
    out: NDArray[np.float64],
    keep: float,
    threads: int,
) -> None: ...

class SparseMatrix:
    def __init__(
        self,
        indptr: NDArray[np.int64],
        indices: NDArray[np.int32],
        values: NDArray[Any],
        columns: int,
    ) -> None: ...
    def multiply(
        self,
        x: NDArray[Any],
        out: NDArray[Any],
        scale: float,
        addends: Sequence[tuple[NDArray[Any], NDArray[Any]]],
        threads: int,
    ) -> None: ...

# cpp/bindings/graph.cpp

FAR: int

class IdTable:
    def __len__(self) -> int: ...
    def number(self, ids: NDArray[np.int64]) -> NDArray[np.int32]: ...
    def ids(self) -> NDArray[np.int64]: ...

class TextTable:
    def __len__(self) -> int: ...
    def letters(self) -> int: ...
    def number(
        self, starts: NDArray[np.int32], letters: NDArray[np.uint8]
    ) -> NDArray[np.int32]: ...
    def texts(self) -> tuple[NDArray[np.int64], bytes]: ...

def number_columns(content: bytes, delimiter: str, kinds: str) -> NDArray[np.int64] | None: ...

class Merge(Enum):
    refuse = 0
    sum = 1
    max = 2
    mean = 3

class CleaningRules:
    def __init__(self, keep_loops: bool, merge: Merge, rounding: float) -> None: ...

def from_pairs(
    nodes: int,
    sources: NDArray[np.int32],
    targets: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    mirror: bool,
    rules: CleaningRules,
    threads: int,
    rows: tuple[int, int] | None = None,
) -> Built: ...
def shelve(
    pairs: Pairs, first_rows: NDArray[np.int64], next_places: NDArray[np.int64], shelves: Pairs
) -> None: ...
def measure_distances(
    graph: Csr, distances: NDArray[np.uint8], most_radius: int, most_entries: int, threads: int
) -> list[int]: ...
def from_rows(graph: Csr, rules: CleaningRules, threads: int) -> Built: ...
def induced(
    graph: Csr, nodes: NDArray[np.int32], keeps_row: NDArray[np.bool_] | None, threads: int
) -> Csr: ...
def find_flaw(graph: Csr, threads: int) -> tuple[int, int] | None: ...
def are_transposes(graph: Csr, transpose: Csr, threads: int) -> bool: ...
def count_one_way(graph: Csr, transpose: Csr, threads: int) -> int: ...
def count_loops(graph: Csr) -> int: ...
def degrees(graph: Csr, threads: int) -> tuple[NDArray[np.float64], float, float, float, int]: ...
def components(graph: Csr) -> NDArray[np.int32]: ...
def breadth_first(graph: Csr) -> tuple[NDArray[np.int32], int]: ...
def aggregates(graph: Csr) -> tuple[NDArray[np.int32], int]: ...
def community_order(graph: Csr, transpose: Csr | None, threads: int) -> NDArray[np.int32]: ...
def ordering_bytes(nodes: int) -> int: ...

# cpp/bindings/hop.cpp

MOST_ZONE_NODES: int
WIDEST_ROW_BYTES: int

def padded_row_bytes(bytes: int) -> int: ...
def chosen_instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def round_totals() -> tuple[int, int, float]: ...
def lay_out(
    graph: Csr,
    row_sums: NDArray[np.float64],
    order: NDArray[np.int32],
    positions: NDArray[np.int32],
    indptr: NDArray[np.int64],
    begin: int,
    end: int,
    out: NDArray[Any],
    threads: int,
) -> None: ...

class Plan:
    def __init__(
        self,
        graph: Csr,
        row_sums: NDArray[np.float64],
        order: NDArray[np.int32] | None,
        zone_nodes: int,
        item_bytes: int,
        threads: int,
        columns: int | None = None,
        source_positions: NDArray[np.int32] | None = None,
    ) -> None: ...
    @staticmethod
    def adopt(
        order: NDArray[np.int32],
        positions: NDArray[np.int32],
        indptr: NDArray[np.int64],
        indices: NDArray[np.int32],
        shares: NDArray[Any] | None,
    ) -> Plan: ...
    @staticmethod
    def bytes(
        graph: Csr, renumbered: bool, zone_nodes: int, item_bytes: int, columns: int | None = None
    ) -> int: ...

class Polynomials:
    def __init__(
        self, steps: Sequence[tuple[float, float, float]], coefficients: Sequence[Sequence[float]]
    ) -> None: ...

class Operator:
    def __init__(
        self,
        plan: Plan,
        diagonal: NDArray[np.float64] | None,
        sum_scale: NDArray[np.float64],
        panel_scale: NDArray[np.float64] | None,
        item_bytes: int,
        row_bytes: int,
        cache_bytes: int,
    ) -> None: ...
    def add_dots(
        self,
        polynomials: Polynomials,
        x: NDArray[Any],
        orders: Sequence[int],
        of_rows: bool,
        totals: NDArray[np.float64],
        threads: int,
        report: Report,
    ) -> bool: ...

class Recurrence:
    def __init__(self, operator: Operator, polynomials: Polynomials) -> None: ...
    @staticmethod
    def bytes(
        polynomials: Polynomials, nodes: int, sources: int, tiled: bool, row_bytes: int
    ) -> int: ...

def apply(
    lanes: Sequence[Recurrence],
    x: NDArray[Any],
    outputs: Sequence[NDArray[Any]],
    rows: NDArray[np.int32] | None,
    distances: NDArray[np.uint8] | None,
    radius: int,
    checks_finite: bool,
    threads: int,
    report: Report,
) -> bool: ...

# cpp/bindings/lanczos.cpp

class LanczosResult:
    steps: int
    converged: bool
    paused: list[float]

def lanczos(
    *,
    polynomial: Recurrence,
    rough_polynomial: Recurrence | None,
    longest_rough_product: float,
    basis: NDArray[np.float64],
    locked: int,
    wanted: int,
    block_width: int,
    tolerance: float,
    floor: float,
    max_steps: int,
    pause_after: int,
    paused: Sequence[float],
    seed: int,
    threads: int,
    report: Report,
) -> LanczosResult: ...
