"""The series that keeps a filter's `tol` on an operator.

A series that is within tol of a response at every eigenvalue gives a result within tol only if the
operator is symmetric. The "rw" Laplacian is not, and can magnify the error by its `Bounds`. On a
directed graph the eigenvalues leave the real line, and there a Chebyshev series diverges.
"""

from gfnn_fast._engine.bounds import Bounds
from gfnn_fast.filters import Filter
from gfnn_fast.filters.diffusions import LONGEST_WALK
from gfnn_fast.filters.fitting import OutOfReachError
from gfnn_fast.filters.series import Series

# A smooth response gains digits in proportion to its degree, and one with a kink pays for each
# digit with ten times the hops or more. This much growth of the degree tells the two apart.
_SMOOTH_GROWTH = 4
_SMOOTH_EXTRA_HOPS = 16
# This is the length gain of a graph whose degrees differ a million times, as a web graph's may.
_ORDINARY_GAIN = 1024


class GainTooHighError(ValueError):
    """No series keeps a filter's tol under the operator's gains."""


def affordable_degree(plain_degree: int) -> int:
    """The longest that a series may grow in order to keep tol in every row."""
    return _SMOOTH_GROWTH * plain_degree + _SMOOTH_EXTRA_HOPS


def series_for(each: Filter, bounds: Bounds) -> Series:
    """A polynomial's own series, or else the first of these that can be had.

    On a directed graph, only the second can.

    1. A Chebyshev series so close that no row can be off by more than tol.
    2. A mixture of walks, which is longer but holds in every row on any graph.
    3. On an ordinary graph the plain series, which holds tol in the norm weighted by degree. A
       closer one would cost a response with a kink tens of times the hops.
    4. A Chebyshev series that holds tol in Euclidean length, as on a symmetric operator.
    """
    if each.assumes_normalised and not bounds.is_normalised:
        raise ValueError(
            f"the filter {each} assumes eigenvalues from 0 to 2, so it needs the norm 'rw' or "
            "'sym'; with 'none', use heat, tikhonov or polynomial"
        )
    if not bounds.is_real:
        return each.exact or _walks_on_directed_graph(each, bounds)
    plain = each.series(bounds.upper)
    if each.tol is None or bounds.row_gain == 1:
        return plain
    close = _closer_series(each, bounds.upper, bounds.row_gain)
    if close and close.degree <= affordable_degree(plain.degree):
        return close
    if each.walks and (walks := each.walks(each.tol, bounds.upper / 2)):
        return walks
    if bounds.length_gain <= _ORDINARY_GAIN:
        return plain
    if series := _closer_series(each, bounds.upper, bounds.length_gain):
        return series
    raise GainTooHighError(
        f"{each} cannot keep its tol under the norm 'rw' on this graph, whose uneven degrees can "
        f"magnify a series' error {bounds.length_gain:.3g} times. Use the norm 'sym', or raise tol "
        "or gamma"
    )


def _walks_on_directed_graph(each: Filter, bounds: Bounds) -> Series:
    if each.walks is None or each.tol is None:
        raise ValueError(
            f"the filter {each} needs real eigenvalues, which a directed graph lacks; filter "
            "graph.undirected() (or leave out --directed), or use ppr, heat, tikhonov or a "
            "polynomial"
        )
    if walks := each.walks(each.tol, bounds.upper / 2):
        return walks
    advice = "choose a shorter reach" if bounds.is_normalised else "use the norm 'rw'"
    raise ValueError(
        f"{each} needs more than {LONGEST_WALK:,} hops on this directed graph; {advice}, "
        "raise tol, or filter graph.undirected()"
    )


def _closer_series(each: Filter, upper_bound: float, gain: float) -> Series | None:
    try:
        return each.series(upper_bound, tightening=gain)
    except OutOfReachError:
        return None
