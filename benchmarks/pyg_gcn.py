"""PyTorch Geometric's GCN in its best set-up, as a peer of NodeClassifier.

It has standardised features, a CSR matrix whose normalisation is cached, and a fused optimiser. It
has no dropout, so each epoch's one forward pass gives the validation score too.
"""

from dataclasses import dataclass

import scipy.sparse as sp
import torch
from sklearn import metrics
from torch import Tensor
from torch_geometric.nn.models import GCN

import gfnn_fast as gf
from benchmarks.paper.baselines import csr_tensor
from benchmarks.paper.training import loss
from benchmarks.peers import SymmetricProduct

HIDDEN, LAYERS = 64, 2


def score_name(data: gf.Dataset) -> str:
    return "micro_f1" if data.multi_label else "roc_auc" if data.num_classes == 2 else "accuracy"


@dataclass(frozen=True)
class Problem:
    """What the GCN starts from, prepared outside the timing. Training sees the whole graph."""

    matrix: Tensor
    x: Tensor
    labels: Tensor
    classes: int
    train: Tensor
    val: Tensor
    score_name: str

    @classmethod
    def of(cls, data: gf.Dataset) -> "Problem":
        x = data.features.toarray() if sp.issparse(data.features) else data.features
        x, split = torch.tensor(x, dtype=torch.float32), data.splits[0]
        x = x.sub_(x.mean(dim=0)).div_(x.std(dim=0).clamp(min=1e-6))
        labels, train, val = map(torch.tensor, (data.labels, split.train, split.val))
        matrix = csr_tensor(data.graph.to_scipy().astype("f4"))
        return cls(matrix, x, labels, data.num_classes, train, val, score_name(data))

    def score(self, logits: Tensor) -> float:
        truth = self.labels[self.val]
        if self.score_name == "micro_f1":
            said = logits > 0
            return float(2 * (said * truth).sum() / (said.sum() + truth.sum()))
        if self.score_name == "roc_auc":
            return float(metrics.roc_auc_score(truth, logits[:, 1] - logits[:, 0]))
        return float((logits.argmax(dim=1) == truth).float().mean())


def _symmetric_product(adj_t: Tensor, x: Tensor) -> Tensor:
    product: Tensor = SymmetricProduct.apply(x, lambda y: torch.sparse.mm(adj_t, y, "sum"))
    return product


def train(problem: Problem, epochs: int, is_patched: bool = True) -> list[float]:
    """The validation score at the start of each epoch. The last epoch takes no step.

    As PyG comes, each backward pass transposes the matrix anew. The patch uses its symmetry.
    """
    torch.manual_seed(0)
    network = GCN(problem.x.shape[1], HIDDEN, LAYERS, problem.classes, cached=True)
    if is_patched:
        for layer in network.convs:
            layer.message_and_aggregate = _symmetric_product
    optimizer = torch.optim.Adam(network.parameters(), 0.01, weight_decay=1e-4, fused=True)
    history = []
    for _ in range(epochs):
        logits = network(problem.x, problem.matrix)
        history.append(problem.score(logits.detach()[problem.val]))
        if len(history) == epochs:
            break
        optimizer.zero_grad()
        torch.autograd.backward(loss(logits[problem.train], problem.labels[problem.train]))
        optimizer.step()
    return history
