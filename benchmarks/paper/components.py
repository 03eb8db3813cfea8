"""Figures 1 and 3: a perceptron on features rebuilt from their lowest frequencies."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import gfnn_fast as gf
from benchmarks.paper import plots
from benchmarks.paper.data import citation_sets, load, noisy, title, whole_spectrum
from benchmarks.paper.models import shortened
from benchmarks.paper.study import Record, Study, markdown, percent, span
from benchmarks.paper.training import fit_rows, perceptron
from gfnn_fast import filters

NOISES = (0.0, 0.01, 0.05)
SHARES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1.0)
FINE_SHARES = (*(step / 50 for step in range(1, 15)), *(step / 10 for step in range(3, 11)))
QUICK_SHARES = (0.03, 0.2, 1.0)
FIXED_EPOCHS = 50
RUNS = 3


def figure1(study: Study) -> None:
    """Cora in fine steps, without early stopping."""
    recipe = {"epochs": FIXED_EPOCHS, "patience": None}
    _run(study, citation_sets(study, ("cora",)), FINE_SHARES, 1, recipe)


def figure3(study: Study) -> None:
    _run(study, citation_sets(study), SHARES, RUNS, {})


def _run(
    study: Study, names: list[str], shares: Sequence[float], runs: int, recipe: dict[str, Any]
) -> None:
    recipe = recipe | shortened(study.quick)

    @functools.lru_cache(maxsize=1)
    def transformed(name: str, noise: float, seed: int) -> Any:
        data = noisy(load(study, name), noise, seed)
        return whole_spectrum(data.graph).transform(data.features).astype(np.float32)

    def rebuilt(data: str, noise: float, seed: int, share: float) -> Record:
        clean = load(study, data)
        spectrum, k = whole_spectrum(clean.graph), round(share * clean.graph.num_nodes)
        x = spectrum.vectors[:, :k].astype(np.float32) @ transformed(data, noise, seed)[:k]
        band = {"components": k, "frequency": float(spectrum.values[k - 1])}
        return band | fit_rows(x, clean, seed, perceptron, **recipe)

    def gfnn(data: str, seed: int, model: str) -> Record:
        clean = noisy(load(study, data), 0, seed)
        x = gf.propagate(clean.graph, clean.features, filters.low_pass(2))
        return fit_rows(x, clean, seed, perceptron, **recipe)

    for seed in range(study.size(runs, 1)):
        for name in names:
            study.measure(gfnn, data=name, seed=seed, model="gfNN-low")
            for noise in NOISES:
                for share in study.size(shares, QUICK_SHARES):
                    study.measure(rebuilt, data=name, noise=noise, seed=seed, share=share)


def tables(study: Study) -> str:
    rows = []
    for name in study.distinct("data"):
        for noise in study.distinct("noise", data=name):
            found = _by_share(study, name, noise)
            best = max(found, key=lambda share: np.mean(found[share]))
            cells = (percent(found.get(share, [])) for share in (best, 0.2, 1.0))
            rows.append([title(name), noise, span(map(len, found.values())), f"{best:.0%}", *cells])
    header = ["Data", "Noise", "Runs", "Best share", "Accuracy there", "At 20%", "At 100%"]
    return markdown(header, rows)


def draw(study: Study) -> Figure:
    names = study.distinct("data")
    figure, panels = plots.panels(len(names), size=(4.4, 3.3))
    for axes, name in zip(panels, names, strict=True):
        axes.axvspan(0, 20, color="C2", alpha=0.1, linewidth=0)
        for noise in NOISES:
            found = _by_share(study, name, noise)
            x = [100 * share for share in found]
            plots.curve(axes, x, list(found.values()), label=f"noise {noise:g}")
        for label, style, runs in (
            ("gfNN-low", "--", study.values("score", data=name, model="gfNN-low")),
            ("MLP", ":", study.values("score", data=name, noise=0, share=1)),
        ):
            if runs:
                axes.axhline(100 * np.mean(runs), color="k", linestyle=style, label=label)
        axes.set(title=title(name), xlabel="Lowest frequencies kept (%)", xlim=(0, 101))
        axes.set_ylim(10, study.size(90, 101))
    panels[0].set_ylabel("Test accuracy (%)")
    plots.legend(figure, panels[0])
    return figure


def _by_share(study: Study, name: str, noise: float) -> dict[float, list[float]]:
    shares = study.distinct("share", data=name, noise=noise)
    return {share: study.values("score", data=name, noise=noise, share=share) for share in shares}
