"""The bank: signals on the nodes, each filtered once, for networks to read by rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
import torch

from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._engine.norms import NORMS, Norm
from gfnn_fast._support.arguments import one_of, real_number
from gfnn_fast.data import Features
from gfnn_fast.filters import Filter
from gfnn_fast.graph import Graph
from gfnn_fast.graph.parts import ball
from gfnn_fast.learning.inputs import structure
from gfnn_fast.learning.inputs.directions import ALONG, Along, oriented
from gfnn_fast.learning.inputs.edge_weights import WEIGHT_COLUMNS, weight_statistics
from gfnn_fast.learning.inputs.known_labels import FOLDS, KnownLabels
from gfnn_fast.learning.inputs.workspace import Array, Workspace
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.propagation import propagate

# "labels" are sums of the known labels nearby, and "votes" their means. "roles" and "twins" come
# from `structure`, and the filter of "twins" only says how far it looks. "weights" come from
# `edge_weights`.
SOURCES = ("features", "degree", "weights", "labels", "votes", "roles", "twins")


@dataclass(frozen=True)
class Channel:
    """One source through one filter, which gathers along the edges that `along` names.

    Degrees and weights are those of the same edges. `unit` is the usual weight in training.
    """

    filter: Filter
    norm: Norm = "rw"
    gamma: float = 1.0
    source: str = "features"
    along: Along = "in"
    unit: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.filter, Filter):
            raise TypeError(f"filter must be a Filter or text such as 'low:2', not {self.filter!r}")
        one_of(self.source, "source", SOURCES)
        one_of(self.norm, "norm", NORMS)
        one_of(self.along, "along", ALONG)
        real_number(self.unit, "unit", positive=True)
        object.__setattr__(self, "gamma", real_number(self.gamma, "gamma"))

    @property
    def is_labels(self) -> bool:
        return self.source in ("labels", "votes", "twins")

    @property
    def is_own_features(self) -> bool:
        return self.source == "features" and str(self.filter) == "low:0"

    def width(self, features: int, outputs: int) -> int:
        widths = {
            "features": features,
            "degree": 1,
            "weights": WEIGHT_COLUMNS,
            "roles": structure.ROLE_COLUMNS,
        }
        return widths.get(self.source, outputs)

    def hops(self, graph: Graph) -> int:
        operator = laplacian(oriented(graph, self.along), self.norm, self.gamma)
        # A cut-out keeps the degrees of its outermost nodes, but not their single edges.
        return operator.expand([self.filter]).hops + (self.source == "weights")

    @property
    def depends_on_whole_graph(self) -> bool:
        """Whether the filter's series is chosen by the degrees of all nodes, near or far."""
        return self.norm == "none" or (self.norm == "rw" and self.filter.tol is not None)

    def __str__(self) -> str:
        name = self.source + {"in": "", "out": " reversed"}.get(self.along, " undirected")
        if str(self.filter) == "low:0" or self.source == "twins":
            return name
        return f"{name} {self.filter} ({self.norm}, gamma {self.gamma:g})"


Bank: TypeAlias = dict[Channel, Array]


@dataclass(frozen=True)
class Signals:
    """A graph and the sources on it. `features` are scaled. All filtering shares `workspace`."""

    graph: Graph
    features: Features
    labels: KnownLabels | None
    objective: Objective
    workspace: Workspace


@dataclass(frozen=True)
class View:
    """Some nodes of a graph, with their rows of the bank."""

    signals: Signals
    nodes: Array
    bank: Bank

    def __getitem__(self, part: slice | Array) -> "View":
        return View(self.signals, self.nodes[part], {c: x[part] for c, x in self.bank.items()})

    def without_labels(self) -> "View":
        """Zero is what a channel of labels holds where none is in reach."""
        bank = {c: np.zeros(x.shape, x.dtype) if c.is_labels else x for c, x in self.bank.items()}
        return View(replace(self.signals, labels=None), self.nodes, bank)


