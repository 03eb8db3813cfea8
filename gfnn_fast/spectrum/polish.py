"""Subspace iteration, which cleans the vectors of a slow search.

In a cluster, Lanczos labours to tell apart values that count as equal, and meanwhile leaves traces
of distant values in its vectors. Those traces are most of the residual for the Laplacian. Each
product with the amplifier shrinks them, so the vectors may be good long before Lanczos knows it.
"""

import numpy as np

from gfnn_fast._engine.cpu import Prepared
from gfnn_fast._engine.operator import Floats
from gfnn_fast.spectrum.goal import Goal
from gfnn_fast.spectrum.ritz import RitzPairs, rayleigh_ritz


def polish(
    product: Prepared,
    amplifier: Prepared,
    locked: Floats,
    vectors: Floats,
    *,
    aim: float,
    most_rounds: int,
    goal: Goal,
) -> tuple[RitzPairs, int]:
    """New pairs and the rounds taken. It stops when their residual reaches `aim`, or cannot."""
    wanted = vectors.shape[1]
    pairs, rounds = rayleigh_ritz(product, vectors, wanted, goal), 0
    while pairs.residual > aim and rounds < most_rounds:
        earlier_residual = pairs.residual
        amplifier(pairs.vectors, out=[pairs.vectors])
        _orthonormalise(pairs.vectors, locked)
        pairs = rayleigh_ritz(product, pairs.vectors, wanted, goal)
        rounds += 1
        # The traces that shrink fastest go first, so no later round does better than this one.
        share_left = min(pairs.residual / earlier_residual, 1)
        if pairs.residual * share_left ** (most_rounds - rounds) > aim:
            break
    return pairs, rounds


def _orthonormalise(vectors: Floats, locked: Floats) -> None:
    """Cholesky QR in place. It is accurate because the columns are nearly orthogonal already."""
    vectors -= locked @ (locked.T @ vectors)
    vectors[:] = vectors @ np.linalg.inv(np.linalg.cholesky(vectors.T @ vectors)).T
