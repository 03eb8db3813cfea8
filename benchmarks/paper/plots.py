"""What the plots share: one colour for each model, and means with their spread."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = {
    "gfNN-low": "C0",
    "gfNN-high": "C3",
    "gfNN": "C9",
    "SGC": "C2",
    "GCN": "C1",
    "MLP": "C4",
    "Logistic regression": "C5",
    "DGI": "C6",
    "GraphSAGE": "C8",
    "GIN": "navy",
    "Majority": "C7",
}


def panels(columns: int, rows: int = 1, size: tuple[float, float] = (3.8, 3)) -> tuple[Figure, Any]:
    """A figure and its axes, row by row."""
    figure = Figure((max(size[0] * columns, 6), size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def curve(axes: Axes, x: Sequence[float], runs: Sequence[Sequence[float]], **style: Any) -> None:
    """The mean of the runs at each x in percent, in a band from the worst run to the best."""
    done = [(at, 100 * np.array(some)) for at, some in zip(x, runs, strict=True) if len(some)]
    x, low, mean, high = np.reshape([(at, y.min(), y.mean(), y.max()) for at, y in done], (-1, 4)).T
    (line,) = axes.plot(x, mean, marker=".", **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def legend(figure: Figure, axes: Axes, columns: int = 6) -> None:
    entries = axes.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
