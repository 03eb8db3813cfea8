"""Correcting predicted values by the errors made on labelled nodes nearby.

Errors are often alike along edges, since neighbours share causes that no feature records. This is
the residual propagation of Jia and Benson, "Residual correlation in graph neural network
regression" (2020), with a fitted mixture of diffusions in place of their linear solve.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import nnls

from gfnn_fast import filters
from gfnn_fast._support.arguments import one_of
from gfnn_fast.learning.inputs.bank import Channel, View, fill_bank
from gfnn_fast.learning.inputs.directions import ALONG, Along, either_way
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.objectives import Objective

# Each gives a mean of the known residuals, from the nearest nodes to a whole region.
_NEAREST = Channel(filters.low_pass(1), "rw", 0.0, "votes")
_MEANS = (
    _NEAREST,
    *(Channel(filters.ppr(alpha, tol=1e-4), "sym", 1.0, "votes") for alpha in (0.6, 0.2, 0.05)),
)


@dataclass(frozen=True)
class Correction:
    """`shares` says how much of each mean residual is added. `weight` is its share of a blend.

    `along` is "in" unless training had a directed graph, and then says how to drop the directions.
    """

    shares: tuple[float, ...]
    weight: float = 0.0
    along: Along = "in"

    def __post_init__(self) -> None:
        one_of(self.along, "along", ALONG)

    @classmethod
    def fit(
        cls,
        objective: Objective,
        view: View,
        plain: Array,
        targets: Array,
        labelled: View,
        of_labelled: Array,
    ) -> "Correction":
        """`plain` and `of_labelled` are predictions for the two views, made without any label."""
        errors = objective.signal(targets) - objective.signal(plain[:, 0])
        along = either_way(view.signals.graph)
        means = _mean_residuals(objective, view, labelled, of_labelled, along)
        shares, _ = nnls(means, errors[:, 0])
        return cls(tuple(shares.tolist()), along=along)

    def apply(
        self, objective: Objective, view: View, plain: Array, labelled: View, of_labelled: Array
    ) -> Array:
        means = _mean_residuals(objective, view, labelled, of_labelled, self.along)
        outputs = objective.signal(plain[:, 0]) + means @ np.array(self.shares)[:, None]
        return objective.activate(torch.from_numpy(outputs))


def _mean_residuals(
    objective: Objective, view: View, labelled: View, predicted: Array, along: Along
) -> Array:
    """A column for each mean. The predictions saw no label, so no node meets its own in these."""
    known = view.signals.labels
    assert known is not None
    residuals = known.signal - objective.signal(predicted[np.argsort(labelled.nodes), 0])
    signals = replace(view.signals, labels=replace(known, signal=residuals))
    means = [replace(one, along=along) for one in _MEANS]
    if along != "in":  # Errors may be shared with only one end of an edge.
        means += [_NEAREST, replace(_NEAREST, along="out")]
    return np.hstack(list(fill_bank(signals, means, view.nodes).values()))
