"""Filter signals on large graphs, and learn from them.

Start with `Graph`, `filters` and `propagate`. `read_tables` and `load_dataset` read data,
`diagnostics` says which filter it needs, and `learning` has the models.
"""

from typing import TYPE_CHECKING, Any

from gfnn_fast._support.imports import lazy_attribute

if TYPE_CHECKING:
    from gfnn_fast import datasets, diagnostics, filters, integrations, learning
    from gfnn_fast._support.resources import NotEnoughMemoryError
    from gfnn_fast._version import __version__
    from gfnn_fast.data import Dataset, Split
    from gfnn_fast.datasets import build_graph, load_dataset, read_graph, read_tables
    from gfnn_fast.diagnostics import label_frequency
    from gfnn_fast.graph import Graph
    from gfnn_fast.propagation import propagate, propagate_along
    from gfnn_fast.spectrum import ConvergenceError, Spectrum, eigenpairs
    from gfnn_fast.walks import Estimate, node_return_probabilities, return_probability

__all__ = [
    "ConvergenceError",
    "Dataset",
    "Estimate",
    "Graph",
    "NotEnoughMemoryError",
    "Spectrum",
    "Split",
    "__version__",
    "build_graph",
    "datasets",
    "diagnostics",
    "eigenpairs",
    "filters",
    "integrations",
    "label_frequency",
    "learning",
    "load_dataset",
    "node_return_probabilities",
    "propagate",
    "propagate_along",
    "read_graph",
    "read_tables",
    "return_probability",
]

# Loaded on first use, so that a program waits only for the libraries that it needs.
_LAZY = {
    "": ("datasets", "diagnostics", "filters", "integrations", "learning"),
    "_support.resources": ("NotEnoughMemoryError",),
    "_version": ("__version__",),
    "graph": ("Graph",),
    "propagation": ("propagate", "propagate_along"),
    "data": ("Dataset", "Split"),
    "datasets": ("build_graph", "load_dataset", "read_graph", "read_tables"),
    "diagnostics": ("label_frequency",),
    "spectrum": ("ConvergenceError", "Spectrum", "eigenpairs"),
    "walks": ("Estimate", "node_return_probabilities", "return_probability"),
}


def __getattr__(name: str) -> Any:
    return lazy_attribute(globals(), _LAZY, name)


def __dir__() -> list[str]:
    return __all__
