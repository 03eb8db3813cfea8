"""Filters under torch's compiler, function transforms, mixed precision and default device."""

import gc
import weakref

import numpy as np
import pytest
import torch

from gfnn_fast import Graph, filters, load_dataset
from gfnn_fast.learning import GCN, NodeClassifier, PolynomialConv, propagate
from tests.oracles import dense_laplacian, random_graph

GRAPH = random_graph(14, 30, seed=1, weighted=True)
HIGH = filters.high_pass(1)
LAPLACIAN = torch.tensor(dense_laplacian(GRAPH))


def signal(*shape, device="cpu", dtype=torch.float64):
    return torch.tensor(np.random.default_rng(0).normal(size=shape), dtype=dtype, device=device)


def value_and_gradient(function, graph, x):
    x = x.clone().requires_grad_()
    y = function(graph, x)
    return y, *torch.autograd.grad(y.square().sum(), x)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.mark.parametrize("make", [lambda: GCN(4, 5, 3, norm="rw"), lambda: PolynomialConv(4, 3, 2)])
def test_one_compiled_module_serves_many_graphs(device, make):
    module = make().to(device, torch.float64).eval()
    compiled = torch.compile(module, backend="aot_eager", fullgraph=True)
    for seed in range(12):  # More than the compiler would make separate programs for.
        graph = random_graph(14 + seed // 2, 30, seed)
        x = signal(graph.num_nodes, 4, device=device)
        torch.testing.assert_close(*(value_and_gradient(f, graph, x) for f in (compiled, module)))


def test_the_default_compiler(device):
    module, x = GCN(4, 5, 3).to(device).eval(), signal(14, 4, device=device, dtype=torch.float32)
    both = torch.compile(module), module
    torch.testing.assert_close(*(value_and_gradient(each, GRAPH, x) for each in both))


@pytest.mark.parametrize(
    "first", [filters.low_pass(2), filters.from_response(np.cos)], ids=["text", "function"]
)
def test_compiled_code_follows_its_filters(first):
    def filtered(graph, x, t):
        one, other = propagate(graph, x, [first, filters.heat(t)], gamma=t)
        return one * other

    compiled = torch.compile(filtered, backend="aot_eager")
    for t in 0.5, 1.0, 2.0:
        results = [
            value_and_gradient(lambda graph, x, f=f, t=t: f(graph, x, t), GRAPH, signal(14))
            for f in (compiled, filtered)
        ]
        torch.testing.assert_close(*results)


def test_filters_stay_whole_under_dynamic_shapes():
    compiled = torch.compile(propagate, backend="aot_eager", fullgraph=True, dynamic=True)
    for each in filters.ppr(0.1), filters.ppr(0.2), filters.low_pass(3):
        torch.testing.assert_close(
            compiled(GRAPH, signal(14), each), propagate(GRAPH, signal(14), each)
        )


@pytest.mark.parametrize(
    "each", [HIGH, filters.from_response(lambda lam: lam)], ids=["text", "function"]
)
def test_a_tracer_sees_the_filter_and_not_its_first_result(each):
    x = signal(14, 2)
    _, derivative = torch.func.linearize(lambda x: propagate(GRAPH, x, each), x)
    torch.testing.assert_close(derivative(x + 1), LAPLACIAN @ (x + 1))


def test_the_compiled_operator_has_second_derivatives():
    compiled = torch.compile(lambda x: propagate(GRAPH, x, HIGH).square(), backend="eager")
    assert torch.autograd.gradgradcheck(compiled, signal(14).requires_grad_())


@pytest.mark.parametrize("transform", [torch.func.grad, torch.func.vmap])
def test_function_transforms_inside_compiled_code(transform):
    function, x = transform(lambda x: propagate(GRAPH, x, HIGH).square().sum()), signal(14, 14)
    torch.testing.assert_close(torch.compile(function, backend="aot_eager")(x), function(x))


def test_a_compiled_backward_pass_keeps_its_graph_alive_and_then_lets_it_go():
    graph, x = Graph.from_scipy(GRAPH.to_scipy()), signal(14).requires_grad_()
    loss = torch.compile(lambda g, x: propagate(g, x, HIGH).sum(), backend="aot_eager")(graph, x)
    watched = weakref.ref(graph)
    del graph
    gc.collect()
    loss.backward()
    torch.testing.assert_close(x.grad, LAPLACIAN.sum(dim=0))
    del loss
    gc.collect()
    assert watched() is None


def test_function_transforms(device):
    def filtered(x):
        return propagate(GRAPH, x, HIGH)

    def energy(x):
        return filtered(x).square().sum()

    func, matrix = torch.func, LAPLACIAN.to(device)
    x, batch = signal(14, device=device), signal(14, 5, 3, device=device)
    torch.testing.assert_close(func.grad(energy)(x), 2 * matrix.T @ matrix @ x)
    torch.testing.assert_close(func.jacrev(filtered)(x), matrix)
    torch.testing.assert_close(func.jacfwd(filtered)(x), matrix)
    torch.testing.assert_close(func.hessian(energy)(x), 2 * matrix.T @ matrix)
    expected = torch.einsum("ij,jbc->bic", matrix, batch)
    torch.testing.assert_close(func.vmap(filtered, 1)(batch), expected)
    torch.testing.assert_close(
        func.vmap(func.vmap(filtered, 1), 2)(batch), expected.permute(2, 0, 1)
    )
    torch.testing.assert_close(func.vmap(func.grad(energy), 1)(batch), 2 * matrix.T @ expected)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_gradient_scaler_sees_its_overflow_and_backs_off(device, compiled):
    module, x = GCN(4, 5, 3).to(device), signal(14, 4, device=device, dtype=torch.float32)
    network = torch.compile(module, backend="aot_eager") if compiled else module
    optimizer = torch.optim.SGD(module.parameters(), 0.1)
    scaler = torch.amp.GradScaler(device, init_scale=2.0**127)
    before = [each.clone() for each in module.parameters()]
    scaler.scale(1e6 * network(GRAPH, x).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    assert scaler.get_scale() == 2.0**126
    torch.testing.assert_close(before, list(module.parameters()))


def test_autocast_leaves_the_products_in_full_precision(device):
    x = signal(14, 8, device=device, dtype=torch.float32)
    with torch.autocast(device, torch.bfloat16):
        result = propagate(GRAPH, x, HIGH)
    torch.testing.assert_close(result.cpu(), (LAPLACIAN @ x.cpu().double()).float())


@pytest.mark.parametrize("norm", ["rw", "sym"])
@pytest.mark.parametrize("scale", [1e-100, 1e-40, 1e50, 1e250])
def test_weights_beyond_float32_forward_and_backward(device, norm, scale):
    graph = Graph.from_scipy(scale * GRAPH.to_scipy())
    matrix, x = torch.tensor(dense_laplacian(GRAPH, norm, 0)).float(), signal(14, 2).float()
    y, gradient = value_and_gradient(
        lambda graph, x: propagate(graph, x, HIGH, norm=norm, gamma=0), graph, x.to(device)
    )
    torch.testing.assert_close(y.cpu(), matrix @ x)
    torch.testing.assert_close(gradient.cpu(), 2 * matrix.T @ matrix @ x)


ELSEWHERE = ["meta", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.mark.parametrize("default", ELSEWHERE)
def test_results_stay_on_the_inputs_device(device, default):
    graph, x = Graph.from_scipy(GRAPH.to_scipy()), signal(14, 2, device=device)
    with torch.device(default):
        y, gradient = value_and_gradient(lambda graph, x: propagate(graph, x, HIGH), graph, x)
    assert y.device == gradient.device == x.device
    torch.testing.assert_close(y.cpu(), LAPLACIAN @ x.cpu())


@pytest.mark.parametrize("default", ELSEWHERE)
@pytest.mark.parametrize("model", ["gfnn-low", "gcn", "auto"])
def test_a_classifier_ignores_the_default_device(default, model, tmp_path):
    data = load_dataset("ba-high")
    expected = NodeClassifier(model, epochs=2).fit(data).predict_proba(data)
    with torch.device(default):
        NodeClassifier(model, epochs=2).fit(data).save(tmp_path / "model")
        result = NodeClassifier.load(tmp_path / "model").predict_proba(data)
    np.testing.assert_array_equal(result, expected)
