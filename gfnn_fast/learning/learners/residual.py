"""The residual network as a learner. It trains on a patch of the graph, and predicts in blocks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from torch import nn

from gfnn_fast._support.features import row_blocks
from gfnn_fast.features.bank import View, total_width
from gfnn_fast.features.directions import Along, either_way
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.scaling import dense
from gfnn_fast.features.source import Channel, Hop, Scene
from gfnn_fast.features.structure import Degrees
from gfnn_fast.features.workspace import Array
from gfnn_fast.filters import low_pass
from gfnn_fast.graph import Graph
from gfnn_fast.graph.parts import patch
from gfnn_fast.learning.learners.learner import Effort
from gfnn_fast.learning.learners.neural import Network, tensor
from gfnn_fast.learning.nn.loop import Lesson, Rows
from gfnn_fast.learning.nn.residual import ResidualNetwork
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task

_HIDDEN_SHARE = 1 / 3  # A step predicts this share of the labels from the rest.
_PATCH_ENTRIES, _LEAST_DEGREE, _MOST_DEGREE = 100_000, 10, 100


@dataclass(frozen=True, eq=False)
class Residual(Network):
    """Its channels are a node's own columns, and each layer takes a hop along each of `ways`."""

    ways: tuple[Along, ...] = ("in",)
    uses_labels: bool = True

    takes_steps = False  # It gains late, so a short trial would say nothing.

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return (*self.channels, *(Channel(Degrees(), hop) for hop in self._hops))

    @property
    def reads_labels(self) -> bool:
        return self.uses_labels

    @property
    def _hops(self) -> list[Hop]:
        return [Hop(low_pass(1), gamma=0, along=way) for way in self.ways]

    def reach(self, scene: Scene) -> float:
        return self.settings.layers + max(one.reach(scene) for one in self.channels)

    def cost(self, objective: Objective) -> float:
        return 0  # Its patch has a fixed size.

    def build(self, outputs: int) -> nn.Module:
        return ResidualNetwork(total_width(self.channels), len(self.ways), outputs, self.settings)

    def lesson(self, task: Task, effort: Effort) -> Lesson:
        (train, kept), (val, judging) = (self._on_a_patch(v) for v in (task.train, task.judges))
        return Lesson(task.objective, train, task.targets[kept], val, task.val_targets[judging])

    def predict(self, view: View, objective: Objective) -> Array:
        known = view.scene.labels if self.uses_labels else None
        result = view.scene.workspace.empty(len(view), objective.width)
        everyone = view.at(np.arange(view.scene.graph.num_nodes), self.channels)
        groups = known.groups(view.nodes) if known else [(None, np.arange(len(view)))]
        with self.running(view, objective) as network:
            for labels, chosen in groups:
                state = self._last_state(network, everyone, labels)
                for part in row_blocks(len(chosen), max(objective.width, state.shape[1])):
                    rows = tensor(state[view.nodes[chosen[part]]], view)
                    result[chosen[part]] = network.output(rows).cpu().numpy()
        return result

    def _last_state(self, network: Any, everyone: View, known: KnownLabels | None) -> Array:
        """The network's forward pass, with the workspace's arrays in place of tensors."""
        scene, hidden = everyone.scene, self.settings.hidden
        state, own, *means = (
            scene.workspace.empty(len(everyone), hidden) for _ in range(2 + len(self.ways))
        )

        def apply(function: Any, *arrays: Array) -> Array:
            return np.asarray(function(*(tensor(x, everyone) for x in arrays)).cpu().numpy())

        for part, x in everyone.blocks(self.channels, hidden):
            state[part] = apply(network.start, self._gained(x))
        if known:
            for part in row_blocks(len(known), max(known.signal.shape[1], hidden)):
                state[known.positions[part]] += apply(network.shown, dense(known.signal[part]))
        parts = list(row_blocks(len(state), 4 * hidden))
        for layer, norm in enumerate(network.norms):
            for part in parts:
                own[part] = apply(norm, state[part])
            for hop, mean in zip(self._hops, means, strict=True):
                scene.filter(own, [hop], None, [mean])
            for part in parts:
                rows = (x[part] for x in (own, *means))
                state[part] += apply(lambda *x, layer=layer: network.update(layer, *x), *rows)
        return state

    def _on_a_patch(self, view: View) -> tuple[Rows, Array]:
        """Those of the view's nodes that lie in a patch around some of them, and their places."""
        scene = view.scene
        degree = len(self.ways) * scene.graph.indices.size / scene.graph.num_nodes
        count = _PATCH_ENTRIES // int(np.clip(degree, _LEAST_DEGREE, _MOST_DEGREE))
        nodes = patch(scene.edges(either_way(scene.graph)).adjacency, view.nodes, count)
        places = np.flatnonzero(np.isin(view.nodes, nodes))
        inside = np.searchsorted(nodes, view.nodes[places])
        part = replace(scene, graph=_thinned(scene.graph.subgraph(nodes)))
        graphs = [part.edges(way) for way in self.ways]
        x = tensor(self._gained(view.at(nodes, self.channels).joined(self.channels)), view)
        known = scene.labels.among(nodes) if scene.labels and self.uses_labels else None
        positions = known.positions if known else np.empty(0, np.int64)
        signal = dense(known.signal) if known else np.empty((0, 1), np.float32)

        def inputs(chosen: Array | slice) -> tuple[Any, ...]:
            is_shown = ~np.isin(positions, inside[chosen], kind="table")
            arrays = positions[is_shown], signal[is_shown], inside[chosen]
            return graphs, x, *(tensor(one, view) for one in arrays)

        return Rows(len(places), inputs, _HIDDEN_SHARE), places


def _thinned(graph: Graph) -> Graph:
    """A mean over a random part of many neighbours is near the mean over all."""
    if graph.indices.size <= _PATCH_ENTRIES:
        return graph
    edges: Any = graph.to_scipy() if graph.is_directed else sp.triu(graph.to_scipy())
    edges = edges.tocoo()
    kept = np.random.default_rng(0).random(edges.nnz) < _PATCH_ENTRIES / graph.indices.size
    ends = edges.row[kept], edges.col[kept]
    return Graph.from_edges(*ends, edges.data[kept], graph.num_nodes, directed=graph.is_directed)
