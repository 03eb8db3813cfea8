"""The bank: the rows of some nodes in each channel, filtered once for learners to read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from gfnn_fast._support.features import row_blocks
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.scaling import Affine
from gfnn_fast.features.source import Channel, Scene
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.graph import with_types
from gfnn_fast.graph.parts import ball

Bank: TypeAlias = dict[Channel, Array]


@dataclass(frozen=True, eq=False)
class View:
    """Some nodes of a scene, with their rows of the bank. `scaling` has been applied to those."""

    scene: Scene
    nodes: Array
    bank: Bank
    scaling: Mapping[Channel, Affine]

    @classmethod
    def of(cls, scene: Scene, nodes: Array, scaling: Mapping[Channel, Affine]) -> "View":
        """It holds the channels that `scaling` names."""
        return cls.scaled(scene, nodes, fill_bank(scene, scaling, nodes), scaling)

    @classmethod
    def scaled(
        cls, scene: Scene, nodes: Array, bank: Bank, scaling: Mapping[Channel, Affine]
    ) -> "View":
        """It takes the bank over, and scales it in place."""
        scene.workspace.each(lambda one: scaling[one].apply_in_place(bank[one]), bank)
        return cls(scene, nodes, bank, scaling)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, part: slice | Array) -> "View":
        bank = {channel: x[part] for channel, x in self.bank.items()}
        return replace(self, nodes=self.nodes[part], bank=bank)

    def at(self, nodes: Array, channels: Iterable[Channel]) -> "View":
        """Other nodes of the same scene, with some of the channels."""
        return View.of(self.scene, nodes, {one: self.scaling[one] for one in channels})

    def given(self, labels: KnownLabels | None) -> "View":
        """The same nodes when other labels are known."""
        changed = {one: self.scaling[one] for one in self.bank if one.source.reads_labels}
        fresh = View.of(replace(self.scene, labels=labels), self.nodes, changed)
        return replace(self, scene=fresh.scene, bank=self.bank | fresh.bank)

    def silenced(self, channels: Sequence[Channel]) -> "View":
        """The same nodes when these channels say nothing: each holds its mean in training."""
        if not channels:
            return self
        scaling = {one: replace(self.scaling[one], factor=np.zeros(1)) for one in channels}
        bank = self.bank | {one: np.zeros_like(self.bank[one]) for one in channels}
        return replace(self, bank=bank, scaling={**self.scaling, **scaling})

    def joined(self, channels: Sequence[Channel], part: slice | Array = slice(None)) -> Array:
        """These rows of the channels side by side. The result must not be written to."""
        parts = [self.bank[channel][part] for channel in channels]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def gathered(self, channels: Sequence[Channel], rows: Array) -> Array:
        """`joined` for many ascending rows, in an array of the workspace."""
        if len(channels) == 1 and len(rows) == len(self):
            return self.bank[channels[0]]
        result = self.scene.workspace.empty(len(rows), total_width(channels))
        for part in row_blocks(*result.shape):
            result[part] = self.joined(channels, rows[part])
        return result

    def blocks(self, channels: Sequence[Channel], width: int = 0) -> Iterator[tuple[slice, Array]]:
        """`joined`, a few rows at a time. `width` counts the columns that are made of each row."""
        for part in row_blocks(len(self), max(total_width(channels), width)):
            yield part, self.joined(channels, part)


def total_width(channels: Iterable[Channel]) -> int:
    return sum(channel.source.width for channel in channels)


def fill_bank(scene: Scene, channels: Iterable[Channel], nodes: Array) -> Bank:
    """The nodes' unscaled rows. Channels of one source share its signal and their hops."""
    bank, groups = {}, defaultdict(list)
    for channel in channels:
        bank[channel] = scene.workspace.empty(len(nodes), channel.source.width)
        follows_hop = channel.source.reads_edges and not channel.source.has_own_edges
        groups[channel.source, follows_hop and channel.hop.along].append(channel)
    for (source, _), group in groups.items():
        if source.reads_labels and scene.labels is None:
            for one in group:
                bank[one][:] = 0  # That is what such a channel holds where no label is in reach.
        elif len(nodes) and source.width:
            source.fill(scene, [one.hop for one in group], nodes, [bank[one] for one in group])
    return bank


def around(scene: Scene, nodes: Array, reach: float) -> tuple[Scene, Array]:
    """No more of the scene than lies within `reach` of the nodes, and their positions in it."""
    near = neighbourhood(scene.graph, nodes, reach)
    if len(near) == scene.graph.num_nodes:
        return scene, nodes
    labels = scene.labels and scene.labels.among(near)
    part = replace(scene, graph=cut_out(scene.graph, near), rows=scene.rows[near], labels=labels)
    return part, np.searchsorted(near, nodes)


def neighbourhood(graph: Graph, nodes: Array, reach: float) -> Array:
    """The ascending positions within `reach` of `nodes`, or all once that passes half the edges.

    On a directed graph it is all of them, since no loop can stand in for both degrees of a node.
    """
    if graph.is_directed or np.isinf(reach):
        return np.arange(graph.num_nodes)
    near = ball(graph.adjacency, nodes, int(reach), most_entries=graph.indices.size // 2)
    return np.arange(graph.num_nodes) if near is None else near.nodes


def cut_out(graph: Graph, nodes: Array) -> Graph:
    """The subgraph of a neighbourhood, with the edges that leave it turned into loops.

    This is `Operator.restrict` for networks that need a `Graph` to filter on. Every degree is kept,
    and only the outermost nodes get a loop, which a filter that reaches no further has no hop left
    to use. So the centre's filtered rows are those of the whole graph.
    """
    inner = graph.subgraph(nodes)
    loops = sp.diags_array(np.maximum(graph.degrees[nodes] - inner.degrees, 0))
    return with_types(Graph.from_scipy(inner.to_scipy() + loops, self_loops="keep"), inner.types)
