"""From a split to a task: which nodes training sees, and their bank. No seed plays a part."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gfnn_fast._support.arguments import node_positions
from gfnn_fast.data import Dataset, Split
from gfnn_fast.data.splits import drawn_split
from gfnn_fast.features.bank import View, fill_bank
from gfnn_fast.features.edge_weights import typical_weight
from gfnn_fast.features.known_labels import FOLDS, KnownLabels
from gfnn_fast.features.scaling import ColumnScaling
from gfnn_fast.features.source import Channel, Scene
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.graph import Graph
from gfnn_fast.learning import outliers
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.task import Task, even_sample
from gfnn_fast.schema import Encoding

_PARTS_OF_TRAINING = 5  # Where a split has no validation nodes, one of so many parts is held out.


class Sizes(NamedTuple):
    """The most rows of each kind that a bank holds."""

    train: float = np.inf
    val: int | None = None
    unlabelled: int = 0


@dataclass(frozen=True, eq=False)
class Problem:
    """One split of a data set. In inductive data, training sees only the training nodes."""

    data: Dataset
    split: Split
    workspace: Workspace
    _labelled: dict[Scene, Scene] = field(default_factory=dict, init=False)

    @cached_property
    def objective(self) -> Objective:
        labels, tames = self.data.labels[self.split.train], True
        if self.data.task == "regression" and (is_wild := outliers.tamed(labels) != labels).any():
            nodes = np.searchsorted(self.seen.rows, self.split.train)
            tames = not outliers.are_explained(self.seen, nodes, is_wild)
        return Objective.of(self.data, self.split, tames)

    @cached_property
    def targets(self) -> Array:
        return self.objective.tamed(self.data.labels[self.split.train])

    @cached_property
    def whole(self) -> Scene:
        """The scene of the validation and test nodes."""
        graph = self.data.graph
        scene = self._scene(graph, np.arange(graph.num_nodes))
        return replace(scene, unit=self.seen.unit) if self.data.inductive else scene

    @cached_property
    def seen(self) -> Scene:
        """The scene of the training nodes. It has all nodes of the types that have no labels."""
        if not self.data.inductive:
            return self.whole
        graph = self.data.graph
        others = (name for name in graph.node_types if name not in self.labelled_types)
        rows = np.sort(np.concatenate([self.split.train, *map(graph.nodes_of, others)]))
        return self._scene(graph.subgraph(rows), rows)

    @cached_property
    def labelled_types(self) -> tuple[str, ...]:
        return tuple(sorted(self.data.graph.types.names_among(np.flatnonzero(self.data.labelled))))

    @cached_property
    def columns(self) -> ColumnScaling:
        """It ignores a table's rare features, since the model will not store their cells."""
        encoding = self.data.encoding
        columns = ColumnScaling.fit(self.data.features, self.seen.rows)
        from_table = np.arange(encoding.width - encoding.array_width if encoding else 0)
        rare = np.setdiff1d(from_table, columns.used)
        return replace(columns, ignored=np.union1d(columns.ignored, rare))

    @property
    def encoding(self) -> Encoding | None:
        """What a model may remember about the table."""
        return self.data.encoding and self.data.encoding.without(self.columns.ignored.tolist())

    @cached_property
    def prior(self) -> Array:
        """The mean signal of the training nodes."""
        return np.asarray(self._signal.mean(axis=0), np.float32)

    @cached_property
    def _signal(self) -> Any:
        return self.objective.sparse_signal(self.targets)

    @cached_property
    def _folds(self) -> Array | None:
        """The folds of the ascending training nodes, if the split sets its parts apart.

        A training node then sees only such labels as a validation node would: those of earlier
        times, or of other groups.
        """
        rule = self.split.rule
        return rule.folds(np.sort(self.split.train), FOLDS) if rule else None

    def _scene(self, graph: Graph, rows: Array) -> Scene:
        return Scene(graph, self.data.features, rows, None, self.workspace, typical_weight(graph))

    def labelled(self, scene: Scene) -> Scene:
        """One of the two scenes, with the training labels known."""
        if scene not in self._labelled:
            positions = np.searchsorted(scene.rows, self.split.train)
            known = KnownLabels.on(scene.graph, positions, self._signal)
            if self.split.rule and self._folds is not None:
                known = replace(known, folds=self._folds, is_ordered=self.split.rule.is_ordered)
            self._labelled[scene] = replace(scene, labels=known)
        return self._labelled[scene]

    def task(
        self, channels: Collection[Channel], with_labels: bool, sizes: Sizes, scored: Array
    ) -> tuple[Task, View]:
        """The task, and a view of the nodes `scored`, whose labels are not read."""
        data, split, rng = self.data, self.split, np.random.default_rng(0)
        order = rng.permutation(len(split.train))
        order = order[even_sample(self.targets[order], sizes.train)]
        train, val = (
            np.searchsorted(self.seen.rows, split.train[order]),
            rng.permutation(split.val.copy()),
        )
        val, others = val[: sizes.val], split.train[:0]
        if sizes.unlabelled and not data.inductive:
            # Only the nodes of a labelled type have a class to be consistent about.
            alike = np.concatenate([data.graph.nodes_of(name) for name in self.labelled_types])
            draws = rng.choice(alike, min(sizes.unlabelled, len(alike)), replace=False)
            others = draws[~np.isin(draws, np.concatenate([split.train, val]))]
        whole = self.labelled(self.whole) if with_labels else self.whole
        first = train[:0] if data.inductive else train
        nodes = np.concatenate([first, val, others, scored])
        ends = np.cumsum([len(first), len(val), len(others)])
        bank = own = fill_bank(whole, channels, nodes)
        if data.inductive:
            seen = self.labelled(self.seen) if with_labels else self.seen
            own = fill_bank(seen, channels, train)
        scaling = {one: one.source.scaling(x[: len(train)]) for one, x in own.items()}
        view = View.scaled(whole, nodes, bank, scaling)
        trained = View.scaled(seen, train, own, scaling) if data.inductive else view[: ends[0]]
        val_targets = self.objective.tamed(np.concatenate([self.targets, data.labels[val]]))
        task = Task(
            self.objective,
            trained,
            self.targets[order],
            view[ends[0] : ends[1]],
            val_targets[len(self.targets) :],
            view[ends[0] : ends[0] if data.inductive else ends[2]],
            is_validation_apart=self._folds is not None,
        )
        return task, view[ends[2] :]


