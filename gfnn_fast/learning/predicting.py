"""From a trained model and a user's data to predictions, and those as a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from gfnn_fast._support.blas import single_threaded_blas
from gfnn_fast._support.warning import warn
from gfnn_fast.data import Dataset, Features
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.graph import Graph
from gfnn_fast.graph.joining import chosen_nodes
from gfnn_fast.io.formats.array_ids import id_columns
from gfnn_fast.learning.mismatches import cautions, suited
from gfnn_fast.learning.model import Model
from gfnn_fast.learning.storage.model_file import Fitted

NO_NODES = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class ModelInput:
    """The data as one model can use it.

    `is_known` marks the nodes whose labels may be read, and `labels` has those that the model uses.
    `cautions` says what the user should know about the data.
    """

    model: Model
    data: Dataset
    features: Features
    is_known: Array
    labels: KnownLabels | None
    cautions: list[str]

    @classmethod
    def of(
        cls, fitted: Fitted, data: Dataset, known: ArrayLike | None, hidden: Array = NO_NODES
    ) -> "ModelInput":
        """The labels of the positions `hidden` are not used, even if they are `known`."""
        check_data(data)
        model, data = fitted.model, suited(fitted, data)
        features, is_known = model.features_of(data), np.zeros(data.graph.num_nodes, bool)
        if fitted.stored_labels and known is None:
            labels = fitted.stored_labels.place(data.graph, features, model.objective)
            labels = labels and labels.without(hidden)
            is_known[labels.positions if labels else NO_NODES] = True
            found = cautions(fitted, data, NO_NODES, labels, None)
            return cls(model, data, features, is_known, labels, found)
        default = fitted.held_out.readable(data) if known is None else None
        named = default.nodes if default else positions_of(data, known, "known")
        is_known[named], is_known[hidden] = data.labelled[named], False
        nodes, labels = np.flatnonzero(is_known), None
        if model.reads_labels and nodes.size:
            targets, is_learned = model.objective.targets(data, nodes)
            if is_learned.any():
                labels = model.known(data.graph, nodes[is_learned], targets[is_learned])
        found = cautions(fitted, data, nodes, labels, default)
        return cls(model, data, features, is_known, labels, found)

    @property
    def usual_nodes(self) -> Array:
        """Those of the types that had labels. A model has learned nothing about the others.

        A two-sided graph, which has a single relation, has both sides predicted.
        """
        graph = self.data.graph
        names = [name for name in self.model.node_types if name in graph.sides]
        if not names or len(graph.relations) == 1:
            return np.arange(graph.num_nodes)
        return np.sort(np.concatenate(list(map(graph.nodes_of, names))))

    @single_threaded_blas()
    def predict(self, nodes: Array, workspace: Workspace) -> "Prediction":
        found = self.model.predict(self.data.graph, self.features, nodes, self.labels, workspace)
        return Prediction(self, nodes, *found)


@dataclass(frozen=True, eq=False)
class Prediction:
    given: ModelInput
    nodes: Array
    rows: Array  # Probabilities, or one value, for each node.
    threshold: Array | None  # For each node, the probability from which a rare class is flagged.

    def table(self, part: slice = slice(None), probabilities: bool = True) -> pa.Table:
        """Some of the rows, with the ids of their nodes."""
        objective, nodes, rows = self.given.model.objective, self.nodes[part], self.rows[part]
        columns = objective.columns(rows, None if self.threshold is None else self.threshold[part])
        if probabilities and objective.task != "regression":
            columns += [(f"p({name})", x) for name, x in zip(objective.names, rows.T, strict=True)]
        columns.append(("label_given", self.given.is_known[nodes].astype(np.int8)))
        return table_about(self.given.data.graph, nodes, columns)


def table_about(graph: Graph, nodes: Array, columns: list[tuple[str, Array]]) -> pa.Table:
    """The columns behind those that name these nodes."""
    names, cells = zip(*id_columns(graph, nodes.astype(np.int64)).items(), *columns, strict=True)
    arrays = [pa.array(one, pa.string() if one.dtype == object else None) for one in cells]
    return pa.Table.from_arrays(arrays, names)


def check_data(data: object) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(
            f"expected a Dataset, not {type(data).__name__}; "
            "build one with Dataset(graph, features, labels), load_dataset or read_tables"
        )


def positions_of(data: Dataset, nodes: Any, name: str) -> Array:
    """The positions that the argument `name` gives, or all for None."""
    check_data(data)
    graph = data.graph
    if nodes is None:
        return np.arange(graph.num_nodes)
    positions = chosen_nodes(graph, nodes, name)
    if len(positions) == graph.num_nodes > 2 and positions.max() <= 1:
        raise ValueError(f"{name} has a 0 or 1 for each node; make it a mask with .astype(bool)")
    # A column of a table has a name, which an array of positions lacks.
    is_column = nodes is vars(graph).get("node_ids") or getattr(nodes, "name", None)
    if graph.has_own_ids and is_column and np.asarray(nodes).dtype != bool:
        as_ids = graph.id_index.find(np.asarray(nodes))
        if (as_ids >= 0).all() and not np.array_equal(as_ids, positions):
            warn(
                f"{name} is read as positions, but it looks like a column of ids, which are other "
                "nodes here; use predictions(data, ids=...) or data.graph.index_of(ids)"
            )
    return positions
