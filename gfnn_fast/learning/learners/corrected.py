"""Correcting predicted values by the errors made on labelled nodes nearby.

Errors are often alike along edges, since neighbours share causes that no feature records. This is
the residual propagation of Jia and Benson, "Residual correlation in graph neural network
regression" (2020), with a fitted mixture of diffusions in place of their linear solve.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import nnls

from gfnn_fast.features.bank import View
from gfnn_fast.features.labels import mean_of_labels
from gfnn_fast.features.scaling import dense
from gfnn_fast.features.source import Channel, Hop, Scene
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.learners.learner import Effort, Fit, Learner
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task


@dataclass(frozen=True, eq=False)
class Corrected(Learner):
    """The learner `plain`, which reads no label, plus a share of its mean error under each hop."""

    plain: Learner = field(kw_only=True)
    hops: tuple[Hop, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", self.plain.channels)

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return self.plain.inputs

    @property
    def reads_labels(self) -> bool:
        return True

    def reach(self, scene: Scene) -> float:
        return self.plain.reach(scene) + max(hop.reach(scene) for hop in self.hops)

    def cost(self, objective: Objective) -> float:
        return self.plain.cost(objective)

    def fit(self, task: Task, effort: Effort) -> Fit:
        fitted = replace(self, plain=self.plain.fit(task, effort).learner)
        plain, means = fitted._parts(task.judges, task.objective)
        errors = task.objective.signal(task.val_targets[: len(plain)]) - plain
        shares, _ = nnls(means, errors[:, 0], maxiter=1000)
        return Fit(replace(fitted, state={"shares": shares[:, None].astype(np.float32)}), {})

    def predict(self, view: View, objective: Objective) -> Array:
        plain, means = self._parts(view, objective)
        return np.asarray(plain + means @ self.state["shares"])

    def _parts(self, view: View, objective: Objective) -> tuple[Array, Array]:
        """The plain outputs, and a column for each mean of the errors."""
        scene, known, plain = view.scene, view.scene.labels, self.plain.predict(view, objective)
        if known is None:
            return plain, np.zeros((len(view), len(self.hops)), np.float32)
        labelled = view.at(known.positions, self.channels)
        errors = dense(known.signal) - self.plain.predict(labelled, objective)
        return plain, np.hstack(
            [mean_of_labels(scene, errors, one, view.nodes) for one in self.hops]
        )
