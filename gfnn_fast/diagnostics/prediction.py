"""Measures how well filtered features predict the known labels.

The judge is ridge regression on the class indicators. Each label is predicted from all the others,
so every label serves both to fit and to test, and two filters can be compared node by node.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from gfnn_fast import filters
from gfnn_fast.diagnostics.energy import Analyser, Energy, jackson
from gfnn_fast.diagnostics.labels import Floats, KnownLabels
from gfnn_fast.diagnostics.ridge import best_fit, design_matrix
from gfnn_fast.propagation import propagate

# These are the candidate filters. Each is a polynomial of at most DEGREE hops.
LOW_HOPS = (1, 2, 3, 4, 6, 8, 12)
HIGH_HOPS = (1, 2)
BAND_EDGES = (0.0, 0.4, 0.8, 1.2, 1.6, 2.0)
DEGREE = max(*LOW_HOPS, *HIGH_HOPS)

# One hop of each filter, as a Chebyshev series in λ - 1.
LOW_PASS_HOP = (0, -1)  # 1 - λ
HIGH_PASS_HOP = (1, 1)  # λ

# These limits bound the judge's time and memory on a graph of any size.
MOST_NODES = 6144
MOST_CLASSES = 128

LEAST_LEAD = 0.01  # A smaller difference in skill does not matter, however certain it is.

# These tuned values decide whether the features have anything in a band.
LEAST_BAND_ENERGY = 1e-5  # The band's window must pass more than this share of their energy.
BAND_TOLERANCE = 0.1  # The mean frequency of what passes may lie this far outside the band.


@dataclass(frozen=True, eq=False)
class Score:
    """How well one input predicts labels that were left out of the fit.

    `skill` is the share of the labels' variance that is explained: 0 is chance and 1 is perfect.
    `accuracy` is None for multi-label data. `gains` has a number for each judged node, whose mean
    is the skill and whose spread gives the skill's standard error.
    """

    filters: tuple[str, ...]
    accuracy: float | None
    gains: Floats

    @property
    def skill(self) -> float:
        return float(self.gains.mean())

    @property
    def stderr(self) -> float:
        return _stderr(self.gains)

    def lead(self, other: "Score") -> tuple[float, float]:
        """Return this skill minus the other's, and the standard error of that paired difference."""
        return self.skill - other.skill, _stderr(self.gains - other.gains)

    def __repr__(self) -> str:
        return f"Score({', '.join([*self.filters, f'skill {self.skill:z.2f}'])})"


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of the raw features, of each filter by its hops, and of each band.

    `nodes` counts the judged nodes, and `majority` is the commonest class's share of them.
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

    def __repr__(self) -> str:
        low, high = (each[fewest_hops(each)] for each in (self.low, self.high))
        return f"Scores(raw={self.raw}, low={low}, high={high}, mixed={self.mixed})"


def fewest_hops(scores: dict[int, Score]) -> int:
    """Return the hops of the shortest filter within a standard error, or LEAST_LEAD, of the best.

    This is the one-standard-error rule: Breiman, Friedman, Olshen and Stone, Classification and
    Regression Trees (1984).
    """
    best = max(scores.values(), key=lambda score: score.skill)

    def is_as_good(hops: int) -> bool:
        lead, stderr = best.lead(scores[hops])
        return lead <= max(stderr, LEAST_LEAD)

    return min(hops for hops in scores if is_as_good(hops))


def mixed_hops(low: dict[int, Score]) -> tuple[int, int, int]:
    """Return the hops of the mixed input: none, one, and the best low-pass but at least two."""
    return 0, 1, max(2, fewest_hops(low))


class Judge:
    """A sample of the known labels, against which features are scored.

    `targets` has a row of 0 and 1 for each of `nodes`, and `shares` holds its columns' means.
    `columns` says which columns of the known labels those are: the commonest classes.
    """

    def __init__(self, labels: KnownLabels, rng: np.random.Generator) -> None:
        rows = rng.permutation(labels.nodes.size)
        if not labels.multi_label:
            rows = rows[_take_turns(labels.members.indices[rows])]
        rows = np.sort(rows[:MOST_NODES])
        self.columns = np.argsort(-labels.counts, kind="stable")[:MOST_CLASSES]
        self.nodes = labels.nodes[rows]
        self.multi_label = labels.multi_label
        self.targets: Floats = labels.members[rows][:, self.columns].toarray()
        self.shares = self.targets.mean(0)

    def score(self, names: tuple[str, ...], *inputs: NDArray[Any]) -> Score:
        """Score the inputs side by side. Each has a row for each of `nodes`."""
        predicted = best_fit(inputs, self.targets).left_out
        losses = ((np.clip(predicted, 0, 1) - self.targets) ** 2).sum(1)
        chance_losses = ((self.shares - self.targets) ** 2).sum(1)
        unexplained = losses.mean() / chance_losses.mean()
        # The skill is one minus a ratio of two means. The delta method linearises that ratio, so
        # that it can be treated as a single mean over the nodes.
        influences = (losses - unexplained * chance_losses) / chance_losses.mean()
        gains = 1 - unexplained - influences
        if self.multi_label:
            return Score(names, None, gains)
        hits = self.targets[np.arange(self.nodes.size), predicted.argmax(1)]
        return Score(names, float(hits.mean()), gains)

    def predict(self, features: NDArray[np.float32]) -> NDArray[Any]:
        """Guess every node's label from its own features. Classes go by the targets' columns."""
        training = features[self.nodes]
        fit = best_fit([training], self.targets)
        guesses = []
        for first in range(0, len(features), MOST_NODES):
            x = design_matrix(features[first : first + MOST_NODES], training, fit.with_squares)
            indicators = x @ fit.weights + self.shares
            guesses.append(indicators > 0.5 if self.multi_label else indicators.argmax(1))
        return np.concatenate(guesses)


