"""A deep network that takes a step between hops, and so can reason along the graph.

Each layer normalises a narrow state, sets it beside the mean of the neighbours' states, and adds a
small update: the residual GCN that Luo, Shi and Wu tune in "Classic GNNs are strong baselines"
(2024). Known labels are an input, and those of the rows being predicted are hidden, as in the
masked label prediction of Shi et al. (2021). On a directed graph each direction has its own mean,
as in the Dir-GNN of Rossi et al. (2023).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from gfnn_fast import filters
from gfnn_fast.graph import Graph
from gfnn_fast.learning.nn.differentiable import propagate_plainly
from gfnn_fast.learning.nn.randomness import Linear, drop
from gfnn_fast.learning.settings import Settings

_HOP = filters.low_pass(1)
_LABEL_SCALE = 2.0  # This puts a label on the scale of a standardised feature.


class ResidualNetwork(nn.Module):
    """It takes `inputs` columns for each node, and hops on `directions` graphs side by side."""

    def __init__(self, inputs: int, directions: int, outputs: int, settings: Settings) -> None:
        super().__init__()
        self.settings, hidden = settings, settings.hidden
        self.features = Linear(inputs, hidden)
        self.labels = Linear(outputs + 1, hidden)  # The last input says that there is a label.
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(settings.layers))
        joined = (1 + directions) * hidden
        self.steps = nn.ModuleList(Linear(joined, hidden) for _ in range(settings.layers))
        self.output = Linear(hidden, outputs)

    def forward(
        self, graphs: Sequence[Graph], x: Tensor, shown: Tensor, signal: Tensor, rows: Tensor
    ) -> Tensor:
        """The outputs for `rows`, when the nodes `shown` have their labels' signal as an input."""
        state = self.start(x)
        state = state.index_add(0, shown, self.shown(signal)) if len(shown) else state
        for layer, norm in enumerate(self.norms):
            own = norm(state)
            around = [propagate_plainly(graph, own, _HOP, "rw", 0) for graph in graphs]
            state = state + self.update(layer, own, *around)
        outputs: Tensor = self.output(state[rows])
        return outputs

    def start(self, x: Tensor) -> Tensor:
        """The first state of nodes without a label."""
        state: Tensor = self.features(drop(x, self.settings.input_dropout, self.training))
        return state + self.labels.bias

    def shown(self, signal: Tensor) -> Tensor:
        """What a label adds to that."""
        return _LABEL_SCALE * signal @ self.labels.weight[:, :-1].T + self.labels.weight[:, -1]

    def update(self, layer: int, *own_and_means: Tensor) -> Tensor:
        change = functional.silu(self.steps[layer](torch.cat(own_and_means, 1)))
        return drop(change, self.settings.dropout, self.training)
