"""Weighing the outputs of several learners on labels that they did not learn from.

A blend's outputs are a non-negative sum of its members' outputs, plus a multiple of the prior's.
That is stacking (Breiman, 1996) in the space of logits. Its loss is convex, so it is solved.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task

_NEWTON_STEPS, _TOLERANCE = 20, 1e-3
_BELIEF = 20.0  # How firmly the weights are drawn to those that were expected.
_LEAST_SHARE = 0.03  # A member with less of the say is not worth its time in prediction.
_SLIGHT, _FLAT = 1e-3, 1e-5


@dataclass(frozen=True, eq=False)
class Evidence:
    """Labelled rows, as their signal. `offset` holds the outputs that expect the prior."""

    objective: Objective
    signal: Array
    offset: Array

    @classmethod
    def of(cls, task: Task, targets: Array) -> "Evidence":
        return cls(task.objective, task.objective.signal(targets), task.offset)

    def calibrated(self, outputs: Array) -> tuple[tuple[float, float], float]:
        """The factors of the outputs and of the offset that fit best, and the mean loss then."""
        size = sway(outputs)
        if not size > _FLAT * np.abs(outputs).max():
            outputs, size = np.zeros_like(outputs), np.inf  # A constant gets the factor 0.
        weights, loss = self._solved([outputs / size], np.ones(1), 1 / len(outputs) ** 0.5)
        return (float(weights[0] / size), float(weights[1])), loss

    def blended(self, members: Sequence[Array], expected: Array, noise: float) -> Array:
        """The weights of calibrated members, and last that of the offset.

        `noise` is the loss of the best member. The larger it is, the less a row counts.
        """
        weights, _ = self._solved(members, expected, _BELIEF * noise)
        says = weights[:-1] * [sway(one) for one in members]
        kept = np.flatnonzero(says >= min(_LEAST_SHARE * says.sum(), says.max(initial=0)))
        again, _ = self._solved(
            [members[n] for n in kept.tolist()], expected[kept], _BELIEF * noise
        )
        weights[:] = 0
        weights[[*kept, -1]] = again
        return weights

    def _solved(
        self, members: Sequence[Array], expected: Array, belief: float
    ) -> tuple[Array, float]:
        """Newton's method, whose steps are non-negative least squares.

        The offset's weight may have either sign, so the offset takes part twice.
        """
        objective, offset = self.objective, np.broadcast_to(self.offset, self.signal.shape)
        # A column of all rows lies together, since NumPy is slow to sum along short rows.
        stack = np.stack([one.T for one in (*members, offset, -offset)]).astype(np.float32, "C")
        flat, signal = stack.reshape(len(stack), -1), np.asfortranarray(self.signal)
        beliefs = np.append(np.full(len(members), belief + _SLIGHT), [max(belief, 1) * 0.1] * 2)
        weights = expected = np.append(expected, [0, 0])

        def tried(weights: Array) -> tuple[Array, Array, float, float]:
            outputs = (weights.astype(np.float32) @ flat).reshape(stack.shape[1:]).T
            loss = objective.total_loss(outputs, signal)
            return weights, outputs, loss, loss + beliefs @ (weights - expected) ** 2 / 2

        weights, outputs, loss, total = tried(weights)
        for _ in range(_NEWTON_STEPS):
            means = objective.means(outputs)
            gradient = flat @ (means - signal).T.ravel() + beliefs * (weights - expected)
            bent = objective.curvature(means, stack.transpose(0, 2, 1)).transpose(0, 2, 1)
            hessian = (flat @ bent.reshape(flat.shape).T).astype(np.float64)
            values, vectors = np.linalg.eigh(hessian + np.diag(beliefs))
            roots = np.sqrt(np.maximum(values, beliefs.min()))
            root = roots[:, None] * vectors.T
            aim, _ = nnls(root, root @ weights - vectors.T @ gradient / roots, maxiter=1000)
            steps = (tried(weights + (aim - weights) / 2**halvings) for halvings in range(12))
            before = total
            weights, outputs, loss, total = next(
                (one for one in steps if one[3] <= total), (weights, outputs, loss, total)
            )
            if before - total <= _TOLERANCE * total / 10:
                break
        return np.append(weights[:-2], weights[-2] - weights[-1]), loss / len(signal)


def sway(outputs: Array) -> float:
    """How much a member's outputs differ from node to node. Times its weight, that is its say."""
    return float(np.asfortranarray(outputs).std(axis=0, dtype=np.float64).mean())
