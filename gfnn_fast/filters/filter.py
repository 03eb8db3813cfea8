"""The type of every filter."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gfnn_fast._support.arguments import real_number
from gfnn_fast.filters.fitting import chebyshev_fit
from gfnn_fast.filters.series import Basis, Series

Response: TypeAlias = Callable[[NDArray[np.float64]], Any]

_FITS_KEPT = 256
_LONGEST_REPR = 80


@dataclass(frozen=True, repr=False)
class Filter:
    """A response to frequency. Make one with the functions of `gfnn_fast.filters`.

    It is either a polynomial, which has an `exact` series, or is approximated within `tol`.
    """

    name: str
    arguments: tuple[Any, ...]
    response: Response = field(compare=False)
    tol: float | None = None
    # Eigenvalues that an approximation must not step over.
    peaks: tuple[float, ...] = field(default=(), compare=False)
    exact: Series | None = field(default=None, compare=False)
    # For a diffusion, gives the response within a tolerance as a mixture of walks. The second
    # argument is the c in one step of a walk, 1 - λ / c.
    walks: Callable[[float, float], Series | None] | None = field(default=None, compare=False)
    # Whether the response is meant for eigenvalues from 0 to 2 only.
    assumes_normalised: bool = field(default=False, compare=False)
    # Whether the name and arguments fix the response. A user's function may change between calls,
    # so nothing about it is remembered, and its text cannot be parsed.
    is_repeatable: bool = field(default=False, compare=False)
    text: str = field(init=False, compare=False)  # What `parse` reads.

    def __post_init__(self) -> None:
        if self.exact is None:
            object.__setattr__(self, "tol", real_number(self.tol, "tol", positive=True))
        parts = [f"{argument!r}" for argument in self.arguments]
        if self.tol is not None:
            parts.append(f"tol={self.tol!r}")
        object.__setattr__(self, "text", f"{self.name}:{','.join(parts)}")

    def __call__(self, eigenvalues: ArrayLike) -> NDArray[np.float64]:
        """The exact response.

        Args:
            eigenvalues: The frequencies at which to take it.
        """
        values = np.asarray(eigenvalues, np.float64)
        return np.array(np.broadcast_to(self.response(values), values.shape), np.float64)

    def degree(self, upper_bound: float = 2.0) -> int:
        """The hops that the filter takes on a symmetric Laplacian.

        Args:
            upper_bound: The largest eigenvalue that the Laplacian can have.
        """
        return self.series(upper_bound).degree

    def series(self, upper_bound: float, tightening: float = 1.0) -> Series:
        """The polynomial itself, or the shortest Chebyshev series within `tol / tightening`."""
        if self.exact is not None:
            return self.exact
        assert self.tol is not None
        fit = _remembered_fit if self.is_repeatable else _fit
        return fit(self, upper_bound, self.tol / tightening)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text if len(self.text) <= _LONGEST_REPR else f"{self.text[:_LONGEST_REPR]}..."

    def __reduce__(self) -> tuple[Any, ...]:
        """A response is a closure, which cannot be pickled, so the filter is made again."""
        from gfnn_fast.filters.responses import from_response, parse

        if self.is_repeatable:
            return parse, (str(self),)
        return from_response, (*self.arguments, self.tol)


def _fit(each: Filter, upper_bound: float, tol: float) -> Series:
    return Series(
        Basis.CHEBYSHEV, tuple(chebyshev_fit(each, upper_bound, tol, each.peaks).tolist())
    )


_remembered_fit = functools.lru_cache(_FITS_KEPT)(_fit)
