"""What an operator declares about itself, which is all that choosing a series needs to know."""

import math
from typing import NamedTuple

_HIGHEST_GAIN = 2.0**128  # No series can make up for this much, so more need not be told apart.


class Bounds(NamedTuple):
    """The eigenvalues lie from 0 to `upper` or, unless `is_real`, in the disc across that line.

    A symmetric operator passes a series' error on as it is. One that is only similar to a symmetric
    matrix can magnify it, and the two gains say by how much at most. They are rounded up to powers
    of two, so that graphs of about the same kind have equal bounds and share their fitted series.
    """

    upper: float
    is_normalised: bool  # Whether it is "rw" or "sym", whose eigenvalues are at most 2.
    row_gain: float = 1.0  # For the error in any one row, against the signal's largest value.
    length_gain: float = 1.0  # For the error's Euclidean length, against the signal's.
    is_real: bool = True

    @classmethod
    def of_disc(cls, upper: float, is_normalised: bool) -> "Bounds":
        """For a directed graph, on which Chebyshev terms grow without limit."""
        return cls(upper, is_normalised, _HIGHEST_GAIN, _HIGHEST_GAIN, is_real=False)


def rounded_gain(gain: float) -> float:
    return 2.0 ** math.ceil(math.log2(min(max(gain, 1), _HIGHEST_GAIN)))
