"""Summaries of many nodes, from which nobody can tell whether any one node was among them."""

import hashlib
import zlib
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.parts import edges_of

_SAMPLED_ITEMS, _LEAST_SAMPLED_NODES = 1 << 18, 64
# Fewer items to a sign would recognise smaller graphs, but tell more about each node. The lead is
# the mean of an item's vote times its sign, if the other votes are a Poisson count with that mean.
_ITEMS_PER_SIGN, _LEAD = 2, 0.52
# In standard errors. Chance passes the first once in 700 times, and a copy fails the second about
# once in 100.
_ABOVE_CHANCE, _BELOW_A_COPY = 3.0, 2.33
# A copy shares this much of the smaller graph. Unrelated graphs can share many edges by chance.
_LEAST_SHARE_OF_IDS, _LEAST_SHARE_OF_EDGES = 0.05, 0.4
_STEPS_OF_BOUNDS = 4  # Bounds are rounded to the count of nodes over this, so that they name none.
_ROW_NUMBER_RANGE = 4  # Whole numbers that span under this many times their count are row numbers.
_BUCKETS_PER_ID, _MOST_TRIES = 1.25, 4096
_LONGEST_NUMBER = 18  # So many digits always fit in an int64.
_ALL_TEXTS = -(2**32), 1  # These bounds enclose the number that stands for any text.
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing multiplies by this.


def digest(ids: Array) -> str:
    """One checksum of all the ids, in their order."""
    total = hashlib.sha256()
    for part in blocks(len(ids)):
        if ids.dtype == object:
            total.update("\0".join([*ids[part], ""]).encode(errors="surrogatepass"))
        else:
            total.update(ids[part].astype("<i8").data)
    return total.hexdigest()


