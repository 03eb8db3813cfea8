"""Theorems 7 and 8: with the same weights, how far each model is from the MLP on true features."""

import functools
import math

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

import gfnn_fast as gf
from benchmarks.paper import plots
from benchmarks.paper.data import citation_sets, load
from benchmarks.paper.models import shortened
from benchmarks.paper.signals import LIMITS, NOISES, Signal
from benchmarks.paper.study import Record, Study, markdown
from benchmarks.paper.training import fit
from gfnn_fast import filters
from gfnn_fast.learning import propagate

# The hops before and after the hidden layer: equations 7, 8 and 12.
MODELS = {"MLP": (0, 0), "gfNN-low": (2, 0), "GCN": (1, 1)}
RUNS = 3


def run(study: Study) -> None:
    data = load(study, *citation_sets(study, ("cora",)))

    @functools.lru_cache(maxsize=1)
    def trained(limit: float, seed: int) -> tuple[Signal, nn.Sequential]:
        torch.manual_seed(seed)
        signal = Signal.of(data, limit)
        sizes = (data.num_features, 256), (256, data.num_classes)
        first, second = (nn.Linear(*size, bias=False) for size in sizes)
        network, x = nn.Sequential(first, nn.ReLU(), second), torch.from_numpy(signal.true)
        fit(network, lambda nodes: network(x[nodes]), data, **shortened(study.quick))
        return signal, network.requires_grad_(False)

    def measure(limit: float, seed: int, noise: float) -> Record:
        return _gaps(data.graph, *trained(limit, seed), noise, seed)

    for seed in range(study.size(RUNS, 1)):
        for limit in LIMITS:
            for noise in NOISES:
                study.measure(measure, limit=limit, seed=seed, noise=noise)


def _gaps(
    graph: gf.Graph, signal: Signal, network: nn.Sequential, noise: float, seed: int
) -> Record:
    """Everything is over the root of the graph's volume, so no gap can pass the root of 2."""

    def output(x: np.ndarray, before: int, after: int) -> Tensor:
        hidden = propagate(graph, network[0](torch.from_numpy(x)), filters.low_pass(before)).relu()
        return propagate(graph, network[2](hidden), filters.low_pass(after)).softmax(dim=1)

    x, ideal = signal.observed(noise, seed), output(signal.true, 0, 0)
    unit, limit = math.sqrt(signal.spectrum.masses.sum()), signal.limit
    stretch = math.prod(torch.linalg.matrix_norm(w, 2).item() for w in network.parameters())
    scale = stretch * signal.norm(signal.true) / unit
    printed = {"MLP": noise, "gfNN-low": limit**0.5 * noise, "GCN": limit**0.25 * noise}
    mended = {
        "MLP": signal.norm(x - signal.true) / signal.norm(signal.true),
        "gfNN-low": signal.bound(2, noise, tight=True),
        # ReLU adds no variation and no frequency passes 2, so the second hop moves the hidden
        # layer of the true features by at most the root of 2ε.
        "GCN": signal.bound(1, noise, tight=True) + math.sqrt(2 * limit),
    }
    return {
        model: {
            "gap": signal.norm((output(x, *hops) - ideal).numpy()) / unit,
            "printed": scale * printed[model],
            "mended": scale * mended[model],
        }
        for model, hops in MODELS.items()
    }


def _mean(study: Study, model: str, name: str, **key: float) -> float:
    return float(np.mean([one[name] for one in study.values(model, **key)] or [np.nan]))


def tables(study: Study) -> str:
    rows = []
    for limit in study.distinct("limit"):
        for noise in {0, 1} & set(study.distinct("noise", limit=limit)):
            mean = functools.partial(_mean, study, limit=limit, noise=noise)
            gaps = (f"{mean(model, 'gap'):.3f}" for model in MODELS)
            bounds = (
                f"{mean(model, 'printed'):.2f}, {mean(model, 'mended'):.2f}"
                for model in ("gfNN-low", "GCN")
            )
            rows.append([limit, noise, len(study.select(limit=limit, noise=noise)), *gaps, *bounds])
    theorems = (f"Theorem {number}: printed, mended" for number in (7, 8))
    return markdown(["ε", "Noise", "Runs", *(f"{m} gap" for m in MODELS), *theorems], rows)


def draw(study: Study) -> Figure:
    limits, noises = study.distinct("limit"), study.distinct("noise")
    figure, panels = plots.panels(len(noises), size=(2.6, 3.2))
    for axes, noise in zip(panels, noises, strict=True):
        for model in MODELS:
            for name, style in ("gap", ".-"), ("mended", "--"), ("printed", ":"):
                y = np.array([_mean(study, model, name, limit=e, noise=noise) for e in limits])
                look = {"color": plots.COLOURS[model], "label": model if name == "gap" else None}
                axes.plot(limits, np.where(y > 0, y, np.nan), style, **look)
        axes.set(title=f"Noise {noise:g}", xlabel="Frequency limit, ε", xscale="log", yscale="log")
        axes.set_ylim(5e-4, 500)
    panels[0].plot([], "k--", label="mended bound")
    panels[0].plot([], "k:", label="printed bound")
    panels[0].set_ylabel("Gap in class probabilities")
    plots.legend(figure, panels[0])
    return figure
