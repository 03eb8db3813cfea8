"""Repeated runs of a model, and their scores."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from gfnn_fast._support.arguments import whole_number
from gfnn_fast._support.progress import Progress, portion, reporting
from gfnn_fast.data import Dataset, Split
from gfnn_fast.learning.estimators import Estimator, cpu_by_default, estimator_for
from gfnn_fast.learning.inputs.bank import View
from gfnn_fast.learning.inputs.preparing import Inputs, Preparer
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.objectives import Scores


@dataclass(frozen=True)
class Run:
    """`majority` has the test scores of always giving the commonest or mean training answer."""

    seed: int
    split: int
    seconds: float
    val: Scores
    test: Scores
    majority: Scores
    report: dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    """`best` is the model of the run with the lowest validation loss."""

    runs: tuple[Run, ...]
    best: Estimator

    def summary(self, part: str = "test") -> dict[str, dict[str, float]]:
        """The mean and standard deviation of each score of "val", "test" or "majority"."""
        values: dict[str, list[float]] = {}
        for run in self.runs:
            for name, value in getattr(run, part).items():
                values.setdefault(name, []).append(value)
        return {k: {"mean": float(np.mean(v)), "std": float(np.std(v))} for k, v in values.items()}


def evaluate(
    data: Dataset,
    model: str = "auto",
    *,
    runs: int = 1,
    seed: int = 0,
    progress: Progress = False,
    **options: Any,
) -> Evaluation:
    """Train and score `runs` times. Run i has seed `seed` + i and split i modulo their number.

    `options` go to NodeClassifier or NodeRegressor, whichever the labels call for. Features are
    filtered once for training and scoring, and once for all runs that scale them alike.
    """
    done: list[Run] = []
    best, least = None, np.inf
    kind = estimator_for(getattr(data, "task", ""))
    data = kind.trainable(data)
    shares_rows = min(whole_number(runs, "runs", least=1), len(data.splits)) > 1
    preparer = Preparer(data, kind(model, **options).memory, shares_rows)
    with reporting(progress, f"Training {model}", runs) as advance:
        for index in range(runs):
            start, split = time.perf_counter(), index % len(data.splits)
            fitted = kind(model, seed=seed + index, **options)
            with portion(advance, 1) as report:
                inputs = fitted.fit_prepared(preparer, split, True, report)
            val, test, majority = _scores(fitted, data, data.splits[split], inputs)
            del inputs  # The next split may need its memory.
            seconds = time.perf_counter() - start
            done.append(Run(seed + index, split, seconds, val, test, majority, fitted.report))
            if best is None or val.get("loss", np.inf) < least:
                best, least = fitted, val.get("loss", np.inf)
    assert best is not None
    return Evaluation(tuple(done), best)


def _scores(
    estimator: Estimator, data: Dataset, split: Split, inputs: Inputs
) -> tuple[Scores, Scores, Scores]:
    model = estimator.fitted.model
    objective, blend = model.objective, model.main_blend

    def score(nodes: Array, view: View) -> Scores:
        if not len(nodes):
            return {}
        # Without validation nodes, fitting held out some training labels, which the views lack.
        if model.with_labels and not len(split.val):
            return estimator.score(data, nodes)
        with cpu_by_default():
            predicted = model.combine(view, blend, inputs.train)
        return objective.scores(predicted, data.labels[nodes], blend.threshold)

    baseline = np.tile(objective.baseline(data.labels[split.train]), (len(split.test), 1))
    majority = objective.scores(baseline, data.labels[split.test]) if len(baseline) else {}
    return score(split.val, inputs.val), score(split.test, inputs.test), majority
