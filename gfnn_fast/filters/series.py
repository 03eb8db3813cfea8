"""Polynomials of an eigenvalue λ, each written in a basis."""

import enum
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebval
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray


class Basis(enum.Enum):
    """What the term k of a series is. The kernel makes each term from the last with one hop."""

    POWERS = "λ^k"
    AVERAGES = "(1 - λ / c)^k for c = half the spectrum's width: k rounds of averaging"
    CHEBYSHEV = "the Chebyshev polynomial T_k, stretched over the whole spectrum"


@dataclass(frozen=True)
class Series:
    basis: Basis
    coefficients: tuple[float, ...]

    @classmethod
    def single_term(cls, basis: Basis, k: int) -> "Series":
        return cls(basis, (0.0,) * k + (1.0,))

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    @property
    def is_power(self) -> bool:
        """Whether the series is a multiple of one power of λ."""
        return self.basis is Basis.POWERS and not any(self.coefficients[:-1])

    def __call__(self, eigenvalues: NDArray[np.float64]) -> Any:
        """The polynomial's values, for a spectrum from 0 to 2."""
        if self.basis is Basis.CHEBYSHEV:
            return chebval(eigenvalues - 1, self.coefficients)
        variable = eigenvalues if self.basis is Basis.POWERS else 1 - eigenvalues
        return polyval(variable, self.coefficients)

    def in_basis(self, basis: Basis) -> "Series":
        """The same polynomial in AVERAGES or CHEBYSHEV, for a spectrum from 0 to 2."""
        if basis is self.basis:
            return self
        # Evaluating the series at λ, itself written in the new basis, does the conversion.
        eigenvalue: Any = {Basis.AVERAGES: Polynomial([1, -1]), Basis.CHEBYSHEV: Chebyshev([1, 1])}
        return Series(basis, tuple(self(eigenvalue[basis]).coef.tolist()))
