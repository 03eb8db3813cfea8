"""The filters that users can ask for, by function or by text. Each is one line of mathematics."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfnn_fast._support.arguments import real_number, whole_number
from gfnn_fast.filters.diffusions import geometric_walks, poisson_walks
from gfnn_fast.filters.filter import Filter
from gfnn_fast.filters.fitting import MAX_DEGREE
from gfnn_fast.filters.series import Basis, Series

_TOL = 1e-6
_EDGE_SHARE = 0.99  # A band's edge rises from 1 minus this to this within its width.

_built_in = functools.partial(Filter, is_repeatable=True)


def low_pass(k: int) -> Filter:
    """Smooth a signal by averaging over neighbours: (1 - λ)^k.

    Args:
        k: The rounds of averaging. With 0, the signal stays as it is.

    Examples:
        >>> gf.filters.low_pass(2)([0, 0.5, 1])
        array([1.  , 0.25, 0.  ])
    """
    k = whole_number(k, "k", most=MAX_DEGREE)
    series = Series.single_term(Basis.AVERAGES, k)
    return _built_in("low", (k,), lambda lam: (1 - lam) ** k, exact=series, assumes_normalised=True)


def high_pass(k: int) -> Filter:
    """Keep how each node differs from its neighbours: λ^k.

    Args:
        k: The rounds of subtracting the average over neighbours.

    Examples:
        >>> gf.propagate(gf.Graph.from_edges([0], [1]), [5.0, 3.0], gf.filters.high_pass(1))
        array([ 1., -1.])
    """
    k = whole_number(k, "k", most=MAX_DEGREE)
    return _built_in("high", (k,), lambda lam: lam**k, exact=Series.single_term(Basis.POWERS, k))


def polynomial(theta: Iterable[float]) -> Filter:
    """A polynomial of the Laplacian, which reaches as many hops as its degree: Σ θ[i] λ^i.

    Args:
        theta: The coefficients, from the constant up.
    """
    series = Series(Basis.POWERS, _coefficients(theta))
    return _built_in("polynomial", series.coefficients, series, exact=series)


def chebyshev(coefficients: Iterable[float]) -> Filter:
    """A polynomial in the basis that stays accurate at high degrees: Σ c[i] T_i(λ - 1).

    Args:
        coefficients: The factor of each Chebyshev polynomial, from T_0 up.
    """
    series = Series(Basis.CHEBYSHEV, _coefficients(coefficients))
    return _built_in(
        "chebyshev", series.coefficients, series, exact=series, assumes_normalised=True
    )


def ppr(alpha: float, tol: float = _TOL) -> Filter:
    """Personalised PageRank: alpha / (alpha + (1 - alpha) λ).

    Args:
        alpha: The chance that a walk ends before each step. A smaller one smooths further.
        tol: The largest error that the approximation may make, as a share of the signal.

    Examples:
        >>> gf.filters.ppr(0.1).degree()
        30
    """
    if (alpha := real_number(alpha, "alpha", positive=True)) > 1:
        raise ValueError(f"alpha is a probability, so it must be at most 1, not {alpha}")
    return _built_in(
        "ppr",
        (alpha,),
        lambda lam: alpha / (alpha + (1 - alpha) * lam),
        tol,
        walks=lambda within, _: geometric_walks(alpha, within),
        assumes_normalised=True,
    )


def heat(t: float, tol: float = _TOL) -> Filter:
    """Let a signal spread as heat does: exp(-t λ).

    Args:
        t: The time for which it spreads.
        tol: The largest error that the approximation may make, as a share of the signal.
    """
    t = real_number(t, "t")
    return _built_in(
        "heat",
        (t,),
        lambda lam: np.exp(-t * lam),
        tol,
        walks=lambda within, rate: poisson_walks(rate * t, within),
    )


def tikhonov(mu: float, tol: float = _TOL) -> Filter:
    """The smooth signal that is nearest to a noisy one, by least squares: 1 / (1 + mu λ).

    Args:
        mu: The penalty on roughness.
        tol: The largest error that the approximation may make, as a share of the signal.
    """
    mu = real_number(mu, "mu")
    return _built_in(
        "tikhonov",
        (mu,),
        lambda lam: 1 / (1 + mu * lam),
        tol,
        walks=lambda within, rate: geometric_walks(1 / (1 + rate * mu), within),
    )


def band_pass(low: float, high: float, width: float = 0.1, tol: float = _TOL) -> Filter:
    """Keep the frequencies between two limits. Bands that adjoin add up to the whole signal.

    Args:
        low: The frequency at which the response rises through 1/2. With 0 there is no lower edge.
        high: The frequency at which it falls through 1/2. With infinity there is no upper edge.
        width: The range of frequencies within which an edge goes from 1% to 99%. A narrower edge
            takes more hops.
        tol: The largest error that the approximation may make, as a share of the signal.
    """
    from scipy.special import ndtr, ndtri

    low, width = real_number(low, "low"), real_number(width, "width", positive=True)
    high = math.inf if high == math.inf else real_number(high, "high")
    if high <= low:
        raise ValueError(f"the band is empty: low ({low}) must be below high ({high})")
    # Each edge is a normal distribution function.
    slope = 2 * ndtri(_EDGE_SHARE) / width
    start = low if low > 0 else -math.inf

    def window(lam: NDArray[np.float64]) -> Any:
        return ndtr(slope * (lam - start)) - ndtr(slope * (lam - high))

    return _built_in("band", (low, high, width), window, tol, peaks=((low + high) / 2,))


def from_response(response: Callable[[Any], Any], tol: float = _TOL) -> Filter:
    """Make a filter of your own response.

    Args:
        response: A continuous real function of one eigenvalue, or of an array of them.
        tol: The largest error that the approximation may make, as a share of the signal.
    """
    if not callable(response):
        raise TypeError(f"the response must be a function, not {type(response).__name__}")

    def gains(lam: NDArray[np.float64]) -> Any:
        try:
            values = response(lam.copy())
        except (TypeError, ValueError):  # What math.exp and `if` raise on an array.
            values = np.reshape([response(each) for each in lam.flat], lam.shape)
        if np.iscomplexobj(values):
            raise ValueError("the response is complex; filter its two parts separately")
        return values

    return Filter("response", (response,), gains, tol)


_CONSTRUCTORS: dict[str, Callable[..., Filter]] = {
    "low": low_pass,
    "high": high_pass,
    "polynomial": lambda *theta: polynomial(theta),
    "chebyshev": lambda *coefficients: chebyshev(coefficients),
    "ppr": ppr,
    "heat": heat,
    "tikhonov": tikhonov,
    "band": band_pass,
}


def parse(text: str) -> Filter:
    """Make a filter from its text, as the command does.

    Args:
        text: A name and its arguments, such as "low:2", "ppr:0.1,tol=1e-4" or "band:0.5,1".
    """
    name, _, listed = text.replace(" ", "").lower().partition(":")
    if name not in _CONSTRUCTORS or not listed:
        raise ValueError(
            f"{text!r} is no filter; write low:K, high:K, ppr:ALPHA, heat:T, tikhonov:MU, "
            "band:LOW,HIGH, polynomial:C0,C1,... or chebyshev:C0,C1,..."
        )
    parts = [part.rpartition("=") for part in listed.split(",")]
    try:
        values = [(key, int(v) if v.isdecimal() else float(v)) for key, _, v in parts]
        named = {key: value for key, value in values if key}
        return _CONSTRUCTORS[name](*(value for key, value in values if not key), **named)
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot read the filter {text!r}: {error}") from None


def _coefficients(given: Iterable[float]) -> tuple[float, ...]:
    series = np.array(list(given), np.float64)
    if series.ndim != 1 or not 1 <= series.size <= MAX_DEGREE + 1 or not np.isfinite(series).all():
        raise ValueError(f"give a flat list of 1 to {MAX_DEGREE + 1:,} finite coefficients")
    return tuple(np.trim_zeros(series, "b").tolist() or [0.0])
