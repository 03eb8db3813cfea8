"""Sweeps across every size at which training changes its route. No step may make the score jump.

Each sweep keeps its data as alike as it can, so neighbouring points differ by little but the route.
"""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from gfnn_fast.features import columns, scaling
from gfnn_fast.learning import NodeClassifier, fitting, menu, named, portfolio, task
from gfnn_fast.learning.learners import linear, residual, trees
from tests.learning import cases

NODES = 2400
BASE = cases.blocks(NODES, signal=1.0, inside=0.7, degree=6)


def split(train, val):
    """The test nodes are the same whatever the sizes."""
    return gf.Split(np.arange(train), 600 + np.arange(val), np.arange(1500, NODES))


def check(sweep, model="quick", least=0.75, **options):
    scores = [cases.held_out_score(NodeClassifier(model, **options), data) for data in sweep]
    assert min(scores) > least, scores
    assert np.abs(np.diff(scores)).max() < 0.04, scores


def words(width, fill):
    """The class shows in the first 30 words, and any further ones are noise."""
    draws = np.random.default_rng(1).random((width, NODES)).T
    is_favoured = (np.arange(width) < 30) & (np.arange(width) % 3 == BASE.labels[:, None])
    x = sp.csr_array(draws < np.where(is_favoured, fill + 0.2, fill))
    return replace(BASE, features=x, splits=[split(500, 300)])


@pytest.mark.parametrize("width", [32, 64, 128, 256])
def test_columns(width):
    """Columns are screened from 32, 64 and 128 on, and are compressed from 256 on."""
    check([words(width, 0.05), words(width + 1, 0.05)])


@pytest.mark.parametrize(("model", "width"), [("sgc", 512), ("gfnn-low", 300)])
def test_columns_of_a_named_model(model, width, monkeypatch):
    monkeypatch.setattr(named, "_CHEAP_TRAINING_CELLS", 500 * 300)
    check([words(width, 0.02), words(width + 1, 0.02)], model, epochs=20, least=0.7)


@pytest.mark.parametrize(("model", "width"), [("quick", 256), ("logreg", 300)])
def test_dense_columns_with_one_loud_common_factor(model, width, monkeypatch):
    monkeypatch.setattr(named, "_LINEAR_WIDTH", 100)
    monkeypatch.setattr(named, "_MOST_LINEAR_WIDTH", 300)
    rng = np.random.default_rng(0)
    common, faint = rng.standard_normal((2, NODES, 1))
    x = common + 0.02 * faint * rng.choice([-1, 1], 301) + 0.06 * rng.standard_normal((NODES, 301))
    check([gf.Dataset(BASE.graph, x[:, :n], faint > 0) for n in (width, width + 1)], model)


@pytest.mark.parametrize("model", ["quick", "sgc"])
@pytest.mark.parametrize("fills", [(0.03, 0.037), (0.43, 0.437), (0.49, 0.51)])
def test_density(model, fills):
    """Features are held dense from a tenth on, and are words or have the median 0 up to a half."""
    first, second = (words(30, fill) for fill in fills)
    check([first, second], model, least=0.65)


@pytest.mark.parametrize(
    "sizes", [[(500, 799), (500, 801)], [(499, 300), (501, 300)], [(599, 9), (599, 10)]]
)
def test_labels(sizes):
    """Training rows help to judge until there are 800 in all."""
    check([replace(BASE, splits=[split(*one)]) for one in sizes])


@pytest.mark.parametrize("classes", [2, 24, 48])
def test_classes(classes):
    """Two classes have one tree a round, 24 the fewest rounds, and over 48 are sketched."""
    data = cases.blocks(NODES, classes, inside=0.9, degree=10, width=3)
    more = np.where(np.arange(NODES) % 200 == 0, classes, data.labels)
    check([gf.Dataset(data.graph, data.features, y, data.splits) for y in (data.labels, more)])


LIMITS = [
    (fitting, "_MOST_ROWS", 1200),
    (fitting, "_FEWEST_VAL_ROWS", 600),
    (task, "_FEWEST_JUDGES", 600),
    (scaling, "_SAMPLE_ENTRIES", 6 * NODES + 1),
    (columns, "_SAMPLE_CELLS", 6 * NODES + 1),
    (menu, "_SCREENING_CELLS", 6 * 1200),
    (linear, "_PATH_CELLS", 60 * 1200),
    (trees, "_TREE_ROWS", 1380),
    (residual, "_PATCH_ENTRIES", 10 * NODES),
    (portfolio, "_USUAL_DEEP_ROWS", 1200),
]


def test_nodes(monkeypatch):
    """Every limit on the rows is lowered to this graph's size, then to less and to half of it."""
    monkeypatch.setattr(fitting, "_MOST_VAL_CELLS", 1)
    monkeypatch.setattr(task, "_JUDGING_CELLS", 1)

    def sweep():
        for share in 1, 0.99, 0.5:
            for module, name, value in LIMITS:
                monkeypatch.setattr(module, name, int(share * value))
            yield BASE

    check(sweep(), "auto", epochs=10)


def test_no_candidate_comes_or_goes_with_the_size():
    def names(data):
        return [one["name"] for one in cases.brief("auto", 1).fit(data).report["candidates"]]

    tiny, many_classes = cases.blocks(24), cases.blocks(1200, classes=100)
    assert names(tiny) == names(many_classes) == names(words(2000, 0.01))
