"""The explanation of one node, or of the data as a whole."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from gfnn_fast._support.blas import single_threaded_blas
from gfnn_fast._support.scratch import blocks
from gfnn_fast._support.text import counted
from gfnn_fast.data import Dataset
from gfnn_fast.data.labels import in_turns, strata
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.source import EVIDENCE, Scene
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.graph import Graph
from gfnn_fast.graph.types import Relation, written
from gfnn_fast.learning.explaining import display
from gfnn_fast.learning.explaining.narrowing import Effects, narrowed
from gfnn_fast.learning.explaining.occlusion import Absence, Occlusion
from gfnn_fast.learning.explaining.surroundings import apart, neighbours
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.predicting import NO_NODES, ModelInput, Prediction, table_about
from gfnn_fast.schema import Encoding

# The data as a whole is explained by a sample of its nodes, which is chosen from a larger pool.
_SAMPLE_NODES, _POOL_NODES = 128, 4096
# The trials of one table predict on so many times the nodes that a plain prediction reads, as if
# those lay within the bounds.
_WORK_FOR_ONE, _WORK_FOR_ALL, _READ = 1, 5, (1 << 11, 1 << 15)
# These bound the nodes in the surroundings of one node, and around each node of the sample.
_LEAST_FOR_ONE, _MOST_FOR_ONE, _LEAST_FOR_EACH, _MOST_FOR_EACH = 32, 2048, 2, 16
_NEIGHBOURS_AT_ONCE = 128


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What predictions rest on. Print it, or let a notebook draw it.

    Each table is an Arrow table, with the most important row first. An `importance` is how far the
    log-odds of the answer, or the predicted value, move when that input is taken away. For one
    node there is also the `effect`, which is positive if the input speaks for the answer or raises
    the value.

    Attributes:
        inputs: Each kind of evidence, as `input`: "own features", "neighbours' features", "known
            labels" and "structure".
        columns: Each of your columns, as `column`. Those of an array are "feature 1" and so on.
            The `edge_columns` are among them.
        neighbours: For one node, each neighbour's `id`, and its `label` if the model read it.
        prediction: For one node, its row of `predictions`.
        relations: For a typed graph, each `relation`, such as "paper:by:author". Its figure is for
            the metapaths that take it and for its own edges' values, and not for the merged graph.
        notes: What was measured, and where the figures are only estimates.
    """

    inputs: pa.Table
    columns: pa.Table
    neighbours: pa.Table | None
    prediction: pa.Table | None
    notes: tuple[str, ...]
    relations: pa.Table | None = None

    def to_dict(self) -> dict[str, Any]:
        """The attributes as values that JSON can hold. A table becomes a list of rows."""
        return {k: x.to_pylist() if isinstance(x, pa.Table) else x for k, x in vars(self).items()}

    def __str__(self) -> str:
        return display.as_text(*self._shown())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        """IPython calls this to draw the tables as bars."""
        return display.as_html(*self._shown())

    def _shown(self) -> tuple[pa.Table | None, dict[str, pa.Table | None], tuple[str, ...]]:
        tables = {"Evidence": self.inputs, "Columns": self.columns, "Relations": self.relations}
        return self.prediction, tables | {"Neighbours": self.neighbours}, self.notes