def score_filters(
    analyser: Analyser, judge: Judge, features: NDArray[np.float32], energy: Energy
) -> Scores:
    """Score every candidate filter. `energy` is that of the features.

    All candidates are sums of the same Chebyshev terms, so the features are propagated only once.
    """
    terms = _chebyshev_terms(analyser, judge, features)

    def low_pass(hops: int) -> NDArray[Any]:
        return _filtered(terms, chebyshev.chebpow(LOW_PASS_HOP, hops))

    def high_pass(hops: int) -> NDArray[Any]:
        return _filtered(terms, chebyshev.chebpow(HIGH_PASS_HOP, hops))

    low = {hops: judge.score((f"low:{hops}",), low_pass(hops)) for hops in LOW_HOPS}
    high = {hops: judge.score((f"high:{hops}",), high_pass(hops)) for hops in HIGH_HOPS}
    mixture = {f"low:{hops}": low_pass(hops) for hops in mixed_hops(low)}
    return Scores(
        nodes=judge.nodes.size,
        majority=None if judge.multi_label else float(judge.shares.max()),
        raw=judge.score((), terms[0]),
        low=low,
        high=high,
        mixed=judge.score(tuple(mixture), *mixture.values()),
        bands=_score_bands(judge, terms, energy),
    )


def _take_turns(classes: NDArray[Any]) -> NDArray[np.intp]:
    """Order the positions so that each class's first member comes, then each one's second, and on.

    Cutting that order short thins the common classes and keeps the rare ones whole.
    """
    by_class = np.argsort(classes, kind="stable")
    sorted_classes = classes[by_class]
    rank_in_class = np.arange(classes.size) - np.searchsorted(sorted_classes, sorted_classes)
    return by_class[np.argsort(rank_in_class, kind="stable")]


def _chebyshev_terms(
    analyser: Analyser, judge: Judge, features: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Apply T_0 to T_DEGREE of L - I to the features, and keep only the judge's rows of each."""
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
    return terms


def _filtered(terms: NDArray[np.float32], series: NDArray[Any]) -> NDArray[Any]:
    """Sum the Chebyshev terms with the coefficients in `series`."""
    return np.tensordot(series.astype(np.float32), terms[: series.size], 1)


def _score_bands(judge: Judge, terms: NDArray[np.float32], energy: Energy) -> list[Score | None]:
    scores: list[Score | None] = []
    for low, high in itertools.pairwise(BAND_EDGES):
        series = _window(low, high)
        if _band_has_energy(energy, filters.chebyshev(series), low, high):
            scores.append(judge.score((), _filtered(terms, series)))
        else:
            scores.append(None)
    return scores


def _window(low: float, high: float) -> Floats:
    """Return the Chebyshev series of a smooth window on a band. The bands' windows sum to 1.

    It is the series of the band's indicator function, damped by Jackson's factors so that it does
    not ring: Weisse, Wellein, Alvermann and Fehske, "The kernel polynomial method" (2006).
    """
    low_angle, high_angle = np.arccos(low - 1), np.arccos(high - 1)
    orders = np.arange(1, DEGREE + 1)
    constant = low_angle - high_angle
    others = 2 * (np.sin(orders * low_angle) - np.sin(orders * high_angle)) / orders
    return np.asarray(np.append(constant, others) * jackson(DEGREE + 1) / np.pi)


def _band_has_energy(
    energy: Energy, window: Callable[[Floats], Any], low: float, high: float
) -> bool:
    """Say whether what passes the window really lies between `low` and `high`.

    A smooth window lets a little of the other bands through. If that were all, the classifier would
    amplify the leak and credit this band with their skill.
    """
    passed = energy.mean(lambda frequency: window(frequency) ** 2)
    if passed <= LEAST_BAND_ENERGY:
        return False
    mean_frequency = energy.mean(lambda frequency: frequency * window(frequency) ** 2) / passed
    return low - BAND_TOLERANCE <= mean_frequency <= high + BAND_TOLERANCE


def _stderr(values: Floats) -> float:
    return float(values.std(ddof=1) / values.size**0.5)