class Match(IntEnum):
    """Whether a graph is a copy of another. Only a graph that was ruled out counts as false."""

    NO = 0
    CANNOT_TELL = 1
    YES = 2


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A SimHash of a graph (Charikar, 2002), which a changed or reordered copy still matches.

    Its `count` items are the ids of about one node in `step`. Each votes on one of the `signs`,
    which are packed as bits. Unrelated graphs share their ids if those are row numbers, such as
    0 to n - 1. The items are then the edges among the ids within `bounds`, so that rows which are
    added later do not drown them.
    """

    bounds: tuple[int, ...]
    step: int
    count: int
    signs: Array

    @classmethod
    def of(cls, graph: Graph) -> "Fingerprint":
        are_ranks = graph.sides and graph.contents.ids is None  # Such as "paper:7" for the eighth.
        bounds = _ALL_TEXTS if are_ranks else _bounds(graph.node_ids)
        total = graph.indices.size if bounds else graph.num_nodes
        step = min(total // _SAMPLED_ITEMS, graph.num_nodes // _LEAST_SAMPLED_NODES) + 1
        items = _items(graph, _sample(graph, bounds, step), bounds)
        sums = _sums(items, len(items))
        # A fixed sign for ties would show where no item voted.
        coins = np.random.default_rng(int(items.sum())).random(len(sums)) < 0.5
        return cls(bounds, step, len(items), np.packbits(np.where(sums == 0, coins, sums > 0)))

    @property
    def of_edges(self) -> bool:
        return bool(self.bounds)

    def matches(self, graph: Graph) -> Match:
        """Two z-tests of the graph's votes: against chance, and against a cut or grown copy.

        Each shared item adds `_LEAD` to the score on average, and any other adds only noise.
        """
        nodes = _sample(graph, self.bounds, self.step)
        if self.of_edges and not nodes.size and not _sample(graph, self.bounds, 1).size:
            return Match.NO
        items = _items(graph, nodes, self.bounds)
        sums = _sums(items, self.count)
        votes = np.where(np.unpackbits(self.signs, count=len(sums)), sums, -sums)
        if len(items) == self.count and (votes >= 0).all():
            return Match.YES  # The same items, which may be too few for the tests.
        score, error = votes.sum(), np.sqrt(np.square(votes).sum())
        expected = _LEAD * min(len(items), self.count)
        share = _LEAST_SHARE_OF_EDGES if self.of_edges else _LEAST_SHARE_OF_IDS
        if score > max(_ABOVE_CHANCE * error, share * expected):
            return Match.YES
        return Match.CANNOT_TELL if score >= expected - _BELOW_A_COPY * error else Match.NO


@dataclass(frozen=True, eq=False)
class BitsById:
    """It gives each stored id its bit, and any other id a random one. So it tells none apart.

    The ids are hashed into buckets. Each bucket has a seed, found by trial, under which a second
    hash gives all of its ids their bits. A bucket for which none was found has the seed 0, and
    all its bits are set.
    """

    seeds: Array

    @classmethod
    def of(cls, ids: Array, bits: Array) -> "BitsById":
        keys, count = _keys(ids), int(_BUCKETS_PER_ID * len(ids)) + 1
        # Seeds in a fixed order would show which ones failed, and so hint at the ids.
        rng, buckets = np.random.default_rng(int(keys.sum())), keys % count
        seeds = rng.integers(1, 1 << 16, count, np.uint16)
        for _ in range(_MOST_TRIES):
            wrong = np.unique(buckets[_bits(keys, seeds[buckets]) != bits])
            if not wrong.size:
                break
            seeds[wrong] = rng.integers(1, 1 << 16, len(wrong))
            is_open = np.isin(buckets, wrong)
            keys, buckets, bits = keys[is_open], buckets[is_open], bits[is_open]
        seeds[wrong] = 0
        return cls(seeds)

    def __call__(self, ids: Array) -> Array:
        keys = _keys(ids)
        seeds = self.seeds[keys % len(self.seeds)]
        return np.asarray(_bits(keys, seeds) | (seeds == 0))


def _bits(keys: Array, seeds: Array) -> Array:
    return np.asarray(_mixed(keys ^ _mixed(seeds.astype(np.uint64))) >> 63 == 1)


def _bounds(ids: Array) -> tuple[int, ...]:
    """Two round numbers that enclose the ids if those are row numbers, and else nothing."""
    if ids.dtype == object:
        return ()
    low, high, unit = int(ids.min()), int(ids.max()), len(ids) // _STEPS_OF_BOUNDS + 1
    if high - low >= _ROW_NUMBER_RANGE * len(ids):
        return ()
    return low // unit * unit, (high // unit + 1) * unit


def _is_within(numbers: Array, bounds: tuple[int, ...]) -> Array:
    return (bounds[0] <= numbers) & (numbers < bounds[1]) if bounds else np.ones(len(numbers), bool)


def _sample(graph: Graph, bounds: tuple[int, ...], step: int) -> Array:
    """The positions of some nodes. A node's id decides whether it is among those."""
    ids, found = graph.node_ids, []
    for part in blocks(graph.num_nodes):
        numbers = _numbers(ids[part])
        is_chosen = _is_within(numbers, bounds) & (_keys(numbers) % step == 0)
        found.append(part.start + np.flatnonzero(is_chosen))
    return np.concatenate(found)


def _items(graph: Graph, nodes: Array, bounds: tuple[int, ...]) -> Array:
    """The hashes of the nodes' ids, or of their edges within the bounds if there are any."""
    keys = _mixed(_keys(graph.node_ids[nodes]))
    if not bounds:
        return keys
    owners, entries = edges_of(graph.adjacency, nodes)
    ends = _numbers(graph.node_ids[graph.adjacency.indices[entries]])
    return _mixed(keys[owners] ^ _keys(ends))[_is_within(ends, bounds)]


def _sums(items: Array, count: int) -> Array:
    """A count sketch (Charikar, Chen and Farach-Colton, 2002) that is sized for `count` items.

    The last bits of an item choose its sum, and the first gives it a vote of 1 or -1.
    """
    width = max(count // _ITEMS_PER_SIGN, 1)
    return np.bincount((items % width).astype(np.int64), np.sign(items.view(np.int64)), width)


def _keys(ids: Array) -> Array:
    """A hash of each id. The number 7 and the text "7" have the same one."""
    return _mixed(_numbers(ids).view(np.uint64))


def _numbers(ids: Array) -> Array:
    return np.fromiter(map(_number, ids), np.int64, len(ids)) if ids.dtype == object else ids


def _number(text: str) -> int:
    if text.isdecimal() and len(text) <= _LONGEST_NUMBER:
        return int(text)
    return -zlib.crc32(text.encode(errors="surrogatepass"))


def _mixed(x: Array) -> Array:
    for _ in range(2):
        x = (x + 1) * _MIXER
        x ^= x >> 32
    return x
