"""The one training loop, which every network shares."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gfnn_fast._support.progress import Advance
from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.nn.adam import Adam
from gfnn_fast.learning.nn.randomness import generator
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.settings import Settings

_SCORING_ROWS = 4096
_UNLABELLED_ROWS = 256
_SHARPENING = 0.5  # This is the temperature of the consistency targets.
_WARM_UP_STEPS = 50  # The consistency loss reaches its full weight after these.
_SHARPNESSES = (0.7, 1.0, 1.4, 2.0)  # A calibrated epoch is judged by the best of these factors.


@dataclass(frozen=True)
class Rows:
    """Some nodes. `inputs(selection)` gives the network's arguments for a selection of them."""

    count: int
    inputs: Callable[[Array | slice], tuple[Any, ...]]
    # Where a pass costs the same for few rows as for all, the share of them that a step takes.
    share: float | None = None


@dataclass(frozen=True)
class Lesson:
    """What a network learns from, and what it is judged on."""

    objective: Objective
    train: Rows
    targets: Array
    val: Rows
    val_targets: Array
    unlabelled: Rows | None = None


@dataclass(frozen=True)
class Outcome:
    """Where training stopped. Of two epochs, the one with the higher `merit` is kept."""

    epochs: int
    best_epoch: int
    merit: tuple[float, ...] = ()


@torch.no_grad()
def predict_outputs(network: nn.Module, rows: Rows) -> Array:
    network.eval()
    parts = blocks(rows.count, rows.count if rows.share else _SCORING_ROWS)
    return torch.cat([network(*rows.inputs(part)).cpu() for part in parts]).numpy()


def train(network: nn.Module, lesson: Lesson, settings: Settings, advance: Advance) -> Outcome:
    """Train with Adam until validation stops improving, then restore the best epoch's weights.

    Without validation nodes or patience every epoch runs and the last is kept. `advance` gets
    amounts that add up to 1.
    """
    optimizer = Adam(network, settings.learning_rate, settings.weight_decay)
    judged = copy.deepcopy(network) if settings.averaging else network
    best, steps, rows = None, 0, lesson.train
    best_state = judged.state_dict()  # It follows the weights until a best epoch replaces it.
    size = math.ceil(rows.share * rows.count) if rows.share else settings.rows_per_step(rows.count)
    for epoch in range(1, settings.epochs + 1):
        network.train()
        order = torch.randperm(rows.count, generator=generator()).numpy()
        for part in blocks(rows.count, size):
            batch = slice(None) if size >= rows.count else np.sort(order[part])
            loss = _loss(lesson.objective, network(*rows.inputs(batch)), lesson.targets[batch])
            if settings.consistency and lesson.unlabelled is not None:
                weight = settings.consistency * min(1.0, steps / _WARM_UP_STEPS)
                loss = loss + weight * _consistency_loss(network, lesson.unlabelled)
            optimizer.descend(loss)
            steps += 1
            if settings.averaging:
                _follow(judged, network, min(settings.averaging, steps / (steps + 4)))
        if not loss.isfinite():
            raise ValueError("training diverged; lower learning_rate")
        advance(1 / settings.epochs)
        is_due = epoch % settings.epochs_per_check == 0 or epoch == settings.epochs
        if settings.patience is None or not lesson.val.count or not is_due:
            continue
        merit = _merit(judged, lesson, settings.calibrated)
        if best is None or merit > best.merit:
            best = Outcome(epoch, epoch, merit)
            best_state = {name: x.clone() for name, x in judged.state_dict().items()}
        elif epoch - best.best_epoch >= settings.patience:
            break
    advance(1 - epoch / settings.epochs)
    network.load_state_dict(best_state)
    return replace(best or Outcome(epoch, epoch), epochs=epoch)


def _merit(network: nn.Module, lesson: Lesson, calibrated: bool) -> tuple[float, ...]:
    """The paper's rule is the best validation score, with ties broken by the loss."""
    objective, targets = lesson.objective, lesson.val_targets
    outputs = np.asfortranarray(predict_outputs(network, lesson.val))
    if calibrated:
        signal = objective.signal(targets)
        return (-min(objective.total_loss(one * outputs, signal) for one in _SHARPNESSES),)
    predicted = objective.activate(outputs)
    return objective.merit(predicted, targets), -objective.mean_loss(predicted, targets)


def _loss(objective: Objective, outputs: Tensor, targets: Array) -> Tensor:
    signal = torch.from_numpy(objective.signal(targets)).to(outputs.device)
    if objective.is_exclusive:
        return functional.cross_entropy(outputs, signal.argmax(dim=1))
    if objective.task == "regression":
        return functional.mse_loss(outputs, signal)
    return functional.binary_cross_entropy_with_logits(outputs, signal)


def _consistency_loss(network: nn.Module, rows: Rows) -> Tensor:
    """Pull predictions under dropout towards the sharpened prediction without it."""
    chosen = torch.randint(rows.count, (_UNLABELLED_ROWS,), generator=generator())
    inputs = rows.inputs(chosen.numpy())
    with torch.no_grad():
        target: Tensor = (network.eval()(*inputs) / _SHARPENING).softmax(dim=1)
    noisy: Tensor = network.train()(*inputs).softmax(dim=1)
    return (noisy - target).square().sum(dim=1).mean()


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, decay: float) -> None:
    for slow, fast in zip(average.parameters(), network.parameters(), strict=True):
        slow.lerp_(fast, 1 - decay)
