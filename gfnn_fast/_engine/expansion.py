"""From filters to recurrences. Filters share their hops wherever one basis is accurate for all."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from gfnn_fast._engine.accuracy import series_for
from gfnn_fast._engine.bounds import Bounds
from gfnn_fast._engine.polynomials import Polynomials, basis_steps
from gfnn_fast._engine.precision import is_steep
from gfnn_fast.filters import Filter
from gfnn_fast.filters.series import Basis, Series

# In another basis, λ^k is a difference of terms as large as 2^k, and loses that much accuracy.
_HIGHEST_SHARED_POWER = 4
# Chebyshev terms can grow by an operator's row gain. Past this, even float64 loses too many digits
# when they cancel, so that basis is not lent to filters that can do without it.
_HIGHEST_GAIN_FOR_SHARING = 2.0**20
_EXPANSIONS_KEPT = 128


class Group(NamedTuple):
    members: list[int]  # Places in the list of filters.
    polynomials: Polynomials


class Expansion(NamedTuple):
    groups: list[Group]
    outputs: int
    hops: int  # Of the longest group, which is how far the results reach.
    is_steep: bool  # Whether float32 is too coarse for it.

    @property
    def lengths(self) -> list[int]:
        """The hops of each group."""
        return [len(group.polynomials.steps) for group in self.groups]

    @classmethod
    def of(cls, polynomials: Polynomials) -> "Expansion":
        """For a caller that has a recurrence of its own, and answers for its rounding."""
        members = list(range(len(polynomials.coefficients)))
        return cls([Group(members, polynomials)], len(members), len(polynomials.steps), False)


def expand(filters: Sequence[Filter], bounds: Bounds) -> Expansion:
    """One group of filters for each basis that is needed."""
    if all(each.is_repeatable for each in filters):
        return _remembered(tuple(filters), bounds)
    return _expand(filters, bounds)


@functools.lru_cache(_EXPANSIONS_KEPT)
def terms_of(basis: Basis, hops: int) -> Expansion:
    """The terms of a basis on a normalised operator, for taking their dot products."""
    return Expansion.of(Polynomials.last_term(basis_steps(basis, hops, upper_bound=2.0)))


def chosen_terms(hops: Sequence[int]) -> Expansion:
    """Averages over each of these rising numbers of hops, on a normalised operator."""
    coefficients = [[float(term == each) for term in range(hops[-1] + 1)] for each in hops]
    return Expansion.of(Polynomials(basis_steps(Basis.AVERAGES, hops[-1], 2.0), coefficients))


def _expand(filters: Sequence[Filter], bounds: Bounds) -> Expansion:
    own = [series_for(each, bounds) for each in filters]
    bases = _choose_bases(filters, own, bounds)
    series = [one.in_basis(basis) for one, basis in zip(own, bases, strict=True)]
    groups = []
    for basis in dict.fromkeys(bases):
        members = [place for place, chosen in enumerate(bases) if chosen is basis]
        groups.append(Group(members, _shared([series[place] for place in members], bounds)))
    return Expansion(
        groups,
        outputs=len(filters),
        hops=max((len(group.polynomials.steps) for group in groups), default=0),
        is_steep=any(
            is_steep(one, each.tol, bounds) for one, each in zip(series, filters, strict=True)
        ),
    )


_remembered = functools.lru_cache(_EXPANSIONS_KEPT)(_expand)


def _choose_bases(filters: Sequence[Filter], series: list[Series], bounds: Bounds) -> list[Basis]:
    if not bounds.is_normalised or all(one.is_power for one in series):
        return [one.basis for one in series]

    def keeps_basis(one: Series, each: Filter) -> bool:
        is_fitted = each.tol is not None
        is_high_power = one.is_power and one.degree > _HIGHEST_SHARED_POWER
        return is_fitted or is_high_power or one.basis is Basis.CHEBYSHEV

    # The rest move to one common basis. Plain averaging is the cheapest, and serves if all are low
    # or high passes. Anything else is most accurate as a Chebyshev series.
    common = Basis.CHEBYSHEV
    if bounds.row_gain > _HIGHEST_GAIN_FOR_SHARING or all(
        one.basis is Basis.AVERAGES or one.is_power for one in series
    ):
        common = Basis.AVERAGES
    return [
        one.basis if keeps_basis(one, each) else common
        for one, each in zip(series, filters, strict=True)
    ]


def _shared(series: list[Series], bounds: Bounds) -> Polynomials:
    """One recurrence for series of one basis."""
    hops = max(one.degree for one in series)
    if any(one.coefficients != (1.0,) for one in series):
        hops = max(hops, 1)  # The kernel scales a term only during a hop.
    padded = [one.coefficients + (0.0,) * (hops - one.degree) for one in series]
    return Polynomials(basis_steps(series[0].basis, hops, bounds.upper), padded)
