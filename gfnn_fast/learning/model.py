"""A trained model: everything that prediction needs, and no id, label or row of any node."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from gfnn_fast._support.features import row_blocks
from gfnn_fast.data import Dataset, Features
from gfnn_fast.features.bank import View, around
from gfnn_fast.features.edge_summaries import EdgeSummary
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.labels import exposure
from gfnn_fast.features.scaling import Affine
from gfnn_fast.features.source import Channel, Hop, Scene
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.graph import Graph
from gfnn_fast.graph.types import Relation
from gfnn_fast.learning.learners.learner import Learner
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.schema import Encoding


class Predicted(NamedTuple):
    rows: Array  # Probabilities, or one value, for each node.
    threshold: Array | None  # For each node, the probability from which a rare class is flagged.


@dataclass(frozen=True, eq=False)
class Blend:
    """Its outputs are `offset` plus each member's outputs times its weight.

    It was validated on nodes that the known labels reach with at least `least_exposure`.
    """

    weights: tuple[float, ...]
    offset: Array
    threshold: float | None = None
    least_exposure: float = 0.0


@dataclass(frozen=True, eq=False)
class Model:
    """`blends` are for ever fewer known labels, and the last is for none.

    Each node takes the first blend whose exposure it has, as measured under the filter `far`.
    """

    objective: Objective
    members: tuple[Learner, ...]
    blends: tuple[Blend, ...]
    scaling: dict[Channel, Affine]
    num_features: int
    encoding: Encoding | None
    far: Hop | None = None
    unit: float | None = None  # The typical weight of training, by which loops and degrees count.
    usual: tuple[Array, Array] | None = None  # The `usual_values` of the features in training.
    usual_of_types: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # Within each.
    node_types: tuple[str, ...] = ()  # Those that had labels in training.

    @property
    def reads_labels(self) -> bool:
        return len(self.blends) > 1

    @property
    def reads_edges(self) -> bool:
        return self.reads_labels or any(channel.reads_edges for channel in self._inputs)

    @property
    def usual_weight(self) -> float | None:
        """The usual weight of an edge in training, if a member reads the weights' sizes."""
        sources = sorted((one.source for one in self._inputs), key=lambda one: one.relations)
        return next(filter(None, (one.usual_weight for one in sources)), None)

    @property
    def relations(self) -> dict[Relation, list[Channel]]:
        """The channels that single out each relation."""
        found: dict[Relation, list[Channel]] = {}
        for channel in self.scaling:
            for relation in sorted(channel.relations):
                found.setdefault(relation, []).append(channel)
        return found

    @property
    def edge_columns(self) -> dict[str, list[Channel]]:
        """The channels that read each column of the edges."""
        found: dict[str, list[Channel]] = {}
        for channel in self.scaling:
            if isinstance(source := channel.source, EdgeSummary) and source.column is not None:
                found.setdefault(source.column, []).append(channel)
        return found

    @property
    def _inputs(self) -> list[Channel]:
        return [channel for member in self.members for channel in member.inputs]

    def features_of(self, data: Dataset) -> Features:
        if not self.num_features:  # It was trained on edges and labels alone.
            return np.empty((data.graph.num_nodes, 0), np.float32)
        features = data.features_as(self.encoding)
        if features.shape[1] != self.num_features:
            raise ValueError(
                f"the model was trained on {self.num_features:,} features, but the data has "
                f"{features.shape[1]:,}; give the same columns, in the same order"
            )
        return features

    def unit_on(self, graph: Graph) -> float:
        """Every edge of a graph without weights is a typical one."""
        return 1.0 if self.unit is None or graph.weights is None else self.unit

    def known(self, graph: Graph, positions: Array, targets: Array) -> KnownLabels:
        signal = self.objective.sparse_signal(self.objective.tamed(targets))
        return KnownLabels.on(graph, positions, signal)

    def predict(
        self,
        graph: Graph,
        features: Features,
        nodes: Array,
        known: KnownLabels | None,
        workspace: Workspace,
    ) -> Predicted:
        """It reads no more of the graph than the filters reach from the nodes."""
        if not len(nodes):
            return Predicted(self.empty_rows(workspace, 0), None)
        model, scene = self.on(graph, features, known, workspace)
        return model.combine(model.view_around(scene, nodes))

    def on(
        self, graph: Graph, features: Features, known: KnownLabels | None, workspace: Workspace
    ) -> tuple["Model", Scene]:
        """The model as it applies to all of this graph and to any part of it, and its scene."""
        everyone = np.arange(graph.num_nodes)
        return self, Scene(graph, features, everyone, known, workspace, self.unit_on(graph))

    def members_for(self, scene: Scene) -> list[Learner]:
        blends = self.blends if scene.labels else self.blends[-1:]
        return [self.members[n] for n in np.flatnonzero(np.any([b.weights for b in blends], 0))]

    def reach(self, scene: Scene) -> float:
        """How far the nodes lie that a prediction depends on."""
        parts = *self.members_for(scene), self.far if scene.labels else None
        return max((one.reach(scene) for one in parts if one), default=0)

    def view_around(self, scene: Scene, nodes: Array) -> View:
        """The view that predicting these nodes needs, of no more than lies within reach."""
        return self.view(*around(scene, nodes, self.reach(scene)), self.members_for(scene))

    def view(self, scene: Scene, nodes: Array, members: Sequence[Learner]) -> View:
        channels = (channel for member in members for channel in member.channels)
        return View.of(scene, nodes, {channel: self.scaling[channel] for channel in channels})

    def combine(self, view: View) -> Predicted:
        """The predictions for a view that holds the members' channels."""
        return self._blended(
            view, self._levels(view), lambda one: one.predict(view, self.objective)
        )

    def without(self, view: View, groups: Sequence[Sequence[Channel]]) -> Iterator[Predicted]:
        """The predictions when each group of channels in turn says nothing.

        Only the members that read a group are asked again.
        """
        levels = self._levels(view)
        usual = cache(lambda member: member.predict(view, self.objective))
        for group in groups:

            def outputs(member: Learner, group: Sequence[Channel] = group) -> Array:
                silent = [one for one in group if one in member.channels]
                return (
                    member.predict(view.silenced(silent), self.objective)
                    if silent
                    else usual(member)
                )

            yield self._blended(view, levels, outputs)

    def _blended(
        self, view: View, levels: Array, outputs_of: Callable[[Learner], Array]
    ) -> Predicted:
        objective, workspace = self.objective, view.scene.workspace
        weights = np.array([blend.weights for blend in self.blends], np.float32)
        offsets = np.array([blend.offset for blend in self.blends], np.float32)
        total = workspace.empty(len(view), objective.width)
        parts = list(row_blocks(len(view), 8 * len(objective.names)))
        for part in parts:
            total[part] = offsets[levels[part]]
        for number in np.flatnonzero(weights[np.unique(levels)].any(axis=0)):
            outputs = outputs_of(self.members[number])
            for part in parts:
                total[part] += weights[levels[part], number, None] * outputs[part]
        rows = self.empty_rows(workspace, len(view))
        for part in parts:
            rows[part] = objective.activate(finite(total[part]))
        thresholds = [blend.threshold for blend in self.blends]
        return Predicted(rows, None if None in thresholds else np.array(thresholds)[levels])

    def empty_rows(self, workspace: Workspace, count: int) -> Array:
        """Values are float64, unlike the workspace's arrays, but have only one column."""
        is_value = self.objective.task == "regression"
        return (
            np.empty((count, 1)) if is_value else workspace.empty(count, len(self.objective.names))
        )

    def _levels(self, view: View) -> Array:
        """The number of each node's blend."""
        if self.far is None or view.scene.labels is None:
            return np.full(len(view), len(self.blends) - 1, np.int8)
        found = exposure(view.scene, self.far, view.nodes)
        floors = np.array([blend.least_exposure for blend in self.blends])
        return np.asarray((found[:, None] >= floors).argmax(axis=1), np.int8)


def finite(outputs: Array) -> Array:
    if not np.isfinite(outputs).all():
        raise ValueError(
            "the features are so far from those of training that the prediction overflows; "
            "check their units"
        )
    return outputs
