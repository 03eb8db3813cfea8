"""A rough map of a spectrum, from a few steps of Lanczos on one random vector.

This is Lanczos quadrature for the density of eigenvalues: Lin, Saad and Yang, "Approximating
spectral densities of large matrices" (2016). The eigenvalues of the tridiagonal matrix are the
points of a Gauss rule for that density, and the squares of their vectors' first entries are its
weights. The weights before a point add up to no more than the density's mass up to that point.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from gfnn_fast._engine.cpu import Prepared
from gfnn_fast._engine.operator import Floats
from gfnn_fast._support.progress import Advance
from gfnn_fast.spectrum.budget import Budget
from gfnn_fast.spectrum.goal import Goal

_FIRST_RULE_STEPS = 16  # Each later rule takes half as many steps again.
_MOST_STEPS = 2000  # A rule's vectors take the square of this in time and memory.
# A new direction shorter than this share of the bound on the spectrum is taken for rounding error.
# It is about the root of float64's precision, at which Lanczos vectors lose their orthogonality.
_BREAKDOWN = 1e-8
# The first points of a rule are too far apart to place a cut well. The number is tuned.
_FEWEST_POINTS_BEFORE_CUT = 4
# As measured, a step takes as long as this many additions on a small graph, mostly in Python, and a
# rule as long as this many for each cell of its vectors.
_ADDITIONS_PER_STEP = 200_000
_ADDITIONS_PER_RULE_CELL = 400


class Landmarks(NamedTuple):
    near: float  # The wanted end of the spectrum.
    reach: float  # About where the values that were asked for end.
    cut: float  # The next point, by which they have ended.
    far: float  # The other end.


class _Rule(NamedTuple):
    points: Floats  # Best first.
    errors: Floats  # Each point is within this of an eigenvalue.
    counts: Floats  # The weights up to each point, as a number of eigenvalues.
    is_last: bool


class Survey:
    """`product` applies a Laplacian that has no eigenvalue above `bound`."""

    def __init__(
        self,
        product: Prepared,
        bound: float,
        goal: Goal,
        rng: np.random.Generator,
        budget: Budget,
        report: Advance,
    ) -> None:
        self._product, self._bound, self._goal = product, bound, goal
        self._rng, self._budget, self._report = rng, budget, report
        self._nodes = product.edges.nodes

    def landmarks(self, count: float) -> Landmarks | None:
        """The ends, and a cut with about `count` values before it, if the spectrum has one."""
        half = self._nodes / 2
        for rule in self._rules():
            place = int(np.searchsorted(rule.counts, count)) + 1
            if place >= rule.points.size - 1:
                if count > half:
                    break
            elif rule.is_last or (
                place >= _FEWEST_POINTS_BEFORE_CUT and rule.counts[place] < half + count
            ):
                return self._with_ends(rule, reach=rule.points[place - 1], cut=rule.points[place])
            self._report(0.0)
        return None

    def _with_ends(self, rule: _Rule, reach: float, cut: float) -> Landmarks:
        """The low end is zero, and the high end is within the highest point's error of it."""
        highest = rule.points.argmax()
        top = min(rule.points[highest] + rule.errors[highest], self._bound)
        near, far = (top, 0.0) if self._goal.high else (0.0, top)
        return Landmarks(near, reach, cut, far)

    def _rules(self) -> Iterator[_Rule]:
        """Ever finer rules, from one random vector."""
        current, previous = self._rng.standard_normal((self._nodes, 1)), np.zeros((self._nodes, 1))
        current /= np.linalg.norm(current)
        diagonal, lengths = list[float](), [0.0]
        next_rule = _FIRST_RULE_STEPS
        for steps in range(1, _MOST_STEPS + 1):
            self._budget.spend(_ADDITIONS_PER_STEP + self._product.additions)
            following = previous  # Its memory is reused.
            following *= -lengths[-1]
            following += self._product(current)[0]
            diagonal.append(float(np.vdot(following, current)))
            following -= diagonal[-1] * current
            lengths.append(float(np.linalg.norm(following)))
            if lengths[-1] < _BREAKDOWN * self._bound:
                break
            if steps == next_rule:
                yield self._rule(diagonal, lengths, is_last=False)
                next_rule += next_rule // 2
            current, previous = following / lengths[-1], current
        yield self._rule(diagonal, lengths, is_last=True)

    def _rule(self, diagonal: list[float], lengths: list[float], is_last: bool) -> _Rule:
        self._budget.spend(_ADDITIONS_PER_RULE_CELL * len(diagonal) ** 2)
        # Since 1.16, SciPy divides and conquers here. Its earlier driver fails on tight clusters.
        points, vectors = eigh_tridiagonal(np.array(diagonal), np.array(lengths[1:-1]))
        points, vectors = points[self._goal.best_first], vectors[:, self._goal.best_first]
        errors = lengths[-1] * np.abs(vectors[-1])
        counts = self._nodes * np.cumsum(vectors[0] ** 2)
        return _Rule(np.asarray(points, np.float64), errors, counts, is_last)
