"""PyG's three slow graph transforms, with its arguments, attribute names and conventions.

People call them once for each of thousands of molecules, where reading an attribute of a `Data`
takes as long as a hop. So each attribute is read once.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.autograd.forward_ad import unpack_dual
from torch_geometric.transforms import BaseTransform
from torch_geometric.transforms.add_positional_encoding import add_node_attr

from gfnn_fast import filters
from gfnn_fast._engine.laplacian import laplacian
from gfnn_fast._support.arguments import whole_number
from gfnn_fast._support.features import check_shape
from gfnn_fast.graph import Graph, SelfLoops
from gfnn_fast.integrations.pyg.conversion import edges_of, graph_from_tensors
from gfnn_fast.learning.nn.differentiable import propagate
from gfnn_fast.spectrum import eigenpairs
from gfnn_fast.walks.exact import exact_diagonals

# Up to this size the arithmetic is the lesser part of a call, so the shortest route is the fastest.
_SMALL_NODES = 128
_DEFAULT_TOL = 1e-6  # In place of ARPACK's 0, which asks for all that float64 can give.


class SIGN(BaseTransform):  # type: ignore[misc]
    """Adds `x1` to `xK`: powers of D^-1/2 A^T D^-1/2 times `x`, with no added loops.

    D holds the in-degrees on both sides, so on a directed graph this is not the norm "sym".

    Args:
        K: The number of hops.
    """

    def __init__(self, K: int) -> None:
        self.K = whole_number(K, "K")

    def forward(self, data: Any) -> Any:
        graph, x = _read(data, "keep").graph, data.x
        if x is None:
            raise ValueError("SIGN needs node features in data.x")
        if not x.is_floating_point():
            raise TypeError(
                f"SIGN needs floating-point features, not {x.dtype}; use data.x.float()"
            )
        if not graph.is_symmetric:
            results = _directed_powers(graph, x, self.K)
        elif _is_small_and_plain(graph, x):
            results = _small_powers(graph, x.numpy(), self.K)
        else:
            results = _powers(graph, x, self.K)
        for hops, result in enumerate(results, 1):
            data[f"x{hops}"] = result
        return data

    def __repr__(self) -> str:
        return f"SIGN(K={self.K})"


class AddLaplacianEigenvectorPE(BaseTransform):  # type: ignore[misc]
    """Adds eigenvectors 2 to k + 1 of I - D^-1/2 A D^-1/2, with signs from torch's generator.

    Args:
        k: The number of eigenvectors. Columns of zeros stand for those that a small graph lacks.
        attr_name: The attribute that gets them. With None they are appended to `x`.
        is_undirected: It is taken as PyG takes it, and changes nothing. A directed graph is
            refused.
        **kwargs: Only `tol`, the bound on each residual.
    """

    def __init__(
        self,
        k: int,
        attr_name: str | None = "laplacian_eigenvector_pe",
        is_undirected: bool = False,
        **kwargs: Any,
    ) -> None:
        if unknown := sorted(kwargs.keys() - {"tol"}):
            raise ValueError(
                f"{', '.join(unknown)} steers ARPACK, which is not used; only tol applies"
            )
        self.k, self.attr_name = whole_number(k, "k", least=1), attr_name
        self.is_undirected, self.kwargs = is_undirected, kwargs

    def forward(self, data: Any) -> Any:
        given, count = _read(data, "drop", directed=False), self.k + 1
        graph = given.graph
        if graph.num_nodes <= max(_SMALL_NODES, self.k):
            vectors = _dense_vectors(graph)
            if count > graph.num_nodes:
                vectors = np.pad(vectors, [(0, 0), (0, count - graph.num_nodes)])
        else:
            vectors = _lowest_vectors(graph, count, self.kwargs.get("tol") or _DEFAULT_TOL)
        coins = torch.randint(0, 2, (self.k,), device="cpu").numpy()
        return _add(data, given, vectors[:, 1:count] * (2 * coins - 1), self.attr_name)


class AddRandomWalkPE(BaseTransform):  # type: ignore[misc]
    """Adds each node's exact probabilities that a random walk is back at it.

    A walk follows outgoing edges, and ends at a node that has none.

    Args:
        walk_length: The probabilities are those after 1 to this many steps.
        attr_name: The attribute that gets them. With None they are appended to `x`.
    """

    def __init__(self, walk_length: int, attr_name: str | None = "random_walk_pe") -> None:
        self.walk_length, self.attr_name = whole_number(walk_length, "walk_length", 1), attr_name

    def forward(self, data: Any) -> Any:
        given = _read(data, "keep")
        graph = given.graph.reverse()  # Our own walks follow incoming edges.
        returns = exact_diagonals(graph, range(1, self.walk_length + 1), gamma=0)
        if graph.degree_summary.isolated:
            returns[_isolated(graph)] = 0
        return _add(data, given, returns, self.attr_name)


class _Given(NamedTuple):
    """A `Data`'s graph, and where and in what type an encoding of it belongs."""

    graph: Graph
    device: torch.device
    dtype: torch.dtype


