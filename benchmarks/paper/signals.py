"""Assumption 4 made true: features of limited frequency, under noise that is white in frequency."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import gfnn_fast as gf
from benchmarks.paper.data import noisy, whole_spectrum

LIMITS = (0.01, 0.03, 0.1, 0.3)
NOISES = (0.0, 0.3, 1.0, 3.0)
DELTA = 0.05


@dataclass(frozen=True)
class Signal:
    """`true` is a data set's features without their frequencies above `limit`.

    Norms are D̃ norms, and a `noise` is the root of E‖Z‖² over the norm of `true`.
    """

    spectrum: gf.Spectrum
    limit: float
    true: Any

    @classmethod
    def of(cls, data: gf.Dataset, limit: float) -> "Signal":
        whole = whole_spectrum(data.graph)
        keep = whole.values <= limit
        band = gf.Spectrum(
            whole.values[keep], whole.vectors[:, keep], whole.residuals[keep], whole.masses
        )
        return cls(whole, limit, band.project(noisy(data, 0, 0).features).astype(np.float32))

    def norm(self, x: Any) -> float:
        return math.sqrt(self.spectrum.masses @ np.einsum("ij,ij->i", x, x))

    def observed(self, noise: float, seed: int) -> Any:
        deviation = noise * self.norm(self.true) / np.sqrt(self.true.size * self.spectrum.masses)
        draws = np.random.default_rng(seed).standard_normal(self.true.shape, np.float32)
        return self.true + deviation[:, None].astype(np.float32) * draws

    def returns(self, hops: int) -> float:
        """R(2k)."""
        return float(np.mean((1 - self.spectrum.values) ** (2 * hops)))

    def bound(self, hops: int, noise: float, tight: bool) -> float:
        """Lemma 5, over the norm of `true`; `tight` replaces the paper's bias factor."""
        bias = 1 - (1 - self.limit) ** hops if tight else math.sqrt(hops * self.limit)
        return bias + noise * math.sqrt(5 * math.log(1 / DELTA) * self.returns(hops))
