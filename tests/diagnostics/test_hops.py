import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gfnn_fast.datasets import load_dataset
from gfnn_fast.diagnostics import choose_hops
from tests.diagnostics.planted import block_model
from tests.graphs import path, product
from tests.oracles import exact_eigenpairs, random_graph, row_scales

GRAPHS = {
    "mesh": lambda: product(path(24), path(24)),
    "blocks": lambda: block_model(0.9, nodes=600, classes=12, degree=6)[0],
    "weighted": lambda: random_graph(600, 900, seed=0, weighted=True),
}
WIDTH = 64


class Planted:
    """A signal on the eigenvalues up to `limit`, under noise white in the Fourier basis."""

    def __init__(self, graph, values, vectors, limit, noise):
        rng = np.random.default_rng(0)
        signal, white = rng.standard_normal((2, values.size, WIDTH))
        signal[values > limit] = 0
        signal /= np.linalg.norm(signal) * np.hypot(1, noise)
        white *= noise / np.hypot(1, noise) / white.size**0.5
        self.features = vectors @ (signal + white) / row_scales(graph, "rw", 1)[:, None]
        responses = (1 - values[:, None]) ** np.arange(33)[:, None, None]
        self.errors = np.linalg.norm(signal - responses * (signal + white), axis=(1, 2))
        self.noise_left = ((responses * white) ** 2).sum((1, 2))


@functools.cache
def decomposed(source):
    graph = GRAPHS[source]() if source in GRAPHS else load_dataset(source).graph
    return graph, *exact_eigenpairs(graph)


@pytest.fixture(params=[*GRAPHS, "cora"])
def spectrum(request):
    name = request.param
    return decomposed(request.getfixturevalue("data_dir") / name if name == "cora" else name)


@pytest.mark.parametrize(("limit", "noise"), [(0.02, 3), (0.05, 0.3), (0.15, 1), (0.3, 0.1)])
def test_on_planted_signals(spectrum, limit, noise):
    graph, planted = spectrum[0], Planted(*spectrum, limit, noise)
    given = choose_hops(graph, frequency_limit=limit, noise=noise, threads=1)
    estimated = choose_hops(graph, planted.features, threads=1)
    assert (planted.errors <= given.bound).all()
    assert (given.bound <= given.paper_bound + 1e-12).all()
    spread = 4 * np.sqrt(2 / (WIDTH * graph.num_nodes * given.returns))
    spread += 4 * given.returns_stderr / given.returns
    assert (np.abs(planted.noise_left / given.variance - 1) <= spread).all()
    assert estimated.noise == pytest.approx(noise, rel=0.15)
    for choice in (given, estimated):
        assert planted.errors[choice.hops] <= 1.1 * planted.errors.min()
        assert choice.expected_error[choice.hops] == pytest.approx(planted.errors.min(), rel=0.2)


@pytest.mark.parametrize("told", [{"noise": 1.0}, {"frequency_limit": 0.15}, {}])
def test_what_is_not_given_is_estimated(told):
    spectrum = decomposed("mesh")
    planted = Planted(*spectrum, 0.15, 1)
    choice = choose_hops(spectrum[0], planted.features, **told)
    assert choice.frequency_limit == pytest.approx(0.15, abs=0.04)
    assert choice.noise == pytest.approx(1, rel=0.05)
    assert planted.errors[choice.hops] <= 1.1 * planted.errors.min()


def test_the_bounds_are_those_of_the_lemma():
    graph, values, _ = decomposed("blocks")
    choice = choose_hops(graph, frequency_limit=0.1, noise=2, delta=0.1, max_hops=8)
    hops = np.arange(9)
    returns = ((1 - values) ** (2 * hops[:, None])).mean(1)
    noise = np.sqrt(5 * np.log(10) * returns * 0.8)
    paper = np.sqrt(0.1 * hops * 0.2) + noise
    assert_allclose(choice.bound, (1 - 0.9**hops) * 0.2**0.5 + noise)
    assert_allclose(choice.paper_bound, paper)
    assert choice.corollary_hops == paper.argmin()


def test_clean_features_need_no_hop_and_pure_noise_shows_no_signal():
    graph, values, vectors = decomposed("mesh")
    assert choose_hops(graph, Planted(graph, values, vectors, 0.2, 0).features).hops == 0
    assert choose_hops(graph, frequency_limit=0.2, noise=0).hops == 0
    assert choose_hops(graph, Planted(graph, values, vectors, 0.2, 1e6).features).noise == np.inf


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"features": None, "noise": 1}, "both"),
        ({"features": np.zeros(4)}, "all zero"),
        ({"frequency_limit": 3}, "frequency_limit"),
        ({"noise": np.nan}, "noise"),
        ({"delta": 0.9}, "delta"),
        ({"max_hops": 10**6}, "max_hops"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        choose_hops(path(4), **{"features": np.arange(4), **options})
