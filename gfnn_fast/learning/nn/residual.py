"""A deep network that takes a step between hops, and so can reason along the graph.

Each layer normalises a narrow state, sets it beside the mean of the neighbours' states, and adds a
small update: the residual GCN that Luo, Shi and Wu tune in "Classic GNNs are strong baselines"
(2024). Known labels are an input, and those of the rows being predicted are hidden, as in the
masked label prediction of Shi et al. (2021). On a directed graph each direction has its own mean,
as in the Dir-GNN of Rossi et al. (2023).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gfnn_fast import filters
from gfnn_fast.graph import Graph
from gfnn_fast.learning.inputs.known_labels import KnownLabels
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.nn.differentiable import propagate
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
        self, graphs: Sequence[Graph], x: Tensor, known: KnownLabels | None, rows: Array
    ) -> Tensor:
        """The outputs for `rows`. No row's own label is among its inputs."""
        start: Tensor = self.features(drop(x, self.settings.input_dropout, self.training))
        if known is None or self.training:
            return self._run(graphs, start, known and known.without(rows))[torch.tensor(rows)]
        outputs, folds = start.new_empty(len(rows), self.output.out_features), known.folds_of(rows)
        for fold in np.unique(folds):
            shown = known.without(known.positions[known.folds == fold])
            every_row = self._run(graphs, start, shown)
            outputs[torch.tensor(folds == fold)] = every_row[torch.tensor(rows[folds == fold])]
        return outputs

    def _run(self, graphs: Sequence[Graph], start: Tensor, shown: KnownLabels | None) -> Tensor:
        labels = np.zeros((len(start), self.labels.in_features), np.float32)
        if shown is not None:
            labels[shown.positions, :-1] = _LABEL_SCALE * shown.signal
            labels[shown.positions, -1] = 1
        state = start + self.labels(torch.from_numpy(labels).to(start.device))
        for norm, step in zip(self.norms, self.steps, strict=True):
            own = norm(state)
            around = [propagate(graph, own, _HOP, gamma=0) for graph in graphs]
            update = functional.silu(step(torch.cat([own, *around], 1)))
            state = state + drop(update, self.settings.dropout, self.training)
        outputs: Tensor = self.output(state)
        return outputs
