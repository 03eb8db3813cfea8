"""From candidates to the blends of a model: all that help on validation, or the best one alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gfnn_fast._support.progress import Advance
from gfnn_fast.features.bank import View
from gfnn_fast.features.labels import exposure
from gfnn_fast.features.source import Hop
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.blending import Evidence, sway
from gfnn_fast.learning.learners.learner import Effort
from gfnn_fast.learning.model import Blend
from gfnn_fast.learning.racing import Candidate, Tried, race
from gfnn_fast.learning.task import Task

_THINNING = 8  # The second blend is chosen with this many times fewer known labels.
# A blend serves nodes down to a share of the exposure that its least exposed judges have.
_LEAST_EXPOSED, _LEEWAY = 0.05, 0.2


class Level(NamedTuple):
    """A blend, with the say that each candidate has in it."""

    blend: Blend
    says: Array


@dataclass(frozen=True, eq=False)
class Choice:
    """The candidates, and their blends for ever fewer known labels."""

    tried: Sequence[Tried]
    levels: Sequence[Level]


def best_of(task: Task, candidates: Sequence[Candidate], seed: int, advance: Advance) -> Choice:
    """The paper's rule: the best validation score, with ties broken by the loss."""
    objective, tried = task.objective, []
    for one in candidates:
        effort = Effort(seed=seed, advance=lambda done: advance(done / len(candidates)))
        fit = one.learner.fit(task, effort)
        outputs = fit.learner.predict(task.val, objective) if len(task.val) else np.empty((0, 0))
        tried.append(Tried(one.name, fit, outputs))
    weights, threshold = np.ones(1), None
    if len(task.val):
        merits = [(s["val_score"], -s["val_loss"]) for s in (one.scores(task) for one in tried)]
        weights = np.eye(len(tried))[best := merits.index(max(merits))]
        threshold = objective.threshold(objective.activate(tried[best].outputs), task.val_targets)
    blend = Blend(tuple(weights.tolist()), np.zeros(objective.width, np.float32), threshold)
    return Choice(tried, [Level(blend, weights)])


def blend_of(
    task: Task, candidates: Sequence[Candidate], far: Hop, seed: int, advance: Advance
) -> Choice:
    """A blend for as many known labels as training has, one for fewer, and one for none.

    Weights and a threshold that suit many known labels can fail with few.
    """
    tried, known = race(task, candidates, seed, advance), task.val.scene.labels
    first = _level(task, tried, exposure(task.val.scene, far, task.val.nodes) if known else None)
    used = [one for one, weight in zip(tried, first.blend.weights, strict=True) if weight]
    if known is None or not any(one.fit.learner.reads_labels for one in used):
        return Choice(tried, [first._replace(blend=replace(first.blend, least_exposure=0.0))])
    levels, fewer = (
        [first],
        known.where(np.random.default_rng(0).random(len(known)) < 1 / _THINNING),
    )
    for labels in [fewer, None] if fewer else [None]:
        view = task.judges.given(labels)
        reach = exposure(view.scene, far, view.nodes) if labels else None
        if reach is None or reach.any():
            again = [_again(task, one, one in used, view) for one in tried]
            blend, says = _level(task, again, reach)
            # With no rare node among the fewer judges, it has no threshold of its own.
            threshold = first.blend.threshold and (blend.threshold or first.blend.threshold)
            levels.append(Level(replace(blend, threshold=threshold), says))
    return Choice(tried, levels)


def _again(task: Task, tried: Tried, is_used: bool, view: View) -> Tried:
    """The candidate on the judges, who now see other labels. If it was of no use, it sits out."""
    learner, outputs = tried.fit.learner, tried.outputs[: len(view)]
    if not learner.reads_labels:
        return replace(tried, outputs=outputs)
    if not is_used:
        return replace(tried, outputs=outputs, factors=(0.0, 0.0))
    fit = tried.fit._replace(held=None)
    return Tried.of(task, tried.name, fit, learner.predict(view, task.objective))


def _level(task: Task, tried: Sequence[Tried], reach: Array | None) -> Level:
    """The blend for the validation nodes that a known label reaches, or for all."""
    rows, least = np.arange(len(tried[0].outputs)), 0.0
    if reach is not None and reach.any():
        rows = np.flatnonzero(reach)
        least = _LEEWAY * float(np.quantile(reach[rows], _LEAST_EXPOSED))
    numbers = [number for number, one in enumerate(tried) if one.factors[0]]
    members, targets = [tried[number] for number in numbers], task.val_targets[rows]
    outputs = [one.calibrated(task, one.outputs[rows]) for one in members]
    noise = min((one.loss for one in members), default=1.0)
    expected = _expected(task, members, noise)
    *weights, of_offset = Evidence.of(task, targets).blended(outputs, expected, noise).tolist()
    says, factors = np.zeros(len(tried)), np.zeros((len(tried), 2))
    total = np.tile(of_offset * task.offset, (len(rows), 1))
    for number, weight, x in zip(numbers, weights, outputs, strict=True):
        says[number], factors[number] = weight * sway(x), weight * np.array(tried[number].factors)
        total += weight * x
    offset = np.float32(of_offset + factors[:, 1].sum()) * task.offset
    threshold = task.objective.threshold(task.objective.activate(total), targets)
    return Level(Blend(tuple(factors[:, 0].tolist()), offset, threshold, least), says)


def _expected(task: Task, members: Sequence[Tried], noise: float) -> Array:
    """The weights before validation has its say: equal ones, or those that held rows suggest.

    A few validation nodes often favour a learner by chance, and the held rows guard against that.
    """
    held = {n: one.fit.held for n, one in enumerate(members) if one.fit.held is not None}
    if not (held and task.held):
        return np.full(len(members), 1 / max(len(members), 1))
    outputs = [
        members[n].calibrated(task, np.concatenate([rows, members[n].outputs]))
        for n, rows in held.items()
    ]
    evidence, expected = (
        Evidence.of(task, task.after_held(task.val_targets)),
        np.zeros(len(members)),
    )
    expected[list(held)] = evidence.blended(outputs, np.full(len(held), 1 / len(held)), noise)[:-1]
    return expected
