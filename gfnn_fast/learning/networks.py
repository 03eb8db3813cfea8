"""Networks that read rows of a bank: one tensor for each channel, and no graph."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from gfnn_fast.learning.settings import Settings

_ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "prelu": nn.PReLU, "gelu": nn.GELU}
_GATE_SPEED = 3.0  # the gates move this much faster than other weights
_GATE_TOTAL = 4.0
_WAVES = 8
_WAVE_FREQUENCY = 0.15  # typical cycles per standard deviation, at the start
_MIXTURES = 3


def activation(name: str) -> nn.Module:
    return _ACTIVATIONS[name]()


def drop(x: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout. On wide inputs the CPU draws uniform numbers faster than Bernoulli ones."""
    if not training or rate == 0:
        return x
    if x.is_sparse:
        x = x.coalesce()
        values = drop(x.values(), rate, training)
        return torch.sparse_coo_tensor(
            x.indices(), values, x.shape, is_coalesced=True, check_invariants=False
        )
    return x * torch.rand_like(x).ge_(rate).div_(1 - rate)


class Perceptron(nn.Module):
    """`layers` linear maps on the joined channels; with one it is logistic regression."""

    def __init__(self, widths: Sequence[int], classes: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        sizes = [sum(widths), *[settings.hidden] * (settings.layers - 1), classes]
        self.maps = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.activations = nn.ModuleList(activation(settings.activation) for _ in sizes[2:])

    def forward(self, *channels: Tensor) -> Tensor:
        x = channels[0] if len(channels) == 1 else torch.cat(channels, dim=1)
        if self.settings.unit_rows:
            x = functional.normalize(x)
        y: Tensor = self.maps[0](drop(x, self.settings.input_dropout, self.training))
        for index, activate in enumerate(self.activations, start=1):
            y = self.maps[index](drop(activate(y), self.settings.dropout, self.training))
        return y


class PeriodicNetwork(nn.Module):
    """A perceptron that also sees a few learned mixtures of waves of each standardised column.

    A plain perceptron is slow to learn a threshold or a bump in a single column; the waves make
    such shapes linear.
    """

    def __init__(self, widths: Sequence[int], classes: int, settings: Settings) -> None:
        super().__init__()
        columns = sum(widths)
        self.frequencies = nn.Parameter(_WAVE_FREQUENCY * torch.randn(columns, _WAVES, 1))
        self.phases = nn.Parameter(2 * torch.pi * torch.rand(columns, _WAVES, 1))
        self.mixtures = nn.Parameter(torch.randn(columns, _MIXTURES, _WAVES) / _WAVES**0.5)
        self.perceptron = Perceptron([columns, columns * _MIXTURES], classes, settings)

    def forward(self, *channels: Tensor) -> Tensor:
        x = torch.cat(channels, dim=1)
        angles = torch.baddbmm(self.phases, 2 * torch.pi * self.frequencies, x.T[:, None])
        logits: Tensor = self.perceptron(x, (self.mixtures @ angles.cos()).flatten(0, 1).T)
        return logits


class GatedNetwork(nn.Module):
    """Embeds each channel alone, scales it to unit length and weighs it by a learned gate.

    The unit length puts channels of very different energy on one footing, so the gates alone
    say how much each one counts.
    """

    def __init__(self, widths: Sequence[int], classes: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.embeddings = nn.ModuleList(nn.Linear(width, settings.hidden) for width in widths)
        self.gate_logits = nn.Parameter(torch.zeros(len(widths)))
        self.activation = activation(settings.activation)
        self.output = nn.Linear(settings.hidden * len(widths), classes)

    def gates(self) -> Tensor:
        """Each channel's share; they add up to 1."""
        return (_GATE_SPEED * self.gate_logits).softmax(dim=0)

    def forward(self, *channels: Tensor) -> Tensor:
        rate = self.settings.input_dropout
        parts = [
            _GATE_TOTAL * gate * functional.normalize(embed(drop(x, rate, self.training)))
            for gate, embed, x in zip(self.gates(), self.embeddings, channels, strict=True)
        ]
        hidden = self.activation(torch.cat(parts, dim=1))
        logits: Tensor = self.output(drop(hidden, self.settings.dropout, self.training))
        return logits
