"""A model of an earlier format. It averages predictions, under one blend for all nodes."""

from dataclasses import dataclass, replace

import numpy as np

from gfnn_fast._support.features import row_blocks
from gfnn_fast.data import Features
from gfnn_fast.features.bank import View, around
from gfnn_fast.features.directions import Along
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.labels import mean_of_labels
from gfnn_fast.features.scaling import dense
from gfnn_fast.features.source import Hop, Scene
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.filters import low_pass, ppr
from gfnn_fast.graph import Graph
from gfnn_fast.learning.model import Blend, Model, Predicted, finite
from gfnn_fast.learning.storage.earlier.sources import LabelSums

_FOLDS = 16
_NEAREST = Hop(low_pass(1), "rw", 0.0)
_MEANS = (_NEAREST, *(Hop(ppr(alpha, tol=1e-4), "sym") for alpha in (0.6, 0.2, 0.05)))


@dataclass(frozen=True, eq=False)
class EarlierBlend(Blend):
    """It was chosen when the labels of `label_share` of the nodes were known.

    The weight `corrected` goes to the blend without labels, plus `shares` of its mean errors.
    """

    label_share: float = 0.0
    corrected: float = 0.0
    shares: tuple[float, ...] = ()
    along: Along = "in"


@dataclass(frozen=True, eq=False)
class EarlierModel(Model):
    """Each member's outputs are divided by its temperature."""

    blends: tuple[EarlierBlend, ...]
    temperatures: tuple[float, ...] = ()

    def known(self, graph: Graph, positions: Array, targets: Array) -> KnownLabels:
        return KnownLabels.on(graph, positions, self.objective.sparse_signal(targets), _FOLDS)

    def predict(
        self,
        graph: Graph,
        features: Features,
        nodes: Array,
        known: KnownLabels | None,
        workspace: Workspace,
    ) -> Predicted:
        blend, strength = self.blends[-1], 1.0
        if known:
            share = len(known) / graph.num_nodes
            blend = min(self.blends[:-1], key=lambda one: abs(np.log(one.label_share / share)))
            strength = min(1.0, self.blends[0].label_share / share)
        scaling = {
            one: replace(x, factor=x.factor * strength) if isinstance(one.source, LabelSums) else x
            for one, x in self.scaling.items()
        }
        scene = Scene(graph, features, np.arange(graph.num_nodes), known, workspace)
        rows = replace(self, scaling=scaling)._average(blend, scene, nodes)
        if blend.corrected and len(nodes):
            rows += blend.corrected * self._corrected(blend, scene, nodes)
        threshold = None if blend.threshold is None else np.full(len(nodes), blend.threshold)
        return Predicted(rows, threshold)

    def _average(self, blend: Blend, scene: Scene, nodes: Array) -> Array:
        objective, numbers = self.objective, np.flatnonzero(blend.weights)
        rows = self.empty_rows(scene.workspace, len(nodes))
        rows[:] = 0
        if not (len(nodes) and len(numbers)):
            return rows
        used = [self.members[number] for number in numbers]
        view: View = self.view(*around(scene, nodes, max(one.reach(scene) for one in used)), used)
        for number, member in zip(numbers, used, strict=True):
            outputs, temperature = member.predict(view, objective), self.temperatures[number]
            for part in row_blocks(len(nodes), 8 * objective.width):
                predicted = objective.activate(finite(outputs[part]) / temperature)
                rows[part] += blend.weights[number] * predicted
        return rows

    def _corrected(self, blend: EarlierBlend, scene: Scene, nodes: Array) -> Array:
        objective, known = self.objective, scene.labels
        assert known is not None
        both = np.append(nodes, known.positions)
        plain = self._average(self.blends[-1], replace(scene, labels=None), both)
        plain, of_known = np.split(objective.signal(plain[:, 0]), [len(nodes)])
        hops = [replace(one, along=blend.along) for one in _MEANS]
        hops += [] if blend.along == "in" else [_NEAREST, replace(_NEAREST, along="out")]
        errors = dense(known.signal) - of_known
        means = np.hstack([mean_of_labels(scene, errors, hop, nodes) for hop in hops])
        return objective.activate(plain + means @ np.array(blend.shares)[:, None])
