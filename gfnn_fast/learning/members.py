"""A candidate network, how it reads its nodes, and the trained member that it becomes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from gfnn_fast._support.features import is_sparse
from gfnn_fast.data import Features
from gfnn_fast.graph import Graph
from gfnn_fast.learning.inputs.bank import Channel, View
from gfnn_fast.learning.inputs.directions import oriented
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.nn.forest import Forest
from gfnn_fast.learning.nn.modules import GCN
from gfnn_fast.learning.nn.networks import (
    GatedNetwork,
    Perceptron,
    PeriodicNetwork,
    Unfiltered,
    Vote,
)
from gfnn_fast.learning.nn.residual import ResidualNetwork
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.settings import Settings
from gfnn_fast.learning.training.loop import Outcome, Rows, predict_outputs

_ROW_NETWORKS: dict[str, Callable[[Sequence[int], int, Settings], nn.Module]] = {
    "perceptron": Perceptron,
    "periodic": PeriodicNetwork,
    "gated": GatedNetwork,
    "vote": Vote,
    "forest": Forest,
}
_HIDDEN_SHARE = 1 / 3  # A residual network predicts this share of the labels from the rest.
_TYPICAL_LOG_DEGREE = 2.0
# With more of its cells filled, a sparse tensor is slower than a dense one, and hardly smaller.
_MOST_SPARSE_SHARE = 0.1


@dataclass(frozen=True)
class Candidate:
    """A network to train. One that hops in each layer has only that hop, or one each way."""

    name: str
    channels: tuple[Channel, ...]
    settings: Settings

    @property
    def banked(self) -> tuple[Channel, ...]:
        """The channels that it reads from the bank. It filters any others itself, at each step."""
        if self.settings.architecture not in _ROW_NETWORKS:
            return ()
        is_last = self.settings.filters_last
        return tuple(one for one in self.channels if not (is_last and one.source == "features"))

    @property
    def is_spreading(self) -> bool:
        return self.settings.architecture == "vote"

    @property
    def reads_labels(self) -> bool:
        is_residual = self.settings.architecture == "residual"
        return is_residual or any(channel.is_labels for channel in self.channels)

    def hops(self, graph: Graph) -> int:
        """How far the nodes lie that a prediction depends on."""
        repeats = 1 if self.settings.architecture in _ROW_NETWORKS else self.settings.layers
        return repeats * max(channel.hops(graph) for channel in self.channels)

    def build(self, features: int, outputs: int) -> nn.Module:
        settings, first = self.settings, self.channels[0]
        if settings.architecture == "residual":
            directions = len(self.channels)  # Each adds a degree to the features.
            return ResidualNetwork(features + directions, directions, outputs, settings)
        if settings.architecture == "gcn":
            return GCN(
                features,
                settings.hidden,
                outputs,
                layers=settings.layers,
                activation=settings.activation,
                dropout=settings.dropout,
                input_dropout=settings.input_dropout,
                filter=first.filter,
                norm=first.norm,
                gamma=first.gamma,
            )
        widths = [channel.width(features, outputs) for channel in self.channels]
        return _ROW_NETWORKS[settings.architecture](widths, outputs, settings)

    def rows(self, view: View, device: torch.device) -> Rows:
        """The view's nodes, as this network's arguments."""
        graph, nodes, architecture = view.signals.graph, view.nodes, self.settings.architecture
        if architecture == "residual":
            graphs = [oriented(graph, channel.along) for channel in self.channels]
            x, known = _with_degrees(view.signals.features, graphs).to(device), view.signals.labels
            return Rows(len(nodes), lambda chosen: (graphs, x, known, nodes[chosen]), _HIDDEN_SHARE)
        is_banked = self.banked == self.channels
        x = torch.empty(0) if is_banked else _tensor(view.signals.features).to(device)
        if architecture == "gcn":
            positions = torch.tensor(nodes, device=device)
            return Rows(len(nodes), lambda chosen: (graph, x, positions[chosen]), 1.0)

        def read(channel: Channel, chosen: Array | slice) -> Any:
            if channel in view.bank:
                return _picked(view.bank[channel], chosen).to(device)
            return Unfiltered(graph, x, channel, nodes[chosen])

        labels = tuple(place for place, one in enumerate(self.channels) if one.is_labels)
        return Rows(
            len(nodes),
            lambda chosen: tuple(read(channel, chosen) for channel in self.channels),
            None if is_banked else 1.0,
            () if self.is_spreading else labels,  # Spreading has nothing else to fall back on.
        )


@dataclass(frozen=True)
class Member:
    candidate: Candidate
    network: nn.Module
    outcome: Outcome

    def predict(self, view: View, objective: Objective) -> Array:
        rows = self.candidate.rows(view, next(self.network.parameters()).device)
        outputs = predict_outputs(self.network, rows, objective)
        return objective.activate(outputs / self.outcome.temperature)


def banked_channels(candidates: Sequence[Candidate]) -> list[Channel]:
    return list(dict.fromkeys(channel for one in candidates for channel in one.banked))


def _picked(x: Array, rows: Array | slice) -> Tensor:
    """Torch gathers the rows of a batch on all its threads, where NumPy would use one."""
    if isinstance(rows, slice):
        return torch.from_numpy(x[rows])
    return torch.from_numpy(x).index_select(0, torch.from_numpy(rows))


def _with_degrees(features: Features, graphs: Sequence[Graph]) -> Tensor:
    dense = features if isinstance(features, np.ndarray) else features.toarray()
    degrees = [np.log1p(graph.degrees) - _TYPICAL_LOG_DEGREE for graph in graphs]
    return torch.from_numpy(np.column_stack([dense, *degrees]).astype(np.float32))


def suits_sparse_tensor(features: Features) -> bool:
    return is_sparse(features) and features.size <= _MOST_SPARSE_SHARE * math.prod(features.shape)


def _tensor(features: Features) -> Tensor:
    if isinstance(features, np.ndarray):
        return torch.from_numpy(features)
    if not suits_sparse_tensor(features):
        return torch.from_numpy(features.toarray())
    cells = sp.coo_array(features)
    indices = torch.from_numpy(np.stack(cells.coords).astype(np.int64))
    values = torch.from_numpy(cells.data)
    return torch.sparse_coo_tensor(indices, values, cells.shape, check_invariants=False).coalesce()
