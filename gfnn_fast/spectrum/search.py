"""One search of a connected component: native block Lanczos on an amplifier of its Laplacian.

cpp/lanczos/lanczos.h describes the iteration.
"""

import enum
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gfnn_fast import _native
from gfnn_fast._engine.cpu import Prepared
from gfnn_fast._engine.expansion import Expansion
from gfnn_fast._engine.operator import ALL_NODES, Floats, Operator
from gfnn_fast._engine.polynomials import Polynomials, Step
from gfnn_fast._engine.precision import FLOAT32, FLOAT32_ROUNDING, FLOAT64
from gfnn_fast._support.caches import cache_sizes
from gfnn_fast._support.progress import Advance
from gfnn_fast._support.resources import threads_for
from gfnn_fast.spectrum.amplifiers import Amplifier, chebyshev_amplifier, linear_amplifier
from gfnn_fast.spectrum.blocks import new_block
from gfnn_fast.spectrum.budget import Budget
from gfnn_fast.spectrum.goal import DEFAULT_MAX_STEPS, Goal
from gfnn_fast.spectrum.polish import polish
from gfnn_fast.spectrum.ritz import RitzPairs, rayleigh_ritz, rayleigh_ritz_in
from gfnn_fast.spectrum.survey import Survey

BLOCK = 8  # A random block of this width reaches that many copies of each eigenvalue.
# The basis has as much room to grow as there are wanted pairs, and at least this much. Tuned.
_LEAST_ROOM = 8 * BLOCK
# The first cut leaves this many times the values needed before it, and a block more. If the survey
# was wrong even so, the second leaves far more. Both factors are tuned.
_BOLD_CUT = 1.3
_CAUTIOUS_CUT = 10.0
_EXPECTED_CALLS = 1000  # Enough that the engine always finds its best plan worth building.
# Hops in float32 leave a residual of a few roundings, however short their products are.
_LEAST_ROUGH_TOLERANCE = 6 * FLOAT32_ROUNDING
_HIGHEST_ROUGH_DEGREE = 16  # The roundings of many more hops add up past that.
# A step can have thousands of hops, so a limit on steps alone can mean hours. A search also ends
# after this many hops for each step that it is allowed, counting at least the default steps.
_HOPS_PER_STEP = 100
# As measured, orthogonalising takes as long as this many additions for each cell of the basis.
_ADDITIONS_PER_BASIS_CELL = 24
# Few searches end sooner than this many steps after the wanted columns have been filled.
_FEWEST_STEPS = 5
# A search is slow once it has made enough columns to fill the basis this many times, or has taken
# this many times sqrt(bound / tol) hops, which tell apart values that are tol apart. Both are tuned
# so that ordinary searches end sooner.
_PATIENT_FILLS = 4
_PATIENT_HOPS = 10
# A long, thin graph has tiny eigenvalues that are no cluster: Lanczos tells them apart once its
# hops have crossed the graph a few times. No search is cut short before this many crossings.
_PATIENT_CROSSINGS = 10
# Polishing aims at this share of tol, since a later Rayleigh-Ritz step may mix the residuals.
_POLISHED_SHARE = 0.5
# While it is on course for that, it may take this many rounds for each step so far. Tuned.
_ROUNDS_PER_STEP = 4


class _Ending(enum.Enum):
    CONVERGED = enum.auto()
    OUT_OF_STEPS = enum.auto()
    NOT_LIFTED = enum.auto()  # The polynomial left a wanted value at its floor or below.


def basis_columns(locked: int, wanted: int) -> int:
    return locked + wanted + max(wanted, _LEAST_ROOM) + BLOCK


def _step_cost(polynomial: Prepared, columns: int) -> int:
    return polynomial.additions + _ADDITIONS_PER_BASIS_CELL * polynomial.edges.nodes * columns


