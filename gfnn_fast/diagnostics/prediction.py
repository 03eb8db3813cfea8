"""How well filtered features predict the known labels.

The judge is ridge regression on the class indicators. Its leave-one-out predictions have a closed
form, so every label serves both to fit and to test, and two filters are compared node by node.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from gfnn_fast import filters
from gfnn_fast.diagnostics.energy import Analyser, Energy, jackson
from gfnn_fast.diagnostics.labels import Floats, KnownLabels
from gfnn_fast.propagation import propagate

DEGREE = 12
LOW_HOPS = (1, 2, 3, 4, 6, 8, 12)
HIGH_HOPS = (1, 2)
BAND_EDGES = (0.0, 0.4, 0.8, 1.2, 1.6, 2.0)
MOST_NODES = 6144
MOST_CLASSES = 128
MOST_SQUARED_COLUMNS = 16
PENALTIES = 10.0 ** np.arange(-3, 4)  # in units of the mean eigenvalue of the Gram matrix


@dataclass(frozen=True, eq=False)
class Score:
    """`skill` is the share of the labels' variance explained, left out: 0 is chance, 1 perfect.

    `accuracy` is None for multi-label data. `gains` holds each node's influence on the skill.
    """

    filters: tuple[str, ...]
    accuracy: float | None
    gains: Floats = field(repr=False)

    @property
    def skill(self) -> float:
        return float(self.gains.mean())

    @property
    def stderr(self) -> float:
        return _stderr(self.gains)

    def lead(self, other: "Score") -> tuple[float, float]:
        """The skill above another's, and the standard error of that paired difference."""
        return self.skill - other.skill, _stderr(self.gains - other.gains)


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of the raw features, of each filter by its hops, and of each band.

    `mixed` gives the classifier the raw and low-pass features side by side, from which it can form
    high-pass ones too. A band's score is None where the features have nothing in it.
    """

    nodes: int
    majority: float | None
    raw: Score
    low: dict[int, Score]
    high: dict[int, Score]
    mixed: Score
    bands: list[Score | None]


def fewest_hops(scores: dict[int, Score]) -> int:
    """The shortest filter within one standard error, or one point of skill, of the best."""
    best = max(scores.values(), key=lambda score: score.skill)
    leads = {hops: best.lead(score) for hops, score in scores.items()}
    return min(hops for hops, (lead, stderr) in leads.items() if lead <= max(stderr, 0.01))


class Judge:
    """A sample of the known labels, and the classifier that is fitted to it."""

    def __init__(self, labels: KnownLabels, rng: np.random.Generator) -> None:
        rows = rng.permutation(labels.nodes.size)
        if not labels.multi_label:  # classes take turns, so that a rare one is kept whole
            classes = labels.members.indices[rows]
            order = np.argsort(classes, kind="stable")
            turn = np.arange(rows.size) - np.searchsorted(classes[order], classes[order])
            rows = rows[order[np.argsort(turn, kind="stable")]]
        rows = np.sort(rows[:MOST_NODES])
        commonest = np.argsort(-labels.counts, kind="stable")[:MOST_CLASSES]
        self.nodes, self.multi_label = labels.nodes[rows], labels.multi_label
        self.targets: Floats = labels.members[rows][:, commonest].toarray()
        self.shares = self.targets.mean(0)

    def score(self, names: tuple[str, ...], *blocks: NDArray[Any]) -> Score:
        predicted = self._best_fit(blocks)[0]
        losses = ((np.clip(predicted, 0, 1) - self.targets) ** 2).sum(1)
        chance = ((self.shares - self.targets) ** 2).sum(1)
        unexplained = losses.mean() / chance.mean()
        gains = 1 - unexplained - (losses - unexplained * chance) / chance.mean()
        hits = self.targets[np.arange(self.nodes.size), predicted.argmax(1)]
        return Score(names, None if self.multi_label else float(hits.mean()), gains)

    def predict(self, features: NDArray[np.float32]) -> NDArray[Any]:
        """Every node's label, guessed from its own features alone."""
        sample = features[self.nodes]
        _, weights, squares = self._best_fit([sample])
        starts = range(0, len(features), MOST_NODES)
        blocks = (_design(features[row : row + MOST_NODES], sample, squares) for row in starts)
        scores = (block @ weights + self.shares for block in blocks)
        return np.concatenate([s > 0.5 if self.multi_label else s.argmax(1) for s in scores])

    def _best_fit(self, blocks: Sequence[NDArray[Any]]) -> tuple[Floats, Floats, bool]:
        """A few columns seldom separate classes by a plane, so their squares get a try too."""
        options = (False, True) if blocks[0].shape[1] <= MOST_SQUARED_COLUMNS else (False,)
        fits = [
            (*self._fit(np.hstack([_design(block, block, squares) for block in blocks])), squares)
            for squares in options
        ]
        return min(fits, key=lambda fit: float(np.linalg.norm(fit[0] - self.targets)))

    def _fit(self, x: Floats) -> tuple[Floats, Floats]:
        """Leave-one-out predictions and weights for centred columns, at the best penalty."""
        values, vectors = np.linalg.eigh(x.T @ x)
        rotated, centred = x @ vectors, self.targets - self.shares
        moments = rotated.T @ centred
        inverses = 1 / (values[:, None] + PENALTIES * (values.mean() or 1))
        slack = 1 - 1 / len(x) - rotated**2 @ inverses
        rough, goal = rotated.astype(np.float32), centred.astype(np.float32)

        def loss(index: int) -> float:
            misses = goal - rough @ (inverses[:, index, None] * moments).astype(np.float32)
            return float(np.einsum("ij,ij->i", misses, misses) @ slack[:, index] ** -2)

        best = min(range(PENALTIES.size), key=loss)
        weights = inverses[:, best, None] * moments
        residuals = (centred - rotated @ weights) / slack[:, best, None]
        # The class shares are put back whole: less the node itself, they would vote against it.
        return self.targets - residuals + centred / (len(x) - 1), vectors @ weights


