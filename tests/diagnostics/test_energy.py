import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gfnn_fast.diagnostics import feature_energy, label_energy, spectral_density
from tests.diagnostics.planted import block_model
from tests.graphs import cycle, edgeless, path, union
from tests.oracles import exact_eigenpairs, random_graph, row_scales

EDGES = np.linspace(0, 2, 6)


def exact_energy(graph, x, gamma):
    """The eigenvalues, and the centred signal's share of energy at each."""
    values, vectors = exact_eigenpairs(graph, "rw", gamma)
    scales = row_scales(graph, "rw", gamma)
    centred = x - np.average(x, 0, scales**2)
    energy = ((vectors.T @ (scales[:, None] * centred)) ** 2).sum(1)
    return values.clip(0, 2), energy / energy.sum()


@settings(max_examples=20, deadline=None)
@given(st.integers(2, 80), st.booleans(), st.sampled_from([0.0, 1.0, 3.0]), st.integers(1, 9))
def test_moments_are_exact_on_small_input(nodes, weighted, gamma, hops):
    graph = random_graph(nodes, nodes, nodes + hops, weighted)
    x = np.random.default_rng(nodes).standard_normal((nodes, 3))
    values, shares = exact_energy(graph, x, gamma)
    density = spectral_density(graph, gamma=gamma, hops=hops)
    energy = feature_energy(graph, x, gamma=gamma, hops=hops)
    assert density.at_zero == pytest.approx((values < 1e-9).mean())
    for power in (0, 1, 2 * hops - 1, 2 * hops):

        def response(frequency, power=power):
            return (1 - frequency) ** power

        assert density.mean(response) == pytest.approx(response(values).mean(), abs=1e-5)
        assert energy.mean(response) == pytest.approx(response(values) @ shares, abs=1e-5)


def test_bands_match_the_eigendecomposition():
    graph, labels = block_model(0.8, degree=5)
    x = np.random.default_rng(0).standard_normal((900, 400)) + labels[:, None]
    values, shares = exact_energy(graph, x, 1)
    assert_allclose(
        feature_energy(graph, x).bands(EDGES),
        np.histogram(values, EDGES, weights=shares)[0],
        atol=0.04,
    )
    assert_allclose(
        spectral_density(graph).bands(EDGES), np.histogram(values, EDGES)[0] / 900, atol=0.01
    )
    expected = np.histogram(values, EDGES, weights=exact_energy(graph, np.eye(3)[labels], 1)[1])[0]
    assert_allclose(label_energy(graph, labels).bands(EDGES), expected, atol=0.02)


def test_the_density_of_a_long_cycle_is_the_arcsine_law():
    found = spectral_density(cycle(40_000), gamma=0).bands(EDGES)
    assert_allclose(found, np.diff(np.arccos(1 - EDGES)) / np.pi, atol=0.003)
    assert found.sum() == pytest.approx(1)


def test_partial_labels_stand_out_from_their_shuffle():
    graph, labels = block_model(0.9)
    known = np.arange(300)
    low, shuffled = (label_energy(graph, labels, known, shuffle=s).bands([0, 0.3]) for s in (0, 1))
    assert low > 0.25
    assert shuffled < 0.02


def test_storage_scale_and_offset_do_not_matter():
    graph = random_graph(200, 600, seed=0)
    x = np.random.default_rng(0).integers(3, size=(200, 5))
    expected = feature_energy(graph, x).moments
    for same in (sp.coo_array(x), x + 1e12, x * 1e30, x.astype(np.float16), np.asfortranarray(x)):
        assert_allclose(feature_energy(graph, same).moments, expected, atol=1e-5)


def test_frequency_zero_is_counted_exactly():
    assert spectral_density(edgeless(3)).bands([0, 1e-9, 2]).tolist() == [1, 0]
    steps = feature_energy(union(path(3), path(4)), [1, 1, 1, 5, 5, 5, 5])
    assert steps.at_zero == pytest.approx(1)
    assert not feature_energy(path(3), [2, 2, 2]).shares().any()


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("row", [0, 3])
def test_a_missing_feature_is_located(store, row):
    x = np.ones((5, 3))
    x[row, 2] = np.inf
    with pytest.raises(ValueError, match=f"row {row}, column 2"):
        feature_energy(path(5), store(x))


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="5 nodes"):
        feature_energy(path(5), np.ones((3, 5)))
    with pytest.raises(TypeError, match="real numbers"):
        feature_energy(path(2), ["a", "b"])
    with pytest.raises(ValueError, match="hops"):
        spectral_density(path(5), hops=10**6)
    with pytest.raises(ValueError, match="rising"):
        spectral_density(path(5)).bands([1, 0])
