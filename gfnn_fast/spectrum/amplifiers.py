"""Polynomials of a Laplacian that make its best eigenvalues the largest.

A Chebyshev polynomial stays between -1 and 1 beyond a cut and rises steeply before it. It spreads
the wanted values apart, so Lanczos needs fewer steps: orthogonalisation is traded for cheap hops.
For Chebyshev filtering see Zhou and Saad, "A Chebyshev-Davidson algorithm for large symmetric
eigenproblems" (2007), and for Lanczos on a polynomial see Fang and Saad, "A filtered Lanczos
procedure for extreme and interior eigenvalue problems" (2012).
"""

import math
from typing import NamedTuple

from gfnn_fast._engine.polynomials import Step, chebyshev_steps
from gfnn_fast.spectrum.survey import Landmarks

# The degree is chosen to lift the near end to cosh of this, about 500, which measured fastest.
_BEST_EXPONENT = 7
# Where a lower degree would reach that, this one is taken, as hops are cheap beside a step. Tuned.
_CHEAP_DEGREE = 5
_LOWEST_DEGREE = 3  # The first odd degree that is no straight line.
_HIGHEST_DEGREE = 2000  # Convergence is checked only between steps, so this bounds wasted hops.
# A product is off by about this share of the polynomial's peak, with a wide margin over float64's
# precision. That error must stay within the tolerance.
_ROUNDING = 1e-13
_HIGHEST_PEAK = 1e6  # At any tolerance. Tuned.
# The cut lies at least this many times as far from the near end as the wanted values reach, which
# lifts the last of them to about 4.
_CLEARANCE = 1.1
# It also lies far enough for the highest degree to lift the near end to cosh of this, about 10.
_LEAST_EXPONENT = 3


class Amplifier(NamedTuple):
    """A polynomial that is largest on the best value, and above `floor` on the wanted ones.

    A vector's residual for the Laplacian is within tol if its residual for the polynomial is
    within `tolerance` times its value's height over the floor.
    """

    steps: list[Step]
    floor: float
    tolerance: float


def chebyshev_amplifier(landmarks: Landmarks, tol: float) -> Amplifier | None:
    """None if there is no useful cut or degree."""
    near, far = landmarks.near, landmarks.far
    cut = _clear_cut(landmarks, tol)
    if abs(cut - near) >= abs(far - near):
        return None
    # The polynomial is convex before the cut, so from a wanted value to any other it changes by at
    # least the height over the whole width of the spectrum.
    tolerance = tol / abs(far - near)
    # At the near end, the polynomial of degree d is cosh(d * growth), or about half of the exp.
    growth = math.acosh(1 + 2 * (cut - near) / (far - cut))
    peak = min(_HIGHEST_PEAK, tolerance / _ROUNDING)
    accurate = math.log(max(2 * peak, 1)) / growth
    fastest = max(_BEST_EXPONENT / growth, _CHEAP_DEGREE)
    degree = int(min(fastest, accurate, _HIGHEST_DEGREE))
    if degree < _LOWEST_DEGREE:
        return None
    # An odd degree is negative past the far end, so an estimate that falls short does no harm.
    if degree % 2 == 0:
        degree -= 1
    return Amplifier(chebyshev_steps(degree, far, cut), floor=1.0, tolerance=tolerance)


def _clear_cut(landmarks: Landmarks, tol: float) -> float:
    """The survey's cut, moved away if it lies in or against a cluster of the wanted values.

    The polynomial is 1 at the cut and at each of its peaks beyond, so Lanczos could not tell such a
    cluster from the values at those peaks.
    """
    near, reach, cut, far = landmarks
    # Close to the near end, the growth for each degree is 2 sqrt(distance / width).
    liftable = abs(far - near) * (_LEAST_EXPONENT / (2 * _HIGHEST_DEGREE)) ** 2
    # Values within tol count as equal, so a closer cut would raise the degree for nothing.
    least = max(_CLEARANCE * abs(reach - near), liftable, tol)
    return cut if abs(cut - near) >= least else near + math.copysign(least, far - near)


def linear_amplifier(high: bool, bound: float, tol: float) -> Amplifier:
    """The spectrum mapped into [0, 1]. It is slow, but cannot leave a wanted value behind."""
    step = Step(identity=0.0, slope=1 / bound) if high else Step(identity=1.0, slope=-1 / bound)
    # Every value is well above this floor, and by at most 2.
    return Amplifier([step], floor=-1.0, tolerance=tol / bound / 2)
