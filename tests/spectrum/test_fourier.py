import numpy as np
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from gfnn_fast import filters
from tests.oracles import exact_filter, random_graph, row_scales

GRAPH = random_graph(60, 200, 0, weighted=True)
X = np.random.default_rng(0).normal(size=(60, 3))


@pytest.mark.parametrize("norm", ["rw", "sym", "none"])
def test_the_full_transform_is_an_isometry_and_filters_exactly(norm):
    spectrum = gf.eigenpairs(GRAPH, 60, norm=norm)
    x_hat = spectrum.transform(X)
    weighted = X * row_scales(GRAPH, norm, 1)[:, None]
    np.testing.assert_allclose(np.linalg.norm(x_hat, axis=0), np.linalg.norm(weighted, axis=0))
    np.testing.assert_allclose(spectrum.inverse(x_hat), X, atol=1e-12)
    expected = exact_filter(GRAPH, X, lambda lam: np.exp(-2 * lam), norm)
    np.testing.assert_allclose(spectrum.filter(X, filters.heat(2)), expected, atol=1e-12)
    gains = np.exp(-2 * spectrum.values)
    np.testing.assert_allclose(spectrum.filter(X[:, 0], gains), expected[:, 0], atol=1e-12)


def test_projection_keeps_the_band():
    spectrum = gf.eigenpairs(GRAPH, 10)
    expected = exact_filter(GRAPH, X, lambda lam: lam <= spectrum.values[-1] + 1e-9)
    np.testing.assert_allclose(spectrum.project(X), expected, atol=1e-12)
    np.testing.assert_allclose(spectrum.project(sp.coo_array(X)), expected, atol=1e-12)


def test_bad_signals_are_refused():
    spectrum = gf.eigenpairs(GRAPH, 10)
    with pytest.raises(ValueError, match="60 rows, one for each node"):
        spectrum.transform(X.T)
    with pytest.raises(ValueError, match="10 rows, one for each frequency"):
        spectrum.inverse(X)
    with pytest.raises(ValueError, match="column 1 "):
        spectrum.project(X * [1, np.nan, 1])
    with pytest.raises(ValueError, match="one finite gain"):
        spectrum.filter(X, [1, 2])
