"""The lowest pairs of a mesh, a chain or a graph of nearest neighbours, in time linear in its size.

A polynomial needs enough hops to cross such a graph, and those grow with it. Here the vectors start
from a coarse copy of the graph, and LOBPCG improves them with corrections from multigrid. A
separate test then rules out a missed eigenvalue. Where anything fails, the caller turns to Lanczos.
"""

import math

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gfnn_fast import _native
from gfnn_fast._engine.operator import ALL_NODES, Floats, Operator
from gfnn_fast._engine.precision import FLOAT64
from gfnn_fast._support.blas import single_threaded_blas
from gfnn_fast._support.progress import Advance
from gfnn_fast._support.resources import ALWAYS_FREE, available_memory
from gfnn_fast.spectrum.blocks import COLUMN_STEP, SparseMatrix, column_lengths, new_block
from gfnn_fast.spectrum.completeness import misses_none
from gfnn_fast.spectrum.goal import Goal
from gfnn_fast.spectrum.lobpcg import Lobpcg
from gfnn_fast.spectrum.multigrid import CoarseningError, Multigrid
from gfnn_fast.spectrum.ritz import RitzPairs

# The hops that Lanczos needs grow with the wavelength of the last wanted vector, and LOBPCG's steps
# grow dearer with the number of pairs. Multigrid is the faster from this many edges a wave on, and
# one more for each pair. Tuned on meshes and nearest neighbours in one to three dimensions.
SHORTEST_WAVE = 35
# The block holds more vectors than are wanted, since the last converge slowly.
_GUARD_SHARE = 0.25
_LEAST_GUARDS = 4
# The coarsest graph is solved densely. It should describe all vectors of the block.
_LEAST_COARSEST_NODES = 200
_COARSEST_NODES_PER_COLUMN = 8
_MOST_STEPS = 60  # Where multigrid suits a graph, ten or twenty steps are enough.
_MOST_TESTS = 3  # Rough vectors past the wanted ones can fail the test, and a step improves them.
# Multigrid treats eigenvalues below this share of tol, or of the residual, as if they were that.
_FLOOR_SHARE = 0.1
# Values far below tol pass the test of residuals long before their vectors are right. So a search
# also goes on until a step lowers no value by more than this share, rounding aside.
_SETTLED_SHARE = 1e-2
_ROUNDING = 1e-14
_AIM_SHARE = 0.99  # Of tol. The caller measures the residuals again, with other rounding errors.
# The search holds four blocks, multigrid three of float32, and the result one more. The entries are
# held in several forms while the coarse graphs are made.
_BLOCKS_HELD = 7
_BYTES_PER_ENTRY = 100


def multilevel_pairs(
    laplacian: Operator, null: Floats, wanted: int, goal: Goal, report: Advance
) -> RitzPairs | None:
    """The lowest pairs outside the null vector, or None if the component is one for Lanczos."""
    if goal.high:
        return None
    columns = 1 + wanted + max(_GUARD_SHARE * wanted, _LEAST_GUARDS)
    width = COLUMN_STEP * math.ceil(columns / COLUMN_STEP)
    order, depth = _native.breadth_first(laplacian.edges.adjacency)
    if _wavelength(null.size, depth, wanted) < SHORTEST_WAVE + wanted:
        return None
    size = _BLOCKS_HELD * FLOAT64.itemsize * width * null.size
    size += _BYTES_PER_ENTRY * laplacian.edges.entries
    if size > ALWAYS_FREE and size > available_memory():
        return None  # Lanczos holds no copy of the entries, and may fit.
    with single_threaded_blas():
        return _in_order(laplacian, order, null, wanted, width, goal, report)


def _wavelength(nodes: int, depth: int, wanted: int) -> float:
    """The last wanted vector's, by Weyl's law for a cube of these nodes with a side of `depth`."""
    inverse_dimension = math.log(depth) / math.log(nodes)
    return depth / math.pow(wanted, inverse_dimension)


def _in_order(
    laplacian: Operator,
    order: NDArray[np.int32],
    null: Floats,
    wanted: int,
    width: int,
    goal: Goal,
    report: Advance,
) -> RitzPairs | None:
    """Solves with the nodes in breadth-first order, which keeps neighbours close in memory."""
    # Transposing a symmetric matrix sorts its rows, and is faster than a sort.
    matrix = sp.csr_array(laplacian.restrict(order, threads=goal.most_threads).to_scipy().T)
    unit = float(laplacian.scales_of(ALL_NODES).diagonal.max())
    matrix.data /= unit
    null, tol = null[order], goal.tol / unit
    coarsest_nodes = max(_LEAST_COARSEST_NODES, _COARSEST_NODES_PER_COLUMN * width)
    try:
        multigrid = Multigrid(matrix, null, coarsest_nodes, _FLOOR_SHARE * tol, goal.most_threads)
    except CoarseningError:
        return None
    product, rng = (
        SparseMatrix(matrix, FLOAT64, goal.most_threads),
        np.random.default_rng(goal.seed),
    )
    search = Lobpcg(product, null, width, goal.most_threads)
    search.step(multigrid.starting_block(width, rng))
    residual = _converge(search, multigrid, wanted, tol, goal, rng, report)
    if residual is None:
        return None
    vectors = new_block(null.size, wanted)
    vectors[order] = search.vectors[:, 1 : 1 + wanted]
    return RitzPairs(unit * search.values[1 : 1 + wanted], vectors, unit * residual)


def _converge(
    search: Lobpcg,
    multigrid: Multigrid,
    wanted: int,
    tol: float,
    goal: Goal,
    rng: np.random.Generator,
    report: Advance,
) -> float | None:
    """Step until the wanted pairs are good and complete, and return their largest residual."""
    kept = slice(1, 1 + wanted)
    earlier, failed_tests = np.full(wanted, np.inf), 0
    for _ in range(min(_MOST_STEPS, goal.max_steps)):
        values, lengths = search.values[kept].copy(), column_lengths(search.residuals[:, kept])
        is_settled = earlier - values <= _SETTLED_SHARE * values + _ROUNDING
        is_good, residual = is_settled & (lengths <= _AIM_SHARE * tol), float(lengths.max())
        report(float(is_good.mean()))
        if is_good.all() and search.count >= wanted:
            if misses_none(search, multigrid, wanted, tol, rng):
                return residual
            failed_tests += 1
            if failed_tests == _MOST_TESTS:
                break
        least_value = max(values[-1], _FLOOR_SHARE * min(residual, tol), _ROUNDING)
        search.step(multigrid.solve(search.residuals, least_value))
        earlier = values
    return None
