"""Numba kernels for random walks. Each releases the GIL and writes only to its outputs.

Two independent walks from i, of a and b steps, end at the same node j with probability
P^a(i, j) P^b(i, j). Weighted by d̃_i / d̃_j, such collisions estimate P^(a+b)(i, i), and m walkers
give m(m - 1) ordered pairs for the price of m walks.

Every start owns a random stream, so results do not depend on how starts are shared among threads.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])

SCOUT_STEPS = 16
SCOUTS_AT_ONCE = 256


class Chain(NamedTuple):
    """The Markov chain P = D̃⁻¹Ã. No walk may start at an isolated node."""

    indptr: Integers
    indices: Integers
    cumulative: Floats  # running sums of each row's weights; empty when all weights are 1
    degrees: Floats  # d + gamma
    gamma: float


def kernel(function: Function) -> Function:
    """Compile on first use, and cache on disk where Numba finds a folder it can write to."""
    compiler: Any = numba.njit
    try:
        return cast(Function, compiler(nogil=True, error_model="numpy", cache=True)(function))
    except RuntimeError:
        return cast(Function, compiler(nogil=True, error_model="numpy")(function))


@kernel
def _uniform(state: np.uint64) -> float:
    """SplitMix64's output function, as a number in [0, 1)."""
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@kernel
def _advance(chain: Chain, here: Integers, there: Integers, state: np.uint64) -> np.uint64:
    """Move every walker one step, and return the stream's new state.

    Choosing edges and following them are separate loops of independent loads, so the cache misses
    of many walkers overlap. Between the two, `there` holds edge numbers, or -1 for staying put.
    """
    indptr, indices, cumulative, _, gamma = chain
    for walker in range(here.size):
        state += np.uint64(0x9E3779B97F4A7C15)
        first, end = indptr[here[walker]], indptr[here[walker] + 1]
        if cumulative.size == 0:
            target = _uniform(state) * (end - first + gamma)
            there[walker] = first + int(target) if target < end - first else -1
        else:
            target = _uniform(state) * (cumulative[end - 1] + gamma)
            length = end - first
            while length > 1:
                half = length >> 1
                first += half if cumulative[first + half - 1] <= target else 0
                length -= half
            there[walker] = first if target < cumulative[first] else -1
    for walker in range(here.size):
        edge = there[walker]
        there[walker] = indices[edge] if edge >= 0 else here[walker]
    return state


@kernel
def _new_table(walkers: int) -> Integers:
    """Rows of (node, count) for open addressing: a power of two, at most a quarter full."""
    size = 8
    while size < 4 * walkers:
        size *= 2
    return np.empty((size, 2), np.int32)


@kernel
def _slot(table: Integers, node: int) -> int:
    mask = table.shape[0] - 1
    slot = ((node * 0x9E3779B1) >> 16) & mask
    while (table[slot, 1] != 0) & (table[slot, 0] != node):
        slot = (slot + 1) & mask
    return int(slot)


@kernel
def _count_meetings(these: Integers, those: Integers, table: Integers, met: Integers) -> None:
    """Set met[u] to the number of other walkers v with those[v] == these[u]."""
    table.fill(0)
    for node in those:
        slot = _slot(table, node)
        table[slot, 0] = node
        table[slot, 1] += 1
    for walker in range(these.size):
        met[walker] = table[_slot(table, these[walker]), 1] - (these[walker] == those[walker])


@kernel
def trace_samples(
    chain: Chain, steps: Integers, walkers: int, starts: Integers, streams: Integers, out: Floats
) -> None:
    """Write one sample for each start and ascending step; over all nodes they sum to trace(P^t).

    The trace is symmetric in the start i and the meeting point j, so the pair's mass may be split
    between the two in any shares. Giving more to the one of lower degree turns the weight
    d̃_i / d̃_j, which a hub makes huge, into 2 d̃_i / (d̃_i + d̃_j), which stays below 2.
    """
    before, after = np.empty(walkers, np.int64), np.empty(walkers, np.int64)
    table, met = _new_table(walkers), np.empty(walkers, np.int64)
    for sample in range(starts.size):
        start, state, taken = starts[sample], np.uint64(streams[sample]), 0
        after.fill(start)
        for column in range(steps.size):
            while 2 * taken < steps[column]:
                before, after = after, before
                state = _advance(chain, before, after, state)
                taken += 1
            _count_meetings(after, before if steps[column] % 2 else after, table, met)
            total = 0.0
            for walker in range(walkers):
                if met[walker]:
                    ratio = chain.degrees[after[walker]] / chain.degrees[start]
                    total += met[walker] * 2 / (1 + ratio)
            out[sample, column] = total / (walkers * (walkers - 1))


