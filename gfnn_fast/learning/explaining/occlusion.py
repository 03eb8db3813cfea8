"""Predicting some nodes again and again, each time without another input."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.features import is_sparse
from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.bank import Bank, View
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.scaling import MOST_SPARSE_SHARE, checked_rows, dense
from gfnn_fast.features.source import Channel, Scene
from gfnn_fast.features.usual import usual_values
from gfnn_fast.features.workspace import Array
from gfnn_fast.learning.explaining.surroundings import Surroundings, nearest
from gfnn_fast.learning.model import Model, Predicted
from gfnn_fast.learning.predicting import NO_NODES

# These bound the copies of one prediction. A node's edges and channels count as so many cells.
_CELLS_AT_ONCE, _CELLS_OF_A_NODE = 1 << 22, 256


@dataclass(frozen=True, eq=False)
class Absence:
    """What one trial takes away.

    The `features` get their usual values, in the rows of the explained nodes if `own`, and in all
    other rows if `others`. The `nodes` leave the graph.
    """

    features: Array = field(default_factory=lambda: NO_NODES)
    own: bool = True
    others: bool = True
    nodes: Array = field(default_factory=lambda: NO_NODES)


@dataclass(frozen=True, eq=False)
class Occlusion:
    """Each method gives effects: how much less each of `nodes` holds its answer without an input.

    `scene` shows none of those nodes their own labels. A figure for the known labels or for the
    structure is exact, and the others are measured on the nodes' surroundings.
    """

    model: Model
    scene: Scene
    nodes: Array
    most: int  # The largest size of the surroundings.

    @cached_property
    def reach(self) -> float:
        return self.model.reach(self.scene)

    @cached_property
    def view(self) -> View:
        return self.model.view_around(self.scene, self.nodes)

    @cached_property
    def predicted(self) -> Predicted:
        return self.model.combine(self.view)

    def without_labels(self) -> Array:
        return self._effect(self.view.given(None) if self.scene.labels else self.view)

    def without_structure(self) -> Array:
        """Degrees, roles and the values on the edges all get their means in training."""
        sources = (one for one in self.view.bank if one.source.reads_edges)
        return self._effect(self.view.silenced([c for c in sources if not c.source.reads_labels]))

    def without_channels(self, groups: Sequence[Sequence[Channel]]) -> Array:
        """A row for each group, whose channels get their means in training."""
        if not groups:
            return np.empty((0, len(self.nodes)))
        supports = [self._support(one) for one in self.model.without(self.view, groups)]
        return np.asarray(self._support(self.predicted) - np.array(supports))

    def without(self, absences: Sequence[Absence], size: int) -> Array:
        """A row for each absence. Many are tried in one prediction, on copies of the surroundings.

        Those are the nearest `size` nodes, and the nodes that the absences take away.
        """
        tried = np.concatenate([one.nodes for one in absences])
        nodes = np.union1d(self._nearest[:size], tried)
        part = Surroundings.of(self.scene.graph, self.nodes, nodes, tried)
        x: Any = checked_rows(self.scene.features, nodes)
        x = dense(x) if (x != 0).sum() > MOST_SPARSE_SHARE * np.prod(x.shape) else sp.csr_array(x)
        trials, cells = [Absence(), *absences], _CELLS_OF_A_NODE * len(nodes) + x.size
        batches = (trials[one] for one in blocks(len(trials), max(_CELLS_AT_ONCE // cells, 1)))
        tried_on = partial(self._tried, part, x, self._corrections(part, x))
        support = np.vstack([*self.scene.workspace.map(tried_on, batches)])
        return np.asarray(support[0] - support[1:])

    def _corrections(self, part: Surroundings, x: Any) -> Bank:
        """What the surroundings lack of the counts, the sums and the labels along paths.

        A sample of the edges gives fair means of features, but it would misjudge those.
        """
        scaling = {
            one: self.view.scaling[one]
            for one in self.view.bank
            if one.source.has_own_edges or (one.hop.path and one.source.reads_labels)
        }
        sampled = View.of(*self._copies(part, x, [Absence()]), scaling).bank if scaling else {}
        return {one: self.view.bank[one] - rows for one, rows in sampled.items()}

    def _tried(
        self, part: Surroundings, x: Any, corrections: Bank, trials: Sequence[Absence]
    ) -> Array:
        scene, centres = self._copies(part, x, trials)
        view = self.model.view(scene, centres, self.model.members_for(scene))
        for channel in corrections.keys() & view.bank.keys():
            view.bank[channel] += np.tile(corrections[channel], (len(trials), 1))
        return self._support(self.model.combine(view)).reshape(len(trials), -1)

    def _copies(self, part: Surroundings, x: Any, trials: Sequence[Absence]) -> tuple[Scene, Array]:
        """A copy of the surroundings for each trial, and the positions of their centres."""
        size, is_present = len(part.nodes), np.ones((len(trials), len(part.nodes)), bool)
        for row, trial in zip(is_present, trials, strict=True):
            row[np.searchsorted(part.nodes, trial.nodes)] = False
        labels = self.scene.labels and self.scene.labels.among(part.nodes)
        scene = replace(
            self.scene,
            graph=part.copies(is_present),
            features=self._features(part, x, trials),
            rows=np.arange(is_present.size),
            labels=labels and _copied(labels, size, len(trials)),
        )
        return scene, (size * np.arange(len(trials))[:, None] + part.centres).ravel()

    @cached_property
    def _nearest(self) -> Array:
        return nearest(self.scene.graph, self.nodes, self.most, self.reach)

    def unusual_shares(self, size: int) -> Array:
        """How often each feature is not at its usual value: at the nodes, plus around them."""
        nodes = self._nearest[:size]
        x = sp.coo_array(self._unusual(checked_rows(self.scene.features, nodes), nodes))
        weights = 1 / len(nodes) + (np.arange(len(nodes)) < len(self.nodes)) / len(self.nodes)
        return np.bincount(x.col, weights[x.row], self.model.num_features)

    @cached_property
    def _usual(self) -> Array:
        """A row of usual values for each type of node, so that no trial changes a node's type.

        They are those of training, unless the model is of an earlier format or the type was rare.
        """
        scene, model = self.scene, self.model
        usual = np.zeros((len(scene.graph.node_types), model.num_features))
        for row, name in zip(usual, scene.graph.node_types, strict=True):
            stored = model.usual_of_types.get(name) if scene.graph.sides else model.usual
            if stored or (members := scene.nodes_of(name)).size:
                every = np.arange(model.num_features)
                columns, values = stored or usual_values(scene.features, scene.rows[members], every)
                row[columns] = values
        return usual

    def _types_of(self, nodes: Array) -> Array:
        codes = self.scene.graph.types.codes
        return np.zeros(len(nodes), int) if codes is None else codes[nodes]

    def _features(self, part: Surroundings, x: Any, trials: Sequence[Absence]) -> Any:
        """The rows x of the surroundings for all copies, one below the other."""
        in_column = np.zeros((len(trials), x.shape[1]), bool)
        for row, trial in zip(in_column, trials, strict=True):
            row[trial.features] = True
        in_row = np.array([[trial.others] * x.shape[0] for trial in trials])
        in_row[:, part.centres] = [[trial.own] for trial in trials]
        if not is_sparse(x):
            usual = self._usual.astype(np.result_type(x.dtype, np.float32))[
                self._types_of(part.nodes)
            ]
            copies = np.where(in_row[:, :, None] & in_column[:, None], usual, x)
            return copies.reshape(in_row.size, x.shape[1])
        # Each trial takes the unusual part off some cells, which leaves the usual value there.
        cells = sp.coo_array(self._unusual(x, part.nodes))
        copy, cell = np.nonzero(in_row[:, cells.row] & in_column[:, cells.col])
        places = x.shape[0] * copy + cells.row[cell], cells.col[cell]
        stacked = x[np.tile(np.arange(x.shape[0]), len(trials))]
        return stacked - sp.csr_array((cells.data[cell], places), stacked.shape)

    def _unusual(self, x: Any, nodes: Array) -> Any:
        return sp.csr_array(x, dtype=np.float64) - sp.csr_array(self._usual)[self._types_of(nodes)]

    def _support(self, predicted: Predicted) -> Array:
        """The rows may hold the nodes several times over."""
        objective, times = self.model.objective, len(predicted.rows) // len(self.nodes)
        answers = np.concatenate([objective.decide(*self.predicted)] * times)
        return objective.support(predicted.rows, answers)

    def _effect(self, view: View) -> Array:
        other = self.predicted if view is self.view else self.model.combine(view)
        return np.asarray(self._support(self.predicted) - self._support(other))


def _copied(labels: KnownLabels, size: int, count: int) -> KnownLabels:
    rows = np.tile(np.arange(len(labels)), count)
    positions = (size * np.arange(count)[:, None] + labels.positions).ravel()
    return KnownLabels(positions, labels.signal[rows], labels.folds[rows])
