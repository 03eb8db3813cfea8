import numpy as np
import pytest
import torch

from gfnn_fast import filters
from gfnn_fast.learning import GCN, GCNConv, PolynomialConv, SpectralConv, propagate
from tests.oracles import dense_laplacian, exact_filter, random_graph

GRAPH = random_graph(14, 18, seed=1, weighted=True)
FILTERS = [filters.high_pass(2), filters.polynomial([0.5, -1, 0.3]), filters.heat(0.7, tol=1e-12)]


def signal(*shape, dtype=torch.float64):
    values = np.random.default_rng(0).standard_normal((GRAPH.num_nodes, *shape))
    return torch.tensor(values, dtype=dtype, requires_grad=True)


def laplacian(norm, gamma=1.0):
    return torch.tensor(dense_laplacian(GRAPH, norm, gamma))


@pytest.mark.parametrize("norm", ["rw", "sym", "none"])
@pytest.mark.parametrize("gamma", [0.0, 1.5])
@pytest.mark.parametrize("response", FILTERS, ids=str)
def test_values_match_the_oracle_and_gradients_match_differences(response, gamma, norm):
    assert (GRAPH.degrees == 0).any()
    x = signal(2)

    def filtered(x):
        return propagate(GRAPH, x, response, norm=norm, gamma=gamma)

    expected = exact_filter(GRAPH, x.detach().numpy(), response, norm, gamma)
    np.testing.assert_allclose(filtered(x).detach(), expected, atol=1e-9)
    assert torch.autograd.gradcheck(filtered, x)


def test_a_list_of_filters_has_first_and_second_derivatives():
    def filtered(x):
        return tuple(y.square() for y in propagate(GRAPH, x, FILTERS[:2]))

    assert torch.autograd.gradcheck(filtered, signal())
    assert torch.autograd.gradgradcheck(filtered, signal())


def test_the_random_walk_gradient_is_the_transpose_and_unused_results_add_nothing():
    x = signal()
    propagate(GRAPH, x, [filters.high_pass(1), filters.low_pass(3)])[0].sum().backward()
    torch.testing.assert_close(x.grad, laplacian("rw").sum(dim=0))
    assert x.grad.abs().max() > 0.1  # the operator itself would send ones to zero


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_the_dtype_is_kept(dtype):
    x = signal(3, dtype=dtype)
    y = propagate(GRAPH, x, filters.high_pass(1))
    y.sum().backward()
    assert y.dtype == x.grad.dtype == dtype
    torch.testing.assert_close(y, (laplacian("rw") @ x.double()).to(dtype))


@pytest.mark.parametrize("x", [np.ones(14), torch.ones(14).long(), torch.eye(14).to_sparse()])
def test_other_arrays_are_refused(x):
    with pytest.raises(TypeError, match="dense floating-point tensor"):
        propagate(GRAPH, x, filters.low_pass(1))


@pytest.mark.parametrize("outputs", [2, 7])
def test_gcn_conv_is_the_same_on_either_side_of_its_weights(outputs):
    layer, x = GCNConv(4, outputs).double(), signal(4)
    torch.nn.init.normal_(layer.bias)
    expected = (x - laplacian("sym") @ x) @ layer.weight + layer.bias
    torch.testing.assert_close(layer(GRAPH, x), expected)
    torch.testing.assert_close(layer(GRAPH, x.detach().to_sparse()), expected)


def test_gcn_has_the_gradients_of_its_dense_formula():
    network, x = GCN(4, 5, 3).double().eval(), signal(4)
    first, second = network.convolutions
    hop = torch.eye(14) - laplacian("sym")
    expected = hop @ (hop @ x @ first.weight + first.bias).relu() @ second.weight + second.bias
    gradients = [
        torch.autograd.grad(y.square().sum(), list(network.parameters()))
        for y in (network(GRAPH, x), expected)
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_polynomial_conv_is_its_power_series(degree):
    layer, x = PolynomialConv(3, 2, degree).double(), signal(3)
    terms = (laplacian("rw").matrix_power(k) @ x @ t for k, t in enumerate(layer.coefficients))
    torch.testing.assert_close(layer(GRAPH, x), sum(terms) + layer.bias)


def test_polynomial_conv_learns_the_coefficients_of_a_filter():
    layer, x = PolynomialConv(1, 1, 2).double(), signal(1).detach()
    target = torch.tensor(exact_filter(GRAPH, x.numpy(), FILTERS[1]))
    optimizer = torch.optim.LBFGS(layer.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        error = (layer(GRAPH, x) - target).square().sum()
        error.backward()
        return error

    optimizer.step(loss)
    np.testing.assert_allclose(layer.coefficients.detach().ravel(), [0.5, -1, 0.3], atol=1e-3)


@pytest.mark.parametrize("norm", ["rw", "sym", "none"])
def test_spectral_conv_with_every_frequency_applies_the_response_in_its_weights(norm):
    layer, x = SpectralConv(GRAPH, 14, norm=norm, dtype=torch.float64), signal(3)
    torch.testing.assert_close(layer(x), x)
    layer.weight.data = torch.exp(-0.7 * layer.frequencies)
    expected = exact_filter(GRAPH, x.detach().numpy(), FILTERS[2], norm)
    np.testing.assert_allclose(layer(x).detach(), expected, atol=1e-8)
    layer(x).square().sum().backward()
    assert layer.weight.grad.count_nonzero() == 14