def score_filters(
    analyser: Analyser, judge: Judge, features: NDArray[np.float32], energy: Energy
) -> Scores:
    """Score every candidate from one run of Chebyshev terms, kept at the judge's nodes only."""
    terms = np.empty((DEGREE + 1, judge.nodes.size, features.shape[1]), np.float32)
    propagate(
        analyser.graph,
        features,
        [filters.chebyshev([0] * order + [1]) for order in range(DEGREE + 1)],
        gamma=analyser.gamma,
        rows=judge.nodes,
        out=list(terms),
        threads=analyser.threads,
    )

    def filtered(series: NDArray[Any]) -> NDArray[Any]:
        return np.tensordot(series.astype(np.float32), terms[: series.size], 1)

    def low_pass(hops: int) -> NDArray[Any]:
        return filtered(chebyshev.chebpow([0, -1], hops))

    low = {hops: judge.score((f"low:{hops}",), low_pass(hops)) for hops in LOW_HOPS}
    high = {
        hops: judge.score((f"high:{hops}",), filtered(chebyshev.chebpow([1, 1], hops)))
        for hops in HIGH_HOPS
    }
    together = (0, 1, max(2, fewest_hops(low)))
    mixed = judge.score(tuple(f"low:{hops}" for hops in together), *map(low_pass, together))
    bands: list[Score | None] = []
    for edges in itertools.pairwise(BAND_EDGES):
        series = _window(*edges)
        filled = _is_filled(energy, filters.chebyshev(series), *edges)
        bands.append(judge.score((), filtered(series)) if filled else None)
    majority = None if judge.multi_label else float(judge.shares.max())
    return Scores(judge.nodes.size, majority, judge.score((), terms[0]), low, high, mixed, bands)


def _window(low: float, high: float) -> Floats:
    """The Chebyshev series of a band with Jackson's smooth edges. Adjacent ones sum to 1."""
    start, end = np.arccos(low - 1), np.arccos(high - 1)
    orders = np.arange(1, DEGREE + 1)
    series = np.append(start - end, 2 * (np.sin(orders * start) - np.sin(orders * end)) / orders)
    return np.asarray(series * jackson(DEGREE + 1) / np.pi)


def _is_filled(energy: Energy, window: Callable[[Floats], Any], low: float, high: float) -> bool:
    """Whether what passes the window lies in its band. A classifier would amplify a mere leak."""
    passed = energy.mean(lambda frequency: window(frequency) ** 2)
    moment = energy.mean(lambda frequency: frequency * window(frequency) ** 2)
    return passed > 1e-5 and low - 0.1 <= moment / passed <= high + 0.1


def _design(block: NDArray[Any], sample: NDArray[Any], squares: bool) -> Floats:
    """The columns, centred and on one scale as measured on `sample`, and then their squares."""
    mean = sample.mean(0, dtype=np.float64)
    scale = np.linalg.norm(sample - mean) / sample.size**0.5
    scale = scale if scale > 1e-5 else np.inf  # only rounding errors are left
    values = (block - mean) / scale
    if not squares:
        return np.asarray(values)
    usual = np.minimum(((sample - mean) / scale) ** 2, 9).mean(0)
    return np.hstack([values, np.minimum(values**2, 9) - usual])


def _stderr(values: Floats) -> float:
    return float(values.std(ddof=1) / values.size**0.5)
