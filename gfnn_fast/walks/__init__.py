"""Return probabilities of random walks. Numba is imported only when a kernel is needed."""

from gfnn_fast.walks.estimate import Estimate
from gfnn_fast.walks.probabilities import node_return_probabilities, return_probability

__all__ = ["Estimate", "node_return_probabilities", "return_probability"]
