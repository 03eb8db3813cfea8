"""Scaling and filtering a data set for one split. No seed plays a part, so runs can share this."""

from dataclasses import dataclass, field, replace

import numpy as np

from gfnn_fast.data import Dataset, Split
from gfnn_fast.graph import Graph
from gfnn_fast.learning.inputs.bank import Bank, Channel, Signals, View, fill_bank
from gfnn_fast.learning.inputs.known_labels import KnownLabels
from gfnn_fast.learning.inputs.scaling import Affine, InputScaling, fit_channel
from gfnn_fast.learning.inputs.workspace import Array, Workspace
from gfnn_fast.learning.objectives import Objective

_MAX_UNLABELLED = 16_384
_MAX_SHARED_CELLS = 1 << 28  # A larger bank is filtered again for each split, to save the memory.


@dataclass(frozen=True)
class Needs:
    """What a recipe's networks read."""

    scaling: str
    channels: tuple[Channel, ...]
    labels: bool  # Whether they are shown the training labels.
    features: bool  # Whether one of them filters the scaled features itself.
    unlabelled: bool  # Whether one of them learns from nodes outside the training set.


@dataclass(frozen=True)
class Inputs:
    """The views of a split. `unlabelled` starts with the validation nodes."""

    scaling: InputScaling
    channel_scaling: dict[Channel, Affine]
    train: View
    val: View
    test: View
    unlabelled: View | None

    def with_fewer_labels(self, kept: Array) -> tuple[View, View]:
        """The training rows `kept`, and the validation view when only their labels are known.

        The first view's channels of labels are not made again, so read it `without_labels`.
        """
        signals = self.val.signals
        assert signals.labels is not None
        known = signals.labels.without(np.delete(self.train.nodes, kept))
        signals = replace(signals, labels=known)
        channels = [channel for channel in self.val.bank if channel.is_labels]
        bank = fill_bank(signals, channels, self.val.nodes)
        for channel, x in bank.items():
            self.channel_scaling[channel].apply_in_place(x)
        return self.train[kept], View(signals, self.val.nodes, self.val.bank | bank)


@dataclass
class Preparer:
    """Prepares the splits of one data set, and repeats as little filtering as it can.

    The last split's inputs are kept whole. With `shares_rows`, so are all rows of the filtered
    features, for other splits that scale the features alike.
    """

    data: Dataset
    memory: int | None
    shares_rows: bool = False
    _last: tuple[Split, Needs, Inputs] | None = None
    _shared: Bank = field(default_factory=dict)
    _kind: str = ""  # The scaling of the shared rows.

    def inputs(self, split: Split, needs: Needs, objective: Objective) -> Inputs:
        if self._last is None or self._last[0] != split or self._last[1] != needs:
            self._last = None  # Its memory is needed for the next.
            self._last = split, needs, self._prepare(split, needs, objective)
        return self._last[2]

    def _prepare(self, split: Split, needs: Needs, objective: Objective) -> Inputs:
        data, workspace = self.data, Workspace(self.memory)
        everyone = np.arange(data.graph.num_nodes)
        visible = split.train if data.inductive else everyone
        scaling = InputScaling.fit(needs.scaling, data.features, split.train, visible)
        known = None
        if needs.labels:
            signal = objective.signal(data.labels[split.train])
            known = KnownLabels.on(data.graph, split.train, signal)

        def view(graph: Graph, among: Array, nodes: Array) -> View:
            features = scaling.apply(data.features, among, workspace)
            signals = Signals(graph, features, known, objective, workspace)
            shared = self._shared_rows(signals, needs, scaling) if graph is data.graph else {}
            missing = [channel for channel in needs.channels if channel not in shared]
            bank = fill_bank(signals, missing, nodes)
            bank |= {channel: x[nodes] for channel, x in shared.items()}
            if not needs.features:
                signals = replace(signals, features=np.empty((0, 0)))  # This frees them.
            return View(signals, nodes, bank)

        others = np.empty(0, np.int64)
        if needs.unlabelled and not data.inductive:
            others = np.delete(everyone, np.concatenate([split.train, split.val]))
            np.random.default_rng(0).shuffle(others)
            others = others[:_MAX_UNLABELLED].copy()  # A view would keep all of them in memory.
        first = split.train[:0] if data.inductive else split.train
        sizes = np.cumsum([len(first), len(split.val), len(others)])
        whole = view(data.graph, everyone, np.concatenate([first, split.val, others, split.test]))
        train, scaled = whole[: sizes[0]], [whole]
        if data.inductive:
            seen = data.graph.subgraph(split.train)
            scaled.append(train := view(seen, split.train, np.arange(seen.num_nodes)))
        fitted = {c: fit_channel(x, c.source, scaling.kind) for c, x in train.bank.items()}
        for channel, x in (item for one in scaled for item in one.bank.items()):
            fitted[channel].apply_in_place(x)
        unlabelled = whole[sizes[0] : sizes[2]] if needs.unlabelled and not data.inductive else None
        val, test = whole[sizes[0] : sizes[1]], whole[sizes[2] :]
        return Inputs(scaling, fitted, train, val, test, unlabelled)

    def _shared_rows(self, signals: Signals, needs: Needs, scaling: InputScaling) -> Bank:
        channels = [channel for channel in needs.channels if channel.source == "features"]
        cells = len(channels) * signals.graph.num_nodes * signals.features.shape[1]
        is_alike = scaling.kind.startswith("unit_")  # The other kinds follow the training rows.
        if not (self.shares_rows and is_alike and cells <= _MAX_SHARED_CELLS):
            return {}
        if list(self._shared) != channels or self._kind != scaling.kind:
            everyone = np.arange(signals.graph.num_nodes)
            self._shared = fill_bank(signals, channels, everyone)
            self._kind = scaling.kind
        return self._shared
