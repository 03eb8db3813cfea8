"""Learning on graphs with torch: ready models, and the parts to build your own."""

from gfnn_fast.learning.classifier import NodeClassifier
from gfnn_fast.learning.differentiable import propagate
from gfnn_fast.learning.evaluation import Evaluation, evaluate
from gfnn_fast.learning.modules import GCN, GCNConv, PolynomialConv, SpectralConv
from gfnn_fast.learning.recipes import MODELS

__all__ = [
    "GCN",
    "MODELS",
    "Evaluation",
    "GCNConv",
    "NodeClassifier",
    "PolynomialConv",
    "SpectralConv",
    "evaluate",
    "propagate",
]
