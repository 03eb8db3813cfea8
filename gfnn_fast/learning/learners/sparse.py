"""Ridge regression on matrices that are too wide for a Gram matrix, by conjugate gradients."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.bank import View
from gfnn_fast.features.columns import Columns
from gfnn_fast.features.directions import Along
from gfnn_fast.features.edge_weights import row_lengths_of
from gfnn_fast.features.scaling import FAR_KNEE, ColumnScaling, dense, inverse
from gfnn_fast.features.source import Channel, Hop, Scene
from gfnn_fast.features.structure import Degrees
from gfnn_fast.features.workspace import Array
from gfnn_fast.filters import low_pass
from gfnn_fast.learning.learners.learner import Effort, Fit, Learner
from gfnn_fast.learning.learners.least_squares import conjugate_gradients, stopped
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task

_MOST_STEPS, _FEWEST_AT_ONCE = 40, 4
_PENALTY = 0.5  # A row of the adjacency matrix has a squared length of 1.
_MOST_BYTES, _BYTES_PER_CELL = 1 << 28, 40  # For the outputs that are solved at one time.
_COST_OF_AN_ENTRY = 6000  # The rows are held in memory, and each step reads them twice.


@dataclass(frozen=True, eq=False)
class ColumnRidge(Learner):
    """Least squares on all of a node's own columns, so it sees what compression leaves out.

    Stopping early acts as the penalty, and validation says when (partial least squares).
    """

    columns: ColumnScaling = field(kw_only=True)

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return (Channel(Columns(self.columns), Hop(low_pass(0))),)

    def cost(self, objective: Objective) -> float:
        return _COST_OF_AN_ENTRY * self.columns.cells

    def fit(self, task: Task, effort: Effort) -> Fit:
        rows = task.sample(effort.rows)
        x = self._rows(task.train.scene, task.train.nodes[rows])
        judges = self._rows(task.judges.scene, task.judges.nodes)
        mean, wanted = np.asarray(x.mean(axis=0), np.float32), task.deviations(rows)

        def times(weights: Array) -> Array:
            return np.asarray(x.T @ (x @ weights - mean @ weights))

        path = conjugate_gradients(times, x.T @ (wanted - wanted.mean(axis=0)))
        steps, weights = stopped(path, lambda w: task.misfit(judges @ w - mean @ w), _MOST_STEPS)
        state = {"weights": weights, "offset": mean @ weights, "prior": task.prior}
        return Fit(replace(self, state=state), {"steps": steps})

    def predict(self, view: View, objective: Objective) -> Array:
        scene, state = view.scene, self.state
        result = scene.workspace.empty(len(view), objective.width)
        for part in self.columns.blocks(scene.features, len(view), objective.width):
            deviations = self._rows(scene, view.nodes[part]) @ state["weights"] - state["offset"]
            result[part] = objective.from_deviations(deviations, state["prior"])
        return result

    def _rows(self, scene: Scene, nodes: Array) -> Any:
        return self.columns.apply(scene.features, scene.rows[nodes], FAR_KNEE)


class _Adjacency(Degrees):
    """It only names the input of `NeighbourRidge` in a report."""

    name = "neighbours"


@dataclass(frozen=True, eq=False)
class NeighbourRidge(Learner):
    """Ridge regression on who a node's neighbours are: its row of the adjacency matrix.

    This is LINK (Zheleva and Getoor, 2009), with rows of unit length. It would need a weight for
    each node, so nothing is kept from training. The dual is solved when predicting, for the labels
    that are known then.
    """

    along: Along = "in"
    against: Along = "in"  # The reverse of those edges.
    steps: int = 10

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return (Channel(_Adjacency(), Hop(low_pass(0), along=self.along)),)

    @property
    def reads_labels(self) -> bool:
        return True

    def reach(self, scene: Scene) -> float:
        return np.inf

    def cost(self, objective: Objective) -> float:
        return 0

    def fit(self, task: Task, effort: Effort) -> Fit:
        return Fit(self, {"penalty": _PENALTY, "steps": self.steps})

    def predict(self, view: View, objective: Objective) -> Array:
        scene, known = view.scene, view.scene.labels
        result = scene.workspace.empty(len(view), objective.width)
        result[:] = 0
        if known is None:
            return result
        room = min(_MOST_BYTES, (scene.workspace.memory or np.inf) / 4)
        at_once = max(int(room / _BYTES_PER_CELL / (len(known) + len(view))), _FEWEST_AT_ONCE)
        for labels, chosen in known.groups(view.nodes):
            if labels is None:
                continue
            for part in blocks(objective.width, at_once):
                signal = dense(labels.signal[:, part])
                prior = signal.mean(axis=0)
                fitted = self._solved(scene, labels.positions, signal - prior, view.nodes[chosen])
                result[chosen, part] = objective.from_deviations(fitted, prior)
        return result

    def _solved(self, scene: Scene, known: Array, wanted: Array, nodes: Array) -> Array:
        """The deviations that are fitted for `nodes`, none of which is among the `known`."""
        count, width = scene.graph.num_nodes, wanted.shape[1]
        seeds, shared = (scene.workspace.empty(count, width) for _ in range(2))
        there, back = (Hop(low_pass(1), gamma=0, along=way) for way in (self.against, self.along))
        # A hop takes the mean over the neighbours, so the degrees turn it into their sum.
        first, second = (scene.edges(one.along).degrees / scene.unit for one in (there, back))
        scales = inverse(row_lengths_of(scene.edges(self.along), scene.unit))
        before, between, after = (
            x.astype(np.float32)[:, None] for x in (scales[known], first, scales * second)
        )
        seeds[:] = 0

        def likeness_times(dual: Array, rows: Array) -> Array:
            seeds[known], result = dual * before, np.empty((len(rows), width), np.float32)
            scene.filter(seeds, [there], None, [shared])
            scene.filter(np.multiply(shared, between, out=shared), [back], rows, [result])
            return np.asarray(np.multiply(result, after[rows], out=result))

        path = conjugate_gradients(lambda x: likeness_times(x, known) + _PENALTY * x, wanted)
        return likeness_times(next(islice(path, self.steps - 1, None)), nodes)
