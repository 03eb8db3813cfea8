"""Between PyG's features, labels and masks and our `Dataset`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch_geometric.data import Data, HeteroData

from gfnn_fast._support.arguments import node_positions
from gfnn_fast._support.features import feature_matrix, is_sparse
from gfnn_fast._support.text import listed
from gfnn_fast.data import Dataset, Split
from gfnn_fast.data.labels import has_fractions, label_array
from gfnn_fast.data.splits import PARTS
from gfnn_fast.integrations.pyg.conversion import as_array, graph_from_pyg
from gfnn_fast.integrations.pyg.splits import PART_NAMES, splits_from

_MOST_SPREADS_FROM_ZERO = 1000  # Within this, float32 keeps four digits of a spread.


def from_pyg(
    data: Any,
    *,
    directed: bool | None = None,
    symmetrize: bool = False,
    inductive: bool = False,
    task: str | None = None,
    label: str | None = None,
) -> Dataset:
    """Make a data set with `x` as features, `y` as labels, and a split for each column of masks.

    A part of a split is a mask or a list of positions, such as `valid_mask` or `train_idx`.

    Args:
        data: A `Data` with an `edge_index`, or a `HeteroData`. Each node type then has columns of
            its own, which are 0 for the other types.
        symmetrize: Whether to drop the directions, as in `Graph.from_scipy`.
        directed: By default the graph is directed if some edge has no equal reverse. True always
            makes it so, and False refuses such an edge. A typed graph is directed only on request.
        inductive: Whether training sees only the subgraph of the training nodes.
        task: "regression" if `y` holds values to predict. A `y` with fractions needs no such word,
            nor does data from `to_pyg`.
        label: The node type whose `y` is predicted, if several types of a `HeteroData` have one.
    """
    graph = graph_from_pyg(data, symmetrize=symmetrize, directed=directed)
    task = task or ("regression" if getattr(data, "task", None) == "regression" else None)
    stores = {
        name: data[name] if isinstance(data, HeteroData) else data for name in graph.node_types
    }
    counts, chosen = graph.types.counts(graph.num_nodes), _labelled_type(stores, label)
    store, nodes = stores[chosen], graph.nodes_of(chosen)
    y = getattr(store, "y", None)
    own = label_array(_labels_of_parts(store, len(nodes)) if y is None else as_array(y), len(nodes))
    labels = own
    if len(nodes) < graph.num_nodes:
        labels = np.full((graph.num_nodes, *own.shape[1:]), np.nan)
        labels[nodes] = own
    if task != "regression" and not has_fractions(labels):
        labels = np.nan_to_num(labels, nan=-1)
    parts = {name: _any_array(store[name]) for part in PART_NAMES for name in part if name in store}
    splits = [
        Split(*(nodes[getattr(split, part)] for part in PARTS))
        for split in splits_from(parts, len(nodes))
    ]
    features = _side_by_side({name: _features(stores[name], n) for name, n in counts.items()})
    return Dataset(graph, features, labels, splits, inductive=inductive, task=task)


def _labelled_type(stores: dict[str, Any], label: str | None) -> str:
    having = [name for name, store in stores.items() if "y" in store or "train_y" in store]
    if label is not None and label not in having:
        raise ValueError(
            f"label must be a node type that has a y ({listed(having)}), not {label!r}"
        )
    if label is None and having[1:]:
        raise ValueError(f"the node types {listed(having)} each have a y; choose one with label=")
    return label or next(iter(having or stores))


def _features(store: Any, nodes: int) -> Any:
    if (x := getattr(store, "x", None)) is None:
        return np.empty((nodes, 0), np.float32)
    if x.layout == torch.strided:
        return feature_matrix(as_array(x), nodes)
    entries = x.to_sparse_coo().coalesce()
    cells = as_array(entries.values()), tuple(as_array(entries.indices()))
    return sp.csr_array(cells, tuple(x.shape))


def _side_by_side(by_type: dict[str, Any]) -> Any:
    """Each type's rows with its own columns, which are sparse if any type's are.

    The columns go by the types' names, so the order in which those were added changes nothing.
    """
    blocks = list(by_type.values())
    if len(blocks) == 1:
        return blocks[0]
    widths = {name: by_type[name].shape[1] for name in sorted(by_type)}
    starts = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))
    width = sum(widths.values())
    if any(map(is_sparse, blocks)):
        rows = ((sp.csr_array(x), starts[name]) for name, x in by_type.items())
        moved = [
            sp.csr_array((x.data, x.indices + start, x.indptr), (x.shape[0], width))
            for x, start in rows
        ]
        return sp.vstack(moved, "csr")
    result, row = np.zeros((sum(map(len, blocks)), width), np.result_type(*blocks)), 0
    for name, x in by_type.items():
        result[row : row + len(x), starts[name] : starts[name] + widths[name]] = x
        row += len(x)
    return result


def _labels_of_parts(data: Any, nodes: int) -> NDArray[np.float64]:
    """PyG's `Entities` has no `y`, but a `train_y` with a label for each node of `train_idx`."""
    labels = np.full(nodes, np.nan)
    for part in PARTS:
        if f"{part}_y" in data and f"{part}_idx" in data:
            positions = node_positions(_any_array(data[f"{part}_idx"]), f"{part}_idx", nodes)
            given = _any_array(data[f"{part}_y"]).ravel()
            if given.size != positions.size:
                raise ValueError(f"{part}_y needs one label for each node of {part}_idx")
            labels[positions] = given
    return labels


def to_pyg(data: Dataset) -> Any:
    """Copy a data set into a `Data`, in which an undirected edge runs both ways.

    Args:
        data: The data set. If it has several splits, each mask gets a column for each.
    """
    graph, matrix = data.graph, data.graph.to_scipy().tocoo()
    features = data.features if isinstance(data.features, np.ndarray) else data.features.toarray()
    result = Data(
        x=torch.tensor(features, dtype=torch.float32, device="cpu"),
        edge_index=torch.tensor(
            np.stack([matrix.row, matrix.col]), dtype=torch.int64, device="cpu"
        ),
        y=torch.tensor(data.labels, dtype=_label_type(data), device="cpu"),
    )
    if data.task == "regression":
        result.task = data.task
    if graph.weights is not None:
        result.edge_weight = torch.tensor(matrix.data, dtype=torch.float32, device="cpu")
    for part in PARTS if data.splits else ():
        mask = np.zeros((graph.num_nodes, len(data.splits)), bool)
        for column, split in enumerate(data.splits):
            mask[getattr(split, part), column] = True
        result[f"{part}_mask"] = torch.from_numpy(mask).squeeze(1)
    return result


def _label_type(data: Dataset) -> torch.dtype:
    """PyG's usual types, or float64 for values that float32 would blur."""
    if data.task != "regression":
        return torch.float32 if data.multi_label else torch.int64
    values = data.labels[data.labelled]
    if values.size and np.abs(values).max() > _MOST_SPREADS_FROM_ZERO * values.std():
        return torch.float64
    return torch.float32


def _any_array(value: Any) -> NDArray[Any]:
    return as_array(value) if isinstance(value, torch.Tensor) else np.asarray(value)
