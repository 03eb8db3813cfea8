"""The best pairs of a large component with every copy of a repeated value, by repeated searches."""

import numpy as np

from gfnn_fast._engine.operator import Floats
from gfnn_fast._support.blas import single_threaded_blas
from gfnn_fast.spectrum.goal import Goal
from gfnn_fast.spectrum.ritz import RitzPairs
from gfnn_fast.spectrum.search import BLOCK, Searcher

# A search that finds a block of copies may have left more. A random block can be weak in a
# direction or two, so slightly fewer are suspect as well. The margin is tuned.
_SUSPECT_COPIES = BLOCK - 2
# Values within this many times tol may look like copies to Lanczos. Tuned.
_COPY_SPREAD = 30
# Rayleigh-Ritz mixes vectors and their residuals. If that takes one past tol, everything is
# solved again for this share of tol.
_RETRY_SHARE = 1e-2


def krylov_pairs(searcher: Searcher, null: Floats, wanted: int, goal: Goal) -> RitzPairs:
    """The best pairs outside the null vector. They hold if `searcher.finished`."""
    with single_threaded_blas():
        pairs = _with_all_copies(searcher, null, wanted, goal, goal.tol)
        if searcher.finished and pairs.residual > goal.tol:
            pairs = _with_all_copies(searcher, null, wanted, goal, _RETRY_SHARE * goal.tol)
    return pairs


def _with_all_copies(
    searcher: Searcher, null: Floats, wanted: int, goal: Goal, search_tol: float
) -> RitzPairs:
    pairs = searcher.search(null[:, None], wanted, search_tol)
    may_lack_copies, extra = _has_suspect_value(pairs.values, goal.tol), BLOCK
    while may_lack_copies and searcher.finished:
        more = searcher.search(np.column_stack([null, pairs.vectors]), extra, search_tol)
        is_better = goal.sign * (pairs.values[-1] - more.values) > goal.tol
        if is_better.any():
            joined = np.hstack([pairs.vectors, more.vectors[:, is_better]])
            pairs = searcher.best_within(joined, wanted)
        # A new block that finds clearly fewer than its width has found all that were left.
        may_lack_copies = int(is_better.sum()) >= _SUSPECT_COPIES
        extra = min(2 * extra, max(wanted, BLOCK))
    return pairs


def _has_suspect_value(values: Floats, tol: float) -> bool:
    """Whether a value better than the last has nearly a block of copies."""
    ends = values[_SUSPECT_COPIES - 1 :]
    starts = values[: ends.size]
    are_copies = np.abs(ends - starts) <= _COPY_SPREAD * tol
    return bool((are_copies & (np.abs(starts - values[-1]) > tol)).any())
