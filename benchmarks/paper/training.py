"""A plain training loop for networks that NodeClassifier does not offer, or inputs it rescales."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn import metrics
from torch import Tensor, nn
from torch.nn import functional

import gfnn_fast as gf

# Gives the logits of the nodes at some positions.
Forward = Callable[[Tensor], Tensor]


def score_test_nodes(data: gf.Dataset, predicted: Any) -> dict[str, float]:
    """`score` is accuracy, or micro-F1 for multi-label data."""
    truth = data.labels[data.splits[0].test]
    if data.multi_label:
        return {"score": float(metrics.f1_score(truth, predicted, average="micro"))}
    balanced = metrics.recall_score(truth, predicted, labels=np.unique(truth), average="macro")
    return {"score": float(np.mean(truth == predicted)), "balanced": float(balanced)}


def perceptron(width: int, classes: int) -> nn.Sequential:
    """The network of the paper's Appendix B."""
    return nn.Sequential(nn.Linear(width, 256), nn.PReLU(), nn.Linear(256, classes))


def fit(
    network: nn.Module,
    forward: Forward,
    data: gf.Dataset,
    *,
    learning_rate: float = 0.01,
    weight_decay: float = 1e-4,
    epochs: int = 500,
    patience: int | None = 40,
    batch_size: int | None = 32,
) -> dict[str, float]:
    """Train by Appendix B and score on the test nodes.

    The epoch with the best validation score is kept, with ties broken by loss. Without `patience`
    the last is. Without `batch_size` a step takes every training node.
    """
    split, labels = data.splits[0], torch.tensor(data.labels)
    train, val, test = map(torch.tensor, (split.train, split.val, split.test))
    optimizer = torch.optim.Adam(
        network.parameters(), learning_rate, weight_decay=weight_decay, fused=True
    )
    best, best_epoch, best_state = (-1.0, 0.0), 0, network.state_dict()
    for epoch in range(epochs):
        network.train()
        for batch in train[torch.randperm(len(train))].split(batch_size or len(train)):
            optimizer.zero_grad()
            torch.autograd.backward(loss(forward(batch), labels[batch]))
            optimizer.step()
        network.eval()
        if patience is None:
            continue
        with torch.no_grad():
            merit = _merit(forward(val), labels[val])
        if merit > best:
            best, best_epoch, best_state = merit, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= patience:
            break
    network.load_state_dict(best_state)
    with torch.no_grad():
        return score_test_nodes(data, _decide(forward(test), data.multi_label).numpy())


def fit_rows(
    x: Any, data: gf.Dataset, seed: int, build: Callable[[int, int], nn.Module], **recipe: Any
) -> dict[str, float]:
    """Train a network that sees no graph on the rows of `x`, exactly as they are."""
    torch.manual_seed(seed)
    rows = torch.as_tensor(x, dtype=torch.float32)
    network = build(rows.shape[1], data.num_classes)
    return fit(network, lambda nodes: network(rows.index_select(0, nodes)), data, **recipe)


def loss(logits: Tensor, labels: Tensor) -> Tensor:
    if labels.ndim == 2:
        return functional.binary_cross_entropy_with_logits(logits, labels.float())
    return functional.cross_entropy(logits, labels)


def _decide(logits: Tensor, multi_label: bool) -> Tensor:
    return (logits > 0).long() if multi_label else logits.argmax(dim=1)


def _merit(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    decided = _decide(logits, labels.ndim == 2)
    if labels.ndim == 2:
        score = 2 * (decided * labels).sum() / (decided.sum() + labels.sum()).clamp(min=1)
    else:
        score = (decided == labels).float().mean()
    return score.item(), -loss(logits, labels).item()
