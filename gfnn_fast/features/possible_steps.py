"""The distinct steps that a metapath may take on a graph."""

from collections.abc import Iterator

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.steps import Step
from gfnn_fast.schema import LEAST_NODES

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplier for hashing.
_HALF = np.uint64(32)


class PossibleSteps:
    """`every` has each way to follow a relation, with the most edges first.

    A step that takes the same edges and values as an earlier one is left out, as that against a
    symmetric relation or along PyG's "rev_" twin does. So is a relation of one or two edges, whose
    name a model must not store. `back` has the way back from each step.

    In an undirected graph, the direction of a relation within one type may only say which end was
    listed first. `without_direction` has, for each step that follows such a direction, the one that
    goes both ways.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph, self.without_direction = graph, dict[Step, Step]()
        self.every = [Step(one, back) for back in (False, True) for one in sorted(graph.relations)]
        self.back = {step: step.reversed() for step in self.every}
        if graph.types.table is None:
            return
        keys = {step: self._key(step) for step in self.every}
        keys = {step: key for step, key in keys.items() if key[0] >= LEAST_NODES}
        both_ways = {
            step: Step(step.relation, is_both_ways=True)
            for step in keys
            if step.start == step.end and keys[step] != keys[step.reversed()]
        }
        keys |= {step: self._key(step) for step in dict.fromkeys(both_ways.values())}
        first: dict[tuple[int, int], Step] = {}
        for step, key in keys.items():
            first.setdefault(key, step)
        self.every = [first[key] for key in sorted(first, key=lambda key: -key[0])]
        self.back = {step: first[keys[step.reversed()]] for step in self.every}
        if not graph.is_directed:
            self.without_direction = {step: first[keys[both]] for step, both in both_ways.items()}

    def edges(self, step: Step) -> Iterator[Array]:
        """Blocks with a column for each edge: the node it leaves, that it reaches, and its row."""
        table = self._graph.types.table
        assert table is not None
        span = table.rows_of(self._graph.relations.index(step.relation))
        for part in blocks(span.stop - span.start):
            rows = np.arange(part.start, part.stop) + span.start
            if not step.is_against:
                yield np.stack([table.sources[rows], table.targets[rows], rows])
            if step.is_against or step.is_both_ways:
                yield np.stack([table.targets[rows], table.sources[rows], rows])

    def _key(self, step: Step) -> tuple[int, int]:
        """The number of its edges, and the sum of their hashes, which no order of them changes."""
        table, count, total = self._graph.types.table, 0, 0
        assert table is not None
        for senders, receivers, rows in self.edges(step):
            mixed = (senders << 32 | receivers).view(np.uint64) * _GOLDEN_RATIO
            for values in table.arrays[2:]:
                mixed = (mixed ^ (mixed >> _HALF) ^ values[rows].view(np.uint64)) * _GOLDEN_RATIO
            count, total = count + rows.size, total + int(np.square(mixed ^ (mixed >> _HALF)).sum())
        return count, total % 2**64
