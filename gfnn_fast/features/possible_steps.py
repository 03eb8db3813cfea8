"""The distinct steps that a metapath may take on a graph."""

from collections.abc import Iterator

import numpy as np

from gfnn_fast._support.scratch import blocks
from gfnn_fast.features.workspace import Array
from gfnn_fast.graph import Graph
from gfnn_fast.graph.steps import Step

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplier for hashing.
_HALF = np.uint64(32)


class PossibleSteps:
    """`every` has each way to follow a relation that has edges, with the most edges first.

    A step that takes the same edges as an earlier one is left out, as that against a symmetric
    relation or along PyG's "rev_" twin does. `back` has the way back from each.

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
        both_ways = {
            step: Step(step.relation, is_both_ways=True)
            for step in self.every
            if step.start == step.end and keys[step] != keys[step.reversed()]
        }
        keys |= {step: self._key(step) for step in dict.fromkeys(both_ways.values())}
        first: dict[tuple[int, int], Step] = {}
        for step, key in keys.items():
            first.setdefault(key, step)
        self.every = [first[key] for key in sorted(first, key=lambda key: -key[0]) if key[0]]
        self.back = {step: first[keys[step.reversed()]] for step in self.every}
        if not graph.is_directed:
            self.without_direction = {step: first[keys[both]] for step, both in both_ways.items()}

    def edges(self, step: Step) -> Iterator[tuple[Array, Array, Array]]:
        """In blocks: the node that each of its edges leaves, the one it reaches, and its weight."""
        table = self._graph.types.table
        assert table is not None
        rows = table.rows_of(self._graph.relations.index(step.relation))
        sources, targets = table.sources[rows], table.targets[rows]
        for part in blocks(sources.size):
            weights = np.ones(1) if table.weights is None else table.weights[rows][part]
            if not step.is_against:
                yield sources[part], targets[part], weights
            if step.is_against or step.is_both_ways:
                yield targets[part], sources[part], weights

    def _key(self, step: Step) -> tuple[int, int]:
        """The number of its edges, and the sum of their hashes, which no order of them changes."""
        count = total = 0
        for senders, receivers, weights in self.edges(step):
            mixed = (senders.astype(np.uint64) << _HALF) | receivers.astype(np.uint64)
            mixed = (mixed * _GOLDEN_RATIO ^ weights.view(np.uint64)) * _GOLDEN_RATIO
            count, total = (
                count + mixed.size,
                total + int(np.square(mixed ^ (mixed >> _HALF)).sum()),
            )
        return count, total % 2**64
