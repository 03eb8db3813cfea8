"""Figure 4: the Rayleigh quotient of each class."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import gfnn_fast as gf
from benchmarks.paper import plots
from benchmarks.paper.data import CITATIONS, at_hand, load, title
from benchmarks.paper.study import Record, Study, markdown
from gfnn_fast.diagnostics import rayleigh_quotients

PARTIAL = "pubmed-partial"


def run(study: Study) -> None:
    def measure(data: str) -> Record:
        found = _without_features(study.data / data) if data == PARTIAL else load(study, data)
        graph, labels = found.graph, found.labels
        shuffled = np.random.default_rng(0).permutation(labels)
        return {
            "quotients": list(rayleigh_quotients(graph, labels).values()),
            "shuffled": list(rayleigh_quotients(graph, shuffled).values()),
            "centred": gf.label_frequency(graph, labels),
        }

    for name in [*at_hand(study, (*CITATIONS, PARTIAL, "reddit")), "ba-high"]:
        study.measure(measure, data=name)


def _without_features(folder: Path) -> gf.Dataset:
    """Pubmed's graph and labels. The label files fill in for the missing feature files."""
    with tempfile.TemporaryDirectory() as whole:
        parts = {part: part for part in ("ally", "ty", "y", "test.index", "graph")}
        for part, source in (parts | {"allx": "ally", "tx": "ty"}).items():
            shutil.copyfile(folder / f"ind.pubmed.{source}", Path(whole, f"ind.pubmed.{part}"))
        return gf.load_dataset(whole)


def _title(record: Record) -> str:
    return title(record["data"].removesuffix("-partial"))


def tables(study: Study) -> str:
    def extent(values: list[float]) -> str:
        return f"{min(values):.2f} to {max(values):.2f}"

    rows = (
        [_title(one), extent(one["quotients"]), extent(one["shuffled"]), f"{one['centred']:.3f}"]
        for one in study.records
    )
    return markdown(["Data", "Quotients of the classes", "With labels shuffled", "Centred"], rows)


def draw(study: Study) -> Figure:
    figure, panels = plots.panels(len(study.records), size=(2.2, 2.6))
    for axes, one in zip(panels, study.records, strict=True):
        classes = range(len(one["quotients"]))
        axes.bar(classes, one["quotients"], label="labels")
        axes.plot(classes, one["shuffled"], "k_", markersize=12, label="shuffled labels")
        axes.set(title=_title(one), xlabel="Class", ylim=(0, 1.02))
        axes.xaxis.get_major_locator().set_params(integer=True)
    panels[0].set_ylabel("Rayleigh quotient")
    plots.legend(figure, panels[0])
    return figure
