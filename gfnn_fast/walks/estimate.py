"""The result of a return-probability calculation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

_MOST_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Estimate:
    """Return probabilities and their standard errors.

    Attributes:
        steps: The lengths of the walks. The last axis of the next two follows them.
        value: The probabilities.
        stderr: Their standard errors, which are 0 for exact values.
        stopped: What ended the work: nothing was sampled ("exact"), every step met the tolerance
            ("rtol"), or the allowance of walks ran out ("budget").
        moves: The random steps that all the walkers took together.
    """

    steps: NDArray[np.int64]
    value: NDArray[np.float64]
    stderr: NDArray[np.float64]
    stopped: Literal["exact", "rtol", "budget"] = "exact"
    moves: int = 0

    @property
    def method(self) -> Literal["exact", "walks"]:
        """Whether the values are exact to rounding or sampled."""
        return "exact" if self.stopped == "exact" else "walks"

    @property
    def converged(self) -> bool:
        """Whether the values are exact or met the tolerance."""
        return self.stopped != "budget"

    def __repr__(self) -> str:
        if self.value.ndim == 2:
            values = f"{len(self.value):,} nodes x {self.steps.size:,} steps"
        else:
            values = np.array2string(self.value, precision=4, threshold=_MOST_SHOWN, separator=", ")
        return f"Estimate({values}, method={self.method!r})"
