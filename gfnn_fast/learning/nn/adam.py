"""Adam (Kingma and Ba, 2015) through torch's fused step.

`torch.optim.Adam` gives the same numbers. But its hooks and its bookkeeping take a fifth of a small
network's step, and building one imports torch's compiler, which takes longer than many a fit.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

# Torch's defaults.
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float) -> None:
        self._parameters: list[Tensor] = list(network.parameters())
        self._learning_rate, self._weight_decay = learning_rate, weight_decay
        # Each parameter has a mean gradient, a mean square and a count of its steps.
        self._states = [
            (torch.zeros_like(one), torch.zeros_like(one), one.new_zeros((), dtype=torch.float32))
            for one in self._parameters
        ]

    def descend(self, loss: Tensor) -> None:
        """Take one step. A parameter on which the loss does not depend is left alone."""
        gradients = torch.autograd.grad(loss, self._parameters, allow_unused=True)
        used = [
            # The fused step walks through memory, so a gradient must lie as its parameter does.
            (parameter, gradient.contiguous(), *state)
            for parameter, gradient, state in zip(
                self._parameters, gradients, self._states, strict=True
            )
            if gradient is not None
        ]
        parameters, slopes, means, squares, steps = map(list, zip(*used, strict=True))
        with torch.no_grad():
            adam(
                parameters, slopes, means, squares, [], steps,
                fused=True, amsgrad=False, maximize=False,
                lr=self._learning_rate, weight_decay=self._weight_decay,
                beta1=_MEAN_DECAY, beta2=_SQUARE_DECAY, eps=_EPSILON,
            )  # fmt: skip
