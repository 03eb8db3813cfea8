"""Model files of format 1, which may hold the ids and labels of their training nodes."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from gfnn_fast.data import Features
from gfnn_fast.features.known_labels import KnownLabels
from gfnn_fast.features.scaling import checked_rows, dense
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.learning.objectives import Objective

_AGREEMENT = 0.75


def upgraded(description: dict[str, Any], tensors: dict[str, Array]) -> dict[str, Any]:
    """The description as format 2 has it. Its one blend serves with labels and without."""
    names = description["class_names"]
    kind = "two classes" if len(names) == 2 else "classes"
    kind = "many labels" if description["multi_label"] else kind
    weights = [member["weight"] for member in description["members"]]
    blend = {"weights": weights, "threshold": None, "correction": None, "label_share": 1.0}
    return description | {
        "objective": {"kind": kind, "names": names},
        "without_labels": blend,
        "with_labels": [blend] if "known.ids" in tensors else [],
        "split": 0,
        "reading": None,
        "is_weighted": False,  # The file does not say, so no graph is refused.
        **description["about"],
    }


@dataclass(frozen=True)
class StoredLabels:
    """Labels by node id.

    Unrelated graphs often share ids, such as 0 to n - 1. So a sample of the nodes, the witnesses,
    also records a digest of its features and a neighbour, and the labels are placed only on a graph
    that bears most of the witnesses out.
    """

    ids: Array
    labels: Array
    folds: Array
    digests: Array  # Of the first nodes, which are the witnesses.
    neighbours: Array  # An id for each witness, which is its own if it has no edge.

    @classmethod
    def from_tensors(cls, tensors: dict[str, Array]) -> "StoredLabels":
        """Text ids are stored as the bytes of a JSON list."""
        texts = {k: json.loads(x.tobytes()) for k, x in tensors.items() if x.dtype == np.uint8}
        return cls(**tensors | {name: np.array(ids, object) for name, ids in texts.items()})

    def place(self, graph: Graph, features: Features, objective: Objective) -> KnownLabels | None:
        found = graph.id_index.find(np.concatenate([self.ids, self.neighbours]))
        positions, neighbours = np.split(found, [len(self.ids)])
        is_same_graph = self._recognises(graph, features, positions, neighbours)
        kept = np.flatnonzero((positions >= 0) & is_same_graph)
        kept = kept[np.argsort(positions[kept])]
        if not kept.size:
            return None
        signal = objective.sparse_signal(self.labels[kept])
        return KnownLabels(positions[kept], signal, self.folds[kept])

    def _recognises(
        self, graph: Graph, features: Features, positions: Array, neighbours: Array
    ) -> bool:
        present = np.flatnonzero(positions[: len(self.digests)] >= 0)
        if not present.size:
            return False
        nodes = positions[present]
        same_features = np.isclose(_digests(features, nodes), self.digests[present], 1e-5, 0)
        same_edges = [
            other in (-1, node) or other in _neighbours(graph, node)
            for node, other in zip(nodes, neighbours[present], strict=True)
        ]
        return bool(np.mean(same_features & same_edges) >= _AGREEMENT)


def _neighbours(graph: Graph, node: int) -> Array:
    return graph.indices[graph.indptr[node] : graph.indptr[node + 1]]


def _digests(features: Features, nodes: Array) -> Array:
    weights = 2 + np.sin(np.arange(features.shape[1]))
    return np.asarray(np.abs(dense(checked_rows(features, nodes)).astype(np.float64)) @ weights)