def fill_bank(signals: Signals, channels: Sequence[Channel], rows: Array) -> Bank:
    """The `rows` of every channel. Channels of one source and Laplacian share their hops."""
    groups, workspace = defaultdict(list), signals.workspace
    for channel in channels:
        groups[channel.source, channel.along, channel.unit, channel.norm, channel.gamma].append(
            channel
        )
    sizes = signals.features.shape[1], signals.objective.width
    bank = {one: workspace.empty(len(rows), one.width(*sizes)) for one in channels}
    for (source, along, unit, _, _), group in groups.items():
        graph, out = oriented(signals.graph, along), [bank[channel] for channel in group]
        if source == "features":
            _filter(graph, signals.features, group, rows, out, workspace)
        elif source == "degree":
            degrees = np.log1p(graph.degrees)[:, None].astype(np.float32)
            _filter(graph, degrees, group, rows, out, workspace)
        elif source == "weights":
            _filter(graph, weight_statistics(graph, unit), group, rows, out, workspace)
        elif source == "roles":
            limits = {
                "threads": torch.get_num_threads(),
                "memory": workspace.for_filter(graph, None),
            }
            out[0][:] = structure.roles(graph, group[0].filter, rows, **limits)
        elif source == "twins":
            known = signals.labels
            out[0][:] = structure.labels_of_twins(graph, known, rows) if known else 0
        else:
            _spread_labels(replace(signals, graph=graph), group, rows, out)
    return bank


def neighbourhood(graph: Graph, nodes: Array, hops: int) -> Array:
    """The ascending positions within `hops` of `nodes`, or all once that passes half the edges.

    On a directed graph it is all of them, since no loop can stand in for both degrees of a node.
    """
    if graph.is_directed:
        return np.arange(graph.num_nodes)
    near = ball(graph.adjacency, nodes, hops, most_entries=graph.indices.size // 2)
    return np.arange(graph.num_nodes) if near is None else near.nodes


def cut_out(graph: Graph, nodes: Array) -> Graph:
    """The subgraph of a neighbourhood, with the edges that leave it turned into loops.

    This is `Operator.restrict` for networks that need a `Graph` to filter on. Every degree is kept,
    and only the outermost nodes get a loop, which a filter that reaches no further has no hop left
    to use. So the centre's filtered rows are those of the whole graph.
    """
    inner = graph.subgraph(nodes)
    loops = sp.diags_array(np.maximum(graph.degrees[nodes] - inner.degrees, 0))
    return Graph.from_scipy(inner.to_scipy() + loops, self_loops="keep")


def _filter(
    graph: Graph,
    x: Features,
    group: list[Channel],
    rows: Array,
    out: list[Array],
    workspace: Workspace,
    also_held: int = 0,
) -> None:
    propagate(
        graph,
        x,
        [channel.filter for channel in group],
        norm=group[0].norm,
        gamma=group[0].gamma,
        rows=rows,
        out=out,
        memory=workspace.for_filter(graph, x, also_held),
        threads=torch.get_num_threads(),
    )


def _spread_labels(signals: Signals, group: list[Channel], rows: Array, out: list[Array]) -> None:
    """Filter the known labels fold by fold, leaving a labelled node's own fold out of its row."""
    for total in out:
        total[:] = 0
    if (known := signals.labels) is None:
        return
    are_votes = group[0].source == "votes"
    # A last column of ones counts the labels, for their mean.
    signal = np.column_stack([known.signal, np.ones(len(known))]) if are_votes else known.signal
    sums = [np.zeros((len(rows), signal.shape[1]), np.float32) for _ in out] if are_votes else out
    parts, folds = [np.empty(total.shape, np.float32) for total in sums], known.folds_of(rows)
    # Folds that none of the rows is in can be filtered together.
    batches = np.where(np.isin(known.folds, folds), known.folds, FOLDS)
    for batch in np.unique(batches):
        x = np.zeros((signals.graph.num_nodes, signal.shape[1]), np.float32)
        x[known.positions[batches == batch]] = signal[batches == batch]
        held = sum(each.nbytes for each in (x, *parts))
        _filter(signals.graph, x, group, rows, parts, signals.workspace, held)
        for total, part in zip(sums, parts, strict=True):
            part[folds == batch] = 0
            total += part
    for result, total in zip(out, sums, strict=True):
        if are_votes:
            result[:] = signals.objective.votes(total[:, :-1], np.maximum(total[:, -1:], 0))
        else:
            result *= known.strength
