"""Choosing float32 or float64, for every route."""

import math
from typing import Any

import numpy as np

from gfnn_fast._engine.bounds import Bounds
from gfnn_fast.filters.series import Basis, Series

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
STORED_TYPES = FLOAT32, FLOAT64, np.dtype(np.float16)  # What the kernel packs from and unpacks to.

FLOAT32_ROUNDING = 2.0**-24
_FLOAT32_ACCURACY = 1e-5  # What the manual promises of a float32 result.
# A panel holds the signal divided by a scale. Within this factor of 1, the scale leaves nearly all
# of float32's range to the signal.
_FLOAT32_SCALE = 1e10
# The sizes of T_k's coefficients add up to less than this to the power k.
_CHEBYSHEV_GROWTH = 1 + math.sqrt(2)


def result_type(features: np.dtype[Any]) -> np.dtype[Any]:
    return FLOAT64 if features.kind == "f" and features.itemsize >= 8 else FLOAT32


def working_type(features: np.dtype[Any], steep: bool, scale_extreme: float) -> np.dtype[Any]:
    """The type of the panels, whose scales lie between 1 / `scale_extreme` and that."""
    return FLOAT64 if steep or not fits_float32(scale_extreme) else result_type(features)


def fits_float32(scale_extreme: float) -> bool:
    return scale_extreme <= _FLOAT32_SCALE


def is_steep(series: Series, tol: float | None, bounds: Bounds) -> bool:
    """Whether float32 would miss both its promised accuracy and the filter's `tol`."""
    if tol is None:
        # A polynomial has no scale of its own, so its error is judged against its coefficients.
        allowed = _FLOAT32_ACCURACY * max(map(abs, series.coefficients))
    elif series.basis is Basis.AVERAGES:
        # A mixture of walks ends in many small terms, and a float32 sum may lose each of them.
        magnification = series.degree + _magnification(series, bounds)
        return magnification * FLOAT32_ROUNDING > max(tol, _FLOAT32_ACCURACY)
    else:
        allowed = max(tol, _FLOAT32_ACCURACY)
    return _magnification(series, bounds) * FLOAT32_ROUNDING > allowed


def _magnification(series: Series, bounds: Bounds) -> float:
    """About how much the series magnifies rounding errors.

    Rounding moves the eigenvalues, and a response magnifies that by its slope. The term k has a
    slope of about k, except that a Chebyshev term's is k^2 at the two ends of the spectrum.
    """
    coefficients = np.array(series.coefficients)
    sizes, degrees = np.abs(coefficients), np.arange(coefficients.size)
    inner_slope = float(sizes @ degrees)
    if series.basis is not Basis.CHEBYSHEV:
        return inner_slope
    # Even and odd terms add up at one end and cancel at the other.
    slopes = coefficients * degrees**2
    end_slope = abs(slopes[::2].sum()) + abs(slopes[1::2].sum())
    # Where the operator is not symmetric the terms themselves grow, and their rounding with them.
    exponents = np.minimum(degrees * math.log(_CHEBYSHEV_GROWTH), math.log(bounds.length_gain))
    return float(max(inner_slope, end_slope, sizes @ np.exp(exponents)))
