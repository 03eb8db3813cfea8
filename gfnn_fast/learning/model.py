"""A trained model: everything that prediction needs, and no record of any one node."""

from dataclasses import dataclass

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast.data import Dataset, Features
from gfnn_fast.learning.inputs.bank import Channel, Signals, View, cut_out, fill_bank, neighbourhood
from gfnn_fast.learning.inputs.known_labels import KnownLabels
from gfnn_fast.learning.inputs.scaling import Affine, InputScaling
from gfnn_fast.learning.inputs.workspace import Array, Workspace
from gfnn_fast.learning.members import Candidate, Member, banked_channels
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.residuals import Correction
from gfnn_fast.reading import Encoding

_CELLS_PER_BLOCK = 1 << 20  # Of the predictions that are computed at one time.


@dataclass(frozen=True)
class Blend:
    """A weight for each member, and how the averaged prediction is decided.

    The weight that `correction` has goes to the blend without labels, corrected by its residuals.
    `label_share` is the share of the nodes whose labels were known when the blend was chosen.
    """

    weights: tuple[float, ...]
    threshold: float | None = None
    correction: Correction | None = None
    label_share: float = 0.0


@dataclass(frozen=True)
class Model:
    """`with_labels` has blends for ever fewer known labels, or none if labels are of no use."""

    objective: Objective
    members: tuple[Member, ...]
    without_labels: Blend
    with_labels: tuple[Blend, ...]
    input_scaling: InputScaling
    channel_scaling: dict[Channel, Affine]
    encoding: Encoding | None

    @property
    def num_features(self) -> int:
        return len(self.input_scaling.columns.shift)

    @property
    def main_blend(self) -> Blend:
        """The blend for as many known labels as training had."""
        return self.with_labels[0] if self.with_labels else self.without_labels

    @property
    def reads_edges(self) -> bool:
        is_corrected = any(blend.correction for blend in self.with_labels)
        return is_corrected or not all(channel.is_own_features for channel in self._channels)

    @property
    def reads_weights(self) -> bool:
        """Whether a member reads the weights' sizes, and not only their proportions."""
        return any(one.source == "weights" for one in self._channels)

    @property
    def usual_weight(self) -> float:
        """The usual weight of an edge in training, or 1 if no member reads the weights' sizes."""
        return next((one.unit for one in self._channels if one.source == "weights"), 1.0)

    @property
    def _channels(self) -> list[Channel]:
        return [channel for member in self.members for channel in member.candidate.channels]

    def blend_for(self, known: KnownLabels | None, num_nodes: int) -> Blend:
        """The blend that was chosen with the nearest share of known labels, by their ratio."""
        if not (known and self.with_labels):
            return self.without_labels
        share = len(known) / num_nodes
        return min(self.with_labels, key=lambda blend: abs(np.log(blend.label_share / share)))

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

    def predict(
        self, data: Dataset, nodes: Array, known: KnownLabels | None, workspace: Workspace
    ) -> Array:
        features, blend = self.features_of(data), self.blend_for(known, data.graph.num_nodes)
        if not len(nodes):
            return np.empty((0, self.objective.width), np.float32)
        if known is None or blend.correction is None:
            view = self._view(data, features, nodes, known, workspace)
            return self._combine_in_blocks(view, blend, workspace)
        # Residuals need predictions for the labelled nodes too.
        view = self._view(data, features, np.append(nodes, known.positions), known, workspace)
        return self.combine(view[: len(nodes)], blend, view[len(nodes) :])

    def combine(self, view: View, blend: Blend, labelled: View | None = None) -> Array:
        """The predictions for a view. A correction needs `labelled`, the view of known labels."""
        view = view.without_labels() if blend is self.without_labels else view
        total = self.average(blend, view)
        if blend.correction is not None and labelled is not None:
            plain, of_labelled = (self.plain(one) for one in (view, labelled))
            corrected = blend.correction.apply(self.objective, view, plain, labelled, of_labelled)
            total = total + blend.correction.weight * corrected
        if not np.isfinite(total).all():
            raise ValueError(
                "the features are so far from those of training that the prediction overflows; "
                "check their units"
            )
        return total

    def plain(self, view: View) -> Array:
        """The predictions of the blend that is shown no label."""
        return self.average(self.without_labels, view.without_labels())

    def average(self, blend: Blend, view: View) -> Array:
        weighted = zip(self.members, blend.weights, strict=True)
        return np.asarray(sum(w * one.predict(view, self.objective) for one, w in weighted if w))

    def _combine_in_blocks(self, view: View, blend: Blend, workspace: Workspace) -> Array:
        """A network that filters for itself would do so again for each block, so it gets one."""
        step, count = max(_CELLS_PER_BLOCK // self.objective.width, 1), len(view.nodes)
        if count <= step or any(one.banked != one.channels for one in self._used(blend)):
            return self.combine(view, blend)
        # Values are float64, unlike the workspace's arrays, but have only one column.
        is_value = self.objective.task == "regression"
        rows = np.empty((count, 1)) if is_value else workspace.empty(count, self.objective.width)
        for part in blocks(count, step):
            rows[part] = self.combine(view[part], blend)
        return rows

    def _used(self, blend: Blend) -> list[Candidate]:
        is_used = np.array(blend.weights) > 0
        if blend.correction is not None:
            is_used |= np.array(self.without_labels.weights) > 0
        return [one.candidate for one, kept in zip(self.members, is_used, strict=True) if kept]

    def _view(
        self,
        data: Dataset,
        features: Features,
        nodes: Array,
        known: KnownLabels | None,
        workspace: Workspace,
    ) -> View:
        """The bank of `nodes`, from no more of the graph than their filters reach."""
        graph, blend = data.graph, self.blend_for(known, data.graph.num_nodes)
        used, near = self._used(blend), np.arange(graph.num_nodes)
        is_local = not any(c.depends_on_whole_graph for one in used for c in one.channels)
        if is_local and blend.correction is None:
            near = neighbourhood(graph, nodes, max(one.hops(graph) for one in used))
        if len(near) < graph.num_nodes:
            graph, nodes = cut_out(graph, near), np.searchsorted(near, nodes)
            known = known and known.among(near)
        scaled = self.input_scaling.apply(features, near, workspace)
        signals = Signals(graph, scaled, known, self.objective, workspace)
        bank = fill_bank(signals, banked_channels(used), nodes)
        for channel, x in bank.items():
            self.channel_scaling[channel].apply_in_place(x)
        return View(signals, nodes, bank)