def _read(data: Any, self_loops: SelfLoops, directed: bool | None = None) -> _Given:
    edge_index, weight = edges_of(data)
    dtype = torch.get_default_dtype()
    if weight is not None:
        if weight.requires_grad:
            raise ValueError("no gradient flows to edge_weight here; detach it")
        if weight.dtype == torch.float64:
            dtype = torch.float64
    graph = graph_from_tensors(edge_index, weight, data.num_nodes, self_loops, False, directed)
    return _Given(graph, edge_index.device, dtype)


def _add(data: Any, given: _Given, encoding: NDArray[np.float64], attr_name: str | None) -> Any:
    if attr_name is None and data.x is not None and not data.x.is_floating_point():
        raise ValueError(f"appending to {data.x.dtype} features would round the encoding to zero")
    # NumPy converts a small array several times as fast as torch does.
    stored = np.float64 if given.dtype == torch.float64 else np.float32
    tensor = torch.from_numpy(encoding.astype(stored, order="C"))
    if tensor.dtype != given.dtype or given.device.type != "cpu":
        tensor = tensor.to(given.device, given.dtype)
    return add_node_attr(data, tensor, attr_name)


def _isolated(graph: Graph) -> NDArray[np.intp]:
    """Our Laplacian's rows for these nodes are zero, where PyG's are those of the identity."""
    return np.flatnonzero(graph.degrees == 0)


@functools.cache
def _low_passes(most_hops: int) -> list[filters.Filter]:
    return [filters.low_pass(hops) for hops in range(1, most_hops + 1)]


def _powers(graph: Graph, x: torch.Tensor, most_hops: int) -> list[torch.Tensor]:
    results = propagate(graph, x, _low_passes(most_hops), norm="sym", gamma=0)
    if not graph.degree_summary.isolated:
        return results
    rows = torch.from_numpy(_isolated(graph)).to(x.device)
    return [result.index_fill_(0, rows, 0) for result in results]


def _directed_powers(graph: Graph, x: torch.Tensor, most_hops: int) -> list[torch.Tensor]:
    """SIGN's matrix is D^1/2 P D^-1/2, where P averages over incoming edges.

    PyG gives a node with no incoming edge the factor zero on both sides.
    """
    check_shape(tuple(x.shape), graph.num_nodes)
    roots = np.sqrt(graph.degrees / graph.degree_summary.greatest)
    inverses = np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)
    # Sixteen bits lack the range for the scaled features.
    dtype = torch.promote_types(x.dtype, torch.float32)
    before, after = (
        torch.from_numpy(each).to(x.device, dtype).reshape(-1, *[1] * (x.ndim - 1))
        for each in (inverses, roots)
    )
    averages = propagate(graph, x * before, _low_passes(most_hops), gamma=0)
    return [(each * after).to(x.dtype) for each in averages]


def _is_small_and_plain(graph: Graph, x: torch.Tensor) -> bool:
    """Whether x can go straight to the kernel, with no gradient, conversion or memory budget."""
    return (
        graph.num_nodes <= _SMALL_NODES
        and type(x) is torch.Tensor
        and x.dtype == torch.float32
        and x.is_cpu
        and x.layout == torch.strided
        and not x.requires_grad
        and unpack_dual(x).tangent is None  # type: ignore[no-untyped-call]
        and x.shape[:-1] == (graph.num_nodes,)
    )


def _small_powers(graph: Graph, x: NDArray[np.float32], most_hops: int) -> list[torch.Tensor]:
    operator = laplacian(graph, "sym", gamma=0.0)
    prepared = operator.prepare(_low_passes(most_hops), x.shape[1], x.dtype, threads=1)
    results = prepared(x.astype(prepared.dtype, copy=False))
    if graph.degree_summary.isolated:
        isolated = _isolated(graph)
        for result in results:
            result[isolated] = 0
    return [torch.from_numpy(result.astype(x.dtype, copy=False)) for result in results]


def _dense_vectors(graph: Graph) -> NDArray[np.float64]:
    """All eigenvectors of PyG's Laplacian, by rising value."""
    (matrix,) = laplacian(graph, "sym", gamma=0).dense_blocks(graph.num_nodes)
    np.fill_diagonal(matrix, 1)  # Without loops, that changes only the isolated nodes' rows.
    return np.asarray(np.linalg.eigh(matrix).eigenvectors)


def _lowest_vectors(graph: Graph, count: int, tol: float) -> NDArray[np.float64]:
    """At least `count` of the lowest eigenvectors of PyG's Laplacian, by rising value."""
    linked, isolated = graph.degrees > 0, _isolated(graph)[:count]
    solved = min(count, int(linked.sum()))
    values = np.ones(solved + isolated.size)
    vectors = np.zeros((graph.num_nodes, values.size))
    vectors[isolated, solved + np.arange(isolated.size)] = 1
    if solved:
        part = graph.subgraph(linked) if isolated.size else graph
        found = eigenpairs(part, solved, norm="sym", gamma=0, tol=tol)
        values[:solved], vectors[linked, :solved] = found.values, found.vectors
    return vectors[:, np.argsort(values, kind="stable")]
