"""The table and the plot of the scaling experiments."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper import plots
from benchmarks.paper.study import Record, Study, markdown
from benchmarks.scaling.jobs import OURS

QUANTITIES = {"seconds": "Seconds", "megabytes": "Peak MB"}


def slope(points: Sequence[Record], name: str) -> float:
    """The power of the axis that fits best: 1 is linear, and -1 is perfect use of threads."""
    x, y = np.log([(one["value"], one[name]) for one in points]).T
    return float(np.polyfit(x, y, 1)[0]) if len(points) > 1 else float("nan")


def table(study: Study) -> str:
    rows = []
    for graph in study.distinct("graph"):
        for axis in study.distinct("axis", graph=graph):
            sides = study.distinct("side", graph=graph, axis=axis)
            ours, *others = (study.select(graph=graph, axis=axis, side=side) for side in sides)
            peer = min(others, key=lambda points: points[-1]["seconds"])
            varied = f"{axis} {ours[0]['value']:,} to {ours[-1]['value']:,}"
            note = "" if all(one["agrees"] for side in others for one in side) else " (differs)"
            rows.append([graph, varied, *_cells(ours), peer[0]["side"] + note, *_cells(peer)])
    measured = [f"{text} (slope)" for text in QUANTITIES.values()]
    return markdown(["Graph", "Varied", *measured, "Peer", *measured], rows)


def _cells(points: Sequence[Record]) -> list[str]:
    first, last = points[0], points[-1]
    return [
        f"{first[name]:{style}} to {last[name]:{style}} ({slope(points, name):.2f})"
        for name, style in zip(QUANTITIES, (".3g", ",.0f"), strict=True)
    ]


def draw(study: Study) -> Figure:
    names, graphs = study.distinct("axis"), study.distinct("graph")
    styles = {OURS: ".-", "torch mm": ".:"}
    figure, panels = plots.panels(len(names), len(QUANTITIES), size=(2.8, 2.8))
    for row, (quantity, text) in zip(panels.reshape(2, -1), QUANTITIES.items(), strict=True):
        row[0].set_ylabel(text)
        for axes, axis in zip(row, names, strict=True):
            axes.set_xlabel(axis)
            for index, graph in enumerate(graphs):
                for side in study.distinct("side", axis=axis):
                    key = {"graph": graph, "axis": axis, "side": side}
                    x, y = (study.values(name, **key) for name in ("value", quantity))
                    label = graph if side == OURS else None
                    axes.loglog(x, y, styles.get(side, ".--"), color=f"C{index}", label=label)
            axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
            if axis != "edges":
                values = study.distinct("value", axis=axis)
                axes.set_xticks(values, values)
    for label, style in (OURS, "-"), ("eigsh", "--"), ("torch", ":"):
        panels[0].plot([], f"k{style}", label=label)
    plots.legend(figure, panels[0], 7)
    return figure
