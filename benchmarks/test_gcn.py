"""One full-batch epoch of a two-layer GCN, beside the same network on torch's CSR products."""

import copy

import torch
from torch.nn import functional

from benchmarks.graphs import load_graph
from benchmarks.peers import SymmetricProduct, propagation_matrix, torch_csr
from gfnn_fast.learning import GCN

FEATURES, HIDDEN, CLASSES = 602, 64, 41


def epoch_of(network, forward, labels):
    """Each call starts from the same weights, so that every side's results compare."""
    network = copy.deepcopy(network)
    start = copy.deepcopy(network.state_dict())
    optimizer = torch.optim.Adam(network.parameters(), 0.01)

    def epoch():
        network.load_state_dict(start)
        optimizer.zero_grad()
        loss = functional.cross_entropy(forward(network), labels)
        loss.backward()
        optimizer.step()
        return loss.detach(), network.convolutions[0].weight.grad

    return epoch


def check(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine - other).norm() < 1e-3 * other.norm()


def test_gcn_epoch(race):
    graph = load_graph("reddit-paper")
    torch.manual_seed(0)
    x = torch.randn(graph.num_nodes, FEATURES)
    labels = torch.randint(CLASSES, (graph.num_nodes,))
    network = GCN(FEATURES, HIDDEN, CLASSES, dropout=0)
    matrix = torch_csr(propagation_matrix(graph.to_scipy(), symmetric=True))

    def plain(product):
        def forward(network):
            first, second = network.convolutions
            hidden = (SymmetricProduct.apply(x @ first.weight, product) + first.bias).relu()
            return SymmetricProduct.apply(hidden @ second.weight, product) + second.bias

        return epoch_of(network, forward, labels)

    race(
        "GCN epoch, reddit-paper",
        epoch_of(network, lambda network: network(graph, x), labels),
        {
            "torch csr @ x": plain(lambda y: matrix @ y),
            "torch sparse.mm": plain(lambda y: torch.sparse.mm(matrix, y, "sum")),
        },
        check=check,
        floor=1.5,
        rounds=3,
    )
