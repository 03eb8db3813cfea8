"""The one training loop, which every model shares."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gfnn_fast.learning.scores import Array, hit_rate, row_losses
from gfnn_fast.learning.settings import Settings

_SCORING_ROWS = 4096
_UNLABELLED_ROWS = 256
_SHARPENING = 0.5  # temperature of the consistency targets


@dataclass(frozen=True)
class Rows:
    """Some nodes. `inputs(selection)` gives the network's arguments for a selection of them."""

    count: int
    inputs: Callable[[Array | slice], tuple[Any, ...]]
    whole: bool = False  # a pass costs the same however few rows it is asked for


@dataclass(frozen=True)
class Task:
    train: Rows
    train_labels: Array
    val: Rows
    val_labels: Array
    unlabelled: Rows | None = None


@dataclass(frozen=True)
class Outcome:
    epochs: int
    best_epoch: int
    val_score: float | None  # accuracy or micro-F1; None without validation nodes
    val_loss: float | None


def by_score(score: float, loss: float) -> tuple[float, ...]:
    """The paper's rule: the best validation accuracy, with ties broken by loss."""
    return score, -loss


def by_loss(score: float, loss: float) -> tuple[float, ...]:
    return (-loss,)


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


def to_probabilities(logits: Tensor, multi_label: bool) -> Tensor:
    return logits.sigmoid() if multi_label else logits.softmax(dim=1)


@torch.no_grad()
def predict_logits(network: nn.Module, rows: Rows) -> Tensor:
    network.eval()
    step = max(rows.count, 1) if rows.whole else _SCORING_ROWS
    starts = range(0, max(rows.count, 1), step)
    return torch.cat([network(*rows.inputs(slice(at, at + step))).cpu() for at in starts])


def train(
    network: nn.Module,
    task: Task,
    settings: Settings,
    merit: Callable[[float, float], tuple[float, ...]] = by_score,
    advance: Callable[[float], None] = lambda amount: None,
) -> Outcome:
    """Train with Adam until validation stops improving, then restore the best epoch's weights.

    Without validation nodes every epoch runs and the last is kept.
    """
    multi_label = task.train_labels.ndim == 2
    optimizer = torch.optim.Adam(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    judged = copy.deepcopy(network) if settings.averaging else network
    best: tuple[float, ...] | None = None
    best_epoch, best_state, best_score, best_loss = 0, judged.state_dict(), None, None
    steps = 0
    for epoch in range(1, settings.epochs + 1):
        network.train()
        for batch in torch.randperm(task.train.count).split(
            settings.rows_per_step(task.train.count)
        ):
            optimizer.zero_grad()
            loss = _supervised_loss(network, task, np.sort(batch.numpy()))
            if settings.consistency and task.unlabelled is not None:
                weight = settings.consistency * min(1.0, steps / 50)
                loss = loss + weight * _consistency_loss(network, task.unlabelled)
            torch.autograd.backward(loss)
            optimizer.step()
            steps += 1
            if settings.averaging:
                _follow(judged, network, min(settings.averaging, steps / (steps + 4)))
        if not loss.isfinite():
            raise ValueError("training diverged; lower learning_rate, or scale the features")
        advance(1 / settings.epochs)
        if task.val.count == 0:
            best_epoch = epoch
            continue
        predicted = to_probabilities(predict_logits(judged, task.val), multi_label).numpy()
        score = hit_rate(predicted, task.val_labels)
        val_loss = float(row_losses(predicted, task.val_labels).mean())
        if best is None or merit(score, val_loss) > best:
            best, best_epoch, best_score, best_loss = merit(score, val_loss), epoch, score, val_loss
            best_state = copy.deepcopy(judged.state_dict())
        elif epoch - best_epoch >= settings.patience:
            break
    advance(1 - epoch / settings.epochs)
    network.load_state_dict(best_state)
    network.zero_grad()
    network.eval()
    return Outcome(epoch, best_epoch, best_score, best_loss)


def _supervised_loss(network: nn.Module, task: Task, batch: Array) -> Tensor:
    whole = len(batch) == task.train.count  # a slice spares the copy
    logits = network(*task.train.inputs(slice(None) if whole else batch))
    labels = torch.as_tensor(task.train_labels[batch], device=logits.device)
    if labels.ndim == 2:
        return functional.binary_cross_entropy_with_logits(logits, labels.float())
    return functional.cross_entropy(logits, labels.long())


def _consistency_loss(network: nn.Module, rows: Rows) -> Tensor:
    """Pull predictions under dropout towards the sharpened prediction without it."""
    inputs = rows.inputs(torch.randint(rows.count, (_UNLABELLED_ROWS,)).numpy())
    with torch.no_grad():
        target = (network.eval()(*inputs) / _SHARPENING).softmax(dim=1)
    noisy: Tensor = network.train()(*inputs).softmax(dim=1)
    return (noisy - target).square().sum(dim=1).mean()


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, decay: float) -> None:
    for slow, fast in zip(average.parameters(), network.parameters(), strict=True):
        slow.lerp_(fast, 1 - decay)
