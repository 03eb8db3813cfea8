"""Graph convolutions as plain torch modules."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from gfnn_fast import filters
from gfnn_fast._engine.norms import Norm
from gfnn_fast._support.arguments import one_of, whole_number
from gfnn_fast.graph import Graph, check_graph
from gfnn_fast.learning.nn import networks
from gfnn_fast.learning.nn.differentiable import propagate
from gfnn_fast.learning.nn.randomness import drop, generator
from gfnn_fast.learning.settings import ACTIVATIONS, rate
from gfnn_fast.spectrum import eigenpairs


class GCNConv(nn.Module):
    """A graph convolution, filter(x) W + b. Call it as `layer(graph, x)`.

    It filters x or x W, whichever has fewer columns.

    Args:
        in_features: The number of columns of x.
        out_features: The number of columns of the result.
        filter: The filter of a layer. By default it is `low_pass(1)`.
        norm: The Laplacian: "rw", "sym" or "none", as for `gfnn_fast.propagate`.
        gamma: The weight of the loop that is added to every node.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        filter: filters.Filter | None = None,
        norm: Norm = "sym",
        gamma: float = 1.0,
    ) -> None:
        super().__init__()
        self.filter = filters.low_pass(1) if filter is None else filter
        self.norm, self.gamma = norm, gamma
        weight = torch.empty(in_features, out_features)
        self.weight = nn.Parameter(nn.init.xavier_uniform_(weight, generator=generator()))
        self.bias = nn.Parameter(torch.zeros(out_features))

    def extra_repr(self) -> str:
        return f"{self.weight.shape[0]}, {self.weight.shape[1]}, {self.filter}, norm={self.norm!r}"

    def forward(self, graph: Graph, x: Tensor) -> Tensor:
        check_graph(graph)  # A call in PyG's order, with x first, must get a clear error.
        # The filter and the weights commute, so the narrower side goes through the graph.
        if x.layout == torch.strided and self.weight.shape[0] < self.weight.shape[1]:
            return self._filter(graph, x) @ self.weight + self.bias
        return self._filter(graph, x @ self.weight) + self.bias

    def _filter(self, graph: Graph, x: Tensor) -> Tensor:
        return propagate(graph, x, self.filter, norm=self.norm, gamma=self.gamma)


class GCN(nn.Module):
    """Kipf and Welling's graph convolutional network, as a stack of `GCNConv`.

    Call it as `network(graph, x)`, or as `network(graph, x, rows)` for the logits of some nodes.
    The features x are dense or sparse COO.

    Args:
        in_features: The number of columns of x.
        hidden: The number of units in a hidden layer.
        out_features: The number of logits for each node.
        layers: The number of convolutions.
        activation: "relu", "prelu" or "gelu".
        dropout: The share of the hidden units that are dropped in training.
        input_dropout: The same for the features. By default it equals `dropout`.
        filter: The filter of a layer. By default it is `low_pass(1)`.
        norm: The Laplacian: "rw", "sym" or "none", as for `gfnn_fast.propagate`.
        gamma: The weight of the loop that is added to every node.
    """

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int,
        *,
        layers: int = 2,
        activation: str = "relu",
        dropout: float = 0.5,
        input_dropout: float | None = None,
        filter: filters.Filter | None = None,
        norm: Norm = "sym",
        gamma: float = 1.0,
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.input_dropout = dropout if input_dropout is None else input_dropout
        whole_number(layers, "layers", least=1)
        one_of(activation, "activation", ACTIVATIONS)
        rate(self.dropout, "dropout")
        rate(self.input_dropout, "input_dropout")
        sizes = [in_features, *[hidden] * (layers - 1), out_features]
        self.convolutions = nn.ModuleList(
            GCNConv(*pair, filter=filter, norm=norm, gamma=gamma) for pair in pairwise(sizes)
        )
        self.activations = nn.ModuleList(networks.activation(activation) for _ in sizes[2:])

    def forward(self, graph: Graph, x: Tensor, rows: Tensor | None = None) -> Tensor:
        """Logits of every node, or of `rows`."""
        y: Tensor = self.convolutions[0](graph, drop(x, self.input_dropout, self.training))
        for index, activate in enumerate(self.activations, start=1):
            y = drop(activate(y), self.dropout, self.training)
            y = self.convolutions[index](graph, y)
        return y if rows is None else y[rows]


class PolynomialConv(nn.Module):
    """A learned filter, Σₖ Lᵏ x Θₖ + b. Call it as `layer(graph, x)`.

    Args:
        in_features: The number of columns of x.
        out_features: The number of columns of the result.
        degree: The highest power k, which is how many hops the layer reaches.
        norm: The Laplacian: "rw", "sym" or "none", as for `gfnn_fast.propagate`.
        gamma: The weight of the loop that is added to every node.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        degree: int,
        *,
        norm: Norm = "rw",
        gamma: float = 1.0,
    ) -> None:
        super().__init__()
        whole_number(degree, "degree", least=0)
        self.norm, self.gamma = norm, gamma
        bound = (in_features * (degree + 1)) ** -0.5
        self.coefficients = nn.Parameter(
            torch.empty(degree + 1, in_features, out_features).uniform_(-bound, bound)
        )
        self.bias = nn.Parameter(torch.zeros(out_features))

    def extra_repr(self) -> str:
        terms, inputs, outputs = self.coefficients.shape
        return f"{inputs}, {outputs}, degree={terms - 1}, norm={self.norm!r}"

    def forward(self, graph: Graph, x: Tensor) -> Tensor:
        check_graph(graph)
        laplacian = filters.high_pass(1)
        *lower, top = self.coefficients.unbind()
        y: Tensor = x @ top
        for theta in reversed(lower):  # Horner's rule
            y = propagate(graph, y, laplacian, norm=self.norm, gamma=self.gamma) + x @ theta
        return y + self.bias


class SpectralConv(nn.Module):
    """A learned weight for each of some frequencies of one graph. Call it as `layer(x)`.

    The weights start at 1, which projects x onto those frequencies.

    Args:
        graph: An undirected graph.
        k: The number of frequencies.
        which: The end of the spectrum that they come from: "low" or "high".
        norm: The Laplacian: "rw", "sym" or "none", as for `gfnn_fast.propagate`.
        gamma: The weight of the loop that is added to every node.
        dtype: The type of the weights and of the eigenvectors.
    """

    synthesis: Tensor
    analysis: Tensor
    frequencies: Tensor

    def __init__(
        self,
        graph: Graph,
        k: int,
        *,
        which: Literal["low", "high"] = "low",
        norm: Norm = "rw",
        gamma: float = 1.0,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        spectrum = eigenpairs(graph, k, which=which, norm=norm, gamma=gamma)
        dual = spectrum.vectors.T * spectrum.masses
        self.register_buffer("frequencies", torch.tensor(spectrum.values, dtype=dtype))
        self.register_buffer("synthesis", torch.tensor(spectrum.vectors, dtype=dtype))
        self.register_buffer("analysis", torch.tensor(dual, dtype=dtype))
        self.weight = nn.Parameter(torch.ones(k, dtype=dtype))

    def forward(self, x: Tensor) -> Tensor:
        spectral = self.analysis @ x
        return self.synthesis @ (spectral * (self.weight if x.ndim == 1 else self.weight[:, None]))
