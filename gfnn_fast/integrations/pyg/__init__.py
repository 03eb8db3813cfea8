"""PyTorch Geometric: conversions, and transforms that replace PyG's own of the same names."""

from gfnn_fast.integrations.pyg.conversion import graph_from_pyg
from gfnn_fast.integrations.pyg.datasets import from_pyg, to_pyg
from gfnn_fast.integrations.pyg.transforms import SIGN, AddLaplacianEigenvectorPE, AddRandomWalkPE

__all__ = [
    "SIGN",
    "AddLaplacianEigenvectorPE",
    "AddRandomWalkPE",
    "from_pyg",
    "graph_from_pyg",
    "to_pyg",
]
