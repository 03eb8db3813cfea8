"""The one training loop, which every model shares."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gfnn_fast.learning.arrays import Array
from gfnn_fast.learning.scores import hit_rate
from gfnn_fast.learning.settings import Settings

_SCORING_ROWS = 4096
_UNLABELLED_ROWS = 256
_SHARPENING = 0.5  # temperature of the consistency targets
_WARM_UP_STEPS = 50  # the consistency loss reaches its full weight after these
_LABEL_DROPOUT = 0.15
_TEMPERATURES = tuple(2 ** (step / 4) for step in range(-4, 7))


@dataclass(frozen=True)
class Rows:
    """Some nodes. `inputs(selection)` gives the network's arguments for a selection of them."""

    count: int
    inputs: Callable[[Array | slice], tuple[Any, ...]]
    whole: bool = False  # a pass costs the same however few rows it is asked for
    label_inputs: tuple[int, ...] = ()  # which arguments are spread labels


@dataclass(frozen=True)
class Task:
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
    val_score: float | None = None  # accuracy or micro-F1
    val_loss: float | None = None
    temperature: float = 1.0  # divides the logits

    def merit(self, calibrated: bool) -> tuple[float, ...]:
        """The paper's rule is the best validation accuracy, with ties broken by loss."""
        score, loss = self.val_score or 0.0, self.val_loss or 0.0
        return (-loss,) if calibrated else (score, -loss)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators inside the block, and give the caller's state back after it."""
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for accelerator in accelerators:
            state = torch.Generator(accelerator).manual_seed(seed).get_state()
            torch.get_device_module(accelerator).set_rng_state(state, accelerator)
        yield


def to_probabilities(logits: Tensor, multi_label: bool) -> Array:
    return (logits.sigmoid() if multi_label else logits.softmax(dim=1)).numpy()


@torch.no_grad()
def predict_logits(network: nn.Module, rows: Rows) -> Tensor:
    network.eval()
    step = rows.count if rows.whole else _SCORING_ROWS
    starts = range(0, rows.count, step)
    return torch.cat([network(*rows.inputs(slice(at, at + step))).cpu() for at in starts])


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
    optimizer = torch.optim.Adam(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    judged = copy.deepcopy(network) if settings.averaging else network
    best, steps = None, 0
    best_state = judged.state_dict()  # follows the weights until a best epoch replaces it
    count = task.train.count
    batch_size = count if task.train.whole else settings.rows_per_step(count)
    for epoch in range(1, settings.epochs + 1):
        network.train()
        for batch in torch.split(torch.randperm(count), batch_size):
            optimizer.zero_grad()
            loss = _supervised_loss(network, task, np.sort(batch.numpy()))
            if settings.consistency and task.unlabelled is not None:
                weight = settings.consistency * min(1.0, steps / _WARM_UP_STEPS)
                loss = loss + weight * _consistency_loss(network, task.unlabelled)
            torch.autograd.backward(loss)
            optimizer.step()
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
    network.zero_grad()
    network.eval()
    return replace(best or _validate(network, task, epoch, settings.calibrated), epochs=epoch)


def _validate(network: nn.Module, task: Task, epoch: int, calibrated: bool) -> Outcome:
    if not task.val.count:
        return Outcome(epoch, epoch)
    temperatures = _TEMPERATURES if calibrated else (1.0,)
    logits = predict_logits(network, task.val)
    loss, temperature = min((_loss(logits / t, task.val_labels).item(), t) for t in temperatures)
    score = hit_rate(to_probabilities(logits, task.val_labels.ndim == 2), task.val_labels)
    return Outcome(epoch, epoch, score, loss, temperature)


def _loss(logits: Tensor, labels: Array) -> Tensor:
    targets = torch.tensor(labels, device=logits.device)
    if targets.ndim == 2:
        return functional.binary_cross_entropy_with_logits(logits, targets.float())
    return functional.cross_entropy(logits, targets)


def _supervised_loss(network: nn.Module, task: Task, batch: Array) -> Tensor:
    whole = len(batch) == task.train.count  # a slice spares the copy
    inputs = list(task.train.inputs(slice(None) if whole else batch))
    if task.train.label_inputs:
        # Some rows see no labels at all, as every row will on a graph that has none of them.
        shown = torch.rand(len(batch), 1, device=inputs[0].device) >= _LABEL_DROPOUT
        for index in task.train.label_inputs:
            inputs[index] = inputs[index] * shown
    return _loss(network(*inputs), task.train_labels[batch])


def _consistency_loss(network: nn.Module, rows: Rows) -> Tensor:
    """Pull predictions under dropout towards the sharpened prediction without it."""
    inputs = rows.inputs(torch.randint(rows.count, (_UNLABELLED_ROWS,)).numpy())
    with torch.no_grad():
        target: Tensor = (network.eval()(*inputs) / _SHARPENING).softmax(dim=1)
    noisy: Tensor = network.train()(*inputs).softmax(dim=1)
    return (noisy - target).square().sum(dim=1).mean()


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, decay: float) -> None:
    for slow, fast in zip(average.parameters(), network.parameters(), strict=True):
        slow.lerp_(fast, 1 - decay)