@kernel
def node_samples(
    chain: Chain,
    steps: Integers,
    walkers: int,
    starts: Integers,
    streams: Integers,
    value: Floats,
    stderr: Floats,
) -> None:
    """Estimate P^t(i, i) for each start i and ascending step t.

    A closed walk through the midpoint j can be found as a collision, in m(m - 1) d̃_j / d̃_i tries,
    or as a plain return, in m tries. Either find weighs one over the sum of the tries. That is
    unbiased and at most 1 / m, even for a hub, whose walkers return often and hardly ever collide.
    """
    path = np.empty((steps[-1] + 1, walkers), np.int64)
    table = _new_table(walkers)
    met, met_back = np.empty(walkers, np.int64), np.empty(walkers, np.int64)
    pairs = walkers * (walkers - 1)
    for sample in range(starts.size):
        start, state = starts[sample], np.uint64(streams[sample])
        path[0].fill(start)
        for step in range(steps[-1]):
            state = _advance(chain, path[step], path[step + 1], state)
        own = chain.degrees[start]
        for column in range(steps.size):
            step = steps[column]
            middle, beyond, odd = path[step // 2], path[(step + 1) // 2], step % 2 == 1
            _count_meetings(middle, beyond, table, met)
            if odd:
                _count_meetings(beyond, middle, table, met_back)
            collided = returned = parts = part_squares = pair_squares = weights = 0.0
            for walker in range(walkers):
                weight = 1 / (pairs * (chain.degrees[middle[walker]] / own) + walkers)
                forward = backward = met[walker] * weight
                if odd:
                    tries = pairs * (chain.degrees[beyond[walker]] / own) + walkers
                    backward = met_back[walker] / tries
                home = weight if path[step, walker] == start else 0.0
                part = forward + backward + home  # what the estimate loses without this walker
                collided += forward
                returned += home
                parts += part
                part_squares += part * part
                pair_squares += forward * weight * (1 if odd else 2)
                weights += weight
            # The jackknife counts the variance of single pairs twice, so one copy is taken off.
            # The weight of one more collision keeps the error above zero when none was seen.
            jackknife = max(0.0, part_squares - parts * parts / walkers)
            of_pairs = max(0.0, pair_squares - 2 * collided * collided / pairs)
            variance = max(jackknife - of_pairs, jackknife / 2) + (2 * weights / walkers) ** 2
            value[sample, column] = collided + returned
            # Counts of pairs are skewed: an estimate that is too low has too low a variance too.
            # So the error is scaled to a value one standard error higher.
            error = variance**0.5
            stderr[sample, column] = error * (1 + error / max(error, collided + returned))


@kernel
def count_revisits(chain: Chain, starts: Integers, streams: Integers, revisits: Integers) -> None:
    """Send one scout from each start, and count its returns to nodes left three or more steps ago.

    Scouts move in batches that share their first start's stream.
    """
    for first in range(0, starts.size, SCOUTS_AT_ONCE):
        count = min(SCOUTS_AT_ONCE, starts.size - first)
        path = np.empty((SCOUT_STEPS + 1, count), np.int64)
        state, seen = np.uint64(streams[first]), revisits[first : first + count]
        for scout in range(count):
            path[0, scout] = starts[first + scout]
        for step in range(1, SCOUT_STEPS + 1):
            state = _advance(chain, path[step - 1], path[step], state)
            for earlier in range(step - 2):
                for scout in range(count):
                    seen[scout] += path[earlier, scout] == path[step, scout]


@kernel
def short_returns(chain: Chain, weights: Floats, nodes: Integers, out: Floats) -> None:
    """Write the closed forms of P(i, i) and P²(i, i). Empty `weights` stand for ones."""
    indptr, indices, _, degrees, gamma = chain
    for row in range(nodes.size):
        node = nodes[row]
        loop, out_and_back = gamma, 0.0
        for edge in range(indptr[node], indptr[node + 1]):
            weight = weights[edge] if weights.size else 1.0
            if indices[edge] == node:
                loop += weight
            else:
                out_and_back += weight * (weight / degrees[indices[edge]])
        out[row, 0] = loop / degrees[node]
        out[row, 1] = out[row, 0] ** 2 + out_and_back / degrees[node]


@kernel
def running_sums(indptr: Integers, weights: Floats, out: Floats) -> None:
    """Sum each row on its own, so that light rows lose no digits to heavy ones."""
    for node in range(indptr.size - 1):
        total = 0.0
        for edge in range(indptr[node], indptr[node + 1]):
            total += weights[edge]
            out[edge] = total


@kernel
def is_bipartite(indptr: Integers, indices: Integers) -> bool:
    """Colour the graph in two, stopping at the first edge within a colour."""
    side = np.zeros(indptr.size - 1, np.int8)
    queue = np.empty(side.size, np.int32)
    head = tail = 0
    for root in range(side.size):
        if side[root] == 0:
            side[root], queue[tail] = 1, root
            tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for other in indices[indptr[node] : indptr[node + 1]]:
                if side[other] == side[node]:
                    return False
                if side[other] == 0:
                    side[other], queue[tail] = -side[node], other
                    tail += 1
    return True
