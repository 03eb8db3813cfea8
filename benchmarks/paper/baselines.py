"""DGI, GraphSAGE and GIN from PyTorch Geometric. No kernel of this project runs in them."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch_geometric.nn import GIN, DeepGraphInfomax, GCNConv, GraphSAGE, Sequential

import gfnn_fast as gf
from benchmarks.paper.training import fit, fit_rows
from benchmarks.peers import propagation_matrix, torch_csr

DGI_WIDTH, DGI_EPOCHS, DGI_PATIENCE = 512, 300, 20


def csr_tensor(adjacency: Any) -> Tensor:
    """With this layout PyTorch Geometric stores no message for each edge."""
    matrix = adjacency.astype(np.float32)
    matrix.indptr, matrix.indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return torch_csr(matrix)


def scaled(data: gf.Dataset) -> Any:
    """Word counts, which are stored sparse, get unit row sums; other features are standardised."""
    if sp.issparse(data.features):
        x = sp.csr_array(data.features, dtype=np.float32)
        sums = x.sum(axis=1)
        return (sp.diags_array(1 / np.where(sums > 0, sums, 1)) @ x).tocsr().sorted_indices()
    seen = data.features[data.splits[0].train]
    spread = seen.std(axis=0)
    return ((data.features - seen.mean(axis=0)) / np.where(spread > 0, spread, 1)).astype("f4")


class _Bias(nn.Module):
    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bias


class WeightsFirst(nn.Module):
    """The same GraphSAGE or GIN, with its first weights applied before the neighbours are summed.

    The two commute, and in this order thousands of sparse columns never become dense.
    """

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, first = network, network.convs[0]
        if isinstance(network, GraphSAGE):
            self.weights = nn.ParameterList([first.lin_l.weight, first.lin_r.weight])
            first.lin_l, first.lin_r = _Bias(first.lin_l), nn.Identity()
        else:
            self.weights = nn.ParameterList([first.nn.lins[0].weight])
            first.nn.lins[0] = _Bias(first.nn.lins[0])

    def forward(self, x: Tensor, matrix: Tensor) -> Tensor:
        projected = [x @ weight.T for weight in self.weights]
        return self.network((projected[0], projected[-1]), matrix)


def supervised(data: gf.Dataset, model: str, seed: int, epochs: int = 200) -> dict[str, float]:
    """Two layers of 64 units on whole neighbourhoods, with the optimiser of the GCN."""
    torch.manual_seed(seed)
    kind = {"GraphSAGE": GraphSAGE, "GIN": GIN}[model]
    network = WeightsFirst(kind(data.num_features, 64, 2, data.num_classes))
    x, seen = scaled(data), _seen(data)
    whole = _tensor(x), csr_tensor(data.graph.to_scipy())
    part = _tensor(x[seen]), csr_tensor(data.graph.subgraph(seen).to_scipy())
    place = torch.zeros(data.graph.num_nodes, dtype=torch.int64)
    place[seen] = torch.arange(len(seen))

    def forward(nodes: Tensor) -> Tensor:
        return network(*part)[place[nodes]] if network.training else network(*whole)[nodes]

    return fit(network, forward, data, weight_decay=5e-4, epochs=epochs, batch_size=None)


def infomax(data: gf.Dataset, seed: int, epochs: int = DGI_EPOCHS) -> dict[str, float]:
    """Its authors' transductive model: one GCN layer without labels, then logistic regression."""
    torch.manual_seed(seed)
    x, seen = scaled(data), _seen(data)
    # Shuffling rows commutes with the weights, so one product serves the true and the false graph.
    weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(data.num_features, DGI_WIDTH)))
    convolution = GCNConv(DGI_WIDTH, DGI_WIDTH, normalize=False)
    model = DeepGraphInfomax(
        DGI_WIDTH,
        Sequential("x, matrix", [(convolution, "x, matrix -> x"), nn.PReLU()]),
        summary=lambda z, *_: z.mean(dim=0).sigmoid(),
        corruption=lambda x, matrix: (x.index_select(0, torch.randperm(len(x))), matrix),
    )
    convolution.lin = nn.Identity()
    inputs, matrix = _tensor(x[seen]), _normalised(data.graph.subgraph(seen))
    optimizer = torch.optim.Adam([weight, *model.parameters()], 0.001, fused=True)
    losses = []
    for epoch in range(epochs):
        optimizer.zero_grad()
        loss = model.loss(*model(inputs @ weight, matrix))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if epoch - np.argmin(losses) >= DGI_PATIENCE:
            break
    with torch.no_grad():
        embeddings = model.encoder(_tensor(x) @ weight, _normalised(data.graph))
    recipe = {"weight_decay": 0, "epochs": 100, "patience": None, "batch_size": None}
    return fit_rows(embeddings, data, seed, nn.Linear, **recipe)


def _tensor(x: Any) -> Tensor:
    return torch_csr(x) if sp.issparse(x) else torch.from_numpy(x)


def _normalised(graph: gf.Graph) -> Tensor:
    return torch_csr(propagation_matrix(graph.to_scipy(), symmetric=True))


def _seen(data: gf.Dataset) -> Any:
    """The nodes that training may read."""
    return np.sort(data.splits[0].train) if data.inductive else np.arange(data.graph.num_nodes)
