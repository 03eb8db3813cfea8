"""The GPU route, on CPU tensors everywhere and on a card where there is one."""

import numpy as np
import pytest
import torch
from scipy.linalg import expm

from gfnn_fast import Graph, NotEnoughMemoryError, filters, propagate
from gfnn_fast.learning import propagate as differentiable
from tests.graphs import directed_matrix, edgeless
from tests.oracles import directed_laplacian, exact_filter, random_graph, relative_error

GRAPH = random_graph(80, 130, 0, weighted=True)
X = np.random.default_rng(0).normal(size=(80, 150))
LOW = filters.low_pass(2)


@pytest.mark.parametrize(("norm", "gamma"), [("rw", 1), ("sym", 0), ("sym", 2), ("none", 1)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-10)])
def test_tensors_match_exact_filtering(device, norm, gamma, dtype, tolerance):
    bank = [filters.high_pass(6), filters.heat(0.5, tol=1e-12), filters.polynomial([1, -1, 2])]
    x = torch.tensor(X, dtype=dtype, device=device)
    for each, result in zip(bank, propagate(GRAPH, x, bank, norm, gamma), strict=True):
        assert (result.device, result.dtype) == (x.device, dtype)
        expected = exact_filter(GRAPH, X, each, norm, gamma)
        assert relative_error(result.cpu().numpy(), expected) < tolerance
    np.testing.assert_array_equal(x.cpu(), torch.tensor(X, dtype=dtype))


def test_rows_vectors_and_bounds(device):
    x, expected = torch.tensor(X, device=device), exact_filter(GRAPH, X, LOW)
    picked = propagate(GRAPH, x, LOW, rows=[9, 2, 9], memory="50kB")
    np.testing.assert_allclose(picked.cpu(), expected[[9, 2, 9]], atol=1e-12)
    np.testing.assert_allclose(propagate(GRAPH, x[:, 3], LOW).cpu(), expected[:, 3], atol=1e-12)
    assert torch.equal(propagate(edgeless(80), x, LOW), x)
    with pytest.raises(NotEnoughMemoryError):
        propagate(GRAPH, x, LOW, memory=10)
    x[7, 140] = torch.nan
    with pytest.raises(ValueError, match="row 7, column 140"):
        propagate(GRAPH, x, LOW)


def test_a_gradient_is_never_dropped_silently():
    with pytest.raises(ValueError, match=r"learning\.propagate"):
        propagate(GRAPH, torch.tensor(X, requires_grad=True), LOW)


@pytest.mark.parametrize(
    ("steep", "norm"),
    [(filters.ppr(1e-4), "rw"), (filters.heat(5000), "sym"), (filters.heat(500), "none")],
)
def test_a_steep_filter_keeps_its_tolerance_in_float32(device, steep, norm):
    x = torch.tensor(X[:, :3], dtype=torch.float32, device=device)
    result = propagate(GRAPH, x, steep, norm)
    assert result.dtype == torch.float32
    assert relative_error(result.cpu().numpy(), exact_filter(GRAPH, X[:, :3], steep, norm)) < 1e-5


@pytest.mark.parametrize("norm", ["rw", "sym", "none"])
def test_a_directed_graph_and_its_gradient(device, norm):
    matrix = directed_matrix("sources and sinks", 80, 0, weighted=True)
    graph = Graph.from_scipy(matrix, directed=True, self_loops="keep")
    exact = expm(-0.5 * directed_laplacian(matrix, norm).toarray())
    x = torch.tensor(X, device=device, requires_grad=True)
    result = differentiable(graph, x, filters.heat(0.5, tol=1e-12), norm=norm)
    result.backward(x.detach())
    np.testing.assert_allclose(result.detach().cpu(), exact @ X, atol=1e-10)
    np.testing.assert_allclose(x.grad.cpu(), exact.T @ X, atol=1e-10)


def test_the_type_of_the_result(device):
    x = torch.tensor(X, dtype=torch.float16, device=device)
    expected = exact_filter(GRAPH, X.astype(np.float16), LOW)
    for dtype, tolerance in (torch.float16, 2**-11), (torch.float64, 1e-13):
        result = propagate(GRAPH, x, LOW, dtype=dtype)
        assert result.dtype == dtype
        assert relative_error(result.cpu().numpy(), expected) < tolerance
    with pytest.raises(ValueError, match="overflow float16"):
        propagate(GRAPH, 1e6 * x.float(), LOW, dtype=np.float16)
    with pytest.raises(ValueError, match="dtype must be"):
        propagate(GRAPH, x, LOW, dtype=torch.bfloat16)
