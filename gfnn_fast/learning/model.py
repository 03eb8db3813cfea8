"""A trained model: everything that prediction needs, and nothing of the training graph."""

from dataclasses import dataclass

import numpy as np

from gfnn_fast.data import Dataset, Features
from gfnn_fast.learning.arrays import Array, Workspace
from gfnn_fast.learning.bank import Channel, Signals, cut_out, fill_bank, neighbourhood
from gfnn_fast.learning.known_labels import KnownLabels, Placed
from gfnn_fast.learning.members import Member, View, banked_channels
from gfnn_fast.learning.scaling import Affine, InputScaling
from gfnn_fast.reading import Encoding


@dataclass(frozen=True)
class Model:
    """The probabilities of `members`, averaged with `weights`."""

    members: tuple[Member, ...]
    weights: tuple[float, ...]
    input_scaling: InputScaling
    channel_scaling: dict[Channel, Affine]
    known_labels: KnownLabels | None
    encoding: Encoding | None
    class_names: tuple[str, ...]
    multi_label: bool

    @property
    def num_features(self) -> int:
        return len(self.input_scaling.columns.shift)

    def probabilities(self, data: Dataset, nodes: Array, workspace: Workspace) -> Array:
        features = self.features_of(data)
        total = np.zeros((len(nodes), len(self.class_names)), np.float32)
        if not len(nodes):
            return total
        graph, labels = data.graph, self.labels_on(data, features)
        candidates = [member.candidate for member in self.members]
        if any(channel.depends_on_whole_graph for each in candidates for channel in each.channels):
            near = np.arange(graph.num_nodes)
        else:
            near = neighbourhood(graph, nodes, max(each.hops(graph) for each in candidates))
        if len(near) < graph.num_nodes:
            graph, nodes = cut_out(graph, near), np.searchsorted(near, nodes)
            labels = labels and labels.among(near)
        scaled = self.input_scaling.apply(features, near, workspace)
        signals = Signals(graph, scaled, labels, len(self.class_names))
        channels = banked_channels(candidates)
        bank = fill_bank(signals, channels, nodes, workspace)
        for channel, x in bank.items():
            self.channel_scaling[channel].apply_in_place(x)
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * member.probabilities(View(signals, nodes, bank), self.multi_label)
        if not np.isfinite(total).all():
            raise ValueError(
                "the features are so far from those of training that the prediction overflows; "
                "check their units"
            )
        return np.minimum(total, 1, out=total)

    def features_of(self, data: Dataset) -> Features:
        features = data.features_as(self.encoding)
        if features.shape[1] != self.num_features:
            raise ValueError(
                f"the model was trained on {self.num_features:,} features, but the data has "
                f"{features.shape[1]:,}; give the same columns, in the same order"
            )
        return features

    def labels_on(self, data: Dataset, features: Features) -> Placed | None:
        return self.known_labels.place(data.graph, features) if self.known_labels else None
