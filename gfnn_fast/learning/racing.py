"""Fitting the candidates side by side, and measuring each alone on validation nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from gfnn_fast._support.progress import Advance
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.blending import Evidence
from gfnn_fast.learning.learners.learner import Effort, Fit, Learner
from gfnn_fast.learning.task import Task

_TRIAL_SHARE = 0.1  # A learner that takes steps is first tried with this share of them.
_MOST_LAG = 0.15  # It gets them all if its loss then lies within this share of the lowest.


@dataclass(frozen=True)
class Candidate:
    """A learner to fit. In a race it gets as many rows as `work` multiply-adds pay for."""

    name: str
    learner: Learner
    work: float = 3e10
    most_rows: float = np.inf


@dataclass(frozen=True, eq=False)
class Tried:
    """A fitted candidate, with its outputs for the validation nodes.

    `factors` multiply those outputs and the task's offset, which gives the mean loss `loss`.
    """

    name: str
    fit: Fit
    outputs: Array
    factors: tuple[float, float] = (1.0, 0.0)
    loss: float = 0.0

    @classmethod
    def of(cls, task: Task, name: str, fit: Fit, outputs: Array) -> "Tried":
        """`outputs` are those of the judges, and may go on to the other validation nodes."""
        judged, targets = outputs[: len(task.judges)], task.val_targets[: len(task.judges)]
        if fit.held is not None:
            judged, targets = np.concatenate([fit.held, judged]), task.after_held(targets)
        return cls(name, fit, outputs, *Evidence.of(task, targets).calibrated(judged))

    def calibrated(self, task: Task, outputs: Array) -> Array:
        return np.asarray(self.factors[0] * outputs + self.factors[1] * task.offset)

    def scores(self, task: Task) -> dict[str, Any]:
        """Without validation nodes there are none."""
        if not len(task.val):
            return {"val_score": None, "val_loss": None}
        objective, targets = task.objective, task.val_targets
        predicted = objective.activate(self.calibrated(task, self.outputs))
        return {
            "val_score": objective.merit(predicted, targets),
            "val_loss": objective.mean_loss(predicted, targets),
        }


def race(task: Task, candidates: Sequence[Candidate], seed: int, advance: Advance) -> list[Tried]:
    """A learner that takes steps gets all of them only if a short trial is not clearly behind.

    This is one round of successive halving (Jamieson and Talwalkar, 2016). One that falls behind
    stays as its trial left it, so a blend can still use it.
    """

    if len({one.name for one in candidates}) < len(candidates):
        raise ValueError("two candidates have the same name")

    def fitted(share: float, one: Candidate) -> Tried:
        rows = min(one.work / max(one.learner.cost(task.objective), 1), one.most_rows)
        fit = one.learner.fit(task, Effort(rows, share if one.learner.takes_steps else 1.0, seed))
        return Tried.of(task, one.name, fit, fit.learner.predict(task.val, task.objective))

    def round_of(share: float, entrants: Sequence[Candidate]) -> dict[str, Tried]:
        alone = [one for one in entrants if one.learner.has_own_threads]
        together = [one for one in entrants if not one.learner.has_own_threads]
        done, work = {}, partial(fitted, share)
        for one in chain(task.train.scene.workspace.map(work, together), map(work, alone)):
            done[one.name] = one
            advance(0.5 / len(entrants))
        return done

    _ = task.bank_equations  # They are shared, so no thread should have to wait for them.
    best = round_of(_TRIAL_SHARE, candidates)
    bar = (1 + _MOST_LAG) * min(one.loss for one in best.values())
    ahead = [one for one in candidates if one.learner.takes_steps and best[one.name].loss <= bar]
    best |= {name: one for name, one in round_of(1, ahead).items() if one.loss < best[name].loss}
    return [best[one.name] for one in candidates]
