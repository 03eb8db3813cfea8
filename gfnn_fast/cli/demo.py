"""`gfnn demo`: what the two filters are for, and how fast they run."""

import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import gfnn_fast as gf

_MODELS = {"no graph": "mlp", "low-pass": "gfnn-low", "high-pass": "gfnn-high"}
_NODES, _RUNS = 1000, 3


def demo() -> None:
    """Show, offline and in under a minute, what the library is for."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # On networks this small, more threads only wait for each other.
    _compare_filters()
    torch.set_num_threads(threads)
    _compare_speed()


def _compare_filters() -> None:
    print("Filter once, then train a small network. Here are two synthetic graphs, each made to")
    print(f"suit one filter. The figures are test accuracies, as the mean of {_RUNS} runs.\n")
    print(f"  {'':<42}", *(f"{name:>10}" for name in _MODELS))
    for title, data in [
        ("Neighbours share a class, but not noise", _communities()),
        ("Neighbours share a drift, but not a class", _sensors()),
    ]:
        results = (gf.learning.evaluate(data, model, runs=_RUNS) for model in _MODELS.values())
        scores = [result.summary()["accuracy"]["mean"] for result in results]
        print(f"  {title:<42}", *(f"{score:>10.1%}" for score in scores))
    print(
        "\nA low-pass filter averages the noise away, and a high-pass filter takes the drift off."
    )
    print("`gfnn inspect` says which your graph needs, and `gfnn train` chooses for you.\n")


def _communities() -> "gf.Dataset":
    """Four classes with noisy features, where four edges in five stay within a class."""
    standins = gf.datasets.standins
    return standins.dataset(
        standins.Shape(_NODES, 10 * _NODES, features=200, classes=4, homophily=0.8, spread=0.5)
    )


def _sensors() -> "gf.Dataset":
    """Sensors round a ring, each joined to its ten nearest. A random half of them read too high.

    All four readings of a sensor also carry a drift, which changes slowly along the ring.
    """
    rng = np.random.default_rng(0)
    sensors = np.arange(_NODES)
    ahead = (sensors[:, None] + np.arange(1, 6)) % _NODES
    graph = gf.Graph.from_edges(sensors.repeat(5), ahead.ravel())
    is_faulty = rng.integers(2, size=_NODES)
    drift = 5 * np.sin(8 * np.pi * sensors / _NODES)
    readings = (2 * is_faulty + drift)[:, None] + rng.normal(size=(_NODES, 4))
    return gf.Dataset(graph, readings, is_faulty)


def _compare_speed() -> None:
    import scipy.sparse as sp
    import torch

    from gfnn_fast._engine.laplacian import laplacian

    standins = gf.datasets.standins
    graph, _ = standins.graph(standins.SHAPES["reddit-paper"].scaled(0.25))
    x = np.random.default_rng(0).standard_normal((graph.num_nodes, 256), np.float32)
    hop = sp.eye_array(graph.num_nodes) - laplacian(graph).to_scipy()
    matrix = hop.tocsr().astype(np.float32)
    matrix.sort_indices()
    with warnings.catch_warnings(action="ignore"):  # That CSR tensors are in beta.
        starts, columns, values = map(torch.tensor, (matrix.indptr, matrix.indices, matrix.data))
        tensor = torch.sparse_csr_tensor(starts, columns, values, matrix.shape)

    def by_torch() -> Any:
        """With "sum", torch takes a kernel of its own, which is often the faster of its two."""
        once = torch.sparse.mm(tensor, torch.from_numpy(x), "sum")
        return torch.sparse.mm(tensor, once, "sum").numpy()

    print(f"Two hops on {graph.num_nodes:,} nodes, {graph.num_edges:,} edges and 256 columns:\n")
    ours, result = _timed(lambda: gf.propagate(graph, x, gf.filters.low_pass(2)))
    print(f"  {'gfnn-fast':<18} {ours:6.2f} s")
    peers = {"torch": by_torch, "SciPy, one thread": lambda: matrix @ (matrix @ x)}
    for name, peer in peers.items():
        seconds, theirs = _timed(peer)
        gap = np.linalg.norm(result - theirs) / np.linalg.norm(theirs)
        print(
            f"  {name:<18} {seconds:6.2f} s, {seconds / ours:4.1f} times as long; "
            f"results differ by {gap:.0e}"
        )


def _timed(function: Callable[[], Any]) -> tuple[float, Any]:
    """The median of three calls, which leaves out the first one's set-up."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result
