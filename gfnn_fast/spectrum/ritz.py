"""The Rayleigh-Ritz method: the best approximations to eigenpairs that a subspace holds.

See Parlett, "The Symmetric Eigenvalue Problem", chapter 11.
"""

from typing import NamedTuple

import numpy as np

from gfnn_fast._engine.cpu import Prepared
from gfnn_fast._engine.operator import Floats
from gfnn_fast.spectrum.blocks import column_lengths, combine, cross, new_block
from gfnn_fast.spectrum.goal import Goal


class RitzPairs(NamedTuple):
    values: Floats  # Best first.
    vectors: Floats  # A column for each value.
    residual: float  # The largest.


def rayleigh_ritz(product: Prepared, vectors: Floats, wanted: int, goal: Goal) -> RitzPairs:
    """The best pairs in the span of orthonormal columns."""
    room = new_block(len(vectors), 2 * vectors.shape[1])
    room[:, : vectors.shape[1]] = vectors
    return rayleigh_ritz_in(product, room, wanted, goal)


def rayleigh_ritz_in(product: Prepared, room: Floats, wanted: int, goal: Goal) -> RitzPairs:
    """The same for the first half of these columns. The second half is overwritten."""
    vectors, image = np.hsplit(room, 2)
    product(vectors, out=[image])
    values, rotation = np.linalg.eigh(cross(vectors, image, goal.most_threads))
    values, rotation = values[goal.best_first][:wanted], rotation[:, goal.best_first][:, :wanted]
    errors, best = image[:, :wanted], new_block(len(room), wanted)
    combine(room, np.vstack([-rotation * values, rotation]), errors, goal.most_threads)
    combine(vectors, rotation, best, goal.most_threads)
    return RitzPairs(values, best, float(column_lengths(errors).max()))
