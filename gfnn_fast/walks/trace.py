"""R(t) by stratified sampling of starts.

A pilot sample decides how starts are shared among strata and how many are needed, and is then
thrown away, so the sample that is kept does not choose its own design. It is sized with a margin;
when it still misses the tolerance it grows in the same shares, and nothing is ever dropped from it.
"""

from dataclasses import dataclass

import numpy as np

from gfnn_fast.walks.kernels import SCOUT_STEPS, Floats, Integers
from gfnn_fast.walks.sampler import Advance, Sampler

PILOT_STARTS = 512
FEWEST_STARTS = 1024  # enough for a trustworthy variance, however loose the tolerance
FEWEST_PER_STRATUM = 8
MOST_STARTS_AT_ONCE = 1 << 16
MARGIN = 0.85  # aim at this fraction of the tolerance
FASTEST_GROWTH = 16


@dataclass
class Tally:
    """Count, sum and sum of squares of the samples; the last two are strata x steps."""

    counts: Integers
    sums: Floats
    squares: Floats


class Strata:
    """The linked nodes, grouped by what makes a return likely.

    That is a low degree, a small component, or a pocket that walks leave slowly, such as a clique
    on a single edge. A few such nodes can carry much of the trace, and a plain sample misses them.
    """

    def __init__(self, sampler: Sampler, steps: Integers, budget: int) -> None:
        self.sampler, self.steps = sampler, steps
        nodes, components = sampler.linked, sampler.graph.components
        log_degree = np.log2(sampler.chain.degrees[nodes])
        key = np.clip(np.rint(log_degree - log_degree.mean()) + 15, 0, 31).astype(np.uint16)
        size_class = (np.log2(np.bincount(components)) / 2).astype(np.uint16)
        key += 32 * size_class[components[nodes]]
        if 2 * SCOUT_STEPS * nodes.size <= budget:
            key += 512 * np.digitize(sampler.revisits(), [1, 4]).astype(np.uint16)
        self.nodes = nodes[np.argsort(key, kind="stable")]
        sizes = np.bincount(key)
        self.sizes = sizes[sizes > 0]
        self.firsts = np.cumsum(self.sizes) - self.sizes

        # About sqrt(n) walkers collide even when R is at its floor of 1 / n.
        length = (int(steps[-1]) + 1) // 2
        walks = 2 * FEWEST_PER_STRATUM * self.sizes.size * length  # for each walker, at the least
        affordable = (budget - sampler.moves) // walks
        if affordable < 2:
            raise ValueError(
                f"budget={budget} cannot pay for the smallest sample of this graph; "
                f"allow at least {2 * walks + 2 * SCOUT_STEPS * nodes.size} moves"
            )
        self.walkers = min(affordable, int(np.clip(nodes.size**0.5 / 2, 64, 2048)))
        self.moves_per_start = self.walkers * length

    def new_tally(self) -> Tally:
        shape = (self.sizes.size, self.steps.size)
        return Tally(np.zeros(shape[0], np.int64), np.zeros(shape), np.zeros(shape))

    def allocate(self, shares: Floats, starts: float, most: int) -> Integers:
        """Share out about `starts` above each stratum's minimum, and at most `most` in all."""
        spare = max(0, min(starts, most - FEWEST_PER_STRATUM * shares.size))
        return FEWEST_PER_STRATUM + (shares * spare).astype(np.int64)

    def fill(self, tally: Tally, counts: Integers, advance: Advance) -> None:
        """Draw starts, with replacement, until the tally holds `counts` of them."""
        ends = np.cumsum(counts - tally.counts)
        for first in range(0, int(ends[-1]), MOST_STARTS_AT_ONCE):
            numbers = np.arange(first, min(first + MOST_STARTS_AT_ONCE, ends[-1]))
            stratum = np.searchsorted(ends, numbers, side="right")
            picks = self.firsts[stratum] + self.sampler.rng.integers(self.sizes[stratum])
            samples = self.sampler.trace_samples(
                self.nodes[picks], self.steps, self.walkers, advance
            )
            np.add.at(tally.sums, stratum, samples)
            np.add.at(tally.squares, stratum, samples**2)
        tally.counts = counts

    def totals(self, tally: Tally) -> tuple[Floats, Floats]:
        """Each stratum's part of the trace, and that estimate's variance from a single start."""
        counts, sizes = tally.counts[:, None], self.sizes[:, None].astype(np.float64)
        means = tally.sums / counts
        variances = np.maximum(tally.squares - counts * means**2, 0) / (counts - 1)
        # No collision is not proof of none: allow for one of the greatest weight.
        one_collision = 4 / (self.walkers * (self.walkers - 1))
        variances = np.where(means > 0, variances, one_collision**2 / counts)
        return sizes * means, sizes**2 * variances


def sample_trace(
    sampler: Sampler, steps: Integers, rtol: float, budget: int, advance: Advance
) -> tuple[Floats, Floats, bool]:
    """Return R(t), its standard error, and whether every step met `rtol` within the budget."""
    strata = Strata(sampler, steps, budget)
    n = sampler.graph.num_nodes
    isolated = n - sampler.linked.size
    by_size = strata.sizes / strata.sizes.sum()

    pilot = strata.new_tally()
    affordable = (budget - sampler.moves) // strata.moves_per_start
    strata.fill(pilot, strata.allocate(by_size, PILOT_STARTS, affordable // 2), advance)
    affordable -= int(pilot.counts.sum())
    parts, variances = strata.totals(pilot)
    scale = np.maximum(isolated + parts.sum(0), np.sqrt(variances.sum(0) / PILOT_STARTS))
    # Neyman's allocation for the hardest step, hedged against what a small pilot overlooks.
    shares = 2 * _shares((np.sqrt(variances) / scale).max(1)) + _shares((parts / scale).max(1))
    shares = _shares(shares + by_size)
    needed = ((variances / shares[:, None]).sum(0) / scale**2).max() / (MARGIN * rtol) ** 2

    kept = strata.new_tally()
    starts = float(np.clip(needed, FEWEST_STARTS, 64 * FEWEST_STARTS))
    while True:
        strata.fill(kept, strata.allocate(shares, starts, affordable), advance)
        parts, variances = strata.totals(kept)
        trace = isolated + parts.sum(0)
        stderr = np.sqrt((variances / kept.counts[:, None]).sum(0))
        met = bool((stderr <= rtol * trace).all())
        if met or starts >= affordable:
            return trace / n, stderr / n, met
        excess = (stderr / np.maximum(trace, stderr.max() * 1e-9)).max() / (MARGIN * rtol)
        starts *= min(excess**2, FASTEST_GROWTH)


def _shares(amounts: Floats) -> Floats:
    total = amounts.sum()
    return amounts / total if total > 0 else amounts