@single_threaded_blas()
def explanation_of(given: ModelInput, node: int | None, workspace: Workspace) -> Explanation:
    occlusion, is_one = _occlusion(given, node, workspace), node is not None
    read = int(np.clip(occlusion.view.scene.graph.num_nodes, *_READ))
    room = (_WORK_FOR_ONE if is_one else _WORK_FOR_ALL) * read
    least = _LEAST_FOR_ONE if is_one else _LEAST_FOR_EACH * len(occlusion.nodes)
    names, column_of = _columns(given)

    def without_columns(groups: list[Array], size: int) -> Array:
        absences = [Absence(np.flatnonzero(np.isin(column_of, group))) for group in groups]
        return occlusion.without(absences, size)

    inputs = _inputs(occlusion, room // len(EVIDENCE))
    weights = np.bincount(column_of, occlusion.unusual_shares(room // len(EVIDENCE)), len(names))
    columns = narrowed(weights, without_columns, room, least)
    of_edges, relations = occlusion.model.edge_columns, occlusion.model.relations
    exact = occlusion.without_channels([*of_edges.values(), *relations.values()])
    names += [f"edges:{name}" if name in names else name for name in of_edges]
    edges = _measured(exact[: len(of_edges)])
    sizes, signed = np.append(columns.sizes, edges.sizes), np.append(columns.signed, edges.signed)
    columns = Effects(sizes, signed, columns.grouped)
    near, grouped = _neighbours(given.data, occlusion, room) if is_one else (None, 0)
    return Explanation(
        _ranked(pa.table({"input": EVIDENCE}), inputs, is_one),
        _ranked(pa.table({"column": pa.array(names, pa.string())}), columns, is_one),
        near,
        Prediction(given, occlusion.nodes, *occlusion.predicted).table() if is_one else None,
        _notes(occlusion, is_one, {"column": columns.grouped, "neighbour": grouped}),
        _relations(
            given.data.graph, dict(zip(relations, exact[len(of_edges) :], strict=True)), is_one
        ),
    )


def _relations(graph: Graph, effects: dict[Relation, Array], is_one: bool) -> pa.Table | None:
    """A relation that the model does not single out has no effect."""
    if graph.types.is_plain:
        return None
    found = [_measured(effects.get(one, np.zeros(1))[None]) for one in graph.relations]
    sizes, signed = np.array([one[:2] for one in found]).reshape(-1, 2).T
    table = pa.table({"relation": list(map(written, graph.relations))})
    return _ranked(table, Effects(sizes, signed, 0), is_one)


def _measured(effects: Array) -> Effects:
    """From a row for each input, with its effect on each node."""
    return Effects(np.abs(effects).mean(axis=1), effects.mean(axis=1), 0)


def _occlusion(given: ModelInput, node: int | None, workspace: Workspace) -> Occlusion:
    graph, labels = given.data.graph, given.labels
    model, scene = given.model.on(graph, given.features, labels, workspace)
    if node is None:
        nodes = _sample(model, scene, given.is_known)
        labels, most = labels and labels.without(nodes), _MOST_FOR_EACH * len(nodes)
    else:
        nodes = np.array([node])
        labels = labels and next(labels.groups(nodes))[0]
        most = _MOST_FOR_ONE
    return Occlusion(model, replace(scene, labels=labels), nodes, most)


def _sample(model: Model, scene: Scene, is_known: Array) -> Array:
    """Nodes of the labelled types that no edge joins.

    The answers take turns to bring one, so a rare class counts.
    """
    alike = np.concatenate([NO_NODES, *map(scene.nodes_of, model.node_types)])
    order = np.random.default_rng(0).permutation(alike if alike.size else len(is_known))
    # Nodes whose labels are not given come first, since those are what a model is used on.
    order = np.append(order[~is_known[order]], order[is_known[order]])
    pool = order[: np.clip(np.count_nonzero(~is_known[order]), _SAMPLE_NODES, _POOL_NODES)]
    answers = strata(model.objective.decide(*model.combine(model.view_around(scene, pool))))
    return apart(scene.graph, pool[in_turns(answers)][:_SAMPLE_NODES])


def _inputs(occlusion: Occlusion, size: int) -> Effects:
    every, effects = np.arange(occlusion.model.num_features), np.zeros((2, len(occlusion.nodes)))
    if every.size:
        effects = occlusion.without([Absence(every, others=False), Absence(every, own=False)], size)
    effects = np.vstack([effects, occlusion.without_labels(), occlusion.without_structure()])
    return _measured(effects)


def _columns(given: ModelInput) -> tuple[list[str], Array]:
    """The names of the user's columns, and the number of the column that each feature is from."""
    encoding = given.model.encoding or Encoding((), given.model.num_features)
    names = [column.name for column in encoding.columns]
    names += Encoding((), encoding.array_width).feature_names
    widths = [column.width for column in encoding.columns] + [1] * encoding.array_width
    return names, np.repeat(np.arange(len(names)), widths)


def _neighbours(data: Dataset, occlusion: Occlusion, room: int) -> tuple[pa.Table, int]:
    """Their table, and how many of them were only tried in groups."""
    near = np.setdiff1d(neighbours(data.graph, occlusion.nodes)[1], occlusion.nodes)

    def without_nodes(groups: list[Array], size: int) -> Array:
        # Each copy holds all groups of its batch, so those of a hub go a few at a time.
        absences = [Absence(nodes=near[group]) for group in groups]
        batches = blocks(len(groups), max(_NEIGHBOURS_AT_ONCE // max(map(len, groups)), 1))
        return np.concatenate([occlusion.without(absences[batch], size) for batch in batches])

    weights = np.full(len(near), float(occlusion.reach > 0))
    least = min(len(near), _NEIGHBOURS_AT_ONCE) + _LEAST_FOR_ONE
    effects = narrowed(weights, without_nodes, room, least)
    labels = _labels(data, near, occlusion.scene.labels)
    table = table_about(data.graph, near, []).append_column("label", labels)
    return _ranked(table, effects, is_signed=True), effects.grouped


def _labels(data: Dataset, nodes: Array, known: KnownLabels | None) -> pa.Array:
    """The labels as the user wrote them. One that the model did not read is null."""
    is_unread = ~(np.isin(nodes, known.positions if known else NO_NODES) & data.labelled[nodes])
    labels, names = data.labels[nodes], np.array([*data.class_names, ""], object)
    if data.task == "regression":
        return pa.array(labels, mask=is_unread)
    cells = (
        [", ".join(names[np.flatnonzero(row)]) for row in labels]
        if data.multi_label
        else names[labels]
    )
    return pa.array(list(cells), pa.string(), mask=is_unread)


def _ranked(table: pa.Table, effects: Effects, is_signed: bool) -> pa.Table:
    table = table.append_column("importance", pa.array(effects.sizes))
    table = table.append_column("effect", pa.array(effects.signed)) if is_signed else table
    return table.take(np.argsort(-effects.sizes, kind="stable"))


def _notes(occlusion: Occlusion, is_one: bool, grouped: dict[str, int]) -> tuple[str, ...]:
    is_value = occlusion.model.objective.task == "regression"
    moved = "the predicted value" if is_value else "the log-odds of the answer"
    notes = [
        f"Each figure is what an input adds to {moved}."
        if is_one
        else f"Each figure is how far {moved} {'moves' if is_value else 'move'} without an input, "
        f"on average over {counted(len(occlusion.nodes), 'node')}.",
        "Inputs that say the same thing can stand in for each other, and then each looks small.",
        "The figures for features and neighbours are estimates, from a sample of the surroundings.",
    ]
    notes += [
        f"{counted(count, noun)} were tried only in groups, and share their groups' figures."
        for noun, count in grouped.items()
        if count
    ]
    return tuple(notes)