def training_split(data: Dataset, split: Split, needs_validation: bool) -> Split:
    """The labelled training and validation nodes. The test nodes are left out."""
    count = data.graph.num_nodes
    if split.rule:
        split.rule.check(count)
    train, val = (node_positions(part, "the split", count) for part in (split.train, split.val))
    train, val = train[data.labelled[train]], val[data.labelled[val]]
    if not train.size:
        raise ValueError("the split has no labelled training nodes")
    if needs_validation and not val.size:
        is_held = _last_part(data, train, split)
        if is_held.all():
            raise ValueError(
                "this model chooses on validation nodes, so outside the test set it needs at least "
                "two nodes, of two times or groups if the split has those; label more nodes"
            )
        train, val = train[~is_held], train[is_held]
    return Split(train, val, []).made_by(split.rule)


def _last_part(data: Dataset, train: Array, split: Split) -> Array:
    """The mask of the training nodes to hold out, by the split's own rule if it has one."""
    if split.rule and (folds := split.rule.folds(train, _PARTS_OF_TRAINING)) is not None:
        return np.asarray(folds == folds.max())
    held = max(1, round(train.size / _PARTS_OF_TRAINING))
    return np.isin(
        np.arange(train.size), drawn_split(data.labels[train], train.size - held, held).val
    )
