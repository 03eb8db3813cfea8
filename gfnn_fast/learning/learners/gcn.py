"""Kipf and Welling's GCN as a learner. It is the baseline, so it filters in every epoch."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from gfnn_fast.features.bank import View, total_width
from gfnn_fast.features.source import Channel, Scene, Signal
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.learning.learners.learner import Effort
from gfnn_fast.learning.learners.neural import Network, tensor
from gfnn_fast.learning.nn.differentiable import propagate_plainly
from gfnn_fast.learning.nn.loop import Lesson, Rows, predict_outputs
from gfnn_fast.learning.nn.modules import GCN
from gfnn_fast.learning.nn.randomness import drop, generator
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task

_MASK_PLACES = 1 << 16


@dataclass(frozen=True, eq=False)
class Convolutional(Network):
    """It takes the signals of `layer` side by side, and their hop in each of its layers."""

    layer: tuple[Channel, ...] = ()

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return self.layer

    def reach(self, scene: Scene) -> float:
        return self.settings.layers * super().reach(scene)

    def cost(self, objective: Objective) -> float:
        return 0  # Each step needs the whole graph, whichever rows it learns from.

    def build(self, outputs: int) -> nn.Module:
        settings, hop = self.settings, self.layer[0].hop
        return _LeanGCN(
            total_width(self.layer),
            settings.hidden,
            outputs,
            layers=settings.layers,
            activation=settings.activation,
            dropout=settings.dropout,
            input_dropout=settings.input_dropout,
            filter=hop.filter,
            norm=hop.norm,
            gamma=hop.gamma,
        )

    def lesson(self, task: Task, effort: Effort) -> Lesson:
        x = self._signals(task.train)
        of_val = x if task.val.scene is task.train.scene else self._signals(task.val)
        train, val = self._rows(task.train, x), self._rows(task.val, of_val)
        return Lesson(task.objective, train, task.targets, val, task.val_targets)

    def predict(self, view: View, objective: Objective) -> Array:
        with self.running(view, objective) as network:
            return predict_outputs(network, self._rows(view, self._signals(view)))

    def _rows(self, view: View, x: Tensor) -> Rows:
        scene, nodes = view.scene, tensor(view.nodes.copy(), view)
        gamma = self.layer[0].hop.gamma * scene.unit
        return Rows(len(view), lambda chosen: (scene.graph, x, nodes[chosen], gamma), share=1.0)

    def _signals(self, view: View) -> Tensor:
        sources = [one.source for one in self.layer if isinstance(one.source, Signal)]
        parts = [source.signal(view.scene, "in") for source in sources]
        if not sp.issparse(parts[0]):
            return tensor(parts[0] if len(parts) == 1 else np.hstack(parts), view)
        cells = sp.coo_array(sp.hstack(parts, "csr"))
        places, values = tensor(np.array(cells.coords, np.int64), view), tensor(cells.data, view)
        return torch.sparse_coo_tensor(
            places, values, cells.shape, check_invariants=False
        ).coalesce()


class _LeanGCN(GCN):
    """The same network for one fit. Each call says what the loop weighs on its graph."""

    _buffers_of_dropout: tuple[Tensor, Tensor] | None = None

    def forward(self, graph: Graph, x: Tensor, rows: Any = None, gamma: float = 1.0) -> Tensor:
        layers: list[Any] = list(self.convolutions)
        y = self._input(x)
        for layer, activate in zip(layers, [*self.activations, None], strict=True):
            hop = partial(
                propagate_plainly, graph, filter=layer.filter, norm=layer.norm, gamma=gamma
            )
            weight = layer.weight
            is_narrow = not y.is_sparse and weight.shape[0] < weight.shape[1]
            y = (hop(y) @ weight if is_narrow else hop(y @ weight)) + layer.bias
            y = drop(activate(y), self.dropout, self.training) if activate else y[rows]
        return y

    def _input(self, x: Tensor) -> Tensor:
        """Drawing a mask for dense features would cost as much as a layer, in every epoch.

        So one long mask is drawn, and each epoch reads it from a random place on.
        """
        if x.is_sparse or not (self.training and self.input_dropout):
            return drop(x, self.input_dropout, self.training)
        if self._buffers_of_dropout is None:
            factors = drop(x.new_ones(x.numel() + _MASK_PLACES), self.input_dropout, training=True)
            self._buffers_of_dropout = factors, torch.empty_like(x)
        factors, result = self._buffers_of_dropout
        start = int(torch.randint(_MASK_PLACES, (), generator=generator()))
        return torch.mul(x, factors[start : start + x.numel()].view(x.shape), out=result)