class Searcher:
    """Makes the searches of one component. `finished` says whether all of them converged."""

    def __init__(self, laplacian: Operator, goal: Goal, budget: Budget, report: Advance) -> None:
        self._laplacian, self._goal, self._budget, self._report = laplacian, goal, budget, report
        self._product = self._prepare([Step(identity=0.0, slope=1.0)])
        # No eigenvalue of a Laplacian is above twice its largest diagonal entry.
        self._bound = 2 * float(laplacian.scales_of(ALL_NODES).diagonal.max())
        self._rng = np.random.default_rng(goal.seed)
        self._survey = Survey(self._product, self._bound, goal, self._rng, budget, report)
        self.finished = True

    def search(self, locked: Floats, wanted: int, tol: float) -> RitzPairs:
        """The best pairs that are orthogonal to the locked columns, from a new random block."""
        nodes, held = locked.shape
        basis = new_block(nodes, basis_columns(held, wanted))
        basis[:, :held] = locked
        for amplifier in self._amplifiers(held + wanted, tol):
            ending = self._iterate(amplifier, basis, held, wanted, tol)
            if ending is not _Ending.NOT_LIFTED:
                break
        if ending is not _Ending.CONVERGED:
            self.finished = False
        return rayleigh_ritz_in(
            self._product, basis[:, held : held + 2 * wanted], wanted, self._goal
        )

    def best_within(self, vectors: Floats, wanted: int) -> RitzPairs:
        return rayleigh_ritz(self._product, vectors, wanted, self._goal)

    def _iterate(
        self, amplifier: Amplifier, basis: Floats, locked: int, wanted: int, tol: float
    ) -> _Ending:
        """Leaves the best vectors that it reaches in the basis, after the locked columns."""
        polynomial, degree = self._prepare(amplifier.steps), len(amplifier.steps)
        rough = self._rough_recurrence(amplifier)
        step_cost = _step_cost(polynomial, basis.shape[1])
        most_steps = self._most_steps(degree)
        pause_after = self._first_pause(degree, basis.shape[1], tol)
        taken, paused = 0, list[float]()
        while True:
            self._budget.require(step_cost * (wanted // BLOCK + _FEWEST_STEPS))
            max_steps = self._budget.affordable(most_steps - taken, step_cost)
            result = _native.lanczos(
                polynomial=polynomial.recurrences()[0],
                rough_polynomial=rough,
                longest_rough_product=amplifier.tolerance / FLOAT32_ROUNDING,
                basis=basis,
                locked=locked,
                wanted=wanted,
                block_width=BLOCK,
                tolerance=amplifier.tolerance,
                floor=amplifier.floor,
                max_steps=max_steps,
                pause_after=pause_after,
                paused=paused,
                seed=int(self._rng.integers(2**63)),
                threads=threads_for(polynomial.additions, self._goal.most_threads),
                report=self._report,
            )
            self._budget.spend(result.steps * step_cost)
            if result.converged:
                return _Ending.CONVERGED
            if not result.paused:
                return _Ending.OUT_OF_STEPS if result.steps >= max_steps else _Ending.NOT_LIFTED
            taken, paused = taken + result.steps, result.paused
            crossing_steps = _PATIENT_CROSSINGS * self._depth // degree
            if taken < crossing_steps:
                pause_after = crossing_steps - taken
                most_steps = min(self._goal.max_steps, crossing_steps + self._most_steps(degree))
                continue
            vectors = basis[:, locked : locked + wanted]
            if self._polish(polynomial, basis[:, :locked], vectors, tol, taken):
                return _Ending.CONVERGED
            pause_after = taken // 2  # Ever longer waits keep the cost of polishing a small share.

    def _rough_recurrence(self, amplifier: Amplifier) -> _native.Recurrence | None:
        """The amplifier in float32, unless that could be neither accurate enough nor faster."""
        panel_bytes = self._laplacian.edges.nodes * BLOCK * FLOAT64.itemsize
        if (
            amplifier.tolerance < _LEAST_ROUGH_TOLERANCE
            or len(amplifier.steps) > _HIGHEST_ROUGH_DEGREE
            or panel_bytes <= cache_sizes().own
        ):
            return None
        return self._prepare(amplifier.steps, FLOAT32).recurrences()[0]

    @cached_property
    def _depth(self) -> int:
        return _native.breadth_first(self._laplacian.edges.adjacency)[1]

    def _most_steps(self, degree: int) -> int:
        most_hops = _HOPS_PER_STEP * max(self._goal.max_steps, DEFAULT_MAX_STEPS)
        return min(self._goal.max_steps, most_hops // degree)

    def _first_pause(self, degree: int, columns: int, tol: float) -> int:
        """The steps after which a search counts as slow."""
        hops = _PATIENT_HOPS * math.sqrt(self._bound / tol)
        return min(math.ceil(hops / degree), _PATIENT_FILLS * columns // BLOCK)

    def _polish(
        self, polynomial: Prepared, locked: Floats, vectors: Floats, tol: float, steps: int
    ) -> bool:
        """Whether polishing brings the vectors within tol. Only then are they overwritten."""
        # A round costs about as much as a step for each block of the vectors.
        cost = _step_cost(polynomial, _LEAST_ROOM) * math.ceil(vectors.shape[1] / BLOCK)
        aim = _POLISHED_SHARE * tol
        pairs, rounds = polish(
            self._product,
            polynomial,
            locked,
            vectors,
            aim=aim,
            most_rounds=self._budget.affordable(_ROUNDS_PER_STEP * steps, cost),
            goal=self._goal,
        )
        self._budget.spend(rounds * cost)
        if pairs.residual > aim:
            return False
        vectors[:] = pairs.vectors
        return True

    def _amplifiers(self, count: int, tol: float) -> Iterator[Amplifier]:
        """Ever more cautious polynomials for the best `count` values."""
        for before_cut in (_BOLD_CUT * count + BLOCK, _CAUTIOUS_CUT * (count + BLOCK)):
            landmarks = self._survey.landmarks(before_cut)
            if landmarks is None:
                break
            if amplifier := chebyshev_amplifier(landmarks, tol):
                yield amplifier
        yield linear_amplifier(self._goal.high, self._bound, tol)

    def _prepare(self, steps: list[Step], dtype: np.dtype[Any] = FLOAT64) -> Prepared:
        last_term = Expansion.of(Polynomials.last_term(steps))
        return self._laplacian.prepare(
            last_term, BLOCK, dtype, self._goal.most_threads, _EXPECTED_CALLS
        )
