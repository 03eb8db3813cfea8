"""From a model's name and a split to a trained model, and the report on what was tried."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gfnn_fast._support.progress import Advance
from gfnn_fast.features.bank import View
from gfnn_fast.features.source import Hop
from gfnn_fast.features.usual import usual_values
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph.types import written
from gfnn_fast.learning import ensemble, named, portfolio
from gfnn_fast.learning.ensemble import Choice
from gfnn_fast.learning.menu import Menu
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.preparing import Problem, Sizes
from gfnn_fast.learning.racing import Candidate
from gfnn_fast.learning.task import Task
from gfnn_fast.schema import LEAST_NODES

BLENDED = ("quick", "auto")

# A blend learns from a sample, beyond which its small learners gain little.
_MOST_ROWS, _MOST_VAL_CELLS, _FEWEST_VAL_ROWS, _UNLABELLED_ROWS = 1 << 16, 1 << 17, 2000, 8192


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a fit needs but its seed, so that several runs can share it.

    `scored` has the rows of further nodes, to predict without filtering again. `far` is None if the
    best candidate is kept alone.
    """

    problem: Problem
    candidates: list[Candidate]
    far: Hop | None
    task: Task
    scored: View

    @classmethod
    def of(
        cls,
        model: str,
        problem: Problem,
        overrides: Mapping[str, Any],
        use_labels: bool,
        scored: Array,
    ) -> "Plan":
        objective, far, sizes = problem.objective, None, Sizes()
        if model in BLENDED:
            menu = Menu.of(problem, use_labels)
            val_rows = max(_MOST_VAL_CELLS // objective.width, _FEWEST_VAL_ROWS)
            far, sizes = menu.spreads[-1], Sizes(_MOST_ROWS, val_rows)
            candidates = list(portfolio.solved(menu, objective))
            if model == "auto":
                rows, sizes = (
                    min(len(problem.targets), _MOST_ROWS),
                    sizes._replace(unlabelled=_UNLABELLED_ROWS),
                )
                candidates += portfolio.descended(menu, objective, rows, overrides)
        else:
            candidates = list(named.candidates(model, problem, overrides))
        # A candidate is left out only if the data has nothing of what it reads.
        candidates = [one for one in candidates if one.learner.inputs]
        channels = dict.fromkeys(each for one in candidates for each in one.learner.channels)
        with_labels = any(one.learner.reads_labels for one in candidates)
        return cls(problem, candidates, far, *problem.task(channels, with_labels, sizes, scored))

    def fit(self, seed: int, advance: Advance) -> tuple[Model, dict[str, Any]]:
        """The model, which keeps only the candidates that a blend uses, and the report."""
        task, data = self.task, self.problem.data
        if self.far is None:
            choice = ensemble.best_of(task, self.candidates, seed, advance)
        else:
            choice = ensemble.blend_of(task, self.candidates, self.far, seed, advance)
        blends = [level.blend for level in choice.levels]
        kept = np.flatnonzero(np.any([blend.weights for blend in blends], axis=0))
        members = tuple(choice.tried[number].fit.learner for number in kept.tolist())
        seen = self.problem.seen
        usual = partial(usual_values, data.features, columns=self.problem.columns.used)
        of_types = {name: seen.rows[seen.nodes_of(name)] for name in data.graph.sides}
        model = Model(
            task.objective,
            members,
            tuple(replace(b, weights=tuple(b.weights[n] for n in kept)) for b in blends),
            {one: task.train.scaling[one] for member in members for one in member.channels},
            data.num_features,
            self.problem.encoding,
            self.far if len(blends) > 1 else None,
            task.train.scene.unit,
            usual(seen.rows),
            {name: usual(rows) for name, rows in of_types.items() if len(rows) >= LEAST_NODES},
            self.problem.labelled_types,
        )
        return model, _report(task, choice) | {"relations": _relations(model, task)}


def _relations(model: Model, task: Task) -> dict[str, float]:
    """How far the validation nodes' answers move, on average, without each relation's channels."""
    if not (groups := model.relations):
        return {}
    whole, *others = model.without(task.judges, [(), *groups.values()])
    answers = model.objective.decide(*whole)
    usual = model.objective.support(whole.rows, answers)
    moves = [float(np.abs(model.objective.support(p.rows, answers) - usual).mean()) for p in others]
    return dict(sorted(zip(map(written, groups), moves, strict=True), key=lambda one: -one[1]))


def _report(task: Task, choice: Choice) -> dict[str, Any]:
    first, last = (
        shares / (shares.sum() or 1) for shares in (choice.levels[0].says, choice.levels[-1].says)
    )

    def by_name(shares: Array) -> dict[str, float]:
        order = np.argsort(-shares, kind="stable")
        return {choice.tried[n].name: float(shares[n]) for n in order if shares[n]}

    return {
        "chosen": by_name(first),
        "chosen_without_labels": by_name(last),
        "threshold": choice.levels[0].blend.threshold,
        "positive_class": task.objective.positive_name,
        "stored_labels": 0,
        "candidates": [
            {
                "name": one.name,
                "weight": float(weight),
                "channels": list(map(str, one.fit.learner.inputs)),
                "settings": one.fit.settings,
                **one.fit.outcome,
                **one.scores(task),
            }
            for one, weight in zip(choice.tried, first, strict=True)
        ],
    }
