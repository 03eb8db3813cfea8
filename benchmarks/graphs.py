"""The graphs that benchmarks run on."""

import os
from pathlib import Path

import pooch
import pytest

import gfnn_fast as gf
from gfnn_fast.datasets import standins

CACHE = Path(os.environ.get("GFNN_BENCHMARK_CACHE") or pooch.os_cache("gfnn-fast") / "benchmarks")


def standin_path(name):
    """The stand-in's graph file, generated on first use."""
    path = CACHE / f"{name}.graph"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        standins.graph(name)[0].save(path)
    return path


def load_graph(name, **options):
    """A stand-in by name, or a published graph by its path under GFNN_TEST_DATA."""
    if name in standins.SHAPES:
        return gf.Graph.from_scipy(gf.Graph.open(standin_path(name)).to_scipy())
    path = Path(os.environ.get("GFNN_TEST_DATA", "GFNN_TEST_DATA")) / name
    if not path.exists():
        pytest.skip(f"{path} is missing")
    return gf.read_graph(path, **options)
