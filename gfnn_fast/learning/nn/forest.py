"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), grown by scikit-learn.

Trees find thresholds in a few columns, such as a range of degrees, that small networks blur. They
are kept as tensors, so that a model file holds them as it holds any network.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.nn.randomness import generator
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.settings import Settings

LEAST_LEAF_ROWS = 3

# Each split is the best of a random cut in a share of the columns, and a smaller one among many.
_COLUMN_SHARE, _SHARE_OF_MANY, _MANY_COLUMNS = 0.3, 0.1, 600
_MOST_DEPTH = 24


class Forest(nn.Module):
    """`settings.layers` trees of at most `settings.hidden` leaves. A leaf is its own child."""

    def __init__(self, widths: Sequence[int], outputs: int, settings: Settings) -> None:
        super().__init__()
        self.settings, shape = settings, (settings.layers, 2 * settings.hidden)
        self.columns, self.cuts = _fixed(*shape), _fixed(*shape)
        self.children_ = _fixed(*shape, 2)
        self.outputs = _fixed(*shape, outputs)

    @torch.no_grad()
    def grow(self, channels: Sequence[Tensor], targets: Array, objective: Objective) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        x, signal = torch.cat([*channels], 1).cpu().numpy(), objective.signal(targets)
        forest = ExtraTreesRegressor(
            self.settings.layers,
            max_depth=_MOST_DEPTH,
            min_samples_leaf=LEAST_LEAF_ROWS,
            max_features=_COLUMN_SHARE if x.shape[1] <= _MANY_COLUMNS else _SHARE_OF_MANY,
            max_leaf_nodes=self.settings.hidden,
            random_state=int(torch.randint(2**31, (), generator=generator())),
        )
        forest.fit(x, signal if signal.shape[1] > 1 else signal[:, 0])
        for number, tree in enumerate(one.tree_ for one in forest.estimators_):
            children = np.column_stack([tree.children_left, tree.children_right])
            children = np.where(children < 0, np.arange(tree.node_count)[:, None], children)
            stored = self.columns, self.cuts, self.children_, self.outputs
            grown = tree.feature.clip(0), tree.threshold, children, tree.value[:, :, 0]
            for tensor, values in zip(stored, grown, strict=True):
                tensor[number, : tree.node_count] = torch.tensor(values)

    def forward(self, *channels: Tensor) -> Tensor:
        """The mean of the labels' signal in each row's leaves."""
        x, columns, children = torch.cat(channels, 1), self.columns.long(), self.children_.long()
        trees = torch.arange(len(columns), device=x.device)
        places = torch.zeros(len(x), len(trees), dtype=torch.long, device=x.device)
        for _ in range(_MOST_DEPTH):
            is_right = x.gather(1, columns[trees, places]) > self.cuts[trees, places]
            places = children[trees, places, is_right.long()]
        return self.outputs[trees, places].mean(1)


def _fixed(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape), requires_grad=False)
