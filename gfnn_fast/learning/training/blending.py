"""Weighing the members of a model on validation nodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gfnn_fast.learning.inputs.bank import View
from gfnn_fast.learning.inputs.preparing import Inputs
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.members import Member, banked_channels
from gfnn_fast.learning.model import Blend, Model
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.residuals import Correction

_STEPS = 8
_SPREADING_STEPS = 6  # Its head start, where there are too few validation nodes to choose.
_FEW_VALIDATION_NODES = 100
_FEW_LABELS = 100  # From fewer, features must lead spreading by two standard errors, not one.
# Spreading does well if it makes the first share of a constant guess's errors, or if it makes the
# second and fewer than the features alone.
_GOOD_ERROR_SHARE, _FAIR_ERROR_SHARE = 0.4, 0.8
_THINNING = 8  # Each further blend is chosen with this many times fewer known labels.
_FEWEST_KNOWN = 4


def blend_without_labels(
    members: Sequence[Member], objective: Objective, inputs: Inputs, targets: Array, averages: bool
) -> Blend:
    """The members' best average when no label is known or, without `averages`, the best member."""
    if not len(targets):
        return Blend((1.0,))
    view = inputs.val.without_labels()
    if averages:
        predicted = [member.predict(view, objective) for member in members]
        weights = blend_weights(predicted, targets, objective)
        total = np.average(predicted, axis=0, weights=weights)
    else:
        best = max(members, key=lambda member: member.outcome.merit(calibrated=False))
        weights, total = [float(one is best) for one in members], best.predict(view, objective)
    return Blend(tuple(weights), objective.threshold(total, targets))


def blends_with_labels(
    model: Model, inputs: Inputs, train_targets: Array, targets: Array
) -> tuple[Blend, ...]:
    """A blend for all training labels, and then for ever fewer. Empty if they are of no use.

    Weights and a threshold that suit many known labels can fail with few.
    """
    objective, train, val = model.objective, inputs.train, inputs.val
    predicted = [member.predict(val, objective) for member in model.members]
    start: list[int] = []
    if len(targets) < _FEW_VALIDATION_NODES:
        start = _head_start(model, inputs, predicted, train_targets, targets)
    first = _blend(model, train, val, predicted, targets, start)
    used = (one for one, weight in zip(model.members, first.weights, strict=True) if weight)
    if first.correction is None and not any(one.candidate.reads_labels for one in used):
        return ()
    blends, order = [first], np.random.default_rng(0).permutation(len(train.nodes))
    while len(order := order[: len(order) // _THINNING]) >= _FEWEST_KNOWN:
        labelled, thinned = inputs.with_fewer_labels(order)
        predicted = [
            member.predict(thinned, objective) if member.candidate.reads_labels else before
            for member, before in zip(model.members, predicted, strict=True)
        ]
        blends.append(_blend(model, labelled, thinned, predicted, targets, []))
    return tuple(blends)


def _blend(
    model: Model,
    labelled: View,
    val: View,
    predicted: list[Array],
    targets: Array,
    start: list[int],
) -> Blend:
    """The blend of the members' predictions for `val`, when the nodes of `labelled` are known."""
    objective, correction = model.objective, None
    if objective.has_residuals:
        plain, of_labelled = model.plain(val), model.plain(labelled)
        correction = Correction.fit(objective, val, plain, targets, labelled, of_labelled)
        predicted = [*predicted, correction.apply(objective, val, plain, labelled, of_labelled)]
    weights = blend_weights(predicted, targets, objective, start)
    threshold = objective.threshold(np.average(predicted, axis=0, weights=weights), targets)
    if correction is not None:
        correction = replace(correction, weight=weight) if (weight := weights.pop()) else None
    share = len(labelled.nodes) / val.signals.graph.num_nodes
    return Blend(tuple(weights), threshold, correction, share)


def _head_start(
    model: Model, inputs: Inputs, predicted: list[Array], train_targets: Array, targets: Array
) -> list[int]:
    """The steps that go to plain label spreading before any is won.

    A few validation nodes often favour a network by chance. Spreading learns nothing, so the
    training nodes test it too. If it does well on all of them, and the features alone do not lead
    it clearly, the freely chosen blend must beat it by two standard errors in a paired test.
    """
    objective, every_target = model.objective, np.concatenate([train_targets, targets])
    spreading = [n for n, one in enumerate(model.members) if one.candidate.is_spreading]
    spread = [
        np.concatenate([model.members[n].predict(inputs.train, objective), predicted[n]])
        for n in spreading
    ]
    errors = objective.errors(np.mean(spread, axis=0), every_target)
    guesses = np.tile(objective.baseline(every_target), (len(every_target), 1))
    of_guessing = objective.errors(guesses, every_target).mean()
    of_features = objective.errors(model.plain(inputs.val), targets).mean()
    margin = 2 if len(every_target) < _FEW_LABELS else 1
    if of_features < errors.mean() - margin * errors.std() / len(targets) ** 0.5:
        return []
    is_good = errors.mean() <= _GOOD_ERROR_SHARE * of_guessing
    is_the_best_hope = errors.mean() < min(of_features, _FAIR_ERROR_SHARE * of_guessing)
    chosen = np.average(predicted, axis=0, weights=blend_weights(predicted, targets, objective))
    lead = errors[len(train_targets) :] - objective.errors(chosen, targets)
    if lead.sum() > 2 * np.linalg.norm(lead) or not (is_good or is_the_best_hope):
        return []
    return spreading * (_SPREADING_STEPS // len(spreading))


def blend_weights(
    predicted: Sequence[Array], targets: Array, objective: Objective, start: Sequence[int] = ()
) -> list[float]:
    """Weights in eighths: each eighth goes to the member that then lowers validation loss most.

    This is the ensemble selection of Caruana et al. (2004), with replacement. Its coarse steps
    leave little room to overfit, and a member that does not help gets exactly nothing. `start`
    names the members that get the first eighths.
    """
    steps = list(start)
    total = sum((predicted[one] for one in steps), np.zeros(predicted[0].shape))
    while len(steps) < _STEPS:
        losses = [
            objective.mean_loss((total + one) / (len(steps) + 1), targets) for one in predicted
        ]
        steps.append(int(np.argmin(losses)))
        total += predicted[steps[-1]]
    return [steps.count(number) / _STEPS for number in range(len(predicted))]


def pruned(model: Model) -> Model:
    """The model without the members that no blend uses."""
    blends = [model.without_labels, *model.with_labels]
    kept = np.flatnonzero(np.sum([blend.weights for blend in blends], axis=0)).tolist()
    members = tuple(model.members[number] for number in kept)
    plain, *others = (
        replace(b, weights=tuple(b.weights[number] for number in kept)) for b in blends
    )
    channels = banked_channels([member.candidate for member in members])
    return replace(
        model,
        members=members,
        without_labels=plain,
        with_labels=tuple(others),
        channel_scaling={channel: model.channel_scaling[channel] for channel in channels},
    )
