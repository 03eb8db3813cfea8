"""Diffusions as mixtures of random walks: series in (1 - λ)^k whose coefficients sum to 1.

The coefficient k is the chance that a walk takes k steps. Averaging never raises a signal's largest
value, so the chance of the walks that are left out bounds the error in every row, on any graph.
Each function returns None if the series would be longer than LONGEST_WALK.
"""

import math

import numpy as np

from gfnn_fast.filters.series import Basis, Series

LONGEST_WALK = 1 << 18


def geometric_walks(stop: float, tol: float) -> Series | None:
    """Walks that end before each step with the chance `stop`."""
    if stop == 0:
        return None
    terms = 1.0 if stop == 1 else math.log(tol) / math.log1p(-stop)
    if terms > LONGEST_WALK:
        return None
    chances = stop * (1 - stop) ** np.arange(max(math.ceil(terms), 1))
    return Series(Basis.AVERAGES, tuple(chances.tolist()))


def poisson_walks(mean: float, tol: float) -> Series | None:
    """Walks whose number of steps has a Poisson distribution."""
    from scipy.special import gammaln, pdtrc, xlogy

    lengths = np.arange(LONGEST_WALK)
    is_enough = pdtrc(lengths, mean) <= tol  # The chance of a longer walk.
    if not is_enough.any():
        return None
    kept = lengths[: np.argmax(is_enough) + 1]
    chances = np.exp(xlogy(kept, mean) - mean - gammaln(kept + 1))
    return Series(Basis.AVERAGES, tuple(chances.tolist()))
