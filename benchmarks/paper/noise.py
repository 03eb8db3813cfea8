"""Figure 5: accuracy against Gaussian noise on the features."""

import functools

import torch
from matplotlib.figure import Figure

import gfnn_fast as gf
from benchmarks.paper import plots
from benchmarks.paper.data import citation_sets, load, noisy, title
from benchmarks.paper.models import LINEAR, shortened
from benchmarks.paper.study import Record, Study, markdown, percent, span
from benchmarks.paper.training import fit, fit_rows, perceptron
from gfnn_fast import filters
from gfnn_fast.learning import GCN

MODELS = ("gfNN-low", "SGC", "GCN", "MLP", "Logistic regression")
NOISES = (0.0, 0.01, 0.02, 0.03, 0.05)
RUNS = 3


def run(study: Study) -> None:
    @functools.lru_cache(maxsize=1)
    def observed(name: str, noise: float, seed: int) -> gf.Dataset:
        return noisy(load(study, name), noise, seed)

    def measure(data: str, noise: float, seed: int, model: str) -> Record:
        return _score(observed(data, noise, seed), model, seed, shortened(study.quick))

    for seed in range(study.size(RUNS, 1)):
        for name in citation_sets(study):
            for noise in study.size(NOISES, (0.0, 0.05)):
                for model in MODELS:
                    study.measure(measure, data=name, noise=noise, seed=seed, model=model)


def _score(data: gf.Dataset, model: str, seed: int, limit: dict[str, int]) -> Record:
    """NodeClassifier would standardise the noisy features but not the clean, so it is not used."""
    if model == "GCN":
        torch.manual_seed(seed)
        network = GCN(data.num_features, 64, data.num_classes, dropout=0, norm="rw")
        forward = functools.partial(network, data.graph, torch.from_numpy(data.features))
        recipe = {"weight_decay": 5e-4, "epochs": 200, "batch_size": None}
        return fit(network, forward, data, **recipe | limit)
    hops = 2 if model in ("gfNN-low", "SGC") else 0
    x = gf.propagate(data.graph, data.features, filters.low_pass(hops))
    if model in ("gfNN-low", "MLP"):
        return fit_rows(x, data, seed, perceptron, **limit)
    return fit_rows(x, data, seed, torch.nn.Linear, batch_size=None, **LINEAR | limit)


def _runs(study: Study, name: str, model: str) -> list[list[float]]:
    return [study.values("score", data=name, model=model, noise=n) for n in study.distinct("noise")]


def tables(study: Study) -> str:
    rows = []
    for name in study.distinct("data"):
        for model in MODELS:
            found = _runs(study, name, model)
            rows.append([title(name), model, span(map(len, found)), *map(percent, found)])
    noises = (f"Noise {noise:g}" for noise in study.distinct("noise"))
    return markdown(["Data", "Model", "Runs", *noises], rows)


def draw(study: Study) -> Figure:
    names, noises = study.distinct("data"), study.distinct("noise")
    figure, panels = plots.panels(len(names), size=(4.4, 3.3))
    for axes, name in zip(panels, names, strict=True):
        for model in MODELS:
            style = {"label": model, "color": plots.COLOURS[model]}
            plots.curve(axes, noises, _runs(study, name, model), **style)
        axes.set(title=title(name), xlabel="Standard deviation of the noise")
    panels[0].set_ylabel("Test accuracy (%)")
    plots.legend(figure, panels[0])
    return figure
