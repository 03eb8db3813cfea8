"""The exact diagonal of P^t, from the native kernel on blocks of identity columns.

S = D̃^(-1/2) Ã D̃^(-1/2) is symmetric and its powers have the diagonals of P's, so
P^(a+b)(i, i) = Σ_j S^a(i, j) S^b(i, j). A return after t steps therefore costs only t/2 hops, and
the first of those is a slice of S itself. Components never mix, so they share columns: a node's
column is its rank in its component.

A directed graph has no such symmetry, so all t hops are made and the diagonal is read off. But a
walk that returns stays within one strongly connected component, so only those edges are used.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast._engine.cpu import Prepared
from gfnn_fast._engine.expansion import chosen_terms, terms_of
from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._engine.layouts import PANEL_COLUMNS
from gfnn_fast._engine.operator import Operator
from gfnn_fast._engine.precision import FLOAT32, FLOAT64
from gfnn_fast._support.progress import Advance, Progress, reporting
from gfnn_fast._support.resources import format_size
from gfnn_fast.filters.series import Basis
from gfnn_fast.graph import Graph
from gfnn_fast.graph.parts import Components, strong_components, within_parts

# Up to this size a whole identity matrix goes through the kernel in less time than it takes to
# find the components and slice S.
SMALL_NODES = 128
WIDEST_BLOCK = 256
BLOCK_BYTES = 256 << 20  # The default allowance for a block and the kernel's copy of it.
ROW_COST = 16  # Packing a row and multiplying its terms cost about as much as this many edges.
CHEAP_COST = 3 * 10**9  # This many additions take about a second.

_DESCRIPTION = "Return probabilities"


@dataclass(frozen=True)
class SizeClass:
    """Components of similar size, which are computed together."""

    nodes: NDArray[np.int32]
    columns: int  # The size of the largest.
    cost: int  # The additions for one hop on all columns.


def size_classes(graph: Graph, components: NDArray[np.int32]) -> list[SizeClass]:
    """Sizes within a factor of two go together, and so do all that fit in one panel."""
    sizes = np.bincount(components)[components]
    octaves = np.ceil(np.log2(np.maximum(sizes, PANEL_COLUMNS)))
    row_costs = np.diff(graph.adjacency.indptr) + ROW_COST
    classes = []
    for octave in np.unique(octaves):
        nodes = np.flatnonzero(octaves == octave).astype(np.int32)
        columns = int(sizes[nodes].max())
        classes.append(SizeClass(nodes, columns, columns * int(row_costs[nodes].sum())))
    return classes


def exact_cost(graph: Graph, longest_step: int) -> int:
    """The number of additions that `exact_diagonals` makes, roughly."""
    if graph.num_nodes <= SMALL_NODES:
        per_hop = graph.num_nodes * (graph.indices.size + ROW_COST * graph.num_nodes)
    else:
        per_hop = sum(each.cost for each in size_classes(graph, _components(graph)))
    return per_hop * max(1, (longest_step - 1) // 2 if graph.is_symmetric else longest_step)


def _components(graph: Graph) -> NDArray[np.int32]:
    return graph.components if graph.is_symmetric else strong_components(graph.adjacency)


def exact_diagonals(
    graph: Graph,
    steps: Sequence[int],
    gamma: float,
    *,
    dtype: np.dtype[Any] | None = None,
    memory: int | None = None,
    threads: int | None = None,
    progress: Progress = False,
) -> NDArray[np.float64]:
    """Return P^t(i, i) as nodes x steps, for distinct ascending steps.

    By default a cheap job is computed in float64, and any other in float32.
    """
    if dtype is None:
        dtype = FLOAT64 if exact_cost(graph, steps[-1]) <= CHEAP_COST else FLOAT32
    operator, nodes = (
        laplacian(graph, "sym" if graph.is_symmetric else "rw", gamma),
        graph.num_nodes,
    )
    returns = np.zeros((len(steps), nodes))
    if nodes <= SMALL_NODES and memory is None and graph.is_symmetric:
        powers = _prepare_powers(operator, steps[-1], nodes, dtype, threads, calls=1)
        with reporting(progress, _DESCRIPTION):
            powers.add_dots(np.eye(nodes, dtype=powers.dtype), steps, returns, of_rows=True)
        return np.minimum(returns, 1, out=returns).T

    components = _components(graph)
    classes, ranks = size_classes(graph, components), Components(components).ranks()
    class_returns, results = _class_returns, 0
    if not graph.is_symmetric:
        operator = operator.on(within_parts(graph.adjacency, components))
        class_returns, results = _directed_class_returns, len(steps)
    widths = [_block_width(each, results, dtype.itemsize, memory) for each in classes]
    total_cost = sum(each.cost for each in classes)
    with reporting(progress, _DESCRIPTION, total_cost) as advance:
        for each, width in zip(classes, widths, strict=True):
            part = operator if len(classes) == 1 else operator.restrict(each.nodes, None, threads)
            returns[:, each.nodes] = class_returns(
                part, each, ranks[each.nodes], steps, width, dtype, threads, advance
            )
    return np.clip(returns, 0, 1, out=returns).T


def _class_returns(
    operator: Operator,
    size_class: SizeClass,
    ranks: NDArray[np.int32],
    steps: Sequence[int],
    width: int,
    dtype: np.dtype[Any],
    threads: int | None,
    advance: Advance,
) -> NDArray[np.float64]:
    """The returns of one class, as steps x nodes."""
    nodes = size_class.nodes.size
    one_step = sp.csr_array(sp.eye_array(nodes) - operator.to_scipy())
    returns = np.zeros((len(steps), nodes))
    returns[np.equal(steps, 0)] = 1
    returns[np.equal(steps, 1)] = one_step.diagonal()
    # The blocks are columns of S, so both factors of a product have made one step already.
    orders = [step - 2 for step in steps if step >= 2]
    if not orders:
        return returns

    starts = range(0, size_class.columns, width)
    powers = _prepare_powers(operator, orders[-1], width, dtype, threads, calls=len(starts))
    cells = one_step.data.astype(powers.dtype), ranks[one_step.indices], one_step.indptr
    by_rank = sp.csr_array(cells, (nodes, size_class.columns)).tocsc()
    storage = np.empty(nodes * width, powers.dtype)
    for start in starts:
        columns = by_rank[:, start : start + width]
        block = storage[: nodes * columns.shape[1]].reshape(columns.shape)
        columns.toarray(out=block)
        powers.add_dots(block, orders, returns[-len(orders) :], of_rows=True)
        advance(size_class.cost * block.shape[1] / size_class.columns)
    return returns


def _directed_class_returns(
    operator: Operator,
    size_class: SizeClass,
    ranks: NDArray[np.int32],
    steps: Sequence[int],
    width: int,
    dtype: np.dtype[Any],
    threads: int | None,
    advance: Advance,
) -> NDArray[np.float64]:
    """The same for a directed graph. Only the rows of the nodes that start a block are read."""
    returns, starts = np.zeros((len(steps), ranks.size)), range(0, size_class.columns, width)
    powers = operator.prepare(chosen_terms(steps), width, dtype, threads, len(starts))
    block = np.zeros((ranks.size, width), powers.dtype)
    for start in starts:
        nodes = np.flatnonzero((ranks >= start) & (ranks < start + width)).astype(np.int32)
        columns = ranks[nodes] - start
        block[nodes, columns] = 1
        for step, rows in enumerate(powers(block, rows=nodes)):
            returns[step, nodes] = rows[np.arange(nodes.size), columns]
        block[nodes, columns] = 0
        advance(size_class.cost / len(starts))
    return returns


def _prepare_powers(
    operator: Operator,
    highest_order: int,
    columns: int,
    dtype: np.dtype[Any],
    threads: int | None,
    calls: int,
) -> Prepared:
    """The recurrence whose terms are the powers of S, far enough for dots of this order."""
    terms = terms_of(Basis.AVERAGES, (highest_order + 1) // 2)
    return operator.prepare(terms, columns, dtype, threads, calls)


def _block_width(size_class: SizeClass, results: int, itemsize: int, memory: int | None) -> int:
    """Each of the `results` has a row for each node that a block starts from."""
    nodes = size_class.nodes.size
    starting = min(nodes, 2 * nodes * WIDEST_BLOCK // size_class.columns)
    column_bytes = (2 * nodes + results * starting) * itemsize
    if memory is not None and memory < column_bytes:
        raise ValueError(
            f"memory= is too small for one column of this graph; "
            f"allow at least {format_size(column_bytes)}"
        )
    width = max(1, min(WIDEST_BLOCK, (memory or BLOCK_BYTES) // column_bytes))
    if width > PANEL_COLUMNS:
        width -= width % PANEL_COLUMNS
    return min(size_class.columns, width)
