"""Polynomials of an operator in the form that a hop computes: a three-term recurrence."""

from collections.abc import Sequence
from typing import NamedTuple

from gfnn_fast import _native
from gfnn_fast.filters.series import Basis


class Step(NamedTuple):
    """One hop of an operator M: t[k + 1] = (identity + slope M) t[k] + previous t[k - 1]."""

    identity: float
    slope: float
    previous: float = 0.0


class Polynomials:
    """Polynomials that share hops. Each sums its coefficient k times t[k], from t[0] = x."""

    def __init__(self, steps: Sequence[Step], coefficients: Sequence[Sequence[float]]) -> None:
        self.steps, self.coefficients = steps, coefficients
        self.native = _native.Polynomials(steps, coefficients)

    @classmethod
    def last_term(cls, steps: Sequence[Step]) -> "Polynomials":
        return cls(steps, [[0.0] * len(steps) + [1.0]])


def basis_steps(basis: Basis, degree: int, upper_bound: float) -> list[Step]:
    """Steps whose terms are the basis, for a spectrum from 0 to `upper_bound`."""
    if basis is Basis.CHEBYSHEV:
        return chebyshev_steps(degree, 0, upper_bound)
    if basis is Basis.POWERS:
        return [Step(identity=0.0, slope=1.0)] * degree
    return [Step(identity=1.0, slope=-2 / upper_bound)] * degree


def chebyshev_steps(degree: int, low: float, high: float) -> list[Step]:
    """Steps whose terms are the Chebyshev polynomials of the interval from `low` to `high`."""
    if degree == 0:
        return []
    # T_1 = u and T_(k+1) = 2 u T_k - T_(k-1), where u maps the interval onto [-1, 1].
    first = Step(identity=-(high + low) / (high - low), slope=2 / (high - low))
    later = Step(2 * first.identity, 2 * first.slope, previous=-1.0)
    return [first] + [later] * (degree - 1)
