"""A quick measure of how much some columns say about the known labels, for choosing among many."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gfnn_fast.features.bank import fill_bank
from gfnn_fast.features.labels import Labels
from gfnn_fast.features.source import Channel, Scene
from gfnn_fast.features.workspace import Array

_LABEL_COLUMNS, _MOST_NODES = 7, 1 << 14
_FLAT = 1e-6  # Beside the largest, a smaller variance is rounding error.


class Judges:
    """A sample of the `nodes` whose labels the scene knows.

    `labels` is a narrow source of those labels. `wanted` is the nodes' own signal in its columns,
    centred, and scaled so that chance explains 1 of it with each column of a fit.
    """

    def __init__(self, scene: Scene) -> None:
        known = scene.labels
        assert known is not None
        # Two folds of labels cost a fraction of many, and rank channels about as well.
        halves = known.folds > np.median(known.folds)
        self.scene = replace(scene, labels=replace(known, folds=halves))
        prior = np.asarray(known.signal.mean(axis=0), np.float32)
        self.labels = Labels.fit(prior, len(known) / scene.graph.num_nodes, _LABEL_COLUMNS)
        sample = np.sort(np.random.default_rng(0).permutation(len(known))[:_MOST_NODES])
        self.nodes = known.positions[sample]
        self.node_types = scene.graph.types.names_among(known.positions)
        signal = np.asarray(known.signal[sample] @ self.labels.sketch, np.float32)
        signal -= signal.mean(axis=0)
        self.wanted = signal / np.float32(np.sqrt(np.square(signal).sum() / len(signal)) or 1)

    def evidence(self, x: Array, rows: Array | slice = slice(None)) -> float:
        """By how many standard deviations a least-squares fit to these rows exceeds chance.

        By chance, the explained sum of squares is about chi-squared with a degree for each column.
        The result is rounded, or the order of the nodes could decide between equals.
        """
        variances, directions = np.linalg.eigh((x.T @ x).astype(np.float64))
        kept = variances > _FLAT * variances.max(initial=0)
        parts = directions[:, kept].T @ (x.T @ self.wanted[rows])
        excess = (np.square(parts).sum(axis=1) / variances[kept] - 1).sum()
        return round(float(excess / np.sqrt(2 * max(kept.sum(), 1))), 2)

    def of_channels(self, channels: Iterable[Channel]) -> dict[Channel, float]:
        bank = fill_bank(self.scene, channels, self.nodes)
        return {one: self.evidence(x - x.mean(axis=0)) for one, x in bank.items()}
