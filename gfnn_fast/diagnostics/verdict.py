"""From measurements to advice. A difference counts when it is both sizeable and beyond chance."""

from dataclasses import dataclass
from typing import Literal

from gfnn_fast.diagnostics.labels import LabelSmoothness
from gfnn_fast.diagnostics.prediction import Score, Scores, fewest_hops

Kind = Literal["low-pass", "high-pass", "mixed", "no-help", "too-few-labels"]

LEAST_LEAD = 0.01  # in skill
LEAST_VETO = 0.05  # the lead with which raw features overrule the labels' frequency
LEAD_ERRORS = 2.5  # standard errors; above 2, since several filters get a try
LEAST_SHIFT = 0.05  # in label frequency
SHIFT_ERRORS = 3
LEAST_MIXED_SHARE = 0.25  # of the whole gain over the raw features
LARGEST_UNSEEN_LEAD = 0.1  # the graph is dismissed only if a lead this large would have shown
LARGEST_UNSEEN_SHIFT = 0.3
DEFAULT_HOPS = 2  # the paper's


@dataclass(frozen=True)
class Verdict:
    """The kind of filter, its hops, the filters as `filters.parse` reads them, and why."""

    kind: Kind
    hops: int | None
    filters: tuple[str, ...]
    reason: str


def side(smoothness: LabelSmoothness | None) -> int:
    """-1 for labels smoother than shuffled ones, 1 for rougher, and 0 for no clear difference."""
    if smoothness is None:
        return 0
    shift = smoothness.frequency - smoothness.shuffled
    if abs(shift) <= max(LEAST_SHIFT, SHIFT_ERRORS * smoothness.shuffled_std):
        return 0
    return 1 if shift > 0 else -1


def too_few(reason: str) -> Verdict:
    return Verdict("too-few-labels", None, (), reason)


def decide(
    scores: Scores | None, labels: LabelSmoothness | None, predicted: LabelSmoothness | None
) -> Verdict:
    """A filter that beats the raw features decides. Failing one, the labels' frequency does."""
    if scores is not None and (verdict := _by_prediction(scores)):
        return verdict
    if direction := side(labels) or side(predicted):
        return _by_frequency(scores, direction, "labels" if side(labels) else "predicted labels")
    if scores is not None:
        rivals = (scores.low[1], scores.low[2], scores.mixed)
        leads = (score.lead(scores.raw) for score in rivals)
        if any(lead + LEAD_ERRORS * stderr > LARGEST_UNSEEN_LEAD for lead, stderr in leads):
            return too_few("No filter stands out, but with so few labels a good one could hide.")
    spreads = [found.shuffled_std for found in (labels, predicted) if found and found.shuffled_std]
    if not spreads or SHIFT_ERRORS * min(spreads) > LARGEST_UNSEEN_SHIFT:
        return too_few("Nothing stands out, and too few edges join labelled nodes to rule it out.")
    reason = "Neighbours' labels agree no more and no less than shuffled ones"
    if scores is None:
        return Verdict(
            "no-help", 0, (), f"{reason}. Features might still show a use for the graph."
        )
    return Verdict("no-help", 0, (), f"{reason}, and no filter beats the raw features.")


def _by_prediction(scores: Scores) -> Verdict | None:
    low, high = fewest_hops(scores.low), fewest_hops(scores.high)
    singles = [scores.raw, *scores.low.values(), *scores.high.values()]
    best = max(singles, key=lambda score: score.skill)
    gain = scores.mixed.skill - scores.raw.skill
    mixed = Verdict(
        "mixed",
        max(2, low),
        scores.mixed.filters,
        "A node's own features and its neighbours' predict the labels better side by side than "
        "under any one filter.",
    )
    both_help = all(_beats(one, scores.raw) for one in (scores.low[low], scores.high[high]))
    worth_it = scores.mixed.skill - best.skill > LEAST_MIXED_SHARE * gain
    if _beats(scores.mixed, best) and (both_help or worth_it):
        return mixed
    if scores.low[low].skill >= scores.high[high].skill:
        if _beats(scores.low[low], scores.raw):
            reason = "Smoothing the features over the graph predicts the labels better."
            return Verdict("low-pass", low, scores.low[low].filters, reason)
    elif _beats(scores.high[high], scores.raw):
        reason = "How a node differs from its neighbours predicts the labels better."
        return Verdict("high-pass", high, scores.high[high].filters, reason)
    return mixed if _beats(scores.mixed, scores.raw) else None


def _by_frequency(scores: Scores | None, direction: int, subject: str) -> Verdict:
    kind: Kind = "low-pass" if direction < 0 else "high-pass"
    reason = f"Neighbours' {subject} {'agree' if direction < 0 else 'differ'} more than by chance"
    if scores is None:
        names = (f"{kind.removesuffix('-pass')}:{DEFAULT_HOPS}",)
        return Verdict(kind, DEFAULT_HOPS, names, f"{reason}. The hops are the paper's default.")
    family = scores.low if direction < 0 else scores.high
    hops = fewest_hops(family)
    as_accurate = (family[hops].accuracy or 0) >= (scores.raw.accuracy or 1)
    if _beats(scores.raw, family[hops], LEAST_VETO) and not as_accurate:
        return Verdict("no-help", 0, (), f"{reason}, but the raw features beat a {kind} filter.")
    reason += ", though the classifier does no better than on the raw features."
    return Verdict(kind, hops, family[hops].filters, reason)


def _beats(score: Score, other: Score, least: float = LEAST_LEAD) -> bool:
    lead, stderr = score.lead(other)
    return lead > max(least, LEAD_ERRORS * stderr)
