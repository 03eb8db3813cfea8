"""Scores of probabilities against right answers, cheap enough to take after every epoch."""

import numpy as np

from gfnn_fast.features.workspace import Array

_LEAST_PROBABILITY = 1e-30  # A certain mistake has a large loss, but a finite one.


def mean_surprise(probabilities: Array) -> float:
    """The cross-entropy, from the probability that was given to each right answer."""
    return float(-np.log(np.maximum(probabilities, _LEAST_PROBABILITY, dtype=np.float64)).mean())


def f1(flagged: Array, wanted: Array) -> float:
    return float(2 * np.sum(flagged & wanted) / max(flagged.sum() + wanted.sum(), 1))


def average_precision(probabilities: Array, wanted: Array) -> float:
    """As scikit-learn defines it, without that library's cost for each call."""
    _, found, flagged = _ranking(probabilities, wanted)
    return float(np.diff(found, prepend=0) @ (found / flagged) / max(found[-1], 1))


def best_threshold(probabilities: Array, wanted: Array) -> float:
    """The probability from which flagging a node gives the best F1."""
    cuts, found, flagged = _ranking(probabilities, wanted)
    best = int(np.argmax(found / (flagged + found[-1])))
    return float(cuts[best : best + 2].mean(dtype=np.float64))  # Halfway to the next node.


def _ranking(probabilities: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """Each distinct probability from the top, and how many wanted and all nodes reach it."""
    cuts, places = np.unique(-probabilities, return_inverse=True)
    return -cuts, np.bincount(places, wanted).cumsum(), np.bincount(places).cumsum()
