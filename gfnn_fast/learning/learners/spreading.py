"""Plain label spreading (Zhou et al., 2004), which learns nothing but how far to spread."""

from dataclasses import dataclass, replace

import numpy as np

from gfnn_fast._support.features import row_blocks
from gfnn_fast.features.bank import View
from gfnn_fast.features.labels import FAINTEST, Labels, spread
from gfnn_fast.features.source import Channel, Hop
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.learners.learner import Effort, Fit, Learner
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task


@dataclass(frozen=True, eq=False)
class Spreading(Learner):
    """The mean of the known labels under the best of `hops`. It keeps every class apart."""

    hops: tuple[Hop, ...] = ()

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return tuple(Channel(Labels.fit(np.zeros(1), 1), hop) for hop in self.hops)

    def cost(self, objective: Objective) -> float:
        return 0

    def fit(self, task: Task, effort: Effort) -> Fit:
        objective, prior = task.objective, task.prior
        held, judges = (self._means(view, prior) for view in (task.train[: task.held], task.judges))
        misfits = [task.misfit(x - prior, y - prior) for x, y in zip(judges, held, strict=True)]
        best = int(np.argmin(misfits))
        fitted = replace(self, hops=(self.hops[best],), state={"prior": prior})
        return Fit(fitted, {}, objective.from_means(held[best]))

    def predict(self, view: View, objective: Objective) -> Array:
        (result,) = self._means(view, self.state["prior"])
        for part in row_blocks(*result.shape):
            result[part] = objective.from_means(result[part])
        return result

    def _means(self, view: View, prior: Array) -> list[Array]:
        """Where no label is in reach, the mean is the prior."""
        scene = view.scene
        if scene.labels is None or not len(view):
            return [np.tile(prior, (len(view), 1)) for _ in self.hops]
        found = spread(scene, scene.labels.signal, self.hops, view.nodes)
        for sums, counts in found:
            sums += FAINTEST * prior
            sums /= counts + FAINTEST
        return [sums for sums, _ in found]
