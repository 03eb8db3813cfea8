"""Says whether the graph helps to predict the labels, and through which kinds of evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from gfnn_fast.diagnostics.inputs import Neighbourhood
from gfnn_fast.diagnostics.judge import Judge, Lead, Score
from gfnn_fast.diagnostics.neighbourhoods import DirectionScores
from gfnn_fast.diagnostics.prediction import Scores
from gfnn_fast.diagnostics.verdict import Verdict
from gfnn_fast.features.source import EVIDENCE
from gfnn_fast.features.workspace import Array

OWN, NEIGHBOURS, LABELS, STRUCTURE = EVIDENCE
TOGETHER = "all together"

# The spread over the nodes misses the luck of the fit itself, which counts most with few labels.
# It is worth about as much as predicting this many of them. The value is tuned on random labels.
LUCKY_LABELS = 5


@dataclass(frozen=True, eq=False)
class EvidenceFinding:
    """Whether the graph helps to predict the labels, and through what.

    Attributes:
        kind: "helps", "no-help" or "too-few-labels".
        reason: The finding in a sentence or two.
        leads: The skill that each kind of evidence adds. That of "own features" is over chance.
            Those of "neighbours' features", "known labels", "structure" and "all together" are
            over the own features. A kind that the data lacks is absent.
    """

    kind: Literal["helps", "no-help", "too-few-labels"]
    reason: str
    leads: dict[str, Lead] = field(repr=False)

    @property
    def helps(self) -> bool:
        """Whether the graph clearly adds to a node's own features."""
        return self.kind == "helps"

    @property
    def helpful(self) -> tuple[str, ...]:
        """The kinds of evidence from the graph that clearly add to them, the strongest first."""
        kinds = [kind for kind in (NEIGHBOURS, LABELS, STRUCTURE) if kind in self.leads]
        clear = [kind for kind in kinds if self.leads[kind].is_clear]
        return tuple(sorted(clear, key=lambda kind: -self.leads[kind].size))


def score_evidence(
    judge: Judge,
    own: Sequence[Array],
    view: Neighbourhood,
    ways: Sequence[Neighbourhood],
    filtered: Scores | None,
    directed: DirectionScores | None,
    typed: Mapping[str, Sequence[Array]],
) -> dict[str, Lead]:
    """Each kind's lead. `own` has the judged nodes' features, if there are any.

    `view` is what the undirected view brings, and `ways` what each direction adds to it. Filters
    and directions that have been scored compete too, so that their gains are not overlooked.
    So do the `typed` inputs of each kind, which only the last half of the judged nodes may test.
    """

    def lead(score: Score, rival: Score) -> Lead:
        size, stderr = score.lead(rival)
        luck = LUCKY_LABELS / judge.worth * (1 - rival.skill)
        return Lead(size, float(np.hypot(stderr, luck)))

    structure = np.hstack([side.structure for side in (view, *ways)])
    labels = np.hstack([side.labels for side in (view, *ways)])
    nearest = [x for side in ways for x in side.features[:1]]
    alone, leads = judge.score(*own) if filtered is None else filtered.raw, {}
    if filtered is not None:
        rivals = [*filtered.low.values(), *filtered.high.values(), filtered.mixed]
        rivals += [judge.score(*own, *nearest)] if nearest else []
        leads[OWN] = lead(alone, Score((), None, np.zeros_like(alone.gains)))
        leads[NEIGHBOURS] = _best(lead(score, alone) for score in rivals)
    # A fit to half of the labels is weaker, so it is compared with another such fit.
    halved = judge.score(*own, by_halves=True)
    leads[LABELS] = lead(judge.score(*own, labels, by_halves=True), halved)
    leads[STRUCTURE] = lead(judge.score(*own, structure), alone)
    for kind, inputs in typed.items():
        pair = judge.score(*own, *inputs, by_halves=True), halved
        tested = lead(*(replace(one, gains=one.gains[judge.halves[-1]]) for one in pair))
        leads[kind] = _best([leads.get(kind, tested), tested])
    everything = judge.score(*own, *view.features, *nearest, labels, structure, by_halves=True)
    # A model may ignore an input, so all together add at least as much as any of them.
    parts = [lead(everything, halved), *(one for kind, one in leads.items() if kind != OWN)]
    if directed is not None:
        parts += [lead(s, alone) for s in (directed.incoming, directed.outgoing, directed.both)]
    return leads | {TOGETHER: _best(parts)}


def find_evidence(leads: dict[str, Lead], verdict: Verdict) -> EvidenceFinding:
    """Weigh the leads. Where there are none, the verdict on the filters has the reason."""
    found = EvidenceFinding("helps", "", leads)
    rival = "a node's own features" if OWN in leads else "chance"
    if leads and leads[TOGETHER].is_clear:
        *others, last = [f"the {kind}" for kind in found.helpful] or ["all its evidence together"]
        kinds = f"{', '.join(others)} and {last}" if others else last
        return replace(found, reason=f"The graph helps. A classifier gains from {kinds}.")
    why = f"Nothing that it brings clearly beats {rival}." if leads else verdict.reason
    if verdict.filters:
        why += " The verdict's filter may still be worth a try."
    could_hide = any(lead.could_be_large for kind, lead in leads.items() if kind != OWN)
    if could_hide or verdict.kind == "too-few-labels":
        reason = f"There are too few labels to say whether the graph helps. {why}"
        return EvidenceFinding("too-few-labels", reason, leads)
    finding = "does not seem to help" if verdict.kind == "no-help" else "seems to add little"
    return EvidenceFinding("no-help", f"The graph {finding}. {why}", leads)


def with_evidence(verdict: Verdict, evidence: EvidenceFinding) -> Verdict:
    """Replace a verdict that finds no use for the graph, where other evidence has one."""
    if not evidence.helps or verdict.kind not in ("no-help", "too-few-labels"):
        return verdict
    reason = f"{verdict.reason} The default model uses the graph in other ways too."
    return Verdict("no-filter", 0, (), reason)


def _best(leads: Iterable[Lead]) -> Lead:
    return max(leads, key=lambda lead: (lead.is_clear, lead.size))
