"""Table 1: test accuracy of every model on every data set."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper import models, plots
from benchmarks.paper.data import PUBLISHED, SYNTHETIC, at_hand, load, title
from benchmarks.paper.study import Record, Study, markdown, percent, span

RUNS, GFNN_RUNS = 10, 50
GFNN = ("gfNN-low", "gfNN-high")
ROWS = (*models.MODELS, "gfNN")
# As the paper prints them, in the order of PUBLISHED and SYNTHETIC.
PRINTED = {
    "DGI": "83.1±0.2 72.1±0.1 80.1±0.2 94.5±0.3 99.2±0.1 85.2±0.6 54.6±1.8",
    "GCN": "80.0±1.8 69.6±1.1 79.3±1.3 - - 84.9±0.8 58.9±2.2",
    "SGC": "77.6±2.2 65.6±0.1 78.4±1.1 94.9±0.2 89.0±0.1 53.5±1.4 55.5±1.3",
    "gfNN-low": "82.3±0.2 71.8±0.1 79.2±0.2 94.8±0.2 89.3±0.5 85.6±0.8 55.4±2.3",
    "gfNN-high": "24.2±1.9 22.5±2.2 43.6±1.3 10.5±2.6 86.6±0.1 48.3±3.5 96.2±1.0",
}


def run(study: Study) -> None:
    def measure(data: str, model: str, seed: int) -> Record:
        return models.score(load(study, data, seed), model, seed, study.quick)

    # DGI takes as long as all the others, so it comes last. Within a stage the seeds go outermost,
    # so that an interrupted run has every cell.
    others = [model for model in models.MODELS if model != "DGI"]
    for stage, runs in (others, RUNS), (GFNN, GFNN_RUNS), (["DGI"], RUNS):
        for seed in range(study.size(runs, 1)):
            for data in [*at_hand(study, PUBLISHED), *SYNTHETIC]:
                for model in stage:
                    study.measure(measure, data=data, model=model, seed=seed)


def scores(study: Study, data: str, model: str, name: str = "score") -> list[float]:
    """gfNN takes, for each seed, whichever of its two networks validated better."""
    if model != "gfNN":
        return study.values(name, data=data, model=model)
    both = zip(*(study.select(data=data, model=one) for one in GFNN), strict=False)
    return [max(pair, key=lambda one: (one["val_score"], -one["val_loss"]))[name] for pair in both]


def printed(data: str, model: str) -> str:
    cells = dict(zip((*PUBLISHED, *SYNTHETIC), PRINTED.get(model, "").split(), strict=False))
    return cells.get(data, "-").strip("-")


def tables(study: Study) -> str:
    columns = list(dict.fromkeys([*PUBLISHED, *study.distinct("data"), *SYNTHETIC]))
    rows = []
    for model in ROWS:
        found = [scores(study, data, model) for data in columns]
        balanced = percent(scores(study, "ba-high", model, "balanced"))
        rows.append([model, span(map(len, found)), *map(percent, found), balanced])
        if model in PRINTED:
            cells = (printed(data, model).replace("±", " ± ") for data in columns)
            rows.append(["*published*", "*50*", *(cell and f"*{cell}*" for cell in cells), ""])
    return markdown(["Model", "Runs", *map(title, columns), "BA-High, balanced"], rows)


def draw(study: Study) -> Figure:
    names = study.distinct("data")
    figure, panels = plots.panels(len(names), size=(2.5, 3.3))
    for axes, data in zip(panels, names, strict=True):
        for row, model in enumerate(ROWS):
            if (found := 100 * np.array(scores(study, data, model))).size:
                axes.barh(row, found.mean(), xerr=found.std(), color=plots.COLOURS[model])
            if cell := printed(data, model):
                axes.plot(float(cell.partition("±")[0]), row, "kD", markerfacecolor="white")
        axes.set(title=title(data), xlim=(0, 103), ylim=(len(ROWS) - 0.4, -0.6))
        axes.set_yticks(range(len(ROWS)), ROWS if axes is panels[0] else [])
    figure.supxlabel("Test accuracy (%); diamonds are the published values", fontsize=10)
    return figure
