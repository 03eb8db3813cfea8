"""A test that a search has missed no low eigenvalue, whatever it started from.

A missed value below a shift gives A - shift a negative direction outside the vectors that were
found. Conjugate gradients (Hestenes and Stiefel, 1952) on such a matrix either meet a negative
curvature, or never shrink their error along that direction. So if they take a random error to
nearly zero, there is no such direction. This holds for any preconditioner that is symmetric and
positive definite: a poor one can only make the test fail.
"""

from collections.abc import Callable

import numpy as np

from gfnn_fast._engine.operator import Floats
from gfnn_fast.spectrum.blocks import COLUMN_STEP, combine, cross, new_block
from gfnn_fast.spectrum.lobpcg import Lobpcg
from gfnn_fast.spectrum.multigrid import Multigrid, Rough

_PROBES = COLUMN_STEP
# Each probe starts with a standard normal part along any direction. The chance that eight such
# parts are together shorter than this is one in 100,000.
_VANISHED_LENGTH = 0.5
_MOST_STEPS = 100


def misses_none(
    search: Lobpcg, multigrid: Multigrid, wanted: int, tol: float, rng: np.random.Generator
) -> bool:
    """Whether the wanted pairs hold every eigenvalue that is `tol` or more below their last.

    The search's residuals must be up to date.
    """
    values, threads = search.values, search.most_threads
    shift, lift = values[wanted] - tol, values.max()
    if shift <= 0:
        return True  # No eigenvalue is negative.
    # The vectors past the wanted ones would slow the test, so they are lifted too. They may hold a
    # part of a missed vector, and the Schur complement makes up for that: it subtracts each one's
    # residual, over its distance from the shift.
    further = slice(1 + wanted, 1 + search.count)
    low_ranks = [
        (search.vectors, np.full(values.size, lift)),
        (search.residuals[:, further], -1 / (values[further] - shift)),
    ]

    def multiply(x: Floats, out: Floats) -> None:
        search.laplacian.multiply(x, out, plus=[(-shift, x)])
        for block, factors in low_ranks:
            combine(block, factors[:, None] * cross(block, x, threads), out, threads, adds=True)

    errors = new_block(len(search.vectors), _PROBES)
    rng.standard_normal(out=errors)
    return _vanishes(errors, multiply, lambda residuals: multigrid.solve(residuals, lift))


def _vanishes(
    errors: Floats,
    multiply: Callable[[Floats, Floats], None],
    precondition: Callable[[Floats], Rough],
) -> bool:
    """Conjugate gradients towards zero. The columns count as one long vector."""
    residuals, direction, image = (new_block(*errors.shape) for _ in range(3))
    multiply(errors, residuals)
    direction[:], earlier_size = 0, np.inf
    for _ in range(_MOST_STEPS):
        image[:] = precondition(residuals)
        size = np.vdot(residuals, image)
        direction *= size / earlier_size
        direction += image
        multiply(direction, image)
        curvature = np.vdot(direction, image)
        if not (curvature > 0 and size > 0):
            return False
        residuals -= np.multiply(image, size / curvature, out=image)
        errors -= np.multiply(direction, size / curvature, out=image)
        if np.linalg.norm(errors) <= _VANISHED_LENGTH:
            return True
        earlier_size = size
    return False
