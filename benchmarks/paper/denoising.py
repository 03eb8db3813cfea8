"""Lemma 5 and Corollary 6: how near k hops bring noisy features to the true ones."""

import functools

import numpy as np
from matplotlib.figure import Figure

import gfnn_fast as gf
from benchmarks.paper import plots
from benchmarks.paper.data import citation_sets, load
from benchmarks.paper.signals import LIMITS, NOISES, Signal
from benchmarks.paper.study import Record, Study, markdown
from gfnn_fast import filters

HOPS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
DRAWS = 3


def run(study: Study) -> None:
    data = load(study, *citation_sets(study, ("cora",)))
    signal_of = functools.lru_cache(maxsize=1)(functools.partial(Signal.of, data))

    def measure(limit: float, noise: float) -> Record:
        signal, errors = signal_of(limit), []
        for seed in range(study.size(DRAWS, 1) if noise else 1):
            x = signal.observed(noise, seed)
            filtered = gf.propagate(data.graph, x, [filters.low_pass(k) for k in HOPS])
            errors.append([signal.norm(y - signal.true) for y in filtered])
        return {
            "errors": (np.max(errors, axis=0) / signal.norm(signal.true)).tolist(),
            "printed": [signal.bound(k, noise, tight=False) for k in HOPS],
            "tight": [signal.bound(k, noise, tight=True) for k in HOPS],
            "returns": [signal.returns(k) for k in HOPS],
            "degree": float(data.graph.degrees.mean()),
        }

    for limit in LIMITS:
        for noise in NOISES:
            study.measure(measure, limit=limit, noise=noise)


def tables(study: Study) -> str:
    rows, two = [], HOPS.index(2)
    for one in study.records:
        if one["noise"] in (0.3, 3):
            picks = np.argmin(one["errors"]), np.argmin(one["printed"])
            at_two = (f"{one[name][two]:.2f}" for name in ("errors", "tight", "printed"))
            chosen = (f"{HOPS[pick]} ({one['errors'][pick]:.2f})" for pick in picks)
            rows.append([one["limit"], one["noise"], *at_two, *chosen])
    header = ["ε", "Noise", "Error at k = 2", "Tight bound", "Printed bound"]
    header += ["Best k (error)", "Corollary 6's k (error)"]
    first, shown = study.records[0], [HOPS.index(k) for k in (1, 2, 4, 8)]
    returns = [
        ["Measured R(2k)", *(f"{first['returns'][i]:.3g}" for i in shown)],
        ["Mean degree to the power -k", *(f"{first['degree'] ** -HOPS[i]:.2g}" for i in shown)],
    ]
    return markdown(header, rows) + "\n\n" + markdown(["k", *(HOPS[i] for i in shown)], returns)


def draw(study: Study) -> Figure:
    limits = study.distinct("limit")
    figure, panels = plots.panels(len(limits), size=(2.6, 3.2))
    for axes, limit in zip(panels, limits, strict=True):
        for index, one in enumerate(study.select(limit=limit)):
            first = int(not one["noise"])  # an error of 0 has no place on this scale
            hops, colour, label = HOPS[first:], f"C{index}", f"noise {one['noise']:g}"
            axes.semilogy(hops, one["errors"][first:], ".-", color=colour, label=label)
            axes.semilogy(hops, one["tight"][first:], "--", color=colour, linewidth=1)
        axes.set(title=f"ε = {limit:g}", xlabel="Hops, k", ylim=(5e-4, 20))
    panels[0].plot([], "k--", linewidth=1, label="Lemma 5, tight bias")
    panels[0].set_ylabel("Relative error")
    plots.legend(figure, panels[0])
    return figure
