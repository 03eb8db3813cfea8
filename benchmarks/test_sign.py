"""The drop-in SIGN transform beside PyTorch Geometric's, each starting from the same Data."""

import torch
import torch_geometric.transforms
from torch_geometric.data import Data

from benchmarks.graphs import load_graph
from gfnn_fast.integrations import pyg


def test_sign(race):
    edges = load_graph("reddit-paper").to_scipy().tocoo()
    x = torch.randn(edges.shape[0], 602, generator=torch.Generator().manual_seed(0))
    data = Data(x, torch.stack([torch.from_numpy(ends).long() for ends in edges.coords]))
    race(
        "SIGN(2), reddit-paper",
        lambda: pyg.SIGN(2)(data),
        {"PyG": lambda: torch_geometric.transforms.SIGN(2)(data)},
        check=lambda ours, theirs: torch.testing.assert_close(ours.x2, theirs.x2),
        floor=3,
        rounds=3,
    )
