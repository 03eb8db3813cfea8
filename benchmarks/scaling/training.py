"""gfNN, SGC and two GCNs in one training loop, from a SciPy matrix to a validation score."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn import metrics
from torch import Tensor, nn
from torch_geometric.nn import models as pyg

import gfnn_fast as gf
from benchmarks.paper.baselines import csr_tensor
from benchmarks.paper.training import Forward, loss, perceptron
from gfnn_fast import filters
from gfnn_fast.learning import GCN

MODELS = ("gfNN", "SGC", "our GCN", "PyG GCN")
BATCH = 1024


@dataclass(frozen=True)
class Problem:
    """What every model starts from, prepared outside the timing. Training sees the whole graph."""

    adjacency: Any
    x: Tensor
    labels: Tensor
    classes: int
    train: Tensor
    val: Tensor

    @classmethod
    def of(cls, data: gf.Dataset) -> "Problem":
        x = data.features.toarray() if sp.issparse(data.features) else data.features
        x, split = torch.tensor(x, dtype=torch.float32), data.splits[0]
        x = x.sub_(x.mean(dim=0)).div_(x.std(dim=0).clamp(min=1e-6))
        labels, train, val = map(torch.tensor, (data.labels, split.train, split.val))
        return cls(data.graph.to_scipy().astype("f4"), x, labels, data.num_classes, train, val)

    def score(self, logits: Tensor) -> float:
        """Validation micro-F1 for many labels, ROC AUC for two classes, or accuracy."""
        truth = self.labels[self.val]
        if truth.ndim == 2:
            said = logits > 0
            return float(2 * (said * truth).sum() / (said.sum() + truth.sum()))
        if self.classes == 2:
            return float(metrics.roc_auc_score(truth, logits[:, 1] - logits[:, 0]))
        return float((logits.argmax(dim=1) == truth).float().mean())

    def blind_score(self) -> float:
        """That of the same, commonest answer for every node."""
        seen = self.labels[self.train]
        shares = seen.float().mean(dim=0) - 0.5 if seen.ndim == 2 else seen.bincount().float()
        return self.score(shares.expand(len(self.val), -1))


def train(problem: Problem, model: str, epochs: int, target: float = np.inf) -> list[float]:
    """The validation score after each epoch, up to the first that reaches `target`."""
    torch.manual_seed(0)
    network, forward, batch = _build(problem, model)
    optimizer = torch.optim.Adam(network.parameters(), 0.01, weight_decay=1e-4, fused=True)
    history: list[float] = []
    while len(history) < epochs and max(history, default=0) < target:
        for nodes in problem.train[torch.randperm(len(problem.train))].split(batch):
            optimizer.zero_grad()
            torch.autograd.backward(loss(forward(nodes), problem.labels[nodes]))
            optimizer.step()
        with torch.no_grad():
            history.append(problem.score(forward(problem.val)))
    return history


def _build(problem: Problem, model: str) -> tuple[nn.Module, Forward, int]:
    """The network, its logits, and the rows of a step. A GCN's pass always covers the graph."""
    x, classes, everything = problem.x, problem.classes, len(problem.train)
    width = x.shape[1]
    if model == "PyG GCN":
        network, matrix = pyg.GCN(width, 64, 2, classes, cached=True), csr_tensor(problem.adjacency)
        return network, lambda nodes: network(x, matrix)[nodes], everything
    graph = gf.Graph.from_scipy(problem.adjacency)
    if model == "our GCN":
        network = GCN(width, 64, classes, dropout=0)
        return network, functools.partial(network, graph, x), everything
    filtered = gf.propagate(graph, x, filters.low_pass(2))
    network = (perceptron if model == "gfNN" else nn.Linear)(width, classes)
    return network, lambda nodes: network(filtered.index_select(0, nodes)), BATCH
