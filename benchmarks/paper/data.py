"""The data sets of the experiments. Nothing is downloaded."""

import functools
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

import gfnn_fast as gf
from benchmarks.paper.study import Study
from gfnn_fast.datasets import generators, stratified_split

CITATIONS = ("cora", "citeseer", "pubmed")
PUBLISHED = (*CITATIONS, "reddit", "ppi")
SYNTHETIC = ("two-circles", "ba-high")
TITLES = {"ppi": "PPI", "two-circles": "Two Circles", "ba-high": "BA-High"}


def title(name: str) -> str:
    return TITLES.get(name, name.capitalize())


def at_hand(study: Study, names: tuple[str, ...]) -> list[str]:
    """Those of `names` that the data folder holds; in quick mode, a small synthetic set."""
    if study.quick:
        return ["planted"]
    return [name for name in names if study.data and (study.data / name).exists()]


def citation_sets(study: Study, names: tuple[str, ...] = CITATIONS) -> list[str]:
    if not (found := at_hand(study, names)):
        raise ValueError(
            f"{study.name} needs a folder that holds {' or '.join(names)}; "
            "name it with --data, or try --quick"
        )
    return found


def load(study: Study, name: str, seed: int = 0) -> gf.Dataset:
    """Each seed draws the paper's synthetic sets anew, and leaves the others alone."""
    if name == "two-circles":
        size, share = study.size((4000, 0.02), (500, 0.16))
        return generators.two_circles(size, train=share, val=share, seed=seed)
    if name == "ba-high":
        return generators.ba_high(seed=seed)
    if name == "planted":
        return planted()
    assert study.data is not None
    return _read(study.data / name)


_read = functools.lru_cache(maxsize=3)(gf.load_dataset)


@functools.cache
def planted() -> gf.Dataset:
    """A toy citation network: three communities, each a little fonder of its own words."""
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    linked = rng.random((300, 300)) < np.where(labels[:, None] == labels, 0.03, 0.002)
    graph = gf.Graph.from_edges(*linked.nonzero(), num_nodes=300)
    fond = np.arange(90) % 3 == labels[:, None]
    words = rng.random(fond.shape) < np.where(fond, 0.16, 0.08)
    split = stratified_split(labels, 30, 60)
    return gf.Dataset(graph, sp.csr_array(words), labels, [split], name="planted", synthetic=True)


def noisy(data: gf.Dataset, noise: float, seed: int) -> gf.Dataset:
    """Rows scaled to unit sum, then Gaussian noise on each entry, as in the paper's Section 3."""
    x = sp.csr_array(data.features, dtype=np.float32).toarray()
    sums = x.sum(axis=1, keepdims=True)
    x /= np.where(sums > 0, sums, 1)
    x += noise * np.random.default_rng(seed).standard_normal(x.shape, np.float32)
    return replace(data, features=x)


@functools.lru_cache(maxsize=3)
def whole_spectrum(graph: gf.Graph) -> gf.Spectrum:
    return gf.eigenpairs(graph, graph.num_nodes)
