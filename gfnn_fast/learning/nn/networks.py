"""Networks that read rows of a bank: one tensor for each channel, and no graph."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gfnn_fast.graph import Graph
from gfnn_fast.learning.inputs.bank import Channel
from gfnn_fast.learning.inputs.directions import oriented
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.nn.differentiable import propagate
from gfnn_fast.learning.nn.randomness import Linear, drop, generator
from gfnn_fast.learning.settings import Settings

_ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "prelu": nn.PReLU, "gelu": nn.GELU}
_GATE_SPEED = 3.0  # the gates move this much faster than other weights
_GATE_TOTAL = 4.0
_LEAST_LENGTH = 1e-12
_WAVES = 8
_WAVE_FREQUENCY = 0.15  # typical cycles per standard deviation, at the start
_MIXTURES = 3


def activation(name: str) -> nn.Module:
    return _ACTIVATIONS[name]()


class Unfiltered(NamedTuple):
    """A channel of wide, sparse features. Filtered, they would be dense.

    A filter commutes with a linear map, so a network's first layer is applied before it instead.
    """

    graph: Graph
    x: Tensor
    channel: Channel
    rows: Array


def _first_layer(layer: nn.Module, x: Tensor | Unfiltered, rate: float) -> Tensor:
    if isinstance(x, Tensor):
        return torch.as_tensor(layer(drop(x, rate, layer.training)))
    assert isinstance(layer, Linear)
    narrow, channel = drop(x.x, rate, layer.training) @ layer.weight.T, x.channel
    graph = oriented(x.graph, channel.along)
    filtered = propagate(graph, narrow, channel.filter, norm=channel.norm, gamma=channel.gamma)
    return filtered[torch.tensor(x.rows)] + layer.bias


class Vote(nn.Module):
    """Plain label spreading: its one channel is the output, and only its sharpness is learned."""

    def __init__(self, widths: Sequence[int], outputs: int, settings: Settings) -> None:
        super().__init__()
        self.log_sharpness = nn.Parameter(torch.zeros(1))

    def forward(self, votes: Tensor) -> Tensor:
        return votes * self.log_sharpness.exp()


class Perceptron(nn.Module):
    """`layers` linear maps on the joined channels; with one it is logistic regression."""

    def __init__(self, widths: Sequence[int], outputs: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        sizes = [sum(widths), *[settings.hidden] * (settings.layers - 1), outputs]
        self.maps = nn.ModuleList(Linear(*pair) for pair in pairwise(sizes))
        self.activations = nn.ModuleList(activation(settings.activation) for _ in sizes[2:])

    def forward(self, *channels: Tensor) -> Tensor:
        x = channels[0] if len(channels) == 1 else torch.cat(channels, dim=1)
        if self.settings.unit_rows and isinstance(x, Tensor):
            x = functional.normalize(x)
        y = _first_layer(self.maps[0], x, self.settings.input_dropout)
        for index, activate in enumerate(self.activations, start=1):
            y = self.maps[index](drop(activate(y), self.settings.dropout, self.training))
        return y


class PeriodicNetwork(nn.Module):
    """A perceptron that also sees a few learned mixtures of waves of each standardised column.

    A plain perceptron is slow to learn a threshold or a bump in a single column; the waves make
    such shapes linear.
    """

    def __init__(self, widths: Sequence[int], outputs: int, settings: Settings) -> None:
        super().__init__()
        columns = sum(widths)
        own = generator()
        frequencies = _WAVE_FREQUENCY * torch.randn(columns, _WAVES, 1, generator=own)
        phases = 2 * torch.pi * torch.rand(columns, _WAVES, 1, generator=own)
        mixtures = torch.randn(columns, _MIXTURES, _WAVES, generator=own) / _WAVES**0.5
        self.frequencies, self.phases = nn.Parameter(frequencies), nn.Parameter(phases)
        self.mixtures = nn.Parameter(mixtures)
        self.perceptron = Perceptron([columns, columns * _MIXTURES], outputs, settings)

    def forward(self, *channels: Tensor) -> Tensor:
        x = torch.cat(channels, dim=1)
        angles = torch.baddbmm(self.phases, 2 * torch.pi * self.frequencies, x.T[:, None])
        y: Tensor = self.perceptron(x, (self.mixtures @ angles.cos()).flatten(0, 1).T)
        return y


class GatedNetwork(nn.Module):
    """Embeds each channel alone, scales it to unit length and weighs it by a learned gate.

    The unit length puts channels of very different energy on one footing, so the gates alone
    say how much each one counts.
    """

    def __init__(self, widths: Sequence[int], outputs: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.embeddings = nn.ModuleList(Linear(width, settings.hidden) for width in widths)
        self.gate_logits = nn.Parameter(torch.zeros(len(widths)))
        self.activation = activation(settings.activation)
        self.output = Linear(settings.hidden * len(widths), outputs)

    def gates(self) -> Tensor:
        """Each channel's share; they add up to 1."""
        return (_GATE_SPEED * self.gate_logits).softmax(dim=0)

    def forward(self, *channels: Tensor) -> Tensor:
        rate = self.settings.input_dropout
        pairs = zip(self.embeddings, channels, strict=True)
        parts = torch.stack([_first_layer(embed, x, rate) for embed, x in pairs], dim=1)
        # One factor for each row and channel spares several passes over all hidden units.
        lengths = torch.linalg.vector_norm(parts, dim=2).clamp_min(_LEAST_LENGTH)
        factors = _GATE_TOTAL * self.gates() / lengths
        hidden = self.activation((parts * factors[..., None]).flatten(1))
        y: Tensor = self.output(drop(hidden, self.settings.dropout, self.training))
        return y
