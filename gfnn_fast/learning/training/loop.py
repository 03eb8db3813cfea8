"""The one training loop, which every model shares."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.nn.forest import Forest
from gfnn_fast.learning.nn.randomness import generator
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.settings import Settings
from gfnn_fast.learning.training.adam import Adam

_SCORING_ROWS = 4096
_UNLABELLED_ROWS = 256
_SHARPENING = 0.5  # temperature of the consistency targets
_WARM_UP_STEPS = 50  # the consistency loss reaches its full weight after these
_LABEL_DROPOUT = 0.15


@dataclass(frozen=True)
class Rows:
    """Some nodes. `inputs(selection)` gives the network's arguments for a selection of them."""

    count: int
    inputs: Callable[[Array | slice], tuple[Any, ...]]
    # Where a pass costs the same for few rows as for all, the share of them that a step takes.
    share: float | None = None
    label_inputs: tuple[int, ...] = ()  # which arguments are spread labels


@dataclass(frozen=True)
class Task:
    objective: Objective
    train: Rows
    train_labels: Array
    val: Rows
    val_labels: Array
    unlabelled: Rows | None = None


@dataclass(frozen=True)
class Outcome:
    """Where training stopped. Without validation nodes there is no score or loss."""

    epochs: int
    best_epoch: int
    val_score: float | None = None  # the merit by which the objective judges
    val_loss: float | None = None
    temperature: float = 1.0  # divides the logits

    def merit(self, calibrated: bool) -> tuple[float, ...]:
        """The paper's rule is the best validation accuracy, with ties broken by loss."""
        score, loss = self.val_score or 0.0, self.val_loss or 0.0
        return (-loss,) if calibrated else (score, -loss)


@torch.no_grad()
def predict_outputs(network: nn.Module, rows: Rows, objective: Objective) -> Tensor:
    network.eval()
    step = rows.count if rows.share else _SCORING_ROWS
    starts = range(0, rows.count, step)
    outputs = torch.cat([network(*rows.inputs(slice(at, at + step))).cpu() for at in starts])
    return objective.from_means(outputs) if isinstance(network, Forest) else outputs


@torch.enable_grad()
def train(
    network: nn.Module,
    task: Task,
    settings: Settings,
    advance: Callable[[float], None] = lambda amount: None,
) -> Outcome:
    """Train with Adam until validation stops improving, then restore the best epoch's weights.

    Without validation nodes or patience every epoch runs and the last is kept. `advance` gets
    amounts that add up to 1.
    """
    if isinstance(network, Forest):
        network.grow(task.train.inputs(slice(None)), task.train_labels, task.objective)
        advance(1)
        return _validate(network, task, 1, settings.calibrated)
    optimizer = Adam(network, settings.learning_rate, settings.weight_decay)
    judged = copy.deepcopy(network) if settings.averaging else network
    best, steps = None, 0
    best_state = judged.state_dict()  # follows the weights until a best epoch replaces it
    count = task.train.count
    batch_size = (
        math.ceil(task.train.share * count) if task.train.share else settings.rows_per_step(count)
    )
    for epoch in range(1, settings.epochs + 1):
        network.train()
        for batch in torch.split(torch.randperm(count, generator=generator()), batch_size):
            loss = _supervised_loss(network, task, np.sort(batch.numpy()))
            if settings.consistency and task.unlabelled is not None:
                weight = settings.consistency * min(1.0, steps / _WARM_UP_STEPS)
                loss = loss + weight * _consistency_loss(network, task.unlabelled)
            optimizer.descend(loss)
            steps += 1
            if settings.averaging:
                _follow(judged, network, min(settings.averaging, steps / (steps + 4)))
        if not loss.isfinite():
            raise ValueError("training diverged; lower learning_rate")
        advance(1 / settings.epochs)
        if settings.patience is None or not task.val.count:
            continue
        now = _validate(judged, task, epoch, settings.calibrated)
        if best is None or now.merit(settings.calibrated) > best.merit(settings.calibrated):
            best, best_state = now, copy.deepcopy(judged.state_dict())
        elif epoch - best.best_epoch >= settings.patience:
            break
    advance(1 - epoch / settings.epochs)
    network.load_state_dict(best_state)
    network.eval()
    return replace(best or _validate(network, task, epoch, settings.calibrated), epochs=epoch)


def _validate(network: nn.Module, task: Task, epoch: int, calibrated: bool) -> Outcome:
    if not task.val.count:
        return Outcome(epoch, epoch)
    objective, outputs = task.objective, predict_outputs(network, task.val, task.objective)
    temperatures = objective.temperatures if calibrated else (1.0,)
    losses = (objective.loss(outputs / t, task.val_labels).item() for t in temperatures)
    loss, temperature = min(zip(losses, temperatures, strict=True))
    score = objective.merit(objective.activate(outputs), task.val_labels)
    return Outcome(epoch, epoch, score, loss, temperature)


def _supervised_loss(network: nn.Module, task: Task, batch: Array) -> Tensor:
    whole = len(batch) == task.train.count  # a slice spares the copy
    inputs = list(task.train.inputs(slice(None) if whole else batch))
    if task.train.label_inputs:
        # Some rows see no labels at all, as every row will on a graph that has none of them.
        shown = torch.rand(len(batch), 1, generator=generator()) >= _LABEL_DROPOUT
        for index in task.train.label_inputs:
            inputs[index] = inputs[index] * shown.to(inputs[index].device)
    return task.objective.loss(network(*inputs), task.train_labels[batch])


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
