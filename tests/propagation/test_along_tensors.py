"""Paths on torch tensors, and their gradients of any order."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gfnn_fast import propagate_along
from tests.typed_graphs import oracle, random_paths, typed_graph

GRAPH, MATRICES = typed_graph({"paper": 7, "author": 4, "venue": 2}, seed=0, density=0.5)
PATH = ["author", "by", "paper", "~cites", "paper"]
sizes = st.sampled_from([0, 1, 2, 13, 60])


@settings(derandomize=True, deadline=None)
@given(sizes.filter(bool), sizes, sizes, st.integers(0, 2**32 - 1), st.booleans(), st.booleans())
def test_the_gradient_of_any_paths(papers, authors, venues, seed, weighted, has_rows):
    rng, counts = np.random.default_rng(seed), {"paper": papers, "author": authors, "venue": venues}
    graph, matrices = typed_graph(counts, seed, weighted, shuffled=True)
    paths, rows = random_paths(rng, 6), rng.integers(papers, size=5) if has_rows else None
    paths = [path for path in paths if rows is None or path[-1].end == "paper"]
    x = torch.tensor(rng.standard_normal((graph.num_nodes, 3)), requires_grad=True)
    loss, expected = 0 * x.sum(), np.zeros(x.shape)
    for path, result in zip(paths, propagate_along(graph, x, paths, rows=rows), strict=True):
        pull, matrix = rng.standard_normal(result.shape), oracle(matrices, path)
        loss = loss + (result * torch.tensor(pull)).sum()
        expected[graph.nodes_of(path[0].start)] += (matrix[rows] if has_rows else matrix).T @ pull
    loss.backward()
    np.testing.assert_allclose(x.grad, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("shape", [(4,), (4, 2), (13, 2)])
@pytest.mark.parametrize("rows", [None, [3, 0, 3]])
def test_every_kind_of_derivative(shape, rows):
    def follow(x):
        return propagate_along(GRAPH, x, PATH, rows=rows)

    x = torch.tensor(np.random.default_rng(0).standard_normal(shape), requires_grad=True)
    assert follow(x).any()
    assert torch.autograd.gradcheck(follow, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(follow, x)
    torch.testing.assert_close(torch.func.jacrev(follow)(x), torch.func.jacfwd(follow)(x))


@pytest.mark.parametrize("given", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float64])
def test_types(given, dtype):
    x = torch.arange(4, dtype=given, requires_grad=True)
    result = propagate_along(GRAPH, x, PATH, dtype=dtype)
    expected = propagate_along(GRAPH, np.arange(4.0), PATH)
    torch.testing.assert_close(result, torch.tensor(expected, dtype=dtype))
    result.sum().backward()
    assert x.grad.dtype == given


def test_a_gradient_may_overflow_but_features_may_not():
    x = torch.ones(4, requires_grad=True)
    (propagate_along(GRAPH, x, PATH).sum() * torch.inf).backward()
    assert not x.grad.isfinite().all()
    with pytest.raises(ValueError, match="row 0, column 0 is infinite"):
        propagate_along(GRAPH, x * torch.inf, PATH)


def test_devices():
    with pytest.raises(ValueError, match="has no values"):
        propagate_along(GRAPH, torch.ones(4, device="meta"), PATH)
    if not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    x = torch.ones(4, device="cuda", requires_grad=True)
    result = propagate_along(GRAPH, x, PATH)
    result.sum().backward()
    assert result.is_cuda
    assert x.grad.is_cuda
