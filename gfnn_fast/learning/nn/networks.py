"""The perceptron, which reads rows of a bank and no graph."""

from itertools import pairwise

from torch import Tensor, nn

from gfnn_fast.learning.nn.randomness import Linear, drop
from gfnn_fast.learning.settings import Settings

_ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "prelu": nn.PReLU, "gelu": nn.GELU}


def activation(name: str) -> nn.Module:
    return _ACTIVATIONS[name]()


class Perceptron(nn.Module):
    """`settings.layers` linear maps, with an activation between each two."""

    def __init__(self, inputs: int, outputs: int, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        sizes = [inputs, *[settings.hidden] * (settings.layers - 1), outputs]
        self.maps = nn.ModuleList(Linear(*pair) for pair in pairwise(sizes))
        self.activations = nn.ModuleList(activation(settings.activation) for _ in sizes[2:])

    def forward(self, x: Tensor) -> Tensor:
        first, *others = self.maps
        y: Tensor = first(drop(x, self.settings.input_dropout, self.training))
        for activate, layer in zip(self.activations, others, strict=True):
            y = layer(drop(activate(y), self.settings.dropout, self.training))
        return y
