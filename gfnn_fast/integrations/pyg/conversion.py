"""From the edges of PyG's `Data` and `HeteroData` to our `Graph`."""

import operator
from typing import Any, SupportsIndex

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch_geometric import EdgeIndex, Index
from torch_geometric.data import Data, HeteroData

from gfnn_fast._support.arguments import in_range, whole_numbers
from gfnn_fast.graph import Graph, Merge, SelfLoops
from gfnn_fast.graph.building import AsymmetryError, Builder, Built, checked_size
from gfnn_fast.graph.graph import assemble, from_contents
from gfnn_fast.graph.typed import from_matrices
from gfnn_fast.graph.weights import rounding_of

# Even float64 weights may have been computed in float32, for each direction, as gcn_norm does.
_LEAST_ROUNDING = 1e-6


def graph_from_pyg(
    data: Any,
    self_loops: SelfLoops = "drop",
    symmetrize: bool = False,
    *,
    directed: bool | None = None,
) -> Graph:
    """The graph as PyG reads it: `edge_weight` applies, and parallel edges add up.

    Args:
        data: A `Data` with an `edge_index`, or a `HeteroData`, which gives a typed graph.
        self_loops: "drop" leaves out the input's own loops, since `gamma` adds loops when you
            filter. "keep" keeps them.
        symmetrize: Whether to drop the directions, as in `Graph.from_scipy`.
        directed: By default the graph is directed if some edge has no equal reverse. True always
            makes it so, and False refuses such an edge. A typed graph is directed only on request,
            and its relations keep their directions either way.
    """
    if isinstance(data, HeteroData):
        return _typed_graph(data, self_loops, bool(directed))
    return graph_from_tensors(*edges_of(data), data.num_nodes, self_loops, symmetrize, directed)


def _typed_graph(data: Any, self_loops: SelfLoops, directed: bool) -> Graph:
    """The nodes come type by type, in the order of `to_homogeneous`."""
    counts, matrices = {name: data[name].num_nodes for name in data.node_types}, {}
    for relation, edges in data.edge_items():
        shape: Any = counts.get(relation[0]), counts.get(relation[2])
        if "edge_index" not in edges or None in shape:
            raise ValueError(
                f"the relation {relation} needs an edge_index, and both of its node types need "
                "an x or a num_nodes"
            )
        ends, weights = _checked_edges(edges.edge_index, edges.get("edge_weight"))
        name = f"the edge_index of {relation}"
        places = (
            in_range(whole_numbers(e, name), name, n) for e, n in zip(ends, shape, strict=True)
        )
        values = np.ones(ends.shape[1]) if weights is None else weights.astype(np.float64)
        cells: Any = values, tuple(places)
        matrices[relation] = sp.csr_array(cells, shape)
    counts = {name: count or 0 for name, count in counts.items()}
    return from_contents(from_matrices(matrices, None, self_loops, None, directed, counts))


def _checked_edges(
    edge_index: torch.Tensor, edge_weight: torch.Tensor | None
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    ends = as_array(edge_index)
    if ends.ndim != 2 or len(ends) != 2:
        raise ValueError(f"edge_index needs two rows, but has shape {ends.shape}")
    weights = None if edge_weight is None else as_array(edge_weight)
    if weights is not None and weights.shape != ends.shape[1:]:
        raise ValueError(f"edge_weight needs one number an edge, but has shape {weights.shape}")
    return ends, weights


def edges_of(data: Any) -> tuple[torch.Tensor, torch.Tensor | None]:
    """`edge_index` and `edge_weight`."""
    edge_index = data.edge_index if isinstance(data, Data) else None
    if edge_index is None:
        raise TypeError("expected a homogeneous PyG Data object with an edge_index")
    return edge_index, data.edge_weight


def graph_from_tensors(
    edge_index: torch.Tensor,
    edge_weight: torch.Tensor | None,
    num_nodes: SupportsIndex,
    self_loops: SelfLoops,
    symmetrize: bool = False,
    directed: bool | None = None,
) -> Graph:
    ends, weights = _checked_edges(edge_index, edge_weight)
    positions = whole_numbers(ends.ravel(), "edge_index")
    nodes, edges = checked_size(operator.index(num_nodes), ends.shape[1]), ends.shape[1]
    both = in_range(positions, "edge_index.flatten()", nodes)
    rows, columns = both[:edges], both[edges:]
    if symmetrize:
        values = np.ones(edges) if weights is None else weights.astype(np.float64)
        summed = sp.csr_array((values, (rows, columns)), (nodes, nodes))
        return Graph.from_scipy(summed, True, directed=bool(directed), self_loops=self_loops)

    rounding = 0.0 if weights is None else max(rounding_of(weights.dtype), _LEAST_ROUNDING)

    def build(is_directed: bool) -> Graph:
        def entries(merge: Merge) -> Built:
            builder = Builder(self_loops, merge, None, is_directed)
            return builder.from_entries(nodes, rows, columns, weights, rounding)

        # Most graphs have neither weights nor parallel edges, and then need no sums.
        built = entries("sum" if weights is not None else None)
        if weights is None and built.adjacency.indices.size + built.cleaning.loops_dropped < edges:
            built = entries("sum")
        return assemble(*built, ids=None, directed=is_directed)

    try:
        return build(bool(directed))
    except AsymmetryError as error:
        if directed is None:
            return build(is_directed=True)
        raise AsymmetryError(
            f"{str(error).partition(';')[0]}; an undirected graph is needed here, so apply "
            "torch_geometric.transforms.ToUndirected() first"
        ) from None


def as_array(tensor: torch.Tensor) -> NDArray[Any]:
    if isinstance(tensor, (EdgeIndex, Index)):
        tensor = tensor.as_tensor()
    if tensor.dtype == torch.bfloat16:  # NumPy has no such type.
        tensor = tensor.float()
    return tensor.numpy(force=tensor.requires_grad or not tensor.is_cpu)
